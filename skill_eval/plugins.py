"""Checks, agents, formats and reporters by name: those that are built in, and those of installed packages."""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, TypeVar

from skill_eval.errors import InputError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

T = TypeVar("T")


class Registry(Mapping[str, T]):
    """Imports an entry when it is first asked for. Entry points are only searched for a name that is not built in."""

    def __init__(self, group: str, built_in: Mapping[str, str], base: str | type | None = None) -> None:
        """`built_in` gives `module:attribute` by name. A plugin must be a subclass of `base`, given either way."""
        self._group = group
        # The adapters declare their parts as a plugin does, so that the core names none of them.
        self.built_in = {**built_in, **resolve_name("skill_eval.formats:ENTRY_POINTS").get(group, {})}
        self._base = base
        self._loaded: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._loaded:
            if name in self.built_in:
                self._loaded[name] = resolve_name(self.built_in[name])
            else:
                self._loaded[name] = self._load_plugin(name)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self.built_in or name in self._entry_points

    def __iter__(self) -> Iterator[str]:
        yield from self.built_in
        yield from self._entry_points

    def __len__(self) -> int:
        return len(self.built_in) + len(self._entry_points)

    def version(self, name: str) -> str | None:
        """What identifies a plugin's code in a reuse key. None for what is built in."""
        if name in self.built_in:
            return None
        entry_point = self._entry_points[name][0]
        version = _package(entry_point)
        # A package that is being worked on changes without a new version.
        file = getattr(sys.modules.get(self[name].__module__), "__file__", None)
        if file and Path(file).is_file():
            version += f" {hashlib.sha256(Path(file).read_bytes()).hexdigest()}"
        return version

    @cached_property
    def _entry_points(self) -> "dict[str, list[EntryPoint]]":
        from importlib.metadata import entry_points

        found: dict[str, list[EntryPoint]] = {}
        for entry_point in sorted(entry_points(group=self._group), key=lambda each: each.name):
            # What a released name means must not depend on what else is installed.
            if entry_point.name not in self.built_in:
                found.setdefault(entry_point.name, []).append(entry_point)
        return found

    def _load_plugin(self, name: str) -> Any:
        entry_point, *rivals = self._entry_points[name]
        plugin = f'The plugin "{name}" ({self._group}, from {_package(entry_point)})'
        if rivals:
            raise InputError(
                f"{plugin} has the name of one from {_package(rivals[0])}. Uninstall one of them."
            )
        try:
            loaded = entry_point.load()
        except Exception as error:  # Importing another package runs its code, which may raise anything.
            raise InputError(f"{plugin} cannot be loaded: {error!r}. Fix or uninstall it.") from error
        base = resolve_name(self._base) if isinstance(self._base, str) else self._base
        if base and not (isinstance(loaded, type) and base in loaded.__mro__):
            raise InputError(f"{plugin} is not a subclass of skill_eval.{base.__name__}. Make it one.")
        return loaded


def _package(entry_point: "EntryPoint") -> str:
    if entry_point.dist is None:
        return entry_point.value
    return f"{entry_point.dist.name} {entry_point.dist.version}"
