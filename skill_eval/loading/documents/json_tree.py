"""JSON to a tree. The standard parser keeps no lines, and takes no comment or trailing comma."""

import json
import re
from collections.abc import Iterator

from skill_eval.errors import InputError
from skill_eval.models.document import MAX_DEPTH, MAX_NODES, TOO_DEEP, TOO_MANY, Document, Node, put

_TOKEN = re.compile(
    r"""(?:\s+|//[^\n]*|/\*.*?(?:\*/|\Z))*+
    ( "(?:[^"\\]++|\\.)*+" | -?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)? | \w+ | . | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_LITERAL = re.compile(r"true|false|null|-?[0-9][-+.eE0-9]*")
_STRINGS = json.JSONDecoder(strict=False)


def parse(document: Document) -> list[Node]:
    """Each value in the file: one, or one a line."""
    parser = _Parser(document)
    roots = []
    while parser.token:
        roots.append(parser.value(0))
    return roots


class _Parser:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.token = ""
        self.position = self.nodes = 0
        self.line = document.first_line
        self.tokens = _TOKEN.finditer(document.text)
        self._advance()

    def value(self, depth: int) -> Node:
        self.nodes += 1
        if depth > MAX_DEPTH or self.nodes > MAX_NODES:
            raise self.document.error(self.line, TOO_DEEP if depth > MAX_DEPTH else TOO_MANY)
        line = self.line
        if self.token == "[":
            return Node([self.value(depth + 1) for _ in self._members("]")], self.document, line)
        if self.token == "{":
            return Node(self._object(depth + 1), self.document, line)
        if _LITERAL.fullmatch(self.token):
            return Node(self._advance(), self.document, line, bare=True)
        return Node(self._string("a value"), self.document, line)

    def _object(self, depth: int) -> dict[str, Node]:
        fields: dict[str, Node] = {}
        for _ in self._members("}"):
            line, key = self.line, self._string("a key in double quotes")
            if self.token != ":":
                raise self._unexpected('":"')
            self._advance()
            put(fields, key, line, self.value(depth))
        return fields

    def _members(self, closer: str) -> Iterator[None]:
        """Yields at the start of each member of an array or object, for the caller to parse it."""
        self._advance()
        while self.token != closer:
            yield
            if self.token == ",":
                self._advance()
            elif self.token != closer:
                raise self._unexpected(f'"," or "{closer}"')
        self._advance()

    def _string(self, wanted: str) -> str:
        if len(self.token) < 2 or self.token[0] != '"':
            raise self._unexpected(wanted)
        try:
            text: str = _STRINGS.decode(self.token)
            text.encode("utf-8")
        except ValueError:
            message = r"this is not valid JSON: a string has a bad escape. Write a backslash as \\."
            raise self.document.error(self.line, message) from None
        self._advance()
        return text

    def _advance(self) -> str:
        """Moves to the next token, and returns the one that it leaves."""
        passed, match = self.token, next(self.tokens)
        self.line += self.document.text.count("\n", self.position, match.start(1))
        self.token, self.position = match[1], match.start(1)
        return passed

    def _unexpected(self, wanted: str) -> InputError:
        if len(self.token) == 1 and not self.token.isprintable():
            message = f"JSON allows no invisible character U+{ord(self.token):04X} here. Remove it."
            return self.document.error(self.line, message)
        found = self.token[:30].partition("\n")[0] or "the end of the file"
        fix = "Check the commas and brackets, and put text in straight double quotes."
        return self.document.error(
            self.line, f"this is not valid JSON: expected {wanted}, found {found}. {fix}"
        )
