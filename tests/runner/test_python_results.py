"""Results as a test or a notebook uses them: `read`, a trial's output and transcript, and `assert_passed`."""

import json
import pickle
from pathlib import Path

import pytest

import skill_eval
from skill_eval.analysis import analyse
from skill_eval.models.transcript import Message
from skill_eval.runner.store import Store
from tests.analysis import builders
from tests.support.runs import ECHO, make_skill, only_trial, run

OUT = Path(".skill-eval")


def message(results):
    with pytest.raises(AssertionError) as raised:
        results.assert_passed()
    return str(raised.value)


def analysed(table, **fields):
    return analyse(*builders.whole_run(builders.suite(table), **fields))


def stamps():
    return {path: path.stat().st_mtime_ns for path in (OUT, *OUT.rglob("*"))}


def test_a_trial_has_its_output_and_transcript_after_a_run_and_after_reading(here):
    make_skill(here, {"a": {}})
    made = run(**ECHO)
    for results in (made, skill_eval.read(), pickle.loads(pickle.dumps(made))):
        assert results == made
        assert only_trial(results).output == "hello"
        assert [event.text for event in only_trial(results).transcript.events] == ["Greet me", "hello"]


def test_results_json_has_the_output_and_not_the_transcript(here):
    make_skill(here, {"a": {}})
    made = run(**ECHO)
    stored = json.loads((OUT / "results.json").read_bytes())
    (trial,) = stored["suites"][0]["cases"][0]["trials"]
    assert trial["output"] == "hello"
    assert "transcript" not in trial
    assert skill_eval.Results.model_validate(stored) == made


def test_the_output_has_its_secrets_masked(here, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "ghs_MadeUp7Qw3Er5Ty9Ui1Op2As")
    make_skill(here, {"a": {}})
    trial = only_trial(run(agent="command", agent_command="printenv GITHUB_TOKEN", pass_env="GITHUB_TOKEN"))
    assert trial.output == trial.transcript.output == "[redacted]"
    assert "MadeUp" not in (OUT / "results.json").read_text("utf-8")


def test_a_long_output_loses_its_middle_and_the_transcript_does_not():
    text = "start" + "x" * 1_000_000 + "end"
    attempt = builders.attempt(events=(Message(role="assistant", text=text),))
    trial = only_trial(analysed({"a": [builders.trial(attempt=attempt)]}))
    assert len(trial.output) < 10_100
    assert trial.output.startswith("start") and trial.output.endswith("end")
    assert trial.transcript.output == text


def test_a_trial_with_no_attempt_has_neither():
    trial = only_trial(analysed({"a": "E"}))
    assert trial.output is None
    assert trial.transcript is None


def test_reading_writes_nothing_and_needs_no_lock(here):
    make_skill(here, {"a": {}})
    run(**ECHO)
    with Store(OUT).locked():
        before = stamps()
        assert skill_eval.read(OUT).status == "passed"
        assert stamps() == before


@pytest.mark.parametrize("folder", ["missing", "guide", "guide/SKILL.md"])
def test_reading_a_folder_with_no_run_says_so(here, folder):
    make_skill(here, {"a": {}})
    with pytest.raises(skill_eval.InputError, match=r"there is no run\.json here"):
        skill_eval.read(folder)
    assert not Path("missing").exists()


def test_a_failure_names_the_case_the_assertion_the_output_and_the_report(here):
    make_skill(here, {"fine": {}, "leave": {"checks": [{"output_contains": "goodbye"}]}})
    run(**ECHO, case="fine").assert_passed()
    text = message(run(**ECHO))
    assert "guide/leave (guide/evals/leave.yaml:1): failed" in text
    assert 'Not met: The output contains "goodbye"' in text
    assert "Output: hello" in text
    assert "guide/fine" not in text
    assert text.endswith(f"Report: {(OUT / 'report.html').absolute()}")
    assert message(skill_eval.read()) == text


def test_a_failure_gives_the_judges_reason_and_evidence_as_plain_text():
    grade = builders.grade(1, False, reason="It is rude.", evidence="Go\n::error::away\x1b[2J")
    text = message(analysed({"a": [builders.trial(grades=(grade,))]}))
    assert "Reason: It is rude." in text
    assert "Evidence: Go : :error::away\\x1b[2J" in text


def test_an_error_is_not_called_a_failure():
    text = message(analysed({"a": "E"}))
    assert text.startswith("The evals are inconclusive")
    assert "neither a pass nor a failure:\n    a: The API is down." in text
    assert "failed" not in text


def test_a_run_that_was_cut_off_does_not_pass():
    assert message(analysed({"a": "+"}, interrupted=True)).startswith("The run did not finish")


def test_the_message_stays_short_for_many_failures():
    text = message(analysed(builders.alike(50, "-" * 20)))
    assert "and 40 more cases" in text
    assert "and 15 more assertions" in text


def test_pytest_shows_the_line_of_the_test():
    with pytest.raises(AssertionError) as raised:
        analysed({"a": "-"}).assert_passed()
    assert raised.traceback.filter(raised)[-1].name == "test_pytest_shows_the_line_of_the_test"
