"""Reads one file that holds cases, or that turns out to be data."""

from dataclasses import dataclass
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.formats import other_tools
from skill_eval.formats.evals_folder import resemblance
from skill_eval.formats.evals_folder.owners import SkillResolver, declared_skill_name
from skill_eval.formats.evals_json import read_case
from skill_eval.formats.evals_json.lists import find_entries
from skill_eval.loading.documents import read_documents
from skill_eval.loading.file_names import EVAL_FILE, TABLE_SUFFIXES
from skill_eval.loading.format import unreadable
from skill_eval.loading.native.context import ParseContext
from skill_eval.models.base import Problem
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, source

_NO_TABLE = (
    'no row here is a case, so the file is skipped. Start it with a row that names the columns "prompt" and '
    '"should_trigger", and put a case in each row below.'
)


@dataclass(frozen=True)
class CaseFile:
    cases: tuple[tuple[Path | None, Case], ...]
    """Each with the folder of its skill."""
    problems: tuple[Problem, ...] = ()
    inputs: frozenset[Path] = frozenset()
    """Files that its cases copy, run or read."""

    @property
    def skills(self) -> set[Path]:
        return {skill for skill, _ in self.cases if skill}

    @property
    def is_data(self) -> bool:
        return not (self.cases or self.problems)


def read_case_file(path: Path, resolver: SkillResolver, *, may_be_data: bool = False) -> CaseFile:
    """With `may_be_data`, the file gives cases only if it clearly holds some."""
    log = Diagnostics()
    try:
        roots = _parse(path)
        if tool := other_tools.identify(path, roots[0].document.text if roots else ""):
            return CaseFile((), (other_tools.not_read(path, tool),))
        entries = [entry for root in roots for entry in find_entries(root, log)]
    except InputError as error:
        if may_be_data and not resemblance.was_meant_as_cases(path):
            return CaseFile(())
        skill = resolver.of_file(path, list(filter(None, [declared_skill_name([path])])))
        return CaseFile(((skill, unreadable(path.stem, path, error.problems)),))
    if not entries and path.suffix.lower() in TABLE_SUFFIXES:
        return CaseFile((), (Problem(source=source(path), message=_NO_TABLE, severity="warning"),))
    if may_be_data and not any(resemblance.is_clearly_a_case(entry.node) for entry in entries):
        possible_cases = [entry.node for entry in entries if resemblance.may_be_a_case(entry.node)]
        is_named_for_cases = EVAL_FILE.fullmatch(path.name) or path.suffix.lower() in TABLE_SUFFIXES
        if not (possible_cases and is_named_for_cases):
            return _as_data(possible_cases)
    if not entries:
        message = (
            'no case here has a prompt, so the file is not a suite and is skipped. A case needs a "prompt".'
        )
        return CaseFile((), (Problem(source=source(path), message=message, severity="warning"),))
    inputs: set[Path] = set()
    cases: list[tuple[Path | None, Case]] = []
    used_ids: set[str] = set()
    for number, entry in enumerate(entries, 1):
        node, own_log = entry.node, Diagnostics()
        skill = resolver.of_case(node, entry.headings, own_log)
        context = ParseContext(path, skill, own_log, inputs)
        default_id = path.stem if len(entries) == 1 else f"{path.stem}-{number}"
        case = read_case(node, default_id, context)
        if case.id in used_ids and entry.group:
            case = case.model_copy(update={"id": f"{entry.group}-{case.id}"})
        used_ids.add(case.id)
        cases.append((context.skill, case))
    return CaseFile(tuple(cases), log.problems, frozenset(inputs))


def _parse(path: Path) -> list[Node]:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return read_documents(path)
    from skill_eval.formats.evals_json.spreadsheet import read_table  # Few suites have one.

    return [read_table(path)]


def _as_data(possible_cases: list[Node]) -> CaseFile:
    """No cases, and a warning if any entry looks like one."""
    if not possible_cases:
        return CaseFile(())
    message = (
        'this is taken as data and does not run. A case needs a "prompt" with "criteria" or "checks". '
        'If it is data, move it into a "fixtures" folder.'
    )
    return CaseFile((), (Problem(source=possible_cases[0].source, message=message, severity="warning"),))
