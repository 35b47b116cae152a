"""`skill-eval improve` from its arguments to its files. The agent only prints SKILL.md, so these use --body."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from skill_eval.cli import main
from skill_eval.runner.experiment import Experiment
from skill_eval.testing import Fail, Say, answer
from tests.support import ROOT, skill_md, write
from tests.support.improving import edits, stored_improvement, writer_requests
from tests.support.runs import make_skill, run

AGENT = ["--agent", "command", "--agent-command", "sh -c 'cat .*/skills/guide/SKILL.md'"]
CASES = {f"case-{word}": {"prompt": f"Greet {word}"} for word in ("Ann", "Bob", "Cyd", "Dee", "Eve", "Fay")}
FIX = {"Answer with care.": "Answer with care. Say hello."}
USELESS = {"Answer with care.": "Answer with great care."}


@pytest.fixture
def guide(here):
    return make_skill(here, CASES) / "SKILL.md"


@pytest.fixture
def improve(capsys):
    """Gives the exit code, and all that was printed as one line."""

    def call(*flags, budget=24):
        with pytest.raises(SystemExit) as stop:
            main(
                ["improve", "guide", "--body", *AGENT, "--retry-delay", "0", "--budget", str(budget), *flags]
            )
        return stop.value.code, " ".join("".join(capsys.readouterr()).split())

    return call


def test_a_gain_is_stored_and_printed_and_the_last_run_stays(guide, serve, improve):
    model = serve(lambda request: edits(USELESS, FIX))
    run(agent="command", agent_command="echo hello")
    before = guide.read_bytes(), Path(".skill-eval/results.json").read_bytes()

    code, printed = improve()

    assert code == 0
    assert (guide.read_bytes(), Path(".skill-eval/results.json").read_bytes()) == before
    assert "+Answer with care. Say hello." in printed
    assert "gain confirmed" in printed and "0% → 100%" in printed and "not been used before" in printed
    found = stored_improvement()
    assert (found["verdict"], found["comparison"]["verdict"]) == ("better", "better")
    assert sorted(found["held_out"] + found["searched"]) == sorted(CASES)
    (request,) = writer_requests(model)
    assert [case for case in CASES if CASES[case]["prompt"] in request.text] == found["searched"]


def test_no_gain_changes_nothing_and_removes_an_earlier_patch(guide, serve, improve):
    serve(lambda request: edits(FIX))
    improve()
    before = guide.read_bytes()
    serve(lambda request: edits(USELESS, {"Absent": "hello"}))

    code, printed = improve("--apply")

    assert (code, guide.read_bytes(), stored_improvement()["verdict"]) == (1, before, "unclear")
    assert "no gain shown" in printed and "is not in the body" in printed
    assert not Path(".skill-eval/improve.patch").exists()


def test_a_later_try_confirms_on_fresh_trials_and_counts_the_earlier_ones(here, guide, serve, improve):
    serve(lambda request: edits(FIX))
    improve()
    first = stored_improvement()
    improve("--out", "elsewhere")
    second = stored_improvement("elsewhere")
    assert (second["earlier_uses"], second["trials"] - second["reused"]) == (1, 12)

    make_skill(here, {f"new-{number}": {"prompt": f"Greet number {number}"} for number in range(7)})
    _, printed = improve("--no-cache", "--out", "elsewhere")
    third = stored_improvement("elsewhere")
    assert "have been used 2 times before" in printed
    assert set(first["held_out"]) <= set(third["held_out"]) and set(first["searched"]) <= set(
        third["searched"]
    )


def test_an_interrupted_confirmation_resumes_with_the_writers_reply(guide, serve, improve, monkeypatch):
    model = serve(lambda request: edits(FIX))
    run_batch = Experiment.run

    def interrupt_after_confirming(self, batch):
        scores = run_batch(self, batch)
        if batch.series:
            os.kill(os.getpid(), signal.SIGINT)
            return run_batch(self, batch)
        return scores

    with monkeypatch.context() as patched:
        patched.setattr(Experiment, "run", interrupt_after_confirming)
        code, printed = improve("--apply")
    assert (code, stored_improvement()["comparison"], "hello" in guide.read_text()) == (130, None, False)
    assert "Run it again" in printed

    code, _ = improve("--apply")

    found = stored_improvement()
    assert (code, found["reused"], found["earlier_uses"]) == (0, found["trials"], 0)
    assert len(writer_requests(model)) == 1
    assert guide.read_text() == skill_md(body="Answer with care. Say hello.")


@pytest.mark.parametrize("reply", [Fail(500), Fail(401), Say("Not JSON")])
def test_a_writer_that_fails_is_inconclusive(guide, serve, improve, reply):
    serve(lambda request: reply)
    code, printed = improve("--max-retries", "1")
    assert (code, stored_improvement()["outcome"]) == (3, "inconclusive")
    assert "No candidates could be written" in printed


def test_an_agent_that_fails_is_inconclusive(here, serve, improve):
    serve(lambda request: edits(FIX))
    make_skill(here, {name: case | {"setup": "exit 1"} for name, case in CASES.items()})
    code, printed = improve()
    assert code == 3
    assert "inconclusive" in printed and "setup `exit 1`" in printed


def test_a_file_that_was_edited_during_the_search_is_not_overwritten(guide, serve, improve):
    def edit_and_answer(request):
        guide.write_text(skill_md(body="My own edit."))
        return edits(FIX)

    serve(edit_and_answer)
    code, printed = improve("--apply")
    assert (code, guide.read_text()) == (3, skill_md(body="My own edit."))
    assert "was edited during the search" in printed
    assert Path(".skill-eval/improve.patch").exists()


def test_the_writer_can_be_another_providers_model(guide, serve, improve):
    model = serve(lambda request: edits(FIX))
    code, _ = improve("--judge-provider", "openai", "--judge-model", "local-model")
    assert (code, writer_requests(model)[0].body["model"]) == (0, "local-model")


def test_the_writers_text_stays_text(guide, serve, improve):
    why = "\x1b[2J\n::error::x \ud83d"
    serve(lambda request: answer(candidates=[{"edits": [{"old": "care", "new": "hello"}], "why": why}]))
    code, printed = improve()
    assert code == 0
    assert "\x1b" not in printed and "::error" not in printed


def test_a_history_in_format_1_keeps_its_sides_and_its_count(guide, serve, improve):
    serve(lambda request: edits(FIX))
    shutil.copytree(ROOT / "tests/stored/improve-1", ".skill-eval")
    improve()
    found = stored_improvement()
    assert (found["held_out"], found["earlier_uses"]) == (["case-Ann", "case-Bob"], 1)


def test_a_dry_run_needs_no_key_and_writes_nothing(here, guide, improve):
    code, printed = improve("--dry-run", budget=200)
    assert code == 0
    assert "at most 200 trials" in printed and "Confirmation: 60 on 3 held-out cases" in printed
    assert [path.name for path in here.iterdir()] == ["guide"]


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        (
            {},
            ["--case", "case-Ann,case-Bob"],
            "Add at least 2, or have a model draft some: skill-eval init guide --generate",
        ),
        ({}, ["--budget", "23"], "Give at least 24"),
        ({"guide/evals/bad.yaml": "critera: a"}, [], "bad.yaml:1"),
        ({"guide/SKILL.md": skill_md().encode("utf-16")}, [], "not UTF-8"),
        ({".skill-eval/improve.patch": "Mine"}, [], "improve.patch was not written by skill-eval"),
        (
            {".skill-eval/improve-history.json": '{"format": 9, "skill_histories": {}}'},
            [],
            "Upgrade skill-eval",
        ),
        ({}, ["--judge-provider", "openai"], "no default model"),
    ],
)
def test_what_cannot_work_is_refused_before_spending(here, guide, serve, improve, files, flags, message):
    model = serve(lambda request: edits(FIX))
    write(here, files)
    code, printed = improve(*flags)
    assert (code, model.requests) == (2, [])
    assert message in printed
    assert not Path(".skill-eval/improve.json").exists()
