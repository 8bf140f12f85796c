// Tables of text that Python has made: what stands behind the answer, and what else is known of the points.

// The baseline, the caveats and the cost are about the run as a whole, so no filter applies to them.
function drawContext(parent) {
  for (const { key, title, sentences, tables } of data.context) {
    const element = asDetail(section(parent, title), key);
    for (const sentence of sentences) add(element, "p", sentence, "sentence");
    for (const { title: subtitle, headings, rows } of tables) {
      if (subtitle !== title) add(element, "h3", subtitle);
      table(element, headings, rows, 10);
    }
  }
}

// Each item has the labels that the filters ask for, and its `cells`.
function drawFilteredTable(parent, title, about, headings, items) {
  const rows = items.filter(passes).map((item) => item.cells);
  if (rows.length) table(section(parent, title, about), headings, rows);
}

function drawNotes(parent) {
  drawFilteredTable(parent, "Notes", "Read the figures with these in mind.", ["Curve", "Note"], data.notes);
}

function drawAccuracy(parent) {
  drawFilteredTable(parent, "Accuracy", "The score must reach the floor.", data.accuracyHeadings, data.accuracy);
}

function drawTraffic(parent) {
  const about = "Replays that differ in any of these are not compared.";
  drawFilteredTable(parent, "Traffic", about, data.trafficHeadings, data.traffic);
}

function drawServerMetrics(parent) {
  const about = "What the server said of itself while it was timed. Over repeats, a peak is the highest, and the rest are means.";
  for (const { title, headings, rows } of data.serverTables) drawFilteredTable(parent, title, about, headings, rows);
}
