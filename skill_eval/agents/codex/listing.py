"""Compares what Codex listed with the skills' own descriptions. It cuts them without a mark."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from skill_eval.agents.codex.guards import is_offered
from skill_eval.models.listing import Entry, Listing
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import Listed

_BUDGET_OPTION = "skills.max_context_tokens"
_TOO_LONG = "..."
"""Ends a description that is over the limit for one skill."""


def read_listing(model: str, skills: Sequence[Skill], folder: Path, listed: Mapping[str, str]) -> Listing:
    entries = read_entries(skills, folder, listed)
    over = sum(entry.needed - entry.sent for entry in entries)
    return Listing(model, entries, over, budget_option=_BUDGET_OPTION if over else None)


def read_entries(skills: Sequence[Skill], folder: Path, listed: Mapping[str, str]) -> tuple[Entry, ...]:
    """`listed` has the description that was sent, by the skill's folder."""
    # It leaves skills out only once it has dropped every description.
    is_full = bool(listed) and not any(listed.values())
    entries = []
    for skill in skills:
        description = " ".join(skill.description.split())
        if skill.name in listed:
            entries.append(_listed_entry(skill.name, description, listed[skill.name]))
        elif not is_offered(folder / skill.name):
            entries.append(Entry(skill.name, "absent", "user-only"))
        elif not description:
            entries.append(Entry(skill.name, "absent", "no-description"))
        elif is_full:
            entries.append(Entry(skill.name, "absent", "budget", len(description), 0, len(description)))
        else:
            entries.append(Entry(skill.name, "absent", "unknown"))
    return tuple(entries)


def _listed_entry(name: str, description: str, sent: str) -> Entry:
    if len(sent) < len(description):
        if description.startswith(sent):
            listed: Listed = "cut" if sent else "name-only"
            return Entry(name, listed, "budget", len(description), len(sent), len(description))
        if description.startswith(sent.removesuffix(_TOO_LONG)):
            return Entry(name, "cut", "length", len(description), len(sent), len(sent))
    return Entry(name, "whole", None, len(sent), len(sent), len(sent))
