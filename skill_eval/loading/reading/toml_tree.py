"""TOML to a tree. `tomllib` keeps no lines, so they are found again from the keys."""

import re
import tomllib

from skill_eval.errors import InputError
from skill_eval.models.document import MAX_DEPTH, TOO_DEEP, Document, Node, put

_HEADER = re.compile(r"""\s*\[\[?([\w\s."'-]+)\]\]?\s*(#.*)?$""")
_KEY = re.compile(r"""([\w\s."'-]+)=""")
Place = tuple[str, ...]


class _Float:
    def __init__(self, typed: str) -> None:
        self.typed = typed.replace("_", "")


def parse(document: Document) -> list[Node]:
    try:
        data = tomllib.loads(document.text, parse_float=_Float)
    except RecursionError:
        raise document.error(None, TOO_DEEP) from None
    except ValueError as error:
        raise _explain(document, error) from None
    lines = _key_lines(document.text)

    def build(value: object, place: Place, line: int, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise document.error(line, TOO_DEEP)
        if isinstance(value, list):
            return Node([build(entry, place, line, depth + 1) for entry in value], document, line)
        if not isinstance(value, dict):
            return Node(_typed(value), document, line, bare=not isinstance(value, str))
        fields: dict[str, Node] = {}
        for key, entry in value.items():
            at = next((n for n in lines.get((*place, key), ()) if n >= line), line)
            put(fields, key, at, build(entry, (*place, key), at, depth + 1))
        return Node(fields, document, line)

    return [build(data, (), 1, 0)]


def _explain(document: Document, error: ValueError) -> InputError:
    line = int(found[1]) if (found := re.search(r"at line (\d+)", str(error))) else None
    mend = "Check the quotes, and that no key is repeated."
    if line and "\xa0" in document.text.split("\n")[line - 1]:
        mend = "Replace the no-break space (U+00A0) on this line with a plain space."
    return document.error(line, f"this is not valid TOML: {error}. {mend}")


def _typed(value: object) -> str:
    if isinstance(value, _Float):
        return value.typed
    return str(value).lower() if isinstance(value, bool) else str(value)


def _key_lines(text: str) -> dict[Place, list[int]]:
    lines: dict[Place, list[int]] = {}
    table: Place = ()
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.match(line):
            table = _place(header[1])
            lines.setdefault(table, []).append(number)
        elif key := _KEY.match(line):
            lines.setdefault(table + _place(key[1]), []).append(number)
    return lines


def _place(dotted: str) -> Place:
    return tuple(part.strip(" \t\"'") for part in dotted.split("."))
