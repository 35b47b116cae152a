// One variant's column in an open case.

/** Its three parts line up with those of the columns beside it. */
function trialColumn(trials, chosen) {
  const detail = data(chosen.link);
  const record = recordView(detail.attempt);
  const picker = trials.map((trial) => trialChip(trial, { "aria-current": trial === chosen }));
  const head = h(
    "header",
    h(
      "div.title",
      h("h4", chosen.variantName),
      trials.length > 1 && h("nav.chips", { "aria-label": "Trials" }, picker),
    ),
    h(
      "p",
      h("a", { href: `#${chosen.link}`, title: "The link to this trial" }, `Trial ${chosen.number}`),
      " ",
      h(`b.word.${chosen.status}`, chosen.status === "error" ? "ended in an error" : chosen.status),
    ),
    h(
      "dl.facts",
      detail.facts.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
    ),
  );
  const label = { tabindex: -1, "aria-label": `${chosen.variantName}, trial ${chosen.number}` };
  return h("article.trial", label, head, verdictsView(detail, record), record);
}

function verdictsView({ alerts, refusals, notes, assertions, scorecards }, record) {
  return h(
    "div.verdicts",
    alerts.map(([status, text]) => alertView(status, text)),
    assertions.length > 0 && [
      h("h5", "Assertions"),
      h(
        "ul.assertions",
        assertions.map((each) => assertionView(each, record)),
      ),
    ],
    refusals.map((text) => alertView("refused", text)),
    scorecards.map(scorecardView),
    notes.map((note) => h("p.quiet.note", note)),
  );
}

const alertView = (status, text) => h(`p.alert.${status}`, mark(status), h("span", text));

function assertionView(assertion, record) {
  const { text, status, tags, reason, evidence, doubt, parts, labelled, judgeSaid, command } = assertion;
  const found = evidence && !doubt && markQuote(() => quotablePlaces(record), evidence);
  const body = h(
    "div",
    h("p", h("span.claim", text), " ", labelled && [h("span.tag", "labelled"), " "], h("span.kind", tags)),
    reason && reason.toLowerCase() !== text.toLowerCase() && h("p.quiet.reason", reason),
    judgeSaid && h("p.quiet.reason", judgeSaid),
    evidence && h("blockquote.exact", { tabindex: 0 }, evidence),
    doubt && h("p.word.error", doubt),
    found && h("button.link", { onclick: () => showInRecord(record, found) }, "Show in the record"),
    command && labelCommands(command, status),
    parts.length > 0 &&
      h(
        "ul.parts",
        parts.map(([held, part]) => h("li", mark(held), h("span", part))),
      ),
  );
  return h("li", mark(status), body);
}

function scorecardView({ profile, score, dimensions }) {
  const row = ({ name, weight, score: value, written, reason }) =>
    h(
      "li",
      h("span", name, " ", h("span.kind", `weight ${weight}`)),
      value === null ? h("span") : h("progress", { value, "aria-label": name }),
      h("b", written),
      reason && h("span.quiet.reason", reason),
    );
  return [h("h5", `Scorecard: ${profile}, ${score}`), h("ul.scorecard", dimensions.map(row))];
}
