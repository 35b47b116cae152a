// What a reader copies to a shell: the commands that label a verdict of the judge, and paths in the run.

const shellQuote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

/** The run's folder, if the report was moved or downloaded. It then has its run beside it. */
function movedTo() {
  if (location.protocol !== "file:") return null;
  const { folder } = data("out");
  let here;
  try {
    here = decodeURIComponent(new URL(".", location).pathname).replace(/^\/(?=\w:)|\/$/g, "");
  } catch {
    return null; // The folder's name is not UTF-8.
  }
  return here === folder || here.endsWith(`/${folder}`) ? null : here;
}

const outOption = () => (movedTo() ? ` --out ${shellQuote(movedTo())}` : data("out").option);

const pathInRun = (path) => `${movedTo() ?? data("out").folder}/${path}`;

function commandView(command) {
  const code = h("code", command);
  const copy = async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = "Copied";
    } catch {
      // A page that is served without HTTPS has no clipboard.
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  };
  const reset = () => (button.textContent = "Copy");
  const button = h("button.link", { onclick: copy, onblur: reset, "aria-live": "polite" }, "Copy");
  return h("p.command", code, button);
}

/** The verdict that would overrule comes first. One that agrees is of use to `calibrate`. */
function labelCommands(command, status) {
  const verdicts = status === "passed" ? ["fail", "pass"] : ["pass", "fail"];
  return h(
    "details.labelling",
    h("summary.link", "Label this verdict"),
    verdicts.map((verdict) => commandView(`${command} ${verdict}${outOption()}`)),
  );
}
