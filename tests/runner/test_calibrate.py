"""`calibrate`, on the bundled set and on a project's own labels. Every judge here is scripted."""

import json
import os
from pathlib import Path

import pytest

from skill_eval import runner
from skill_eval.judge import bundled
from skill_eval.testing import Fail, answer, verdicts
from tests.judge.support import verdict
from tests.support import play
from tests.support.labels import make_label, write_label
from tests.support.runs import ECHO, judge_requests, make_skill, run

FIGURES = ("format", "total", "agreement", "false_passes", "false_fails")
OPENAI = ("--judge-provider", "openai", "--judge-model", "local")


def stored():
    return json.loads(Path(".skill-eval/calibration.json").read_bytes())


def figures():
    return tuple(stored()[name] for name in FIGURES)


def always_pass(request):
    return verdicts(request, lambda text: "")


@pytest.fixture(scope="module")
def right():
    truths = {known.text: known.truth for run in bundled.read_runs() for known, _ in run.criteria.values()}
    return lambda request: verdicts(request, lambda text: "" if truths[text] else None)


def test_the_bundled_set_tells_a_judge_that_always_passes_from_a_right_one(here, serve, cli, right):
    serve(right)
    done = cli("calibrate", "--bundled")
    assert done.returncode == 0 and "on 120 of 120 criteria" in done.stdout and "model-written" in done.stdout
    assert figures() == (1, 120, 100, 0, 0)
    lowest = stored()["low"]

    serve(always_pass)
    done = cli("calibrate", "--bundled")
    assert "False passes: 60 of 60" in done.stdout
    assert figures() == (1, 120, 50, 60, 0)
    assert len(stored()["disagreements"]) == 60 and stored()["high"] < lowest


def test_a_dry_run_needs_no_key_and_prices_the_bundled_set_under_a_dollar(here, cli):
    done = cli("calibrate", "--bundled", "--dry-run")
    assert done.returncode == 0 and "Estimated cost: about $0." in done.stdout
    assert not Path(".skill-eval").exists()


def test_it_asks_about_what_was_labelled_with_the_input_that_the_judge_had(here, serve, cli):
    model = serve(play("unused"))
    make_skill(here, {"a": {"criteria": ["Says hello", "Says goodbye"]}})
    run(**ECHO)
    for criterion in ("c1", "c2"):
        runner.label("guide/a", criterion, "pass", "Hello serves", Path(".skill-eval"), os.environ)
    results = Path(".skill-eval/results.json").read_bytes()

    done = cli("calibrate", "guide")
    in_the_run, in_the_calibration = judge_requests(model)
    assert in_the_calibration.said == in_the_run.said
    assert figures() == (1, 2, 50, 0, 1)
    assert "False failure: Says goodbye" in done.stdout and "Hello serves" in done.stdout
    assert Path(".skill-eval/results.json").read_bytes() == results


def test_answers_are_reused_for_the_same_judge_only(here, serve, cli):
    model = serve(always_pass)
    make_skill(here, {"a": {"criteria": ["Greets"]}})
    write_label(here / "guide/evals", make_label())
    for flags, requests in [((), 1), ((), 1), (("--judge-model", "other"), 2), (("--no-cache",), 3)]:
        assert cli("calibrate", *flags).returncode == 0
        assert len(judge_requests(model)) == requests


@pytest.mark.parametrize(
    "reply", [Fail(400), Fail(401), answer(verdicts=[verdict("c1", passed=False, not_shown=True)])]
)
def test_no_verdict_is_no_disagreement(here, serve, cli, reply):
    serve(lambda request: reply)
    write_label(here / "guide/evals", make_label())
    done = cli("calibrate", "guide")
    assert done.returncode == 3 and "No answer" in done.stdout
    assert figures() == (1, 0, None, 0, 0)


def test_what_cannot_be_measured_is_refused_before_anything_is_asked(here, serve, cli):
    model = serve(always_pass)
    make_skill(here, {"a": {"criteria": ["Greets"]}})
    done = cli("calibrate", "guide")
    assert done.returncode == 2 and "calibrate --bundled" in done.stderr

    write_label(here / "guide/evals", make_label()).write_text('{"format": 1, "verdict"', "utf-8")
    done = cli("calibrate", "guide")
    assert done.returncode == 2 and "one.label.json" in done.stderr
    assert cli("calibrate", "missing").returncode == 2
    assert not model.requests


def reading_only_text(judge):
    def script(request):
        if isinstance(request.body["messages"][-1]["content"], list):
            return Fail(400, "invalid message format")
        return judge(request)

    return script


def test_a_server_that_refuses_pdfs_is_measured_on_their_text(here, serve, cli, right):
    model = serve(reading_only_text(right))
    assert cli("calibrate", "--bundled", *OPENAI).returncode == 0
    assert figures() == (1, 120, 100, 0, 0)
    assert any("Amount due: 860 euros" in request.text for request in model.requests)


def test_a_refused_image_is_marked_and_makes_no_false_failure(here, serve, cli):
    model = serve(reading_only_text(lambda request: answer(verdicts=[verdict("c1", passed=False)])))
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    blocks = [{"type": "text", "text": ['<data-1a is="file added: a.png">', "</data-1a>"]}, image]
    write_label(here / "guide/evals", make_label(judge_input={"blocks": blocks}))
    cli("calibrate", "guide", *OPENAI)
    assert '<data-1a is="image: a.png (not read)">' in model.requests[-1].text
    assert (stored()["not_shown"], stored()["errors"], stored()["false_fails"]) == (1, 0, 0)


def test_max_cost_leaves_the_rest_without_a_verdict_and_the_next_command_goes_on(here, serve, cli, right):
    model = serve(right)
    done = cli("calibrate", "--bundled", "--max-cost", "0.02")
    assert done.returncode == 3 and "--max-cost $0.02 was reached" in done.stdout
    assert 0 < stored()["total"] < 60 and stored()["spent"]["cost_usd"] < 0.025
    assert cli("calibrate", "--bundled").returncode == 0
    assert figures() == (1, 120, 100, 0, 0) and len(model.requests) == len(list(bundled.read_runs()))
