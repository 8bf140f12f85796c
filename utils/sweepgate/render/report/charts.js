// Charts in the page's colours. Each is drawn only when it comes near the screen, as a report may hold hundreds.

const SERIES_COLOUR_COUNT = 10;
const SYMBOLS = ["circle", "diamond-open", "x"];
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
// With more curves than this in a chart, its legend names only each GPU, engine and precision.
const MOST_NAMED_CURVES = 8;
// More markers than this hide the lines, and take most of the time to draw. Hovering still finds each point.
const MOST_MARKERS = 400;
const POINT_HOVER = "%{text}<br>%{x}, %{y:,.4~r}<extra></extra>";

// A colour of page.css, such as "worse", "better", "muted" or "accent". The page is drawn again when the scheme changes.
function colour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

// Plotly reads tags in labels, and %{...} in templates.
function label(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("%{", "% {");
}

function axis(title, more = {}) {
  return { title: { text: title }, rangemode: "tozero", ...more };
}

const waitingCharts = new Map();
const chartWatcher = new IntersectionObserver(drawNearCharts, { rootMargin: "200px" });

function drawNearCharts(entries) {
  for (const { target, isIntersecting } of entries) {
    // Each is a task of its own, so that the page answers clicks and keys between two charts.
    if (isIntersecting) setTimeout(drawWaitingChart, 0, target);
  }
}

function drawWaitingChart(canvas) {
  const draw = waitingCharts.get(canvas);
  waitingCharts.delete(canvas);
  chartWatcher.unobserve(canvas);
  draw?.();
}

// Plotly is most of the file, and the answer and the tables need not wait for it to be compiled.
function loadPlotly() {
  if (!window.Plotly) add(document.head, "script", document.getElementById("chart-library").textContent);
}

function forgetCharts(parent) {
  chartWatcher.disconnect();
  waitingCharts.clear();
  for (const canvas of parent.querySelectorAll(".js-plotly-plot")) Plotly.purge(canvas);
}

// Puts a titled chart into `element`. `more` is added to Plotly's layout.
function plot(element, title, traces, xaxis, yaxis, more = {}) {
  const height = more.height ?? 420;
  add(element, "h3", title);
  const canvas = add(element, "div", "", "chart");
  // Its room is kept from the start, so that nothing moves when it is drawn.
  canvas.style.height = `${height}px`;
  canvas.role = "img";
  canvas.ariaLabel = `Chart: ${title}`;

  waitingCharts.set(canvas, () => {
    loadPlotly();
    const layout = { ...usualLayout(xaxis, yaxis), ...more, height };
    Plotly.newPlot(canvas, traces, layout, { displayModeBar: false, responsive: true });
  });
  chartWatcher.observe(canvas);
}

function usualLayout(xaxis, yaxis) {
  const usualAxis = { automargin: true, gridcolor: colour("line"), zerolinecolor: colour("muted") };
  return {
    xaxis: { ...usualAxis, ...xaxis },
    yaxis: { ...usualAxis, ...yaxis },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: colour("text"), family: "system-ui, sans-serif" },
    margin: { t: 10, r: 10, b: 50, l: 50 },
    showlegend: true,
    legend: { orientation: "h", x: 0, yref: "container", y: 0, yanchor: "bottom", maxheight: 0.3, font: { size: 11 } },
    hovermode: "closest",
    // A finger on a chart must scroll the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  };
}

// One chart for each model, workload and traffic: figures of different ones cannot be compared.
function panels(parent, items, draw) {
  const grid = add(parent, "div", "", "charts");
  for (const [title, own] of groups(items, (item) => data.panels[item.id])) draw(add(grid, "div"), title, own);
}

function seriesOf(item) {
  return `${item.gpu} ${item.engine} ${item.precision}`;
}

// A GPU, engine and precision looks the same in every chart, whatever the filters.
const allSeries = distinct(data.points.map(seriesOf));

// A line for each curve. `coordinates` gives the `x`, `y` and hover `text` of one curve's items.
function curveTraces(items, coordinates) {
  const namesCurves = new Set(items.map((item) => item.curve)).size <= MOST_NAMED_CURVES;
  const traces = [];
  for (const [series, own] of groups(items, seriesOf)) {
    const lines = [];
    for (const [curve, ofCurve] of groups(own, (item) => item.curve)) {
      const line = coordinates(ofCurve.sort((one, other) => one.conc - other.conc));
      lines.push({ ...line, name: label(`${series} ${curve.split("/").at(-1)}`) });
    }
    const shownLines = namesCurves ? lines : [{ ...joined(lines), name: label(series) }];
    // A curve of one point has no line to show it.
    const needsMarkers = items.length <= MOST_MARKERS || lines.some((line) => line.x.length === 1);
    const mode = needsMarkers ? "lines+markers" : "lines";
    shownLines.forEach((line, position) => traces.push({ mode, ...lookOf(series, position), ...line }));
  }
  return traces;
}

// One trace with gaps, which Plotly draws far faster than a trace for each line.
function joined(lines) {
  const withGaps = (name) => lines.flatMap((line) => [...line[name], null]);
  return { x: withGaps("x"), y: withGaps("y"), text: withGaps("text") };
}

function lookOf(series, position) {
  const index = Math.max(allSeries.indexOf(series), 0);
  return {
    hovertemplate: POINT_HOVER,
    line: { color: colour(`series-${index % SERIES_COLOUR_COUNT}`), width: 1.3, dash: DASHES[position % DASHES.length] },
    marker: { size: 6, symbol: SYMBOLS[Math.floor(index / SERIES_COLOUR_COUNT) % SYMBOLS.length] },
  };
}
