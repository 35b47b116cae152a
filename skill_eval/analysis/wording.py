"""The small parts that the plain sentences are made of."""

from collections.abc import Iterable

MOST_NAMES = 10


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """`a, b and c`. A long list is cut, so that a sentence stays one."""
    shown = list(names)
    if len(shown) > MOST_NAMES + 1:
        shown[MOST_NAMES:] = [f"{len(shown) - MOST_NAMES} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def in_percent(share: float, beside: float | None = None) -> str:
    """With one decimal, or as many as it takes not to look like the different figure `beside` it."""
    digits = 1
    while beside is not None and digits < 6 and round(100 * share, digits) == round(100 * beside, digits):
        digits += 1
    return f"{round(100 * share, digits):.9g}%"


def in_points(difference: float) -> str:
    points = round(abs(100 * difference), 1)
    return f"{points:g} point{'' if points == 1 else 's'}"


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
