// The page as a whole: its layout, its links and its keys.

const MOST_TRIAL_LINKS = 6;

function masthead(run, lead) {
  const started = new Date(run.started);
  const when =
    !isNaN(started) && started.toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
  const stat = ([name, value, note]) =>
    h("div", h("dt", name), h("dd", h("b", value), h("span.quiet", note)));
  return h(
    "header.masthead",
    h(
      "p.byline",
      h("span", h("b", "skill-eval"), ` ${run.version}`, run.model && ` · ${run.model}`),
      when && h("time", when),
    ),
    h("h1", mark(run.status), h("span", `${run.name} `, h(`span.word.${run.status}`, run.status))),
    leadView(lead),
    run.caveats.map((caveat) => h("p.caveat", caveat)),
    h("dl.stats", run.figures.map(stat)),
  );
}

const leadView = (sentences) =>
  h(
    "div.lead",
    sentences.map((sentence) => h("p", sentence)),
  );

const section = (title, ...content) => present(content).length > 0 && h("section", h("h2", title), content);

function plots(suite) {
  const figures = present([
    suite.comparisons.length > 0 && comparisonPlot(suite),
    suite.variants.length > 1 && costPlot(suite),
  ]);
  return figures.length > 0 && h("div.plots", figures);
}

function afterGrid(suite) {
  const suggestion = ({ text, trials }) => [
    text,
    h(
      "p.shown-by",
      trials.slice(0, MOST_TRIAL_LINKS).map(([name, link]) => h("a", { href: `#${link}` }, name)),
      trials.length > MOST_TRIAL_LINKS && h("span.quiet", `and ${trials.length - MOST_TRIAL_LINKS} more`),
    ),
  ];
  return [
    section("Errors, not scored", list(suite.errors)),
    section("Skipped as invalid", list(suite.skipped)),
    section("Labelled verdicts", list(suite.labelled)),
    section("Worth knowing", list(suite.observations)),
    section("Suggestions", list(suite.suggestions.map(suggestion))),
    suite.comparisons.map((comparison) =>
      section(`Assertions, against ${comparison.against}`, sortedAssertions(comparison)),
    ),
    section(
      "Figures",
      suite.tables.map((each) => [h("h3.table-title", each.title), h("div.card", table(each))]),
    ),
  ];
}

function sortedAssertions({ assertions }) {
  const line = ([id, link, text]) => [h("a", { href: `#${link}` }, id), " ", text];
  return assertions.map(([title, effects]) =>
    fold(".item", [h("span.brief", title), h("span.kind", `${effects.length}`)], () =>
      list(effects.map(line)),
    ),
  );
}

function oneSuite(run, [suite]) {
  const cases = h("section", h("h2", "Cases"), filterBar(run.suites), caseGrid(suite));
  return [masthead(run, suite.lead), plots(suite), cases, afterGrid(suite)];
}

function manySuites(run, suites) {
  const decorate = (value, column, place) => {
    if (column === "Suite") return h("a", { href: `#${suites[place].link}` }, value);
    return column === "Result" ? h("span.status", mark(value), value) : value;
  };
  const suiteView = (suite) => {
    const title = h("h2", mark(suite.status), suite.name, " ", h("span.quiet", suite.verdict));
    const more = present(afterGrid(suite));
    const rest =
      more.length > 0 &&
      fold(
        ".item.more",
        `More about ${suite.name}`,
        () => more,
        suite.errors.length + suite.skipped.length > 0,
      );
    return h(
      "section.suite",
      { "data-link": suite.link },
      title,
      leadView(suite.lead),
      plots(suite),
      caseGrid(suite),
      rest,
    );
  };
  return [
    masthead(run, []),
    h("div.card", table(run.table, decorate)),
    h("section", filterBar(suites)),
    suites.map(suiteView),
  ];
}

function follow(link) {
  const row = rows.find(({ item }) => link === item.link || link.startsWith(`${item.link}/`));
  const suite = [...document.querySelectorAll(".suite")].find(({ dataset }) => dataset.link === link);
  if ((row?.element ?? suite)?.hidden) clearFilter();
  const trial = row?.item.trials.find((each) => each.link === link);
  if (trial) return row.show(trial);
  row?.open();
  row?.button.focus({ preventScroll: true });
  (row?.element ?? suite)?.scrollIntoView();
}

function onKey(event) {
  if (event.target.matches("input[type=search]") || event.ctrlKey || event.metaKey || event.altKey) return;
  const shown = rows.filter(({ element }) => !element.hidden);
  const place = shown.findIndex(({ element }) => element.contains(event.target));
  const arrows = event.target.matches(".opener") ? { ArrowDown: 1, ArrowUp: -1 } : {};
  const step = { j: 1, k: -1, ...arrows }[event.key];
  if (step) shown[place + step]?.button.focus();
  else if (event.key === "/") document.forms.filters.elements.search.focus();
  else if (event.key === "Escape" && shown[place]?.panel) {
    shown[place].toggle();
    shown[place].button.focus();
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
  document.body.append(
    h("main", layout(run, run.suites), section("About this run", list(run.notes)), footer),
  );

  addEventListener("keydown", onKey);
  addEventListener("hashchange", () => follow(location.hash.slice(1)));
  addEventListener("click", ({ target }) => {
    // A link to where the address already points changes no hash.
    if (location.hash && target.closest("a")?.hash === location.hash) follow(location.hash.slice(1));
  });
  follow(location.hash.slice(1));
}

start(data("overview"));
