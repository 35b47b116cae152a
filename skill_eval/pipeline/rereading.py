"""The assertions and the gate of a stored run, as its eval files give them today."""

from collections.abc import Mapping, Sequence

from skill_eval.domain.run import Run, SuiteRun
from skill_eval.domain.settings import Settings
from skill_eval.domain.suite import BASE, WITHOUT_SKILL, Case, Catalog, Suite, Variant
from skill_eval.domain.trial import Trial
from skill_eval.errors import InputError
from skill_eval.pipeline.selection import load, select

_GRADING_FIELDS = (
    *("name", "source", "category", "assertions"),
    *("expect_skill", "pass_threshold", "min_pass_share", "required"),
)
_GRADING_SETTINGS = ("judge_model", "pass_threshold", "gate", "min_lift", "ranking")


class Today:
    """Raises `InputError` if the files that are still there do not load."""

    def __init__(
        self, run: Run, trials: Sequence[Trial], flags: Settings, environ: Mapping[str, str]
    ) -> None:
        self._flags = flags
        paths = [path for path in run.paths if path.exists()]
        catalog = load(paths, flags.over(run.flags), environ) if paths else Catalog()
        _refuse_broken(select(catalog, run.flags), run)
        self._suites = {suite.name: suite for suite in catalog.suites}
        found = {(suite.name, case.id): case for suite in catalog.suites for case in suite.cases}
        unheld = {t.place[:2] for t in trials if t.triggered is not None and t.expected_trigger is None}
        self.cases: dict[tuple[str, str], Case] = {}
        """By suite and id, those that the stored attempts can be held to."""
        self.notes: list[str] = []
        for each in run.suites:
            for stored in each.suite.cases:
                key = (each.suite.name, stored.id)
                if obstacle := _obstacle(stored, found.get(key), trigger_held=key not in unheld):
                    self.notes.append(f"{stored.id} keeps its stored assertions, since {obstacle}.")
                else:
                    self.cases[key] = found[key]

    def applied_to(self, run: SuiteRun) -> SuiteRun:
        suite, now = run.suite, self._suites.get(run.suite.name)
        stored = {
            name: value for name, value in suite.settings.given().items() if name not in _GRADING_SETTINGS
        }
        grading = (now.settings if now else self._flags.over(suite.settings)).given()
        changes = {
            "cases": tuple(self._updated(suite, case) for case in suite.cases),
            "gate": (now or suite).gate,
            "case_files": (now or suite).case_files,
            "case_inputs": (now or suite).case_inputs,
            "settings": Settings.model_construct(
                **stored, **{name: grading[name] for name in _GRADING_SETTINGS if name in grading}
            ),
        }
        return run.model_copy(update={"suite": suite.model_copy(update=changes)})

    def _updated(self, suite: Suite, case: Case) -> Case:
        if not (now := self.cases.get((suite.name, case.id))):
            return case
        own = {variant.name: variant.assertions for variant in now.variants}
        # Unless the suite declares them, these two are made from the subject when a run is planned.
        derived = {BASE, WITHOUT_SKILL} - {variant.name for variant in self._suites[suite.name].variants}
        own = dict.fromkeys(derived, own.get(suite.subject or "")) | own
        variants = [_graded_by(case.under(variant), own) for variant in suite.variants]
        changes = {name: getattr(now, name) for name in _GRADING_FIELDS}
        return case.model_copy(
            update=changes | {"variants": tuple(each for each in variants if each not in suite.variants)}
        )


def _graded_by(variant: Variant, assertions: Mapping[str, object]) -> Variant:
    return variant.model_copy(update={"assertions": assertions.get(variant.name)})


def _obstacle(stored: Case, now: Case | None, *, trigger_held: bool) -> str | None:
    if now is None:
        return f"{stored.source.file.name} no longer has it, or cannot be found"
    if _prompts(now) != _prompts(stored):
        return "its prompt has changed. `skill-eval run` asks the new one"
    if now.expect_skill != stored.expect_skill and not trigger_held:
        return "its trigger was not under test. `skill-eval run` tests it"
    return None


def _prompts(case: Case) -> set[str]:
    return {case.prompt, *(variant.prompt or case.prompt for variant in case.variants)}


def _refuse_broken(catalog: Catalog, run: Run) -> None:
    """A file that does not load must not pass for one that is gone."""
    skipped = {(each.suite.name, case.id) for each in run.suites for case in each.skipped}
    ran = {each.suite.name for each in run.suites}
    problems = list(catalog.problems) if catalog.suites else []
    for suite in (suite for suite in catalog.suites if suite.name in ran):
        problems += suite.problems
        problems += (p for case in suite.cases if (suite.name, case.id) not in skipped for p in case.problems)
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise InputError(*errors)
