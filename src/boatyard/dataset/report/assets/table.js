// The table draws only the rows in view, so its cost does not grow with the number of tasks.

const table = byId("table");
const pixels = (name) => parseFloat(getComputedStyle(table).getPropertyValue(name));
const [ROW, HEAD, SPARE_ROWS] = [pixels("--row"), pixels("--head"), 8];
const drawn = new Map();
let listed = [];
let active = 0;

function list(chosen, view) {
  listed = chosen;
  active = 0;
  drawn.clear();
  byId("rows").replaceChildren();
  byId("rows").style.height = `${listed.length * ROW}px`;
  byId("none").hidden = listed.length > 0;
  table.setAttribute("aria-rowcount", listed.length + 1);
  table.scrollTop = 0;
  const { column, sign } = sortOf(view);
  for (const header of byId("head").children) {
    header.ariaSort = header.className !== column ? null : sign > 0 ? "ascending" : "descending";
  }
  draw();
}

function draw() {
  const first = Math.max(0, Math.floor(table.scrollTop / ROW) - SPARE_ROWS);
  const end = Math.min(listed.length, first + Math.ceil(table.clientHeight / ROW) + 2 * SPARE_ROWS);
  for (const [at, row] of drawn) {
    if (at >= first && at < end) continue;
    row.remove();
    drawn.delete(at);
  }
  // From the last up, so that the rows stand in reading order.
  for (let at = end - 1; at >= first; at--) {
    if (!drawn.has(at)) {
      drawn.set(at, rowOf(listed[at], at));
      byId("rows").insertBefore(drawn.get(at), drawn.get(at + 1) ?? null);
    }
    drawn.get(at).classList.toggle("active", at === active);
  }
  if (drawn.has(active)) table.setAttribute("aria-activedescendant", `row-${active}`);
  else table.removeAttribute("aria-activedescendant");
}

function rowOf(task, at) {
  const cell = (column, main, aside) =>
    element(
      "div",
      { class: column, role: "gridcell" },
      element("div", {}, main),
      aside && element("div", { class: "quiet" }, aside),
    );
  const link = { href: linkTo(currentView(), { task: task.id }), tabindex: -1, title: task.name };
  const asides = [task.warnings.join(", "), task.theirs && `Repo2RLEnv: ${task.theirs}`];
  const row = element(
    "div",
    { id: `row-${at}`, class: "row", role: "row", "aria-rowindex": at + 2, "data-at": at },
    cell("status", badge(task.status), task.profile),
    cell("name", element("a", { ...link, dir: "ltr" }, task.name), task.summary),
    cell("reasons", task.reasons.join(", "), asides.filter(Boolean).join(" · ")),
    cell("kind", task.kind, task.tags.filter((tag) => tag !== task.kind).join(", ")),
    cell("files", element("bdi", {}, task.files[0]), task.files.length > 1 && `and ${task.files.length - 1} more`),
    cell("lines", task.files.length > 0 && linesChanged(task)),
  );
  row.style.top = `${at * ROW}px`;
  return row;
}

function linesChanged(task) {
  return [
    element("span", { class: "plus" }, `+${number(task.added)}`),
    " ",
    element("span", { class: "minus" }, `−${number(task.removed)}`),
  ];
}

function activate(at) {
  active = Math.max(0, Math.min(listed.length - 1, at));
  const lowest = (active + 1) * ROW + HEAD - table.clientHeight;
  table.scrollTop = Math.min(active * ROW, Math.max(lowest, table.scrollTop));
  draw();
}

table.addEventListener("scroll", draw, { passive: true });
new ResizeObserver(draw).observe(table);

table.addEventListener("keydown", (event) => {
  if (event.target !== table || event.ctrlKey || event.metaKey || event.altKey) return;
  const page = Math.floor((table.clientHeight - HEAD) / ROW);
  const moves = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page };
  const move = { ...moves, End: Infinity, Home: -Infinity }[event.key];
  if (move) {
    activate(active + move);
    drawn.get(active)?.scrollIntoView({ block: "nearest" });
  } else if (event.key === "Enter" && listed.length) go({ task: listed[active].id }, { step: true });
  else return;
  event.preventDefault();
});

byId("rows").addEventListener("click", (event) => {
  const row = event.target.closest(".row");
  if (!row || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go({ task: listed[row.dataset.at].id }, { step: true });
});

byId("head").addEventListener("click", (event) => {
  const asked = event.target.dataset.sort;
  const { column, sign } = sortOf(currentView());
  if (asked) go({ sort: asked === column && sign > 0 ? `-${asked}` : asked });
});

table.classList.toggle("no-kind", !tasks.some((task) => task.kind || task.tags.length));
table.classList.toggle("no-files", !tasks.some((task) => task.files.length));
table.classList.toggle(
  "no-reasons",
  !tasks.some((task) => task.reasons.length || task.warnings.length || task.theirs),
);
