import os

import pytest
import typer

from skill_eval import Settings
from skill_eval.cli import evals
from skill_eval.errors import InputError
from tests.support import skill_md, write

FILES = {
    "guide/SKILL.md": skill_md(body="Mention the heron."),
    "guide/evals/project/data.txt": "broken",
    "guide/evals/project/lint.sh": "#!/bin/sh\n! grep -qs broken data.txt",
}


@pytest.fixture
def prove(here, capsys):
    """Proves one case, and gives the exit code and what was printed."""

    def run(case, **flags):
        write(here, {**FILES, "guide/evals/a.yaml": f"prompt: Mend the pump\nfixture: project\n{case}\n"})
        with pytest.raises(typer.Exit) as ending:
            evals.prove([here / "guide"], flags=Settings(**flags))
        return ending.value.exit_code, capsys.readouterr().out

    return run


@pytest.mark.parametrize(
    ("case", "code", "said"),
    [
        ("checks: [output_contains: fixed]\nsolution: It is fixed", 0, "guide/a: proven\n\n"),
        ("checks: [output_contains: fixed]", 0, "able to fail, with no solution"),
        ("checks: [output_not_contains: oops]", 1, "an agent that does nothing passes"),
        ("checks: [command: ./lint.sh]", 1, "an agent that deletes the fixture's files passes"),
        (
            "checks: [output_contains: [pump, data.txt, broken, heron]]",
            1,
            "repeats everything it can see passes",
        ),
        (
            "checks: [output_contains: fixed]\nsolution: Done",
            1,
            'the solution fails: The output contains "fixed"',
        ),
        ("checks: [file_exists: out]\nsolution: {run: touch out}", 0, "proven"),
        (
            "checks: [file_exists: out]\nsolution: {run: exit 4}",
            1,
            "the solution fails: `exit 4` exited with 4",
        ),
        (
            "checks: [output_contains: fixed, {file_not_exists: junk, name: Tidy}]\nsolution: fixed",
            0,
            "proven\n  Nothing made this check fail: Tidy\n\n",
        ),
        (
            "checks: [output_contains: fixed, {unchanged: data.txt, weight: 3}]\ngrading: {pass_threshold: 0.75}",
            1,
            "an agent that does nothing passes",
        ),
        (
            "checks: [tool_used: Read, output_contains: ok!]\nsolution: ok!",
            0,
            "makes no tool calls: Read is used",
        ),
        ("criteria: [Is kind]", 0, "resting on the judge"),
        (
            "criteria: [Is kind]\nchecks: [unchanged: data.txt]",
            0,
            "Only the judge can stop an agent that does nothing",
        ),
        ("criteria: [Is kind]\nchecks: [file_exists: out]\nsolution: Done", 1, "the solution fails"),
        ("expect_skill: false", 0, "resting on the trigger"),
        ("checks: [command: no-such-program]", 3, "no-such-program is not installed"),
        ("checks: [file_exists: out]\nsetup: exit 2", 3, "setup `exit 2` exited with 2"),
        ("checks: [file_exists: out]\nrequires: [no-such-program]", 3, "requires no-such-program"),
        (
            "mocks: {kubectl: [{stdout: fine}]}\nchecks: [command: grep fine out]\nsolution: {run: kubectl get >out}",
            0,
            "proven",
        ),
    ],
)
def test_the_verdict_and_the_exit_code(prove, case, code, said):
    exit_code, printed = prove(case)
    assert said in printed
    assert exit_code == code


def test_it_leaves_the_fixture_as_it_was_and_nothing_behind(prove, here):
    prove("checks: [file_exists: out]\nsolution: {run: echo mended | tee data.txt out}")
    assert (here / "guide/evals/project/data.txt").read_text(encoding="utf-8") == "broken"
    assert [path.name for path in here.iterdir()] == ["guide"]
    assert os.listdir(os.environ["TMPDIR"]) == []  # noqa: PTH208


def test_a_case_that_does_not_load_is_bad_input(prove):
    with pytest.raises(InputError, match='Did you mean "output_contains"'):
        prove("checks: [output_contians: x]")


def test_a_secret_that_is_passed_on_is_not_printed(prove, monkeypatch):
    monkeypatch.setenv("PUMP_TOKEN", "made-up-secret-value")
    _, printed = prove(
        'checks: [command: echo "got $PUMP_TOKEN"; false]\nsolution: Done', pass_env=["PUMP_TOKEN"]
    )
    assert "got [" in printed
    assert "made-up-secret-value" not in printed
