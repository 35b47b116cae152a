"""The folder of a history. Each run has a file of its own, so two writers never touch the same one."""

import codecs
import contextlib
import functools
import json
import os
import re
import secrets
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from skill_eval.errors import InputError
from skill_eval.models.history import HISTORY, HISTORY_FORMAT, HISTORY_PAGE, Record, SuiteRun
from skill_eval.system.files import write_atomically

_NAME = re.compile(r"\d{8}T\d{12}Z-[0-9a-f]{8}\.json")
_PAGE = re.compile(r"(?s)<!doctype html>.*This page needs JavaScript\. The history folder, beside it")


def new_record_name() -> str:
    """Names sort by time."""
    return f"{datetime.now(UTC):%Y%m%dT%H%M%S%fZ}-{secrets.token_hex(4)}.json"


def is_record_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def is_history_file(path: Path) -> bool:
    """Whether it is a record or the history's page."""
    if path.name != HISTORY_PAGE:
        return path.parent.name == HISTORY and is_record_name(path.name)
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return _PAGE.match(file.read(100_000)) is not None


def write_record(out: Path, name: str, suites: list[SuiteRun]) -> None:
    """Raises `OSError`."""
    folder = out / HISTORY
    if folder.is_symlink():
        raise OSError(f"{folder} is a link, which is not written through")
    lines = ",\n".join(json.dumps(suite, separators=(",", ":")) for suite in suites)
    write_atomically(folder / name, f'{{"format":{HISTORY_FORMAT},"suites":[\n{lines}\n]}}\n')


def write_page(out: Path, page: bytes) -> Path:
    """Raises `OSError`."""
    path = out / HISTORY_PAGE
    if os.path.lexists(path) and not is_history_file(path):
        raise OSError(f"{path} was not written by skill-eval. Move it away")
    write_atomically(path, page)
    return path


def list_records(out: Path) -> list[Path]:
    """Oldest first. Raises `OSError`."""
    folder = out / HISTORY
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (paths are slow to sort)
    return [folder / name for name in sorted(names) if name.endswith(".json")]


def read_records(paths: list[Path]) -> tuple[list[SuiteRun], list[str]]:
    """Every suite of every record that can be read, oldest first, and a sentence about each other file."""
    runs: list[SuiteRun] = []
    problems = []
    for path in paths:
        try:
            runs += _parse(path.read_bytes().removeprefix(codecs.BOM_UTF8))
        except OSError as error:
            problems.append(f"{path} is left out: it cannot be read ({error.strerror}).")
        except InputError as error:
            problems.append(f"{path} is left out: {error}")
    runs.sort(key=itemgetter("started_at"))
    return runs, problems


def _parse(content: bytes) -> list[SuiteRun]:
    try:
        record = _parser().validate_json(content)
    except ValidationError as error:
        with contextlib.suppress(ValueError, TypeError, KeyError):
            _check_format(from_json(content)["format"])
        first = error.errors()[0]
        reason = f'"{first["loc"][-1]}" is missing or invalid' if first["loc"] else first["msg"]
        raise InputError(f"it is damaged ({reason}). Restore or remove it.") from error
    _check_format(record["format"])
    return record["suites"]


@functools.cache
def _parser() -> TypeAdapter[Record]:
    return TypeAdapter(Record)


def _check_format(number: int) -> None:
    if number > HISTORY_FORMAT:
        raise InputError(
            f"it has format {number}, and this version reads up to {HISTORY_FORMAT}. Upgrade skill-eval."
        )
