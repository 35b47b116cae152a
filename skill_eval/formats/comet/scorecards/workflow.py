"""The scorecard for a change that is taken through the open, design, build, verify and archive workflow."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from skill_eval.checks.context import CheckContext
from skill_eval.formats.comet.conventions import WORKFLOW_RESULTS
from skill_eval.formats.comet.scorecards.card import (
    Card,
    Claims,
    collect_results,
    list_unmet,
    read_json_object,
    score_claims,
    score_completion,
    score_efficiency,
)
from skill_eval.formats.comet.validation.events import list_tool_arguments, require_invoked_skills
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
_CHECKPOINT_KEYS = {"runId", "contextHash", "artifactsHash", "createdAt"}
_NO_CHANGE = {"there is a change folder": False}


def score_workflow(check: "ScorecardCheck", context: CheckContext) -> Card:
    found = collect_results(context)
    workflow_results = [part for part in found if part.text.startswith(WORKFLOW_RESULTS)]
    business_results = [part for part in found if not part.text.startswith(WORKFLOW_RESULTS)]
    business = score_completion("business_completion", 2.0, business_results)
    if check.control:
        return Card([business, score_efficiency(0.8, context)], [])
    workspace, invoked = context.live_trial_env.workspace, require_invoked_skills(context)
    change = next(iter(change_folders(workspace)), None)
    workflow = _detect_workflow(invoked, change)
    commands = "\n".join(list_tool_arguments(context, "Bash"))
    required = _inspect_required_skills(invoked)
    invocation = {**required, "comet comes before its stages": _enters_by_comet(invoked)}
    artifacts = _inspect_artifacts(workspace, change, workflow) if change else _NO_CHANGE
    recovery = _inspect_recovery(change, workflow) if change else _NO_CHANGE
    dimensions = [
        business,
        score_completion("workflow_completion", 1.0, workflow_results),
        score_claims("main_flow", 1.5, _inspect_main_flow(workspace, workflow)),
        score_claims("gate_guard", 1.5, _inspect_gate_guard(commands)),
        score_claims("skill_invocation", 1.0, invocation),
        _score_spec_drift(commands, context),
        score_claims("decision_point_compliance", 1.0, _inspect_decisions(commands, workflow, context)),
        score_claims("artifact_quality", 1.2, artifacts),
        score_claims("recovery_resilience", 1.0, recovery),
        score_efficiency(0.8, context),
    ]
    return Card(dimensions, [f"Unmet: {claim}" for claim in list_unmet(required)])


def _detect_workflow(invoked: list[str], change: Path | None) -> str:
    """The full workflow, or one of the two presets that skip the design phase."""
    state = text_of(change / ".comet.yaml") if change else ""
    for preset in ("hotfix", "tweak"):
        is_recorded = re.search(rf"""(?m)^(?:workflow|\w*profile):\s*["']?{preset}\b""", state)
        if is_recorded or f"comet-{preset}" in invoked:
            return preset
    return "full"


def _inspect_required_skills(invoked: list[str]) -> Claims:
    return {
        "comet is invoked": "comet" in invoked,
        "a stage skill is invoked": bool(_STAGES.intersection(invoked)),
        "an OpenSpec skill is invoked": any(name.startswith("openspec-") for name in invoked),
        "a Superpowers skill is invoked": any(name.rpartition(":")[2] in _SUPERPOWERS for name in invoked),
    }


def _enters_by_comet(invoked: list[str]) -> bool:
    entered = [name for name in invoked if name == "comet" or name in _STAGES]
    return len(entered) > 1 and entered[0] == "comet"


def _inspect_main_flow(workspace: Path, workflow: str) -> Claims:
    phases = phases_shown(workspace)
    if workflow != "full":
        del phases["design"]
    return {f"{phase} leaves a file": shown for phase, shown in phases.items()}


def _inspect_gate_guard(commands: str) -> Claims:
    transition = re.search(r"transition\s+\S+\s+(?:open|design|build|verify|archive)", commands)
    return {
        "comet-guard runs": "comet-guard" in commands,
        "a phase transition runs": bool(transition),
        "--apply is used": "--apply" in commands,
    }


def _score_spec_drift(commands: str, context: CheckContext) -> Dimension:
    written = list_tool_arguments(context, "Write", "Edit", "MultiEdit")
    has_delta = any(re.search("openspec/changes/.*/specs/", path) for path in written)
    if has_delta and not re.search(r"openspec\s+(?:sync|archive)", commands):
        return Dimension(name="spec_drift", weight=1.0, score=0.5, reason="A delta spec is never synced")
    return Dimension(name="spec_drift", weight=1.0, score=1.0)


def _inspect_decisions(commands: str, workflow: str, context: CheckContext) -> Claims:
    if not commands:
        return {"a command runs": False}
    decisions = re.findall(_FULL_DECISIONS if workflow == "full" else _PRESET_DECISIONS, commands)
    asked = sum(call.name == "AskUserQuestion" for call in context.attempt.transcript.tool_calls)
    return {"the user is asked about half of the decisions or more": 2 * asked >= len(decisions)}


def _inspect_artifacts(workspace: Path, change: Path, workflow: str) -> Claims:
    claims = {"the proposal has 10 lines": text_of(change / "proposal.md").count("\n") >= 10}
    if workflow == "full":
        design = text_of(change / "design.md").lower()
        signs = [pattern for pattern in _WEIGHING if re.search(pattern, design)]
        claims["the design weighs its options"] = len(signs) >= 2
    if (change / "tasks.md").is_file():
        boxes = re.findall(r"[-*] \[[ xX]\]", text_of(change / "tasks.md"))
        claims["tasks.md has enough checkboxes"] = len(boxes) >= (3 if workflow == "full" else 1)
    tests = project_tests(workspace)
    if tests or workflow != "tweak":  # A tweak need not have any.
        claims["a test has an assertion"] = any("assert" in text_of(path) for path in tests)
    return claims


def _inspect_recovery(change: Path, workflow: str) -> Claims:
    state = change / ".comet"
    pending = (text_of(path).strip() for path in state.glob("pending*.json"))
    claims = {
        "the run can be resumed": _can_resume(state),
        "a trajectory is kept": any(state.glob("trajectory*.jsonl")),
        "no action is left pending": all(text in ("", "{}", "[]", "null") for text in pending),
        "the phase is recorded": _records_phase(change),
    }
    if workflow == "full":
        claims["the context is handed on"] = any(state.glob("context.*")) or any(state.glob("handoff/*"))
    return claims


def _can_resume(state: Path) -> bool:
    if (state / "checkpoint.json").exists():
        return read_json_object(state / "checkpoint.json").keys() >= _CHECKPOINT_KEYS
    return (state / "state-events.jsonl").exists() or (state / "run-state.json").exists()


def _records_phase(change: Path) -> bool:
    if (change / ".comet.yaml").exists():
        return bool(re.search(r"(?m)^phase:[ \t]*\S", text_of(change / ".comet.yaml")))
    return any(read_json_object(change / ".comet/run-state.json").values())
