"""The folders that shard jobs upload, as the merging job finds them."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

_NOT_RUN = "not-run.txt"


def record_not_run(reason: str, environ: Mapping[str, str]) -> Path:
    """A folder to upload in place of results, so that a shard with no work differs from one that crashed."""
    folder = Path(tempfile.mkdtemp(prefix="skill-eval-shard-", dir=environ.get("RUNNER_TEMP") or None))
    (folder / _NOT_RUN).write_text(reason, encoding="utf-8")
    return folder


def find_runs(folders: Sequence[Path]) -> list[Path]:
    return [file.parent for file in _find("results.json", folders)]


def why_not_run(folders: Sequence[Path]) -> str | None:
    return next((file.read_text(encoding="utf-8") for file in _find(_NOT_RUN, folders)), None)


def _find(name: str, folders: Sequence[Path]) -> list[Path]:
    """Several artifacts are downloaded into a folder each, and a single one into the folder itself."""
    files = []
    for folder in folders:
        files += sorted(folder.glob(name)) or sorted(folder.glob(f"*/{name}"))
    return files
