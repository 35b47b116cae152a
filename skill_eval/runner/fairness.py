"""Finds what kept an attempt from being a fair trial of the skill."""

import re
from collections.abc import Iterator

from skill_eval.agents import tool_rules
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import Message, ToolCall, Transcript
from skill_eval.models.trial import Attempt
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.missing_packages import find_missing
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.settings import PREPARE_AUTO

_BLOCKED_HOST = re.compile(r"^deny network-outbound (\S+):\d+ ", re.MULTILINE)
_FULL_LISTING = (
    "The agent sent the model its name and no description, because its list of skills was full. "
    "Users with these skills and this model meet the same cut. Shorten the descriptions, or install fewer skills."
)


def find_fault(planned: PlannedTrial, attempt: Attempt) -> TrialError | None:
    """A reason to give the attempt no score, whatever its grades would be."""
    skill, transcript = planned.config.skill, attempt.transcript
    if not skill:
        return None
    if transcript.skills_loaded is not None and skill.name not in transcript.skills_loaded:
        if skill.name in transcript.failed_loads:
            # Where only the agent's choice is in question, that has been seen.
            if planned.only_trigger_matters or planned.case.is_negative:
                return None
            return BrokenCaseError(transcript.failed_loads[skill.name])
        if reason := _why_not_offered(planned, skill, transcript):
            return TrialError(f"{skill.name} was not loaded, and was never fully offered: {reason}")
    if planned.config.triggers_only and transcript.ending == "timeout":
        return TrialError("The time ran out before the agent had chosen a skill. Raise the timeout.")
    if planned.case.is_negative or planned.config.triggers_only:
        return None
    if missing := find_missing(transcript, skill):
        if missing.is_program:
            fix = "Install it"
        elif planned.config.prepare == PREPARE_AUTO:
            fix = "Declare it in requirements.txt or package.json"
        else:
            fix = "Give --prepare auto to install what the skill declares"
        fix += ", or set prepare to a command that installs it."
        return BrokenCaseError(
            f'The skill\'s script {missing.script} needs "{missing.name}", which is missing. {fix}'
        )
    return None


def find_excuse(attempt: Attempt, default_shell: bool) -> TrialError | None:
    """A reason not to count a failure: the harness withheld something that the case did not forbid."""
    transcript = attempt.transcript
    was_refused_a_shell = any(call.name == "Bash" and call.allow_with for call in transcript.tool_calls)
    if attempt.no_shell_reason and was_refused_a_shell:
        return TrialError(
            f"The agent needed a shell, and there is no sandbox for it: {attempt.no_shell_reason}. "
            "To run its commands unconfined, give --allowed-tools Bash."
        )
    if default_shell and (host := next(_blocked_hosts(transcript), None)):
        return TrialError(
            f"The sandbox blocked {host}. List it under network, or install packages with prepare."
        )
    return None


def explain_refusals(attempt: Attempt, config: TrialConfig) -> Attempt:
    """Adds why there was no shell, and replaces any advice to grant what is already granted."""
    events: list[Message | ToolCall] = []
    for event in attempt.transcript.events:
        if (
            isinstance(event, ToolCall)
            and event.allow_with
            and tool_rules.is_granted(event.allow_with, config.allowed_tools)
        ):
            said = " ".join(re.sub(r"</?tool_use_error>", "", event.result).split())[:200]
            advice = f"It is granted, and the agent's program refused it all the same: {said}"
            events.append(event.model_copy(update={"allow_with": None, "advice": advice}))
        else:
            events.append(event)
    transcript = attempt.transcript.model_copy(update={"events": tuple(events)})
    return attempt.model_copy(update={"transcript": transcript, "no_shell_reason": config.no_shell_reason})


def notes_on(planned: PlannedTrial, attempt: Attempt) -> Iterator[str]:
    """What a reader should know of an attempt that is scored all the same."""
    skill, transcript = planned.config.skill, attempt.transcript
    if skill and transcript.listed.get(skill.name) == "name-only":
        yield f"{skill.name} was listed by name only: {_FULL_LISTING}"
    if skill and transcript.listed.get(skill.name) == "cut":
        yield f"The agent cut the description of {skill.name} short in its list of skills. Shorten it."
    if skill and skill.name in transcript.failed_loads:
        yield transcript.failed_loads[skill.name]
    for host in _blocked_hosts(transcript):
        yield f"The sandbox blocked {host}. To allow it, list it under network."
    if transcript.tools is None:
        return
    for assertion in planned.assertions:
        for name in assertion.tool_names:
            if not any(tool_rules.covers_tool(name, tool) for tool in transcript.tools):
                yield f"A check names the tool {name}, which the agent did not have. Grant it, or check another tool."


def _blocked_hosts(transcript: Transcript) -> Iterator[str]:
    for call in transcript.tool_calls:
        yield from _BLOCKED_HOST.findall(call.result)


def _why_not_offered(planned: PlannedTrial, skill: Skill, transcript: Transcript) -> str | None:
    listed = transcript.listed.get(skill.name)
    if not skill.model_invocable:  # The skill itself asks not to be offered.
        return None
    if listed == "name-only":
        return _FULL_LISTING
    if listed != "absent":
        return None
    if skill.conditional:
        return 'the agent touched no file that fits its "paths". Put such a file in the case, and name it.'
    if planned.config.prompt.lstrip().startswith("/"):
        return 'Claude Code sends no list of skills with a prompt that starts with "/". Start it with a word.'
    return "it was missing from the list of skills that Claude Code sent. Check that the case allows the Skill tool."
