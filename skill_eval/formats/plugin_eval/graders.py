"""The six kinds of grader, as assertions."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from skill_eval.checks.files import FileExists, FileMatches
from skill_eval.checks.output import OutputMatches
from skill_eval.checks.tools import ToolNotUsed, ToolOrder, ToolPattern, ToolUsed
from skill_eval.formats.plugin_eval import js_regex
from skill_eval.formats.plugin_eval.layout import GRADERS
from skill_eval.loading.reading import (
    Diagnostics,
    Fields,
    Node,
    existing,
    read,
    read_frontmatter,
    read_text,
    workspace_path,
)
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.config import McpMock

_Target = Literal["output", "trace", "created_paths", "mock_calls"]
_TARGETS: dict[str, _Target] = {
    "last_message": "output",
    "trace": "trace",
    "files": "created_paths",
    "mock_calls": "mock_calls",
}
_FOCUS = {
    "output": "Judge only the agent's final reply.",
    "trace": "Judge the whole run, tool calls included.",
    "created_paths": "Judge only the list of the paths that the agent created.",
    "mock_calls": "Judge only the calls of MCP tools, with their inputs and results.",
}
_NO_TOOL = ToolPattern.model_construct(rule="")


def read_graders(case: Fields, folder: Path, mocks: Sequence[McpMock]) -> list[Assertion]:
    listed, files = case.entries("graders"), sorted((folder / GRADERS).glob("*.md"))
    written = list(_from_files(files, case.log))
    if not (listed or written or case.log.has_errors):
        case.log.error(
            case.node, f'the case has no graders. Add {GRADERS}/NAME.md, or list them under "graders".'
        )
    return [grader for node in listed + written if (grader := _grader(Fields(node, case.log), folder, mocks))]


def _from_files(files: list[Path], log: Diagnostics) -> Iterator[Node]:
    """The file's name is the grader's, and its body is the pattern or the criteria."""
    for path in files:
        with log.catching():
            head, body = read_frontmatter(path)
            if not head.mapping:
                log.warn(head, 'this file has no frontmatter, so it grades nothing. Give it a "type".')
                continue
            kind = head.mapping["type"].value if "type" in head.mapping else ""
            key = {"regex": "pattern", "llm": "criteria", "baseline": "criteria"}.get(str(kind))
            implied = {"name": path.stem} | ({key: body.strip()} if key and body.strip() else {})
            nodes = {name: Node(text, head.document, head.line, key=name) for name, text in implied.items()}
            yield replace(head, value=nodes | head.mapping)


def _grader(fields: Fields, folder: Path, mocks: Sequence[McpMock]) -> Assertion | None:
    kind = fields.need("type", read.choice(*_KINDS), None)
    if kind is None:
        return None
    grader = _KINDS[kind](fields, folder)
    name = fields.get("name", read.words)
    arm = fields.get("arm", read.choice("with-only", "both"))
    common = {
        "name": f"{name}: {grader.label}" if name else grader.name,
        "weight": fields.get("weight", read.number, 1.0),
        "compared": arm == "both" if arm else not _needs_plugin(fields.node, mocks),
        "line": fields.node.line,
    }
    fields.finish("error")
    return grader.model_copy(update=common)


def _needs_plugin(grader: Node, mocks: Sequence[McpMock]) -> bool:
    """Whether it looks at what cannot happen with no plugin, so that comparing it would flatter the plugin."""
    given = {key: node.value for key, node in grader.mapping.items()}
    if "mock_calls" in (given.get("target"), given.get("focus")):
        return bool(mocks) and all(mock.with_plugin for mock in mocks)
    return given.get("tool") == "Skill"


def _translated(node: Node, flags: str = "") -> str:
    try:
        return read.checked_pattern(node, js_regex.translate(read.literal(node), flags))
    except (ValueError, OverflowError) as error:
        raise node.error(f"/{read.literal(node)[:80]}/{flags}: {error}.") from None


def _target(fields: Fields, name: str) -> _Target | Path:
    """A part of the run, or a file in the workspace."""
    node = fields.at(name)
    if not node or node.is_scalar:
        return _TARGETS[fields.get(name, read.choice(*_TARGETS), "last_message")]
    file = fields.section(name)
    file.need("source", read.choice("file"), "file")
    path = Path(file.need("path", workspace_path, ""))
    file.finish("error")
    return path


def _count(node: Node) -> int | None:
    match = re.fullmatch(r"contains|(not_contains)|count: ?([0-9]{1,9})", read.words(node))
    if not match:
        raise read.wrong(node, "contains, not_contains or count:N")
    return 0 if match[1] else int(match[2]) if match[2] else None


def _regex(fields: Fields, folder: Path) -> Assertion:
    flags = fields.get("flags", read.text, "")
    pattern = fields.need("pattern", lambda node: _translated(node, flags), "")
    target, count = _target(fields, "target"), fields.get("match", _count)
    written = fields.get("pattern", read.literal, "")
    check = (
        FileMatches(path=target.as_posix(), pattern=written, count=count)
        if isinstance(target, Path)
        else OutputMatches(target=target, pattern=written, count=count)
    )
    return check.model_copy(update={"name": check.describe(), "pattern": pattern})


def _tools(fields: Fields) -> tuple[ToolPattern, ToolPattern]:
    """As the author wrote it, for the label, and as it is matched."""
    written = ToolPattern(
        rule=fields.need("tool", read.words, ""), input_match=fields.get("input_match", read.literal)
    )
    return written, written.model_copy(update={"input_match": fields.get("input_match", _translated)})


def _tool_used(fields: Fields, folder: Path) -> Assertion:
    written, tool = _tools(fields)
    most = fields.get("max", read.integer())
    least = fields.get("min", read.integer(), 0 if most == 0 else 1)
    if most is not None and least > most:
        fields.log.error(fields.node, f"no count is from {least} to {most}. Lower min, or raise max.")
        least = most
    elif most is None and least == 0:
        fields.log.warn(
            fields.node, 'this grader passes whatever the agent does. To forbid the tool, add "max: 0".'
        )
    if most == 0:
        return ToolNotUsed(tools=(tool,), name=ToolNotUsed(tools=(written,)).describe())
    return ToolUsed(
        tool=tool, min=least, max=most, name=ToolUsed(tool=written, min=least, max=most).describe()
    )


def _ordered(node: Node, log: Diagnostics) -> tuple[ToolPattern, ToolPattern]:
    fields = Fields(replace(node, value={"tool": node}) if node.is_scalar else node, log)
    tools = _tools(fields)
    fields.finish("error")
    return tools


def _tool_order(fields: Fields, folder: Path) -> Assertion:
    pairs = (
        fields.need(name, lambda node: _ordered(node, fields.log), (_NO_TOOL, _NO_TOOL))
        for name in ("before", "after")
    )
    written, tools = zip(*pairs, strict=True)
    return ToolOrder(tools=tools, name=ToolOrder(tools=written).describe())


def _file_exists(fields: Fields, folder: Path) -> Assertion:
    path = fields.need("path", workspace_path, "")
    return FileExists(path=path, exists=fields.get("exists", read.flag, True), created=True)


def _llm(fields: Fields, folder: Path) -> Assertion:
    focus = _target(fields, "focus")
    context = (
        f"Judge only the file {focus.as_posix()}, as the run left it."
        if isinstance(focus, Path)
        else _FOCUS[focus]
    )
    return Criterion(text=fields.need("criteria", read.words, ""), context=context)


def _baseline(fields: Fields, folder: Path) -> Assertion:
    reference = fields.need(
        "baseline_file", lambda node: _condensed(read_text(existing("file", folder)(node))), ""
    )
    criteria = fields.need("criteria", read.words, "")
    text = f"The run meets this at least as well as the reference run does: {criteria}"
    return Criterion(text=text, context=f"The reference run:\n{reference}")


def _condensed(transcript: str) -> str:
    """Only what was said and done: most of a session file is bookkeeping that the judge would be paid to read."""
    try:
        events = [json.loads(line) for line in transcript.split("\n") if line.strip()]
        messages = [(event["type"], event["message"]["content"]) for event in events if "message" in event]
    except (ValueError, TypeError, KeyError, RecursionError):
        return transcript
    return (
        "\n".join(f"{role}: {json.dumps(content, ensure_ascii=False)}" for role, content in messages)
        or transcript
    )


_KINDS: dict[str, Callable[[Fields, Path], Assertion]] = {
    "regex": _regex,
    "tool_used": _tool_used,
    "tool_order": _tool_order,
    "file_exists": _file_exists,
    "llm": _llm,
    "baseline": _baseline,
}
