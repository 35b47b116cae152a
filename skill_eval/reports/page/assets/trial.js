// One variant's column in an open case.

/** Its three parts line up with those of the columns beside it. */
function trialColumn(trials, chosen) {
  const detail = data(chosen.link);
  const record = h(
    "div.record",
    detail.attempt ? recordView(detail.attempt) : h("p.quiet", "No attempt was recorded."),
  );
  const picker = trials.map((trial) => trialChip(trial, { "aria-current": trial === chosen }));
  const head = h(
    "header",
    h(
      "div.title",
      h("h4", chosen.variant),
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
  const label = { tabindex: -1, "aria-label": `${chosen.variant}, trial ${chosen.number}` };
  return h("article.trial", label, head, verdictsView(detail, record), record);
}

function verdictsView({ alerts, refusals, notes, assertions, scorecards }, record) {
  // Replies come first, the last one foremost: that is where a judge most often looked.
  const all = (selector) => [...record.querySelectorAll(selector)];
  const places = [...all(".reply").reverse(), ...all(".quotable"), ...all(".prompt p")];
  return h(
    "div.verdicts",
    alerts.map(([status, text]) => alertView(status, text)),
    assertions.length > 0 && [
      h("h5", "Assertions"),
      h(
        "ul.assertions",
        assertions.map((each) => assertionView(each, places)),
      ),
    ],
    refusals.map((text) => alertView("refused", text)),
    scorecards.map(scorecardView),
    notes.map((note) => h("p.quiet.note", note)),
  );
}

const alertView = (status, text) => h(`p.alert.${status}`, mark(status), h("span", text));

function assertionView(assertion, places) {
  const { text, status, tags, reason, evidence, doubt, parts, labelled, judgeSaid, command } = assertion;
  const found = evidence && !doubt && markQuote(places, evidence);
  const show = () => {
    found.closest("details")?.setAttribute("open", "");
    found.focus({ preventScroll: true });
    found.scrollIntoView({ block: "center" });
  };
  const body = h(
    "div",
    h("p", h("span.claim", text), " ", labelled && [h("span.tag", "labelled"), " "], h("span.kind", tags)),
    reason && reason.toLowerCase() !== text.toLowerCase() && h("p.quiet.reason", reason),
    judgeSaid && h("p.quiet.reason", judgeSaid),
    evidence && h("blockquote", evidence),
    doubt && h("p.word.error", doubt),
    found && h("button.link", { onclick: show }, "Show in the record"),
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

function recordView({ events, showsTools, mocks, files }) {
  const turns = events.filter(({ kind }) => kind === "user");
  const eventView = (event) => {
    if (event.kind === "tool") return toolView(event);
    if (event.kind === "assistant") return h("div.reply", prose(event.html));
    const title = event === turns[0] ? "Prompt" : `User, turn ${turns.indexOf(event) + 1}`;
    return h("div.prompt", h("span.kind", title), h("p", event.text));
  };
  return [
    h("h5", "Transcript"),
    events.map(eventView),
    !showsTools && h("p.quiet", "This agent does not report its tool calls, so they are unknown."),
    mocks && [h("h5", "Calls to mocks"), h("pre.quotable", { tabindex: 0 }, mocks)],
    files.length > 0 && [h("h5", "Changes to the workspace"), files.map(fileView)],
  ];
}

function toolView({ name, brief, state, fields, quotable }) {
  const summary = h("summary", h("b", name), h("code.brief", brief), state && h(`span.tag.${state}`, state));
  const field = ([label, text]) => [
    h("span.kind", label),
    h(quotable ? "pre.quotable" : "pre", { tabindex: 0 }, text),
  ];
  return h("details.item.tool", summary, h("div.inside", fields.map(field)));
}
