"""Finds the cases in a document: one case, a list, or lists under keys and in groups."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from skill_eval.formats.evals_json.sections import flatten
from skill_eval.formats.evals_json.spellings import (
    CASE,
    CASE_LISTS,
    GRADED,
    LOOSE_PROMPT,
    UNSUPPORTED,
    case_field,
    trigger_list_answer,
)
from skill_eval.loading import skill_lookup
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_model import report_unknown_key
from skill_eval.models.spelling import canonical, nearest

_SHARED = frozenset(
    """activation allowed_tools disallowed_tools env expect_skill files fixture judge_model max_turns mocks
    permission_mode requires setup system_prompt tags teardown timeout trials""".split()  # noqa: SIM905
)
"""Fields that a file may give once, for all of its cases."""
_LABELS = ("skill", "suite", "id", "name", "category", "version", "schema", "schema_version", "notes")
_CASE_FIELDS = ("prompt", "prompt_file", "criteria", "checks", "grading", "expect_skill", "expected_output")


@dataclass(frozen=True)
class CaseNode:
    node: Node
    group: str = ""
    """The key of its list, if that is not the file's main one."""
    headings: tuple[str, ...] = ()
    """What stands above it and may be the name of a skill, nearest first."""


def find_entries(root: Node, log: Diagnostics) -> list[CaseNode]:
    """The cases in a document, each with the fields that the file gives for all of them."""
    if root.entries and all(each.is_scalar for each in root.entries):
        raise root.error('this is not a case. A case is a mapping of fields, starting with "prompt:".')
    path = root.document.path
    finder = _Finder(log, "trigger" in path.name.lower() or "trigger" in path.parent.name.lower())
    if isinstance(root.value, list):
        return finder.in_list(root, "", is_main=True)
    if _has_prompt(root) and not any(canonical(key) in CASE_LISTS for key in root.mapping):
        return [CaseNode(root)]
    return finder.in_mapping(root) or ([CaseNode(root)] if _is_case(root) else [])


@dataclass(frozen=True)
class _Finder:
    log: Diagnostics
    is_about_triggers: bool
    """Here a list named `negative` holds prompts. Elsewhere it may be part of a rubric."""

    def in_mapping(self, mapping: Node, name: str = "") -> list[CaseNode]:
        """The cases under the keys of a file, a group or a section. Its other keys are shared or reported."""
        has_trigger_list = any(trigger_list_answer(key) is not None for key in mapping.mapping)
        finder = replace(self, is_about_triggers=True) if has_trigger_list or "trigger" in name else self
        lists = {}
        for key, node in mapping.mapping.items():
            if found := list(finder._under(key, node, is_id=name in CASE_LISTS)):
                lists[key] = found
        if not lists:
            return []
        shared = _shared_fields(mapping.without(*lists), self.log)
        titles = tuple(str(node.value) for key, node in mapping.mapping.items() if case_field(key) == "skill")
        entries = []
        for found in lists.values():
            for each in found:
                entries.append(
                    CaseNode(_with_defaults(each.node, **shared), each.group, each.headings + titles)
                )
        return entries

    def in_list(self, node: Node, group: str, *, is_main: bool) -> list[CaseNode]:
        """Once one entry is a case, so is any other that is no group, and it is reported if it is broken."""
        entries: list[CaseNode] = []
        holds_cases = False
        for each in node.entries:
            if not _has_prompt(each) and (grouped := self._in_group(each)):
                entries += grouped
                holds_cases = True
                continue
            case = _with_prompt(each)
            entries.append(CaseNode(case, group))
            if not holds_cases:
                is_clear = _has_prompt(each) or (_has_prompt(case) and _states_outcome(case))
                holds_cases = is_clear or (is_main and _is_case(each))
        return entries if holds_cases else []

    def _in_group(self, group: Node) -> list[CaseNode]:
        """An entry such as `{skill: a, queries: [...]}`."""
        skill = {key: node for key, node in group.mapping.items() if case_field(key) == "skill"}
        name = group.get("name", "id")
        headings = (name.text,) if name and name.is_scalar else ()
        entries = []
        for each in self.in_mapping(group):
            entries.append(CaseNode(_with_defaults(each.node, **skill), each.group, each.headings + headings))
        return entries

    def _under(self, key: str, node: Node, *, is_id: bool) -> Iterator[CaseNode]:
        name = canonical(key)
        is_main = name in CASE_LISTS
        if node.is_scalar or name == "defaults":
            return
        if is_id and _has_prompt(node):
            yield CaseNode(_with_defaults(node, id=Node(key, node.document, node.line, key="id")))
        elif is_main and _has_prompt(node):
            yield CaseNode(node)
        elif node.mapping:
            if case_field(key) not in ("notes", *_SHARED - {"expect_skill"}):
                yield from (
                    replace(each, headings=(*each.headings, key)) for each in self.in_mapping(node, name)
                )
        elif (answer := self._answer_for(key, node)) is not None:
            yield from (CaseNode(_trigger_case(each, answer), name) for each in node.entries)
        elif self._is_named_for_skill(key, node):
            skill = node.with_text(key)
            yield from (
                CaseNode(_with_defaults(_trigger_case(each, True), skill=skill)) for each in node.entries
            )
        elif case_field(key) not in _CASE_FIELDS:
            yield from self.in_list(node, "" if is_main else name, is_main=is_main)

    def _is_named_for_skill(self, key: str, node: Node) -> bool:
        is_plain = self.is_about_triggers and all(each.is_scalar for each in node.entries)
        return is_plain and skill_lookup.named(key, node.document.path.parent) is not None

    def _answer_for(self, key: str, node: Node) -> bool | None:
        """Whether the list's prompts should trigger the skill. None if it is no list of trigger prompts."""
        if (answer := trigger_list_answer(key)) is not None:
            return answer
        if not self.is_about_triggers:
            return None
        if canonical(key) in ("queries", "prompts", "triggers"):
            return True if all(each.is_scalar for each in node.entries) else None
        return trigger_list_answer(key, loosely=True)


def _has_prompt(node: Node) -> bool:
    return any(
        case_field(key) in ("prompt", "prompt_file") and not value.mapping
        for key, value in node.mapping.items()
    )


def _states_outcome(node: Node) -> bool:
    return any(
        case_field(key) in (*GRADED, "expect_skill", "expected_skill", "trigger") for key in node.mapping
    )


def _is_case(node: Node) -> bool:
    """Whether it was meant as a case, even one with misspelled fields."""
    names = [case_field(key) for key in flatten(node).mapping] if node.mapping else []
    return any(name in _CASE_FIELDS for name in names) or any(nearest(name, _CASE_FIELDS) for name in names)


def _with_prompt(case: Node) -> Node:
    """A case that has no prompt under any of its usual names may have one under a vaguer name, such as `text`."""
    if _has_prompt(case):
        return case
    for key, node in case.mapping.items():
        if node.is_scalar and LOOSE_PROMPT.fullmatch(canonical(key)):
            return replace(case, value=case.without(key).mapping | {"prompt": node})
    return case


def _trigger_case(node: Node, expected: bool) -> Node:
    """An entry of a list such as `should_trigger`, which may be a query alone."""
    answer = Node(str(expected).lower(), node.document, node.line, bare=True, key="should_trigger")
    case = _with_prompt(node)
    if _has_prompt(case):
        return _with_defaults(case, should_trigger=answer)
    return Node({"query": node, "should_trigger": answer}, node.document, node.line)


def _with_defaults(case: Node, /, **defaults: Node) -> Node:
    """The case, with those of `defaults` that it does not give under any spelling."""
    if not (case.mapping and defaults):
        return case
    own = set(map(case_field, case.mapping))
    missing = {key: value for key, value in defaults.items() if case_field(key) not in own}
    return replace(case, value=missing | case.mapping)


def _shared_fields(beside: Node, log: Diagnostics) -> dict[str, Node]:
    """The fields beside the lists of cases. An unsupported one is passed on too, so that each case reports it."""
    inherited = {*_SHARED, *UNSUPPORTED}
    known = {*inherited, *_LABELS, *CASE_LISTS, "defaults"}
    shared = {}
    for key, node in beside.mapping.items():
        if not (node.entries or trigger_list_answer(key, loosely=True) is None):
            continue
        if case_field(key) in inherited and not node.is_null:
            shared[key] = node
        elif case_field(key) in CASE_LISTS and node.value and not node.is_scalar:
            log.warn_ungraded(
                node, key, f'no entry of "{key}" has a "prompt", so none is run. Give each one.'
            )
        elif not (case_field(key) in known or key.startswith("_")):
            others = [spelling for spelling, name in CASE.items() if name in known]
            report_unknown_key(key, node, sorted(known - {"id"}) + others, log)
    if defaults := beside.get("defaults"):
        if not isinstance(defaults.value, dict):
            log.note(defaults.wrong("a mapping of fields, as name: value"))
        shared |= defaults.mapping
    return shared
