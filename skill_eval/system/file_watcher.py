"""Collects the changes to some files and folders, also while the caller is busy."""

import os
from collections.abc import Generator, Iterable
from pathlib import Path

import watchfiles

from skill_eval.errors import SkillEvalError

_QUIET_MS = 40
"""Changes that follow each other within this time are one save."""
_LONGEST_BURST_MS = 2000

_Stream = Generator[set[tuple[watchfiles.Change, str]], None, None]


class FileWatcher:
    def __init__(self) -> None:
        self._roots: set[Path] = set()
        self._streams: list[_Stream] = []
        self._is_stale = False
        self._changed: set[Path] = set()

    def add(self, paths: Iterable[Path]) -> None:
        """Real paths, which need not exist yet. No later change to one is missed."""
        every = {*self._roots, *paths}
        outermost = {path for path in every if every.isdisjoint(path.parents)}
        if outermost == self._roots and not self._is_stale:
            return
        self._roots, self._is_stale = outermost, False
        trees = set(filter(os.path.isdir, outermost))
        # Saving often replaces a file, and a checkout a folder. Only the folder above sees that.
        above = {next(filter(os.path.isdir, path.parents), path) for path in outermost}
        old, self._streams = self._streams, []
        try:
            for folders, recursive in ((trees, True), (above, False)):
                if folders:
                    self._streams.append(_open_stream(folders, recursive=recursive))
            # The new streams start at their first turn, and only then may the old ones go.
            self._collect([*self._streams, *old])
        except FileNotFoundError:
            self._is_stale = True  # A folder went in the meantime, so the next call starts again.
        except (OSError, RuntimeError) as error:
            raise SkillEvalError(
                f"--watch: the files cannot be watched ({error}). "
                "Give the path of one skill, or set WATCHFILES_FORCE_POLLING=1."
            ) from error
        finally:
            for stream in old:
                stream.close()

    def take_changes(self) -> set[Path]:
        """Those since the last call. It waits a moment, and for as long as a save goes on."""
        self._collect(self._streams)
        if self._is_stale:
            self.add(())
        changed, self._changed = self._changed, set()
        return changed

    def _collect(self, streams: list[_Stream]) -> None:
        inside = tuple(os.path.join(root, "") for root in self._roots)  # noqa: PTH118 (text is far quicker)
        for stream in streams:
            for change, name in next(stream, ()):
                is_modified = change == watchfiles.Change.modified
                if not name.startswith(inside):
                    if not any(root.is_relative_to(name) for root in self._roots):
                        continue
                    # A watch ends with its folder, even if another takes its place.
                    self._is_stale |= not is_modified
                # What happens in a folder is reported for the file too.
                if not (is_modified and os.path.isdir(name)):  # noqa: PTH112 (never raises)
                    self._changed.add(Path(name))

    def close(self) -> None:
        for stream in self._streams:
            stream.close()


def _open_stream(folders: set[Path], *, recursive: bool) -> _Stream:
    return watchfiles.watch(
        *folders,
        watch_filter=None,
        debounce=_LONGEST_BURST_MS,
        step=_QUIET_MS if recursive else _QUIET_MS // 2,
        rust_timeout=1,
        yield_on_timeout=True,
        recursive=recursive,
        ignore_permission_denied=True,
    )
