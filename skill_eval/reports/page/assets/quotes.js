// Finds an assertion's evidence in the record, and marks it.

const SHORTEST_LOOSE_QUOTE = 10;
const MOST_WORDS = 200;
const MOST_LINES = 20;
const LETTER = /[\p{L}\p{N}\p{M}_]/u;
// In these scripts no space says where a word ends.
const UNSPACED =
  /[\p{sc=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}\p{sc=Laoo}\p{sc=Khmr}\p{sc=Mymr}]/u;

/**
 * Marks the best match of the quote, or else of each of its lines, and gives the first mark.
 * `places()` yields what to search, the likeliest first. Each gives its `text()`, and the `element()` that has it.
 */
function markQuote(places, evidence) {
  const quote = spellOut(evidence).trim();
  const markBest = (text) => {
    for (const find of waysToFind(text)) {
      for (const place of places()) {
        const span = find(place.text());
        if (span) return markSpan(place.element(), ...span);
      }
    }
  };
  const lines = quote.split(/\n|\.{3}|…/).map((line) => line.replace(/^\s*(\d+[.)]|```\w*)/, "").trim());
  const longer = lines.filter((line) => line.length >= SHORTEST_LOOSE_QUOTE && line !== quote);
  return markBest(quote) ?? longer.slice(0, MOST_LINES).map(markBest).find(Boolean);
}

/** The strictest first. Only a long quote may start or end inside a word, as a check's excerpt does. */
function waysToFind(text) {
  const isLong = text.length >= SHORTEST_LOOSE_QUOTE;
  const words = text.match(/[\p{L}\p{N}]+/gu)?.slice(0, MOST_WORDS);
  // The judge may drop Markdown's signs, and a diff puts one before each line.
  const loosely =
    (isLong || /[*`_]/.test(text)) && words && new RegExp(words.join("[^\\p{L}\\p{N}]*"), "giu");
  return present([
    text && ((content) => asWholeWords(content, exactSpans(content, text))),
    isLong && ((content) => exactSpans(content, text).next().value),
    loosely && ((content) => asWholeWords(content, matchingSpans(content, loosely))),
  ]);
}

function* exactSpans(content, text) {
  for (let start = content.indexOf(text); start >= 0; start = content.indexOf(text, start + 1))
    yield [start, start + text.length];
}

function* matchingSpans(content, pattern) {
  for (const found of content.matchAll(pattern)) yield [found.index, found.index + found[0].length];
}

function asWholeWords(content, spans) {
  const inWord = (character = "") => LETTER.test(character) && !UNSPACED.test(character);
  const splitsWord = (index) => inWord(content[index - 1]) && inWord(content[index]);
  for (const span of spans) if (!span.some(splitsWord)) return span;
}

function markSpan(place, start, end) {
  const walker = document.createTreeWalker(place, NodeFilter.SHOW_TEXT);
  const ranges = [];
  for (let offset = 0; offset < end && walker.nextNode(); offset += walker.currentNode.length) {
    const node = walker.currentNode;
    if (offset + node.length <= start) continue;
    const range = new Range();
    range.setStart(node, Math.max(start - offset, 0));
    range.setEnd(node, Math.min(end - offset, node.length));
    ranges.push(range);
  }
  const marks = ranges.map((range) => {
    const element = h("mark", { tabindex: -1 });
    range.surroundContents(element);
    return element;
  });
  unfold(place);
  return marks[0];
}
