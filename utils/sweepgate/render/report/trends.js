// Draws history into `container`. `passes(item)` tells whether the reader's filters let an item with labels through.
// The helpers of text.js, elements.js, tables.js and charts.js are at hand.
function drawTrends(container, data, passes) {
  for (const { title, headings, rows } of data.trendTables) table(section(container, title), headings, rows);
  const overTime = ([{ id, series }]) => ({
    x: series.map(([time]) => time),
    y: series.map(([, value]) => value),
    text: series.map(([, , commit]) => label(`${id} ${commit}`)),
  });
  const kinds = [
    [data.trends, "Trends", `Tokens/s${data.throughputUnit}`],
    [data.outputTrends, "Trends of output", `Output tokens/s${data.throughputUnit}`],
  ];
  for (const [all, heading, yTitle] of kinds) {
    const trends = all.filter(passes);
    if (!trends.length) continue;
    const element = section(container, heading, "Each curve at its highest concurrency. Flagged runs are left out.");
    panels(element, trends, (panel, title, own) => plot(panel, title, curveTraces(own, overTime), { type: "date" }, axis(yTitle)));
  }
}
