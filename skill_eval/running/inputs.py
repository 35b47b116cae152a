"""The run's own copies of skills and fixtures. Keys are made from them, and so are trials."""

import itertools
import threading
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from skill_eval.running import sources

Kind = Literal["skill", "fixture", "shared"]
"""A fixture keeps its links. What is shared has been picked file by file, so nothing in it is private."""


class Inputs:
    """Each is copied once, so an edit made during the run reaches no trial."""

    def __init__(self, private: Collection[Path], folder: Path) -> None:
        self.private = private
        self._folder = folder
        self._copies: dict[tuple[Path, Kind], Path] = {}
        self._numbers = itertools.count()
        self._lock = threading.Lock()

    def frozen(self, source: Path, kind: Kind = "skill") -> Path:
        """The copy of `source`, which does not exist if the source did not."""
        with self._lock:
            if (source, kind) not in self._copies:
                copy = self._folder / str(next(self._numbers)) / source.name
                if source.exists():
                    private = () if kind == "shared" else self.private
                    sources.copy(source, copy, private, fixture=kind == "fixture")
                self._copies[source, kind] = copy
            return self._copies[source, kind]

    def copy(self, source: Path, destination: Path, kind: Kind = "skill") -> None:
        sources.copy(self.frozen(source, kind), destination, fixture=kind == "fixture")
