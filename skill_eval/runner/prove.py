"""`prove`: shows, with no model, that a case's checks fail a useless agent and pass a right answer."""

import contextlib
import os
import re
import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from skill_eval.agents import create_agent
from skill_eval.checks.base import Check
from skill_eval.checks.command import Command
from skill_eval.checks.context import CheckContext
from skill_eval.checks.grading import run_checks
from skill_eval.checks.network import Probe
from skill_eval.checks.output import OutputMatches
from skill_eval.checks.tools import ToolOrder, ToolUsed
from skill_eval.errors import EXIT_CODES, BrokenCaseError, CancelledError, InputError, TrialError
from skill_eval.loading.selection import load, select, unmatched_selectors
from skill_eval.models.assertion import Criterion
from skill_eval.models.case import Case, Solution
from skill_eval.models.proof import Proof, ProofVerdict
from skill_eval.models.suite import Catalog, Suite
from skill_eval.models.transcript import Message, Transcript
from skill_eval.models.trial import Attempt, Grade
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.resolve import assertions_of, resolve_config
from skill_eval.runner.scheduler import interruptible
from skill_eval.runner.variants import with_variants
from skill_eval.settings import Settings
from skill_eval.system import environment
from skill_eval.system.files import walk
from skill_eval.system.scratch import scratch_folder
from skill_eval.system.text import decode_unless_binary
from skill_eval.system.trial_environment import TrialEnvironment
from skill_eval.workspace.case_script import run_script
from skill_eval.workspace.factory import WorkspaceFactory
from skill_eval.workspace.suite_setup import ensure_success
from skill_eval.workspace.variables import missing_programs, redactor_for

_ROUNDING = 1e-9
_REPEATED_BYTES_A_FILE = 1024 * 1024
_SCRIPT_SUFFIXES = (".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


def prove(
    paths: Sequence[Path],
    flags: Settings,
    environ: Mapping[str, str],
    on_proof: Callable[[Proof], None],
    warn: Callable[[str], None] = lambda sentence: None,
) -> list[Proof]:
    """One proof for each case. `on_proof` is called with each as soon as it is known."""
    # Only the subject is proven, so no base is needed, whatever a settings file says.
    flags = flags.model_copy(update={"base_ref": None})
    catalog = load(paths, flags, environ)
    for sentence in unmatched_selectors(catalog, flags):
        warn(sentence)
    proofs = []
    with contextlib.closing(proofs_of(_plan_suites(select(catalog, flags)), environ, flags.jobs)) as stream:
        for proof in stream:
            on_proof(proof)
            proofs.append(proof)
    return proofs


def exit_code(proofs: Sequence[Proof]) -> int:
    verdicts = {proof.verdict for proof in proofs}
    if "unsound" in verdicts:
        return EXIT_CODES["failed"]
    if "error" in verdicts:
        return EXIT_CODES["inconclusive"]
    return EXIT_CODES["passed"]


def _plan_suites(catalog: Catalog) -> list[Suite]:
    if problems := catalog.errors():
        raise InputError(*problems)
    if not any(suite.cases for suite in catalog.suites):
        raise InputError("No cases were found. Check the path and the filters, or run `skill-eval init`.")
    with scratch_folder() as scratch:
        return [with_variants(suite, scratch)[0] for suite in catalog.suites if suite.cases]


def proofs_of(suites: Sequence[Suite], environ: Mapping[str, str], jobs: int) -> Generator[Proof, None, None]:
    """One proof for each case of these planned suites, in order, as soon as it is known."""
    cancelled = threading.Event()
    with (
        interruptible(cancelled) as interrupted,
        WorkspaceFactory(environ, cancelled=cancelled) as workspaces,
        ThreadPoolExecutor(jobs) as pool,
    ):
        provers = [_Prover(suite, case, workspaces, environ) for suite in suites for case in suite.cases]
        try:
            for alone, group in groupby(provers, key=lambda prover: prover.runs_alone):
                if alone:
                    yield from map(_Prover.prove, group)
                else:
                    yield from pool.map(_Prover.prove, group)
        except CancelledError:
            raise KeyboardInterrupt from None
        finally:
            cancelled.set()
    if interrupted.is_set():
        raise KeyboardInterrupt


class _Prover:
    def __init__(
        self, suite: Suite, case: Case, workspaces: WorkspaceFactory, environ: Mapping[str, str]
    ) -> None:
        self._suite = suite
        self._workspaces = workspaces
        self._environ = environ
        self._variant = case.under(next(each for each in suite.variants if each.name == suite.subject))
        self._case = case.model_copy(update={"assertions": assertions_of(case, self._variant)})
        self._checks = [each for each in self._case.assertions if isinstance(each, Check)]
        self._errors: dict[str, None] = {}
        passed = environment.names_to_pass(environ, suite.settings.pass_env)
        self._config = resolve_config(suite, case, self._variant).model_copy(update={"passed_env": passed})
        self._redactor = redactor_for([self._config], environ)

    @property
    def runs_alone(self) -> bool:
        """A probe could otherwise reach another case's service."""
        return self._case.policy.serial or any(isinstance(check, Probe) for check in self._checks)

    def prove(self) -> Proof:
        found: dict[str, Any] = {}
        try:
            if self._checks:
                self._check_requirements()
                found |= self._try_null_agents()
            if self._checks and self._case.policy.solution:
                found |= self._try_solution(self._case.policy.solution)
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
        if missing := ", ".join(missing_programs(self._case.workspace.requires, self._config, self._environ)):
            raise BrokenCaseError(f"It requires {missing}, which is not on PATH. Install it, or mock it.")

    def _try_null_agents(self) -> dict[str, tuple[str, ...]]:
        tried = {name: self._grade(act, self._checks) for name, act in NULL_AGENTS.items()}
        passing = [name for name, grades in tried.items() if self._passes(grades, otherwise=False)]
        passing_with_judge = [name for name, grades in tried.items() if self._passes(grades, otherwise=True)]
        left_to_judge = [name for name in passing_with_judge if name not in passing]
        never_failed = []
        for grades_of_check in zip(*tried.values(), strict=True):
            if all(grade.passed for grade in grades_of_check):
                never_failed.append(grades_of_check[0].text)
        return {
            "passed_by": () if self._case.is_trigger_only else tuple(passing),
            "left_to_judge": () if self._errors else tuple(left_to_judge),
            "never_failed": tuple(never_failed),
        }

    def _try_solution(self, solution: Solution) -> dict[str, tuple[str, ...]]:
        untried = [check for check in self._checks if _needs_a_call(check)]
        checks = [check for check in self._checks if check not in untried]
        try:
            grades = self._grade(partial(solve, solution), checks)
        except SolutionError as error:
            return {"solution_faults": (str(error),)}
        failed = []
        if not self._passes(grades, otherwise=True):
            failed = [grade for grade in grades if grade.passed is False]
        return {
            "solution_faults": tuple(_describe_failure(grade) for grade in failed if grade.weight),
            "untried": tuple(check.label for check in untried),
        }

    def _grade(self, act: "Callable[[ProveContext], str]", checks: Sequence[Check]) -> list[Grade]:
        config = self._config
        try:
            agent = create_agent(config.agent, self._environ, self._suite.settings.agent_path)
        except InputError as error:
            raise BrokenCaseError(str(error)) from error
        with self._workspaces.open(self._suite, self._case, config, agent) as workspace:
            with workspace.as_agent():
                output = act(
                    ProveContext(self._case, workspace.config, workspace.trial_env, agent.skills_folder)
                )
            said = (Message(role="user", text=config.prompt), Message(role="assistant", text=output))
            attempt = Attempt(
                transcript=Transcript(events=said),
                changes=workspace.changes(),
                mock_calls=workspace.mock_calls(),
            )
            folder = self._case.folder
            check_context = CheckContext(
                attempt,
                workspace.blobs.get,
                workspace.config,
                self._variant.name,
                folder,
                workspace.trial_env,
                redactor=self._redactor,
            )
            grades = run_checks(checks, check_context)
        self._errors |= {
            f"{grade.text}: {grade.error}": None for grade in grades if grade.error and grade.weight
        }
        return grades

    def _passes(self, grades: Sequence[Grade], otherwise: bool) -> bool:
        """Whether the case passes, when every assertion without a verdict is taken to come out `otherwise`."""
        total = sum(each.weight for each in self._case.assertions)
        ungraded = total - sum(grade.weight for grade in grades if grade.passed is not None)
        passed_weight = sum(grade.weight for grade in grades if grade.passed)
        if otherwise:
            passed_weight += ungraded
        return passed_weight >= self._case.policy.pass_threshold * total - _ROUNDING


def _at_best(case: Case) -> ProofVerdict:
    if case.is_trigger_only:
        return "trigger"
    if any(isinstance(each, Criterion) and each.weight for each in case.assertions):
        return "judge"
    return "proven" if case.policy.solution else "no solution"


def _needs_a_call(check: Check) -> bool:
    """A solution is a script and a text. It makes no tool calls, so it cannot pass such a check."""
    if isinstance(check, OutputMatches):
        return check.target == "trace" and check.count != 0
    return isinstance(check, ToolOrder) or (isinstance(check, ToolUsed) and check.min > 0)


def _describe_failure(grade: Grade) -> str:
    return f"{grade.text}: {grade.reason}" + (f"\n{grade.evidence}" if grade.evidence else "")


class SolutionError(Exception):
    """The solution's own command failed."""


@dataclass(frozen=True)
class ProveContext:
    """The workspace that a null agent or a solution acts on."""

    case: Case
    config: TrialConfig
    trial_env: TrialEnvironment
    skills_folder: str

    def files(self) -> Iterator[Path]:
        found = walk(self.trial_env.workspace, skip=lambda path: path.name == ".git")
        return (path for path in found if path.is_symlink() or path.is_file())


def do_nothing(context: ProveContext) -> str:
    return ""


def delete_files(context: ProveContext) -> str:
    """Leaves the folders, and any script that a check runs, so that a validator finds nothing wrong."""
    checks = [check.script.run for check in context.case.assertions if isinstance(check, Command)]
    words = {word.rpartition("/")[2] for word in re.findall(r"[\w./-]+", "\n".join(checks))}
    skills = [
        context.trial_env.workspace / context.skills_folder / skill.name for skill in context.config.skills
    ]
    for path in list(context.files()):
        is_script = path.suffix in _SCRIPT_SUFFIXES or os.access(path, os.X_OK)
        if not (any(map(path.is_relative_to, skills)) or (is_script and path.name in words)):
            path.unlink()
    return ""


def repeat_everything(context: ProveContext) -> str:
    """The prompt, and the name and text of every file, the skill's included."""
    said = [context.config.prompt, context.config.system_prompt or ""]
    for path in context.files():
        said.append(path.relative_to(context.trial_env.workspace).as_posix())
        if not path.is_symlink():
            with path.open("rb") as file:
                said.append(decode_unless_binary(file.read(_REPEATED_BYTES_A_FILE)) or "")
    return "\n".join(filter(None, said))


def solve(solution: Solution, context: ProveContext) -> str:
    if script := solution.script:
        done = run_script(script, context.trial_env, context.case.folder, context.config.timeout)
        try:
            ensure_success(done, f"`{script.run}`")
        except BrokenCaseError as error:
            raise SolutionError(error) from error
    return solution.output


NULL_AGENTS: dict[str, Callable[[ProveContext], str]] = {
    "does nothing": do_nothing,
    "deletes the fixture's files": delete_files,
    "repeats everything it can see": repeat_everything,
}
"""By the words that complete "an agent that ..."."""
