// The two plots. Places are percentages, so they fit any width and their text keeps its size.

const at = (fraction) => `${(100 * fraction).toFixed(2)}%`;

function figure(title, subtitle, ...content) {
  return h("figure.card", h("figcaption", h("h3", title), h("p", subtitle)), content);
}

function comparisonPlot(comparisons, scope = "") {
  const ends = comparisons.flatMap(({ low, high, delta }) => [low, high, delta]).map(Math.abs);
  const reach = [20, 50].find((limit) => Math.max(...ends) <= limit) ?? 100;
  const x = (points) => at((Math.max(-reach, Math.min(reach, points)) + reach) / (2 * reach));
  const ticks = [-reach, -reach / 2, 0, reach / 2, reach];
  const labels = ticks.map((tick) => svg("text", { x: x(tick), y: 14 }, tick > 0 ? `+${tick}` : `${tick}`));
  return figure(
    `Does ${comparisons[0].subject} do better${scope}?`,
    "Points gained on the average case, with the interval",
    h(
      "div.intervals",
      comparisons.map((comparison) => intervalRow(comparison, x, ticks)),
    ),
    svg("svg.axis", { "aria-hidden": true }, labels),
  );
}

function intervalRow({ against, verdict, delta, low, high, points, interval, p }, x, ticks) {
  const track = svg(
    "svg.track",
    { role: "img", "aria-label": `${points} points against ${against}, ${interval}` },
    ticks.map((tick) =>
      svg(tick ? "line.rule" : "line.zero", { x1: x(tick), x2: x(tick), y1: 0, y2: "100%" }),
    ),
    low !== null && high !== null && svg("line.span", { x1: x(low), x2: x(high), y1: "50%", y2: "50%" }),
    delta !== null && svg("circle", { cx: x(delta), cy: "50%", r: 6 }),
  );
  const figures = delta === null ? "nothing to compare" : [h("b", points), ` (${interval}), ${p}`];
  const name = h("span", h("span.quiet", "against "), h("b", against), " ", h("span.tag.verdict", verdict));
  return h(`div.interval.${verdict}`, h("p", name, h("span.quiet", figures)), track);
}

const SHAPES = [
  "M-5.5 0a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0",
  "M-5-5h10v10h-10z",
  "M0-6l6 11h-12z",
  "M0-7l6 7-6 7-6-7z",
  "M0 6l6-11h-12z",
  "M-6 0h12M0-6v12",
  "M-5-5l10 10M5-5l-10 10",
];

/** The end of an axis that has round quarters. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((step) => step * unit >= value * 0.999);
}

function costPlot({ variants }) {
  const ordered = [...variants].sort((a, b) => b.isSubject - a.isSubject);
  const shape = (variant) =>
    svg(variant.isSubject ? "path.point.subject" : "path.point", {
      d: SHAPES[ordered.indexOf(variant) % SHAPES.length],
    });
  const known = ordered.filter(({ rate, cost }) => rate !== null && cost !== null);
  const legend = ordered.map((variant) =>
    h(
      "li",
      svg("svg", { viewBox: "-8 -8 16 16", "aria-hidden": true }, shape(variant)),
      h("b", variant.name),
      h("span.quiet", `${variant.rateText}, ${variant.cost === null ? "cost " : ""}${variant.costText}`),
    ),
  );
  const plot = known.length > 0 && scatter(known, shape);
  return figure(
    "Pass rate against cost",
    "Each variant's pass rate, and the agent's cost a trial",
    plot,
    h("ul.legend", legend),
  );
}

function scatter(variants, shape) {
  const dearest = roundUp(1.1 * Math.max(...variants.map(({ cost }) => cost)) || 0.01);
  const rules = [0, 0.5, 1].map((step) => [
    svg(step ? "line.rule" : "line.zero", { x1: 0, x2: "100%", y1: at(1 - step), y2: at(1 - step) }),
    svg("text.beside", { x: -10, y: at(1 - step), dy: 4 }, `${100 * step}%`),
    svg("text", { x: at(step), y: "100%", dy: 20 }, `$${Number((dearest * step).toPrecision(2))}`),
  ]);
  const points = variants.map((variant) =>
    svg(
      "svg",
      { x: at(variant.cost / dearest), y: at(1 - variant.rate / 100) },
      svg("title", variant.name),
      shape(variant),
    ),
  );
  const label = { role: "img", "aria-label": "Each variant's pass rate against its cost, as listed below" };
  return h("div.scatter", svg("svg", label, rules, points));
}
