"""Every figure that a report shows. `results.json` is this, as JSON. An unknown figure is None, never 0."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import PrivateAttr

from skill_eval.models.base import FORMAT, FrozenModel, Source
from skill_eval.models.eval_changes import EvalChanges, NotTested
from skill_eval.models.routing import Routing
from skill_eval.models.run import SkippedCase
from skill_eval.models.targets import Finding, name_without_target
from skill_eval.models.transcript import ConversationEnd, Ending, Transcript
from skill_eval.models.trial import Grade

Status = Literal["passed", "failed", "inconclusive"]
Outcome = Literal["passed", "failed", "error"]
Cause = Literal["harness", "task", "workflow", "model"]
Verdict = Literal["better", "worse", "unclear"]
Doubt = Literal["timeouts", "models"]
NetVerdict = Literal["improved", "neutral", "regressed"]

TRIGGER = "trigger"
"""The id of a trigger-only case's one assertion."""


MAX_OUTPUT_CHARACTERS = 10_000


@dataclass(frozen=True)
class _Unstored:
    """What a result carries besides `results.json`. It takes no part in `==`, so one read from that file is equal."""

    transcript: Transcript | None = field(default=None, compare=False)
    folder: Path | None = field(default=None, compare=False)


class Refusal(FrozenModel):
    call: str
    """Such as `Bash(terraform fmt)`."""
    allow_with: str | None
    advice: str | None = None
    """Why no rule would allow the call, and what to do. With neither, a deny rule refused it."""


class TrialResult(FrozenModel):
    variant: str
    index: int
    status: Outcome
    score: float | None
    credit: float | None
    triggered: bool | None
    wrong_trigger: bool = False
    taken_by: str | None = None
    """Another skill that was loaded where this one was expected."""
    model: str | None = None
    """The agent's, as the agent named it."""
    reused: bool = False
    cause: Cause | None = None
    error: str | None = None
    cost_usd: float | None = None
    """Agent, simulated user and judge, as they cost when they ran."""
    user_cost_usd: float | None = None
    tokens: int | None = None
    duration_s: float | None = None
    ending: Ending | None = None
    conversation_end: ConversationEnd | None = None
    assertions: tuple[Grade, ...] = ()
    refusals: tuple[Refusal, ...] = ()
    notes: tuple[str, ...] = ()
    output: str | None = None
    """The agent's final text, with secrets masked. A long one loses its middle; `transcript.output` has it all."""

    _unstored: _Unstored = PrivateAttr(default_factory=_Unstored)

    @property
    def transcript(self) -> Transcript | None:
        """All that the agent said and did. None if it never ran, or if this was parsed from `results.json`."""
        return self._unstored.transcript

    def with_transcript(self, transcript: Transcript) -> Self:
        copy = self.model_copy()
        copy._unstored = _Unstored(transcript=transcript)
        return copy


class AssertionEffect(FrozenModel):
    """How one assertion fared under the subject and under the variant it is compared against."""

    case: str
    id: str
    text: str
    kind: Literal["both", "only_subject", "neither", "only_against"]
    """It passes under a variant if it held in more than half of the trials."""
    subject_rate: float | None = None
    against_rate: float | None = None
    """The shares of trials in which it held, in percent."""


class CaseResult(FrozenModel):
    id: str
    name: str
    status: Outcome
    score: float | None
    """The subject's mean credit."""
    source: Source
    prompt: str = ""
    """Its first 200 characters."""
    category: str | None = None
    required: bool = False
    passed: int = 0
    total: int = 0
    flaky: bool = False
    regressed: bool = False
    previous_status: Outcome | None = None
    """Set only if it differs from this run's."""
    trials: tuple[TrialResult, ...] = ()


class VariantResult(FrozenModel):
    name: str
    pass_rate: float | None
    trials: int
    passed_trials: int
    errors: int
    model: str | None = None
    """That of its scored trials. Several are separated by commas."""
    low: float | None = None
    high: float | None = None
    """The Wilson interval of the share of passed trials, in percent."""
    pass_at_k: dict[int, float] = {}
    pass_all_k: dict[int, float] = {}
    """Like `pass_at_k`, in percent."""
    cost_usd: float | None = None
    tokens: float | None = None
    duration_s: float | None = None
    """Like cost and tokens, the agent's mean for a trial."""
    scorecard: float | None = None
    """The mean weighted score, from 0 to 1."""


class Comparison(FrozenModel):
    subject: str
    against: str
    subject_pass_rate: float | None = None
    against_pass_rate: float | None = None
    """Each variant's own `pass_rate`, which is the one rate to show for it. When pooled, over `suites`."""
    pass_rates_disagree: bool = False
    """There is a verdict, and the pass rates do not differ in its direction. The scores show the reason for it."""
    subject_score: float | None = None
    against_score: float | None = None
    """Each side's mean over the compared cases, in percent. Unlike in a pass rate, every case counts alike."""
    delta: float | None
    low: float | None
    high: float | None
    """Like `delta` and `low`, in points. The interval leaves out 0 if, and only if, there is a verdict."""
    confidence: float | None = None
    """The interval's level in percent: 95, or more where the p-value is adjusted."""
    p_value: float | None
    adjusted_p_value: float | None = None
    """After allowing for repeated looks and, against `base`, for other suites. The verdict compares it with 0.05."""
    verdict: Verdict
    left_open_by: Doubt | None = None
    """Why the verdict is `unclear` whatever the figures say."""
    model: str | None = None
    """That of the compared trials. Several are separated by commas."""
    target: str | None = None
    """The entry of `models` or `agents` that both sides ran on."""
    cases: int = 0
    unscored_cases: tuple[str, ...] = ()
    """Left out, because one side has no score."""
    sentence: str = ""
    """The finding in one plain sentence."""
    cost_delta_usd: float | None = None
    tokens_delta: float | None = None
    duration_delta_s: float | None = None
    broken_cases: tuple[str, ...] = ()
    """Always passed under `against`, and always failed under the subject."""
    effects: tuple[AssertionEffect, ...] = ()
    suites: tuple[str, ...] = ()
    """Those that a pooled comparison adds up. It names its cases as `SUITE/CASE`, and has no `effects`."""
    left_out_suites: tuple[str, ...] = ()
    """Not pooled, because their two sides ran on different models or have no scored case in common."""


class Rank(FrozenModel):
    variant: str
    composite: float
    parts: dict[str, float | None] = {}
    """Each weighted dimension. Like `composite`, from 0 to 1, where 1 is best."""


class Triggering(FrozenModel):
    """Shares in percent."""

    recall: float | None
    false_trigger_rate: float | None
    positives: int
    negatives: int
    """Like `positives`, a number of trials."""
    taken_by: dict[str, int] = {}
    """How many prompts each other skill took."""


class Category(FrozenModel):
    name: str
    pass_rate: float | None
    cases: int


class Suggestion(FrozenModel):
    text: str
    trials: tuple[str, ...] = ()
    """Such as `003-tags/with-skill/0`."""
    model_written: bool = False


class Totals(FrozenModel):
    cases_run: int = 0
    cases_found: int = 0
    trials: int = 0
    reused: int = 0
    reused_failures: int = 0
    """The reused trials that failed under the subject."""
    labelled: int = 0
    changed_by_labels: int = 0
    """The verdicts that a label gave, and those of them that differ from the judge's."""
    tokens: int | None = None
    cost_usd: float | None = None
    """Like `tokens`, what this run spent."""
    saved_usd: float | None = None


class SuiteResult(FrozenModel):
    name: str
    status: Status
    pass_rate: float | None
    passed: int
    total: int
    subject: str
    threshold: float
    """In percent."""
    headline: str = ""
    """Plain sentences: why the gate passed or failed, the failed cases, failures after a refusal."""
    reasons: tuple[str, ...] = ()
    """The sentences of the gate that gave the status."""
    base_ref: str | None = None
    """What `--base-ref` named."""
    triggers_only: bool = False
    trigger_check_of: str | None = None
    """Set for a suite that the action added to compare that suite's triggering with the base."""
    target: str | None = None
    """The entry of `models` or `agents` that it ran on. Its name then ends with `@` and this."""
    totals: Totals
    comparisons: tuple[Comparison, ...] = ()
    variants: tuple[VariantResult, ...] = ()
    ranking: tuple[Rank, ...] = ()
    ranking_sentence: str | None = None
    net_verdict: NetVerdict | None = None
    triggering: Triggering | None = None
    categories: tuple[Category, ...] = ()
    suggestions: tuple[Suggestion, ...] = ()
    skipped: tuple[SkippedCase, ...] = ()
    notes: tuple[str, ...] = ()
    cases: tuple[CaseResult, ...] = ()

    @property
    def own_name(self) -> str:
        """Its name without the target."""
        return name_without_target(self.name, self.target)


class Lift(FrozenModel):
    """What a skill adds. The figures are those of its suite's comparison with no skill."""

    finding: Finding
    delta: float | None
    low: float | None
    high: float | None
    tokens_delta: float | None
    cost_delta_usd: float | None
    loaded: float | None
    """The share of the compared trials that loaded the skill, in percent. None if the agent cannot show it."""
    trials_needed: int | None = None
    """The fewest trials a case that could show a small lift, where the run had fewer."""


class SkillOnTarget(FrozenModel):
    name: str
    suite: str | None = None
    """The name of the suite that has its trials. None if no case could run."""
    status: Status | None = None
    pass_rate: float | None = None
    errors: int = 0
    lift: Lift | None = None
    """None if it was not run without the skill."""
    cannot_run: dict[str, str] = {}
    """By case id, why the case was left out. It has no score."""


class TargetResult(FrozenModel):
    """One entry of `models` or `agents`."""

    name: str
    skills: tuple[SkillOnTarget, ...] = ()


class Results(FrozenModel):
    format: int = FORMAT
    status: Status
    pass_rate: float | None = None
    passed: int = 0
    total: int = 0
    version: str = ""
    started_at: str = ""
    duration_s: float = 0
    scripted: bool = False
    interrupted: bool = False
    shard: str | None = None
    totals: Totals
    untested: tuple[str, ...] = ()
    eval_changes: EvalChanges | None = None
    """None if there was no base to compare the evals with."""
    not_tested: tuple[NotTested, ...] = ()
    notes: tuple[str, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    """One for each pair of variants and each target, pooled over the suites that have both. They never gate."""
    targets: tuple[TargetResult, ...] = ()
    routing: Routing | None = None
    """None if no trial left the agent a choice of skill."""
    suites: tuple[SuiteResult, ...] = ()

    _unstored: _Unstored = PrivateAttr(default_factory=_Unstored)

    def with_folder(self, folder: Path) -> Self:
        """A copy that knows where its reports are."""
        copy = self.model_copy()
        copy._unstored = _Unstored(folder=folder.absolute())
        return copy

    def assert_passed(self) -> None:
        """Raises `AssertionError`, which says why, unless the run finished and every suite passed its gate."""
        __tracebackhide__ = True  # pytest then shows the line of the test.
        if self.status != "passed" or self.interrupted:
            from skill_eval.reports.assertion_message import render

            raise AssertionError(render(self, self._unstored.folder))
