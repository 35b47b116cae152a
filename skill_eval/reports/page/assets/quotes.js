// Finds an assertion's evidence in the rendered record, and marks it.

const SHORTEST_LOOSE_QUOTE = 10;
const MOST_WORDS = 200;

/** Marks the quote in the first place that holds it, or else each of its lines. Gives the first mark. */
function markQuote(places, quote) {
  const inFirstPlace = (text) => {
    const pattern = loosely(text);
    for (const place of places) {
      const span = locate(place.textContent, text, pattern);
      if (span) return markSpan(place, ...span);
    }
  };
  const lines = quote.split(/\n|\.{3}|…/).map((line) => line.replace(/^\s*(\d+[.)]|```\w*)/, "").trim());
  const longer = lines.filter((line) => line.length >= SHORTEST_LOOSE_QUOTE).slice(0, 20);
  return inFirstPlace(quote.trim()) ?? longer.map(inFirstPlace).find(Boolean);
}

/** The quote's words with anything between them, since rendering takes the Markdown's own signs away. */
function loosely(text) {
  const words = text.match(/[\p{L}\p{N}]+/gu) ?? [];
  const telling = text.length >= SHORTEST_LOOSE_QUOTE || /[*`_]/.test(text);
  return telling && words.length
    ? new RegExp(words.slice(0, MOST_WORDS).join("[^\\p{L}\\p{N}]*"), "iu")
    : null;
}

function locate(content, text, pattern) {
  const start = text ? content.indexOf(text) : -1;
  if (start >= 0) return [start, start + text.length];
  const found = pattern?.exec(content);
  return found && [found.index, found.index + found[0].length];
}

function markSpan(place, start, end) {
  const walker = document.createTreeWalker(place, NodeFilter.SHOW_TEXT);
  const ranges = [];
  for (let offset = 0; offset < end && walker.nextNode(); offset += walker.currentNode.length) {
    const node = walker.currentNode;
    if (offset + node.length <= start || (!node.data.trim() && node.data.includes("\n"))) continue;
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
  place.closest("details")?.setAttribute("open", "");
  return marks[0];
}
