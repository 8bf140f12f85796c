// The table of points as a file.

const CSV_LABELS = ["id", "curve", "conc", "gpu", "model", "engine", "precision", "workload", "layout"];

function csvRecord(point) {
  const record = {};
  for (const name of CSV_LABELS) record[name] = point[name];
  Object.assign(record, point.columns, { repeats: point.repeats, command: point.command });
  if (point.reusedFrom) record.reused_from = point.reusedFrom;
  return record;
}

function csvHeading(name) {
  const unit = data.csvUnits[name];
  return unit ? `${name} (${unit})` : name;
}

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula.
  const harmless = /^([\t\r]|\s*[=+\-@])/.test(value) ? `'${value}` : value;
  return `"${harmless.replaceAll('"', '""')}"`;
}

function downloadCsv(points) {
  // They come from all points, so that neither a filter nor the sort moves a column.
  const names = [...new Set(data.points.map(csvRecord).flatMap(Object.keys))];
  const rows = [names.map(csvHeading)];
  for (const record of points.map(csvRecord)) rows.push(names.map((name) => record[name]));

  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "sweepgate.csv" }).click();
}
