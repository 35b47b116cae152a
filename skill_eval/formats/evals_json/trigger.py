"""Whether a case expects its skill to load, in each of the ways that files say so."""

import re

from skill_eval.formats.evals_json.spellings import case_field
from skill_eval.loading import skill_lookup
from skill_eval.loading.native.context import ParseContext
from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical, parse_flag

_VERDICT = re.compile(r"(?:should_)?(no_|not_|non_)?(?:trigger|triggered|activate|invoked?)")


def translate_trigger(case: Node, context: ParseContext) -> Node:
    """The case with one `expect_skill` in place of all that it says of its trigger."""
    case, implied = _split_from_criteria(case, context)
    stated: list[Node] = []
    names = [implied] if implied else []
    others = {}
    for key, node in case.mapping.items():
        field = case_field(key)
        if field == "expect_skill" and not node.is_null:
            stated.append(node)
        elif field == "expected_skill" or (key == "expect_skill" and node.value == "null"):
            names.append(node)
        elif field != "expect_skill":
            others[key] = node

    for other in stated[1:]:
        if other.data() != stated[0].data():
            context.log.error(other, f'"{other.key}" and "{stated[0].key}" are the same field. Keep one.')
    with context.log.catching():
        if stated and not _is_known_answer(stated[0], context):
            others["expect_skill"] = stated[0]  # "any", or else a mistake for the parser to report.
        elif nodes := stated or names:
            others["expect_skill"] = nodes[0].with_text(str(_includes_this_skill(nodes[0], context)))
    return case.with_fields(**others)


def _split_from_criteria(case: Node, context: ParseContext) -> tuple[Node, Node | None]:
    """The case less a trigger that stands among its criteria, as in `expect: no-trigger`, and that trigger."""
    for key, value in case.mapping.items():
        if key != "trigger" and not (key.startswith("expect") and case_field(key) == "criteria"):
            continue
        if value.is_scalar and _is_trigger(value, context):
            return case.without(key), value
        for inner in value.mapping:
            if case_field(inner) == "expect_skill":
                return case.with_fields(**case.mapping | {key: value.without(inner)}), value.mapping[inner]
    return case, None


def _is_trigger(node: Node, context: ParseContext) -> bool:
    """In a trigger set, any one word is the name of the skill that should load."""
    word = node.text
    if node.key == "trigger" and parse_flag(word) is not None:
        return True
    if (node.bare and word in ("true", "false")) or _VERDICT.fullmatch(canonical(word)):
        return True
    is_a_word = re.fullmatch(r"[\w:/.-]+", word, re.ASCII) is not None
    return is_a_word and ("trigger" in context.file.name or skill_lookup.is_called(context.skill, word))


def _is_known_answer(node: Node, context: ParseContext) -> bool:
    """A name counts only if there is such a skill, or a slip for "true" would expect the opposite."""
    word = node.text.strip() if node.is_scalar else ""
    if word in ("", "any"):
        return False
    if _parse_answer(word) is not None or skill_lookup.is_called(context.skill, word):
        return True
    return skill_lookup.find(word, context.folder) is not None


def _parse_answer(word: str) -> bool | None:
    if verdict := _VERDICT.fullmatch(canonical(word)):
        return not verdict[1]
    return False if word.lower() in ("none", "") else parse_flag(word)


def _includes_this_skill(node: Node, context: ParseContext) -> bool:
    names = [name.strip() for name in node.texts] or [""]
    answer = _parse_answer(names[0])
    if answer is not None:
        return answer
    if context.skill is None or any(skill_lookup.is_called(context.skill, name) for name in names):
        return True
    message = (
        f'"{names[0]}" is another skill, so the case expects that {context.skill.name} does not trigger.'
    )
    context.log.warn(node, message)
    return False
