"""Counts and lists, as a sentence has them."""

from collections.abc import Iterable


def pluralize(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def join_names(names: Iterable[str], most: int = 10) -> str:
    """`a, b and c`. A long list is cut, so that a sentence stays one."""
    shown = list(names)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
