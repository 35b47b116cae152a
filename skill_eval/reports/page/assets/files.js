// Changed files: a diff, a preview and a download. Nothing that a trial produced is ever run.

const IMAGE_TYPES = new Map([
  ...["png", "gif", "webp", "bmp", "avif", "jpeg"].map((suffix) => [suffix, `image/${suffix}`]),
  ["jpg", "image/jpeg"],
  ["svg", "image/svg+xml"],
]);
const MOST_CHARACTERS_SHOWN = 300_000;
const FILES_OPEN_AT_FIRST = 8;

function fileView(file, place) {
  const summary = [h("code.brief", file.path), h(`span.tag.${file.kind}`, file.kind)];
  const build = () => (file.content ? fileContent(file) : h("p.quiet", file.note));
  return fold(".item.file", summary, build, place < FILES_OPEN_AT_FIRST && file.kind !== "removed");
}

function fileContent(file) {
  const encoded = data(file.content);
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  const imageType = IMAGE_TYPES.get(file.path.split(".").pop().toLowerCase());
  const preview = imageType
    ? picture(file, `data:${imageType};base64,${encoded}`)
    : file.preview && prose(data(file.preview));
  const text = file.text ? data(file.text) : decode(bytes);
  const changes = file.diff ? diffView(data(file.diff)) : text !== null && wholeFile(file, text);
  const save = h("button.link", { onclick: () => download(file, bytes) }, "Download");
  return [
    preview && h("div.preview", { tabindex: 0 }, preview),
    changes,
    h("p.quiet", save, ` ${bytes.length.toLocaleString("en")} bytes`, !preview && !changes && ", no preview"),
  ];
}

function decode(bytes) {
  try {
    return bytes.includes(0) ? null : new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return null;
  }
}

function wholeFile({ kind }, text) {
  const sign = { added: "+", removed: "-", modified: " " }[kind];
  const lines = text
    .slice(0, MOST_CHARACTERS_SHOWN)
    .replace(/\r?\n$/, "")
    .split(/\r?\n/);
  const before = kind === "modified" ? ["@@ No diff could be made. This is the file as it ended. @@"] : [];
  const after = text.length > MOST_CHARACTERS_SHOWN ? ["@@ Download the file for the rest. @@"] : [];
  return text && diffView([...before, ...lines.map((line) => sign + line), ...after].join("\n"));
}

function diffView(diff) {
  const kinds = { "+": "ins", "-": "del", "@": "span.quiet", " ": "span" };
  const runs = [];
  for (const line of diff.split("\n")) {
    if (runs.at(-1)?.sign === line[0]) runs.at(-1).text += `${line}\n`;
    else runs.push({ sign: line[0], text: `${line}\n` });
  }
  return h(
    "pre.diff.quotable",
    { tabindex: 0 },
    runs.map(({ sign, text }) => h(kinds[sign] ?? "span", text)),
  );
}

/** Drawn on a canvas, so that an SVG cannot even be opened from here as a document, where its scripts would run. */
function picture(file, address) {
  const canvas = h("canvas", { role: "img", "aria-label": file.path });
  const image = new Image();
  image.onload = () => {
    const scale = Math.min(1, 2000 / Math.max(image.width, image.height));
    Object.assign(canvas, { width: image.width * scale, height: image.height * scale });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  };
  image.onerror = () => canvas.replaceWith(h("p.quiet", "This is not an image that the browser can read."));
  image.src = address;
  return canvas;
}

function download(file, bytes) {
  const address = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  h("a", { href: address, download: file.path.split("/").pop() }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
