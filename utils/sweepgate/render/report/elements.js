// Making elements. Whatever comes from a result is set as text, never as markup.

function add(parent, tag, text = "", className = "") {
  const element = document.createElement(tag);
  element.textContent = text;
  if (className) element.className = className;
  return parent.appendChild(element);
}

function section(parent, title, about = "") {
  const element = add(parent, "section");
  add(element, "h2", title);
  if (about) add(element, "p", about, "about");
  return element;
}

function button(parent, text, onClick) {
  const element = add(parent, "button", text);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

const ITEMS_PER_CLICK = 500;

// Draws the first items of a long list, and gives `parent` a button for more. `drawItem` returns the element it made.
function drawInParts(parent, items, firstCount, drawItem) {
  let drawnCount = 0;
  const more = button(parent, "", () => {
    const [first] = drawNext(ITEMS_PER_CLICK);
    // The button may be gone now, and the keyboard must not lose its place.
    if (first.tabIndex < 0) first.tabIndex = -1;
    first.focus();
  });
  more.className = "more";

  function drawNext(count) {
    const elements = items.slice(drawnCount, drawnCount + count).map((item) => drawItem(item));
    drawnCount += elements.length;
    more.textContent = `Show more (${figure(items.length - drawnCount, 0)} left)`;
    if (drawnCount === items.length) more.remove();
    return elements;
  }
  drawNext(firstCount);
}
