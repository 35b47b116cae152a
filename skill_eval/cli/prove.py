from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from skill_eval.running.prove import Proof

_HEADLINES = {
    "proven": "proven",
    "no solution": "able to fail, with no solution to show a pass",
    "judge": "resting on the judge",
    "trigger": "resting on the trigger",
    "unsound": "unsound",
    "error": "not proven, because of an error",
}


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", help="Skills, eval files or folders above them. By default, here."),
    ] = None,
    case: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Only cases with this id or name.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only cases with one of these tags.")] = None,
    jobs: Annotated[str | None, typer.Option(metavar="N", help="Cases to prove at once.")] = None,
    container: Annotated[str | None, typer.Option(help="auto, docker, podman or off.")] = None,
) -> None:
    """Show, with no model, that the checks can fail and can pass."""
    import contextlib
    import os
    import sys

    from skill_eval import formats, pipeline
    from skill_eval.errors import EXIT_CODES, InputError
    from skill_eval.reports.console import printable
    from skill_eval.running.prove import prove

    given = {"case": case, "tag": tag, "jobs": jobs, "container": container}
    flags = formats.read_settings({name: value for name, value in given.items() if value}, "--{}".format)
    catalog = pipeline.select(pipeline.load(paths or [Path()], flags, os.environ), flags)
    if problems := [problem for problem in catalog.all_problems() if problem.severity == "error"]:
        raise InputError(*problems)
    if not any(suite.cases for suite in catalog.suites):
        raise InputError(
            "There is no case to prove. Name a skill that has evals, or add some with `skill-eval init`."
        )

    verdicts: Counter[str] = Counter()
    with contextlib.closing(prove(catalog.suites, os.environ, flags.jobs)) as proofs:
        for proof in proofs:
            verdicts[proof.verdict] += 1
            print(printable(_account(proof), sys.stdout), flush=True)
    counts = "; ".join(
        f"{verdicts[verdict]} {words}" for verdict, words in _HEADLINES.items() if verdicts[verdict]
    )
    print(f"\n{verdicts.total()} case{'s' * (verdicts.total() > 1)}: {counts}.")
    status = "failed" if verdicts["unsound"] else "inconclusive" if verdicts["error"] else "passed"
    raise typer.Exit(EXIT_CODES[status])


def _account(proof: Proof) -> str:
    details = ("  " + detail.replace("\n", "\n      ") for detail in _details(proof))
    return "\n".join([f"{proof.suite.name}/{proof.case.id}: {_HEADLINES[proof.verdict]}", *details])


def _details(proof: Proof) -> Iterator[str]:
    for pretender in proof.passed_by:
        yield f"{proof.case.source}: an agent that {pretender} passes. Add a check that it would fail."
    for fault in proof.solution_faults:
        yield f"{proof.case.source}: the solution fails: {fault}"
    yield from proof.errors
    for pretender in proof.left_to_judge:
        yield f"Only the judge can stop an agent that {pretender}."
    for check in proof.never_failed:
        yield f"Nothing made this check fail: {check}"
    for check in proof.untried:
        yield f"Not held against the solution, which makes no tool calls: {check}"
