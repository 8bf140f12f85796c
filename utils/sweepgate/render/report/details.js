// A detail is anything that the view can open: a section, a failure, a curve or a point. Its key is in `data-detail`.

const fillers = new WeakMap();

function asDetail(element, key) {
  element.dataset.detail = key;
  return element;
}

// A detail that unfolds. `fill` gets its body when it is first opened. It returns the summary, for the caller to fill.
function disclosure(parent, key, fill) {
  const element = asDetail(add(parent, "details"), key);
  const summary = add(element, "summary");
  fillers.set(element, () => fill(add(element, "div", "", "body")));
  summary.addEventListener("click", (event) => {
    event.preventDefault();
    changeView({ open: view.open === key ? "" : key });
    summary.scrollIntoView({ block: "nearest" });
  });
  return summary;
}

function openedDetail() {
  return [...document.querySelectorAll("[data-detail]")].find((element) => element.dataset.detail === view.open);
}

// How many of a list's items to draw at first, so that the opened one is among them.
function countToReach(items, usualCount, isOpened) {
  return Math.max(usualCount, items.findIndex(isOpened) + 1);
}

function markOpenedDetail() {
  const opened = openedDetail();
  for (const element of document.querySelectorAll(".opened, details[data-detail][open]")) {
    element.classList.remove("opened");
    element.removeAttribute("open");
  }
  if (!opened) return;
  opened.classList.add("opened");
  if (opened.tagName === "DETAILS") opened.open = true;
  fillers.get(opened)?.();
  fillers.delete(opened);
}

// The focus goes there too, so that the keyboard and a screen reader go on from the detail.
function goToOpenedDetail() {
  const opened = openedDetail();
  if (!opened) return;
  const target = opened.tagName === "DETAILS" ? opened.querySelector("summary") : opened;
  if (target === opened) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  opened.scrollIntoView();
}

// A link names its detail in `data-opens`. Its address keeps the rest of the view, for those who copy it.
function updateLinks() {
  for (const link of document.querySelectorAll("a[data-opens]")) {
    link.href = `#${fragmentOf({ ...view, open: link.dataset.opens })}`;
  }
}

function followLink(event) {
  const link = event.target.closest("a[data-opens]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  changeView({ open: link.dataset.opens });
  goToOpenedDetail();
}

// Text to paste into a terminal. `what` names it for a screen reader.
function copyable(parent, text, what) {
  const row = add(parent, "div", "", "copyable");
  const code = add(row, "pre", text);
  const copy = button(row, "Copy", async () => {
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP has no clipboard.
      getSelection().selectAllChildren(code);
      copy.textContent = "Selected";
    }
    document.getElementById("announcement").textContent = `${copy.textContent} ${what}`;
  });
  copy.ariaLabel = `Copy ${what}`;
  copy.addEventListener("blur", () => (copy.textContent = "Copy"));
}
