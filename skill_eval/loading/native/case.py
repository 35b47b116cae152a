"""One case, in any dialect."""

from dataclasses import replace
from typing import Any, get_args

from skill_eval.loading.native import aliases
from skill_eval.loading.native.assertions import read_assertions
from skill_eval.loading.native.conditions import read_conditions
from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.native.stage import read_stage
from skill_eval.loading.native.trigger import read_trigger, split_trigger
from skill_eval.loading.native.variants import read_variants
from skill_eval.loading.reading import Fields, Node, existing, read
from skill_eval.loading.skill import read_skill
from skill_eval.models.assertion import Assertion
from skill_eval.models.config import PluginPart
from skill_eval.models.spelling import canonical
from skill_eval.models.suite import Case
from skill_eval.settings import Settings

NOTHING_TO_GRADE = "the case has nothing to grade. Add criteria or checks, or state expect_skill."

# These dialects have no time limit of their own, and real skills take minutes.
_TIMEOUT_S = 600.0
_EVAL = Settings.model_construct(
    activation="forced", baseline=True, permission_mode="acceptEdits", timeout=_TIMEOUT_S
)
_EVAL_OF_TRIGGERING = _EVAL.model_copy(update={"activation": "natural"})
_TRIGGER_QUERY = Settings.model_construct(
    activation="natural", trials=3, permission_mode="acceptEdits", timeout=_TIMEOUT_S
)
_LONGEST_NAME = 60
_PLAIN: dict[str, read.Reader[Any]] = {
    "category": read.words,
    "required": read.flag,
    "serial": read.flag,
    "requires": read.names,
    "timeout": read.duration,
    "activation": read.choice("natural", "forced"),
    "trials": read.integer(1, 1000),
    "pass_threshold": read.share,
    "min_pass_share": read.share,
    "network": read.names,
    "ignore": read.labels,
    "read_only_dirs": read.each(existing("folder")),
    "history": existing("file"),
    "plugin_parts": read.each(read.choice(*get_args(PluginPart))),
}


def read_case(node: Node, default_id: str, place: ParseContext) -> Case:
    """Never raises: what is wrong is in the case's own problems."""
    rest, trigger = split_trigger(_without_blanks(node), place)
    fields = Fields(rest, place.log, aliases.CASE)
    grading = fields.section("grading", {"criteria": "rubric", "threshold": "pass_threshold"})
    place.prompt = _prompt(fields, place)
    given = _labels(fields) | fields.given(_PLAIN) | grading.given({"pass_threshold": read.share})
    given |= read_conditions(fields, place) | read_trigger(fields, trigger, place)
    given |= read_stage(fields, place)
    assertions = read_assertions(fields, grading, place)
    if variants := fields.at("variants"):
        with place.log.catching():
            given["variants"] = read_variants(
                variants, read_skill(place.skill) if place.skill else None, place.log, place
            )
    _report_the_rest(fields, grading)
    graded = (*assertions, *(each for own in given.get("variants", ()) for each in own.assertions or ()))
    if not (
        place.log.has_errors or given.get("expect_skill") is not None or any(each.weight for each in graded)
    ):
        place.log.error(node, NOTHING_TO_GRADE)
    defaults = _defaults(node, default_id, place, given, graded)
    return Case(
        source=node.source,
        prompt=place.prompt,
        assertions=assertions,
        problems=place.log.problems,
        **defaults | given,
    )


def _without_blanks(node: Node) -> Node:
    """Generated files often fill every field, the unused ones with ""."""
    blank = {key for key, value in node.mapping.items() if value.value == "" and not value.bare}
    blank = {
        key for key in blank if aliases.case_field(key) not in ("prompt", "allowed_tools", "expected_skill")
    }
    return (
        replace(node, value={key: node.mapping[key] for key in node.mapping if key not in blank})
        if blank
        else node
    )


def _defaults(
    node: Node, default_id: str, place: ParseContext, given: dict[str, Any], assertions: tuple[Assertion, ...]
) -> dict[str, Any]:
    """What the case's dialect does when the case says nothing."""
    is_whole_file = default_id == place.file.stem and not place.is_json
    names = {"id": default_id, "name": default_id if is_whole_file else given.get("id", default_id)}
    is_stated = "expect_skill" in given
    is_native = not place.is_json and "expect_skill" in map(canonical, node.mapping)
    if is_stated and not assertions and not is_native:
        name = " ".join(place.prompt.split()) or default_id
        name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."
        return names | {
            "name": name,
            "defaults": _TRIGGER_QUERY,
            "min_pass_share": 0.5,
            "wants_shell": "auto",
        }
    if not place.is_json:
        return names
    return names | {"defaults": _EVAL_OF_TRIGGERING if is_stated else _EVAL, "wants_shell": "auto"}


def _prompt(fields: Fields, place: ParseContext) -> str:
    if node := fields.at("prompt_file"):
        if "prompt" in fields:
            place.log.error(node, 'a case takes "prompt" or "prompt_file", not both. Remove one.')
        return fields.get("prompt_file", lambda node: read.prompt(_file_node(node, place)), "")
    if node := fields.at("prompt"):
        place.log.warn_if_cut(node)
    return fields.need("prompt", read.prompt, "")


def _file_node(node: Node, place: ParseContext) -> Node:
    return Node(place.read_text(node), node.document, node.line, key=node.key)


def _labels(fields: Fields) -> dict[str, Any]:
    tags: list[str] = []
    names = {name: found[0] for name in ("id", "name") if (found := fields.spellings(name))}
    for node in fields.spellings("tags"):
        with fields.log.catching():
            tags += read.labels(node)
    # One dialect's threshold is over repeats, and the others' over a score.
    share = "min_pass_share" if "trials" in fields else "pass_threshold"
    given = {"category": fields.get("type", read.text), share: fields.get("threshold", read.share)}
    given |= Fields(replace(fields.node, value=names), fields.log).given(dict.fromkeys(names, read.words))
    return {name: value for name, value in given.items() if value is not None} | {
        "tags": tuple(dict.fromkeys(tags))
    }


def _report_the_rest(fields: Fields, grading: Fields) -> None:
    for name, node in fields.given(dict.fromkeys(aliases.UNSUPPORTED, lambda node: node)).items():
        if node.data():
            fields.log.error(
                node, f'"{node.key}" is not supported, and changes the test. {aliases.UNSUPPORTED[name]}.'
            )
    if (skills := fields.at("skills")) and len(skills.entries) > 1:
        fields.log.warn(skills, "only the skill under test is installed. Give --siblings for its neighbours.")
    if mode := fields.at("mode"):  # A label in many files, and no slip for "model".
        fields.log.warn(mode, 'unknown field "mode" has no effect. Remove it, or make it a comment.')
    fields.skip("notes", "skill", *(key for key in fields.node.mapping if key.startswith("_")))
    fields.finish()
    grading.finish()
