// A skill's pass rate, run by run, as `history.py` describes it.

const MOST_DOTS = 80;
const LEGEND = {
  reused: "All trials reused",
  gap: "Errors left a case unscored",
  partial: "Partial run",
  change: "Cases, model, judge or agent changed",
};
const GLYPHS = {
  whole: () => svg("circle.whole", { r: 3.5 }),
  reused: () => svg("circle.reused", { r: 3 }),
  gap: () => svg("path.gap", { d: "M-3-3l6 6M3-3l-6 6" }),
  partial: () => svg("path.partial", { d: "M-3.5 3h7l-3.5-6z" }),
  change: () => svg("line.change", { y1: -7, y2: 7 }),
};

function trendPlot({ name, points: rows, drops }) {
  const points = rows.map(([label, rate, kind, change, note], index) => {
    return { label, rate, kind, change, note, index };
  });
  const x = (index) => (index + 0.5) / points.length;
  const y = (rate) => 1 - rate / 100;
  const rules = [0, 50, 100].map((rate) => [
    svg(rate ? "line.rule" : "line.zero", { x1: 0, x2: "100%", y1: at(y(rate)), y2: at(y(rate)) }),
    svg("text.beside", { x: -8, y: at(y(rate)), dy: 4 }, `${rate}%`),
  ]);
  const shown = drops.filter(({ last }) => last >= 0);
  const bands = shown.map(({ first, last, tone }) => {
    const from = Math.max(first, 0);
    const size = { width: at((last - from + 1) / points.length), height: "100%" };
    return svg(`rect.band.${tone}`, { x: at(x(from - 0.5)), ...size });
  });
  // Labels would run into each other, so only the drop that matters most has one.
  const named = shown.find(({ tone }) => tone === "failed") ?? shown[0];
  const label =
    named?.first >= 0 &&
    svg(`text.began.${named.tone}`, { x: at(Math.min(x(named.first), 0.94)), y: -9 }, named.label);
  const changes = points
    .filter(({ change }) => change)
    .map(({ index }) => svg("line.change", { x1: at(x(index - 0.5)), x2: at(x(index - 0.5)), y2: "100%" }));

  // The line breaks at a gap and at a change, and passes over a partial run.
  let [path, isJoined] = ["", false];
  for (const { rate, kind, change, index } of points) {
    if (kind === "partial") continue;
    if (rate !== null) path += `${isJoined && !change ? "L" : "M"}${x(index)} ${y(rate)}l0 0`;
    isJoined = rate !== null;
  }
  const line = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, svg("path.line", { d: path }));
  const dots = points
    .filter(({ rate }) => rate === null || points.length <= MOST_DOTS)
    .map(({ rate, kind, index }) =>
      svg(
        "svg",
        { x: at(x(index)), y: at(y(rate ?? 0)) },
        svg("g", { transform: `translate(0 ${rate === null ? 11 : 0})` }, GLYPHS[kind]()),
      ),
    );
  const ends = [
    svg("text.first", { y: "100%", dy: 32 }, points[0].label),
    points.length > 1 && svg("text.beside", { x: "100%", y: "100%", dy: 32 }, points.at(-1).label),
  ];

  const reading = h("p.reading");
  const read = ({ clientX, currentTarget }) => {
    const { left, width } = currentTarget.querySelector(".zero").getBoundingClientRect();
    const point = points[Math.floor(((clientX - left) / width) * points.length)];
    const parts = point ? [point.label, point.rate !== null && `${point.rate}%`, point.note] : [];
    reading.replaceChildren(h("span", present(parts).join(" · ")));
  };
  const attributes = { role: "img", "aria-label": `The pass rate of ${name} in each run` };
  const plot = svg("svg", attributes, bands, rules, changes, line, dots, label, ends);
  const pointer = { onpointermove: read, onpointerdown: read, onpointerleave: () => reading.replaceChildren() };
  return h("div.trend", pointer, reading, plot);
}

function trendView(trend) {
  const kinds = new Set(trend.points.flatMap(([, , kind, change]) => [kind, change && "change"]));
  if (trend.points.length > MOST_DOTS) kinds.delete("reused");
  const legend = Object.entries(LEGEND)
    .filter(([kind]) => kinds.has(kind))
    .map(([kind, text]) =>
      h("li", svg("svg", { viewBox: "-8 -8 16 16", "aria-hidden": true }, GLYPHS[kind]()), h("span.quiet", text)),
    );
  const view = figure(
    [trend.name, " ", h("span.quiet", trend.rate)],
    trend.facts,
    trendPlot(trend),
    legend.length > 0 && h("ul.legend", legend),
    trend.drops.map(({ text, tone }) => h(`p.drop.${tone}`, text)),
  );
  view.classList.toggle("wide", trend.drops.length > 0);
  return view;
}

const trendsView = (trends) => h("div.plots.trends", trends.map(trendView));
