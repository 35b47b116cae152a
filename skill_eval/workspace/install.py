"""Installs skills in a trial as their users have them: in their plugin, with the files that they link to."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.models.skill import Plugin, SharedFile, Skill
from skill_eval.system.files import is_inside, remove_tree, walk
from skill_eval.system.trial_environment import TrialEnvironment
from skill_eval.workspace import copy
from skill_eval.workspace.copy import InputCopies

_KEYS_THAT_STOP_FORCING = re.compile(rb"^(?=(?:user-invocable|paths)[ \t]*:)", re.MULTILINE)
_NO_SKILL = b"---\ndisable-model-invocation: true\nuser-invocable: false\n---\n"
"""Put before a `SKILL.md` that is there only to be read. With no description, Codex skips it too."""


@dataclass
class Installation:
    skills: dict[str, Path] = field(default_factory=dict)
    plugins: dict[str, Path] = field(default_factory=dict)
    """Like `skills`, the folder of each by its name."""
    linked: list[Path] = field(default_factory=list)


def install_skills(
    skills: Sequence[Skill],
    trial_env: TrialEnvironment,
    skills_folder: str,
    inputs: InputCopies,
    prepared: Mapping[Path, Path] | None = None,
    forced: Skill | None = None,
) -> Installation:
    """`prepared` holds the copies to install in place of some skills' own folders."""
    installed = Installation()
    for skill in skills:
        folder = trial_env.workspace / skills_folder / skill.name
        if skill.plugin:
            root = installed.plugins.setdefault(
                skill.plugin.name, trial_env.harness / plugin_place(skill.plugin, skills)
            )
            installed.linked += _copy_shared(skill.plugin.files, root, trial_env, inputs)
            folder = (
                root / skill.plugin.skills_place / skill.folder_name if skill.plugin.skills_place else root
            )
        installed.skills[skill.name] = _normalize(folder)
        installed.linked += _copy_shared(skill.linked, folder, trial_env, inputs)

    for skill in skills:
        _install(skill, installed.skills[skill.name], inputs, prepared or {}, forced=skill == forced)
    for name, root in installed.plugins.items():
        _write_plugin_manifest(
            root, [skill.plugin for skill in skills if skill.plugin and skill.plugin.name == name]
        )
    for skill in skills:
        if skill.plugin and skill.name == skill.folder_name:
            _link_into_skills_folder(
                installed.skills[skill.name], trial_env.workspace / skills_folder / skill.name
            )
    return installed


def contents_of(skill: Skill, private: frozenset[Path]) -> dict[str, str]:
    """A digest of each file that is installed with a skill, by its place."""
    folders = [(skill.path, ".", private)] if skill.path else []
    folders += [(file.source, file.place, frozenset()) for file in skill.linked]
    contents = {}
    if plugin := skill.plugin:
        folders += [(file.source, f"plugin/{file.place}", frozenset()) for file in plugin.files]
        contents["plugin"] = plugin.model_dump_json(exclude={"files"})
    for root, place, hidden in folders:
        for name, path in copy.list_entries(root, hidden, fixture=False):
            if path.is_file():
                contents[Path(place, name).as_posix()] = copy.digest(path)
    return contents


def plugin_place(plugin: Plugin, skills: Iterable[Skill]) -> Path:
    """From the harness folder, and deep enough that links which leave the plugin stay among the plugins."""
    depth = 1
    for skill in skills:
        for file in skill.linked:
            from_plugin = os.path.normpath(f"{plugin.skills_place or '.'}/_/{file.place}")
            depth = max(depth, from_plugin.count("..") + 1)
    name = re.sub(r"[^\w-]", "-", plugin.name)
    return Path("plugins", *([name] * depth))


def _copy_shared(
    files: Iterable[SharedFile], base: Path, trial_env: TrialEnvironment, inputs: InputCopies
) -> list[Path]:
    """Returns the paths that it wrote. A file of the case's own is never replaced."""
    written = []
    for file in files:
        target = _normalize(base / file.place)
        if not is_inside(target, trial_env.root):
            continue
        source = inputs.copy_of(file.source, "shared")
        is_new = not target.exists()
        paths = walk(source) if source.is_dir() else [source]
        for path in paths:
            place = target / path.relative_to(source)
            if path.is_file() and not os.path.lexists(place):
                copy.copy(path, place)
                if place.name.lower() == "skill.md":
                    place.write_bytes(_NO_SKILL + place.read_bytes())
                if not is_new:
                    written.append(place)
        if is_new:
            written.append(target)
    return written


def _install(
    skill: Skill, folder: Path, inputs: InputCopies, prepared: Mapping[Path, Path], *, forced: bool
) -> None:
    is_whole_plugin = skill.plugin and not skill.plugin.skills_place
    if not is_whole_plugin:
        remove_tree(folder)  # The fixture may hold another version of the skill.
    folder.mkdir(parents=True, exist_ok=True)
    if skill.path:
        copy.copy(prepared.get(skill.path) or inputs.copy_of(skill.path), folder)
    main = folder / "SKILL.md"
    if (folder / "skill.md").exists() and not main.exists():
        (folder / "skill.md").rename(main)
    if skill.text is not None:
        main.write_text(skill.text, encoding="utf-8", newline="")
    if forced and (skill.conditional or not skill.user_invocable):
        # Forcing goes through the user's command, which these keys would turn off. Renamed, they do nothing.
        head, fence, body = main.read_bytes().partition(b"\n---")
        main.write_bytes(_KEYS_THAT_STOP_FORCING.sub(b"unused-", head) + fence + body)


def _write_plugin_manifest(root: Path, members: Sequence[Plugin]) -> None:
    """Writes a manifest that loads the installed skills and the parts asked for, and nothing else."""
    plugin = members[0]
    places = dict.fromkeys(f"./{each.skills_place}".removesuffix(".") for each in members)
    manifest = {"name": plugin.name, "skills": list(places), **plugin.manifest}
    if "commands" not in plugin.parts:
        manifest["commands"] = []
    if "hooks" not in plugin.parts:
        (root / "hooks" / "hooks.json").unlink(missing_ok=True)
    (root / ".claude-plugin").mkdir(exist_ok=True)
    (root / ".claude-plugin" / "plugin.json").write_text(json.dumps(manifest), encoding="utf-8")


def _link_into_skills_folder(folder: Path, usual: Path) -> None:
    """Cases may name a skill's scripts at the usual place. With no `SKILL.md` there, it is no second skill."""
    remove_tree(usual)
    usual.mkdir(parents=True)
    for path in folder.iterdir():
        if path.name not in ("SKILL.md", ".claude-plugin"):
            with contextlib.suppress(OSError):  # Windows allows links only in developer mode.
                (usual / path.name).symlink_to(path, target_is_directory=path.is_dir())


def _normalize(path: Path) -> Path:
    return Path(os.path.normpath(path))
