"""What Claude Code told the model about the skills. Its event stream leaves that out, and its session log has it."""

import time
from collections.abc import Iterable
from pathlib import Path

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


def how_listed(name: str, listings: Iterable[str]) -> Listed:
    """The most that any of the listings says of the skill."""
    found: list[Listed] = ["absent"]
    for listing in listings:
        for entry in f"\n{listing}".split("\n- ")[1:]:
            # An entry is "NAME: DESCRIPTION", or "NAME (ALIAS): DESCRIPTION".
            heading, _, description = entry.partition(": ")
            if heading.strip().partition(" (")[0] != name:
                continue
            if not description.strip():
                found.append("name-only")
            else:
                found.append("cut" if description.rstrip().endswith("…") else "whole")
    return max(found, key=_ORDER.index)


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
