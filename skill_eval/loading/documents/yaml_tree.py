"""YAML to a tree. It is built from the parser's events, so that limits apply before any recursion."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import yaml

from skill_eval.errors import InputError
from skill_eval.loading.documents.yaml_repair import repair
from skill_eval.models.document import MAX_DEPTH, MAX_NODES, TOO_DEEP, TOO_MANY, Document, Node, put

PARSER: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
MAX_REPAIRS = 1000
_MAX_REPARSED = 20_000_000
_MAX_EXPANDED = 50_000_000
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent)
_TIGHT_COMMENT = re.compile(r" (#[^\s#].*)")


def parse(document: Document) -> list[Node]:
    """Each YAML document that is not empty. A sentence that lacks only its quotes is read as typed."""
    text = document.text
    repairs_left = min(MAX_REPAIRS, _MAX_REPARSED // (len(text) + 1))
    while True:
        try:
            return _Builder(document, text).documents()
        except yaml.MarkedYAMLError as error:
            repaired = repair(text, error) if repairs_left else None
            if repaired is None:
                raise _explain(document, error) from None
            text, repairs_left = repaired, repairs_left - 1
        except yaml.reader.ReaderError as error:
            code = error.character if isinstance(error.character, int) else ord(error.character)
            line = document.first_line + text.count("\n", 0, max(text.find(chr(code)), 0))
            raise document.error(line, f"YAML allows no control character U+{code:04X}. Remove it.") from None


def _explain(document: Document, error: yaml.MarkedYAMLError) -> InputError:
    unclosed = "end of stream" in str(error.problem) or "simple key" in str(error.context)
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    index = min(mark.line if mark else 0, len(document.lines) - 1)
    if "nesting depth" in str(error.problem):
        return document.error(document.first_line + index, TOO_DEEP)
    if any(":\xa0" in line or line.startswith("\xa0") for line in document.lines[: index + 1][-2:]):
        fix = "Replace the no-break space (U+00A0) on this line or the one before with a plain space."
    elif re.match(r" *\t", document.lines[index]):
        fix = "Indent with spaces, not tabs."
    elif "escape" in str(error.problem):
        fix = "Put text that holds a backslash in single quotes."
    else:
        fix = "Check the indentation, and that quotes and brackets are closed."
    cause = " ".join(filter(None, (error.problem, error.context)))
    return document.error(document.first_line + index, f"this is not valid YAML: {cause}. {fix}")


class _Anchor(NamedTuple):
    """An anchored node and its size, which counts towards the limits again at each alias."""

    node: Node
    nodes: int
    characters: int
    height: int


class _Builder:
    def __init__(self, document: Document, text: str) -> None:
        self.document = document
        self.next_event = PARSER(text).get_event
        self.has_comments = " #" in text
        self.anchors: dict[str, _Anchor] = {}
        self.nodes = self.characters = self.deepest = self.last_line = 0

    def documents(self) -> list[Node]:
        roots = []
        while not isinstance(event := self.next_event(), yaml.StreamEndEvent):
            if isinstance(event, yaml.NodeEvent):
                roots.append(self._node(event, 0))
        return [root for root in roots if not root.is_null]

    def _node(self, event: Any, depth: int) -> Node:
        line = self.document.first_line + event.start_mark.line
        if type(event) is yaml.AliasEvent:
            return self._alias(event, line, depth)
        nodes, characters = self.nodes, self.characters
        self._count(line, 1, 0, depth)
        if type(event) is yaml.ScalarEvent:
            node = self._scalar(event, line)
        else:
            node = self._collection(event, line, depth + 1)
        if event.anchor:
            height = 0 if node.is_scalar else self.deepest - depth
            self.anchors[event.anchor] = _Anchor(
                node, self.nodes - nodes, self.characters - characters, height
            )
        return node

    def _count(self, line: int, nodes: int, characters: int, depth: int) -> None:
        self.nodes += nodes
        self.characters += characters
        if depth > self.deepest:
            self.deepest = depth
        if depth > MAX_DEPTH:
            raise self.document.error(line, TOO_DEEP)
        if self.nodes > MAX_NODES or self.characters > _MAX_EXPANDED:
            raise self.document.error(line, TOO_MANY)

    def _alias(self, event: Any, line: int, depth: int) -> Node:
        if event.anchor not in self.anchors:
            problem = f'the alias "*{event.anchor}" has no anchor before it'
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        node, nodes, characters, height = self.anchors[event.anchor]
        self._count(line, nodes, characters, depth + height)
        self.last_line = event.end_mark.line
        return replace(node, line=line)

    def _scalar(self, event: Any, line: int) -> Node:
        if event.tag and not event.tag.startswith("tag:"):
            problem = f'the tag "{event.tag}" is not known'
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
        bare = not event.style and event.tag != "tag:yaml.org,2002:str"
        node = Node(event.value, self.document, line, bare=bare)
        self.characters += len(event.value)
        self.last_line = event.end_mark.line
        if self.has_comments and node.bare and event.value:
            rest = self._line(event.end_mark.line)[event.end_mark.column :]
            if comment := _TIGHT_COMMENT.match(rest):
                node.comment = comment[1]
        return node

    def _collection(self, start: Any, line: int, depth: int) -> Node:
        is_list = type(start) is yaml.SequenceStartEvent
        children = []
        event: Any
        while type(event := self.next_event()) not in _ENDS:
            children.append(self._node(event, depth))
        node = Node(children if is_list else self._mapping(children), self.document, line)
        if start.flow_style:
            self.last_line = event.end_mark.line
        if not is_list and len(children) == 2:
            node.typed = self._as_typed(start, event, *children)
        return node

    def _as_typed(self, start: Any, end: Any, key: Node, value: Node) -> str | None:
        """The source text of a one-field mapping, which may have been meant as a sentence with a colon."""
        first, column = start.start_mark.line, start.start_mark.column
        if start.flow_style:
            return self._line(first)[column : end.end_mark.column] if first == self.last_line else None
        head = self._line(first)
        is_folded = value.bare or value.typed is not None
        if not head[:column].rstrip().endswith("-") or (self.last_line > first and not is_folded):
            return None
        rest = (self._line(index) for index in range(first + 1, self.last_line + 1))
        typed = " ".join(part.strip() for part in (head[column:], *rest))
        return re.sub(r"\s+#\s.*", "", typed) if value.bare else typed

    def _line(self, index: int) -> str:
        lines = self.document.lines
        return lines[index] if index < len(lines) else ""

    def _mapping(self, children: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if not isinstance(key.value, str):
                mark = yaml.Mark("", 0, key.line - self.document.first_line, 0, None, 0)
                raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=mark)
            if key.value == "<<" and key.bare:
                for parent in value.entries:
                    if not isinstance(parent.value, dict):
                        raise key.error('"<<" merges mappings only. Give it the alias of a mapping.')
                    merged = parent.value | merged
            else:
                put(own, key.value, key.line, value)
        return merged | own if merged else own
