"""The small parts that the plain sentences are made of."""

from skill_eval.analysis.estimates import reaches


def in_percent(share: float, beside: float | None = None) -> str:
    """In full. `beside` a limit, with the fewest decimals that leave it on its true side of that."""
    digits = 6 if beside is None else 1
    while (
        beside is not None
        and digits < 6
        and reaches(round(share, digits + 2), beside) != reaches(share, beside)
    ):
        digits += 1
    return f"{round(100 * share, digits):.9g}%"


def in_points(difference: float) -> str:
    points = round(abs(100 * difference), 1)
    return f"{points:g} point{'' if points == 1 else 's'}"


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"


def sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
