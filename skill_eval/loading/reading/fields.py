"""Reads a mapping field by field. A bad field is noted and the rest are still read."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar, overload

from skill_eval.errors import InputError
from skill_eval.loading.reading.read import Reader, wrong
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical, nearest

T = TypeVar("T")
Default = TypeVar("Default")


class Fields:
    """Keys match whatever their case, dashes or underscores. A null value counts as absent."""

    def __init__(self, node: Node, log: Diagnostics, aliases: Mapping[str, str] | None = None) -> None:
        """`aliases` maps other spellings, in snake case, to the names that are asked for."""
        self.node, self.log = node, log
        self._aliases = aliases or {}
        self._asked: set[str] = set()
        self._given: dict[str, list[Node]] = {}
        if not isinstance(node.value, dict) and not node.is_null:
            log.add(*wrong(node, "a mapping of fields, as name: value").problems)
        for key, value in node.mapping.items():
            name = canonical(key)
            self._given.setdefault(self._aliases.get(name, name), []).append(value)

    def __contains__(self, name: str) -> bool:
        return bool(self.spellings(name))

    def spellings(self, name: str, keep_null: bool = False) -> list[Node]:
        """The field's value under each spelling that the file uses."""
        self._asked.add(name)
        given = self._given.get(canonical(name))
        return [node for node in given if keep_null or not node.is_null] if given else []

    def at(self, name: str) -> Node | None:
        if not (given := self.spellings(name)):
            return None
        first, *others = given
        for other in others:
            if other.data() != first.data():
                self.log.error(other, f'"{other.key}" and "{first.key}" are the same field. Keep one.')
        return first

    @overload
    def get(self, name: str, read: Reader[T]) -> T | None: ...
    @overload
    def get(self, name: str, read: Reader[T], default: Default) -> T | Default: ...
    def get(self, name: str, read: Reader[T], default: Default | None = None) -> T | Default | None:
        """The field's value, or `default` if it is absent or bad."""
        if node := self.at(name):
            try:
                return read(node)
            except InputError as error:
                self.log.note(error)
        return default

    def given(self, readers: Mapping[str, Reader[Any]]) -> dict[str, Any]:
        """The value of each of these fields that is present and good. Their names are in snake case."""
        self._asked.update(readers)
        values = ((name, self.get(name, readers[name])) for name in self._given if name in readers)
        return {name: value for name, value in values if value is not None}

    def need(self, name: str, read: Reader[T], default: Default) -> T | Default:
        """As `get`, and an error if it is absent."""
        if name not in self and isinstance(self.node.value, dict) and not self._misspelt(name):
            self.log.error(self.node, f'"{name}" is missing. Add it.')
        return self.get(name, read, default)

    def section(self, name: str, aliases: Mapping[str, str] | None = None) -> "Fields":
        """A nested mapping, empty if it is absent. It needs its own `finish`."""
        return Fields(self.at(name) or Node({}, self.node.document, self.node.line), self.log, aliases)

    def entries(self, name: str) -> list[Node]:
        node = self.at(name)
        return node.entries if node else []

    def skip(self, *names: str) -> None:
        """These fields are known, and change nothing."""
        self._asked.update(names)

    def unread(self) -> list[Node]:
        asked = set(map(canonical, self._asked)) if not self._asked >= self._given.keys() else self._asked
        return [node for name, nodes in self._given.items() if name not in asked for node in nodes]

    def finish(self, unknown: Literal["error", "warning"] = "warning") -> None:
        """Report each field that nobody asked for. A near miss of a known one is always an error."""
        for node in self.unread():
            spellings = [alias for alias, name in self._aliases.items() if name in self._asked]
            if meant := nearest(node.key, sorted(self._asked) + spellings):
                self.log.error(node, f'unknown field "{node.key}". Did you mean "{meant}"?')
            elif unknown == "error":
                known = ", ".join(sorted(self._asked))
                self.log.error(node, f'unknown field "{node.key}". Use one of: {known}.')
            else:
                self.log.warn(
                    node, f'unknown field "{node.key}" has no effect. Remove it, or make it a comment.'
                )

    def _misspelt(self, name: str) -> bool:
        return any(nearest(node.key, [name]) for node in self.unread())
