"""One case: `case.yaml`, with `prompt.md` merged over it."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from skill_eval.agents.tool_rules import grants_any_command, split_rule
from skill_eval.errors import InputError
from skill_eval.formats.grants import safe_grants
from skill_eval.formats.plugin_eval.graders import read_graders
from skill_eval.formats.plugin_eval.layout import (
    CASE_FILE,
    GRADERS,
    NOT_CASES,
    PROMPT_FILE,
    PluginRoot,
    find_case_folders,
)
from skill_eval.formats.plugin_eval.mocks import read_mocks
from skill_eval.loading.documents import read_frontmatter, read_tree
from skill_eval.loading.format import unreadable
from skill_eval.models.case import Case, Variant
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, source
from skill_eval.models.file_fields import (
    Duration,
    ExistingFile,
    Labels,
    Many,
    PositiveCount,
    Prompt,
    Text,
    ToolRules,
    Unparsed,
    Variables,
    Words,
    find_path,
)
from skill_eval.models.file_model import FileModel, InFile, require_mapping
from skill_eval.models.located import from_file
from skill_eval.models.script import CASE_DIR, Script
from skill_eval.models.spelling import canonical
from skill_eval.models.suite import WITH_SKILL
from skill_eval.settings import Settings

_DEFAULTS = Settings.model_construct(trials=3, timeout=300.0, permission_mode="acceptEdits")
_SECTIONS = ("execution", "context")
_WITHHELD_TOOLS = ("Bash", "PowerShell", "Monitor", "WebFetch", "WebSearch")
"""The agent has these only once they are granted."""


def _check_version(node: Node) -> str:
    version = node.text
    if version.partition(".")[0] != "1":
        raise node.error(f'schema version "{version}" is not known. Versions 1.x are.')
    return version


def _refuse_if_set(node: Node) -> None:
    if node.data():
        raise node.error(
            f'"{node.key}" is not supported. Remove it, or leave the case out with --skip-invalid.'
        )


def _find_plugin(node: Node) -> Path:
    path = find_path(node, "folder")
    if not PluginRoot.at(path).exists:
        raise node.error(f"there is no plugin in {source(path)}. Name a plugin's or a skill's folder.")
    return path


def _find_data_folder(node: Node) -> Path:
    case = node.document.path.parent
    path = find_path(node, "folder")
    if case not in path.parents or path.is_relative_to(case / GRADERS):
        raise node.error(
            f'"{node.words}" could show the agent its graders. Name a folder of data inside the case.'
        )
    return path


def _find_scaffold(node: Node) -> Path:
    path = find_path(node, "file")
    if node.document.path.parent not in path.parents:
        raise node.error(f'"{node.words}" is outside the case\'s folder. Call it from a script inside.')
    return path


Unsupported = Annotated[None, from_file(_refuse_if_set)]


class CaseFields(FileModel):
    """Every field on one level, whichever file or section holds it."""

    ignored = ("description", "expected_outcome", *_SECTIONS)

    schema_version: Annotated[str, from_file(_check_version)] = "1"
    name: Words | None = None
    tags: Labels = ()
    runs: PositiveCount | None = None
    plugins: Many[Annotated[Path, from_file(_find_plugin)]] = ()
    graders: Many[Unparsed] = ()

    prompt: Annotated[Prompt, InFile.REQUIRED] = ""
    append_system_prompt: Text = ""
    model: Words | None = None
    max_turns: PositiveCount = 10
    timeout_seconds: Duration | None = None
    env: Variables = {}
    allowed_tools: ToolRules = ()
    disallowed_tools: ToolRules = ()

    add_dirs: Many[Annotated[Path, from_file(_find_data_folder)]] = ()
    scaffold_script: Annotated[Path, from_file(_find_scaffold)] | None = None
    history_file: ExistingFile | None = None

    artifact_publish: Unsupported = None
    growthbook_overrides: Unsupported = None


def read_case(folder: Path, nearest: PluginRoot, evals: Path, flags: Settings) -> Case:
    """`nearest` is the plugin under test, unless the case names its own."""
    log = Diagnostics()
    try:
        node = _read_files(folder, log)
    except InputError as error:
        file = folder / (PROMPT_FILE if (folder / PROMPT_FILE).exists() else CASE_FILE)
        return unreadable(folder.name, file, error.problems)
    fields = CaseFields.parse(node, log) or CaseFields()

    plugins = [PluginRoot.at(path) for path in fields.plugins]
    if not plugins and nearest.exists:
        plugins = [nearest]
    with_plugins = Variant(name=WITH_SKILL, plugins=tuple(plugin.path for plugin in plugins))
    mocks, input_checks = read_mocks(folder, evals, plugins, log)
    graders = read_graders(node, fields.graders, mocks, log)
    given = flags.given()  # The flags win over the case's own values.
    return Case(
        id=fields.name or folder.name,
        name=fields.name or folder.name,
        source=source(node.document.path),
        prompt=fields.prompt,
        tags=fields.tags,
        expect_skill=None,
        assertions=(*graders, *input_checks),
        variants=(with_plugins,) if plugins else (),
        trials=None if "trials" in given else fields.runs,
        model=None if "model" in given else fields.model,
        timeout=None if "timeout" in given else fields.timeout_seconds,
        max_turns=fields.max_turns,
        system_prompt=fields.append_system_prompt or None,
        env=fields.env,
        mcp_mocks=mocks,
        setup=(_scaffold(fields.scaffold_script, folder, evals),) if fields.scaffold_script else (),
        read_only_dirs=fields.add_dirs,
        history=fields.history_file,
        defaults=_DEFAULTS,
        problems=log.problems,
        **_tool_conditions(fields, flags.allowed_tools),
    )


def _read_files(folder: Path, log: Diagnostics) -> Node:
    """The two files and their sections, as one mapping. Raises `InputError` for a file that cannot be parsed."""
    has_prompt_file = (folder / PROMPT_FILE).exists()
    layers: list[Node] = []
    if (folder / CASE_FILE).exists() or not has_prompt_file:
        root = read_tree(folder / CASE_FILE)
        layers.append(root)
        layers += filter(None, map(root.get, _SECTIONS))
    if has_prompt_file:
        head, body = read_frontmatter(folder / PROMPT_FILE)
        layers.append(head)
        if body.strip():
            layers.append(head.with_fields(prompt=Node(body, head.document, 1, key="prompt")))
    fields: dict[str, tuple[str, Node]] = {}  # A later layer wins, however it spells the key.
    for layer in layers:
        with log.catching():
            require_mapping(layer)
        for key, value in layer.mapping.items():
            fields[canonical(key)] = (key, value)
    return replace(layers[-1], value=dict(fields.values()))


def _tool_conditions(fields: CaseFields, from_flag: Sequence[str]) -> dict[str, Any]:
    """A grant by flag adds to the case's own, as `--allow-tools` does."""
    named = {split_rule(rule)[0] for rule in (*fields.allowed_tools, *from_flag)}
    withheld = [tool for tool in _WITHHELD_TOOLS if tool not in named]
    grants = safe_grants(fields.allowed_tools)
    return {
        "allowed_tools": (*grants, *from_flag) if grants else None,
        "disallowed_tools": (*fields.disallowed_tools, *withheld),
        "wants_shell": grants_any_command(fields.allowed_tools),
    }


def _scaffold(script: Path, folder: Path, evals: Path) -> Script:
    """Its sources are all that it may copy, so that editing a fixture ends reuse and editing a grader does not."""
    sources = [path for path in folder.iterdir() if path.name not in (PROMPT_FILE, CASE_FILE, GRADERS)]
    if b".." in script.read_bytes():
        # It may reach for fixtures that cases share.
        for parent in folder.parents:
            if parent.is_relative_to(evals):
                sources += filter(_is_shared_data, parent.iterdir())
    name = shlex.quote(script.relative_to(folder).as_posix())
    return Script(run=f'bash "${CASE_DIR}"/{name}', sources=tuple(sorted(sources)))


def _is_shared_data(path: Path) -> bool:
    return path.name not in NOT_CASES and not find_case_folders(path)
