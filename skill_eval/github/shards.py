"""The folders that shard jobs upload, as the merging job finds them."""

import contextlib
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import ValidationError

from skill_eval.github.conclusion import NotRun
from skill_eval.models.base import FrozenModel
from skill_eval.models.eval_changes import EvalChanges

_NOT_RUN = "not-run.json"


class _NotRunRecord(FrozenModel):
    format: int = 1
    reason: str
    details: str = ""
    eval_changes: EvalChanges | None = None


def record_not_run(not_run: NotRun, environ: Mapping[str, str]) -> Path:
    """A folder to upload in place of results, so that a shard with no work differs from one that crashed."""
    folder = Path(tempfile.mkdtemp(prefix="skill-eval-shard-", dir=environ.get("RUNNER_TEMP") or None))
    record = _NotRunRecord(reason=not_run.reason, details=not_run.details, eval_changes=not_run.eval_changes)
    (folder / _NOT_RUN).write_text(record.model_dump_json(), encoding="utf-8")
    return folder


def find_runs(folders: Sequence[Path]) -> list[Path]:
    return [file.parent for file in _find("results.json", folders)]


def why_not_run(folders: Sequence[Path]) -> NotRun | None:
    for file in _find(_NOT_RUN, folders):
        with contextlib.suppress(ValidationError):  # A damaged one counts as a missing one.
            record = _NotRunRecord.model_validate_json(file.read_bytes())
            return NotRun(
                record.reason, record.details, needs_comment=False, eval_changes=record.eval_changes
            )
    return None


def _find(name: str, folders: Sequence[Path]) -> list[Path]:
    """Several artifacts are downloaded into a folder each, and a single one into the folder itself."""
    files = []
    for folder in folders:
        files += sorted(folder.glob(name)) or sorted(folder.glob(f"*/{name}"))
    return files
