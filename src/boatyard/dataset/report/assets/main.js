// The search box, the filters and the theme; and `show`, which makes the page match its address.

const MAX_OPTIONS = 300;
const search = byId("search");
const selects = Object.entries(FILTERS).map(([key, filter]) => selectOf(key, filter));
let listedFor = null;
let indexed = false;

function selectOf(key, { title, of }) {
  const counts = new Map();
  for (const value of tasks.flatMap(of)) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MAX_OPTIONS);
  const options = commonest.map(([value, count]) => new Option(`${value} (${number(count)})`, value));
  const select = element("select", { name: key, "aria-label": title }, new Option(title, ""), options);
  // A value that every task has tells none apart.
  if (commonest.some(([, count]) => count < tasks.length)) select.dataset.useful = "";
  select.addEventListener("change", () => go({ [key]: select.value }));
  return select;
}

function showControls(view) {
  if (search.value !== (view.get("q") ?? "")) search.value = view.get("q") ?? "";
  for (const select of selects) {
    const value = view.get(select.name) ?? "";
    select.value = value;
    if (select.selectedIndex < 0) select.add(new Option(value, value, false, true));
    select.hidden = !value && !("useful" in select.dataset);
    select.classList.toggle("set", value !== "");
  }
  const narrowed = search.value !== "" || selects.some((select) => select.value);
  const all = `${number(tasks.length)} task${tasks.length === 1 ? "" : "s"}`;
  const waiting = search.value && !indexed ? ", still searching instructions" : "";
  byId("count").textContent = narrowed ? `${number(listed.length)} of ${all}${waiting}` : all;
  byId("clear").hidden = !narrowed;
}

function show() {
  const view = currentView();
  const choice = linkTo(view, { task: "" });
  if (choice !== listedFor) list(choose(view), view);
  listedFor = choice;
  showControls(view);
  if (view.get("task")) openTask(view.get("task"));
  else closeTask();
}

function reveal(control) {
  byId("tasks").scrollIntoView();
  control.focus({ preventScroll: true });
}

byId("filters").append(...selects);
search.addEventListener("input", () => go({ q: search.value }));
search.addEventListener("keydown", (event) => {
  if (event.isComposing || (event.key !== "ArrowDown" && event.key !== "Enter")) return;
  event.preventDefault();
  table.focus();
});
byId("clear").addEventListener("click", () => {
  go(Object.fromEntries(["q", ...Object.keys(FILTERS)].map((key) => [key, ""])));
  search.focus();
});
byId("skip").addEventListener("click", () => reveal(search));
byId("theme").addEventListener("click", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const page = document.documentElement.dataset;
  page.theme = (page.theme ?? system) === "dark" ? "light" : "dark";
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === search || panel.open) return;
  event.preventDefault();
  reveal(search);
});
for (const link of document.querySelectorAll("a.bar, a.figure")) {
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, "", link.hash);
    show();
    reveal(table);
  });
}
addEventListener("hashchange", show);

show();
if (location.hash) byId("tasks").scrollIntoView();
await indexInstructions();
indexed = true;
if (search.value) listedFor = null;
show();
document.documentElement.dataset.ready = "";
