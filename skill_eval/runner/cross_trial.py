"""Makes, pays for and caches the model calls that look across trials: comparative judging and `--suggest`."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from skill_eval import analysis
from skill_eval.errors import CancelledError, TrialError
from skill_eval.judge.client import ModelClient, judge_identity
from skill_eval.judge.comparative import rate
from skill_eval.models.base import FrozenModel
from skill_eval.models.case import Case
from skill_eval.models.providers import usable_model
from skill_eval.models.results import SuiteResult
from skill_eval.models.run import CaseRecord, Rating, Run, SuiteRecord
from skill_eval.models.suite import Suite
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Trial
from skill_eval.runner.budget import Budget
from skill_eval.runner.cache import Cache
from skill_eval.runner.keys import CacheKeys
from skill_eval.settings import Settings

Spend = Callable[[Usage], None]


class _Answer(FrozenModel):
    ratings: tuple[Rating, ...] = ()
    suggestions: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Question:
    title: str
    key: str
    ask: Callable[[Spend], _Answer]


@dataclass
class CrossTrialJudge:
    get_client: Callable[[Settings], ModelClient]
    cache: Cache
    budget: Budget
    environ: Mapping[str, str]

    def judge_run(self, run: Run, planned: Sequence[Suite], trials: Sequence[Trial]) -> Run:
        """The run with its ratings and suggestions. No verdict rests on them, so a failed call becomes a note."""
        suggesting = not run.shard and any(each.settings.suggest for each in run.suites)
        results = {suite.name: suite for suite in analysis.analyse(run, trials).suites} if suggesting else {}
        suites = []
        for each, suite in zip(run.suites, planned, strict=True):
            own = [trial for trial in trials if trial.suite == each.name]
            questions = [
                self._comparison_question(suite, case, record, own)
                for case, record in zip(suite.cases, each.cases, strict=True)
                if case.policy.compare
            ]
            if each.settings.suggest and results:
                questions.append(self._suggestion_question(suite, results[each.name]))
            suites.append(self._with_answers(each, [question for question in questions if question]))
        return run.model_copy(update={"suites": tuple(suites)})

    def _with_answers(self, run: SuiteRecord, questions: Sequence[_Question]) -> SuiteRecord:
        answers, notes = [], []
        usages: list[Usage] = []
        for question in questions:
            try:
                answers.append(self.cache.get(question.key, _Answer) or self._ask(question, usages))
            except (TrialError, CancelledError) as error:
                notes.append(f"{question.title} is left out. {error}")
        return run.model_copy(
            update={
                "ratings": tuple(rating for answer in answers for rating in answer.ratings),
                "suggestions": tuple(text for answer in answers for text in answer.suggestions),
                "extra_usage": Usage.total(usages) if usages else None,
                "notes": (*run.notes, *notes),
            }
        )

    def _ask(self, question: _Question, usages: list[Usage]) -> _Answer:
        with self.budget.account() as account:
            try:
                answer = question.ask(account.spend)
            finally:
                usages += account.usages
        with contextlib.suppress(OSError):
            self.cache.put(question.key, answer)
        return answer

    def _comparison_question(
        self, suite: Suite, case: Case, record: CaseRecord, trials: Sequence[Trial]
    ) -> _Question | None:
        """Compares the first output of each variant whose scored trials all passed."""
        outputs = {}
        for variant in suite.variants:
            own = [trial for trial in trials if (trial.case, trial.variant) == (case.id, variant.name)]
            scored = [trial for trial in own if not trial.fault]
            all_passed = all(analysis.trial_outcome(record, trial) == "passed" for trial in scored)
            if scored and all_passed and scored[0].attempt:
                outputs[variant.name] = scored[0].attempt.transcript.output
        if len(outputs) < 2 or not case.policy.compare:
            return None
        settings = suite.settings_for(case)
        model = usable_model(case.policy.compare.model, settings.judge_provider) or settings.judge_model
        return _Question(
            f"Comparative judging of {case.id}",
            CacheKeys().hash(
                "ratings",
                case.id,
                case.prompt,
                case.policy.compare,
                outputs,
                judge_identity(model, self.environ, suite.settings),
            ),
            lambda spend: _Answer(
                ratings=tuple(rate(case, outputs, self.get_client(suite.settings), model, spend))
            ),
        )

    def _suggestion_question(self, suite: Suite, result: SuiteResult) -> _Question | None:
        from skill_eval.runner.suggestions import build_suggestion_request

        if not (question := build_suggestion_request(suite, result)):
            return None
        return _Question(
            "--suggest",
            CacheKeys().hash(
                question.system,
                question.content,
                judge_identity(question.model, self.environ, suite.settings),
            ),
            lambda spend: _Answer(suggestions=self.get_client(suite.settings).ask(question, spend)),
        )
