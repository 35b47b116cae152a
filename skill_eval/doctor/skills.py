"""What the user's own skills need, and whether this machine has it."""

from collections.abc import Mapping
from dataclasses import dataclass

from skill_eval.authoring.requirements_lint import lint_requirements
from skill_eval.doctor.diagnosis import Diagnosis
from skill_eval.english import pluralize
from skill_eval.errors import InputError
from skill_eval.models.suite import Catalog
from skill_eval.runner.plan import build_plan
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder

_MOST_LINES = 10


@dataclass(frozen=True)
class Needs:
    diagnoses: list[Diagnosis]
    judge: bool
    """Whether a run may ask the judge."""


def check_skills(catalog: Catalog, flags: Settings, environ: Mapping[str, str]) -> Needs:
    cases = sum(len(suite.cases) for suite in catalog.suites)
    unread = [
        Diagnosis("warn", "skills", f"{problem.source}: {problem.message}")
        for problem in catalog.problems
        if problem.severity == "warning"
    ]
    if not cases and not catalog.errors():
        text = "No eval cases were found. Name their folder, or write some with `skill-eval init`."
        return Needs(
            _truncate(unread, "skill-eval validate") or [Diagnosis("skip", "skills", text)], judge=False
        )
    failures: list[str] = []
    judge = False
    try:
        with scratch_folder() as scratch:
            plan = build_plan(catalog, flags, environ, scratch)
        judge = bool(plan.judge_settings)
        # A case, a variant or `agents` can choose an agent other than the one that was checked.
        for planned in plan.trials:
            if planned.config.agent != planned.settings.agent or planned.settings.agents:
                plan.agents[planned.key].check_credentials()
    except InputError as error:
        failures = str(error).splitlines()
    warnings = []
    for suite in catalog.suites:
        settings = flags.over(suite.settings)
        for problem in lint_requirements(suite.model_copy(update={"settings": settings}), environ):
            warnings.append(f"{problem.source}: {problem.message}")
    diagnoses = _truncate(
        [Diagnosis("FAIL", "skills", text) for text in failures], "skill-eval run --dry-run"
    )
    diagnoses += _truncate([Diagnosis("warn", "skills", text) for text in warnings], "skill-eval validate")
    if not diagnoses:
        size = f"{pluralize(cases, 'case')} in {pluralize(len(catalog.suites), 'suite')}"
        diagnoses = [Diagnosis("ok", "skills", f"{size} can run here.")]
    return Needs(diagnoses + _truncate(unread, "skill-eval validate"), judge)


def _truncate(diagnoses: list[Diagnosis], command: str) -> list[Diagnosis]:
    diagnoses = list(dict.fromkeys(diagnoses))
    if len(diagnoses) <= _MOST_LINES + 1:
        return diagnoses
    rest = f"There are {len(diagnoses) - _MOST_LINES} more. `{command}` lists them all."
    return [*diagnoses[:_MOST_LINES], Diagnosis(diagnoses[0].status, "skills", rest)]
