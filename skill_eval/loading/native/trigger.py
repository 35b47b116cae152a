"""Whether a case expects its skill to load, in each of the ways that files say so."""

import re
from dataclasses import replace

from skill_eval.loading.native import aliases, skill_lookup
from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.reading import Fields, Node, read
from skill_eval.models.spelling import canonical

_VERDICT = re.compile(r"(?:should_)?(no_|not_|non_)?(?:trigger|triggered|activate|invoked?)")


def split_trigger(case: Node, place: ParseContext) -> tuple[Node, Node | None]:
    """The case less a trigger that stands among its criteria, as in `expect: no-trigger`, and that trigger."""
    for key, value in case.mapping.items():
        if key != "trigger" and not (key.startswith("expect") and aliases.case_field(key) == "criteria"):
            continue
        if value.is_scalar and _is_trigger(value, place):
            return _without(case, key), value
        if inner := next(
            (each for each in value.mapping if aliases.case_field(each) == "expect_skill"), None
        ):
            return replace(case, value=case.mapping | {key: _without(value, inner)}), value.mapping[inner]
    return case, None


def read_trigger(fields: Fields, implied: Node | None, place: ParseContext) -> dict[str, bool | None]:
    """`expect_skill`, if the case states it."""
    nulls = (node for node in fields.spellings("expect_skill", keep_null=True) if node.value == "null")
    named = [*filter(None, [implied]), *fields.spellings("expected_skill", keep_null=True)]
    named += (node for node in nulls if node.key == "expect_skill")
    with place.log.catching():
        if node := fields.at("expect_skill"):
            return {"expect_skill": None if node.value == "any" else _stated(node, place)}
        if named:
            return {"expect_skill": _includes_this_skill(named[0], place)}
    return {}


def _without(node: Node, key: str) -> Node:
    return replace(node, value={name: value for name, value in node.mapping.items() if name != key})


def _answer(word: str) -> bool | None:
    if verdict := _VERDICT.fullmatch(canonical(word)):
        return not verdict[1]
    return False if word.lower() in ("none", "") else read.FLAGS.get(word.lower())


def _is_trigger(node: Node, place: ParseContext) -> bool:
    """In a trigger set, any one word is the name of the skill that should load."""
    word = read.text(node)
    if (node.bare and word in ("true", "false")) or _VERDICT.fullmatch(canonical(word)):
        return True
    is_a_word = re.fullmatch(r"[\w:/.-]+", word, re.ASCII) is not None
    return is_a_word and ("trigger" in place.file.name or skill_lookup.is_called(place.skill, word))


def _stated(node: Node, place: ParseContext) -> bool:
    """A name counts only if there is such a skill, or a slip for "true" would expect the opposite."""
    word = node.value.strip() if isinstance(node.value, str) else ""
    if word and (
        _answer(word) is not None
        or skill_lookup.is_called(place.skill, word)
        or skill_lookup.find(word, place.file.parent)
    ):
        return _includes_this_skill(node, place)
    raise read.wrong(node, "true or false")


def _includes_this_skill(node: Node, place: ParseContext) -> bool:
    names = [name.strip() for name in read.texts(node)] or [""]
    if (answer := _answer(names[0])) is not None:
        return answer
    if place.skill is None or any(skill_lookup.is_called(place.skill, name) for name in names):
        return True
    message = f'"{names[0]}" is another skill, so the case expects that {place.skill.name} does not trigger.'
    place.log.warn(node, message)
    return False
