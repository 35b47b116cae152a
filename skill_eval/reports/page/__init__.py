"""`report.html`: one offline file. It carries JSON, from which its script builds each part when it is asked for."""

import base64
import hashlib
import html
import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from skill_eval.models.document import shown
from skill_eval.models.results import Results
from skill_eval.models.trial import ReadBlob, Trial, TrialId
from skill_eval.reports.headline import headline
from skill_eval.reports.page import detail, overview
from skill_eval.reports.page.excerpts import TranscriptBudget
from skill_eval.reports.page.files import EmbeddedFiles
from skill_eval.reports.text import escape_controls
from skill_eval.reports.trial_names import DEFAULT_OUT, link, name_arguments, out_option

_ASSETS = Path(__file__).parent / "assets"
_STYLES = ["base.css", "overview.css", "cases.css", "trial.css", "record.css", "touch.css"]
_SCRIPTS = [
    "dom.js",
    "text.js",
    "charts.js",
    "sections.js",
    "quotes.js",
    "pictures.js",
    "files.js",
    "commands.js",
    "record.js",
    "trial.js",
    "cases.js",
    "filters.js",
    "address.js",
    "page.js",
]
_FAILURES_FIRST = ["failed", "error", "passed"]


def render(results: Results, trials: Sequence[Trial], read_blob: ReadBlob, out: Path = DEFAULT_OUT) -> bytes:
    page = io.BytesIO()
    for piece in _pieces(results, trials, read_blob, out):
        # Half a surrogate pair becomes its escape, which is valid in JSON.
        page.write(piece.encode("utf-8", "backslashreplace"))
    return page.getvalue()


def _pieces(results: Results, trials: Sequence[Trial], read_blob: ReadBlob, out: Path) -> Iterator[str]:
    style, script = _bundle(_STYLES), _bundle(_SCRIPTS)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    title = html.escape(escape_controls(headline(results)))
    yield _bundle(["shell.html"]).format(policy=policy, title=title, style=style)
    yield _data("overview", overview.describe(results, trials))
    yield _data("out", {"folder": shown(out).as_posix(), "option": out_option(out)})
    yield from _details(results, trials, read_blob)
    yield f"<script>{script}</script>\n</body>\n</html>\n"


def _details(results: Results, trials: Sequence[Trial], read_blob: ReadBlob) -> Iterator[str]:
    stored = {trial.id: trial for trial in trials}
    budget = TranscriptBudget(stored.values())
    files = EmbeddedFiles(read_blob)
    listed = {}
    for suite in results.suites:
        for case in suite.cases:
            for result in case.trials:
                listed[TrialId(suite.name, case.id, result.variant, result.index)] = result
    arguments = name_arguments(listed)
    # Files and renderings are embedded until a budget runs out, so failed trials come first.
    for key, result in sorted(listed.items(), key=lambda pair: _FAILURES_FIRST.index(pair[1].status)):
        yield _data(link(*key), detail.describe(result, stored.get(key), files, budget, arguments[key]))
        yield from (_data(name, content) for name, content in files.take_new())


def _data(name: str, content: object) -> str:
    # With no "<" in it, the text can neither close its element nor open a comment.
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return f'<script type="application/json" id="data:{name}">{text}</script>\n'


def _bundle(names: list[str]) -> str:
    return "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
