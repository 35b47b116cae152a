"""Field types that accept a value the way people type it, in a file, a flag or an action input."""

import math
import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

_SECONDS_PER = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(
    r"(\d+(?:\.\d*)?|\.\d+)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?)\s*"
)
_MAX_SECONDS = 7 * 24 * 3600


def _number(value: object) -> float | None:
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _to_seconds(amount: str, unit: str) -> float:
    return float(amount) * _SECONDS_PER["ms" if unit == "ms" else unit[0]]


def parse_delay(value: object) -> float:
    """Seconds, from `30`, `"30"`, `2m` or `1m30s`."""
    text = str(value).strip().lower()
    seconds = _number(text)
    if seconds is None and text and not _DURATION_PART.sub("", text):
        seconds = sum(_to_seconds(amount, unit) for amount, unit in _DURATION_PART.findall(text))
    if seconds is None or not 0 <= seconds <= _MAX_SECONDS:
        raise ValueError(f'"{value}" is not a time of up to a week. Write seconds (30) or add a unit (2m)')
    return seconds


def parse_duration(value: object) -> float:
    if seconds := parse_delay(value):
        return seconds
    raise ValueError("a time limit of 0 leaves no time to run. Write seconds (30) or add a unit (2m)")


def parse_share(value: object) -> float:
    """A fraction, from `0.75`, `75` or `75%`."""
    text = str(value).strip()
    number = _number(text.removesuffix("%"))
    if number is None or not 0 <= number <= 100:
        raise ValueError(f'"{value}" is not a share from 0 to 100%. Write it as 0.75, 75 or 75%')
    return number / 100 if text.endswith("%") or number > 1 else number


def parse_points(value: object) -> float:
    number = _number(str(value).strip().removesuffix("%"))
    if number is None or not (number == 0 or 1 <= number <= 100):
        raise ValueError(f'"{value}" is not a number of points. Write 0, or 1 to 100: 20 asks for 20 points')
    return number


def parse_dollars(value: object) -> float:
    number = _number(str(value).strip().removeprefix("$"))
    if number is None or number <= 0:
        raise ValueError(f'"{value}" is not an amount above zero. Write US dollars, such as 2.50')
    return number


def parse_trials(value: object) -> int | str:
    text = str(value).strip().lower()
    if text == "auto":
        return text
    if text.isdecimal() and int(text) > 0:
        return int(text)
    raise ValueError(f'"{value}" is not a number of trials. Write a whole number from 1, or auto')


def parse_shard(value: object) -> str:
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", str(value))
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f'"{value}" is not a shard. Write I/N with I from 1 to N, such as 2/4')
    return f"{int(match[1])}/{int(match[2])}"


def _entries(value: Any) -> list[str]:
    entries = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(entry, str) for entry in entries):
        raise ValueError("expected text, or a list of texts")
    return list(entries)


def split_list(value: Any) -> tuple[str, ...]:
    """Entries separated by commas or line breaks."""
    parts = (part.strip() for entry in _entries(value) for part in re.split(r"[,\n]", entry))
    return tuple(filter(None, parts))


def split_names(value: Any) -> tuple[str, ...]:
    """Entries separated by commas or any white space."""
    return tuple(name for entry in split_list(value) for name in entry.split())


def split_tool_rules(value: Any) -> tuple[str, ...]:
    """Rules separated by commas or white space, except inside parentheses."""
    rules: list[str] = []
    for entry in _entries(value):
        depth, rule = 0, ""
        for character in entry + ",":
            if character == "(":
                depth += 1
            elif character == ")":
                depth -= 1
            if depth == 0 and (character == "," or character.isspace()):
                rules.append(rule)
                rule = ""
            else:
                rule += character
        if depth:
            raise ValueError(f'the parentheses in "{entry}" do not match. A rule looks like Bash(git log:*)')
    return tuple(dict.fromkeys(filter(None, rules)))


def parse_weights(value: Any) -> Any:
    """A mapping, or `correctness=0.7,cost=0.3`."""
    if not isinstance(value, str):
        return value
    pairs = (entry.partition("=") for entry in split_list(value))
    return {name.strip(): weight.strip() for name, _, weight in pairs}


Delay = Annotated[float, BeforeValidator(parse_delay, json_schema_input_type=float | str)]
Duration = Annotated[float, BeforeValidator(parse_duration, json_schema_input_type=float | str)]
Share = Annotated[float, BeforeValidator(parse_share, json_schema_input_type=float | str)]
Points = Annotated[float, BeforeValidator(parse_points, json_schema_input_type=float | str)]
Dollars = Annotated[float, BeforeValidator(parse_dollars, json_schema_input_type=float | str)]
Trials = Annotated[int | Literal["auto"], BeforeValidator(parse_trials)]
Shard = Annotated[str, BeforeValidator(parse_shard)]
Entries = Annotated[tuple[str, ...], BeforeValidator(split_list, json_schema_input_type=list[str] | str)]
Names = Annotated[tuple[str, ...], BeforeValidator(split_names, json_schema_input_type=list[str] | str)]
ToolRules = Annotated[
    tuple[str, ...], BeforeValidator(split_tool_rules, json_schema_input_type=list[str] | str)
]

Activation = Literal["natural", "forced"]
PermissionMode = Literal["default", "manual", "acceptEdits", "auto", "dontAsk", "plan", "bypassPermissions"]
Profile = Literal["generic", "comet-workflow", "authoring-skill"]
