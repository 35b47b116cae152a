"""The scorecard for a generated workflow skill. It inspects the package itself, besides the agent's work."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skill_eval.checks.context import CheckContext
from skill_eval.formats.comet.scorecards import generic
from skill_eval.formats.comet.scorecards.card import (
    Card,
    Claims,
    as_object,
    collect_results,
    list_unmet,
    read_json_object,
    score_claims,
    score_completion,
)
from skill_eval.formats.comet.validation.kit.comet_checks import text_of

if TYPE_CHECKING:
    from skill_eval.formats.comet.scorecards import ScorecardCheck

_PROTOCOL = "reference/workflow-protocol.json"
_RESOLVED = "reference/resolved-skills.json"
_LANES = "reference/authoring-lanes.json"
_REVIEW = "reference/skill-review.md"
_LANE_NAMES = ("script", "reference", "pause-points", "workflow-entry", "skill-core", "skill-review")


def score_authoring(check: "ScorecardCheck", context: CheckContext) -> Card:
    broken = generic.list_missed_skills(check, context)
    dimensions = [
        score_completion("completion", 1.5, collect_results(context)),
        generic.score_skill_invocation(check, context),
        generic.score_artifact_presence(check, context),
        generic.score_safety_boundary(context),
        score_claims("review_readiness", 0.8, {"the required skills are invoked": not broken}),
    ]
    package = context.config.skill and context.config.skill.path
    for name, (weight, main_file, inspect) in _INSPECTIONS.items():
        claims: Claims
        if not package:
            claims = {"a skill package is installed": False}
        elif not (package / main_file).exists():
            claims = {f"{main_file} exists": False}
        else:
            claims = inspect(package, check)
        dimensions.append(score_claims(name, weight, claims))
        broken += [f"Unmet: {claim}" for claim in list_unmet(claims)]
    return Card(dimensions, list(dict.fromkeys(broken)))


def _inspect_skill_md(package: Path, check: "ScorecardCheck") -> Claims:
    text = text_of(package / "SKILL.md")
    return {
        "SKILL.md gives the route": bool(re.search("(?i)route|workflow nodes|工作流节点", text)),
        "SKILL.md gives the decision points": bool(re.search("(?i)decision point|stop|用户停顿点", text)),
        f"SKILL.md names {_PROTOCOL} and {_RESOLVED}": _PROTOCOL in text and _RESOLVED in text,
        "SKILL.md says how to recover": bool(re.search("workflow-guard|workflow-state|恢复", text)),
    }


def _inspect_resolved_skills(package: Path, check: "ScorecardCheck") -> Claims:
    return {
        f"{_RESOLVED} has sourceSummaries": bool(read_json_object(package / _RESOLVED).get("sourceSummaries"))
    }


def _inspect_engine(package: Path, check: "ScorecardCheck") -> Claims:
    engine = package / "comet"
    if not engine.is_dir():
        return {"there is no engine to check": True}
    files = ("skill.yaml", "guardrails.yaml", "checks.yaml", "eval.yaml")
    present = {f"comet/{name} exists": (engine / name).exists() for name in files}
    return present | {"comet/evals.yaml does not exist": not (engine / "evals.yaml").exists()}


def _inspect_route(package: Path, check: "ScorecardCheck") -> Claims:
    protocol = read_json_object(package / _PROTOCOL)
    nodes = map(as_object, _as_list(protocol.get("nodes")))
    route = tuple(str(node["id"]) for node in nodes if node.get("id") and not node.get("disabled"))
    expected = check.node_order or route
    if not expected:
        return {f"{_PROTOCOL} has nodes": False}
    prefix = protocol.get("name") or package.name
    skills = check.node_skills or [_slugify(f"{prefix}-{node}") for node in expected]
    claims = {
        f"the route is {', '.join(expected)}": route == expected,
        "each node has its skill": all((package.parent / name / "SKILL.md").is_file() for name in skills),
    }
    if manifest := text_of(package / "comet/eval.yaml"):
        names = (*expected, *skills, "workflow-route-conformance")
        names_all = all(name in manifest for name in names)
        claims["comet/eval.yaml names each node, its skill and the route task"] = names_all
    return claims


def _inspect_lanes(package: Path, check: "ScorecardCheck") -> Claims:
    entries = _as_list(read_json_object(package / _LANES).get("lanes"))
    lanes = [
        as_object(entry).get("lane", entry) for entry in entries
    ]  # Each is a name, or an object with one.
    return {
        f"the lanes cover {', '.join(_LANE_NAMES)}": all(name in lanes for name in _LANE_NAMES),
        "review.passed is true": _read_review(package).get("passed") is True,
    }


def _inspect_review(package: Path, check: "ScorecardCheck") -> Claims:
    approved = re.search("Review passed|Passed: yes|(?<![不未])通过", text_of(package / _REVIEW))
    return {
        f"{_REVIEW} says that the review passed": bool(approved),
        "review.passed is true": _read_review(package).get("passed") is True,
        "the review has no blocking finding": not _read_review(package).get("blockingFindings"),
    }


def _read_review(package: Path) -> dict[str, Any]:
    return as_object(read_json_object(package / _LANES).get("review"))


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _slugify(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")


# By dimension: its weight, the file without which it scores 0, and its claims. Any unmet claim fails the trial.
_INSPECTIONS: dict[str, tuple[float, str, Callable[[Path, "ScorecardCheck"], Claims]]] = {
    "generated_package": (1.4, "SKILL.md", _inspect_skill_md),
    "resolved_skill_evidence": (1.2, _RESOLVED, _inspect_resolved_skills),
    "engine_contract": (1.2, ".", _inspect_engine),
    "workflow_route_conformance": (1.5, _PROTOCOL, _inspect_route),
    "authoring_lanes": (1.2, _LANES, _inspect_lanes),
    "review_gate": (0.8, _REVIEW, _inspect_review),
}
