"""Reads one file that holds cases, or that turns out to be data."""

from dataclasses import dataclass
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.formats.evals_folder import resemblance
from skill_eval.formats.evals_folder.owners import Owners
from skill_eval.formats.evals_json import read_case
from skill_eval.formats.evals_json.lists import find_entries
from skill_eval.loading.documents import read_documents
from skill_eval.loading.file_names import EVAL_FILE
from skill_eval.loading.format import unreadable
from skill_eval.loading.native.context import ParseContext
from skill_eval.models.base import Problem
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, source


@dataclass(frozen=True)
class CaseFile:
    cases: tuple[tuple[Path | None, Case], ...]
    """Each with the folder of its skill."""
    problems: tuple[Problem, ...] = ()
    inputs: frozenset[Path] = frozenset()
    """Files that its cases copy, run or read."""


def read_case_file(path: Path, owners: Owners, *, may_be_data: bool = False) -> CaseFile:
    log = Diagnostics()
    try:
        roots = read_documents(path)
        entries = [entry for root in roots for entry in find_entries(root, log)]
    except InputError as error:
        if may_be_data and not resemblance.was_meant_as_cases(path):
            return CaseFile(())
        return CaseFile(((owners.of_file(path), unreadable(path.stem, path, error.problems)),))
    if may_be_data and not any(resemblance.is_surely_a_case(entry.node) for entry in entries):
        doubtful = [entry.node for entry in entries if resemblance.may_be_a_case(entry.node)]
        if not (doubtful and EVAL_FILE.fullmatch(path.name)):
            return _as_data(doubtful)
    if not entries:
        message = (
            'no case here has a prompt, so the file is not a suite and is skipped. A case needs a "prompt".'
        )
        return CaseFile((), (Problem(source=source(path), message=message, severity="warning"),))
    inputs: set[Path] = set()
    cases: list[tuple[Path | None, Case]] = []
    taken: set[str] = set()
    for number, entry in enumerate(entries, 1):
        node, own_log = entry.node, Diagnostics()
        context = ParseContext(path, owners.of_case(node, entry.headings, own_log), own_log, inputs)
        case = read_case(node, path.stem if len(entries) == 1 else f"{path.stem}-{number}", context)
        if case.id in taken and entry.group:
            case = case.model_copy(update={"id": f"{entry.group}-{case.id}"})
        taken.add(case.id)
        cases.append((context.skill, case))
    return CaseFile(tuple(cases), log.problems, frozenset(inputs))


def _as_data(doubtful: list[Node]) -> CaseFile:
    if not doubtful:
        return CaseFile(())
    message = (
        'this is taken as data and does not run. A case needs a "prompt" with "criteria" or "checks". '
        'If it is data, move it into a "fixtures" folder.'
    )
    return CaseFile((), (Problem(source=doubtful[0].source, message=message, severity="warning"),))
