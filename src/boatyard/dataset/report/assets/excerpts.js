// Instructions, scripts and diffs. Each keeps every character of its text, in order.

const linesOf = (text) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

function excerptOf({ path, text, note, is_diff }, plain) {
  return element(
    "figure",
    { class: "excerpt" },
    element("figcaption", {}, path),
    text && (is_diff ? diffOf(text) : plain(text)),
    note && element("p", { class: "notice" }, note),
  );
}

const scriptOf = (text) => element("pre", { class: "text script" }, text);

// Only code is set apart. A reviewer must see what the agent sees, links and comments included.
function proseOf(text) {
  const prose = element("div", { class: "text prose" });
  const mark = (characters) => element("span", { class: "mark" }, characters);
  let open = null;
  for (const line of linesOf(text)) {
    const [, indent, fence, rest] = /^( *)(`{3,})([^`]*)$/.exec(line) ?? [];
    if (open && fence?.length >= open.fence.length && !rest.trim()) {
      open.block.append(mark(line));
      open = null;
    } else if (open) {
      open.block.append(line);
    } else if (fence) {
      const language = element("span", { class: rest.trim() ? "language" : "mark" }, rest);
      open = { fence, block: element("pre", {}, mark(indent + fence), language) };
      prose.append(open.block);
    } else {
      line.split(/(?<!`)`([^`\n]{1,300})`(?!`)/).forEach((part, i) => {
        prose.append(i % 2 ? element("code", {}, mark("`"), part, mark("`")) : part);
      });
    }
  }
  return prose;
}

// A hunk's own counts say where it ends, as a removed line may itself begin with "--".
function diffOf(text) {
  const diff = element("pre", { class: "text diff" });
  let [before, beforeLeft, after, afterLeft] = [0, 0, 0, 0];
  for (const line of linesOf(text)) {
    const hunk = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const attributes = { class: "header" };
    if (hunk) {
      [before, beforeLeft, after, afterLeft] = hunk.slice(1).map((part) => Number(part ?? 1));
      attributes.class = "hunk";
    } else if ((beforeLeft > 0 || afterLeft > 0) && /^[-+ \n]/.test(line)) {
      attributes.class = { "+": "added", "-": "removed" }[line[0]] ?? "context";
      if (line[0] !== "+") [attributes["data-old"], beforeLeft] = [before++, beforeLeft - 1];
      if (line[0] !== "-") [attributes["data-new"], afterLeft] = [after++, afterLeft - 1];
    }
    diff.append(element("span", attributes, line));
  }
  return diff;
}
