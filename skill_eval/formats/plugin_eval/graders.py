"""The six kinds of grader, as assertions."""

import json
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Discriminator, Tag

from skill_eval.checks.files import FileExists, FileMatches
from skill_eval.checks.output import OutputMatches
from skill_eval.checks.tools import ToolNotUsed, ToolOrder, ToolPattern, ToolUsed
from skill_eval.formats.kinds import parse_kind
from skill_eval.formats.plugin_eval import js_regex
from skill_eval.formats.plugin_eval.layout import GRADERS
from skill_eval.loading.documents import read_frontmatter
from skill_eval.loading.documents.text import read_text
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import (
    Choice,
    Count,
    ExistingFile,
    Number,
    Text,
    Unparsed,
    Words,
    WorkspacePath,
    check_pattern,
    search_text,
)
from skill_eval.models.file_model import FileModel
from skill_eval.models.located import from_file
from skill_eval.models.workspace_config import McpMock

_BODY_FIELDS = {"regex": "pattern", "llm": "criteria", "baseline": "criteria"}
"""The field that the body of a grader's file stands for, by the grader's type."""
_OUTPUT_TARGETS: dict[str, Literal["output", "trace", "created_paths", "mock_calls"]] = {
    "last_message": "output",
    "trace": "trace",
    "files": "created_paths",
    "mock_calls": "mock_calls",
}
_FOCUS_INSTRUCTIONS = {
    "last_message": "Judge only the agent's final reply.",
    "trace": "Judge the whole run, tool calls included.",
    "files": "Judge only the list of the paths that the agent created.",
    "mock_calls": "Judge only the calls of MCP tools, with their inputs and results.",
}


def _translate(node: Node, flags: str = "") -> str:
    """The JavaScript pattern at `node`, for the `regex` package."""
    written = search_text(node)
    try:
        return check_pattern(node, js_regex.translate(written, flags))
    except (ValueError, OverflowError) as error:
        raise node.error(f"/{written[:80]}/{flags}: {error}.") from None


def _check_js_pattern(node: Node) -> str:
    _translate(node)
    return node.text


def _read_count(node: Node) -> int | None:
    """None asks for at least one match."""
    if node.words == "contains":
        return None
    if node.words == "not_contains":
        return 0
    if exact := re.fullmatch(r"count: ?([0-9]{1,9})", node.words):
        return int(exact[1])
    raise node.wrong("contains, not_contains or count:N")


class FileTarget(FileModel):
    unknown_keys = "error"

    source: Choice[Literal["file"]]
    path: WorkspacePath


Target = Annotated[
    Annotated[Choice[Literal["last_message", "trace", "files", "mock_calls"]], Tag("run")]
    | Annotated[FileTarget, Tag("file")],
    Discriminator(lambda value: "run" if isinstance(value, str) else "file"),
]
"""A part of the run, or a file in the workspace."""


class ToolMatch(FileModel):
    unknown_keys = "error"
    shorthand = "tool"

    tool: Words
    input_match: Annotated[str, from_file(_check_js_pattern)] | None = None

    def as_written(self) -> ToolPattern:
        """For a label, which shows the author's own pattern."""
        return ToolPattern(rule=self.tool, input_match=self.input_match)

    def translated(self) -> ToolPattern:
        return ToolPattern(
            rule=self.tool, input_match=self.input_match and js_regex.translate(self.input_match)
        )


class Grader(FileModel):
    unknown_keys = "error"
    ignored = ("type",)

    name: Words | None = None
    weight: Number = 1.0
    arm: Choice[Literal["with-only", "both"]] | None = None

    @abstractmethod
    def to_assertion(self) -> Assertion:
        """Raises `InputError` for a pattern or a file that cannot be used."""

    def check_together(self, node: Node, log: Diagnostics) -> None:
        """Reports fields that are each valid, and make no sense together."""

    def needs_plugin(self, mocks: Sequence[McpMock]) -> bool:
        """Whether it looks at what cannot happen with no plugin, so that comparing it would flatter the plugin."""
        return False


class RegexGrader(Grader):
    pattern: Unparsed
    flags: Text = ""
    target: Target = "last_message"
    match: Annotated[int | None, from_file(_read_count)] = None

    def to_assertion(self) -> Assertion:
        pattern = _translate(self.pattern, self.flags)
        written: Assertion
        if isinstance(self.target, FileTarget):
            written = FileMatches(path=self.target.path, pattern=self.pattern.text, count=self.match)
        else:
            written = OutputMatches(
                target=_OUTPUT_TARGETS[self.target], pattern=self.pattern.text, count=self.match
            )
        return written.model_copy(update={"name": written.describe(), "pattern": pattern})

    def needs_plugin(self, mocks: Sequence[McpMock]) -> bool:
        return _reads_plugin_mocks(self.target, mocks)


class ToolUsedGrader(Grader, ToolMatch):
    min: Count | None = None
    max: Count | None = None

    @property
    def least(self) -> int:
        if self.min is not None:
            return self.min
        return 0 if self.max == 0 else 1

    def check_together(self, node: Node, log: Diagnostics) -> None:
        if self.max is not None and self.least > self.max:
            log.error(node, f"no count is from {self.least} to {self.max}. Lower min, or raise max.")
        if self.max is None and self.least == 0:
            log.warn(node, 'this grader passes whatever the agent does. To forbid the tool, add "max: 0".')

    def to_assertion(self) -> Assertion:
        written = self._count_calls(self.as_written())
        return self._count_calls(self.translated()).model_copy(update={"name": written.describe()})

    def needs_plugin(self, mocks: Sequence[McpMock]) -> bool:
        return self.tool == "Skill"

    def _count_calls(self, tool: ToolPattern) -> Assertion:
        if self.max == 0:
            return ToolNotUsed(tools=(tool,))
        # An empty range has been reported, and the grader is still listed.
        least = self.least if self.max is None else min(self.least, self.max)
        return ToolUsed(tool=tool, min=least, max=self.max)


class ToolOrderGrader(Grader):
    before: ToolMatch
    after: ToolMatch

    def to_assertion(self) -> Assertion:
        written = ToolOrder(tools=(self.before.as_written(), self.after.as_written()))
        return ToolOrder(tools=(self.before.translated(), self.after.translated()), name=written.describe())


class FileExistsGrader(Grader):
    path: WorkspacePath
    exists: bool = True

    def to_assertion(self) -> Assertion:
        return FileExists(path=self.path, exists=self.exists, created=True)


class LlmGrader(Grader):
    criteria: Words
    focus: Target = "last_message"

    def to_assertion(self) -> Assertion:
        if isinstance(self.focus, FileTarget):
            context = f"Judge only the file {self.focus.path}, as the run left it."
        else:
            context = _FOCUS_INSTRUCTIONS[self.focus]
        return Criterion(text=self.criteria, context=context)

    def needs_plugin(self, mocks: Sequence[McpMock]) -> bool:
        return _reads_plugin_mocks(self.focus, mocks)


class BaselineGrader(Grader):
    criteria: Words
    baseline_file: ExistingFile

    def to_assertion(self) -> Assertion:
        reference = _condense(read_text(self.baseline_file))
        return Criterion(
            text=f"The run meets this at least as well as the reference run does: {self.criteria}",
            context=f"The reference run:\n{reference}",
        )


_GRADERS: dict[str, type[Grader]] = {
    "regex": RegexGrader,
    "tool_used": ToolUsedGrader,
    "tool_order": ToolOrderGrader,
    "file_exists": FileExistsGrader,
    "llm": LlmGrader,
    "baseline": BaselineGrader,
}


def read_graders(
    case: Node, listed: Sequence[Node], mocks: Sequence[McpMock], log: Diagnostics
) -> list[Assertion]:
    """Those that the case lists, then those in its `graders` folder."""
    folder = case.document.path.parent
    nodes = list(listed)
    files = Diagnostics()
    for path in sorted((folder / GRADERS).glob("*.md")):
        with files.catching():
            if node := _read_grader_file(path, files):
                nodes.append(node)
    log.add(*files.problems)
    if not nodes and not files.has_errors:
        log.error(case, f'the case has no graders. Add {GRADERS}/NAME.md, or list them under "graders".')

    assertions = []
    for node in nodes:
        grader = parse_kind(node, "type", _GRADERS, log, base=folder)
        if grader is None:
            continue
        grader.check_together(node, log)
        with log.catching():
            assertion = grader.to_assertion()
            labels = {
                "name": f"{grader.name}: {assertion.label}" if grader.name else assertion.name,
                "weight": grader.weight,
                "line": node.line,
            }
            if grader.arm or grader.needs_plugin(mocks):
                labels["compared"] = grader.arm == "both"
            assertions.append(assertion.model_copy(update=labels))
    return assertions


def _read_grader_file(path: Path, log: Diagnostics) -> Node | None:
    """The file's name is the grader's, and its body is the pattern or the criteria."""
    head, body = read_frontmatter(path)
    if not head.mapping:
        log.warn(head, 'this file has no frontmatter, so it grades nothing. Give it a "type".')
        return None
    implied = {"name": path.stem}
    kind = head.get("type")
    body_field = _BODY_FIELDS.get(str(kind.value).lower()) if kind else None
    if body_field and body.strip():
        implied[body_field] = body.strip()
    fields = {key: Node(text, head.document, head.line, key=key) for key, text in implied.items()}
    return replace(head, value=fields | head.mapping)


def _reads_plugin_mocks(target: str | FileTarget, mocks: Sequence[McpMock]) -> bool:
    return target == "mock_calls" and bool(mocks) and all(mock.with_plugin for mock in mocks)


def _condense(transcript: str) -> str:
    """Only what was said and done: most of a session file is bookkeeping that the judge would be paid to read."""
    try:
        events = [json.loads(line) for line in transcript.split("\n") if line.strip()]
        messages = [(event["type"], event["message"]["content"]) for event in events if "message" in event]
    except (ValueError, TypeError, KeyError, RecursionError):
        return transcript  # Not a session file, so the judge gets it as it is.
    lines = [f"{role}: {json.dumps(content, ensure_ascii=False)}" for role, content in messages]
    return "\n".join(lines) or transcript
