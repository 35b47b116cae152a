"""Makes, pays for and caches the model calls that look across trials: comparative judging and `--suggest`."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skill_eval import analysis
from skill_eval.errors import CancelledError, TrialError
from skill_eval.judge.client import ModelClient
from skill_eval.judge.comparative import rate
from skill_eval.models.base import FrozenModel
from skill_eval.models.results import SuiteResult
from skill_eval.models.run import CaseRecord, Rating, Run, SuiteRecord
from skill_eval.models.suite import Case, Suite
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Trial
from skill_eval.runner.budget import Budget
from skill_eval.runner.cache import Cache
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.suggestions import advice_question

Spend = Callable[[Usage], None]


class _Answer(FrozenModel):
    ratings: tuple[Rating, ...] = ()
    suggestions: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Asked:
    title: str
    key: str
    ask: Callable[[Spend], _Answer]


@dataclass
class CrossTrialJudge:
    claude: Callable[[], ModelClient]
    cache: Cache
    budget: Budget
    judge_id: Callable[[str], str]

    def added_to(self, run: Run, planned: Sequence[Suite], trials: Sequence[Trial]) -> Run:
        """No verdict rests on these calls, so one that fails becomes a note."""
        suggesting = not run.shard and any(each.settings.suggest for each in run.suites)
        results = {suite.name: suite for suite in analysis.analyse(run, trials).suites} if suggesting else {}
        suites = []
        for each, suite in zip(run.suites, planned, strict=True):
            own = [trial for trial in trials if trial.suite == each.name]
            asked = [
                self._comparison(suite, case, record, own)
                for case, record in zip(suite.cases, each.cases, strict=True)
                if case.compare
            ]
            if each.settings.suggest and results:
                asked.append(self._advice(suite, results[each.name]))
            suites.append(self._answered(each, [question for question in asked if question]))
        return run.model_copy(update={"suites": tuple(suites)})

    def _answered(self, run: SuiteRecord, asked: Sequence[_Asked]) -> SuiteRecord:
        answers, notes = [], []
        usages: list[Usage] = []
        for question in asked:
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

    def _ask(self, question: _Asked, usages: list[Usage]) -> _Answer:
        with self.budget.account() as account:
            try:
                answer = question.ask(account.spend)
            finally:
                usages += account.usages
        with contextlib.suppress(OSError):
            self.cache.put(question.key, answer)
        return answer

    def _comparison(
        self, suite: Suite, case: Case, record: CaseRecord, trials: Sequence[Trial]
    ) -> _Asked | None:
        """Among the variants whose scored trials all passed, on the first output of each."""
        outputs = {}
        for variant in suite.variants:
            own = [t for t in trials if (t.case, t.variant) == (case.id, variant.name) and not t.fault]
            if (
                own
                and own[0].attempt
                and all(analysis.trial_outcome(record, trial) == "passed" for trial in own)
            ):
                outputs[variant.name] = own[0].attempt.transcript.output
        if len(outputs) < 2 or not case.compare:
            return None
        model = suite.settings_for(case).judge_model
        return _Asked(
            f"Comparative judging of {case.id}",
            CacheKeys().hash(
                "ratings",
                case.id,
                case.prompt,
                case.compare,
                outputs,
                self.judge_id(case.compare.model or model),
            ),
            lambda spend: _Answer(ratings=tuple(rate(case, outputs, self.claude(), model, spend))),
        )

    def _advice(self, suite: Suite, result: SuiteResult) -> _Asked | None:
        if not (question := advice_question(suite, result)):
            return None
        return _Asked(
            "--suggest",
            CacheKeys().hash(question.system, question.content, self.judge_id(question.model)),
            lambda spend: _Answer(suggestions=self.claude().ask(question, spend)),
        )
