"""The names that dialects have for our fields and checks."""

import re
from functools import lru_cache

from skill_eval.loading.native import checks
from skill_eval.loading.native.case import CaseEntry
from skill_eval.models.spelling import canonical


def _table(**spellings: str) -> dict[str, str]:
    return {other: name for name, others in spellings.items() for other in others.split()}


CASE_LISTS = ("evals", "cases", "test_cases", "queries", "tests", "scenarios")
LOOSE_PROMPT = re.compile(
    r"text|(\w+_)?(prompt|query|request|message|utterance|instruction|phrase)|(user|test)_(input|question)"
)
"""Names of the prompt in a case that has none of the usual ones."""

CASE = _table(
    prompt="input question query task user_request user_prompt user_message",
    id="eval_id case_id test_id",
    name="eval_name title",
    tags="tag split case_set pressure family",
    notes="note description comment reason rationale why metadata difficulty $schema",
    criteria="assertions expectations expected expect rubric expected_behavior expected_behaviors "
    "expected_behaviour ground_truth evaluation_criteria success_criteria pass_criteria scorers must should",
    failure_conditions="anti_patterns forbidden_behavior forbidden_behaviors fail_criteria must_avoid "
    "must_not should_not anti_expectations",
    expected_output="expected_outcome expected_result",
    checks="assert",
    expect_skill="should_trigger",
    expected_skill="expected_skills",
    skill="skill_name",
    files="fixtures input_files",
    timeout="timeout_seconds",
    trials="repeat runs",
    user_replies="follow_ups",
    system_prompt="append_system_prompt",
)


_TRIGGER = r"(trigger(s|ed|ing)?|activat(e|ed|ion)|invo(ke|ked|cation)|fire)"
_EXPECT_SKILL = re.compile(
    rf"(should|must|expect(ed|s)?)_(to_)?(skill_)?{_TRIGGER}(_skill)?|{_TRIGGER}_expected"
)
_NEGATIVE = r"not|no|non|never|anti|shouldnt|negatives?|near|false"
_POSITIVE = r"should|must|positives?|true"
_LIST_WORD = re.compile(
    rf"{_TRIGGER}|{_NEGATIVE}|{_POSITIVE}|neighbou?rs?|miss(es)?|hard|prompts|queries|cases|examples|tests|controls"
)


@lru_cache(maxsize=1024)
def case_field(key: str) -> str:
    name = canonical(key).rpartition(".")[2]
    return "expect_skill" if _EXPECT_SKILL.fullmatch(name) else CASE.get(name, name)


@lru_cache(maxsize=1024)
def trigger_list_answer(key: str, *, loosely: bool = False) -> bool | None:
    """What a list such as `should_not_trigger` expects of its prompts. None for any other name.

    `loosely`, the name need not speak of triggers, as `positive` and `near_neighbor` do not.
    """
    words = canonical(key).split("_")
    if not all(map(_LIST_WORD.fullmatch, words)):
        return None
    if not (loosely or any(re.fullmatch(_TRIGGER, word) for word in words)):
        return None
    if any(re.fullmatch(_NEGATIVE, word) for word in words):
        return False
    return True if any(re.fullmatch(_POSITIVE, word) for word in words) else None


CASE_CHECKS = {
    "must_include": "output_contains",
    "must_contain": "output_contains",
    "should_contain": "output_contains",
    "expected_contains": "output_contains",
    "should_not_contain": "output_not_contains",
    "expected_not_contains": "output_not_contains",
    "must_not_include": "output_not_contains",
    "must_not_contain": "output_not_contains",
    "must_have": "output_matches",
    "must_not_have": "output_not_matches",
}
"""Fields of a case that hold one check's operands."""
GRADED = ("criteria", "failure_conditions", "expected_output", "checks", *CASE_CHECKS)
"""The fields of a case that give it assertions."""

CHECK = _table(
    output_contains="contains contains_all includes must_include must_contain response_contains "
    "contains_string contains_text contains_literal",
    output_not_contains="not_contains does_not_contain excludes absence must_not_include must_not_contain "
    "response_not_contains contains_none not_contains_string not_contains_text",
    output_matches="regex matches regex_match must_have response_match_regex",
    output_not_matches="not_regex not_matches must_not_have",
    output_min_length="min_length response_min_length",
    output_max_length="max_length response_max_length",
    file_not_exists="file_absent",
    tool_used="tool_use tool_called",
    tool_not_used="tool_not_called",
    command="command_succeeds",
    judge="llm llm_judge llm_rubric",
)


def check_name(key: str, *, with_plugins: bool = True) -> str | None:
    return CHECK.get(canonical(key)) or checks.check_name(key, with_plugins=with_plugins)


ASSERTION = _table(
    text="check assertion criterion criteria statement expectation",
    name="label",
    value="values substring contains terms keywords",
    pattern="regex",
    path="file",
    type="kind",
    weight="points",
    negate="negated invert",
)

UNSUPPORTED = {
    "prep": 'Write it as a "setup" command or a "fixture"',
    "preconditions": 'Write them as a "setup" command or a "fixture"',
    "live_only": 'Grant the live tools in "allowed_tools" and remove it, or give "mocks"',
    "turns": 'Write the first as "prompt" and the rest as "user_replies"',
    "messages": 'Write the first as "prompt" and the rest as "user_replies"',
    "conversation": 'Write the first turn as "prompt" and the rest as "user_replies"',
    "graders": 'Write them as "criteria" and "checks"',
    "skip": "Remove it, or move the case out of the file",
    "disabled": "Remove it, or move the case out of the file",
}
"""Fields that would change the test if they were ignored, each with its fix."""

_TRANSLATED = ("type", "threshold", "mode", "skills", "failure_conditions", "expected_skill")
KNOWN_FIELDS = sorted({*CaseEntry.file_keys(), *_TRANSLATED, *UNSUPPORTED, *CASE_CHECKS})


@lru_cache(maxsize=1024)
def is_known_field(key: str) -> bool:
    return case_field(key) in KNOWN_FIELDS
