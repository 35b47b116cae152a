// The grid of cases by variants, and opening a case.

const NARROW = matchMedia("(max-width: 44rem)");
const rows = [];

/** The trial that a case opens at. */
const mostTelling = (trials) =>
  trials.find(({ showsNewFailure }) => showsNewFailure) ??
  trials.find(({ status }) => status === "failed") ??
  trials.find(({ status }) => status === "passed") ??
  trials[0];

class CaseRow {
  constructor(item, suite) {
    this.item = item;
    this.variants = suite.variants.map(({ id, name }) => ({
      id,
      name,
      trials: item.trials.filter(({ variant }) => variant === id),
    }));
    this.columns = new Map();
    this.match = h("span.miss.match");
    this.button = h(
      "button.opener",
      { "aria-expanded": "false", onclick: () => this.toggle() },
      this.label(),
    );
    this.element = h("div.case", h("div.row", this.button, h("div.cells", this.cells())));
    rows.push(this);
    addTarget(item.link, { row: this });
    for (const trial of item.trials) addTarget(trial.link, { row: this, trial });
    for (const { trials } of this.variants) {
      if (trials.length)
        addTarget(trials[0].link.replace(/\/\d+$/, ""), { row: this, trial: mostTelling(trials) });
    }
  }

  label() {
    const { id, name, status, flags, miss, score } = this.item;
    const title = [
      id !== name && [h("span.kind", id), " "],
      h("b", name),
      flags.map((flag) => [" ", h("span.tag", flag)]),
    ];
    const below = [miss.length > 0 && h("span.miss", miss), this.match];
    return [mark(status), h("span.name", title, below), h("span.score", score)];
  }

  cells() {
    return this.variants.map(({ name, trials }) =>
      h(
        "div.cell",
        h("span.kind", name),
        h("div.chips", trials.length ? trials.map((trial) => trialChip(trial)) : h("span.unrun", "not run")),
      ),
    );
  }

  /** Says why a search found the case, where its name does not. */
  showMatch(text) {
    this.match.replaceChildren(...(text ? [h("span", "Found in: ", text)] : []));
  }

  toggle() {
    if (this.panel) closeCase(this);
    else follow(this.item.link, { scroll: false });
  }

  /** Each variant shows its trial among `chosen`, if it has one there. `linked` is the one that the address names. */
  open(chosen, linked) {
    const ran = this.variants.filter(({ trials }) => trials.length > 0);
    if (!this.panel) {
      const columns = ran.length ? h("div.columns") : h("p.source", "No trial was run.");
      const source = h("p.source", h("code", decoded(this.item.link)), h("code", this.item.source));
      this.panel = h("div.panel", columns, source);
      this.element.append(this.panel);
      this.button.setAttribute("aria-expanded", "true");
    }
    for (const { id, trials } of ran) {
      const trial = chosen.findLast(({ variant }) => variant === id) ?? mostTelling(trials);
      const shown = this.columns.get(id);
      if (shown?.trial !== trial) {
        const element = trialColumn(trials, trial);
        if (shown) shown.element.replaceWith(element);
        else this.panel.querySelector(".columns").append(element);
        this.columns.set(id, { trial, element });
      }
      this.columns.get(id).element.classList.toggle("linked", trial === linked);
    }
  }

  close() {
    if (!this.panel) return;
    if (this.panel.contains(document.activeElement)) this.button.focus({ preventScroll: true });
    this.panel.remove();
    this.panel = null;
    this.columns.clear();
    this.button.setAttribute("aria-expanded", "false");
  }

  focusPicker({ variant }) {
    const { element } = this.columns.get(variant);
    (element.querySelector("[aria-current]") ?? element).focus({ preventScroll: true });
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
  const names = suite.variants.map(({ name, isSubject }) => h(isSubject ? "b" : "span", name));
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
