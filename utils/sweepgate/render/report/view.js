// The view: all that the reader has chosen. It lives in the URL's fragment, as in #gpu=H200&gpu=B200&speed=50&sort=-ttft.

const FILTER_TITLES = { model: "Model", workload: "Workload", gpu: "GPU", engine: "Engine", precision: "Precision" };
const FILTERS = Object.keys(FILTER_TITLES);
// The least tokens/s per user, and the longest TTFT in milliseconds.
const LIMITS = ["speed", "ttft"];
const DEFAULT_SORT = "id";

const choices = {};
for (const name of FILTERS) choices[name] = distinct([...data.points, ...data.accuracy].map((item) => item[name]));

function emptyView() {
  const empty = { sort: DEFAULT_SORT, open: "" };
  for (const name of FILTERS) empty[name] = [];
  for (const name of LIMITS) empty[name] = null;
  return empty;
}

let view = emptyView();

// Anyone may have written the fragment, or it may be from another report. What does not fit this one is `ignored`.
function parseView(fragment) {
  const parsed = emptyView();
  const ignored = [];
  for (const [name, value] of new URLSearchParams(fragment.replace(/^#/, ""))) {
    if (FILTERS.includes(name) && choices[name].includes(value)) parsed[name] = distinct([...parsed[name], value]);
    else if (LIMITS.includes(name) && limitIn(value)) parsed[name] = limitIn(value);
    else if (name === "sort" && sortedColumn(value)) parsed.sort = value;
    else if (name === "open") parsed.open = value;
    else ignored.push(`${name}=${value}`);
  }
  return { parsed, ignored };
}

function limitIn(text) {
  const limit = Number(text);
  return Number.isFinite(limit) && limit > 0 ? limit : null;
}

function fragmentOf(some) {
  const fields = new URLSearchParams();
  for (const name of FILTERS) {
    for (const value of some[name]) fields.append(name, value);
  }
  for (const name of LIMITS) {
    if (some[name]) fields.set(name, some[name]);
  }
  if (some.sort !== DEFAULT_SORT) fields.set("sort", some.sort);
  if (some.open) fields.set("open", some.open);
  return fields.toString();
}

// Each change is a step that Back undoes.
function changeView(changes) {
  const next = { ...view, ...changes };
  if (fragmentOf(next) !== fragmentOf(view)) {
    const url = new URL(location.href);
    url.hash = fragmentOf(next);
    // Setting location.hash would scroll to the top whenever the fragment becomes empty.
    history.pushState(null, "", url);
  }
  showView(next);
}

function passes(item) {
  return FILTERS.every((name) => !view[name].length || view[name].includes(item[name]));
}

// A point that lacks a figure cannot be said to meet a limit on it.
function meetsLimits(point) {
  // A change of units may have moved the last digit of a figure that is exactly at the limit.
  const rounded = (value) => (value ? Number(value.toPrecision(12)) : NaN);
  const isFastEnough = !view.speed || rounded(speed(point)) >= view.speed;
  const startsSoonEnough = !view.ttft || rounded(milliseconds(point.drawn.ttft)) <= view.ttft;
  return isFastEnough && startsSoonEnough;
}
