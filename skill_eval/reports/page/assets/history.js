// The history's own page.

function start({ headline, status, caveats, trends }) {
  const masthead = h(
    "header.masthead",
    h("p.byline", h("span", h("b", "skill-eval"), " history")),
    h("h1", mark(status), h("span", headline)),
    caveats.map((caveat) => h("p.caveat", caveat)),
  );
  document.body.append(h("main", masthead, trendsView(trends)));
}

start(data("history"));
