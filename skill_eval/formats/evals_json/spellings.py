"""The names that dialects have for our fields and checks."""

from skill_eval.loading.native import checks
from skill_eval.models.spelling import canonical


def _table(**spellings: str) -> dict[str, str]:
    return {other: name for name, others in spellings.items() for other in others.split()}


CASE_LISTS = ("evals", "cases", "test_cases", "queries", "tests", "scenarios")
TRIGGER_LISTS = {"should_trigger": True, "should_not_trigger": False}
LOOSE_TRIGGER_LISTS = {"should": True, "positive": True, "should_not": False, "negative": False}
"""These hold prompts only in a file or a section whose name speaks of triggers."""

CASE = _table(
    prompt="input question query task user_request user_prompt user_message",
    id="eval_id case_id test_id",
    name="eval_name title",
    tags="tag split case_set pressure",
    notes="note description comment reason rationale why metadata difficulty $schema",
    criteria="assertions expectations expected expect rubric expected_behavior expected_behaviors "
    "expected_behaviour ground_truth evaluation_criteria success_criteria pass_criteria scorers must should",
    failure_conditions="anti_patterns forbidden_behavior forbidden_behaviors fail_criteria must_avoid "
    "must_not should_not",
    expected_output="expected_outcome expected_result",
    checks="assert",
    expect_skill="should_trigger expected_trigger trigger_expected expected_activation should_activate",
    expected_skill="expected_skills",
    skill="skill_name",
    files="fixtures input_files",
    timeout="timeout_seconds",
    trials="repeat runs",
    user_replies="follow_ups",
    system_prompt="append_system_prompt",
)


def case_field(key: str) -> str:
    name = canonical(key)
    return CASE.get(name, name)


CASE_CHECKS = {
    "must_include": "output_contains",
    "must_contain": "output_contains",
    "must_not_include": "output_not_contains",
    "must_not_contain": "output_not_contains",
    "must_have": "output_matches",
    "must_not_have": "output_not_matches",
}
"""Fields of a case that hold one check's operands."""

CHECK = _table(
    output_contains="contains contains_all includes must_include must_contain response_contains",
    output_not_contains="not_contains does_not_contain excludes absence must_not_include must_not_contain "
    "response_not_contains",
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
