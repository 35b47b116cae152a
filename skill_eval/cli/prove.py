import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from skill_eval.cli.shared import Paths, say
from skill_eval.errors import EXIT_CODES, InputError

if TYPE_CHECKING:
    from skill_eval.domain.settings import Settings
    from skill_eval.domain.suite import Suite
    from skill_eval.running.prove import Proof

SETTINGS = ("case", "tag", "subject", "jobs", "pass_env", "container")

_HEADLINES = {
    "proven": "proven",
    "no solution": "able to fail, with no solution to show a pass",
    "judge": "resting on the judge",
    "trigger": "resting on the trigger",
    "unsound": "unsound",
    "error": "not proven, because of an error",
}


def command(paths: Paths = None, **given: object) -> None:
    """Show, with no model, that the checks can fail and can pass."""
    from skill_eval.cli.flags import read_flags
    from skill_eval.running.prove import prove

    flags = read_flags(given)
    verdicts: Counter[str] = Counter()
    with contextlib.closing(prove(_suites(paths or [Path()], flags), os.environ, flags.jobs)) as proofs:
        for proof in proofs:
            verdicts[proof.verdict] += 1
            say(_account(proof))
    counts = "; ".join(f"{verdicts[name]} {words}" for name, words in _HEADLINES.items() if verdicts[name])
    say(f"\n{verdicts.total()} case{'s' * (verdicts.total() > 1)}: {counts}.")
    status = "failed" if verdicts["unsound"] else "inconclusive" if verdicts["error"] else "passed"
    raise typer.Exit(EXIT_CODES[status])


def _suites(paths: list[Path], flags: "Settings") -> list["Suite"]:
    from skill_eval import pipeline
    from skill_eval.pipeline.variants import with_variants
    from skill_eval.system.scratch import scratch_folder

    # Only the subject is proven, so no base is needed, whatever a settings file says.
    flags = flags.model_copy(update={"base_ref": None})
    catalog = pipeline.select(pipeline.load(paths, flags, os.environ), flags)
    if problems := [problem for problem in catalog.all_problems() if problem.severity == "error"]:
        raise InputError(*problems)
    if not any(suite.cases for suite in catalog.suites):
        raise InputError("No cases were found. Check the path and the filters, or run `skill-eval init`.")
    with scratch_folder() as scratch:
        return [with_variants(suite, scratch)[0] for suite in catalog.suites if suite.cases]


def _account(proof: "Proof") -> str:
    details = ("  " + detail.replace("\n", "\n      ") for detail in _details(proof))
    return "\n".join([f"{proof.name}: {_HEADLINES[proof.verdict]}", *details])


def _details(proof: "Proof") -> Iterator[str]:
    for pretender in proof.passed_by:
        yield f"{proof.source}: an agent that {pretender} passes. Add a check that it would fail."
    for fault in proof.solution_faults:
        yield f"{proof.source}: the solution fails: {fault}"
    yield from proof.errors
    for pretender in proof.left_to_judge:
        yield f"Only the judge can stop an agent that {pretender}."
    for check in proof.never_failed:
        yield f"Nothing made this check fail: {check}"
    for check in proof.untried:
        yield f"Not held against the solution, which makes no tool calls: {check}"
