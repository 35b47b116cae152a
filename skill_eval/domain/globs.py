"""Globs over workspace paths: `*` stays inside a folder and `**` crosses folders."""

import re
from collections.abc import Iterable
from functools import lru_cache

_TOKEN = re.compile(r"\*\*/|\*\*|\*|\?|\[!?[^\]]+\]|\{[^{}]*,[^{}]*\}|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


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
def _compile(glob: str) -> re.Pattern[str]:
    glob = glob.removeprefix("./").rstrip("/")
    try:
        return re.compile(f"{re.escape(glob)}|{_expression(glob)}", re.DOTALL)
    except re.error:  # Brackets that make no range, as in [my-file].txt, are part of the name.
        return re.compile(re.escape(glob))


def matches(path: str, glob: str) -> bool:
    """Whether the relative POSIX `path` fits `glob`, or is spelled just like it."""
    return _compile(glob).fullmatch(path) is not None


def covers(glob: str, path: str) -> bool:
    """Whether `path`, or a folder that holds it, fits `glob`."""
    parts = path.split("/")
    return glob in (".", "./") or any(matches("/".join(parts[: n + 1]), glob) for n in range(len(parts)))


def is_ignored(path: str, patterns: Iterable[str]) -> bool:
    """As in `.gitignore`, a pattern with no inner slash applies at any depth."""
    return any(covers(p.lstrip("/") if "/" in p.rstrip("/") else f"**/{p}", path) for p in patterns)
