"""Mocks of MCP tools: `mocks/<server>/<tool>.md`, in the folder of evals or in any below it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from skill_eval.checks.tools import ToolNotUsed, ToolPattern
from skill_eval.formats.plugin_eval import js_regex
from skill_eval.formats.plugin_eval.layout import PluginRoot
from skill_eval.loading.documents import read_frontmatter, read_tree
from skill_eval.loading.documents.text import read_text
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Choice, DataMapping, Text, Unparsed
from skill_eval.models.file_model import FileModel
from skill_eval.models.workspace_config import McpMock
from skill_eval.system.files import is_inside

_FILE_PLACEHOLDER = re.compile(r"\{\{\s*file:((?:[^{}]|\{[^{}]*\})+?)\s*\}\}")
_INPUT_PLACEHOLDER = re.compile(r"\{input\.[^{}]*\}")
_JSON_TYPES = ("string", "number", "boolean", "array", "object")


class MockType(FileModel):
    """Parsed first, since a mock of another type has other fields."""

    unknown_keys = "ignore"

    type: Choice[Literal["fixed", "agent"]] = "fixed"


class FixedMock(FileModel):
    """The frontmatter of a mock's file. The body is its answer."""

    unknown_keys = "error"
    ignored = ("type",)

    error: bool = False
    expect: dict[str, Unparsed] = {}
    """What each call's input must hold, by dotted path."""


class ListedTool(FileModel):
    """An entry of `_tools.json`, which is a saved reply to `tools/list`."""

    unknown_keys = "ignore"

    description: Text = ""
    input_schema: DataMapping | None = None


def read_mocks(
    case: Path, evals: Path, plugins: Sequence[PluginRoot], log: Diagnostics
) -> tuple[tuple[McpMock, ...], list[ToolNotUsed]]:
    """The mocks, of which the nearest to the case wins, and a check for each that expects certain input."""
    folders = [folder for folder in (*reversed(case.parents), case) if folder.is_relative_to(evals)]
    files: dict[tuple[str, str], Path] = {}
    for folder in folders:
        for path in sorted(folder.glob("mocks/[!.]*/*.md")):
            files[path.parent.name, path.stem] = path

    mocks, checks = [], []
    for (server, tool), path in files.items():
        with log.catching():
            head, body = read_frontmatter(path)
            fields = _parse_frontmatter(head, log)
            listed = _find_listed_tool(server, tool, folders)
            owner = _find_owner(server, plugins)
            mock = McpMock(
                server=_as_in_tool_name(f"plugin_{owner.name}_{server}") if owner else server,
                tool=tool,
                result=body.strip(),
                description=listed.description,
                input_schema=listed.input_schema or None,
                error=fields.error,
                files=_read_inserted_files(head, body),
                with_plugin=owner is not None,
            )
            mocks.append(mock)
            if fields.expect:
                checks.append(_input_check(mock, fields.expect))
    return tuple(mocks), checks


def _parse_frontmatter(head: Node, log: Diagnostics) -> FixedMock:
    kind = MockType.parse(head, log) or MockType()
    if head.document.path.stem == "_server" or kind.type == "agent":
        raise head.error("a mock that a model plays is not supported. Give each tool a fixed answer.")
    return FixedMock.parse(head, log) or FixedMock()


def _find_owner(server: str, plugins: Sequence[PluginRoot]) -> PluginRoot | None:
    """The plugin that ships the real server."""
    for plugin in plugins:
        if server in map(_as_in_tool_name, plugin.read_server_names()):
            return plugin
    return None


def _as_in_tool_name(name: str) -> str:
    """As Claude Code spells it in a tool's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _find_listed_tool(server: str, tool: str, folders: Sequence[Path]) -> ListedTool:
    """The entry nearest to the case, or an empty one."""
    for folder in reversed(folders):
        path = folder / "mocks" / server / "_tools.json"
        if not path.is_file():
            continue
        tree = read_tree(path)
        for entry in tree.mapping.get("tools", tree).entries:
            if "name" in entry.mapping and entry.mapping["name"].value == tool:
                # A server wrote the file, so its oddities are not the author's problems.
                return ListedTool.parse(entry, Diagnostics()) or ListedTool()
    return ListedTool()


def _read_inserted_files(head: Node, body: str) -> dict[str, str]:
    """Every file that a `{{file:...}}` in the answer can name, whatever the call's input."""
    folder = head.document.path.parent
    files: dict[str, str] = {}
    for name in _FILE_PLACEHOLDER.findall(body):
        fixed_parts = _INPUT_PLACEHOLDER.split(name.strip())
        pattern = re.compile(".+".join(map(re.escape, fixed_parts)))
        found = {}
        for path in sorted(folder.rglob("*")):
            relative = path.relative_to(folder).as_posix()
            if pattern.fullmatch(relative) and path.is_file() and is_inside(path, folder):
                found[relative] = read_text(path)
        if not found:
            raise head.error(f'no file matches "{name}". Write its path from the folder of this mock.')
        files |= found
    return files


def _input_check(mock: McpMock, expected: dict[str, Node]) -> ToolNotUsed:
    tool = ToolPattern(rule=f"mcp__{mock.server}__{mock.tool}", input_breaks=_schema_for_paths(expected))
    name = f"Each call of {tool.rule} has the input that its mock expects"
    return ToolNotUsed(tools=(tool,), name=name, compared=not mock.with_plugin)


def _schema_for_paths(expected: dict[str, Node]) -> dict[str, Any]:
    schemas = [_nest(path.split("."), _schema_for_value(node)) for path, node in expected.items()]
    return {"allOf": schemas} if schemas else {}


def _schema_for_value(node: Node) -> dict[str, Any]:
    """A JSON Schema for a mapping of dotted paths, a type's name, a /pattern/, a value or a list of values."""
    if isinstance(node.value, dict):
        return _schema_for_paths(node.value)
    if node.value in _JSON_TYPES:
        return {"type": node.value}
    if node.is_scalar and (literal := re.fullmatch(r"/(.+)/([a-z]*)", node.text, re.DOTALL)):
        return {"pattern": _translate(node, pattern=literal[1], flags=literal[2])}
    # Values are compared as text, so 7 and "7" are the same.
    typed = [Node(text, node.document, node.line, bare=True).data() for text in node.texts]
    return {"enum": [*node.texts, *typed]}


def _nest(path: Sequence[str], schema: dict[str, Any]) -> dict[str, Any]:
    """A schema that applies `schema` at `path`. A number in it may be a key or an index."""
    for key in reversed(path):
        as_field = {"type": "object", "required": [key], "properties": {key: schema}}
        if key.isdecimal() and len(key) < 4:  # An index costs one schema for each entry before it.
            earlier = [True] * int(key)
            as_entry = {"type": "array", "minItems": len(earlier) + 1, "prefixItems": [*earlier, schema]}
            schema = {"anyOf": [as_field, as_entry]}
        else:
            schema = as_field
    return schema


def _translate(node: Node, pattern: str, flags: str) -> str:
    """`jsonschema` matches with `re`, which takes less than the `regex` package does."""
    try:
        return re.compile(js_regex.translate(pattern, flags)).pattern
    except (ValueError, OverflowError, re.error) as error:
        raise node.error(f"{node.value} cannot be used as a pattern: {error}. Simplify it.") from None
