// A task's text reaches the page only as text nodes. The page's policy forbids parsing any markup.

const byId = (id) => document.getElementById(id);
const number = (count) => count.toLocaleString("en");
const spoken = (state) => state.replace("_", " ");

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

function badge(state) {
  return element("span", { class: "state", "data-state": state }, spoken(state));
}
