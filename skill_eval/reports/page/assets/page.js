// The page as a whole: its layout and its keys.

function masthead(run) {
  const started = new Date(run.started);
  const when =
    !isNaN(started) && started.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  return h(
    "header.masthead",
    h(
      "p.byline",
      h("span", h("b", "skill-eval"), ` ${run.version}`, run.model && ` · ${run.model}`),
      when && h("time", when),
    ),
    h("h1", { tabindex: -1 }, mark(run.status), h("span", run.headline)),
    leadView(run.lead),
    run.caveats.map((caveat) => h("p.caveat", caveat)),
  );
}

const statsView = (figures) =>
  h(
    "dl.stats",
    figures.map(([name, value, note]) =>
      h("div", h("dt", name), h("dd", h("b", value), h("span.quiet", note))),
    ),
  );

const leadView = (sentences) =>
  h(
    "div.lead",
    sentences.map((sentence) => h("p", sentence)),
  );

function plots(suite) {
  const figures = present([
    suite.comparisons.length > 0 && comparisonPlot(suite.comparisons),
    suite.variants.length > 1 && costPlot(suite),
  ]);
  return figures.length > 0 && h("div.plots", figures);
}

function oneSuite(run, [suite]) {
  const head = masthead(run);
  addTarget(suite.link, { suite: head.querySelector("h1") });
  // The headline often has the gate's only reason already.
  const isSaid = run.headline.toLowerCase().includes(suite.headline.toLowerCase().replace(/\.$/, ""));
  const gate = !isSaid && h("p.gate", suite.headline);
  const cases = h("section", h("h2", "Cases"), gate, filterBar(), caseGrid(suite));
  return [
    head,
    run.targets && targetsTable(run.targets),
    sectionsView(run.above),
    statsView(run.figures),
    plots(suite),
    cases,
    sectionsView(suite.sections),
  ];
}

function suitesTable(run) {
  const decorate = (value, column, place) => {
    const { link, status } = run.suites[place];
    if (column === run.table.columns[0])
      return h("span.status", mark(status), h("a", { href: `#${link}` }, value));
    return ["better", "worse"].includes(value) ? h(`span.tag.${value}`, value) : value;
  };
  return h("div.card.suites", table(run.table, decorate));
}

function targetsTable(content) {
  const decorate = (cell) => {
    if (typeof cell === "string") return cell;
    const { summary, figures, status, link } = cell;
    if (!link) return h("span.quiet", summary);
    return [
      h("span.status", mark(status), h("a", { href: `#${link}` }, summary)),
      h("p.quiet", figures),
    ];
  };
  return h("div.card.targets", table(content, decorate));
}

function suiteView(suite) {
  const title = h(
    "h2",
    { tabindex: -1 },
    mark(suite.status),
    h("span", suite.name),
    " ",
    h("span.quiet", suite.facts),
  );
  addTarget(suite.link, { suite: title });
  const more = () => [leadView(suite.findings), plots(suite), sectionsView(suite.sections)];
  return h(
    "section.suite",
    title,
    h("p.gate", suite.headline),
    caseGrid(suite),
    fold(".item.more", ["More about ", suite.name], more, suite.hasUnscored),
  );
}

function manySuites(run, suites) {
  const subjects = [...new Set(run.pooled.map(({ subject }) => subject))];
  const pooledPlot = (name) =>
    comparisonPlot(
      run.pooled.filter(({ subject }) => subject === name),
      ", over all skills",
    );
  return [
    masthead(run),
    run.targets && targetsTable(run.targets),
    sectionsView(run.above),
    statsView(run.figures),
    suites.length > 0 && !run.targets && suitesTable(run),
    subjects.length > 0 && h("div.plots", subjects.map(pooledPlot)),
    h("section", filterBar()),
    suites.map(suiteView),
  ];
}

/** The case after or before the focus, wherever in the page that is. */
function neighbour(focused, step) {
  const shown = rows.filter(({ element }) => !element.hidden && !element.contains(focused));
  const follows = ({ element }) =>
    focused.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING;
  return step > 0 ? shown.find(follows) : shown.findLast((row) => !follows(row));
}

function onKey(event) {
  if (event.target.matches("input[type=search]") || event.ctrlKey || event.metaKey || event.altKey) return;
  const row = rows.find(({ element }) => element.contains(event.target));
  const arrows = event.target.matches(".opener") ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = { j: 1, k: -1, ...arrows }[event.key];
  if (step) neighbour(event.target, step)?.button.focus();
  else if (event.key === "/") document.forms.filters.elements.search.focus();
  else if (event.key === "Escape" && row?.panel) {
    closeCase(row);
    row.button.focus();
    row.button.scrollIntoView({ block: "nearest" });
  } else return;
  event.preventDefault();
}

function start(run) {
  const keys = [
    ["j", "next case"],
    ["k", "previous"],
    ["Enter", "open"],
    ["Esc", "close"],
    ["/", "find"],
  ];
  const footer = h(
    "footer",
    keys.map(([key, does]) => h("span", h("kbd", key), ` ${does}`)),
  );
  const layout = run.suites.length === 1 ? oneSuite : manySuites;
  document.body.append(h("main", layout(run, run.suites), sectionsView(run.below), footer));
  addEventListener("keydown", onKey);
  followAddress();
}

start(data("overview"));
