"""`skill-eval improve`: gives the search its trials and its writer, and stores what it found."""

import dataclasses
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from skill_eval.analysis.statistics import mean_of_known, rounded
from skill_eval.analysis.suite_scores import SuiteScores
from skill_eval.authoring import patch
from skill_eval.authoring.improve.allocation import LEAST_POSITIVES, Allocation, allocate, least_budget
from skill_eval.authoring.improve.confirmation import Conclusion
from skill_eval.authoring.improve.history import TryHistory
from skill_eval.authoring.improve.rules import Rules
from skill_eval.authoring.improve.search import CONFIRMATION, MOST_ROUNDS, Search
from skill_eval.authoring.improve.split import Split, ids_of, split_cases
from skill_eval.authoring.improve.target import ImproveTarget
from skill_eval.authoring.improve.writer import CandidateWriter
from skill_eval.english import pluralize
from skill_eval.errors import CancelledError, InputError, SkillEvalError, TrialError
from skill_eval.judge import client
from skill_eval.judge.request import StructuredRequest
from skill_eval.models.document import shown
from skill_eval.models.estimate import total_usd
from skill_eval.models.improvement import Improvement, ImprovementPlan
from skill_eval.models.results import Verdict
from skill_eval.models.transcript import Usage
from skill_eval.runner.estimate import estimate_cost
from skill_eval.runner.experiment import Batch, Experiment, check_questions, open_experiment, plan_each_case
from skill_eval.runner.ownership import IMPROVE_HISTORY, IMPROVE_PATCH, IMPROVEMENT, PATCH_HEADER
from skill_eval.runner.progress import Progress
from skill_eval.runner.store import Store
from skill_eval.system.scratch import scratch_folder

_WRITER_TOKENS = {"input_tokens": 15_000, "output_tokens": 1_500}
"""Assumed for one request."""
_PRICE_MARGIN = 1.1
"""Later trials may cost more than the mean so far, and the confirmation must not run out of money."""


@dataclass(frozen=True)
class Setup:
    target: ImproveTarget
    budget: int
    split: Split
    allocation: Allocation
    history: TryHistory
    notes: tuple[str, ...]

    @property
    def earlier_uses(self) -> int:
        return self.history.count_earlier_uses([case.key for case in self.split.held_out])


@dataclass(frozen=True)
class Finding:
    improvement: Improvement
    text: str
    """The winner's `SKILL.md`."""


def set_up(target: ImproveTarget, budget: int, environ: Mapping[str, str]) -> Setup:
    """Writes nothing. Raises `InputError` where the search could not come to an answer."""
    settings = target.suite.settings
    Store(settings.out).check_room_for_files(IMPROVEMENT, IMPROVE_PATCH, IMPROVE_HISTORY)
    history = TryHistory(target.skill.name, target.part, settings)
    split = split_cases(target.cases, history.sides)
    _refuse_too_few_cases(target, split)
    allocation = allocate(split, budget)
    if allocation is None:
        raise InputError(
            f"--budget: {pluralize(budget, 'trial')} can show no gain, however large. "
            f"Give at least {least_budget(split)}."
        )
    check_questions(settings, environ)
    notes = list(target.notes)
    if target.part == "description" and all(case.kind == "positive" for case in allocation.held_out):
        notes.append(
            "No held-out prompt should leave the skill unloaded, so a description that loads it too often "
            "would go unnoticed. Add two cases with expect_skill: false."
        )
    if len(allocation.held_out) < len(split.held_out):
        notes.append(
            f"The budget covers {len(allocation.held_out)} of the {len(split.held_out)} held-out cases. "
            "Raise --budget to use them all."
        )
    return Setup(target, budget, split, allocation, history, tuple(notes))


def _refuse_too_few_cases(target: ImproveTarget, split: Split) -> None:
    sides = [
        {case.key for case in side if case.kind == "positive"} for side in (split.search, split.held_out)
    ]
    if min(map(len, sides)) >= LEAST_POSITIVES:
        return
    kind = "that should load it" if target.part == "description" else "with assertions"
    found = sum(map(len, sides))
    missing = sum(max(LEAST_POSITIVES - len(side), 0) for side in sides)
    folder = shlex.quote(shown(target.file.parent).as_posix())
    raise InputError(
        f"{target.skill.name} has too few cases to show a gain: {pluralize(found, 'distinct prompt')} {kind}. "
        f"It takes {LEAST_POSITIVES} to search on and {LEAST_POSITIVES} to hold out, and 20 in all is better. "
        f"Add at least {missing}, or have a model draft some: skill-eval init {folder} --generate"
    )


def preview(setup: Setup, environ: Mapping[str, str]) -> ImprovementPlan:
    """Needs no key, and writes nothing."""
    target, allocation = setup.target, setup.allocation
    settings = target.suite.settings
    with scratch_folder() as scratch:
        plan = plan_each_case(target.suite, environ, scratch)
        estimate = estimate_cost(plan)
    used = ids_of((*allocation.search, *allocation.held_out))
    prices = [total_usd(trial.fresh_charges) for trial in estimate.trials if trial.id.case in used]
    a_trial = None if None in prices else mean_of_known(prices)
    a_request = client.list_price(settings.judge_model, _WRITER_TOKENS, settings)
    is_known = a_trial is not None and a_request is not None
    return ImprovementPlan(
        name=target.skill.name,
        part=target.part,
        searched=len(allocation.search),
        held_out=len(allocation.held_out),
        search_trials=setup.budget - allocation.confirmation_trials,
        confirmation_trials=allocation.confirmation_trials,
        writer=settings.judge_model,
        writer_requests=MOST_ROUNDS,
        usd=setup.budget * (a_trial or 0) + MOST_ROUNDS * (a_request or 0) if is_known else None,
        max_cost=settings.max_cost,
        earlier_uses=setup.earlier_uses,
        notes=(*setup.notes, *plan.run.suites[0].notes),
    )


def improve(setup: Setup, environ: Mapping[str, str], progress: Progress) -> Finding:
    """Raises `InputError` before anything is spent."""
    with open_experiment(setup.target.suite, environ, progress) as experiment:
        Store(setup.target.suite.settings.out).prepare_folder()
        setup.history.begin(setup.split.sides)
        for note in setup.notes:
            progress.note(note)
        return _Try(setup, experiment, progress).run()


class _Try:
    def __init__(self, setup: Setup, experiment: Experiment, progress: Progress) -> None:
        self._setup = setup
        self._experiment = experiment
        self._progress = progress
        target = setup.target
        rules = Rules(target.file, target.original, target.suite.cases, ids_of(setup.split.search))
        writer = CandidateWriter(target, rules, self._ask, experiment.redactor)
        self._search = Search(
            target.original,
            setup.split,
            setup.budget,
            self._run_trials,
            writer.write_candidates,
            self._count_affordable,
        )

    def run(self) -> Finding:
        split = self._setup.split
        self._progress.note(
            f"Searching on {pluralize(len(split.search), 'case')}, with {len(split.held_out)} held out."
        )
        try:
            conclusion = self._search.run()
        except CancelledError:
            conclusion = Conclusion("interrupted")
        except (TrialError, InputError) as error:  # An input may have been edited since it was checked.
            conclusion = Conclusion("inconclusive", str(error))
        return Finding(self._experiment.redactor.record(self._record(conclusion)), self._search.best_text)

    def _ask(self, request: StructuredRequest[Any]) -> Any:
        self._progress.note(f"Asking {request.model} for candidates.")
        try:
            return self._experiment.ask(request, self._setup.history.try_id)
        except TrialError as error:
            raise TrialError(f"No candidates could be written. {error}") from error

    def _run_trials(self, batch: Batch) -> SuiteScores:
        if batch.series == CONFIRMATION:
            prompts = {case.key for case in self._setup.split.held_out if case.id in batch.cases}
            series = self._setup.history.begin_confirmation(
                prompts, list(batch.versions.values()), len(batch)
            )
            batch = dataclasses.replace(batch, series=series)
            cases = pluralize(len(batch.cases), "held-out case")
            self._progress.note(f"Comparing the winner with the original on {cases}.")
        return self._experiment.run(batch)

    def _count_affordable(self) -> int:
        """What was reused counts at what it once cost, so that a resumed search takes the same path."""
        limit, experiment = self._setup.target.suite.settings.max_cost, self._experiment
        costs = [_dollars(trial.spent, trial.saved) for trial in experiment.trials if trial.attempt]
        if limit is None or not any(costs):
            return sys.maxsize
        lost = [trial.spent for trial in experiment.trials if not trial.attempt]
        used = sum(costs) + _dollars(*lost, *experiment.spent_on_questions, *experiment.saved_on_questions)
        return max(int((limit - used) / (_PRICE_MARGIN * sum(costs) / len(costs))), 0)

    def _record(self, conclusion: Conclusion) -> Improvement:
        setup, trials = self._setup, self._experiment.trials
        target, split, candidates = setup.target, setup.split, self._search.candidates
        verdict: Verdict = "better" if conclusion.outcome == "gain" else "unclear"
        if conclusion.comparison and conclusion.comparison.verdict == "worse":
            verdict = "worse"
        siblings = ids_of(target.cases, "sibling")
        winner = next((each.name for each in candidates if each.status == "winner"), None)
        sent = {trial.case for trial in trials if trial.variant == winner and not trial.fault}
        spent = Usage.total([*(trial.spent for trial in trials), *self._experiment.spent_on_questions])
        return Improvement(
            outcome=conclusion.outcome,
            verdict=verdict,
            skill=shown(target.file.parent).as_posix(),
            name=target.skill.name,
            part=target.part,
            reason=conclusion.reason,
            comparison=conclusion.comparison,
            searched=tuple(sorted(set(ids_of(split.search)) - set(siblings))),
            held_out=tuple(sorted(set(ids_of(split.held_out)) - set(siblings))),
            held_out_siblings=tuple(sorted(ids_of(split.held_out, "sibling"))),
            earlier_uses=setup.earlier_uses,
            sibling_prompts=len(siblings),
            sibling_prompts_checked=len(sent.intersection(siblings)),
            candidates=candidates,
            budget=setup.budget,
            trials=sum(trial.attempt is not None for trial in trials),
            reused=sum(trial.reused for trial in trials),
            errors=sum(trial.fault is not None for trial in trials),
            cost_usd=rounded(spent.cost_usd),
            notes=setup.notes,
        )


def _dollars(*usages: Usage | None) -> float:
    return sum(usage.cost_usd or 0 for usage in usages if usage)


def store_finding(finding: Finding, setup: Setup) -> None:
    """Only a confirmed gain gets a patch. An earlier one is removed, so that it cannot pass for this try's."""
    target, improvement = setup.target, finding.improvement
    store = Store(target.suite.settings.out)
    store.check_room_for_files(IMPROVEMENT, IMPROVE_PATCH)
    store.write_file(IMPROVEMENT, improvement.model_dump_json(indent=1) + "\n")
    if improvement.outcome == "gain":
        changes = patch.make_patch(target.file, target.original, finding.text)
        store.write_file(IMPROVE_PATCH, f"{PATCH_HEADER}\n\n{changes}")
    else:
        (store.folder / IMPROVE_PATCH).unlink(missing_ok=True)
    # An unfinished try is resumed, but trials that ran on different models would only give the same again.
    on_different_models = improvement.comparison and improvement.comparison.left_open_by == "models"
    if improvement.outcome not in ("interrupted", "inconclusive") or on_different_models:
        setup.history.finish()


def apply_finding(finding: Finding, target: ImproveTarget) -> Finding:
    """Changes `SKILL.md` after a confirmed gain. If it cannot, `reason` says why."""
    if finding.improvement.outcome != "gain":
        return finding
    update: dict[str, object] = {"applied": True}
    try:
        patch.replace_text(target.file, target.original, finding.text)
    except SkillEvalError as error:
        update = {"reason": str(error)}
    return dataclasses.replace(finding, improvement=finding.improvement.model_copy(update=update))
