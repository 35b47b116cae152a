// The grid of cases by variants, its filters, and opening a case.

const NARROW = matchMedia("(max-width: 44rem)");
const FILTERS = {
  All: () => true,
  Failures: (item) => item.status === "failed",
  Errors: (item) => item.status === "error" || item.trials.some(({ status }) => status === "error"),
  Flaky: (item) => item.flaky,
  Regressions: (item) => item.regressed,
};
const rows = [];

class CaseRow {
  constructor(item, suite) {
    this.item = item;
    this.variants = new Map(
      suite.variants.map(({ name }) => [name, item.trials.filter(({ variant }) => variant === name)]),
    );
    this.columns = new Map();
    this.button = h(
      "button.opener",
      { "aria-expanded": "false", onclick: () => this.toggle() },
      this.label(),
    );
    this.element = h("div.case", h("div.row", this.button, h("div.cells", this.cells())));
    rows.push(this);
  }

  label() {
    const { id, name, status, flags, miss, score } = this.item;
    const title = [
      h("b", name),
      " ",
      id !== name && h("span.kind", id),
      flags.map((flag) => [" ", h("span.tag", flag)]),
    ];
    return [mark(status), h("span.name", title, miss && h("span.miss", miss)), h("span.score", score)];
  }

  cells() {
    return [...this.variants].map(([name, trials]) =>
      h(
        "div.cell",
        h("span.kind", name),
        h("div.chips", trials.length ? trials.map((trial) => trialChip(trial)) : h("span.unrun", "not run")),
      ),
    );
  }

  toggle() {
    if (this.panel) this.close();
    else this.open();
    history.replaceState(null, "", this.panel ? `#${this.item.link}` : "#");
  }

  open() {
    if (this.panel) return;
    for (const [name, trials] of this.variants) {
      const telling =
        trials.find(({ status }) => status === "failed") ?? trials.find(({ status }) => status === "passed");
      if (trials.length) this.columns.set(name, trialColumn(trials, telling ?? trials[0]));
    }
    const columns = this.columns.size
      ? h("div.columns", [...this.columns.values()])
      : h("p.source", "No trial was run.");
    this.panel = h("div.panel", columns, h("p.source", h("code", this.item.source)));
    this.element.append(this.panel);
    this.button.setAttribute("aria-expanded", "true");
  }

  close() {
    this.panel?.remove();
    this.panel = null;
    this.button.setAttribute("aria-expanded", "false");
  }

  /** Opens the case at one of its trials. A reader who is stepping through them keeps their place. */
  show(trial) {
    const stepping = this.panel?.contains(document.activeElement);
    this.open();
    const column = trialColumn(this.variants.get(trial.variant), trial);
    this.columns.get(trial.variant).replaceWith(column);
    this.columns.set(trial.variant, column);
    for (const each of this.columns.values()) each.classList.toggle("linked", each === column);
    (stepping ? (column.querySelector("[aria-current]") ?? column) : column).focus({ preventScroll: true });
    if (!stepping)
      (column.offsetTop - this.element.offsetTop < innerHeight / 2 ? this.element : column).scrollIntoView();
  }
}

function caseGrid(suite) {
  const rates = new Map(suite.categories);
  const groups = new Map();
  for (const item of suite.cases) {
    if (!groups.has(item.category)) {
      const title = [item.category ?? "Other", h("span.kind", rates.get(item.category))];
      groups.set(item.category, h("div.group", (item.category || groups.size > 0) && h("h3", title)));
    }
    groups.get(item.category).append(new CaseRow(item, suite).element);
  }
  const names = suite.variants.map(({ name }) => h(name === suite.subject ? "b" : "span", name));
  const head = h(
    "div.row.head",
    { "aria-hidden": true },
    h("span.captions", h("span", "Case"), h("span", "Score")),
    h("div.cells", names),
  );
  const grid = h("div.card.grid", head, [...groups.values()]);
  const arrange = () => {
    const [beside, below] = NARROW.matches ? [1, 2] : [4, 4];
    grid.classList.toggle("stacked", names.length > beside);
    grid.style.setProperty("--variants", Math.min(names.length, below));
  };
  NARROW.addEventListener("change", arrange);
  arrange();
  return grid;
}

function filterBar(suites) {
  const items = suites.flatMap(({ cases }) => cases);
  const choice = ([name, holds], place) => {
    const input = h("input", { type: "radio", name: "filter", value: name, checked: place === 0 });
    return h("label", input, name, " ", h("span.kind", `${items.filter(holds).length}`));
  };
  const search = h("input", {
    type: "search",
    name: "search",
    placeholder: "Find a case",
    "aria-label": "Find a case",
  });
  const choices = h(
    "div.choices",
    { role: "radiogroup", "aria-label": "Show" },
    Object.entries(FILTERS).map(choice),
  );
  const handlers = { oninput: applyFilter, onsubmit: (event) => event.preventDefault() };
  return h("form", { id: "filters", autocomplete: "off", ...handlers }, choices, search, h("output"));
}

function applyFilter() {
  const { elements } = document.forms.filters;
  const [holds, wanted] = [FILTERS[elements.filter.value], elements.search.value.trim().toLowerCase()];
  for (const { item, element } of rows) {
    element.hidden =
      !holds(item) || !`${item.id} ${item.name} ${item.category ?? ""}`.toLowerCase().includes(wanted);
  }
  const shown = rows.filter(({ element }) => !element.hidden).length;
  for (const part of document.querySelectorAll(".group, .grid, .suite")) {
    part.hidden = shown < rows.length && !part.querySelector(".case:not([hidden])");
  }
  document.querySelector("#filters output").value = rows.length && !shown ? "No case matches." : "";
}

function clearFilter() {
  document.forms.filters.reset();
  applyFilter();
}
