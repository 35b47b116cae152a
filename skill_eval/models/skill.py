"""A skill, and what is installed with it."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from skill_eval.models.base import FrozenModel
from skill_eval.models.document import absolute

PluginPart = Literal["hooks", "mcp_servers", "commands"]


class SharedFile(FrozenModel):
    """A file or folder outside a skill's own folder that is installed with it."""

    source: Path
    place: str
    """Where it goes, as a path from the skill's folder or the plugin's, such as `../../references/x.md`."""


class Plugin(FrozenModel):
    """The part of a Claude Code plugin that is installed with one of its skills."""

    name: str
    skills_place: str
    """The folder that holds the skill's folder, as a path from the plugin's. Empty if the two are one."""
    manifest: dict[str, Any] = {}
    """The entries of `plugin.json` that are in force, besides the name and the skills."""
    files: tuple[SharedFile, ...] = ()
    parts: tuple[PluginPart, ...] = ()
    mcp_servers: dict[str, Any] = {}


class Skill(FrozenModel):
    name: str
    """The folder it is installed as, which is the name that agents know it by."""
    path: Path | None = None
    text: str | None = None
    """A `SKILL.md` to install in place of the folder's own."""
    description: str = ""
    allowed_tools: tuple[str, ...] = ()
    """Grants that its frontmatter adds once it is loaded."""
    model_invocable: bool = True
    user_invocable: bool = True
    alias: str | None = None
    """The name in its frontmatter, where that differs. Claude Code loads the skill by either."""
    model: str | None = None
    """The model that its frontmatter switches to."""
    conditional: bool = False
    """Its frontmatter has `paths`, so it is offered only once the agent has touched such a file."""
    linked: tuple[SharedFile, ...] = ()
    """Once planned, the files outside its folder that it refers to."""
    plugin: Plugin | None = None
    """Once planned, the plugin that it is part of."""
    manifests: tuple[SharedFile, ...] = ()
    """Once planned, the files that declare the packages that its scripts need."""

    @property
    def folder_name(self) -> str:
        """Differs from `name` where that is `plugin:skill`, to tell it from another plugin's skill."""
        return self.name.removeprefix(f"{self.plugin.name}:") if self.plugin else self.name


def _from_folder(value: Any) -> Any:
    if not isinstance(value, str | os.PathLike):
        return value
    folder = absolute(Path(value))
    if folder.name.lower() == "skill.md":
        folder = folder.parent
    return Skill(name=folder.name, path=folder)


SkillOrFolder = Annotated[Skill, BeforeValidator(_from_folder)]
"""Code may give the folder alone. Its frontmatter is read when the suite is run."""
