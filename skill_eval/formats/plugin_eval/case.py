"""One case: `case.yaml`, with `prompt.md` laid over it."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from skill_eval.agents.tool_rules import grants_any_command, split_rule
from skill_eval.errors import InputError
from skill_eval.formats.grants import grants_among
from skill_eval.formats.plugin_eval.graders import read_graders
from skill_eval.formats.plugin_eval.layout import (
    CASE_FILE,
    GRADERS,
    NOT_CASES,
    PROMPT_FILE,
    Plugin,
    case_folders,
)
from skill_eval.formats.plugin_eval.mocks import read_mocks
from skill_eval.loading.format import unreadable
from skill_eval.loading.reading import (
    Diagnostics,
    Fields,
    Node,
    existing,
    read,
    read_frontmatter,
    read_tree,
    source,
)
from skill_eval.models.script import CASE_DIR, Script
from skill_eval.models.spelling import canonical
from skill_eval.models.suite import WITH_SKILL, Case, Variant
from skill_eval.settings import Settings

_DEFAULTS = Settings.model_construct(trials=3, timeout=300.0, permission_mode="acceptEdits")
_MAX_TURNS = 10
_WITHHELD = ("Bash", "PowerShell", "Monitor", "WebFetch", "WebSearch")
"""The agent has these only once they are granted."""


def read_case(folder: Path, plugin: Plugin, evals: Path, flags: Settings) -> Case:
    try:
        return _case(_fields(folder, Diagnostics()), folder, plugin, evals, flags)
    except InputError as error:
        file = folder / (PROMPT_FILE if (folder / PROMPT_FILE).exists() else CASE_FILE)
        return unreadable(folder.name, file, error.problems)


def _case(fields: Fields, folder: Path, plugin: Plugin, evals: Path, flags: Settings) -> Case:
    name = fields.get("name", read.words, folder.name)
    plugins = _plugins(fields, plugin)
    mocks, guards = read_mocks(folder, evals, plugins, fields.log)
    case = Case(
        id=name,
        name=name,
        source=source(fields.node.document.path),
        prompt=fields.need("prompt", read.prompt, ""),
        tags=fields.get("tags", read.labels, ()),
        expect_skill=None,
        assertions=(*read_graders(fields, folder, mocks), *guards),
        variants=(Variant(name=WITH_SKILL, plugins=tuple(each.path for each in plugins)),) if plugins else (),
        mcp_mocks=mocks,
        defaults=_DEFAULTS,
        **_execution(fields, flags),
        **_tools(fields, flags),
        **_context(fields, folder, evals),
    )
    _finish(fields)
    return case.model_copy(update={"problems": fields.log.problems})


def _fields(folder: Path, log: Diagnostics) -> Fields:
    """Every field on one level, whichever file or section holds it."""
    layers: list[Node] = []
    if (folder / CASE_FILE).exists() or not (folder / PROMPT_FILE).exists():
        top = Fields(read_tree(folder / CASE_FILE), log)
        layers += [top.node, top.section("execution").node, top.section("context").node]
    if (folder / PROMPT_FILE).exists():
        head, body = read_frontmatter(folder / PROMPT_FILE)
        prompt = {"prompt": Node(body, head.document, 1, key="prompt")} if body.strip() else {}
        layers.append(replace(head, value=Fields(head, log).node.mapping | prompt))
    flat = {canonical(key): node for layer in layers for key, node in layer.mapping.items()}
    return Fields(replace(layers[-1], value=flat), log)


def _plugins(fields: Fields, nearest: Plugin) -> list[Plugin]:
    return list(fields.get("plugins", read.each(_plugin)) or [nearest] * nearest.exists)


def _plugin(node: Node) -> Plugin:
    plugin = Plugin.at(existing("folder")(node))
    if not plugin.exists:
        raise node.error(f"there is no plugin in {source(plugin.path)}. Name a plugin's or a skill's folder.")
    return plugin


def _execution(fields: Fields, flags: Settings) -> dict[str, Any]:
    overridable = {
        "trials": fields.get("runs", read.integer(1)),
        "model": fields.get("model", read.words),
        "timeout": fields.get("timeout_seconds", read.duration),
    }
    return {
        **{name: value for name, value in overridable.items() if name not in flags.given()},
        "max_turns": fields.get("max_turns", read.integer(1), _MAX_TURNS),
        "system_prompt": fields.get("append_system_prompt", read.text) or None,
        "env": fields.get("env", read.env, {}),
    }


def _tools(fields: Fields, flags: Settings) -> dict[str, Any]:
    """A grant by flag adds to the case's own, as `--allow-tools` does."""
    rules = fields.get("allowed_tools", read.tool_rules, ())
    granted = {split_rule(rule)[0] for rule in (*rules, *flags.allowed_tools)}
    own = grants_among(rules)
    withheld = (tool for tool in _WITHHELD if tool not in granted)
    return {
        "allowed_tools": own and (*own, *flags.allowed_tools),
        "disallowed_tools": (*fields.get("disallowed_tools", read.tool_rules, ()), *withheld),
        "wants_shell": grants_any_command(rules),
    }


def _context(fields: Fields, folder: Path, evals: Path) -> dict[str, Any]:
    shown = fields.get("add_dirs", read.each(lambda node: _data_folder(node, folder)), ())
    scaffold = fields.get("scaffold_script", lambda node: _scaffold(node, folder, evals))
    return {
        "setup": (scaffold,) if scaffold else (),
        "read_only_dirs": shown,
        "history": fields.get("history_file", existing("file")),
    }


def _data_folder(node: Node, folder: Path) -> Path:
    path = existing("folder")(node)
    if folder not in path.parents or path.is_relative_to(folder / GRADERS):
        raise node.error(
            f'"{read.words(node)}" could show the agent its graders. Name a folder of data inside the case.'
        )
    return path


def _scaffold(node: Node, folder: Path, evals: Path) -> Script:
    """Its sources are all that it may copy, so that editing a fixture ends reuse and editing a grader does not."""
    path = existing("file")(node)
    if folder not in path.parents:
        raise node.error(f'"{read.words(node)}" is outside the case\'s folder. Call it from a script inside.')
    sources = [each for each in folder.iterdir() if each.name not in (PROMPT_FILE, CASE_FILE, GRADERS)]
    if b".." in path.read_bytes():
        above = (
            each for parent in folder.parents if parent.is_relative_to(evals) for each in parent.iterdir()
        )
        sources += [each for each in above if each.name not in NOT_CASES and not case_folders(each)]
    name = shlex.quote(path.relative_to(folder).as_posix())
    return Script(run=f'bash "${CASE_DIR}"/{name}', sources=tuple(sorted(sources)))


def _finish(fields: Fields) -> None:
    version = fields.at("schema_version")
    if version and str(version.value).partition(".")[0] != "1":
        fields.log.error(version, f'schema version "{version.value}" is not known. Versions 1.x are.')
    for name in ("artifact_publish", "growthbook_overrides"):
        if (node := fields.at(name)) and node.data():
            fields.log.error(
                node, f'"{name}" is not supported. Remove it, or leave the case out with --skip-invalid.'
            )
    fields.skip("description", "expected_outcome", "execution", "context")
    fields.finish()
