"""Entries that say what kind they are, such as `type: regex`, and have other fields for each kind."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from skill_eval.errors import InputError
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import choose
from skill_eval.models.file_model import FileModel, require_mapping
from skill_eval.models.spelling import canonical, nearest

Model = TypeVar("Model", bound=FileModel)


def parse_kind(
    node: Node, key: str, kinds: Mapping[str, type[Model]], log: Diagnostics, base: Path | None = None
) -> Model | None:
    """Parses `node` with the model that its field `key` names. As `FileModel.parse`, it never raises."""
    if node.is_null:  # A dash whose entry has been commented out.
        return None
    try:
        require_mapping(node)
        kind = node.get(key)
        if kind is None:
            raise missing_field(node, key)
        return kinds[choose(kind, kinds)].parse(node, log, base=base)
    except InputError as error:
        log.note(error)
        return None


def missing_field(node: Node, key: str) -> InputError:
    """The error for a field that `node` lacks. It points at a typo of the name, if there is one."""
    for other, value in node.mapping.items():
        if canonical(other) != key and nearest(other, [key]):
            return value.error(f'unknown field "{other}". Did you mean "{key}"?')
    return node.error(f'"{key}" is missing. Add it.')
