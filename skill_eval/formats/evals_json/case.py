"""One case in any dialect: its keys are translated, and then its dialect's defaults fill the gaps."""

import re
from functools import partial
from typing import Any, TypeVar

from skill_eval.formats.evals_json.assertions import translate_assertions
from skill_eval.formats.evals_json.sections import flatten
from skill_eval.formats.evals_json.spellings import (
    CASE,
    GRADED,
    KNOWN_FIELDS,
    UNSUPPORTED,
    case_field,
    is_known_field,
)
from skill_eval.formats.evals_json.trigger import translate_trigger
from skill_eval.loading.file_names import TABLE_SUFFIXES
from skill_eval.loading.native import case as native
from skill_eval.loading.native.context import ParseContext
from skill_eval.models.case import Case, Variant
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical, nearest
from skill_eval.models.workspace_config import list_files
from skill_eval.settings import Settings

HasFiles = TypeVar("HasFiles", Case, Variant)

# These dialects have no time limit of their own, and real skills take minutes.
_TIMEOUT_S = 600.0
EVAL_DEFAULTS = Settings.model_construct(
    activation="forced", baseline=True, permission_mode="acceptEdits", timeout=_TIMEOUT_S
)
_EVAL_OF_TRIGGERING = EVAL_DEFAULTS.model_copy(update={"activation": "natural"})
_TRIGGER_QUERY = Settings.model_construct(
    activation="natural", trials=3, permission_mode="acceptEdits", timeout=_TIMEOUT_S
)
_LONGEST_NAME = 60
_COMMAND = re.compile(
    r"\s*(\.{0,2}/|\$|\w+=|(bash|cat|cd|chmod|cp"
    r"|echo|git|ln|mkdir|mv|node|np[mx]|pip3?|printf|python3?|rm|sh|touch|uv) )"
)


def read_case(node: Node, default_id: str, context: ParseContext) -> Case:
    """Never raises: what is wrong is in the case's own problems."""
    is_json = context.file.name.lower().endswith((".json", ".jsonl", *TABLE_SUFFIXES))
    context.skill_first = is_json
    context.translate_assertions = partial(translate_assertions, context=context, is_json=is_json)
    translated = _translate(node, context, is_json) if node.mapping else node
    case = native.read_case(translated, default_id, context)

    defaults: dict[str, Any] = {}
    is_named_by_file = default_id == context.file.stem and not is_json
    if is_named_by_file and case.name != default_id:
        defaults["name"] = default_id
    states_trigger = translated.get("expect_skill") is not None
    is_native = not is_json and "expect_skill" in map(canonical, node.mapping)
    if states_trigger and not case.all_assertions and not is_native:
        defaults |= _trigger_query_defaults(case.prompt or default_id)
    elif is_json:
        defaults |= {
            "defaults": _EVAL_OF_TRIGGERING if states_trigger else EVAL_DEFAULTS,
            "wants_shell": "auto",
        }
    if gaps := {name: value for name, value in defaults.items() if not translated.get(name)}:
        case = case.model_copy(update=gaps)
    if is_json:
        case = _name_files(case).model_copy(update={"variants": tuple(map(_name_files, case.variants))})
    return case


def _trigger_query_defaults(prompt: str) -> dict[str, Any]:
    name = " ".join(prompt.split())
    if len(name) > _LONGEST_NAME:
        name = name[: _LONGEST_NAME - 3] + "..."
    return {"name": name, "defaults": _TRIGGER_QUERY, "min_pass_share": 0.5, "wants_shell": "auto"}


def _name_files(owner: HasFiles) -> HasFiles:
    """In these dialects the agent is told of its input files."""
    files = tuple(
        file if "named" in file.model_fields_set else file.model_copy(update={"named": True})
        for file in owner.workspace.files
    )
    return owner.model_copy(update={"files": files})


def _translate(node: Node, context: ParseContext, is_json: bool) -> Node:
    node = translate_trigger(_without_blanks(flatten(node)), context)
    node = translate_assertions(node, context, is_json)
    fields = _rename(node, context.log)
    _translate_threshold(fields, context.log)
    if kind := fields.pop("type", None):
        fields.setdefault("category", kind)
    _remove_unsupported(fields, context.log)
    _report_graded_metadata(node, context.log)
    if is_json:
        _remove_prose_commands(fields, context.log)
    return node.with_fields(**fields)


def _without_blanks(node: Node) -> Node:
    """Generated files often fill every field, the unused ones with ""."""
    fields = {}
    for key, value in node.mapping.items():
        is_blank = value.value == "" and not value.bare
        if not is_blank or case_field(key) in ("prompt", "allowed_tools", "expected_skill"):
            fields[key] = value
    return node.with_fields(**fields)


def _rename(node: Node, log: Diagnostics) -> dict[str, Node]:
    """The fields by their native names. Each node keeps the key that the file used, for messages."""
    fields: dict[str, Node] = {}
    for key, value in node.mapping.items():
        name = case_field(key)
        if key.startswith("_") or (value.is_null and is_known_field(key)):
            continue
        if not is_known_field(key):
            meant = nearest(key, KNOWN_FIELDS + list(CASE))
            if meant and meant not in native.CaseEntry.file_keys():
                log.error(value, f'unknown field "{key}". Did you mean "{meant}"?')
            else:
                fields[key] = value
        elif name not in fields:
            fields[name] = value
        elif name == "tags":
            fields[name] = value.with_entries(*fields[name].entries, *value.entries)
        elif name == "files":
            fields[name] = value.with_entries(*list_files(fields[name]), *list_files(value))
        elif name not in ("id", "name", "notes", "skill") and value.data() != fields[name].data():
            log.error(value, f'"{key}" and "{fields[name].key}" are the same field. Keep one.')
    return fields


def _translate_threshold(fields: dict[str, Node], log: Diagnostics) -> None:
    """One dialect's threshold is over repeats, and the others' over a score."""
    threshold = fields.pop("threshold", None)
    if threshold is None:
        return
    if "trials" not in fields:
        fields.setdefault("pass_threshold", threshold)
        return
    fields.setdefault("min_pass_share", threshold)
    log.warn(
        threshold,
        f'beside "{fields["trials"].key}", "{threshold.key}" is the share of trials that must pass, and no longer '
        'the score that a trial needs. Write "min_pass_share" for the first, or "pass_threshold" for the second.',
    )


def _remove_unsupported(fields: dict[str, Node], log: Diagnostics) -> None:
    for name, fix in UNSUPPORTED.items():
        node = fields.pop(name, None)
        if node and node.data():
            log.error(node, f'"{node.key}" is not supported, and changes the test. {fix}.')
    skills = fields.pop("skills", None)
    if skills and len(skills.entries) > 1:
        log.warn(skills, "only the skill under test is installed. Give --siblings for its neighbours.")
    if mode := fields.pop("mode", None):  # A label in many files, and no slip for "model".
        log.warn(mode, 'unknown field "mode" has no effect. Remove it, or make it a comment.')


def _report_graded_metadata(case: Node, log: Diagnostics) -> None:
    metadata = case.mapping.get("metadata")
    if not metadata:
        return
    for key, node in metadata.mapping.items():
        if case_field(key) in GRADED and node.value:
            log.warn_ungraded(
                node, key, f'"{key}" is not graded under "metadata". Make it a field of the case.'
            )


def _remove_prose_commands(fields: dict[str, Node], log: Diagnostics) -> None:
    """In JSON, `setup` often describes a situation for a person to arrange."""
    for name in fields.keys() & {"setup", "teardown"}:
        for entry in fields[name].entries:
            if entry.is_scalar and not _COMMAND.match(entry.text):
                fix = 'Write a shell command ("sh -c ..." marks one), or give a "fixture".'
                log.error(
                    entry,
                    f'"{entry.key}" reads as a description, which cannot be run, and changes the test. {fix}',
                )
                fields.pop(name, None)
