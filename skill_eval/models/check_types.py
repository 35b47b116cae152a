"""Every kind of assertion, by its name in an eval file."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.spelling import suggest
from skill_eval.plugins import Registry

CHECKS: Registry[type[Assertion]] = Registry(
    "skill_eval.checks",
    {
        "output_contains": "skill_eval.checks.output:OutputContains",
        "output_not_contains": "skill_eval.checks.output:OutputNotContains",
        "output_matches": "skill_eval.checks.output:OutputMatches",
        "output_not_matches": "skill_eval.checks.output:OutputNotMatches",
        "output_set": "skill_eval.checks.output:OutputSet",
        "output_length": "skill_eval.checks.output:OutputLength",
        "output_min_length": "skill_eval.checks.output:OutputLength",
        "output_max_length": "skill_eval.checks.output:OutputMaxLength",
        "agent_exits_ok": "skill_eval.checks.output:AgentExitsOk",
        "file_exists": "skill_eval.checks.files:FileExists",
        "file_not_exists": "skill_eval.checks.files:FileNotExists",
        "file_contains": "skill_eval.checks.files:FileContains",
        "file_not_contains": "skill_eval.checks.files:FileNotContains",
        "file_matches": "skill_eval.checks.files:FileMatches",
        "file_not_matches": "skill_eval.checks.files:FileNotMatches",
        "json_schema": "skill_eval.checks.json:JsonSchema",
        "json_value": "skill_eval.checks.json:JsonValue",
        "unchanged": "skill_eval.checks.files:Unchanged",
        "command": "skill_eval.checks.command:Command",
        "tool_used": "skill_eval.checks.tools:ToolUsed",
        "tool_not_used": "skill_eval.checks.tools:ToolNotUsed",
        "tool_order": "skill_eval.checks.tools:ToolOrder",
        "http": "skill_eval.checks.network:Http",
        "tcp": "skill_eval.checks.network:Tcp",
        "judge": "skill_eval.models.assertion:Criterion",
    },
    base="skill_eval.checks.base:Check",
)


def _from_code(value: Any) -> Any:
    """A sentence, a mapping with a `type`, or a check's name with its value as in a file."""
    if isinstance(value, str):
        if value in CHECKS.built_in:
            raise ValueError(f'"{value}" is the name of a check. Write {{"{value}": ...}}')
        return Criterion(text=value)
    if not isinstance(value, dict):
        return value
    if "type" in value:
        name = "judge" if value["type"] == "criterion" else value["type"]
        fields = {key: entry for key, entry in value.items() if key != "type"}
    else:
        name = next((key for key in value if key in CHECKS), next(iter(value), ""))
        fields = {key: entry for key, entry in value.items() if key != name}
    if name not in CHECKS:
        raise ValueError(f'unknown check "{name}". {suggest(str(name), CHECKS)}')
    kind = CHECKS[name]
    if "type" not in value:
        given = value[name]
        fields |= given if isinstance(given, dict) else {kind.shorthand: given}
    return under_name(kind.model_validate(fields), name)


def under_name(assertion: Assertion, name: str) -> Assertion:
    """A plugin's check is known by the name of its entry point, whatever its class is called."""
    return assertion if name in CHECKS.built_in else assertion.model_copy(update={"type": name})


AnyAssertion = Annotated[SerializeAsAny[Assertion], BeforeValidator(_from_code)]
