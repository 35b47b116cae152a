"""Stand-ins for MCP tools: `mocks/<server>/<tool>.md`, in the folder of evals or in any below it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skill_eval.checks.tools import ToolNotUsed, ToolPattern
from skill_eval.formats.plugin_eval import js_regex
from skill_eval.formats.plugin_eval.layout import Plugin
from skill_eval.loading.reading import Diagnostics, Fields, Node, read, read_frontmatter, read_text, read_tree
from skill_eval.models.config import McpMock
from skill_eval.system.files import is_inside

_FILE = re.compile(r"\{\{\s*file:((?:[^{}]|\{[^{}]*\})+?)\s*\}\}")
_FIELD = re.compile(r"\{input\.[^{}]*\}")
_TYPES = ("string", "number", "boolean", "array", "object")


def read_mocks(
    case: Path, evals: Path, plugins: Sequence[Plugin], log: Diagnostics
) -> tuple[tuple[McpMock, ...], list[ToolNotUsed]]:
    """The mocks, of which the nearest to the case wins, and a check for each that expects certain input."""
    folders = [folder for folder in (*reversed(case.parents), case) if folder.is_relative_to(evals)]
    paths = [path for folder in folders for path in sorted(folder.glob("mocks/[!.]*/*.md"))]
    mocks, guards = [], []
    for path in {(path.parent.name, path.name): path for path in paths}.values():
        with log.catching():
            head, body = read_frontmatter(path)
            fields = Fields(head, log)
            listings = [folder / "mocks" / path.parent.name / "_tools.json" for folder in folders]
            mock = _mock(fields, body.strip(), plugins, _listed(path.stem, listings))
            mocks.append(mock)
            guards += _guards(fields, mock)
            fields.finish("error")
    return tuple(mocks), guards


def _mock(fields: Fields, body: str, plugins: Sequence[Plugin], listed: Fields | None) -> McpMock:
    path = fields.node.document.path
    if path.stem == "_server" or fields.get("type", read.choice("fixed", "agent")) == "agent":
        raise fields.node.error("a mock that a model plays is not supported. Give each tool a fixed answer.")
    server = path.parent.name
    owner = next((plugin for plugin in plugins if server in map(_plain, plugin.servers())), None)
    schema = listed.at("inputSchema") if listed else None
    return McpMock(
        server=_plain(f"plugin_{owner.name}_{server}") if owner else server,
        tool=path.stem,
        result=body,
        description=listed.get("description", read.text, "") if listed else "",
        input_schema=schema.data() if schema and schema.mapping else None,
        error=fields.get("error", read.flag, False),
        files=_files(fields.node, body),
        with_plugin=owner is not None,
    )


def _plain(name: str) -> str:
    """As Claude Code spells it in a tool's name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _listed(tool: str, listings: Sequence[Path]) -> Fields | None:
    """The tool's entry in a saved reply to `tools/list`."""
    for path in filter(Path.is_file, reversed(listings)):
        tree = read_tree(path)
        for entry in tree.mapping.get("tools", tree).entries:
            if "name" in entry.mapping and entry.mapping["name"].value == tool:
                return Fields(entry, Diagnostics())
    return None


def _files(head: Node, body: str) -> dict[str, str]:
    """Every file that a `{{file:...}}` in the answer can come to name."""
    folder = head.document.path.parent
    files: dict[str, str] = {}
    for name in _FILE.findall(body):
        pattern = re.compile(".+".join(map(re.escape, _FIELD.split(name.strip()))))
        paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
        found = [
            key
            for key, path in paths.items()
            if pattern.fullmatch(key) and path.is_file() and is_inside(path, folder)
        ]
        if not found:
            raise head.error(f'no file matches "{name}". Write its path from the folder of this mock.')
        files |= {key: read_text(paths[key]) for key in found}
    return files


def _guards(fields: Fields, mock: McpMock) -> list[ToolNotUsed]:
    expected = fields.get("expect", read.named(_expected))
    if not expected:
        return []
    tool = ToolPattern(rule=f"mcp__{mock.server}__{mock.tool}", input_breaks=_all_of(expected))
    name = f"Each call of {tool.rule} has the input that its mock expects"
    return [ToolNotUsed(tools=(tool,), name=name, compared=not mock.with_plugin)]


def _expected(node: Node) -> dict[str, Any]:
    """A JSON Schema for a mapping of dotted paths, a type's name, a /pattern/, a value or a list of values."""
    if isinstance(node.value, dict):
        return _all_of(read.named(_expected)(node))
    if node.value in _TYPES:
        return {"type": node.value}
    if isinstance(node.value, str) and (written := re.fullmatch(r"/(.+)/([a-z]*)", node.value, re.DOTALL)):
        return {"pattern": _pattern(node, written[1], written[2])}
    # Values are compared as text, so 7 and "7" are the same.
    texts = read.texts(node)
    return {"enum": [*texts, *(Node(text, node.document, node.line, bare=True).data() for text in texts)]}


def _all_of(schemas: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {"allOf": [_at(path.split("."), schema) for path, schema in schemas.items()]} if schemas else {}


def _at(path: Sequence[str], schema: dict[str, Any]) -> dict[str, Any]:
    for key in reversed(path):
        as_field = {"type": "object", "required": [key], "properties": {key: schema}}
        if key.isdecimal() and len(key) < 4:
            as_entry = {
                "type": "array",
                "minItems": int(key) + 1,
                "prefixItems": [*[True] * int(key), schema],
            }
            schema = {"anyOf": [as_field, as_entry]}
        else:
            schema = as_field
    return schema


def _pattern(node: Node, pattern: str, flags: str) -> str:
    try:
        return re.compile(js_regex.translate(pattern, flags)).pattern
    except (ValueError, OverflowError, re.error) as error:
        raise node.error(f"{node.value} cannot be used as a pattern: {error}. Simplify it.") from None
