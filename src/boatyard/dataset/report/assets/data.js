// The tasks, their compressed details, and choosing among them.

const index = JSON.parse(byId("index").textContent);
const tasksById = new Map();
const tasks = index.rows.map((row, at) => {
  const task = { at };
  index.columns.forEach((column, i) => (task[column] = row[i]));
  // Two folders can look alike once their bytes are written as escapes.
  task.id = tasksById.has(task.name) ? `${task.name}//${at}` : task.name;
  const { name, summary, status, profile, reasons, warnings, source, kind, tags, files } = task;
  const words = [name, summary, status, profile, reasons, warnings, source, kind, tags, files];
  task.words = words.flat().join("\n").toLowerCase();
  task.instructionWords = "";
  tasksById.set(task.id, task);
  return task;
});

const FILTERS = {
  status: { title: "Status", of: (task) => [task.status] },
  profile: { title: "Profile", of: (task) => [task.profile] },
  reason: { title: "Reason", of: (task) => [...task.reasons, ...task.warnings] },
  source: { title: "Source", of: (task) => [task.source] },
  kind: { title: "Kind", of: (task) => [task.kind] },
  file: { title: "File", of: (task) => task.files },
  tag: { title: "Tag", of: (task) => task.tags },
};

const SORTS = {
  status: (task) => index.statuses.indexOf(task.status),
  name: (task) => task.at,
  reasons: (task) => task.reasons[0] ?? task.warnings[0] ?? "\uffff",
  kind: (task) => task.kind || "\uffff",
  files: (task) => task.files[0] ?? "\uffff",
  lines: (task) => task.added + task.removed,
};

function unpack(id) {
  const text = atob(byId(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

async function detailsOf(task) {
  const [batch, within] = [Math.floor(task.at / index.batch), task.at % index.batch];
  const parts = [unpack(`instructions-${batch}`), unpack(`details-${batch}`)];
  const [instructions, details] = await Promise.all(parts);
  return { ...details[within], instructions: instructions[within] };
}

// One batch at a time, so that the page answers meanwhile.
async function indexInstructions() {
  for (let first = 0; first < tasks.length; first += index.batch) {
    const batch = await unpack(`instructions-${first / index.batch}`);
    batch.forEach((excerpts, i) => {
      tasks[first + i].instructionWords = excerpts.map((e) => e.text).join("\n").toLowerCase();
    });
  }
}

// Every word, or "quoted phrase", must occur. Ties keep the order of paths.
function choose(view) {
  const query = (view.get("q") ?? "").toLowerCase();
  const terms = Array.from(query.matchAll(/"([^"]+)"|\S+/g), (found) => found[1] ?? found[0]);
  const filters = Object.entries(FILTERS).filter(([key]) => view.get(key));
  const wanted = filters.map(([key, { of }]) => [of, view.get(key)]);
  const chosen = tasks.filter(
    (task) =>
      wanted.every(([of, value]) => of(task).includes(value)) &&
      terms.every((term) => task.words.includes(term) || task.instructionWords.includes(term)),
  );
  const { column, sign } = sortOf(view);
  const key = SORTS[column];
  return chosen.sort((a, b) => (key(a) < key(b) ? -sign : key(a) > key(b) ? sign : 0));
}

function sortOf(view) {
  const sort = view.get("sort") ?? "";
  const column = sort.replace(/^-/, "");
  if (!Object.hasOwn(SORTS, column)) return { column: "status", sign: 1 };
  return { column, sign: sort === column ? 1 : -1 };
}
