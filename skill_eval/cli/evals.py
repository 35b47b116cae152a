"""The commands that work on eval files, and call no model."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from skill_eval.cli.arguments import Paths, with_flags
from skill_eval.errors import InputError

if TYPE_CHECKING:
    from skill_eval.settings import Settings


def validate(
    paths: Paths = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Print a repeated warning for every place where it applies.")
    ] = False,
) -> None:
    """Find mistakes in skills and their evals.

    The command loads every eval file, and lints the cases and each SKILL.md. It asks no model.

    Example: skill-eval validate skills --strict
    """
    from skill_eval.authoring import validation
    from skill_eval.reports.console import say
    from skill_eval.reports.folding import fold_problems

    review = validation.validate(paths or [Path()], os.environ)
    say("\n".join([*fold_problems(review.problems, verbose=verbose), review.summary]))
    if review.errors or (strict and review.problems):
        raise typer.Exit(InputError.exit_code)


@with_flags(
    "case",
    "tag",
    "treatment",
    "profile",
    helps={
        "case": "List only these cases. Give `SUITE/CASE`, or a case's id or name, with `*` as a wildcard.",
        "tag": "List only the cases that have one of these tags.",
        "treatment": "Keep only these variants, out of those that a suite declares. Use `*` as a wildcard.",
    },
)
def list_cases(
    paths: Paths = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a JSON array, with one object for each case.")
    ] = False,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="Print a GitHub job matrix, with one job for each suite.")
    ] = False,
    *,
    flags: "Settings",
) -> None:
    """List the cases, without running them.

    Example: skill-eval list skills --tag smoke
    """
    from skill_eval import loading
    from skill_eval.reports import listing
    from skill_eval.reports.console import say
    from skill_eval.reports.folding import fold_problems

    loaded = loading.load(paths or [Path()], flags, os.environ)
    catalog = loading.select(loaded, flags)
    for sentence in loading.unmatched_selectors(loaded, flags):
        say(f"warning: {sentence}", error=True)
    for_programs = matrix or as_json
    problems = list(catalog.problems)
    for suite in catalog.suites:
        problems += suite.problems
        if not for_programs:  # A case's errors stand under it in the listing.
            problems += [each for case in suite.cases for each in case.problems if each.severity == "warning"]
    for line in fold_problems(problems, verbose=for_programs):
        say(line, error=True)

    if matrix:
        print(listing.as_matrix(catalog))
    elif as_json:
        print(listing.as_json(catalog))
    else:
        say(listing.as_text(catalog))
    if not any(suite.cases for suite in catalog.suites):
        nothing = "No cases could be read." if catalog.unread else "No cases were found."
        raise InputError(f"{nothing} Check the path and the filters, or run `skill-eval init`.")


@with_flags("case", "tag", "subject", "jobs", "pass_env", "container")
def prove(paths: Paths = None, *, flags: "Settings") -> None:
    """Test that each case's checks can fail and can pass.

    The checks must fail for agents that do no real work, and pass for the case's `solution`. The command asks
    no model.

    Example: skill-eval prove skills/tf-guide
    """
    from skill_eval.reports.console import say
    from skill_eval.reports.proofs import format_proof, format_summary
    from skill_eval.runner.prove import exit_code, prove

    proofs = prove(
        paths or [Path()],
        flags,
        os.environ,
        on_proof=lambda proof: say(format_proof(proof)),
        warn=lambda sentence: say(f"warning: {sentence}", error=True),
    )
    say(f"\n{format_summary(proofs)}")
    raise typer.Exit(exit_code(proofs))


def convert(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH", help="Convert this skill or eval file, or all those under this folder."
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write each suite to NAME/evals in this folder.")
    ] = Path("converted"),
) -> None:
    """Convert evals of another format to native YAML.

    The command says what it cannot convert, and never overwrites a file.

    Example: skill-eval convert skills/tf-guide --out converted
    """
    from skill_eval.loading.convert import convert
    from skill_eval.reports.console import say

    for line in convert(path, out, os.environ):
        say(line)


def schema(
    name: Annotated[
        Literal["case", "settings", "results"] | None,
        typer.Argument(
            metavar="case|settings|results",
            help="Print this schema. The default is all three, in one object.",
        ),
    ] = None,
) -> None:
    """Print the JSON Schema of cases, settings or results.

    Example: skill-eval schema case
    """
    from skill_eval.authoring.schemas import schema_text

    print(schema_text(name), end="")
