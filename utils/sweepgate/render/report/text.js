// Figures and lists as text.

function figure(value, digits = 1) {
  if (!Number.isFinite(value)) return "-";
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

function percent(share) {
  return `${share < 0 ? "" : "+"}${(100 * share).toFixed(1)}%`;
}

function counted(number, noun) {
  return `${figure(number, 0)} ${noun}${number === 1 ? "" : "s"}`;
}

// It puts c4 before c16.
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function distinct(values) {
  return [...new Set(values)].sort(naturalOrder);
}

// Pairs of a key and its items, in the order of the keys.
function groups(items, keyOf) {
  const itemsByKey = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!itemsByKey.has(key)) itemsByKey.set(key, []);
    itemsByKey.get(key).push(item);
  }
  return [...itemsByKey].sort(([one], [other]) => naturalOrder(one, other));
}
