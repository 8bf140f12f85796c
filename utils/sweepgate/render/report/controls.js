// The bar of filters and limits. It is made once, so that it keeps the keyboard's focus while the rest is drawn anew.

const controls = document.getElementById("controls");
const TYPING_PAUSE_MS = 500;

function drawControls() {
  for (const name of FILTERS) {
    if (choices[name].length > 1) drawFilter(name);
  }
  for (const name of LIMITS) watchLimit(name);
  document.getElementById("clear").addEventListener("click", () => changeView({ ...emptyView(), sort: view.sort }));
  document.addEventListener("click", closeOtherFilters);
  document.addEventListener("focusin", closeOtherFilters);
}

function drawFilter(name) {
  const menu = add(document.getElementById("filters"), "details", "", "filter");
  menu.id = name;
  const summary = add(menu, "summary");
  const list = add(menu, "fieldset");
  list.ariaLabel = FILTER_TITLES[name];
  for (const value of choices[name]) {
    const line = add(list, "label");
    Object.assign(add(line, "input"), { type: "checkbox", name, value });
    line.append(value || "unknown");
  }
  list.addEventListener("change", () => {
    const chosen = [...list.querySelectorAll(":checked")].map((box) => box.value);
    changeView({ [name]: chosen, open: "" });
  });
  menu.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    menu.open = false;
    summary.focus();
  });
}

function closeOtherFilters(event) {
  for (const menu of controls.querySelectorAll(".filter[open]")) {
    if (!menu.contains(event.target)) menu.open = false;
  }
}

// A limit applies on Enter, or after a pause in typing. So Back does not have to undo each digit.
function watchLimit(name) {
  const input = document.getElementById(name);
  let timer;
  const apply = () => {
    clearTimeout(timer);
    if (limitIn(input.value) !== view[name]) changeView({ [name]: limitIn(input.value), open: "" });
  };
  input.addEventListener("change", apply);
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_PAUSE_MS);
  });
}

function updateControls() {
  for (const menu of controls.querySelectorAll(".filter")) {
    const chosen = view[menu.id];
    const text = chosen.length > 2 ? `${chosen.length} of ${choices[menu.id].length}` : chosen.join(", ");
    menu.querySelector("summary").textContent = `${FILTER_TITLES[menu.id]}: ${text || "all"}`;
    menu.classList.toggle("active", chosen.length > 0);
    for (const box of menu.querySelectorAll("input")) box.checked = chosen.includes(box.value);
  }
  for (const name of LIMITS) {
    const input = document.getElementById(name);
    if (limitIn(input.value) !== view[name]) input.value = view[name] ?? "";
  }

  const points = data.points.filter(passes).filter(meetsLimits);
  const reusedCount = points.filter((point) => point.reusedFrom).length;
  const count = `${figure(points.length, 0)} of ${counted(data.points.length, "valid point")}`;
  document.getElementById("count").textContent = reusedCount ? `${count}, ${figure(reusedCount, 0)} reused` : count;
}
