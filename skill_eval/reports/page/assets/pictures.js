// Pictures, and the dialog that zooms them.

const PREVIEW_EDGE = 2000;
const LONGEST_CANVAS_EDGE = 4096;
const ZOOMS = [0.1, 0.25, 0.5, 1, 2, 4, 8, 16];

/** On a canvas, so that an SVG cannot even be opened from here as a document, where its scripts would run. */
function draw(canvas, image, scale, longestEdge) {
  const drawn = Math.min(scale, longestEdge / Math.max(image.width, image.height));
  canvas.width = Math.max(1, image.width * drawn);
  canvas.height = Math.max(1, image.height * drawn);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
}

function picture(file) {
  const canvas = h("canvas", { role: "img", "aria-label": file.path });
  const image = new Image();
  const attributes = {
    "aria-label": `Zoom ${file.path}`,
    onclick: () => image.complete && zoom(file, image),
  };
  const button = h("button.picture", attributes, canvas, h("span.link", "Zoom"));
  image.onload = () => draw(canvas, image, 1, PREVIEW_EDGE);
  image.onerror = () => button.replaceWith(h("p.quiet", "This is not an image that the browser can read."));
  image.src = `data:${file.imageType};base64,${data(file.content)}`;
  return button;
}

function zoom(file, image) {
  const canvas = h("canvas", { role: "img", "aria-label": file.path });
  const frame = h("div.frame", { tabindex: 0, autofocus: "" }, canvas);
  const level = h("output");
  const isDrawing = file.imageType === "image/svg+xml";
  let scale;
  const setScale = (wanted = scale) => {
    const across = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
    const down = (frame.scrollTop + frame.clientHeight / 2) / frame.scrollHeight;
    scale = wanted;
    draw(
      canvas,
      image,
      isDrawing ? scale * devicePixelRatio : 1,
      isDrawing ? LONGEST_CANVAS_EDGE : 4 * LONGEST_CANVAS_EDGE,
    );
    canvas.style.width = `${image.width * scale}px`;
    canvas.style.imageRendering = scale > 2 && !isDrawing ? "pixelated" : "";
    level.value = `${Math.round(100 * scale)}%`;
    // What was in the middle stays there.
    frame.scrollTo(
      across * frame.scrollWidth - frame.clientWidth / 2,
      down * frame.scrollHeight - frame.clientHeight / 2,
    );
  };
  const fit = () =>
    setScale(Math.min(frame.offsetWidth / image.width, frame.offsetHeight / image.height, ZOOMS.at(-1)));
  const larger = () => setScale(ZOOMS.find((each) => each > scale));
  const smaller = () => setScale(ZOOMS.findLast((each) => each < scale));
  const bar = h(
    "header",
    h("code.brief", file.path),
    h("button.link", { onclick: smaller, "aria-label": "Zoom out" }, "−"),
    level,
    h("button.link", { onclick: larger, "aria-label": "Zoom in" }, "+"),
    h("button.link", { onclick: fit }, "Fit"),
    h("button.link", { onclick: () => dialog.close() }, "Close"),
  );
  const onkeydown = (event) => {
    event.stopPropagation(); // Escape closes the dialog, and not the case behind it.
    if (!event.ctrlKey && !event.metaKey) ({ "+": larger, "=": larger, "-": smaller })[event.key]?.();
  };
  const dialog = h(
    "dialog.zoom",
    { "aria-label": file.path, onkeydown, onclose: () => dialog.remove() },
    bar,
    frame,
  );
  document.body.append(dialog);
  dialog.showModal();
  fit();
}
