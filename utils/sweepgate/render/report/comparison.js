// How each curve moved against its baseline.

const FIRST_CURVES = 10;

function curveKey(curve) {
  return `curve:${curve.curve}`;
}

// The answer's links must lead somewhere, whatever the filters.
function isLinkedTo(curve) {
  return view.open === curveKey(curve) || (view.open === "comparison" && curve.hasMoved);
}

function drawComparison(parent) {
  if (!data.curves.length) return;
  const about = "The measured run (the head) against its baseline, worst first. Open a curve for its intervals and points.";
  const element = asDetail(section(parent, "Base against head", about), "comparison");
  const curves = data.curves.filter((curve) => passes(curve) || isLinkedTo(curve));
  if (!curves.length) add(element, "p", "No compared curve matches these filters.");

  const list = add(element, "div", "", "curves");
  const firstCount = Math.max(FIRST_CURVES, curves.findLastIndex(isLinkedTo) + 1);
  drawInParts(element, curves, firstCount, (curve) => {
    const summary = disclosure(list, curveKey(curve), (body) => drawCurve(body, curve));
    add(summary, "span", curve.label, `label ${curve.tone}`);
    summary.append(" ", add(summary, "b", curve.curve), `: ${curve.text}`);
    if (!passes(curve)) add(summary, "span", " Shown although the filters hide it.", "about despite-filters");
    return summary;
  });
}

function drawCurve(parent, curve) {
  const grid = add(parent, "div", "", "charts");
  drawIntervals(add(grid, "div"), curve.changes);
  drawBothSides(grid, curve);
  for (const { headings, rows } of curve.tables) table(parent, headings, rows);
}

function drawIntervals(element, changes) {
  const titles = changes.map((change) => change.title);
  const margins = {
    type: "bar",
    orientation: "h",
    name: "Margin",
    y: titles,
    x: changes.map((change) => 200 * change.margin),
    base: changes.map((change) => -100 * change.margin),
    marker: { color: colour("frontier") },
    hoverinfo: "skip",
  };
  const toneOf = (change) => (TONED_CELLS.includes(change.verdict) ? change.verdict : "muted");
  const intervals = {
    mode: "markers",
    name: "Change, with its interval",
    y: titles,
    x: changes.map((change) => 100 * change.change),
    error_x: {
      array: changes.map((change) => 100 * (change.interval[1] - change.change)),
      arrayminus: changes.map((change) => 100 * (change.change - change.interval[0])),
      color: colour("muted"),
    },
    marker: { size: 10, color: changes.map((change) => colour(toneOf(change))) },
    hovertemplate: "%{y}: %{x:+.1f}%<extra></extra>",
  };
  const yaxis = { type: "category", autorange: "reversed" };
  plot(element, "Change of each metric", [margins, intervals], { ticksuffix: "%" }, yaxis, { height: 300 });
}

function drawBothSides(grid, curve) {
  const sides = [
    ["Baseline", data.basePoints, { color: colour("muted"), dash: "dot" }],
    ["Head", data.points, { color: colour("accent") }],
  ];
  const traces = [];
  for (const [name, points, line] of sides) {
    const own = points.filter((point) => point.curve === curve.curve && speed(point) && throughput(point));
    if (!own.length) return;
    own.sort((one, other) => one.conc - other.conc);
    traces.push({ name, line, mode: "lines+markers", hovertemplate: POINT_HOVER, ...along(speed, throughput)(own) });
  }
  const axes = [axis("Tokens/s per user"), axis(`Tokens/s${data.throughputUnit}`)];
  plot(add(grid, "div"), "Throughput against speed per user", traces, ...axes, { height: 300 });
}
