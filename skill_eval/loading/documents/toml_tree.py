"""TOML to a tree. `tomllib` keeps no lines, so every node has line 0 and messages name the key."""

import re
import tomllib

from skill_eval.errors import InputError
from skill_eval.models.document import MAX_DEPTH, TOO_DEEP, Document, Node, put


class _Float(str):
    """A float as it was typed, so that `1.10` can be read as text."""


def parse(document: Document) -> list[Node]:
    try:
        data = tomllib.loads(document.text, parse_float=_Float)
    except RecursionError:
        raise document.error(None, TOO_DEEP) from None
    except ValueError as error:
        raise _syntax_error(document, error) from None
    return [_to_node(data, document, depth=0)]


def _to_node(value: object, document: Document, depth: int) -> Node:
    if depth > MAX_DEPTH:
        raise document.error(None, TOO_DEEP)
    if isinstance(value, dict):
        fields: dict[str, Node] = {}
        for key, entry in value.items():
            put(fields, key, 0, _to_node(entry, document, depth + 1))
        return Node(fields, document, 0)
    if isinstance(value, list):
        return Node([_to_node(entry, document, depth + 1) for entry in value], document, 0)
    if isinstance(value, _Float):
        return Node(value.replace("_", ""), document, 0, bare=True)
    if isinstance(value, bool):
        return Node(str(value).lower(), document, 0, bare=True)
    return Node(str(value), document, 0, bare=not isinstance(value, str))


def _syntax_error(document: Document, error: ValueError) -> InputError:
    place = re.search(r"at line (\d+)", str(error))
    line = int(place[1]) if place else None
    fix = "Check the quotes, and that no key is repeated."
    if line and "\xa0" in document.text.split("\n")[line - 1]:
        fix = "Replace the no-break space (U+00A0) on this line with a plain space."
    return document.error(line, f"this is not valid TOML: {error}. {fix}")
