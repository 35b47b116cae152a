"""Shows, with no model, that a case's checks fail a useless agent and pass a right answer."""

import shutil
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Literal

from skill_eval.agents import AGENTS
from skill_eval.domain.assertion import Criterion
from skill_eval.domain.checks import Check, OutputMatches, Probe, ToolOrder, ToolUsed
from skill_eval.domain.suite import WITH_SKILL, Case, Solution, Suite, Variant
from skill_eval.domain.transcript import Message, Transcript
from skill_eval.domain.trial import Attempt, Grade
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.grading import Evidence, run_checks
from skill_eval.running.plan import assertions_of, case_folder, resolve
from skill_eval.running.pretenders import PRETENDERS, SolutionError, Stage, solve
from skill_eval.running.workspace import Workshop

Verdict = Literal["proven", "no solution", "judge", "trigger", "unsound", "error"]

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Proof:
    suite: Suite
    case: Case
    passed_by: tuple[str, ...] = ()
    """The pretenders that pass the case, whatever a judge would say."""
    left_to_judge: tuple[str, ...] = ()
    """The pretenders that only the criteria can stop."""
    solution_faults: tuple[str, ...] = ()
    never_failed: tuple[str, ...] = ()
    untried: tuple[str, ...] = ()
    """Checks that the solution was excused from, since it makes no tool calls."""
    errors: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        if self.passed_by or self.solution_faults:
            return "unsound"
        if self.errors:
            return "error"
        if self.case.is_trigger_only:
            return "trigger"
        if any(isinstance(each, Criterion) and each.weight for each in self.case.assertions):
            return "judge"
        return "proven" if self.case.solution else "no solution"


def prove(suites: Sequence[Suite], environ: Mapping[str, str], jobs: int) -> Generator[Proof, None, None]:
    """One proof for each case, in order, as soon as it is known."""
    cancelled = threading.Event()
    with Workshop(environ, cancelled=cancelled) as workshop, ThreadPoolExecutor(jobs) as pool:
        provers = [_Prover(suite, case, workshop, environ) for suite in suites for case in suite.cases]
        try:
            for alone, group in groupby(provers, key=lambda prover: prover.runs_alone):
                yield from (map if alone else pool.map)(_Prover.prove, group)
        finally:
            cancelled.set()


class _Prover:
    def __init__(self, suite: Suite, case: Case, workshop: Workshop, environ: Mapping[str, str]) -> None:
        self._suite, self._workshop, self._environ = suite, workshop, environ
        self._variant = case.under(_subject(suite))
        self._case = case.model_copy(update={"assertions": assertions_of(case, self._variant)})
        self._checks: list[Check] = [
            each for each in self._case.assertions if not isinstance(each, Criterion)
        ]

    @property
    def runs_alone(self) -> bool:
        """A probe could otherwise reach another case's service."""
        return self._case.serial or any(isinstance(check, Probe) for check in self._checks)

    def prove(self) -> Proof:
        proof = Proof(self._suite, self._case)
        if not self._checks:
            return proof
        try:
            self._check_requirements()
            proof = self._with_pretenders(proof)
            return self._with_solution(proof, self._case.solution) if self._case.solution else proof
        except TrialError as error:
            return replace(proof, errors=(*proof.errors, str(error)))

    def _check_requirements(self) -> None:
        if self._case.container and self._suite.settings.container != "off":
            return
        for program in self._case.requires:
            if program not in self._case.mocks and not shutil.which(program, path=self._environ.get("PATH")):
                raise BrokenCaseError(f"it requires {program}, which is not on PATH. Install it")

    def _with_pretenders(self, proof: Proof) -> Proof:
        tried = {name: self._grade(act, self._checks) for name, act in PRETENDERS.items()}
        sound = {name: grades for name, grades in tried.items() if not _errors(grades)}
        passed_by = tuple(name for name, grades in sound.items() if self._passes(grades, otherwise=False))
        hopeful = (name for name, grades in sound.items() if self._passes(grades, otherwise=True))
        by_check = zip(*tried.values(), strict=True)
        return replace(
            proof,
            passed_by=() if self._case.is_trigger_only else passed_by,
            left_to_judge=tuple(name for name in hopeful if name not in passed_by),
            never_failed=tuple(
                grades[0].text for grades in by_check if all(grade.passed for grade in grades)
            ),
            errors=_errors([grade for grades in tried.values() for grade in grades]),
        )

    def _with_solution(self, proof: Proof, solution: Solution) -> Proof:
        untried = [check for check in self._checks if _needs_a_call(check)]
        try:
            grades = self._grade(partial(solve, solution), [c for c in self._checks if c not in untried])
        except SolutionError as error:
            return replace(proof, solution_faults=(str(error),))
        errors = _errors(grades)
        failed = () if errors or self._passes(grades, otherwise=True) else grades
        return replace(
            proof,
            solution_faults=tuple(_fault(grade) for grade in failed if grade.weight and not grade.passed),
            untried=tuple(check.label for check in untried),
            errors=tuple(dict.fromkeys(proof.errors + errors)),
        )

    def _grade(self, act: Callable[[Stage], str], checks: Sequence[Check]) -> list[Grade]:
        spec = resolve(self._suite, self._case, self._variant)
        if spec.agent not in AGENTS:
            raise BrokenCaseError(f'"{spec.agent}" is not an agent. Use one of {", ".join(AGENTS)}')
        agent = AGENTS[spec.agent](self._environ, self._suite.settings.agent_path)
        with self._workshop.open(self._suite, self._case, spec, agent) as bench:
            with bench.as_agent():
                output = act(Stage(self._case, bench.spec, bench.site, agent.skills_folder))
            said = (Message(role="user", text=spec.prompt), Message(role="assistant", text=output))
            attempt = Attempt(
                transcript=Transcript(events=said), changes=bench.changes(), mock_calls=bench.mock_calls()
            )
            folder = case_folder(self._case)
            evidence = Evidence(attempt, bench.blobs.get, bench.spec, self._variant.name, folder, bench.site)
            return run_checks(checks, evidence)

    def _passes(self, grades: Sequence[Grade], otherwise: bool) -> bool:
        """Whether the case passes, when every assertion without a grade is taken to come out `otherwise`."""
        total = sum(each.weight for each in self._case.assertions)
        ungraded = total - sum(grade.weight for grade in grades)
        held = sum(grade.weight for grade in grades if grade.passed) + ungraded * otherwise
        return held >= self._case.pass_threshold * total - _ROUNDING


def _subject(suite: Suite) -> Variant:
    named = [variant for variant in suite.variants if variant.name == suite.subject]
    return (named or suite.variants[1:] or suite.variants or [Variant(name=WITH_SKILL, skill=suite.skill)])[0]


def _needs_a_call(check: Check) -> bool:
    if isinstance(check, OutputMatches):
        return check.target == "trace" and check.count != 0
    return isinstance(check, ToolOrder) or (isinstance(check, ToolUsed) and check.min > 0)


def _fault(grade: Grade) -> str:
    return f"{grade.text}: {grade.reason}" + (f"\n{grade.evidence}" if grade.evidence else "")


def _errors(grades: Sequence[Grade]) -> tuple[str, ...]:
    return tuple(
        dict.fromkeys(f"{grade.text}: {grade.error}" for grade in grades if grade.error and grade.weight)
    )
