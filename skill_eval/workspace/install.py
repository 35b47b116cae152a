"""Installs skills in a trial as their users have them: in their plugin, with the files that they link to."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.models.config import Plugin, SharedFile, Skill
from skill_eval.system.files import is_inside, remove_tree, walk
from skill_eval.system.trial_environment import TrialEnvironment
from skill_eval.workspace import copy
from skill_eval.workspace.copy import Inputs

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
    site: TrialEnvironment,
    skills_folder: str,
    inputs: Inputs,
    prepared: Mapping[Path, Path] | None = None,
    forced: Skill | None = None,
) -> Installation:
    """`prepared` holds the copies to install in place of some skills' own folders."""
    done = Installation()
    for skill in skills:
        folder = site.workspace / skills_folder / skill.name
        if skill.plugin:
            root = done.plugins.setdefault(skill.plugin.name, _plugin_root(site, skill.plugin, skills))
            done.linked += _copy_shared(skill.plugin.files, root, site, inputs)
            folder = root / skill.plugin.skills_place / skill.name if skill.plugin.skills_place else root
        done.skills[skill.name] = _normal(folder)
        done.linked += _copy_shared(skill.linked, folder, site, inputs)

    for skill in skills:
        _install(skill, done.skills[skill.name], inputs, prepared or {}, forced=skill == forced)
    for name, root in done.plugins.items():
        _finish_plugin(root, [skill.plugin for skill in skills if skill.plugin and skill.plugin.name == name])
    for skill in skills:
        if skill.plugin:
            _link_usual_place(done.skills[skill.name], site.workspace / skills_folder / skill.name)
    return done


def contents_of(skill: Skill, private: frozenset[Path]) -> dict[str, str]:
    """A digest of each file that is installed with a skill, by its place."""
    folders = [(skill.path, ".", private)] if skill.path else []
    folders += [(file.source, file.place, frozenset()) for file in skill.linked]
    contents = {}
    if plugin := skill.plugin:
        folders += [(file.source, f"plugin/{file.place}", frozenset()) for file in plugin.files]
        contents["plugin"] = plugin.model_dump_json(exclude={"files"})
    for root, place, hidden in folders:
        for name, path in copy.listing(root, hidden, fixture=False):
            if path.is_file():
                contents[Path(place, name).as_posix()] = copy.digest(path)
    return contents


def _plugin_root(site: TrialEnvironment, plugin: Plugin, skills: Iterable[Skill]) -> Path:
    """Deep enough that links which leave the plugin stay among the plugins' files."""
    depth = 0
    for skill in skills:
        for file in skill.linked:
            depth = max(
                depth, os.path.normpath(f"{plugin.skills_place or '.'}/_/{file.place}").count("..") + 1
            )
    name = re.sub(r"[^\w-]", "-", plugin.name)
    return site.harness.joinpath("plugins", *[name] * max(depth, 1))


def _copy_shared(
    files: Iterable[SharedFile], base: Path, site: TrialEnvironment, inputs: Inputs
) -> list[Path]:
    """The places that were filled. A file of the case's own is never replaced."""
    filled = []
    for file in files:
        target = _normal(base / file.place)
        if not is_inside(target, site.root):
            continue
        frozen = inputs.frozen(file.source, "shared")
        is_new = not target.exists()
        for path in walk(frozen) if frozen.is_dir() else [frozen]:
            place = target / path.relative_to(frozen)
            if path.is_file() and not os.path.lexists(place):
                copy.copy(path, place)
                if place.name.lower() == "skill.md":
                    place.write_bytes(_NO_SKILL + place.read_bytes())
                if not is_new:
                    filled.append(place)
        if is_new:
            filled.append(target)
    return filled


def _install(
    skill: Skill, folder: Path, inputs: Inputs, prepared: Mapping[Path, Path], *, forced: bool
) -> None:
    if not (skill.plugin and not skill.plugin.skills_place):
        remove_tree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    if skill.path:
        copy.copy(prepared.get(skill.path) or inputs.frozen(skill.path), folder)
    main = folder / "SKILL.md"
    if (folder / "skill.md").exists() and not main.exists():
        (folder / "skill.md").rename(main)
    if skill.text is not None:
        main.write_text(skill.text, encoding="utf-8")
    if forced and (skill.conditional or not skill.user_invocable):
        # Forcing goes through the user's command, which these keys would turn off. Renamed, they do nothing.
        head, fence, body = main.read_bytes().partition(b"\n---")
        main.write_bytes(_KEYS_THAT_STOP_FORCING.sub(b"unused-", head) + fence + body)


def _finish_plugin(root: Path, members: Sequence[Plugin]) -> None:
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


def _link_usual_place(folder: Path, usual: Path) -> None:
    """Cases may name a skill's scripts at the usual place. With no `SKILL.md` there, it is no second skill."""
    remove_tree(usual)
    usual.mkdir(parents=True)
    for path in folder.iterdir():
        if path.name not in ("SKILL.md", ".claude-plugin"):
            with contextlib.suppress(OSError):  # Windows allows links only in developer mode.
                (usual / path.name).symlink_to(path, target_is_directory=path.is_dir())


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path))
