// The charts of the measured curves. They show a limit as a line, and keep the points beyond it.

// Gives the coordinates of some points, for `curveTraces`.
function along(x, y) {
  const hoverText = (point) => label(point.reusedFrom ? `${point.id} (reused)` : point.id);
  return (points) => ({ x: points.map(x), y: points.map(y), text: points.map(hoverText) });
}

// A dotted line across a chart, at a value of its "x" or "y" axis.
function limitLine(name, value) {
  if (!value) return [];
  const across = name === "x" ? { yref: "paper", y0: 0, y1: 1 } : { xref: "paper", x0: 0, x1: 1 };
  const line = { color: colour("muted"), dash: "dot", width: 2 };
  return [{ type: "line", name: "Your limit", showlegend: true, line, [`${name}0`]: value, [`${name}1`]: value, ...across }];
}

function frontier(points, x, y) {
  const best = [];
  for (const point of [...points].sort((one, other) => x(other) - x(one) || y(other) - y(one))) {
    if (!best.length || y(point) > y(best.at(-1))) best.push(point);
  }
  return best;
}

function drawTradeOff(parent, points, { heading, about, x, xTitle, y, yTitle, limit }) {
  const shown = points.filter((point) => x(point) && y(point));
  if (!shown.length) return;
  panels(section(parent, heading, about), shown, (element, title, own) => {
    const line = { color: colour("frontier"), width: 9 };
    const edge = { name: "Pareto frontier", mode: "lines", line, hoverinfo: "skip", ...along(x, y)(frontier(own, x, y)) };
    const traces = [edge, ...curveTraces(own, along(x, y))];
    plot(element, title, traces, axis(xTitle, { hoverformat: ".1f" }), axis(yTitle), { shapes: limitLine("x", limit) });
  });
}

function drawTradeOffs(parent, points) {
  drawTradeOff(parent, points, {
    heading: "Throughput against speed per user",
    about: "Up and to the right is better. Each line is one topology as concurrency rises. No point beats those on the grey frontier on both counts.",
    x: speed,
    xTitle: "Tokens/s per user",
    y: throughput,
    yTitle: `Tokens/s${data.throughputUnit}, input and output`,
    limit: view.speed,
  });
  drawTradeOff(parent, points, {
    heading: "Output against the speed of slow replies",
    about: "A replay's total is nearly all input, cached tokens included. This shows its output alone, against the speed that nine replies in ten reach.",
    x: (point) => point.drawn.slowSpeed,
    xTitle: "Tokens/s per user, p90",
    y: (point) => point.drawn.output,
    yTitle: `Output tokens/s${data.throughputUnit}`,
  });
}

function concurrencyAxis(points) {
  const all = distinct(points.map((point) => point.conc));
  const tickvals = all.length > 10 ? all.filter((conc) => Number.isInteger(Math.log2(conc))) : all;
  return { title: { text: "Concurrency" }, type: "log", tickvals, ticktext: tickvals.map(String) };
}

function drawByConcurrency(parent, points, { heading, about, y, yaxis, limit }) {
  const shown = points.filter(y);
  if (!shown.length) return;
  panels(section(parent, heading, about), shown, (element, title, own) => {
    const traces = curveTraces(own, along((point) => point.conc, y));
    plot(element, title, traces, concurrencyAxis(own), yaxis, { shapes: limitLine("y", limit) });
  });
}

function drawLatenciesAndEnergy(parent, points) {
  const logAxis = { title: { text: "Milliseconds" }, type: "log", minorloglabels: "complete" };
  drawByConcurrency(parent, points, {
    heading: "Time to first token",
    about: "The median. Lower is better.",
    y: (point) => milliseconds(point.drawn.ttft),
    yaxis: logAxis,
    limit: view.ttft,
  });
  drawByConcurrency(parent, points, {
    heading: "Time to first token of slow requests",
    about: "The 90th percentile. Lower is better.",
    y: (point) => milliseconds(point.drawn.slowTtft),
    yaxis: logAxis,
  });
  drawByConcurrency(parent, points, {
    heading: "Time per output token",
    about: "The median. Lower is better.",
    y: (point) => milliseconds(point.drawn.tpot),
    yaxis: axis("Milliseconds"),
  });
  drawByConcurrency(parent, points, {
    heading: "Energy",
    about: "Of the GPUs alone. Lower is better.",
    y: (point) => point.drawn.energy,
    yaxis: axis("Joules per output token"),
  });
}
