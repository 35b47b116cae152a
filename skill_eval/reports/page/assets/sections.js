// The sections of a run or a suite, as `view.section` in Python describes them. A new kind is one entry here.

const SHORT_LIST = 5;

const SECTIONS = {
  list: (lines) => list(lines.map(lineView)),
  shortList: (lines) => shortList(lines, lineView),
  folds: (folds) =>
    folds.map(({ title, lines }) =>
      fold(".item", [h("span.brief", title), h("span.kind", `${lines.length}`)], () =>
        list(lines.map(lineView)),
      ),
    ),
  tables: (tables) => tables.map((each) => [h("h3.table-title", each.title), h("div.card", table(each))]),
  trends: (trends) => [
    h("p.gate", "The latest runs. ", h("code", "skill-eval history"), " shows all, and tests each drop."),
    trendsView(trends),
  ],
  matrix: (matrices) => matrices.map(matrixView),
  suggestions: (suggestions) =>
    shortList(suggestions, ({ text, trials }) => [text, h("p.shown-by", trials.map(partView))]),
};

/** The first few entries, with the others in a fold. */
function shortList(entries, entryView) {
  if (entries.length <= SHORT_LIST + 1) return list(entries.map(entryView));
  const [first, others] = [entries.slice(0, SHORT_LIST), entries.slice(SHORT_LIST)];
  const summary = h("span.link", `and ${others.length.toLocaleString("en")} more`);
  return [list(first.map(entryView)), fold(".others", summary, () => list(others.map(entryView)))];
}

function partView(part) {
  if (typeof part === "string") return h("span", part);
  return part.link ? h("a", { href: `#${part.link}` }, part.text) : h("span.quiet", part.text);
}

const lineView = (line) => [line].flat().map(partView);

const sectionsView = (sections) =>
  sections
    .filter(({ entries }) => entries.length > 0)
    .map(({ title, kind, entries }) => h("section", h("h2", title), SECTIONS[kind](entries)));
