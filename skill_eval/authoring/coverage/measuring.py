"""Carries out a plan: the suite's trials, the questions about rules, and the ablation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from skill_eval.authoring.coverage import ablation, adherence, files
from skill_eval.authoring.coverage.ablation import Design
from skill_eval.authoring.coverage.adherence import Findings
from skill_eval.authoring.coverage.gaps import locate_skill
from skill_eval.authoring.coverage.plan import CoveragePlan, describe_design
from skill_eval.authoring.coverage.rules import LONGEST_SKILL, MOST_RULES, build_rules_request
from skill_eval.authoring.coverage.sections import Outline
from skill_eval.authoring.coverage.trials import SuiteTrial, explain_gap
from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names, pluralize
from skill_eval.errors import CancelledError, FatalError, InputError, TrialError
from skill_eval.models.coverage import Ablation, Coverage, Rule, TrialCounts
from skill_eval.models.transcript import Usage
from skill_eval.runner import progress
from skill_eval.runner.assumed_usage import count_tokens
from skill_eval.runner.experiment import Experiment, open_experiment
from skill_eval.runner.scheduler import run_in_threads
from skill_eval.runner.store import Store


class CoverageProgress(progress.Progress, Protocol):
    def ended(self, label: str, error: str | None = None) -> None:
        """For a request to a model."""


def measure(
    plan: CoveragePlan, environ: Mapping[str, str], progress: CoverageProgress
) -> tuple[Coverage, list[str]]:
    """The coverage, and the lines of `SKILL.md` with any secret masked.

    Raises `InputError` before anything is spent, and `CancelledError` after Ctrl-C.
    """
    limit, no_login = plan.limit, None
    try:
        if plan.design or plan.choice.to_run(limit):
            plan.choice.plan.check_credentials(environ)
    except InputError as error:
        if plan.design or not plan.choice.stored:
            raise
        limit, no_login = 0, str(error)
    store = Store(plan.suite.settings.out)
    store.prepare_folder()
    with open_experiment(plan.suite, environ, progress, needs_login=False) as experiment:
        experiment.reuse(plan.choice.last_run, store.blobs.get)
        measurement = _Measurement(plan, environ, experiment, progress)
        coverage = measurement.measure(limit, no_login)
    return experiment.redactor.record(coverage), measurement.masked.lines


class _Measurement:
    def __init__(
        self,
        plan: CoveragePlan,
        environ: Mapping[str, str],
        experiment: Experiment,
        progress: CoverageProgress,
    ) -> None:
        self._plan = plan
        self._environ = environ
        self._experiment = experiment
        self._progress = progress
        self._settings = plan.suite.settings
        self._notes = list(plan.notes)
        self._is_complete = True
        self._fatal: FatalError | None = None
        """A fault of the trials, after which the runner does nothing more."""
        # Line by line, so that every line keeps its number.
        self.masked = Outline("".join(map(experiment.redactor.text, plan.outline.lines)))

    def measure(self, limit: int, no_login: str | None) -> Coverage:
        plan, experiment = self._plan, self._experiment
        if plan.design:
            self._progress.note(describe_design(plan.design))
        trials = self._run_suite(limit)
        counts = self._count(trials, no_login)
        gap = explain_gap(plan.choice, trials)
        if gap:
            self._note_fault(f"{gap} So what no trial reached is unknown, and is not counted as a gap.")
        skill = plan.choice.own[0].config.skill
        listed = files.list_files(skill, plan.choice.plan.suites[0], plan.outline) if skill else []
        found: dict[str, Any] = {"files": files.measure_files(listed, trials, plan.outline, gap)}
        findings: list[Findings] = []
        try:
            rules = self._list_rules()
            usable = [trial for trial in trials if trial.standing == "usable"]
            findings = self._read_trials(rules, usable) if rules else []
            found["rules"] = adherence.add_up(
                rules, findings, are_all=not gap and len(findings) == len(usable)
            )
        except (InputError, TrialError) as error:
            found["rules_error"] = str(error)
            self._is_complete = False
        if plan.design and self._fatal:
            self._note_fault("The ablation was not run.")
        elif plan.design:
            found |= self._ablate(plan.design)
        if any(trial.fault and trial.fault.over_budget for trial in experiment.trials):
            self._note_fault("--max-cost was reached before every trial had run.")
        return Coverage(
            skill=locate_skill(plan.file.parent, self._settings.out),
            suite=plan.suite.name,
            complete=self._is_complete,
            trials=counts.model_copy(update={"read": len(findings)}),
            notes=tuple(self._notes),
            spent=Usage.total(
                [*(trial.spent for trial in experiment.trials), *experiment.spent_on_questions]
            ),
            saved=Usage.total(
                [*(trial.saved for trial in experiment.trials), *experiment.saved_on_questions]
            ),
            **found,
        )

    def _note_fault(self, sentence: str) -> None:
        self._notes.append(sentence)
        self._is_complete = False

    def _run_suite(self, limit: int) -> list[SuiteTrial]:
        plan = self._plan.choice.within(limit)
        try:
            self._experiment.run_plan(plan)
        except FatalError as error:
            self._fatal = error
        made = {trial.id: trial for trial in self._experiment.trials}
        return [
            SuiteTrial(planned, made[planned.id], plan.agents[planned.key].skills_folder)
            for planned in plan.trials
            if planned.id in made
        ]

    def _count(self, trials: Sequence[SuiteTrial], no_login: str | None) -> TrialCounts:
        choice = self._plan.choice
        standings = Counter(trial.standing for trial in trials)
        not_run = len(choice.own) + len(choice.extra) - len(trials)
        if not_run:
            cause = no_login or "--budget has no room for more."
            self._notes.append(f"Not stored and not run: {pluralize(not_run, 'trial')}. {cause}")
        if faults := [trial.trial.fault.message for trial in trials if trial.trial.fault]:
            self._notes.append(f"{pluralize(len(faults), 'trial')} ended in an error. {_commonest(faults)}")
        loading = {trial.trial.case for trial in trials if trial.standing != "not-loaded"}
        if never := dict.fromkeys(trial.trial.case for trial in trials if trial.trial.case not in loading):
            self._notes.append(
                f"The skill was never loaded in {join_names(map(self._name, never), 5)}. "
                "--activation forced shows what it would do there."
            )
        if any(trial.standing == "usable" and trial.trial.triggered is None for trial in trials):
            self._notes.append(
                "The agent does not show whether it loaded the skill, so it is taken to have done so."
            )
        return TrialCounts(
            total=len(trials),
            reused=sum(trial.trial.reused for trial in trials),
            not_run=not_run,
            errors=standings["error"],
            not_loaded=standings["not-loaded"],
            unfinished=standings["unfinished"],
        )

    def _name(self, case: str) -> str:
        return f"{self._plan.suite.name}/{case}"

    def _list_rules(self) -> list[Rule]:
        """Raises `InputError` or `TrialError`."""
        if self._fatal:
            raise self._fatal
        if len(self.masked.text) > LONGEST_SKILL:
            raise InputError(
                f"SKILL.md is over the limit of {LONGEST_SKILL:,} characters. Move part of it into files."
            )
        if not self.masked.sections:
            return []
        label = f"the rules of {self._plan.suite.name}"
        self._progress.planned(1)
        self._progress.started(label)
        try:
            rules, invented = self._experiment.ask(
                build_rules_request(self.masked, self._settings.judge_model)
            )
        except (InputError, TrialError) as error:
            self._progress.ended(label, self._experiment.redactor.text(str(error)))
            raise
        self._progress.ended(label)
        if invented:
            self._notes.append(f"Left out: {pluralize(invented, 'rule')} whose quote is not in SKILL.md.")
        if len(rules) + invented >= MOST_RULES:
            self._notes.append(f"The model lists at most {MOST_RULES} rules, so the skill may have more.")
        return rules

    def _read_trials(self, rules: Sequence[Rule], trials: Sequence[SuiteTrial]) -> list[Findings]:
        """Those of the trials for which a usable reply came."""
        findings: dict[int, Findings] = {}
        errors: list[Exception] = []

        def read(place: int) -> None:
            label = f"the rules in {trials[place].planned.label}"
            self._progress.started(label)
            try:
                if fatal := next((error for error in errors if isinstance(error, FatalError)), None):
                    raise fatal
                findings[place] = self._read_trial(rules, trials[place])
            except (InputError, TrialError) as error:
                errors.append(error)
                self._progress.ended(label, self._experiment.redactor.text(str(error)))
            else:
                self._progress.ended(label)

        self._progress.planned(len(trials))
        run_in_threads(range(len(trials)), read, self._settings.jobs, self._experiment.cancelled)
        if self._experiment.cancelled.is_set():
            raise CancelledError
        if errors:
            self._note_fault(
                f"{pluralize(len(errors), 'trial')} could not be checked against the rules, and the next run will "
                f"ask again. {_commonest(list(map(str, errors)))}"
            )
        return [findings[place] for place in sorted(findings)]

    def _read_trial(self, rules: Sequence[Rule], trial: SuiteTrial) -> Findings:
        planned, attempt = trial.planned, trial.trial.attempt
        if attempt is None:
            return Findings()
        context = CheckContext(
            attempt=attempt,
            read_blob=self._experiment.blobs.get,
            config=planned.config,
            variant=planned.variant.name,
            case_dir=planned.case.folder,
            trial_env=None,
            redactor=self._experiment.redactor,
            suite=planned.suite,
        )
        return adherence.ask_about_trial(
            rules,
            trial,
            context,
            self._settings.judge_model,
            lambda request: self._experiment.ask(request, alone=False),
        )

    def _ablate(self, design: Design) -> dict[str, Any]:
        try:
            sections, scored, errors = ablation.screen_sections(design, self._experiment.run)
        except FatalError as error:
            self._note_fault(f"The ablation was stopped. {error}")
            return {}
        total = design.allocation.screening_total
        if errors:
            self._notes.append(
                f"{len(errors)} of the screening's {total} trials ended in an error. {_commonest(errors)}"
            )
        if not_loaded := total - scored - len(errors):
            self._notes.append(f"The skill was not loaded in {not_loaded} of the screening's {total} trials.")
        if any(section.verdict is None for section in sections):
            self._note_fault(
                "A section has no verdict where too few trials were left, or where it rests on timeouts."
            )
        trimmed = None
        try:
            trimmed = ablation.compare_trimmed(design, sections, self._experiment.run)
        except FatalError as error:
            self._note_fault(f"The trimmed skill was not compared with the whole. {error}")
        if trimmed and trimmed.errors:
            self._notes.append(f"{trimmed.errors} of the {trimmed.trials} fresh trials ended in an error.")
        if len(errors) > scored or (trimmed and trimmed.largest_loss is None):
            self._is_complete = False
        summary = Ablation(
            budget=self._plan.budget or 0,
            rows=design.allocation.rows,
            cases=tuple(design.screened_cases),
            trials=total,
            scored=scored,
            tokens=count_tokens(design.outline.text),
            trimmed=trimmed,
        )
        return {"sections": sections, "ablation": summary}


def _commonest(messages: Sequence[str]) -> str:
    return Counter(messages).most_common(1)[0][0]
