// Runs inside the report for report_scale.py. Each time ends with the frame that shows the result.
(() => {
  const get = (selector) => document.querySelector(selector);
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));

  async function until(isDone) {
    do await frame();
    while (!isDone());
    return performance.now();
  }

  async function each(values, act, isDone = () => true) {
    const times = [];
    for (const value of values) {
      const started = performance.now();
      act(value);
      times.push((await until(() => isDone(value))) - started);
    }
    return times;
  }

  function type(query) {
    get("#search").value = query;
    get("#search").dispatchEvent(new Event("input"));
  }

  const firstRows = until(() => get("#rows .row"));
  const searchable = until(() => get("html[data-ready]"));

  window.measure = async () => {
    const times = { "first rows": [await firstRows], "instructions searchable": [await searchable] };
    get("#tasks").scrollIntoView();
    const queries = ["should return", "nowhere at all"];
    const keys = queries.flatMap((query) => [...query].map((_, i) => query.slice(0, i + 1)));
    times["a key in the search"] = await each([...keys, ""], type);
    times["a sort"] = await each(document.querySelectorAll("[data-sort]"), (button) => button.click());

    // Jumps, after each of which every row in view is new.
    const table = get("#table");
    const links = [];
    times["a scroll"] = await each([...Array(50).keys()], (step) => {
      links.push(get("#rows a"));
      table.scrollTop = (table.scrollHeight * (step + 1)) / 50;
    });
    times["opening a task"] = await each(
      links,
      (link) => (location.hash = link.hash),
      (link) => get("#task-name").textContent === link.textContent,
    );
    return times;
  };
})();
