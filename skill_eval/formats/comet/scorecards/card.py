"""The result that every profile returns, and the scoring that profiles share."""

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
    """Any of these fails the trial."""


def list_unmet(claims: Claims) -> list[str]:
    return [claim for claim, held in claims.items() if not held]


def score_claims(name: str, weight: float, claims: Claims) -> Dimension:
    """The share of `claims` that hold. With none, the dimension does not apply."""
    unmet = list_unmet(claims)
    score = 1 - len(unmet) / len(claims) if claims else None
    reason = f"Unmet: {join_names(unmet)}" if unmet else ""
    return Dimension(name=name, weight=weight, score=score, reason=reason)


def collect_results(context: CheckContext) -> list[Part]:
    """What the other assertions found, with a script's results one by one."""
    parts: list[Part] = []
    for grade in context.earlier:
        if grade.weight and grade.passed is not None:
            parts += grade.parts or [Part(text=grade.text, passed=grade.passed)]
    return parts


def score_completion(name: str, weight: float, parts: Iterable[Part]) -> Dimension:
    verdicts = [part.passed for part in parts]
    score = sum(verdicts) / len(verdicts) if verdicts else None
    return Dimension(
        name=name, weight=weight, score=score, reason=f"{sum(verdicts)} of {len(verdicts)} passed"
    )


def score_efficiency(weight: float, context: CheckContext) -> Dimension:
    transcript = context.attempt.transcript
    claims = {
        "at most 80 turns": (transcript.turns or 0) <= 80,
        "at most 150 tool calls": len(transcript.tool_calls) <= 150,
        "at most 600 s": context.attempt.duration_s <= 600,
    }
    return score_claims("efficiency", weight, claims)


def read_json_object(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, or holds anything but a JSON object."""
    try:
        return as_object(json.loads(text_of(path).lstrip("\ufeff")))
    except (ValueError, RecursionError):
        return {}


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
