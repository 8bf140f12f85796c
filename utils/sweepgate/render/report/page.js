const main = document.querySelector("main");
const FILTERS = ["model", "gpu", "engine", "workload"];
const VERDICT_COLOURS = { worse: "#c62828", better: "#2e7d32", equivalent: "#0072b2" };
const everything = [...data.points, ...data.failures, ...data.accuracy];

const passes = (item) => FILTERS.every((name) => ["", item[name]].includes(document.getElementById(name).value));

const hoverText = (point) => label(point.reusedFrom ? `${point.id} (reused)` : point.id);
const along = (x, y) => (points) => ({ x: points.map(x), y: points.map(y), text: points.map(hoverText) });
const speed = (point) => point.drawn.speed;
const throughput = (point) => point.drawn.throughput;

function concurrencyAxis(points) {
  const all = [...new Set(points.map((point) => point.conc))].sort((a, b) => a - b);
  const tickvals = all.length > 10 ? all.filter((conc) => Number.isInteger(Math.log2(conc))) : all;
  return { title: { text: "Concurrency" }, type: "log", tickvals, ticktext: tickvals.map(String) };
}

function frontier(points, x, y) {
  const best = [];
  for (const point of [...points].sort((a, b) => x(b) - x(a) || y(b) - y(a))) {
    if (!best.length || y(point) > y(best.at(-1))) best.push(point);
  }
  return best;
}

function drawTradeOff(points, heading, about, [x, xTitle], [y, yTitle]) {
  const shown = points.filter((point) => x(point) && y(point));
  if (!shown.length) return;
  panels(section(main, heading, about), shown, (element, title, own) => {
    const line = { color: "rgba(90, 100, 115, 0.25)", width: 9 };
    const edge = { name: "Pareto frontier", mode: "lines", line, hoverinfo: "skip", ...along(x, y)(frontier(own, x, y)) };
    const traces = [edge, ...curveTraces(own, along(x, y))];
    plot(element, title, traces, axis(xTitle, { hoverformat: ".1f" }), axis(yTitle));
  });
}

function drawTradeOffs(points) {
  drawTradeOff(
    points,
    "Throughput against speed per user",
    "Up and to the right is better. Each line is one topology as concurrency rises; no point beats those on the grey frontier on both counts.",
    [speed, "Tokens/s per user"],
    [throughput, `Tokens/s${data.throughputUnit}, input and output`],
  );
  drawTradeOff(
    points,
    "Output against the speed of slow replies",
    "A replay's total is nearly all input, cached tokens included. This shows its output alone, against the speed that nine replies in ten reach.",
    [(point) => point.drawn.slowSpeed, "Tokens/s per user, p90"],
    [(point) => point.drawn.output, `Output tokens/s${data.throughputUnit}`],
  );
}

function drawByConcurrency(points, title, about, name, scale, yaxis) {
  const shown = points.filter((point) => point.drawn[name]);
  if (!shown.length) return;
  panels(section(main, title, about), shown, (element, panel, own) => {
    const traces = curveTraces(own, along((point) => point.conc, (point) => scale * point.drawn[name]));
    plot(element, panel, traces, concurrencyAxis(own), yaxis);
  });
}

function drawComparison(shown) {
  if (!data.comparison) return;
  const { margins, curves, points, incomparable, invalid, lost } = data.comparison;
  const names = new Set(shown.flatMap((point) => [point.id, point.curve]));
  const ofCurves = curves.filter((change) => names.has(change.id));
  const about = "The change of each curve with its interval. A verdict needs the whole interval outside, or inside, the shaded margin.";
  const element = section(main, "Base against head", about);
  const grid = add(element, "div", "", "charts");
  const titles = data.metricTitles;
  const placed = Object.keys(titles).map((metric) => [metric, ofCurves.filter((change) => change.metric === metric)]);
  for (const [metric, changes, target] of placed.filter(([, some]) => some.length).map((pair) => [...pair, add(grid, "div")])) {
    const reach = (end) => changes.map((change) => 100 * Math.abs((change.interval?.[end] ?? change.change) - change.change));
    const trace = {
      x: changes.map((change) => 100 * change.change),
      y: changes.map((change) => label(change.id)),
      error_x: { array: reach(1), arrayminus: reach(0), color: "#8a93a3" },
      mode: "markers",
      marker: { size: 9, color: changes.map((change) => VERDICT_COLOURS[change.verdict] ?? "#8a93a3") },
      hovertemplate: "%{y}: %{x:+.1f}%<extra></extra>",
    };
    const half = 100 * margins[metric];
    const margin = { type: "rect", x0: -half, x1: half, yref: "paper", y0: 0, y1: 1, fillcolor: "#8a93a3", opacity: 0.2, line: { width: 0 } };
    const more = { shapes: [margin], showlegend: false, height: 130 + 24 * changes.length };
    plot(target, titles[metric], [trace], { ticksuffix: "%" }, { type: "category", tickfont: { size: 11 } }, more);
  }
  const order = ["worse", "better", "inconclusive", "untested", "equivalent"];
  const rows = [...ofCurves, ...points.filter((change) => names.has(change.id))]
    .sort((a, b) => order.indexOf(a.verdict) - order.indexOf(b.verdict))
    .map((c) => [c.id, c.metric, percent(c.change), c.interval?.map(percent).join(" to ") ?? "-", c.pairs, data.noiseSources[c.noise], c.verdict, c["repeats-needed"]]);
  const listed = (ids, why) => ids.map((id) => [id, "", "", "", "", "", why(id), ""]);
  const untested = (id) => {
    const origin = data.comparison["same-measurement"][id];
    if (origin) return `untested, as its only baseline is the same measurement, made by ${origin}`;
    return incomparable[id] ? `untested, as its baseline replayed other traffic: ${incomparable[id]}` : "untested";
  };
  rows.push(...listed(data.comparison.new.filter((id) => names.has(id)), untested), ...listed(data.comparison.missing.filter((id) => !lost[id]), () => "missing"));
  rows.push(...listed(Object.keys({ ...invalid, ...lost }), (id) => (lost[id] ? `not delivered: ${lost[id]}` : invalid[id])));
  table(element, ["Curve or point", "Metric", ">Change", ">Interval", ">Pairs", "Noise from", "Verdict", ">More repeats needed"], rows);
}

function drawPoints(points) {
  const withCommand = (point) => (cell) => {
    if (!point.command) return add(cell, "span", point.id);
    const details = add(cell, "details");
    add(details, "summary", point.id);
    return add(details, "pre", point.command);
  };
  const milliseconds = (seconds) => figure(seconds ? 1000 * seconds : null);
  // Each of these has a column only if some point has the figure.
  const optional = [
    ["output", `>Output tokens/s${data.throughputUnit}`, figure],
    ["slowSpeed", ">p90 tokens/s per user", figure],
    ["slowTtft", ">p90 TTFT ms", milliseconds],
  ].filter(([name]) => points.some((point) => point.drawn[name]));
  const hasReused = points.some((point) => point.reusedFrom);
  const rows = points.map((point) => [
    withCommand(point),
    figure(throughput(point)),
    figure(speed(point)),
    milliseconds(point.drawn.ttft),
    milliseconds(point.drawn.tpot),
    ...optional.map(([name, , format]) => format(point.drawn[name])),
    point.repeats,
    ...(hasReused ? [point.reusedFrom ?? "-"] : []),
  ]);
  const about = `Latencies are medians${optional.length ? ", unless marked p90" : ""}.${points.some((point) => point.command) ? " Open a point for its server command." : ""}`;
  const usual = ["Point", `>Tokens/s${data.throughputUnit}`, ">Tokens/s per user", ">TTFT ms", ">TPOT ms"];
  const headings = [...usual, ...optional.map(([, heading]) => heading), ">Repeats", ...(hasReused ? ["Reused from"] : [])];
  table(section(main, "Points", about), headings, rows);
}

function drawServerMetrics() {
  for (const { title, headings, rows } of data.serverTables) {
    const shown = rows.filter(passes).map((row) => row.cells);
    if (shown.length) table(section(main, title, "What the server said of itself while it was timed. Over repeats, a peak is the highest, and the rest are means."), headings, shown);
  }
}

function draw() {
  forgetCharts(main);
  main.replaceChildren();
  const [points, failures, accuracy] = [data.points, data.failures, data.accuracy].map((items) => items.filter(passes));
  const reused = points.filter((point) => point.reusedFrom).length;
  document.getElementById("count").textContent = `${points.length} of ${data.points.length} valid points${reused ? `, ${reused} reused` : ""}`;
  if (failures.length) {
    const rows = failures.map((failure) => [failure.id, failure.problem, (cell) => add(cell, "pre", failure.quote ?? "")]);
    table(section(main, "Failures", "These points have no figures anywhere in this report."), ["Point", "Cause", "Log line"], rows);
  }
  const notes = data.notes.filter(passes).map((item) => [item.curve, item.note]);
  if (notes.length) table(section(main, "Notes", "Read the figures with these in mind."), ["Curve", "Note"], notes);
  drawComparison(points);
  for (const { title, headings, rows } of data.tables) table(section(main, title, ""), headings, rows);
  drawTradeOffs(points);
  if (accuracy.length) {
    table(section(main, "Accuracy", "The score must reach the floor."), data.accuracyHeadings, accuracy.map((item) => item.cells));
  }
  const milliseconds = { title: { text: "Milliseconds" }, type: "log", dtick: "D2", minorloglabels: "complete" };
  drawByConcurrency(points, "Time to first token", "The median. Lower is better.", "ttft", 1000, milliseconds);
  drawByConcurrency(points, "Time to first token of slow requests", "The 90th percentile. Lower is better.", "slowTtft", 1000, milliseconds);
  drawByConcurrency(points, "Time per output token", "The median. Lower is better.", "tpot", 1000, axis("Milliseconds"));
  drawByConcurrency(points, "Energy", "Of the GPUs alone. Lower is better.", "energy", 1, axis("Joules per output token"));
  drawTrends(add(main, "div"), data, passes);
  const traffic = data.traffic.filter(passes).map((item) => item.cells);
  if (traffic.length) table(section(main, "Traffic", "Replays that differ in any of these are not compared."), data.trafficHeadings, traffic);
  drawServerMetrics();
  if (points.length) drawPoints(points);
  else add(main, "p", "No valid point matches these filters.");
}

function csvRecord(point) {
  const { drawn, columns, repeats, command, reusedFrom, ...labels } = point;
  return { ...labels, ...columns, repeats, command, ...(reusedFrom && { reused_from: reusedFrom }) };
}

function download() {
  const points = data.points.filter(passes).map(csvRecord);
  const columns = [...new Set(points.flatMap(Object.keys))];
  // A spreadsheet would run text that starts like a formula.
  const cell = (value) => (typeof value === "string" ? `"${value.replace(/^\s*[=+\-@]/, "'$&").replaceAll('"', '""')}"` : (value ?? ""));
  const lines = [columns, ...points.map((point) => columns.map((name) => point[name]))].map((row) => row.map(cell).join(","));
  const href = URL.createObjectURL(new Blob([lines.join("\r\n")], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "sweepgate.csv" }).click();
}

for (const name of FILTERS) {
  const select = document.getElementById(name);
  select.append(new Option("All", ""), ...distinct(everything.map((item) => item[name])).map((value) => new Option(value, value)));
  select.addEventListener("change", draw);
}
document.getElementById("download").addEventListener("click", download);
draw();
