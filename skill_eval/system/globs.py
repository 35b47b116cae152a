"""Globs over workspace paths: `*` stays inside a folder and `**` crosses folders."""

import re
from collections.abc import Iterable
from functools import lru_cache

_TOKEN = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]]+\]|\{[^{}]*,[^{}]*\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_MOST_BACKTRACKING_STEPS = 10_000_000


def _translate(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if len(token) == 1:
        return re.escape(token)
    if token.startswith("{"):
        return "(?:" + "|".join(map(_expression, token[1:-1].split(","))) + ")"
    members = re.sub(r"[\\\[^&~|]", r"\\\g<0>", token[1:-1])
    return f"[^{members[1:]}]" if members.startswith("!") else f"[{members}]"


def _expression(glob: str) -> str:
    return "".join(map(_translate, _TOKEN.findall(glob)))


@lru_cache(maxsize=1024)
def _compile(glob: str) -> tuple[re.Pattern[str], int]:
    """Its expression, and at how many places that has a choice to make."""
    try:
        choices = len(re.findall(r"\*\*?|,", glob))
        return re.compile(f"{re.escape(glob)}|{_expression(glob)}", re.DOTALL), choices
    except re.error:  # Brackets that make no range, as in [my-file].txt, are part of the name.
        return re.compile(re.escape(glob)), 0


def matches(path: str, glob: str) -> bool:
    """Whether the relative POSIX `path` fits `glob`, or is spelled just like it."""
    glob = glob.removeprefix("./").rstrip("/")
    expression, choices = _compile(glob)
    # An expression is quick, but may try every place in the path for each choice, and cannot be interrupted.
    if (len(path) + 2) ** choices <= _MOST_BACKTRACKING_STEPS:
        return expression.fullmatch(path) is not None
    return path == glob or len(path) in _advance(path, glob, {0})


def _advance(path: str, glob: str, places: set[int]) -> set[int]:
    """Every place in `path` at which `glob` can end, if it starts at one of `places`."""
    for token in _TOKEN.findall(glob):
        if not places:
            break
        if token == "**":
            places = set(range(min(places), len(path) + 1))
        elif token == "**/":
            places = places | {n + 1 for n in range(min(places), len(path)) if path[n] == "/"}
        elif token == "*":
            places = set(places)
            for n in range(min(places), len(path)):
                if n in places and path[n] != "/":
                    places.add(n + 1)
        elif token.startswith("{") and len(token) > 1:
            places = set().union(*(_advance(path, option, places) for option in token[1:-1].split(",")))
        else:
            character = re.compile(_translate(token), re.DOTALL)
            places = {n + 1 for n in places if character.match(path, n)}
    return places


def covers(glob: str, path: str) -> bool:
    """Whether `path`, or a folder that holds it, fits `glob`."""
    parts = path.split("/")
    return glob in (".", "./") or any(matches("/".join(parts[: n + 1]), glob) for n in range(len(parts)))


def is_ignored(path: str, patterns: Iterable[str]) -> bool:
    """As in `.gitignore`, a pattern with no inner slash applies at any depth."""
    return any(covers(p.lstrip("/") if "/" in p.rstrip("/") else f"**/{p}", path) for p in patterns)
