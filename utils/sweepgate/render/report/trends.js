// History: the curves that moved, each with its steps and drift marked, and then the quiet ones, folded.

const FIRST_MOVED_CHARTS = 6;
const FIRST_QUIET_CHARTS = 40;
// A level is the median of so many runs, and its line is drawn over them.
const RUNS_OF_A_LEVEL = 3;
const WEB_ADDRESS = /^https?:\/\//;

// `passes(item)` tells whether the reader's filters let an item with labels through.
function drawTrends(container, data, passes) {
  const moved = data.trends.moved.filter(passes);
  const quiet = data.trends.quiet.filter(passes);
  if (!moved.length && !quiet.length) return;

  const found = moved.length ? `${counted(curveCount(moved), "curve")} moved in history.` : "No step or drift was found.";
  const meaning = "A step is a lasting jump between two runs, and shows once a later run confirms it. A drift is a slow change over many.";
  const legend = "A diamond marks this report's run. Flagged runs are left out.";
  const element = section(container, "Trends", `${found} ${meaning} ${legend}`);

  const movedPart = add(element, "div");
  const cards = add(movedPart, "div");
  drawInParts(movedPart, moved, FIRST_MOVED_CHARTS, (chart) => drawMovedChart(cards, chart));
  if (quiet.length) drawQuietCharts(element, quiet);
}

function curveCount(charts) {
  return new Set(charts.map((chart) => chart.curve)).size;
}

function drawMovedChart(parent, chart) {
  const card = add(parent, "div", "", "card trend");
  plotOverTime(add(card, "div", "", "over-time"), `${chart.id}: ${chart.metric}`, chart, chart.movements);
  const causes = add(card, "div");
  chart.movements.forEach((movement, position) => drawMovement(causes, movement, markOf(chart.movements, position)));
  return card;
}

// Several movements in one chart are told apart by a number.
function markOf(movements, position) {
  return movements.length > 1 ? `(${position + 1}) ` : "";
}

function drawMovement(parent, movement, mark) {
  add(parent, "h3", `${mark}${movement.title}`, movement.tone);
  for (const size of movement.sizes) add(parent, "p", size, "size");

  const list = add(parent, "dl");
  for (const fact of movement.facts) {
    add(list, "dt", fact.label);
    const value = add(list, "dd");
    if (fact.text === movement.command) {
      copyable(value, fact.text, "the command");
      continue;
    }
    value.textContent = fact.link ? `${fact.text} ` : fact.text;
    if (fact.link) drawEntryLink(value, fact.link);
  }
}

// A changelog may hold any text as a link, and only a web address is safe to follow.
function drawEntryLink(parent, link) {
  if (WEB_ADDRESS.test(link)) add(parent, "a", link).href = link;
  else add(parent, "span", `(${link})`);
}

function drawQuietCharts(parent, charts) {
  const summary = disclosure(parent, "quiet-trends", (body) => {
    const grid = add(body, "div", "", "charts");
    drawInParts(body, charts, FIRST_QUIET_CHARTS, (chart) => {
      const element = add(grid, "div");
      const doubt = isTooShort(chart) ? " (too few runs to tell)" : "";
      plotOverTime(element, `${chart.id}: ${chart.metric}${doubt}`, chart, []);
      return element;
    });
  });
  const tooShort = curveCount(charts.filter(isTooShort));
  const doubt = tooShort ? ` (${figure(tooShort, 0)} with too few runs to tell)` : "";
  summary.textContent = `${counted(curveCount(charts), "curve")} with no step or drift${doubt}`;
}

function isTooShort(chart) {
  return chart.values.length < data.trends.fewestRuns;
}

// Plotly would show a number of milliseconds in the reader's time zone, and every date in the text is in UTC.
function utcTime(seconds) {
  return new Date(1000 * seconds).toISOString().slice(0, -1);
}

function plotOverTime(element, title, chart, movements) {
  const runs = chart.values.map(([position]) => data.trends.runs[position]);
  const values = chart.values.map(([, value]) => value);
  const trace = {
    x: runs.map((run) => utcTime(run.time)),
    y: values,
    text: runs.map((run) => label(run.isHead ? `${run.name} (this report's run)` : run.name)),
    mode: "lines+markers",
    line: { color: colour("series-0"), width: 1.3 },
    marker: {
      size: runs.map((run) => (run.isHead ? 11 : 6)),
      symbol: runs.map((run) => (run.isHead ? "diamond" : "circle")),
      opacity: 1,
      line: { width: 0 },
    },
    hovertemplate: POINT_HOVER,
  };

  const times = runs.map((run) => run.time);
  const shapes = movements.flatMap((movement) => [bandOf(movement), ...levelLinesOf(movement, times)]);
  const annotations = movements.flatMap((movement, position) => labelsOf(movement, position, movements));
  const yaxis = { title: { text: chart.unit }, range: rangeOf(values, movements.length > 0) };
  const layout = { shapes, annotations, showlegend: false, height: movements.length ? 300 : 200, margin: { t: 24, r: 10, b: 30, l: 50 } };
  plot(element, title, [trace], { type: "date" }, yaxis, layout);
}

// A move fills its chart. A quiet curve starts at zero, or its noise would look like a move.
function rangeOf(values, hasMoved) {
  const lowest = Math.min(...values);
  const highest = Math.max(...values);
  if (!hasMoved) return [0, 1.15 * highest];
  const room = 0.25 * (highest - lowest);
  return [Math.max(lowest - room, 0), highest + room];
}

function bandOf(movement) {
  const tone = colour(movement.tone);
  const span = { x0: utcTime(movement.start), x1: utcTime(movement.end), yref: "paper", y0: 0, y1: 1 };
  return { type: "rect", layer: "below", fillcolor: tone, opacity: 0.18, line: { color: tone, width: 2 }, ...span };
}

function levelLinesOf(movement, times) {
  if (!movement.before || !movement.after) return [];
  const line = (x0, y0, x1, y1) => ({
    type: "line",
    x0: utcTime(x0),
    x1: utcTime(x1),
    y0,
    y1,
    line: { color: colour(movement.tone), width: 2, dash: "dot" },
  });
  if (movement.kind === "drift") return [line(movement.start, movement.before, movement.end, movement.after)];

  const first = times.filter((time) => time <= movement.start).slice(-RUNS_OF_A_LEVEL).at(0) ?? movement.start;
  const last = times.filter((time) => time >= movement.end).slice(0, RUNS_OF_A_LEVEL).at(-1) ?? movement.end;
  return [line(first, movement.before, movement.end, movement.before), line(movement.start, movement.after, last, movement.after)];
}

// The change goes above the band. With several movements there is room only for their numbers.
function labelsOf(movement, position, movements) {
  const usual = { showarrow: false, font: { color: colour(movement.tone), size: 13 } };
  const middle = utcTime((movement.start + movement.end) / 2);
  const text = movements.length > 1 ? markOf(movements, position) : `${movement.kind} ${percent(movement.change)}`;
  const labels = [{ ...usual, text: `<b>${text}</b>`, x: middle, yref: "paper", y: 1, yanchor: "bottom" }];
  if (movements.length > 1 || !movement.before || !movement.after) return labels;

  // Each level's figure goes on its outer side, where the line between the levels cannot cross it.
  const hasFallen = movement.after < movement.before;
  const levelLabel = (value, time, isAbove) => ({ ...usual, text: figure(value, value < 10 ? 2 : 1), x: utcTime(time), y: value, yshift: isAbove ? 16 : -16 });
  return [...labels, levelLabel(movement.before, movement.start, hasFallen), levelLabel(movement.after, movement.end, !hasFallen)];
}
