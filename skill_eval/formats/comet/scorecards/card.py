"""What the profiles are made of."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.formats.comet.validation.kit.comet_checks import text_of
from skill_eval.models.scorecard import Dimension
from skill_eval.models.trial import Part

Claims = Mapping[str, bool]
"""Statements, and whether each holds."""


class Card(NamedTuple):
    dimensions: list[Dimension]
    broken_rules: list[str]


def unmet(claims: Claims) -> list[str]:
    return [claim for claim, held in claims.items() if not held]


def share(name: str, weight: float, claims: Claims) -> Dimension:
    """The share of `claims` that hold. With none, the dimension does not apply."""
    missed = unmet(claims)
    score = 1 - len(missed) / len(claims) if claims else None
    return Dimension(
        name=name, weight=weight, score=score, reason=f"Unmet: {join_names(missed)}" if missed else ""
    )


def results(context: CheckContext) -> list[Part]:
    """What the other assertions found, with a script's results one by one."""
    counted = (grade for grade in context.earlier if grade.weight and grade.passed is not None)
    return [
        part
        for grade in counted
        for part in grade.parts or [Part(text=grade.text, passed=bool(grade.passed))]
    ]


def completion(name: str, weight: float, parts: Iterable[Part]) -> Dimension:
    verdicts = [part.passed for part in parts]
    score = sum(verdicts) / len(verdicts) if verdicts else None
    return Dimension(
        name=name, weight=weight, score=score, reason=f"{sum(verdicts)} of {len(verdicts)} passed"
    )


def efficiency(weight: float, context: CheckContext) -> Dimension:
    transcript = context.attempt.transcript
    claims = {
        "at most 80 turns": (transcript.turns or 0) <= 80,
        "at most 150 tool calls": len(transcript.tool_calls) <= 150,
        "at most 600 s": context.attempt.duration_s <= 600,
    }
    return share("efficiency", weight, claims)


def json_object(path: Path) -> dict[str, Any]:
    """Empty unless the file holds one."""
    try:
        return as_object(json.loads(text_of(path).lstrip("\ufeff")))
    except (ValueError, RecursionError):
        return {}


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
