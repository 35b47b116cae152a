"""Reuse keys. A key covers a whole record, so a field added later cannot be forgotten."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from skill_eval.domain.checks import Assertion
from skill_eval.domain.record import Record
from skill_eval.running import sources
from skill_eval.running.inputs import Inputs, Kind
from skill_eval.system.files import digest_bytes

LABELS = frozenset({"id", "name", "weight", "compared", "line"})
"""Fields of an assertion that do not change its verdict."""

_KINDS: dict[str, Kind] = {"fixture": "fixture", "origin": "fixture", "source": "shared"}
"""By the name of the field that holds the path. Any other is copied as a skill is."""


class Keys:
    """Digests each folder once, however many trials use it."""

    def __init__(self, private: Collection[Path] = (), inputs: Inputs | None = None) -> None:
        """With `inputs`, a path counts by the copy that trials are made from."""
        self._private = private
        self._inputs = inputs
        self._digests: dict[tuple[Path, Kind], str] = {}

    def of(self, *parts: object) -> str:
        """Every path counts by its content, so that a key holds on another machine."""
        return digest_bytes(json.dumps(self._plain(parts), sort_keys=True, default=str).encode())

    def of_assertion(self, assertion: Assertion, *context: object) -> str:
        """Without the fields at their defaults, so that a stored grade outlives a release that adds one."""
        stated = assertion.model_dump(exclude=set(LABELS), exclude_defaults=True)
        return self.of(assertion.type, stated, *context)

    def _plain(self, value: Any, field: str = "") -> Any:
        if isinstance(value, Record):
            value = dict(value)
        if isinstance(value, dict):
            return {str(name): self._plain(entry, name) for name, entry in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(entry, field) for entry in value]
        if not isinstance(value, Path):
            return value
        # A grader's own files are private, and count all the same.
        kind = "shared" if field == "sources" else _KINDS.get(field, "skill")
        if (value, kind) not in self._digests:
            path = self._inputs.frozen(value, kind) if self._inputs else value
            private = () if kind == "shared" else self._private
            self._digests[value, kind] = sources.digest(path, private, fixture=kind == "fixture")
        return self._digests[value, kind]
