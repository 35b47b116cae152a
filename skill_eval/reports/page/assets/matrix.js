// Who took whose prompts, as `matrix.py` describes it.

function matrixTable({ columns, hasErrors }, rows) {
  const tone = (column) => (column === 0 ? "passed" : column === columns.length - 1 ? "inconclusive" : "failed");
  const cellView = ({ text, was, shade }, column) =>
    h(`td.count.${tone(column)}.shade-${shade}`, text, was && h("small", ` ${was}`));
  const head = h(
    "tr",
    h("th", { scope: "col" }, "Prompts of"),
    h("th.number", { scope: "col" }, "Recall"),
    columns.map((name) => h("th.count", { scope: "col" }, name)),
    hasErrors && h("th.count", { scope: "col" }, "Errors"),
  );
  const body = rows.map(({ skill, recall, cells, errors }) =>
    h(
      "tr",
      h("th", { scope: "row" }, partView(skill)),
      h("td.number", recall),
      cells.map(cellView),
      hasErrors && h("td.count", errors),
    ),
  );
  const scroller = { tabindex: 0, role: "group", "aria-label": "Who took whose prompts" };
  return h("div.card.matrix", h("div.scroll", scroller, h("table", h("thead", head), h("tbody", body))));
}

function matrixView(matrix) {
  const { caption, rows, folded, foldTitle } = matrix;
  return [
    h("p.quiet.matrix-caption", caption),
    rows.length > 0 && matrixTable(matrix, rows),
    folded.length > 0 && fold(".others", h("span.link", foldTitle), () => matrixTable(matrix, folded)),
  ];
}
