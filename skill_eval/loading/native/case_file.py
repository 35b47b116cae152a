"""Finds the cases in one file: one case, a list, several documents, or lists under keys."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading.format import unreadable
from skill_eval.loading.native import aliases, resemblance
from skill_eval.loading.native.case import read_case
from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.native.skill_lookup import Owners
from skill_eval.loading.reading import Diagnostics, Fields, Node, read_documents, source
from skill_eval.models.base import Problem
from skill_eval.models.spelling import canonical, nearest
from skill_eval.models.suite import Case

_SHARED = frozenset(
    """activation allowed_tools disallowed_tools env expect_skill files fixture judge_model max_turns mocks
    permission_mode requires setup system_prompt tags teardown timeout trials""".split()  # noqa: SIM905
)
"""Fields that a file may give once, for all of its cases."""
_LABELS = ("skill", "suite", "name", "version", "schema", "schema_version", "notes")
_CASE_FIELDS = ("prompt", "prompt_file", "criteria", "checks", "grading", "expect_skill", "expected_output")


@dataclass(frozen=True)
class CaseFile:
    cases: tuple[tuple[Path | None, Case], ...]
    """Each with the folder of its skill."""
    problems: tuple[Problem, ...] = ()
    inputs: frozenset[Path] = frozenset()
    """Files that its cases copy, run or read."""


@dataclass(frozen=True)
class _Entry:
    node: Node
    group: str = ""
    """The key of its list, if that is not the file's main one."""
    shared: dict[str, Node] = field(default_factory=dict)
    headings: tuple[str, ...] = ()
    """What stands above it and may be the name of a skill, nearest first."""


def read_case_file(path: Path, owners: Owners, *, may_be_data: bool = False) -> CaseFile:
    log = Diagnostics()
    try:
        roots = read_documents(path)
        entries = [entry for root in roots for entry in _entries(root, log)]
    except InputError as error:
        if may_be_data and not resemblance.was_meant_as_cases(path):
            return CaseFile(())
        return CaseFile(((owners.of_file(path), unreadable(path.stem, path, error.problems)),))
    if may_be_data and not any(resemblance.is_surely_a_case(_inherit(entry)) for entry in entries):
        doubtful = [entry.node for entry in entries if resemblance.may_be_a_case(_inherit(entry))]
        if not (doubtful and aliases.EVAL_FILE.fullmatch(path.name)):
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
        node, own_log = _inherit(entry), Diagnostics()
        place = ParseContext(path, owners.of_case(node, entry.headings, own_log), inputs, own_log)
        case = read_case(node, path.stem if len(entries) == 1 else f"{path.stem}-{number}", place)
        if case.id in taken and entry.group:
            case = case.model_copy(update={"id": f"{entry.group}-{case.id}"})
        taken.add(case.id)
        cases.append((place.skill, case))
    return CaseFile(tuple(cases), log.problems, frozenset(inputs))


def _as_data(doubtful: list[Node]) -> CaseFile:
    if not doubtful:
        return CaseFile(())
    message = (
        'this is taken as data and does not run. A case needs a "prompt" with "criteria" or "checks". '
        'If it is data, move it into a "fixtures" folder.'
    )
    return CaseFile((), (Problem(source=doubtful[0].source, message=message, severity="warning"),))


def _has_prompt(node: Node) -> bool:
    return any(
        aliases.case_field(key) in ("prompt", "prompt_file") and not value.mapping
        for key, value in node.mapping.items()
    )


def _is_case(node: Node) -> bool:
    """Whether it was meant as one, however badly."""
    names = [aliases.case_field(key) for key in node.mapping]
    return any(name in _CASE_FIELDS for name in names) or any(nearest(name, _CASE_FIELDS) for name in names)


def _entries(root: Node, log: Diagnostics) -> list[_Entry]:
    if root.entries and all(each.is_scalar for each in root.entries):
        raise root.error('this is not a case. A case is a mapping of fields, starting with "prompt:".')
    if isinstance(root.value, list):
        return [_Entry(each) for each in root.value] if any(map(_is_case, root.value)) else []
    lists = {key: found for key, node in root.mapping.items() if (found := list(_listed(key, node)))}
    if _has_prompt(root) and not any(canonical(key) in aliases.CASE_LISTS for key in lists):
        return [_Entry(root)]
    if not lists:
        return [_Entry(root)] if _is_case(root) else []
    shared = _shared_fields(root, set(lists), log)
    titles = tuple(
        str(node.value) for key, node in root.mapping.items() if aliases.case_field(key) == "skill"
    )
    entries = (entry for found in lists.values() for entry in found)
    return [replace(entry, shared=shared, headings=entry.headings + titles) for entry in entries]


def _listed(key: str, node: Node, above: str = "") -> Iterator[_Entry]:
    """The cases under one key of a file, or under the keys of a section such as `trigger_tests`."""
    name = canonical(key)
    is_main = name in aliases.CASE_LISTS
    is_about_triggers = "trigger" in above or "trigger" in node.document.path.name
    triggers = aliases.TRIGGER_LISTS | (aliases.LOOSE_TRIGGER_LISTS if is_about_triggers else {})
    if name in triggers and isinstance(node.value, list):
        yield from (_Entry(_query(each, triggers[name]), name) for each in node.value)
    elif isinstance(node.value, list):
        holds_cases = any(map(_is_case if is_main else _has_prompt, node.value))
        if holds_cases and aliases.case_field(key) not in _CASE_FIELDS:
            yield from (_Entry(each, "" if is_main else name) for each in node.value)
    elif is_main and _has_prompt(node):
        yield _Entry(node)
    elif name != "defaults":
        yield from (replace(each, headings=(*each.headings, key)) for each in _section(name, node))


def _section(name: str, node: Node) -> Iterator[_Entry]:
    for key, value in node.mapping.items():
        if name in aliases.CASE_LISTS and _has_prompt(value):
            yield _Entry(_with(value, id=Node(key, value.document, value.line, key="id")))
        elif isinstance(value.value, list) or name == "skills":
            yield from _listed(key, value, name)


def _query(node: Node, expected: bool) -> Node:
    answer = Node(str(expected).lower(), node.document, node.line, bare=True, key="should_trigger")
    if _has_prompt(node):
        return _with(node, should_trigger=answer)
    return Node({"query": node, "should_trigger": answer}, node.document, node.line)


def _with(node: Node, **defaults: Node) -> Node:
    own = set(map(aliases.case_field, node.mapping))
    return replace(
        node,
        value={key: value for key, value in defaults.items() if aliases.case_field(key) not in own}
        | node.mapping,
    )


def _inherit(entry: _Entry) -> Node:
    return _with(entry.node, **entry.shared) if entry.shared and entry.node.mapping else entry.node


def _shared_fields(root: Node, lists: set[str], log: Diagnostics) -> dict[str, Node]:
    """What the file gives beside its lists. A field that would change the test goes to each case to be refused."""
    rest = {
        key: node
        for key, node in root.mapping.items()
        if key not in lists and not key.startswith("_") and (node.entries or key not in aliases.TRIGGER_LISTS)
    }
    fields = Fields(replace(root, value=rest), log, aliases.CASE)
    fields.skip(*_LABELS, *aliases.CASE_LISTS)
    shared = {
        node.key: node for name in (*sorted(_SHARED), *aliases.UNSUPPORTED) for node in fields.spellings(name)
    }
    shared |= fields.section("defaults").node.mapping
    fields.finish()
    return shared
