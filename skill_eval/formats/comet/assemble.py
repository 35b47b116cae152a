"""Tasks and their treatments, as cases and variants."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from skill_eval.checks.output import AgentExitsOk
from skill_eval.formats.comet.conventions import SKILL_COPIES, WORKFLOW_RESULTS, WORKSPACE_MENTION
from skill_eval.formats.comet.rubric import Rubric
from skill_eval.formats.comet.scorecards import ScorecardCheck
from skill_eval.formats.comet.task import Task
from skill_eval.formats.comet.template import run_id
from skill_eval.formats.comet.treatments import Treatment
from skill_eval.formats.comet.validation import ValidationScripts
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.base import Problem
from skill_eval.models.config import WorkspaceFile
from skill_eval.models.suite import Case, Suite, Variant
from skill_eval.settings import Settings

_START_THE_WORKFLOW = (
    "Start by invoking the `/comet` skill, and let it lead you through each phase of the work."
)


def build_suite(
    name: str, root: Path, tasks: Sequence[Task], treatments: Sequence[Treatment], flags: Settings
) -> Suite:
    """Controls come first and never gate. Otherwise the first treatment is the baseline of the second."""
    ordered = sorted(treatments, key=lambda treatment: not treatment.is_control)
    subject = _subject(ordered, flags)
    variants = tuple(_variant(treatment, flags) for treatment in ordered)
    skill = subject.skills[0] if subject.skills else None
    return Suite(
        name=name,
        root=root,
        skill=skill if skill and skill.path else None,
        cases=tuple(_case(task, ordered, subject, flags) for task in tasks),
        variants=variants,
        subject=subject.name or None,
        # A run fails on any failed check, so every case has to pass.
        settings=Settings.model_construct(gate="cases", pass_threshold=0.0 if subject.is_control else 1.0),
    )


def _subject(treatments: Sequence[Treatment], flags: Settings) -> Treatment:
    """Nameless if there is none: the tasks then run as they are, or with what `--variant` brings."""
    candidates = [
        *(treatment for treatment in treatments if treatment.name == flags.subject),
        *(treatment for treatment in treatments[1:] if not treatment.is_control),
        *(treatment for treatment in treatments if not (treatment.is_control and flags.variant)),
    ]
    return candidates[0] if candidates else Treatment("")


def _variant(treatment: Treatment, flags: Settings, instructions: str = "") -> Variant:
    text = _placed("\n".join(filter(None, (treatment.claude_md, instructions))), flags)
    paths = ("CLAUDE.md", ".claude/CLAUDE.md") if flags.agent == "claude-code" else ("AGENTS.md",)
    return Variant(
        name=treatment.name,
        skill=treatment.skills[0] if treatment.skills else None,
        companions=treatment.skills[1:],
        files=tuple(WorkspaceFile(path=path, content=text) for path in paths if text),
    )


def _placed(text: str, flags: Settings) -> str:
    return WORKSPACE_MENTION.sub(".", text) if flags.container == "off" else text


def _case(task: Task, treatments: Sequence[Treatment], subject: Treatment, flags: Settings) -> Case:
    if task.interaction is None:
        return task.case
    user = task.interaction.under(task.rubric.profile or "generic") or task.interaction.under(
        _rubric(task, subject, flags).profile or "generic"
    )
    context = {
        "run_id": run_id(task.case.id),
        "rubric_criteria": list(task.criteria),
        "interaction": {"mode": "auto_user" if user else "none", "max_turns": user.max_turns if user else 1},
    }
    own = _under(task, subject, context, flags)
    return task.case.model_copy(
        update={
            "prompt": own.prompt,
            "assertions": own.assertions,
            "variants": tuple(_under(task, treatment, context, flags) for treatment in treatments),
            "expect_skill": None,
            "wants_shell": True,
            "user": user,
            "defaults": task.case.defaults.over(Settings.model_construct(permission_mode="acceptEdits")),
            "problems": (*task.case.problems, *_problems(task, treatments, subject, flags)),
        }
    )


def _problems(
    task: Task, treatments: Sequence[Treatment], subject: Treatment, flags: Settings
) -> Iterator[Problem]:
    place = task.case.source
    for treatment in treatments:
        yield from treatment.problems
        is_native = any(skill.name == "comet-native" for skill in treatment.skills[:1])
        if is_native and _rubric(task, treatment, flags).profile == "comet-workflow":
            message = f"{treatment.name}: comet-workflow cannot score comet-native. Pass --profile generic."
            yield Problem(source=place, message=message)
    if subject.is_control and task.case.is_valid:
        message = f"{subject.name} is a control, so this run does not gate. Add a treatment with a skill."
        yield Problem(source=place, message=message, severity="warning")
    if not (task.case.assertions or task.criteria):
        message = "nothing is checked but that the agent finishes. Add test_scripts under [validation]."
        yield Problem(source=place, message=message, severity="warning")


def _rubric(task: Task, treatment: Treatment, flags: Settings) -> Rubric:
    return Rubric(profile=flags.profile).over(treatment.rubric).over(task.rubric)


def _under(task: Task, treatment: Treatment, context: dict[str, Any], flags: Settings) -> Variant:
    rubric = _rubric(task, treatment, flags)
    follows_workflow = rubric.profile == "comet-workflow" and bool(treatment.skills)
    instructions = _START_THE_WORKFLOW if follows_workflow else ""
    variant = _variant(treatment, flags, instructions)
    prompt = _placed("\n\n".join(filter(None, (task.case.prompt, instructions))), flags)
    copies = (
        WorkspaceFile(path=f"{SKILL_COPIES}/{skill.name}", origin=skill.path)
        for skill in treatment.skills
        if skill.path and SKILL_COPIES in prompt
    )
    assertions = _assertions(task, treatment, rubric, context)
    return variant.model_copy(
        update={"prompt": prompt, "assertions": assertions, "files": (*variant.files, *copies)}
    )


def _assertions(
    task: Task, treatment: Treatment, rubric: Rubric, context: dict[str, Any]
) -> tuple[Assertion, ...]:
    checks = [_informed(check, treatment, rubric, context) for check in task.case.assertions]
    scorecard = ScorecardCheck(
        profile=rubric.profile or "generic",
        required_skills=rubric.required_skills,
        require_skills=rubric.require_skill_invocation,
        expected_artifacts=rubric.expected_artifacts,
        control=treatment.is_control and not treatment.skills,
        compared=False,
        **treatment.scorecard,
    )
    # The judge's opinion is shown beside the checks, and decides only where there are none.
    criteria = [
        Criterion(text=text, scaled=bool(checks), weight=0 if checks else 1) for text in task.criteria
    ]
    if not (checks or criteria):
        checks = [AgentExitsOk()]
    return (*checks, *criteria, *scorecard.expand())


def _informed(check: Assertion, treatment: Treatment, rubric: Rubric, context: dict[str, Any]) -> Assertion:
    if not isinstance(check, ValidationScripts):
        return check
    named = {"treatment_name": treatment.name} if treatment.name else {}
    skips_workflow = rubric.profile == "comet-workflow" and treatment.is_control and not treatment.skills
    return check.model_copy(
        update={
            "context": {
                "eval_manifest": None,
                **check.context,
                **context,
                **vars(rubric),
                **named,
                **treatment.context,
            },
            "discarded": WORKFLOW_RESULTS if skips_workflow else (),
        }
    )
