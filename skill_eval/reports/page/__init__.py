"""`report.html`: one offline file. It carries JSON, from which its script builds each part when it is asked for.

Python writes every figure and sentence, and the script in `assets/` only lays them out. To add a list or a table, add a
`view.section` to `above` or `below` in `overview.py`, or to `_sections` in `suite.py`. A new kind of section also needs
its function in `SECTIONS`, in `assets/sections.js`. Pass text as it is: `h` makes every string inert.
"""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from skill_eval.models.base import OWN_BLOB_FOLDERS
from skill_eval.models.document import shown
from skill_eval.models.history import Trend
from skill_eval.models.results import Results
from skill_eval.models.trial import ReadBlob, Trial, TrialId
from skill_eval.reports.headline import headline
from skill_eval.reports.page import detail, overview
from skill_eval.reports.page.document import build_document, embed_data
from skill_eval.reports.page.excerpts import TranscriptBudget
from skill_eval.reports.page.files import EmbeddedFiles
from skill_eval.reports.trial_names import DEFAULT_OUT, link, name_arguments, out_option

_STYLES = [
    "base.css",
    "overview.css",
    "matrix.css",
    "trends.css",
    "cases.css",
    "trial.css",
    "record.css",
    "touch.css",
]
_SCRIPTS = [
    "dom.js",
    "text.js",
    "charts.js",
    "matrix.js",
    "trends.js",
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


def render(
    results: Results,
    trials: Sequence[Trial],
    read_blob: ReadBlob,
    out: Path = DEFAULT_OUT,
    trends: Sequence[Trend] = (),
    blob_folders: Sequence[str] = OWN_BLOB_FOLDERS,
) -> bytes:
    """`blob_folders` are where a file that is too large to embed may be stored, as seen from `out`."""
    places = {"folder": shown(out).as_posix(), "option": out_option(out), "blobFolders": blob_folders}
    data = itertools.chain(
        [embed_data("overview", overview.describe(results, trials, trends)), embed_data("out", places)],
        _details(results, trials, read_blob),
    )
    return build_document(headline(results), "summary.md", _STYLES, _SCRIPTS, data)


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
        yield embed_data(link(*key), detail.describe(result, stored.get(key), files, budget, arguments[key]))
        yield from (embed_data(name, content) for name, content in files.take_new())
