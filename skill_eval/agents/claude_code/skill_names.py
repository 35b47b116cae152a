"""The names that Claude Code knows the installed skills by."""

from collections.abc import Collection, Sequence

from skill_eval.models.skill import Skill


def command_name(skill: Skill) -> str:
    """The name in its listing, and after the slash."""
    if not skill.plugin:
        return skill.name
    is_whole_plugin = not skill.plugin.skills_place
    if is_whole_plugin and skill.alias:
        return f"{skill.plugin.name}:{skill.alias}"
    return f"{skill.plugin.name}:{skill.folder_name}"


def identify(name: str, skills: Sequence[Skill], commands: Collection[str]) -> str:
    """The installed skill that `name` loads, or else a name that no installed skill has.

    `commands` are all the names that Claude Code has. One of them always wins over a short form or an alias.
    """
    name = name.strip().lstrip("/")
    for skill in skills:
        if name == command_name(skill):
            return skill.name
    if name in commands:
        return f"{name} (built-in)" if any(skill.name == name for skill in skills) else name
    for skill in skills:
        declared = skill.alias or skill.name
        if name == declared or (skill.plugin and name == f"{skill.plugin.name}:{declared}"):
            return skill.name
    return name
