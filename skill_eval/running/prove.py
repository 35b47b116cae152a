"""Shows, with no model, that a case's checks fail a useless agent and pass a right answer."""

import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from typing import Any

from skill_eval.agents import AGENTS
from skill_eval.domain.assertion import Criterion
from skill_eval.domain.checks import Check, OutputMatches, Probe, ToolOrder, ToolUsed
from skill_eval.domain.proof import Proof, ProofVerdict
from skill_eval.domain.suite import Case, Solution, Suite
from skill_eval.domain.transcript import Message, Transcript
from skill_eval.domain.trial import Attempt, Grade
from skill_eval.errors import BrokenCaseError, CancelledError, TrialError
from skill_eval.grading import Evidence, run_checks
from skill_eval.running.plan import assertions_of, case_folder, resolve
from skill_eval.running.pretenders import PRETENDERS, SolutionError, Stage, solve
from skill_eval.running.scheduler import interruptible
from skill_eval.running.trial_env import missing_programs, redactor_for
from skill_eval.running.workspace import Workshop
from skill_eval.system import environment

_ROUNDING = 1e-9


def proofs_of(suites: Sequence[Suite], environ: Mapping[str, str], jobs: int) -> Generator[Proof, None, None]:
    """One proof for each case of these planned suites, in order, as soon as it is known."""
    cancelled = threading.Event()
    with (
        interruptible(cancelled) as interrupted,
        Workshop(environ, cancelled=cancelled) as workshop,
        ThreadPoolExecutor(jobs) as pool,
    ):
        provers = [_Prover(suite, case, workshop, environ) for suite in suites for case in suite.cases]
        try:
            for alone, group in groupby(provers, key=lambda prover: prover.runs_alone):
                yield from (map if alone else pool.map)(_Prover.prove, group)
        except CancelledError:
            raise KeyboardInterrupt from None
        finally:
            cancelled.set()
    if interrupted.is_set():
        raise KeyboardInterrupt


class _Prover:
    def __init__(self, suite: Suite, case: Case, workshop: Workshop, environ: Mapping[str, str]) -> None:
        self._suite, self._workshop, self._environ = suite, workshop, environ
        self._variant = case.under(next(each for each in suite.variants if each.name == suite.subject))
        self._case = case.model_copy(update={"assertions": assertions_of(case, self._variant)})
        self._checks = [each for each in self._case.assertions if not isinstance(each, Criterion)]
        self._errors: dict[str, None] = {}
        passed = environment.names_to_pass(environ, suite.settings.pass_env)
        self._spec = resolve(suite, case, self._variant).model_copy(update={"passed_env": passed})
        self._redactor = redactor_for([self._spec], environ)

    @property
    def runs_alone(self) -> bool:
        """A probe could otherwise reach another case's service."""
        return self._case.serial or any(isinstance(check, Probe) for check in self._checks)

    def prove(self) -> Proof:
        found: dict[str, Any] = {}
        try:
            if self._checks:
                self._check_requirements()
                found |= self._try_pretenders()
            if self._checks and self._case.solution:
                found |= self._try_solution(self._case.solution)
        except (TrialError, OSError) as error:
            self._errors[str(error)] = None
        name = f"{self._suite.name}/{self._case.id}"
        proof = Proof(
            name=name,
            source=self._case.source,
            at_best=_at_best(self._case),
            errors=tuple(self._errors),
            **found,
        )
        return self._redactor.record(proof)

    def _check_requirements(self) -> None:
        if self._spec.agent not in AGENTS:
            raise BrokenCaseError(f'"{self._spec.agent}" is not an agent. Use one of {", ".join(AGENTS)}.')
        if missing := ", ".join(missing_programs(self._case.requires, self._spec, self._environ)):
            raise BrokenCaseError(f"It requires {missing}, which is not on PATH. Install it, or mock it.")

    def _try_pretenders(self) -> dict[str, tuple[str, ...]]:
        tried = {name: self._grade(act, self._checks) for name, act in PRETENDERS.items()}
        sure = [name for name, grades in tried.items() if self._passes(grades, otherwise=False)]
        possible = [name for name, grades in tried.items() if self._passes(grades, otherwise=True)]
        by_check = zip(*tried.values(), strict=True)
        return {
            "passed_by": () if self._case.is_trigger_only else tuple(sure),
            "left_to_judge": () if self._errors else tuple(name for name in possible if name not in sure),
            "never_failed": tuple(each[0].text for each in by_check if all(grade.passed for grade in each)),
        }

    def _try_solution(self, solution: Solution) -> dict[str, tuple[str, ...]]:
        untried = [check for check in self._checks if _needs_a_call(check)]
        try:
            grades = self._grade(partial(solve, solution), [c for c in self._checks if c not in untried])
        except SolutionError as error:
            return {"solution_faults": (str(error),)}
        failed = [] if self._passes(grades, otherwise=True) else [g for g in grades if g.passed is False]
        return {
            "solution_faults": tuple(_fault(grade) for grade in failed if grade.weight),
            "untried": tuple(check.label for check in untried),
        }

    def _grade(self, act: Callable[[Stage], str], checks: Sequence[Check]) -> list[Grade]:
        spec = self._spec
        agent = AGENTS[spec.agent](self._environ, self._suite.settings.agent_path)
        with self._workshop.open(self._suite, self._case, spec, agent) as bench:
            with bench.as_agent():
                output = act(Stage(self._case, bench.spec, bench.site, agent.skills_folder))
            said = (Message(role="user", text=spec.prompt), Message(role="assistant", text=output))
            attempt = Attempt(
                transcript=Transcript(events=said), changes=bench.changes(), mock_calls=bench.mock_calls()
            )
            folder = case_folder(self._case)
            evidence = Evidence(
                attempt,
                bench.blobs.get,
                bench.spec,
                self._variant.name,
                folder,
                bench.site,
                redactor=self._redactor,
            )
            grades = run_checks(checks, evidence)
        self._errors |= {
            f"{grade.text}: {grade.error}": None for grade in grades if grade.error and grade.weight
        }
        return grades

    def _passes(self, grades: Sequence[Grade], otherwise: bool) -> bool:
        """Whether the case passes, when every assertion without a verdict is taken to come out `otherwise`."""
        total = sum(each.weight for each in self._case.assertions)
        ungraded = total - sum(grade.weight for grade in grades if grade.passed is not None)
        held = sum(grade.weight for grade in grades if grade.passed) + ungraded * otherwise
        return held >= self._case.pass_threshold * total - _ROUNDING


def _at_best(case: Case) -> ProofVerdict:
    if case.is_trigger_only:
        return "trigger"
    if any(isinstance(each, Criterion) and each.weight for each in case.assertions):
        return "judge"
    return "proven" if case.solution else "no solution"


def _needs_a_call(check: Check) -> bool:
    if isinstance(check, OutputMatches):
        return check.target == "trace" and check.count != 0
    return isinstance(check, ToolOrder) or (isinstance(check, ToolUsed) and check.min > 0)


def _fault(grade: Grade) -> str:
    return f"{grade.text}: {grade.reason}" + (f"\n{grade.evidence}" if grade.evidence else "")
