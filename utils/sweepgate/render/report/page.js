// Puts the page together, and keeps it in step with the view.

const failuresPart = document.getElementById("failures");
const filteredPart = document.getElementById("filtered");
const pointsPart = document.createElement("div");
const SHORTCUTS = { failures: "Failures", comparison: "Changes", trends: "Trends", best: "Best points", points: "All points" };
const LONGEST_NOTICE = 200;

function drawAll() {
  forgetCharts(filteredPart);
  for (const part of [failuresPart, filteredPart, pointsPart]) part.replaceChildren();
  const points = data.points.filter(passes);

  drawFailures(failuresPart);
  drawComparison(filteredPart);
  drawContext(filteredPart);
  drawNotes(filteredPart);
  drawAccuracy(filteredPart);
  const trendsPart = add(filteredPart, "div");
  drawTrends(trendsPart, data, passes);
  if (trendsPart.hasChildNodes()) asDetail(trendsPart, "trends");
  drawBest(filteredPart, points);
  drawTradeOffs(filteredPart, points);
  drawPoints(filteredPart.appendChild(pointsPart));
  drawLatenciesAndEnergy(filteredPart, points);
  drawTraffic(filteredPart);
  drawServerMetrics(filteredPart);
  drawShortcuts();
}

function drawShortcuts() {
  const shortcuts = document.getElementById("shortcuts");
  shortcuts.replaceChildren();
  for (const [key, title] of Object.entries(SHORTCUTS)) {
    if (document.querySelector(`[data-detail="${key}"]`)) add(shortcuts, "a", title).dataset.opens = key;
  }
}

// Drawing anew folds long lists and loses the keyboard's place, so it is done only where the view needs it.
function needsDrawing(before) {
  const selectionOf = (some) => fragmentOf({ ...some, sort: DEFAULT_SORT, open: "" });
  if (!filteredPart.hasChildNodes() || selectionOf(before) !== selectionOf(view)) return true;
  if (before.open === view.open) return false;
  const showsWholeList = ["failures", "comparison"].includes(view.open);
  const isNotDrawn = view.open && !openedDetail();
  return Boolean(showsWholeList || isNotDrawn || document.querySelector(".despite-filters"));
}

function showView(next, ignored = []) {
  const before = view;
  const focusedKey = document.activeElement.closest("details[data-detail]")?.dataset.detail;
  view = next;
  if (needsDrawing(before)) {
    drawAll();
    if (focusedKey === view.open) openedDetail()?.querySelector("summary").focus();
  } else if (before.sort !== view.sort) {
    pointsPart.replaceChildren();
    drawPoints(pointsPart);
  }
  markOpenedDetail();
  updateControls();
  updateLinks();
  sayIgnored(view.open && !openedDetail() ? [...ignored, `open=${view.open}`] : ignored);
}

// Otherwise a stale link would pass off other rows as those that its sender saw.
function sayIgnored(parts) {
  const listed = parts.join(", ");
  const shortened = listed.length > LONGEST_NOTICE ? `${listed.slice(0, LONGEST_NOTICE)}...` : listed;
  const notice = `Part of this link does not fit this report, and was ignored: ${shortened}`;
  document.getElementById("ignored").textContent = parts.length ? notice : "";
}

function showUrl() {
  const openedBefore = view.open;
  const { parsed, ignored } = parseView(location.hash);
  showView(parsed, ignored);
  if (view.open !== openedBefore) goToOpenedDetail();
}

drawControls();
showUrl();
document.addEventListener("click", followLink);
addEventListener("hashchange", showUrl);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  drawAll();
  showView(view);
});
