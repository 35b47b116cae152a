"""How each kind of figure is written. One that is not known reads "unknown", never 0."""

from collections.abc import Callable

UNKNOWN = "unknown"


def percent(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    # Rounding must not turn "nearly all" into "all", or "a few" into "none".
    shown = min(max(value, 0.1), 99.9) if 1e-6 < value < 100 - 1e-6 else value
    return f"{shown:.1f}".removesuffix(".0") + "%"


def share(fraction: float | None) -> str:
    return percent(None if fraction is None else fraction * 100)


def points(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if abs(value) < 1e-6:
        return "0.0"
    # The end of an interval that just leaves out 0 must not read as 0.
    return f"{value:+.1f}" if round(value, 1) else f"{value:+.1g}"


def dollars(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if 0 < value < 0.0001:
        return "<$0.0001"
    # Small amounts keep two significant digits.
    if 0 < value < 0.01:
        return f"${value:.4f}"
    if 0 < value < 0.1:
        return f"${value:.3f}"
    return f"${value:,.2f}"


def seconds(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if value < 59.95:
        return f"{value:.1f} s"
    minutes, rest = divmod(round(value), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def whole(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value:,.0f}"


def p_value(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def change(value: float | None, write: Callable[[float], str]) -> str:
    """A difference with its sign, such as `+$0.02`."""
    if value is None:
        return UNKNOWN
    size = write(abs(value))
    if size == write(0):
        return size
    return f"+{size}" if value > 0 else f"-{size}"
