// Users' text as the page shows it: nothing in it hides or reorders unseen, and each line runs in its own direction.

const COLOUR_CODE = /\x1b\[[0-9;]*m/g;
const LINE_BREAK = /\r\n|[\r\x85\u2028\u2029]/g;
// Joiners and direction marks are not among these: many scripts need them, and they cannot reverse letters.
const CONTROL =
  /[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2061-\u206f\ufeff\ufffe\uffff\p{Surrogate}]/u;
// Tag characters are invisible. Only in a flag do they have a use.
const TAG = /(?<!\u{1f3f4}[\u{e0020}-\u{e007e}]{0,6})[\u{e0000}-\u{e007f}]/u;
const CONTROLS = new RegExp(`((?:${CONTROL.source}|${TAG.source}){1,1000})`, "u");
const MOST_STYLED_PIECES = 2000;

const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const WORDS = /[\u200e\u200f\u061c]|\p{L}[\p{L}\p{M}\u200c\u200d]*/gu;
const QUOTED = /("[^"]*"|`[^`]*`|“[^“”]*”|(?<!\p{L})'[^']*')/u;
const CODE_SIGN = /[=<>{}]|\w\(/;

const normalise = (text) => text.replace(COLOUR_CODE, "").replace(LINE_BREAK, "\n");

function escapeCharacter(character) {
  const code = character.codePointAt(0);
  const [letter, digits] = code < 0x100 ? ["x", 2] : code < 0x10000 ? ["u", 4] : ["U", 8];
  return `\\${letter}${code.toString(16).padStart(digits, "0")}`;
}

/** Plain text and runs of spelled-out control characters, in turn. */
const spellOutInPieces = (text) =>
  normalise(text)
    .split(CONTROLS)
    .map((piece, place) => (place % 2 ? [...piece].map(escapeCharacter).join("") : piece));

const spellOut = (text) => spellOutInPieces(text).join("");

/** The escapes are styled, so that they differ from a backslash that was typed. */
function spelledNodes(text) {
  const pieces = spellOutInPieces(text);
  if (pieces.length > MOST_STYLED_PIECES) return [pieces.join("")];
  return present(pieces.map((piece, place) => (place % 2 ? h("bdi.control", { dir: "ltr" }, piece) : piece)));
}

/** The browser would go by the first letter alone, which is wrong for a Hebrew line that starts with a Latin name. */
function directionOf(line) {
  if (!RIGHT_TO_LEFT.test(line)) return "ltr";
  const [first] = line.match(WORDS) ?? [""];
  if (RIGHT_TO_LEFT.test(first)) return "rtl";
  const unquoted = line
    .split(QUOTED)
    .filter((piece, place) => place % 2 === 0)
    .join(" ");
  if (first === "\u200e" || CODE_SIGN.test(unquoted)) return "ltr";
  const words = unquoted.match(WORDS) ?? [];
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length > words.length ? "rtl" : "ltr";
}

function isolate(selector, direction, nodes) {
  const element = h(selector, { dir: direction });
  for (const node of nodes) element.append(node);
  return element;
}

function lineNodes(line) {
  if (directionOf(line) === "rtl") return [isolate("bdi.line", "rtl", spelledNodes(line))];
  // In an English sentence or a line of code, what is quoted has a direction of its own.
  return line.split(QUOTED).flatMap((piece, place) => {
    const isRightToLeft = place % 2 === 1 && directionOf(piece.slice(1, -1)) === "rtl";
    return isRightToLeft ? [isolate("bdi", "rtl", spelledNodes(piece))] : spelledNodes(piece);
  });
}

/** What stands for a string in the page. Together, these nodes have the text of `spellOut(text)`. */
function textNodes(text) {
  if (!RIGHT_TO_LEFT.test(text)) return spelledNodes(text);
  return normalise(text)
    .split(/(?<=\n)/)
    .flatMap(lineNodes);
}

/** The one way in for HTML, which was sanitised when the report was written. */
function prose(sanitised) {
  const element = h("div.prose");
  element.innerHTML = sanitised;
  if (RIGHT_TO_LEFT.test(element.textContent)) {
    const blocks = "p, div, ul, ol, li, dl, table, th, td, caption, blockquote, h1, h2, h3, h4, h5, h6";
    const undirected = [element, ...element.querySelectorAll(blocks)].filter(
      (each) => !each.closest("[dir]"),
    );
    for (const block of undirected) block.dir = directionOf(block.textContent);
  }
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  for (const node of texts) {
    if (node.parentElement.closest("pre")) node.replaceWith(h("span", node.data));
    // An entity such as `&#x202e;` is a control character only now.
    else if (CONTROLS.test(node.data)) node.replaceWith(...spelledNodes(node.data));
  }
  return element;
}
