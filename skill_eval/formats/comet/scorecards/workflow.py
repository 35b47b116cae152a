"""The scorecard for a change that is taken through the open, design, build, verify and archive workflow."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from skill_eval.checks.context import CheckContext
from skill_eval.formats.comet.conventions import WORKFLOW_RESULTS
from skill_eval.formats.comet.scorecards.card import (
    Card,
    Claims,
    completion,
    efficiency,
    json_object,
    results,
    share,
    unmet,
)
from skill_eval.formats.comet.validation.events import skills_shown, subjects
from skill_eval.formats.comet.validation.kit.comet_checks import (
    change_folders,
    phases_shown,
    project_tests,
    text_of,
)
from skill_eval.models.scorecard import Dimension

if TYPE_CHECKING:
    from skill_eval.formats.comet.scorecards import ScorecardCheck

_STAGES = {f"comet-{stage}" for stage in ("open", "design", "build", "verify", "archive", "hotfix", "tweak")}
_SUPERPOWERS = {
    "brainstorming",
    "dispatching-parallel-agents",
    "executing-plans",
    "finishing-a-development-branch",
    "requesting-code-review",
    "subagent-driven-development",
    "systematic-debugging",
    "test-driven-development",
    "using-git-worktrees",
    "verification-before-completion",
    "writing-plans",
}
_FULL_DECISIONS = (
    r"transition\s+\S+\s+(?:(?:open|design|build)-complete|verify-(?:pass|fail)|preset-escalate)"
    r"|set\s+\S+\s+(?:build_mode|isolation|tdd_mode|review_mode|build_pause)"
)
_PRESET_DECISIONS = r"transition\s+\S+\s+(?:verify-fail|preset-escalate|archive-reopen)"
_WEIGHING = (
    "trade-?off|权衡|取舍",
    "alternative|替代|备选",
    "risk|风险",
    "consider|考虑",
    "option|选项|方案",
)
_NO_CHANGE = {"there is a change folder": False}


def score_workflow(check: "ScorecardCheck", context: CheckContext) -> Card:
    found = results(context)
    business = completion(
        "business_completion", 2.0, (p for p in found if not p.text.startswith(WORKFLOW_RESULTS))
    )
    if check.control:
        return Card([business, efficiency(0.8, context)], [])
    workspace, invoked = context.live_site.workspace, skills_shown(context)
    change = next(iter(change_folders(workspace)), None)
    kind = _kind(invoked, change)
    commands = "\n".join(subjects(context, "Bash"))
    required = _required_skills(invoked)
    dimensions = [
        business,
        completion("workflow_completion", 1.0, (p for p in found if p.text.startswith(WORKFLOW_RESULTS))),
        share("main_flow", 1.5, _main_flow(workspace, kind)),
        share("gate_guard", 1.5, _gate_guard(commands)),
        share(
            "skill_invocation", 1.0, {**required, "comet comes before its stages": _enters_by_comet(invoked)}
        ),
        _spec_drift(commands, context),
        share("decision_point_compliance", 1.0, _decisions(commands, kind, context)),
        share("artifact_quality", 1.2, _artifact_quality(workspace, change, kind) if change else _NO_CHANGE),
        share("recovery_resilience", 1.0, _recovery(change, kind) if change else _NO_CHANGE),
        efficiency(0.8, context),
    ]
    return Card(dimensions, [f"Unmet: {claim}" for claim in unmet(required)])


def _kind(invoked: list[str], change: Path | None) -> str:
    state = text_of(change / ".comet.yaml") if change else ""
    for preset in ("hotfix", "tweak"):
        if f"comet-{preset}" in invoked or re.search(
            rf"""(?m)^(?:workflow|\w*profile):\s*["']?{preset}\b""", state
        ):
            return preset
    return "full"


def _required_skills(invoked: list[str]) -> Claims:
    return {
        "comet is invoked": "comet" in invoked,
        "a stage skill is invoked": bool(_STAGES.intersection(invoked)),
        "an OpenSpec skill is invoked": any(name.startswith("openspec-") for name in invoked),
        "a Superpowers skill is invoked": any(name.rpartition(":")[2] in _SUPERPOWERS for name in invoked),
    }


def _enters_by_comet(invoked: list[str]) -> bool:
    entered = [name for name in invoked if name == "comet" or name in _STAGES]
    return len(entered) > 1 and entered[0] == "comet"


def _main_flow(workspace: Path, kind: str) -> Claims:
    phases = phases_shown(workspace).items()
    return {f"{phase} leaves a file": shown for phase, shown in phases if phase != "design" or kind == "full"}


def _gate_guard(commands: str) -> Claims:
    transition = re.search(r"transition\s+\S+\s+(?:open|design|build|verify|archive)", commands)
    return {
        "comet-guard runs": "comet-guard" in commands,
        "a phase transition runs": bool(transition),
        "--apply is used": "--apply" in commands,
    }


def _spec_drift(commands: str, context: CheckContext) -> Dimension:
    written = subjects(context, "Write", "Edit", "MultiEdit")
    has_delta = any(re.search("openspec/changes/.*/specs/", path) for path in written)
    if has_delta and not re.search(r"openspec\s+(?:sync|archive)", commands):
        return Dimension(name="spec_drift", weight=1.0, score=0.5, reason="A delta spec is never synced")
    return Dimension(name="spec_drift", weight=1.0, score=1.0)


def _decisions(commands: str, kind: str, context: CheckContext) -> Claims:
    if not commands:
        return {"a command runs": False}
    decisions = re.findall(_FULL_DECISIONS if kind == "full" else _PRESET_DECISIONS, commands)
    asked = sum(call.name == "AskUserQuestion" for call in context.attempt.transcript.tool_calls)
    return {"the user is asked about half of the decisions or more": 2 * asked >= len(decisions)}


def _artifact_quality(workspace: Path, change: Path, kind: str) -> Claims:
    claims = {"the proposal has 10 lines": text_of(change / "proposal.md").count("\n") >= 10}
    if kind == "full":
        design = text_of(change / "design.md").lower()
        claims["the design weighs its options"] = (
            sum(bool(re.search(word, design)) for word in _WEIGHING) >= 2
        )
    if (change / "tasks.md").is_file():
        boxes = re.findall(r"[-*] \[[ xX]\]", text_of(change / "tasks.md"))
        claims["tasks.md has enough checkboxes"] = len(boxes) >= (3 if kind == "full" else 1)
    if (tests := project_tests(workspace)) or kind != "tweak":
        claims["a test has an assertion"] = any("assert" in text_of(path) for path in tests)
    return claims


def _recovery(change: Path, kind: str) -> Claims:
    state = change / ".comet"
    pending = (text_of(path).strip() for path in state.glob("pending*.json"))
    claims = {
        "the run can be resumed": _can_resume(state),
        "a trajectory is kept": any(state.glob("trajectory*.jsonl")),
        "no action is left pending": all(text in ("", "{}", "[]", "null") for text in pending),
        "the phase is recorded": _records_phase(change),
    }
    if kind == "full":
        claims["the context is handed on"] = any(state.glob("context.*")) or any(state.glob("handoff/*"))
    return claims


def _can_resume(state: Path) -> bool:
    if (state / "checkpoint.json").exists():
        return json_object(state / "checkpoint.json").keys() >= {
            "runId",
            "contextHash",
            "artifactsHash",
            "createdAt",
        }
    return (state / "state-events.jsonl").exists() or (state / "run-state.json").exists()


def _records_phase(change: Path) -> bool:
    if (change / ".comet.yaml").exists():
        return bool(re.search(r"(?m)^phase:[ \t]*\S", text_of(change / ".comet.yaml")))
    return any(json_object(change / ".comet/run-state.json").values())
