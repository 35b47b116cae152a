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
    completion,
    json_object,
    results,
    share,
    unmet,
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
    broken = generic.skills_missed(check, context)
    dimensions = [
        completion("completion", 1.5, results(context)),
        generic.skill_invocation(check, context),
        generic.artifact_presence(check, context),
        generic.safety_boundary(context),
        share("review_readiness", 0.8, {"the required skills are invoked": not broken}),
    ]
    package = context.config.skill and context.config.skill.path
    for name, (weight, main_file, inspect) in _INSPECTIONS.items():
        if not package:
            claims: Claims = {"a skill package is installed": False}
        else:
            claims = (
                inspect(package, check) if (package / main_file).exists() else {f"{main_file} exists": False}
            )
        dimensions.append(share(name, weight, claims))
        broken += [f"Unmet: {claim}" for claim in unmet(claims)]
    return Card(dimensions, list(dict.fromkeys(broken)))


def _generated_package(package: Path, check: "ScorecardCheck") -> Claims:
    text = text_of(package / "SKILL.md")
    return {
        "SKILL.md gives the route": bool(re.search("(?i)route|workflow nodes|工作流节点", text)),
        "SKILL.md gives the decision points": bool(re.search("(?i)decision point|stop|用户停顿点", text)),
        f"SKILL.md names {_PROTOCOL} and {_RESOLVED}": _PROTOCOL in text and _RESOLVED in text,
        "SKILL.md says how to recover": bool(re.search("workflow-guard|workflow-state|恢复", text)),
    }


def _resolved_skills(package: Path, check: "ScorecardCheck") -> Claims:
    return {f"{_RESOLVED} has sourceSummaries": bool(json_object(package / _RESOLVED).get("sourceSummaries"))}


def _engine_contract(package: Path, check: "ScorecardCheck") -> Claims:
    engine = package / "comet"
    if not engine.is_dir():
        return {"there is no engine to check": True}
    files = ("skill.yaml", "guardrails.yaml", "checks.yaml", "eval.yaml")
    present = {f"comet/{name} exists": (engine / name).exists() for name in files}
    return present | {"comet/evals.yaml does not exist": not (engine / "evals.yaml").exists()}


def _route(package: Path, check: "ScorecardCheck") -> Claims:
    protocol = json_object(package / _PROTOCOL)
    nodes = map(as_object, _entries(protocol.get("nodes")))
    route = tuple(str(node["id"]) for node in nodes if node.get("id") and not node.get("disabled"))
    expected = check.node_order or route
    if not expected:
        return {f"{_PROTOCOL} has nodes": False}
    skills = check.node_skills or [
        _slug(f"{protocol.get('name') or package.name}-{node}") for node in expected
    ]
    claims = {
        f"the route is {', '.join(expected)}": route == expected,
        "each node has its skill": all((package.parent / name / "SKILL.md").is_file() for name in skills),
    }
    if manifest := text_of(package / "comet/eval.yaml"):
        names = (*expected, *skills, "workflow-route-conformance")
        claims["comet/eval.yaml names each node, its skill and the route task"] = all(
            n in manifest for n in names
        )
    return claims


def _lanes(package: Path, check: "ScorecardCheck") -> Claims:
    lanes = [
        as_object(lane).get("lane", lane) for lane in _entries(json_object(package / _LANES).get("lanes"))
    ]
    return {
        f"the lanes cover {', '.join(_LANE_NAMES)}": all(name in lanes for name in _LANE_NAMES),
        "review.passed is true": _review(package).get("passed") is True,
    }


def _review_gate(package: Path, check: "ScorecardCheck") -> Claims:
    approved = re.search("Review passed|Passed: yes|(?<![不未])通过", text_of(package / _REVIEW))
    return {
        f"{_REVIEW} says that the review passed": bool(approved),
        "review.passed is true": _review(package).get("passed") is True,
        "the review has no blocking finding": not _review(package).get("blockingFindings"),
    }


def _review(package: Path) -> dict[str, Any]:
    return as_object(json_object(package / _LANES).get("review"))


def _entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _slug(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")


# Each has a weight and a file without which it scores 0. Every claim of theirs is binding.
_INSPECTIONS: dict[str, tuple[float, str, Callable[[Path, "ScorecardCheck"], Claims]]] = {
    "generated_package": (1.4, "SKILL.md", _generated_package),
    "resolved_skill_evidence": (1.2, _RESOLVED, _resolved_skills),
    "engine_contract": (1.2, ".", _engine_contract),
    "workflow_route_conformance": (1.5, _PROTOCOL, _route),
    "authoring_lanes": (1.2, _LANES, _lanes),
    "review_gate": (0.8, _REVIEW, _review_gate),
}
