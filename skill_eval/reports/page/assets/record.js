// What happened in a trial: its transcript and its files.

function recordView(attempt) {
  if (!attempt) return h("div.record", h("p.quiet", "No attempt was recorded."));
  const { systemPrompt, events, showsTools, mocks, files, inputs } = attempt;
  const turns = events.filter(({ kind }) => kind === "user");
  const eventView = (event) => {
    if (event.kind === "tool") return toolView(event);
    if (event.kind === "assistant") return replyView(event);
    return promptView(event === turns[0] ? "Prompt" : `User, turn ${turns.indexOf(event) + 1}`, event.text);
  };
  const toggle = () => renderReplies(record, !record.classList.contains("rendered"));
  const hasReplies = events.some(({ kind, text }) => kind === "assistant" && text);
  const record = h(
    "div.record",
    h(
      "div.title",
      h("h5", "Transcript"),
      hasReplies && h("button.link.render", { onclick: toggle }, "Render Markdown"),
    ),
    h(
      "p.kind.when-rendered",
      "Rendering can drop or change characters. The agent's exact text is what was graded.",
    ),
    systemPrompt && promptView("The case's system prompt", systemPrompt),
    events.map(eventView),
    !showsTools && h("p.quiet", "This agent does not report its tool calls, so they are unknown."),
    mocks && [h("h5", "Calls to mocks"), h("pre.quotable", { tabindex: 0 }, mocks)],
    files.length > 0 && [h("h5", "Changes to the workspace"), files.map(fileView)],
    inputs.length > 0 && [h("h5", "Input files that a criterion names"), inputs.map(fileView)],
  );
  return record;
}

const promptView = (title, text) =>
  h("div.prompt", h("span.kind", title), h("p.exact", { tabindex: 0 }, text));

function replyView({ text, html }) {
  const reply = h("div.reply", h("p.exact", text));
  const rendering = () =>
    html === null ? h("p.quiet.when-rendered", "The page had no room to render this reply.") : prose(html);
  reply.addEventListener("render", () => reply.append(rendering()), { once: true });
  return reply;
}

function renderReplies(record, rendered) {
  if (rendered)
    for (const reply of record.querySelectorAll(".reply")) reply.dispatchEvent(new Event("render"));
  record.classList.toggle("rendered", rendered);
  record.querySelector(".render").textContent = rendered ? "Show the exact text" : "Render Markdown";
}

function toolView({ name, brief, state, fields, quotable }) {
  const summary = h("summary", h("b", name), h("code.brief", brief), state && h(`span.tag.${state}`, state));
  const field = ([label, text]) => [
    h("span.kind", label),
    h(quotable ? "pre.quotable" : "pre", { tabindex: 0 }, text),
  ];
  return h("details.item.tool", summary, h("div.inside", fields.map(field)));
}

/** Where a quote may be from. Replies come first, the last one foremost: that is where a judge most often looked. */
function* quotablePlaces(record) {
  const placeOf = (element) =>
    foldedPlaces.get(element) ?? { text: () => element.textContent, element: () => element };
  const placesIn = (parent, selector) => [...parent.querySelectorAll(selector)].map(placeOf);
  yield* placesIn(record, ".reply > .exact").reverse();
  for (const file of record.querySelectorAll(".file.with-text")) {
    buildFold(file);
    yield* placesIn(file, ":scope > .inside > :is(.diff, .part)");
  }
  // A file as it ended says more than the call that wrote it.
  yield* placesIn(record, ".tool .quotable, .record > .quotable");
  yield* placesIn(record, ".prompt > .exact");
  yield* placesIn(record, ".file > summary > .brief");
}

function showInRecord(record, found) {
  if (found.closest(".reply")) renderReplies(record, false);
  unfold(found);
  found.focus({ preventScroll: true });
  found.scrollIntoView({ block: "center" });
}
