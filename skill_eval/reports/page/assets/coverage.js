// coverage.html: SKILL.md with its rules in the margin.

const FILE_TONES = { opened: "passed", never: "failed", unknown: "unclear" };

function trialView({ name, status, reason, evidence }) {
  return h(
    "div.observation",
    h("p.status", mark(status), h("b", name)),
    reason && h("p", reason),
    evidence && h("pre", evidence),
  );
}

const ruleView = ({ kind, label, text, finding, assertions, trials }) =>
  fold(`.rule.${kind}`, [h("span.tag", label), h("span", text)], () => [
    h("p", finding),
    list(assertions),
    trials.map(trialView),
  ]);

function lineView({ text, kind, rules, section }, index) {
  return h(
    `div.source-line.${kind ?? ""}.${section ? "starts-section" : ""}`,
    { id: `L${index + 1}` },
    h("span.line-number", `${index + 1}`),
    h("code.exact", text),
    h("div.margin", section && h("p.kind", section), rules.map(ruleView)),
  );
}

/** Each click goes to the next rule of its kind. */
function kindButton({ kind, label, count }) {
  let clicks = 0;
  const onclick = () => {
    const rules = document.querySelectorAll(`.rule.${kind}`);
    const rule = rules[clicks++ % rules.length];
    rule.open = true;
    rule.querySelector("summary").focus({ preventScroll: true });
    rule.scrollIntoView({ block: "center" });
  };
  return h(`button.tag.${kind}`, { onclick, title: "Go to the next one" }, `${label}: ${count}`);
}

function filesView(files) {
  const decorate = (value, column) =>
    column === "Status" ? h(`span.tag.${FILE_TONES[value]}`, value) : value;
  return files.rows.length > 0 && h("section", h("h2", "Files"), h("div.card", table(files, decorate)));
}

function ablationView({ sections, sectionLines, ablation }) {
  const decorate = (value, column, place) =>
    column === "Section" ? h("a", { href: `#L${sectionLines[place]}` }, value) : value;
  return (
    sections.rows.length > 0 &&
    h(
      "section",
      h("h2", "Sections"),
      h("div.card", table(sections, decorate)),
      ablation.map((sentence) => h("p.after-table", sentence)),
    )
  );
}

const coverage = data("coverage");
document.body.append(
  h(
    "main",
    h(
      "header",
      h("p.byline", h("span", h("b", "skill-eval"), " coverage"), h("span", coverage.effort)),
      h("h1", h("span", coverage.headline)),
      coverage.caveats.map((caveat) => h("p.caveat", caveat)),
    ),
    ablationView(coverage),
    h(
      "section",
      h("div.kinds", h("h2", "SKILL.md"), coverage.kinds.map(kindButton)),
      h("div.card.source", coverage.lines.map(lineView)),
    ),
    filesView(coverage.files),
  ),
);
