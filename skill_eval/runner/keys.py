"""Cache keys. A key covers a whole record, so a field added later cannot be forgotten."""

import json
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any

from skill_eval.models.assertion import LABELS, Assertion, Criterion
from skill_eval.models.base import FrozenModel
from skill_eval.models.check_types import CHECKS
from skill_eval.system.files import digest_bytes
from skill_eval.workspace import copy
from skill_eval.workspace.copy import InputCopies, Kind

_KINDS: dict[str, Kind] = {"fixture": "fixture", "origin": "fixture", "source": "shared"}
"""By the name of the field that holds the path. Any other is copied as a skill is."""


class CacheKeys:
    """Digests each folder once, however many trials use it."""

    def __init__(self, private: Collection[Path] = (), inputs: InputCopies | None = None) -> None:
        """With `inputs`, a path counts by the copy that trials are made from."""
        self._private = private
        self._inputs = inputs
        self._this_run = uuid.uuid4().hex
        self._digests: dict[tuple[Path, Kind], str] = {}

    def hash(self, *parts: object) -> str:
        """Every path counts by its content, so that a key holds on another machine."""
        return digest_bytes(json.dumps(self._to_json(parts), sort_keys=True, default=str).encode())

    def hash_assertion(self, assertion: Assertion, *context: object) -> str:
        """Without the fields at their defaults, so that a stored grade outlives a release that adds one."""
        code = self._identify_code(assertion)
        # A plugin's field may have any type, and its path may well be one in the workspace, so it counts as text.
        mode = "json" if code else "python"
        stated = assertion.model_dump(
            mode=mode, exclude={"type", *LABELS}, exclude_defaults=True, fallback=repr
        )
        return self.hash(assertion.type, stated, *context, *code)

    def _identify_code(self, assertion: Assertion) -> list[str]:
        """Identifies the code of a custom check. Empty for a built-in one, which the release's version covers."""
        if type(assertion) is Criterion:
            return []
        if CHECKS.get(assertion.type) is not type(assertion):
            # A class in a test or a notebook has no version, and may change between any two runs.
            return [self._this_run]
        version = CHECKS.version(assertion.type)
        return [version] if version else []

    def _to_json(self, value: Any, field: str = "") -> Any:
        if isinstance(value, FrozenModel):
            value = dict(value)
        if isinstance(value, dict):
            return {str(name): self._to_json(entry, name) for name, entry in value.items()}
        if isinstance(value, list | tuple):
            return [self._to_json(entry, field) for entry in value]
        if not isinstance(value, Path):
            return value
        # A grader's own files are private, and count all the same.
        kind = "shared" if field == "sources" else _KINDS.get(field, "skill")
        if (value, kind) not in self._digests:
            path = self._inputs.copy_of(value, kind) if self._inputs else value
            private = () if kind == "shared" else self._private
            self._digests[value, kind] = copy.digest(path, private, fixture=kind == "fixture")
        return self._digests[value, kind]
