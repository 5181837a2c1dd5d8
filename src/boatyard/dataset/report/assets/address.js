// The search, filters, order and open task live after the address's #, so a link restores them.

const currentView = () => new URLSearchParams(location.hash.slice(1));

function linkTo(view, changes) {
  const changed = new URLSearchParams(view);
  for (const [key, value] of Object.entries(changes)) changed.set(key, value);
  return `#${new URLSearchParams([...changed].filter(([, value]) => value))}`;
}

// Only opening a task makes a step in the history, so that Back closes it.
function go(changes, { step = false } = {}) {
  history[step ? "pushState" : "replaceState"](null, "", linkTo(currentView(), changes));
  show();
}
