// The table of points, which sorts.

function speed(point) {
  return point.drawn.speed;
}

function throughput(point) {
  return point.drawn.throughput;
}

function milliseconds(seconds) {
  return seconds ? 1000 * seconds : null;
}

// A column with `digits` holds numbers. The first click on it puts the best first, which is the highest if `isGood`.
const COLUMNS = [
  { name: "id", title: "Point", value: (point) => point.id },
  { name: "throughput", title: `Tokens/s${data.throughputUnit}`, value: throughput, digits: 1, isGood: true },
  { name: "speed", title: "Tokens/s per user", value: speed, digits: 1, isGood: true },
  { name: "ttft", title: "TTFT ms", value: (point) => milliseconds(point.drawn.ttft), digits: 1 },
  { name: "tpot", title: "TPOT ms", value: (point) => milliseconds(point.drawn.tpot), digits: 1 },
  { name: "output", title: `Output tokens/s${data.throughputUnit}`, value: (point) => point.drawn.output, digits: 1, isGood: true },
  { name: "p90-speed", title: "p90 tokens/s per user", value: (point) => point.drawn.slowSpeed, digits: 1, isGood: true },
  { name: "p90-ttft", title: "p90 TTFT ms", value: (point) => milliseconds(point.drawn.slowTtft), digits: 1 },
  { name: "energy", title: "Joules per output token", value: (point) => point.drawn.energy, digits: 3 },
  { name: "gpu", title: "GPU", value: (point) => point.gpu },
  { name: "engine", title: "Engine", value: (point) => point.engine },
  { name: "conc", title: "Concurrency", value: (point) => point.conc, digits: 0 },
  { name: "repeats", title: "Repeats", value: (point) => point.repeats, digits: 0 },
  { name: "reused", title: "Reused from", value: (point) => point.reusedFrom },
].filter((column) => data.points.some(column.value));

// A sort is a column's name, after a minus sign if the highest comes first.
function sortedColumn(sort) {
  return COLUMNS.find((column) => column.name === sort.replace(/^-/, ""));
}

// The rows of the table and of the CSV. A point that lacks the sorted figure comes last in either direction.
function shownPoints() {
  const column = sortedColumn(view.sort);
  const direction = view.sort.startsWith("-") ? -1 : 1;
  const points = data.points.filter(passes).filter(meetsLimits);
  return points.sort((one, other) => {
    const [first, second] = [column.value(one), column.value(other)];
    if (!first || !second) return Number(!first) - Number(!second);
    return direction * ("digits" in column ? first - second : naturalOrder(first, second));
  });
}

function pointKey(point) {
  return `point:${point.id}`;
}

function drawPoints(parent) {
  const about = "Those that meet the filters and limits. Latencies are medians unless marked p90. A heading sorts its column.";
  const element = asDetail(section(parent, "Points", about), "points");
  const points = shownPoints();
  if (!points.length) {
    add(element, "p", "No valid point matches these filters and limits.");
    return;
  }
  button(element, `Download ${counted(points.length, "row")} as CSV`, () => downloadCsv(points)).id = "download";

  const headings = COLUMNS.map((column) => ("digits" in column ? `>${column.title}` : column.title));
  const rows = points.map((point) => () => COLUMNS.map((column) => cellOf(point, column)));
  const firstCount = countToReach(points, FIRST_ROWS, (point) => view.open === pointKey(point));
  const drawn = table(element, headings, rows, firstCount);
  drawn.id = "points";
  drawn.querySelectorAll("th").forEach((heading, index) => makeSortable(heading, COLUMNS[index]));
}

function cellOf(point, column) {
  if ("digits" in column) return figure(column.value(point), column.digits);
  if (column.name !== "id") return column.value(point) || "-";
  return (cell) => {
    disclosure(cell, pointKey(point), (body) => drawServerCommand(body, point)).textContent = point.id;
  };
}

function drawServerCommand(parent, point) {
  if (point.command) copyable(parent, point.command, `the server command of ${point.id}`);
  else add(parent, "p", "Its result does not record the server's command.", "about");
}

function makeSortable(heading, column) {
  const isSorted = sortedColumn(view.sort) === column;
  const isDescending = view.sort.startsWith("-");
  if (isSorted) heading.ariaSort = isDescending ? "descending" : "ascending";

  const descendsNext = isSorted ? !isDescending : column.isGood;
  const id = `sort-${column.name}`;
  heading.replaceChildren();
  button(heading, column.title, () => {
    changeView({ sort: descendsNext ? `-${column.name}` : column.name, open: "" });
    document.getElementById(id).focus();
  }).id = id;
}
