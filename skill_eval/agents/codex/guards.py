"""Raises for a broken set-up that Codex does not report, so that it is not taken for a result."""

import re
from collections.abc import Iterable
from pathlib import Path

from skill_eval.agents.codex.rollout import Rollout
from skill_eval.errors import TrialError
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.models.trial_config import TrialConfig

_FIX = "Start its SKILL.md with YAML frontmatter that has a description, and with no byte order mark."


def check_skills(config: TrialConfig, folder: Path, rollout: Rollout) -> None:
    """A skill that never reached the model must not look like one that the model did not choose."""
    for skill in config.required_skills:
        if config.forced and skill == config.skill:
            if skill.name not in rollout.injected:
                raise TrialError(f'Codex did not load the skill "{skill.name}". {_FIX}')
        elif is_offered(folder / skill.name):
            _check_listing(skill, rollout.listed.get(skill.name))


def check_sandbox(config: TrialConfig, events: Iterable[Message | ToolCall]) -> None:
    if not config.sandboxed:
        return
    for event in events:
        if isinstance(event, ToolCall) and event.failed and event.result.startswith("bwrap: "):
            reason = event.result.splitlines()[0]
            raise TrialError(f"Codex's sandbox did not start ({reason}). Fix that, or use --sandbox off.")


def _check_listing(skill: Skill, description: str | None) -> None:
    if description is None:
        raise TrialError(
            f'The skill "{skill.name}" was installed, but is missing from Codex\'s own list. {_FIX}'
        )
    if skill.description and not description:
        raise TrialError(
            f'Codex listed "{skill.name}" with no description. '
            "Its list may be full, which `skill-eval triggers --dry-run` shows. If not, use the packaged Codex."
        )


def is_offered(skill: Path) -> bool:
    """False for a skill that tells Codex to load it only by name."""
    policy = skill / "agents" / "openai.yaml"
    text = policy.read_text(encoding="utf-8", errors="replace") if policy.is_file() else ""
    return not re.search(r"allow_implicit_invocation:\s*false", text)
