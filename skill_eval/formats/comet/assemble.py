"""Turns tasks into cases, and treatments into their variants."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from skill_eval.checks.output import AgentExitsOk
from skill_eval.formats.comet.conventions import SKILL_COPIES, WORKFLOW_RESULTS, WORKSPACE_MENTION
from skill_eval.formats.comet.instruction import make_run_id
from skill_eval.formats.comet.scorecard_options import ScorecardOptions
from skill_eval.formats.comet.scorecards import ScorecardCheck
from skill_eval.formats.comet.task import Task
from skill_eval.formats.comet.treatments import Treatment
from skill_eval.formats.comet.validation import ValidationScripts
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.base import Problem
from skill_eval.models.case import Case, Variant
from skill_eval.models.suite import Suite
from skill_eval.models.workspace_config import WorkspaceFile
from skill_eval.settings import Settings

_START_THE_WORKFLOW = (
    "Start by invoking the `/comet` skill, and let it lead you through each phase of the work."
)


def build_suite(
    name: str, root: Path, tasks: Sequence[Task], treatments: Sequence[Treatment], flags: Settings
) -> Suite:
    """Controls come first and never gate. Otherwise the first treatment is the baseline of the second."""
    ordered = sorted(treatments, key=lambda treatment: not treatment.is_control)
    subject = _choose_subject(ordered, flags)
    skill = subject.skills[0] if subject.skills else None
    return Suite(
        name=name,
        root=root,
        skill=skill if skill and skill.path else None,
        cases=tuple(_build_case(task, ordered, subject, flags) for task in tasks),
        variants=tuple(_build_variant(treatment, flags) for treatment in ordered),
        subject=subject.name or None,
        # A run fails on any failed check, so every case has to pass.
        settings=Settings.model_construct(gate="cases", pass_threshold=0.0 if subject.is_control else 1.0),
    )


def _choose_subject(treatments: Sequence[Treatment], flags: Settings) -> Treatment:
    """It has no name if there is none: the tasks then run as they are, or with what `--variant` adds."""
    for treatment in treatments:
        if treatment.name == flags.subject:
            return treatment
    for treatment in treatments[1:]:
        if not treatment.is_control:
            return treatment
    for treatment in treatments:
        if not (treatment.is_control and flags.variant):
            return treatment
    return Treatment("")


def _build_case(task: Task, treatments: Sequence[Treatment], subject: Treatment, flags: Settings) -> Case:
    if task.interaction is None:
        return task.case
    # The task's own profile or the subject's may call for a conversation. Every variant then has it.
    user = task.interaction.user_for(task.scorecard.profile or "generic")
    if user is None:
        user = task.interaction.user_for(_merge_options(task, subject, flags).profile or "generic")
    script_context = {
        "run_id": make_run_id(task.case.id),
        "rubric_criteria": list(task.criteria),
        "interaction": {"mode": "auto_user" if user else "none", "max_turns": user.max_turns if user else 1},
    }
    variants = tuple(_build_case_variant(task, treatment, script_context, flags) for treatment in treatments)
    under_subject = _build_case_variant(task, subject, script_context, flags)
    return task.case.model_copy(
        update={
            "prompt": under_subject.prompt,
            "assertions": under_subject.assertions,
            "variants": variants,
            "expect_skill": None,
            "wants_shell": True,
            "user": user,
            "defaults": task.case.defaults.over(Settings.model_construct(permission_mode="acceptEdits")),
            "problems": (*task.case.problems, *_find_problems(task, treatments, subject, flags)),
        }
    )


def _find_problems(
    task: Task, treatments: Sequence[Treatment], subject: Treatment, flags: Settings
) -> Iterator[Problem]:
    source = task.case.source
    for treatment in treatments:
        yield from treatment.problems
        is_native = bool(treatment.skills) and treatment.skills[0].name == "comet-native"
        if is_native and _merge_options(task, treatment, flags).profile == "comet-workflow":
            message = f"{treatment.name}: comet-workflow cannot score comet-native. Pass --profile generic."
            yield Problem(source=source, message=message)
    if subject.is_control and task.case.is_valid:
        message = f"{subject.name} is a control, so this run does not gate. Add a treatment with a skill."
        yield Problem(source=source, message=message, severity="warning")


def _merge_options(task: Task, treatment: Treatment, flags: Settings) -> ScorecardOptions:
    return ScorecardOptions(profile=flags.profile).over(treatment.scorecard).over(task.scorecard)


def _build_variant(treatment: Treatment, flags: Settings, instructions: str = "") -> Variant:
    """`instructions` follow the treatment's own in the agent's standing instructions."""
    text = _rewrite_workspace("\n".join(filter(None, (treatment.claude_md, instructions))), flags)
    files = []
    if text:
        paths = ["CLAUDE.md", ".claude/CLAUDE.md"] if "claude-code" in flags.agent_names else []
        if flags.agent_names != ["claude-code"]:
            paths.append("AGENTS.md")
        files = [WorkspaceFile(path=path, content=text) for path in paths]
    return Variant(
        name=treatment.name,
        skill=treatment.skills[0] if treatment.skills else None,
        companions=treatment.skills[1:],
        files=tuple(files),
    )


def _build_case_variant(
    task: Task, treatment: Treatment, script_context: dict[str, Any], flags: Settings
) -> Variant:
    """The treatment's variant, with the prompt and the assertions that this task has under it."""
    options = _merge_options(task, treatment, flags)
    follows_workflow = options.profile == "comet-workflow" and bool(treatment.skills)
    instructions = _START_THE_WORKFLOW if follows_workflow else ""
    variant = _build_variant(treatment, flags, instructions)
    prompt = _rewrite_workspace("\n\n".join(filter(None, (task.case.prompt, instructions))), flags)
    files = list(variant.workspace.files)
    if SKILL_COPIES in prompt:  # The agent is sent there, so the copies cannot wait for validation.
        for skill in treatment.skills:
            if skill.path:
                files.append(WorkspaceFile(path=f"{SKILL_COPIES}/{skill.name}", origin=skill.path))
    assertions = _build_assertions(task, treatment, options, script_context)
    return variant.model_copy(update={"prompt": prompt, "assertions": assertions, "files": tuple(files)})


def _rewrite_workspace(text: str, flags: Settings) -> str:
    """With no container there is no `/workspace`."""
    return WORKSPACE_MENTION.sub(".", text) if flags.container == "off" else text


def _build_assertions(
    task: Task, treatment: Treatment, options: ScorecardOptions, script_context: dict[str, Any]
) -> tuple[Assertion, ...]:
    checks: list[Assertion] = []
    for check in task.case.assertions:
        if isinstance(check, ValidationScripts):
            checks.append(_add_script_context(check, treatment, options, script_context))
        else:
            checks.append(check)
    if checks:  # The judge's opinion is shown beside the checks, and decides only where there are none.
        criteria = [Criterion(text=text, scaled=True, weight=0) for text in task.criteria]
    else:
        criteria = [Criterion(text=text, scaled=False, weight=1) for text in task.criteria]
    if not (checks or criteria):
        checks = [AgentExitsOk()]
    scorecard = ScorecardCheck(
        profile=options.profile or "generic",
        required_skills=options.required_skills,
        require_skills=options.require_skill_invocation,
        expected_artifacts=options.expected_artifacts,
        control=treatment.is_control and not treatment.skills,
        compared=False,
        **treatment.scorecard_fields,
    )
    return (*checks, *criteria, *scorecard.expand())


def _add_script_context(
    check: ValidationScripts, treatment: Treatment, options: ScorecardOptions, script_context: dict[str, Any]
) -> ValidationScripts:
    context = {"eval_manifest": None, **check.context, **script_context, **dict(options)}
    if treatment.name:
        context["treatment_name"] = treatment.name
    context |= treatment.script_context
    # A control with no skill has no workflow to follow.
    skips_workflow = options.profile == "comet-workflow" and treatment.is_control and not treatment.skills
    return check.model_copy(
        update={"context": context, "discarded": WORKFLOW_RESULTS if skips_workflow else ()}
    )
