// Tables. A heading that starts with ">" is that of a column of numbers. A cell is text, or a function that fills it.

const FIRST_ROWS = 50;
const TONED_CELLS = ["worse", "better", "failed"];

// `firstCount` rows are drawn at once, and the rest on request. It returns the table's element.
function table(parent, headings, rows, firstCount = FIRST_ROWS) {
  const box = add(parent, "div", "", "scroll");
  // So that the keyboard can scroll it.
  box.tabIndex = 0;
  box.role = "group";
  box.ariaLabel = `Table: ${parent.closest("section")?.querySelector("h2")?.textContent ?? ""}`;

  const element = add(box, "table");
  const kinds = headings.map((heading) => (heading.startsWith(">") ? "number" : ""));
  const top = add(add(element, "thead"), "tr");
  headings.forEach((heading, column) => {
    add(top, "th", heading.replace(/^>/, ""), kinds[column]).scope = "col";
  });

  const body = add(element, "tbody");
  drawInParts(box, rows, firstCount, (row) => drawRow(body, row, kinds));
  return element;
}

// A row is its cells, or a function that gives them when they are needed.
function drawRow(body, row, kinds) {
  const line = add(body, "tr");
  const cells = typeof row === "function" ? row() : row;
  cells.forEach((cell, column) => {
    if (typeof cell === "function") cell(add(line, "td"));
    else add(line, "td", cell ?? "", TONED_CELLS.includes(cell) ? cell : kinds[column]);
  });
  return line;
}
