"""What Claude Code told the model about the skills. Its event stream leaves that out, and its session log has it."""

import re
import time
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from skill_eval.agents.claude_code.skill_names import command_name
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import Listed
from skill_eval.system.json_lines import json_objects, mapping

_LOG_DELAY_S = 3.0
"""The log is written in batches, a little after the events."""
_ORDER: tuple[Listed, ...] = ("absent", "name-only", "cut", "whole")


def read_listings(home: Path, session_id: str, history: Path | None) -> list[str] | None:
    """Each listing that was sent. None where the log does not tell, as with an older Claude Code."""
    deadline = time.monotonic() + _LOG_DELAY_S
    while True:
        logs = [*home.glob(f".claude/projects/*/{session_id}.jsonl")]
        if history:
            logs += history.parent.glob("*.jsonl")
        attachments, has_replied = _scan(logs)
        listings = [
            str(each.get("content", "")) for each in attachments if each.get("type") == "skill_listing"
        ]
        if listings or (has_replied and attachments):
            return listings
        if has_replied or time.monotonic() > deadline:
            return None
        time.sleep(0.02)


def how_listed(
    skills: Sequence[Skill], listings: Iterable[str], commands: Iterable[str]
) -> dict[str, Listed]:
    """The most that any of the listings says of each skill. `commands` are all the names that Claude Code has."""
    names = {*commands, *map(command_name, skills)}
    entries = [split_entries(listing, names) for listing in listings]
    listed: dict[str, Listed] = {}
    for skill in skills:
        found = [_classify(skill, each.get(command_name(skill))) for each in entries]
        listed[skill.name] = max(found, key=_ORDER.index, default="absent")
    return listed


def is_absent(skill: Skill, sent: str | None) -> bool:
    """Where a skill is only for users, one of Claude Code's own may be listed under its name."""
    return sent is None or not (skill.model_invocable or sent == skill.description)


def _classify(skill: Skill, sent: str | None) -> Listed:
    if is_absent(skill, sent):
        return "absent"
    if not sent:
        return "name-only"
    return "cut" if sent.endswith("…") and sent != skill.description else "whole"


def split_entries(listing: str, names: Collection[str]) -> dict[str, str]:
    """The description of each of `names` that is listed.

    An entry is "- NAME", then maybe " (ALIAS)" and ": DESCRIPTION". A description may hold a list of its own.
    """
    choices = "|".join(map(re.escape, names))
    _, *parts = re.split(rf"^- ({choices})(?: \([^)\n]*\))?(?:: |$)", listing, flags=re.MULTILINE)
    return {name: text.strip() for name, text in zip(parts[::2], parts[1::2], strict=True)}


def _scan(logs: Iterable[Path]) -> tuple[list[dict[str, object]], bool]:
    """The attachments in the logs, and whether the model's first reply has been written."""
    attachments, has_replied = [], False
    for log in logs:
        with log.open(encoding="utf-8", errors="replace") as lines:
            wanted = (line for line in lines if '"type":"attachment"' in line or '"type":"assistant"' in line)
            for entry in json_objects(wanted):
                has_replied |= entry.get("type") == "assistant"
                if entry.get("type") == "attachment":
                    attachments.append(mapping(entry.get("attachment")))
    return attachments, has_replied
