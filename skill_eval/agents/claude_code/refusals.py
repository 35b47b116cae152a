"""What to tell the user when Claude Code refuses a call, or fails to load a skill."""

import re

from skill_eval.agents import tool_rules
from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial_config import TrialConfig

_PROTECTED = re.compile(
    r"(?:^|[\s/\"'=>])(\.(?:claude|git|vscode|idea|husky)/|\.(?:gitconfig|gitmodules|mcp\.json|(?:ba|z)shrc)\b)"
)


def explain_refusal(call: ToolCall, config: TrialConfig, reason_type: str, message: str) -> str | None:
    """What to do in place of granting it. None if a grant would do."""
    name = tool_rules.current_name(call.name)
    if config.only_tools is not None and name not in map(tool_rules.current_name, config.only_tools):
        return f"The agent has no {call.name}. Add it to only_tools."
    if name == "AskUserQuestion" and not config.user:
        return 'Nobody is there to answer. Give the case a "user".'
    if "is disabled for this session" in message:
        return f"Claude Code offers no {call.name} in a trial, whatever is granted. The skill must do without it."
    if config.permission_mode == "plan" and name != "Bash":
        return "Plan mode allows no change. Choose another permission_mode."
    protected = _PROTECTED.search(tool_rules.subject(call))
    if reason_type == "safetyCheck" or (protected and name in tool_rules.EDITORS):
        place = protected[1] if protected else "this path"
        return (
            f"Claude Code asks a person before any change to {place}, whatever is granted. "
            "Have the case ask for the file in another folder."
        )
    if name == "Bash" and "allowed working directories" in message:
        return "It names a path outside the workspace. Put that in the fixture or in read_only_dirs, or grant Bash."
    return None


def explain_failed_load(skill: str, reason: str) -> str:
    said = " ".join(re.sub(r"</?tool_use_error>", "", reason).split())[:400].rstrip(".")
    fix = "Fix that in the skill or in the case."
    if inline := re.search(r'for pattern "(?:!`|```!)(.*?)`+"', reason, re.DOTALL):
        fix = "Give the case what that command needs, with a fixture, setup or prepare."
        if "permission check failed" in reason:
            rules = tool_rules.rule_for_command(inline[1])
            fix = f"Grant \"{rules}\" in the skill's allowed-tools, or in the case's allowed_tools."
    return f"{skill} was chosen, and did not load: {said}. {fix}"
