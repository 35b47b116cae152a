// A trial's files: a diff, a preview and a download. Nothing that a trial produced is ever run.

const CHARACTERS_IN_A_PART = 300_000;
const LINES_IN_A_PART = 5000;
const FILES_OPEN_AT_FIRST = 8;
const SIGNS = { added: "+", removed: "-", modified: " ", input: " " };

const hasText = (file) => Boolean(file.text || file.isUtf8);

function fileView(file, place) {
  const summary = [h("code.brief", file.path), h(`span.tag.${file.kind}`, file.kind)];
  const open = place < FILES_OPEN_AT_FIRST && ["added", "modified"].includes(file.kind);
  return fold(hasText(file) ? ".item.file.with-text" : ".item.file", summary, () => fileContent(file), open);
}

function fileContent(file) {
  const preview = file.preview && [
    h(
      "p.kind",
      "A simplified preview, without styles, scripts, links or images. The exact text is below it.",
    ),
    h("div.preview", { tabindex: 0 }, prose(data(file.preview))),
  ];
  const shows = hasText(file) || file.imageType;
  const save = h("button.link", { onclick: () => download(file) }, "Download");
  const { blobFolders } = data("out");
  const size = `${file.size?.toLocaleString("en")} ${file.size === 1 ? "byte" : "bytes"}`;
  return [
    file.imageType && picture(file),
    preview,
    hasText(file) && textViews(file),
    file.formatting &&
      inParts(signedLines(data(file.formatting), " "), "Its formatting, as the judge is told it"),
    file.notes.map((note) => h("p.quiet", note)),
    file.content && h("p.quiet", save, ` ${size}`, !shows && ", no preview"),
    file.stored && [
      h("p.quiet", `The file (${size}) is stored with the run, at${blobFolders.length > 1 ? " one of" : ""}:`),
      blobFolders.map((folder) => commandView(pathInRun(`${folder}/${file.stored}`))),
    ],
  ];
}

const bytesOf = (file) => Uint8Array.from(atob(data(file.content)), (character) => character.charCodeAt(0));

function signedLines(text, sign) {
  const lines = text ? normalise(text).replace(/\n$/, "").split("\n") : [];
  return lines.map((line) => sign + line);
}

function textViews(file) {
  const text = file.text ? data(file.text) : new TextDecoder().decode(bytesOf(file));
  if (file.form && !text.trim()) return h("p.quiet", `It has no text (${file.form}).`);
  const whole = signedLines(text, SIGNS[file.kind]);
  const form = file.form && h("p.kind", `Its text, as it is extracted for the judge (${file.form}).`);
  if (file.diff) return [form, inParts(signedLines(data(file.diff), "")), inParts(whole, "The whole file")];
  const noDiff =
    file.kind === "modified" && h("p.quiet", "No diff could be made. This is the file as it ended.");
  return [form, noDiff, inParts(whole)];
}

/** A browser takes seconds to lay out megabytes of text. So later parts are folded, and with a title, all are. */
function inParts(lines, title = "") {
  const parts = [];
  let room = 0;
  for (const line of lines) {
    for (let start = 0; start < line.length; start += CHARACTERS_IN_A_PART) {
      const piece = (start ? line[0] : "") + line.slice(start, start + CHARACTERS_IN_A_PART);
      if (piece.length > room || parts.at(-1).length === LINES_IN_A_PART) {
        parts.push([]);
        room = CHARACTERS_IN_A_PART;
      }
      parts.at(-1).push(piece);
      room -= piece.length;
    }
  }
  return parts.map((part, place) => {
    if (place === 0 && !title) return diffView(part);
    const number = parts.length > 1 ? `${title ? ", part" : "Part"} ${place + 1} of ${parts.length}` : "";
    return foldedPart(title + number, part);
  });
}

/** By each folded part, the place in which quotes are sought without building it. */
const foldedPlaces = new WeakMap();

function foldedPart(title, lines) {
  const element = fold(".part", h("span.link", title), () => diffView(lines));
  let text;
  foldedPlaces.set(element, {
    text: () => (text ??= spellOut(lines.join("\n"))),
    element: () => {
      buildFold(element);
      return element.querySelector("pre");
    },
  });
  return element;
}

function diffView(lines) {
  const kinds = { "+": "ins", "-": "del", "@": "span.quiet" };
  const runs = [];
  for (const line of lines) {
    if (runs.at(-1)?.sign === line[0]) runs.at(-1).text += `${line}\n`;
    else runs.push({ sign: line[0], text: `${line}\n` });
  }
  return h(
    "pre.diff",
    { tabindex: 0 },
    runs.map(({ sign, text }) => h(kinds[sign] ?? "span", text)),
  );
}

function download(file) {
  const address = URL.createObjectURL(new Blob([bytesOf(file)], { type: "application/octet-stream" }));
  h("a", { href: address, download: file.path.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
