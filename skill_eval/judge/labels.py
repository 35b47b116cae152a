"""Labels: a person's verdict on one criterion of one attempt, each in a file that is committed."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, field_serializer, field_validator

from skill_eval.errors import InputError
from skill_eval.judge.judge_input import JudgeInput
from skill_eval.loading.discovery import NOT_SEARCHED, discover
from skill_eval.loading.documents.text import read_text
from skill_eval.models.assertion import Criterion
from skill_eval.models.base import FrozenModel, Problem
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Document, absolute, input_error, shown, source
from skill_eval.models.run import CriterionRecord
from skill_eval.models.spelling import suggest
from skill_eval.settings import Settings
from skill_eval.system.label_files import is_label_file, labels_folder

LABEL_FORMAT = 1
"""Raising it needs a tested migration."""

Subject = tuple[str, str, str | None]
"""What a label is a verdict on: an attempt, and a criterion's text and context."""

_CONFLICT = re.compile(r"^(<{7}|>{7})( |$)", re.MULTILINE)
_FIX = "Restore it from git, or delete it and label the trial again."


class JudgeVerdict(FrozenModel):
    """What the judge had said when the label was made."""

    verdict: Literal["pass", "fail", "error"]
    score: float | None = None
    reason: str = ""
    evidence: str = ""


class Label(FrozenModel):
    # `system/label_files.py` recognises the file by its first two fields.
    format: int = LABEL_FORMAT
    verdict: Literal["pass", "fail"]
    note: str = ""
    criterion: CriterionRecord
    judge: JudgeVerdict

    attempt: str = Field(min_length=1)
    """The trial's `attempt_id`. With the criterion's wording, it is all that says where the label applies."""
    suite: str
    case: str
    variant: str
    index: int
    assertion: str
    """The criterion's id at the time."""

    pictures_left_out: int = 0
    """Images and PDFs that the judge had, and that were too large to keep in `judge_input`."""
    judge_input: JudgeInput

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def subject(self) -> Subject:
        return self.attempt, *self.criterion.wording

    @property
    def trial_name(self) -> str:
        return f"{self.suite}/{self.case}/{self.variant}/{self.index}"

    def to_criterion(self) -> Criterion:
        return Criterion.model_validate({"id": self.assertion, **self.criterion.model_dump()})

    def to_json(self) -> str:
        return json.dumps(self.model_dump(mode="json"), indent=2, ensure_ascii=False) + "\n"

    @field_validator("criterion")
    @classmethod
    def _require_text(cls, criterion: CriterionRecord) -> CriterionRecord:
        if not criterion.text.strip():
            raise ValueError("it has no text")
        return criterion

    @field_serializer("judge_input")
    def _split_lines(self, judge_input: JudgeInput) -> dict[str, Any]:
        """One line of the file for each line of text, so that a reviewer can read it."""
        data = judge_input.model_dump(mode="json")
        for block in data["blocks"]:
            if "text" in block:
                block["text"] = block["text"].split("\n")
        return data

    @field_validator("judge_input", mode="before")
    @classmethod
    def _join_lines(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not isinstance(data.get("blocks"), list):
            return data
        return data | {"blocks": [_read_block(block) for block in data["blocks"]]}


def _read_block(block: Any) -> dict[str, Any]:
    match block:
        case {"type": "text", "text": list(lines)} if all(isinstance(line, str) for line in lines):
            return {"type": "text", "text": "\n".join(lines)}
        # A model's provider would fetch any other kind of source.
        case {"type": "image" | "document", "source": {"type": "base64", "media_type": str(), "data": str()}}:
            return dict(block)
    raise ValueError("a block must be lines of text, an image or a PDF")


@dataclass(frozen=True)
class Labels:
    by_path: dict[Path, Label]
    """Those that could be read. A copy of another is left out."""
    problems: tuple[Problem, ...]
    copies: dict[Path, Path]
    """Each file that has the subject of an earlier one, with that one."""

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity == "error"]


def find_labels(paths: Iterable[Path]) -> Labels:
    """The labels under these paths, and those of the suites that they name. A bad file is a problem."""
    paths = [absolute(path) for path in paths]
    others = [path for path in paths if not is_label_file(path) and os.path.exists(path)]  # noqa: PTH110
    # A skill's evals may be kept outside it, and an eval file has its labels beside it.
    folders = [labels_folder(suite.root) for suite in discover(others, Settings(), {}).suites]
    return read_labels([*paths, *filter(os.path.lexists, folders)])


def read_labels(paths: Iterable[Path]) -> Labels:
    """The labels in these files and folders."""
    log = Diagnostics()
    files = {os.path.realpath(file): file for path in paths for file in _list_files(path, log)}
    by_path: dict[Path, Label] = {}
    first_paths: dict[Subject, Path] = {}
    copies: dict[Path, Path] = {}
    for path in sorted(files.values()):
        with log.catching():
            label = read_label(path)
            first = first_paths.setdefault(label.subject, path)
            if first == path:
                by_path[path] = label
            else:
                copies[path] = first
                log.add(_describe_repeat(path, first, agree=label.verdict == by_path[first].verdict))
    return Labels(by_path, log.problems, copies)


def read_label(path: Path) -> Label:
    """Raises `InputError`."""
    text = read_text(path)
    if conflict := _CONFLICT.search(text):
        message = "this label has a merge conflict. Keep one side, and remove the conflict markers."
        raise input_error(path, text.count("\n", 0, conflict.start()) + 1, message)
    try:
        data = json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid JSON: {error.msg}" if isinstance(error, json.JSONDecodeError) else error
        raise input_error(path, getattr(error, "lineno", None), _damaged(cause)) from None
    number = data.get("format") if isinstance(data, dict) else None
    if type(number) is not int or number < 1:
        raise input_error(path, None, _damaged('it has no "format" number'))
    if number > LABEL_FORMAT:
        message = f"this label has format {number}, and this version reads up to {LABEL_FORMAT}."
        raise input_error(path, None, f"{message} Upgrade skill-eval.")
    try:
        return Label.model_validate(data)
    except ValidationError as error:
        raise _explain_invalid(error, Document(path, text)) from None


def _list_files(top: Path, log: Diagnostics) -> Iterator[Path]:
    def report(error: OSError) -> None:
        message = (
            f"it could not be searched for labels: {error.strerror}. Check the path and its permissions."
        )
        log.add(Problem(source=source(Path(error.filename)), message=message))

    if is_label_file(top):
        yield top
    elif not os.path.isfile(top):  # noqa: PTH113 (never raises)
        for parent, folders, names in os.walk(top, onerror=report):
            folders[:] = [name for name in folders if not NOT_SEARCHED.fullmatch(name)]
            yield from filter(is_label_file, (Path(parent, name) for name in names))


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keeping both sides of a merge conflict gives two verdicts, of which JSON would take the last."""
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f'"{key}" is given twice')
        fields[key] = value
    return fields


def _describe_repeat(path: Path, first: Path, *, agree: bool) -> Problem:
    other = shown(first).as_posix()
    if agree:
        message = f"this label repeats {other}. Delete one of them."
        return Problem(source=source(path), message=message, severity="warning")
    message = (
        f"this label contradicts {other}, which is for the same attempt and criterion. Delete one of them."
    )
    return Problem(source=source(path), message=message)


def _explain_invalid(error: ValidationError, document: Document) -> InputError:
    errors = error.errors()
    # A misspelt field is also a missing one, and its spelling says more.
    first = next((each for each in errors if each["type"] == "extra_forbidden"), errors[0])
    field = ".".join(map(str, first["loc"]))
    if field == "verdict" and first["type"] != "missing":
        message = f'the label\'s "verdict" is {json.dumps(first["input"]):.40}. Write "pass" or "fail".'
    elif first["type"] == "extra_forbidden":
        fix = suggest(field, Label.model_fields) if len(first["loc"]) == 1 else "Remove it."
        message = f'this label has the unknown field "{field}". {fix}'
    elif first["type"] == "missing":
        message = _damaged(f'"{field}" is missing')
    else:
        message = _damaged(f'"{field}" is invalid: {first["msg"].removeprefix("Value error, ")}')
    line = re.search(rf'^ {{0,4}}"{re.escape(str(first["loc"][0]))}"\s*:', document.text, re.MULTILINE)
    return document.error(document.text.count("\n", 0, line.start()) + 1 if line else 1, message)


def _damaged(cause: object) -> str:
    return f"this label is damaged ({cause}). {_FIX}"
