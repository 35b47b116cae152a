"""Globs over workspace paths: `*` stays inside a folder, `**` crosses folders, and `{a,b}` is either."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from skill_eval.errors import BrokenCaseError

if TYPE_CHECKING:
    from regex import Pattern

MOST_ALTERNATIVES = 1000
MATCH_TIME_S = 10.0

_WILDCARD = re.compile(r"[*?[{]")
_STARS_INSIDE_A_NAME = re.compile(r"(?<=[^/*])\*{2,}|\*{2,}(?=[^/*])|\*{3,}")
_DOTS_ALONE = re.compile(r"(?<![^/])\.\.?(?![^/])")


def matches(path: str, glob: str) -> bool:
    """Whether the relative POSIX `path` matches `glob`, or is spelled just like it, as `[id].tsx` is."""
    return _matches_any(path, (glob,))


def covers(glob: str, path: str) -> bool:
    """Whether `path`, or a folder that holds it, matches `glob`."""
    return _any_covers((glob,), path)


def is_ignored(path: str, patterns: Iterable[str]) -> bool:
    """As in `.gitignore`, a pattern with no inner slash applies at any depth."""
    from_root, at_any_depth = [], []
    names = path.split("/")
    for pattern in patterns:
        if "/" in pattern.rstrip("/"):
            from_root.append(pattern.lstrip("/"))
        elif _WILDCARD.search(pattern):
            at_any_depth.append(pattern)
        elif _trim(pattern) in names:
            # The default patterns are all plain names, so most runs import no glob engine.
            return True
    if any(_matches_any(name, tuple(at_any_depth)) for name in names):
        return True
    return _any_covers(tuple(from_root), path)


def _any_covers(globs: tuple[str, ...], path: str) -> bool:
    if "." in globs or "./" in globs:
        return True
    parts = path.split("/")
    return any(_matches_any("/".join(parts[: n + 1]), globs) for n in range(len(parts)))


@lru_cache(maxsize=4096)  # A folder is asked about again for each file in it.
def _matches_any(path: str, globs: tuple[str, ...]) -> bool:
    if not globs:
        return False
    try:
        return _compile(globs).fullmatch(_mark_dots(path), timeout=MATCH_TIME_S) is not None
    except TimeoutError:
        raise BrokenCaseError(
            f"matching {', '.join(globs)} took over {MATCH_TIME_S:g} s. Use fewer wildcards"
        ) from None


@lru_cache(maxsize=1024)
def _compile(globs: tuple[str, ...]) -> Pattern[str]:
    # Unlike `re`, which wcmatch would use, `regex` can be given a time limit.
    import regex

    expressions = []
    for typed in globs:
        glob = _mark_dots(_trim(typed))
        expressions += [re.escape(glob), *_translate(glob)]
    return regex.compile("|".join(expressions))


def _trim(glob: str) -> str:
    return glob.removeprefix("./").rstrip("/")


def _translate(glob: str) -> list[str]:
    from wcmatch import glob as wcglob
    from wcmatch._wcparse import PatternLimitException

    # To wcmatch a backslash escapes, and `**` crosses folders only as a whole name, so not in `**.ts`.
    pattern = _STARS_INSIDE_A_NAME.sub("{**,*/**/*}", glob.replace("\\", "\\\\"))
    flags = wcglob.GLOBSTAR | wcglob.DOTGLOB | wcglob.BRACE | wcglob.FORCEUNIX
    try:
        included, _ = wcglob.translate(pattern, flags=flags, limit=MOST_ALTERNATIVES)
    except PatternLimitException:
        raise BrokenCaseError(
            f"{glob} has over {MOST_ALTERNATIVES:,} alternatives. Use fewer braces, or a wildcard"
        ) from None
    return included


def _mark_dots(path: str) -> str:
    """Makes ordinary names of `.` and `..`, which no wildcard of wcmatch matches. A tool's path may have them."""
    return _DOTS_ALONE.sub("\0\\g<0>", path)
