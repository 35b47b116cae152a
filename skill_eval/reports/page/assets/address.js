// The address holds the view, so that Back, a reload and a copied link all bring it back:
// `#SUITE/CASE/VARIANT/INDEX?filter=failures&search=words&open=SUITE/CASE,...`, of which every part is optional.

const UNFILTERED = { filter: "all", search: "" };

/** What can be linked to, `{suite, row, trial}`, by its link and by its plain name. */
const targets = { byLink: new Map(), byName: new Map() };

/** `at` is the link that the reader last followed, and `open` has those of the other open cases and trials. */
let view = { at: "", open: [], ...UNFILTERED };

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // A percent sign that was typed as it is.
  }
}

function addTarget(link, target) {
  targets.byLink.set(link, target);
  if (!targets.byName.has(decoded(link))) targets.byName.set(decoded(link), target);
}

const findTarget = (name) =>
  targets.byLink.get(name) ?? targets.byName.get(decoded(name)) ?? targets.byName.get(name);

/** The target, or else the case or suite that it would be in. */
function nearestTarget(name) {
  for (let rest = name; rest; rest = rest.slice(0, Math.max(rest.lastIndexOf("/"), 0))) {
    const target = findTarget(rest);
    if (target) return target;
  }
}

function readAddress() {
  const hash = location.hash.slice(1);
  // A plain name may itself hold a question mark.
  const cut = findTarget(hash) ? -1 : hash.search(/\?(filter|search|open)=[^?]*$/);
  const query = cut < 0 ? [] : hash.slice(cut + 1).split("&");
  const { filter, search = "", open = "" } = Object.fromEntries(query.map((pair) => pair.split(/=(.*)/)));
  return {
    at: cut < 0 ? hash : hash.slice(0, cut),
    open: open.split(",").filter(findTarget),
    filter: Object.hasOwn(FILTERS, filter) ? filter : UNFILTERED.filter,
    search: decoded(search),
  };
}

function addressOf({ at, open, filter, search }) {
  const query = present([
    filter !== UNFILTERED.filter && `filter=${filter}`,
    search && `search=${encodeURIComponent(search.toWellFormed?.() ?? search)}`,
    open.length > 0 && `open=${open.join(",")}`,
  ]);
  return `#${at}${query.length ? "?" : ""}${query.join("&")}`;
}

/** Makes the page match the view, and changes no more of it than that takes. */
function showView(wanted) {
  view = wanted;
  applyFilter(view);
  const chosen = new Map();
  for (const { row, trial } of present([...view.open, view.at].map(nearestTarget))) {
    if (row) chosen.set(row, present([chosen.get(row), trial]));
  }
  for (const row of rows) {
    if (chosen.has(row)) row.open(chosen.get(row), findTarget(view.at)?.trial);
    else row.close();
  }
  showMissing(view.at);
}

function showMissing(name) {
  document.querySelector(".missing")?.remove();
  if (!name || findTarget(name.replace(/\/+$/, ""))) return;
  const { suite, row } = nearestTarget(name) ?? {};
  const advice = row ? "These are the trials that the case has." : "The link may be from another run.";
  const kind = row ? "trial" : suite ? "case" : "suite or case";
  const text = [`This run has no ${kind} `, h("code", decoded(name)), `. ${advice}`];
  const notice = h("p.caveat.missing", { role: "alert", tabindex: -1 }, text);
  if (row) row.panel.prepend(notice);
  else if (suite) suite.after(notice);
  else document.querySelector("main").prepend(notice);
}

/** Entries of the history that the page has shown are marked, to tell Back and a reload from a new link. */
function remember(replace) {
  const address = addressOf(view);
  const isSame = address === (location.hash || "#");
  history[replace || isSame ? "replaceState" : "pushState"](
    { shown: true },
    "",
    isSame ? undefined : address,
  );
}

function changeView(changes, { replace = false } = {}) {
  showView({ ...view, ...changes });
  remember(replace);
}

/** The cases that are open stay so, and the filter stays unless it hides the target. */
function follow(link, { scroll = true } = {}) {
  const { row, suite, trial } = nearestTarget(link) ?? {};
  const isReplaced = (other) => other.row === row && (!other.trial || other.trial.variant === trial?.variant);
  const open = [...view.open, view.at].filter(
    (each) => findTarget(each)?.row && !isReplaced(findTarget(each)),
  );
  const isStepping = row?.panel?.contains(document.activeElement);
  const isHidden = (row?.element ?? suite)?.closest("[hidden]");
  changeView({ at: link, open, ...(isHidden && UNFILTERED) });
  // A reader who is stepping through a case's trials keeps their place.
  if (isStepping && trial) row.focusPicker(trial);
  else goToTarget({ scroll });
}

function closeCase(row) {
  const isElsewhere = (link) => nearestTarget(link)?.row !== row;
  changeView({ at: isElsewhere(view.at) ? view.at : "", open: view.open.filter(isElsewhere) });
}

function goToTarget({ scroll }) {
  const { suite, row, trial } = nearestTarget(view.at) ?? {};
  const column = trial && row.columns.get(trial.variant).element;
  const focused = document.querySelector(".missing") ?? column ?? row?.button ?? suite;
  focused?.focus({ preventScroll: true });
  if (!scroll) return;
  const isFarDown = column && column.offsetTop - row.element.offsetTop > innerHeight / 2;
  (isFarDown ? column : (row?.element ?? suite ?? focused))?.scrollIntoView();
}

function onAddress() {
  document.querySelector("dialog")?.close();
  // For an entry that was shown before, the browser brings back the scroll position.
  const isNew = !history.state?.shown;
  showView(readAddress());
  goToTarget({ scroll: isNew });
  history.replaceState({ shown: true }, "");
}

function onClick(event) {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  follow(link.getAttribute("href").slice(1));
}

function followAddress() {
  addEventListener("popstate", onAddress);
  addEventListener("click", onClick);
  onAddress();
}
