"""Writes the reports of a run into its folder."""

import json
from collections.abc import Sequence
from pathlib import Path

from skill_eval.models.base import OWN_BLOB_FOLDERS
from skill_eval.models.history import Trend
from skill_eval.models.results import Results
from skill_eval.models.trial import ReadBlob, Trial
from skill_eval.reports import junit, markdown, page
from skill_eval.system.files import write_atomically


def write_reports(
    results: Results,
    trials: Sequence[Trial],
    read_blob: ReadBlob,
    out: Path,
    trends: Sequence[Trend] = (),
    blob_folders: Sequence[str] = OWN_BLOB_FOLDERS,
) -> None:
    write_atomically(out / "results.json", _as_json(results) + "\n")
    write_atomically(out / "summary.md", markdown.render_file(results))
    write_atomically(out / "junit.xml", junit.render(results))
    write_atomically(out / "report.html", page.render(results, trials, read_blob, out, trends, blob_folders))


def _as_json(results: Results) -> str:
    try:
        return results.model_dump_json(indent=2)
    except ValueError:
        # Half a surrogate pair, as in a reply cut inside an emoji, stops pydantic. Writing replaces it.
        return json.dumps(results.model_dump(), indent=2, ensure_ascii=False, default=str)
