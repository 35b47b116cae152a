// The filters and the search over cases.

const FILTERS = {
  all: { label: "All", holds: () => true },
  failures: { label: "Failures", holds: (item) => item.status === "failed" },
  errors: {
    label: "Errors",
    holds: (item) => item.status === "error" || item.trials.some(({ status }) => status === "error"),
  },
  flaky: { label: "Flaky", holds: (item) => item.flaky },
  regressions: { label: "Regressions", holds: (item) => item.regressed },
};

/** Without case, accents and invisible characters, which a reader cannot be expected to type. */
const searchable = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\p{Mn}\p{Cf}]/gu, "")
    .toLowerCase();

function filterBar() {
  const choice = ([value, { label }]) =>
    h("label", h("input", { type: "radio", name: "filter", value }), label, " ", h("span.kind.count"));
  const search = h("input", {
    type: "search",
    name: "search",
    dir: "auto",
    placeholder: "Find a skill, case or criterion",
    "aria-label": "Find a skill, case or criterion",
  });
  const choices = h(
    "div.choices",
    { role: "radiogroup", "aria-label": "Show" },
    Object.entries(FILTERS).map(choice),
  );
  const oninput = ({ target, currentTarget: { elements } }) => {
    const changes = { filter: elements.filter.value, search: elements.search.value };
    // One search is one step of the history, however many keys it took.
    changeView(changes, { replace: target === search && view.search !== "" });
  };
  const handlers = { oninput, onsubmit: (event) => event.preventDefault() };
  return h("form", { id: "filters", autocomplete: "off", ...handlers }, choices, search, h("output"));
}

/** The rows that a search finds, each with the prompt or criterion that it was found by, if not by its names. */
function searchRows(search) {
  const named = search.includes("/") && findTarget(search.trim())?.row;
  if (named) return new Map([[named, ""]]);
  const words = searchable(search).split(/\s+/).filter(Boolean);
  const found = new Map();
  for (const row of rows) {
    row.index ??= { names: searchable(row.item.names.join(" ")), texts: row.item.texts.map(searchable) };
    const { names, texts } = row.index;
    const missing = words.filter((word) => !names.includes(word));
    const hits = texts.map((text) => missing.filter((word) => text.includes(word)).length);
    if (missing.length === 0) found.set(row, "");
    else if (missing.every((word) => texts.some((text) => text.includes(word))))
      found.set(row, row.item.texts[hits.indexOf(Math.max(...hits))]);
  }
  return found;
}

function applyFilter({ filter, search }) {
  const form = document.forms.filters;
  const found = searchRows(search);
  form.elements.filter.value = filter;
  if (form.elements.search.value !== search) form.elements.search.value = search;
  for (const input of form.elements.filter) {
    const count = [...found.keys()].filter(({ item }) => FILTERS[input.value].holds(item)).length;
    input.parentElement.querySelector(".count").textContent = count.toLocaleString("en");
  }
  for (const row of rows) {
    row.element.hidden = !found.has(row) || !FILTERS[filter].holds(row.item);
    row.showMatch(found.get(row) ?? "");
  }
  const shown = rows.filter(({ element }) => !element.hidden).length;
  for (const part of document.querySelectorAll(".group, .grid, .suite")) {
    part.hidden = shown < rows.length && !part.querySelector(".case:not([hidden])");
  }
  form.querySelector("output").value = rows.length && !shown ? "No case matches." : "";
}
