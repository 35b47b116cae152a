"use strict";
// Building blocks. A string always becomes text, and is made safe to read on the way.

const data = (name) => JSON.parse(document.getElementById(`data:${name}`).textContent);

const present = (children) => children.flat(Infinity).filter(Boolean);

function fill(element, classes, children) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, spellOut(`${value}`));
  }
  for (const child of present(children)) {
    if (typeof child !== "string") element.append(child);
    else if (element instanceof SVGElement) element.append(spellOut(child));
    else for (const node of textNodes(child)) element.append(node);
  }
  return element;
}

/** `h("p.note", {title: "optional"}, "text", child, [more])`. Empty children are skipped. */
function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, children);
}

function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

const WARNING = "M8 4.5v4.2M8 11.5v.1";
const ICONS = {
  passed: "M4.5 8.4l2.4 2.4 4.6-5.3",
  failed: "M5.2 5.2l5.6 5.6M10.8 5.2l-5.6 5.6",
  error: WARNING,
  inconclusive: WARNING,
  refused: "M4.5 8h7",
};

/** A status as a shape, a colour and a name, so that none of them has to carry it alone. */
function mark(status) {
  const icon = svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: ICONS[status] }));
  return h(`span.mark.${status}`, { role: "img", "aria-label": status }, icon);
}

function trialChip(trial, attributes = {}) {
  const label = `${trial.variantName}, trial ${trial.number}: ${trial.status}`;
  return h(
    "a.chip",
    { href: `#${trial.link}`, title: label, "aria-label": label, ...attributes },
    mark(trial.status),
  );
}

/** A fold whose content is built when it is first opened, or when `buildFold` asks for it. */
function fold(selector, summary, build, open = false) {
  const element = h(
    `details${selector}`,
    { open, ontoggle: () => buildFold(element) },
    h("summary", summary),
  );
  element.addEventListener("build", () => element.append(h("div.inside", build())), { once: true });
  if (open) buildFold(element);
  return element;
}

const buildFold = (element) => element.dispatchEvent(new Event("build"));

/** Opens the folds around an element. */
function unfold(element) {
  for (let around = element.closest("details"); around; around = around.parentElement?.closest("details"))
    around.open = true;
}

const list = (items) =>
  items.length > 0 &&
  h(
    "ul.plain",
    items.map((item) => h("li", item)),
  );

function table({ title, columns, rows, numeric }, decorate = (cell) => cell) {
  const cell = (tag, content, column) => h(numeric[column] ? `${tag}.number` : tag, content);
  const head = h(
    "tr",
    columns.map((name, column) => cell("th", name, column)),
  );
  const body = rows.map((row, place) =>
    h(
      "tr",
      row.map((value, column) => cell("td", decorate(value, columns[column], place), column)),
    ),
  );
  const scroller = { tabindex: 0, role: "group", "aria-label": title };
  return h("div.scroll", scroller, h("table", h("thead", head), h("tbody", body)));
}
