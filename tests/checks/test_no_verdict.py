"""A check gives no verdict on what it could not see, and marks a verdict that rests on a time limit."""

import shutil
import socket
from types import SimpleNamespace

import pytest

from skill_eval.checks import matching
from skill_eval.checks import schema as schema_checks
from skill_eval.checks.command import Command
from skill_eval.checks.json import JsonSchema
from skill_eval.checks.network import Tcp
from skill_eval.checks.output import OutputContains, OutputLength, OutputMatches, OutputNotContains, OutputSet
from skill_eval.models.script import Script
from tests.judge.support import Hearing
from tests.support import write
from tests.support.context import make_context

CUT = "START and\n[... 9,000,000 bytes left out ...]\nthe END"
FLOOD = "head -c 5000000 /dev/zero; echo MIDDLE; head -c 5000000 /dev/zero"
ENDLESS = "^(a+)+$"


def command(run, **fields):
    return Command(script=Script(run=run), **fields)


@pytest.mark.parametrize(
    ("check", "passed"),
    [
        (OutputContains(texts=("START", "END")), True),
        (OutputContains(texts=("MIDDLE",)), None),
        (OutputContains(texts=("left out",)), None),
        (OutputNotContains(texts=("START",)), False),
        (OutputNotContains(texts=("MIDDLE",)), None),
        (OutputMatches(pattern="ST.RT"), True),
        (OutputMatches(pattern="ST.RT", target="trace"), True),
        (OutputMatches(pattern=r"\d+"), None),
        (OutputMatches(pattern=r"(?s)\A(?!.*MIDDLE)"), None),
        (OutputMatches(pattern="END", count=0), False),
        (OutputMatches(pattern="MIDDLE", count=0), None),
        (OutputMatches(pattern="END", count=1), None),
        (OutputSet(pattern="[A-Z]+", equals=("START",)), False),
        (OutputSet(pattern="[A-Z]+", equals=("START", "END")), None),
        (OutputLength(min=5), True),
        (OutputLength(max=5), False),
        (OutputLength(min=5000), None),
        (OutputLength(max=5000), None),
        (JsonSchema(json_schema={}), None),
        (command("! grep MIDDLE", stdin="output"), None),
    ],
)
def test_a_cut_output_proves_only_what_is_in_it(grade, check, passed):
    assert grade(check, CUT, output_cut=True).passed is passed


@pytest.mark.parametrize(("wanted", "passed"), [("MIDDLE", True), ("left out", False)])
def test_all_that_a_command_prints_is_searched(grade, wanted, passed):
    assert grade(command(FLOOD, stdout_contains=wanted)).passed is passed


@pytest.mark.parametrize(
    "record", [make_context(CUT, output_cut=True), make_context("START" + "." * 400_000)]
)
@pytest.mark.parametrize(("quote", "passed"), [("START", True), ("", None)])
def test_the_judge_cannot_find_an_absence_in_a_cut_output(record, quote, passed):
    assert Hearing(record, c1={"evidence": quote}).grades[0].passed is passed


@pytest.mark.parametrize("run", ["kill -KILL $$", "sh -c 'kill -KILL $$'; exit $?"])
@pytest.mark.parametrize("expected", [0, "nonzero", "any"])
def test_a_command_that_a_signal_ended_is_an_error(grade, run, expected):
    assert "was ended by SIGKILL" in grade(command(run, exit=expected)).error


def test_a_command_may_ask_for_the_code_of_a_signal(grade):
    assert grade(command("kill -TERM $$", exit=143)).passed is True


def test_a_command_that_ran_out_of_time_says_so(grade):
    assert grade(command("sleep 30", timeout=0.1)).timed_out


def test_a_command_that_failed_in_time_does_not(grade):
    assert not grade(command("false")).timed_out


def test_a_probe_that_ran_out_of_time_says_so(grade):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert grade(Tcp(port=closed.getsockname()[1], timeout=0.1)).timed_out


@pytest.mark.parametrize("background", ["yes", "while sleep 0.05; do echo tick; done"])
def test_a_command_ends_though_its_background_child_keeps_printing(grade, background):
    assert grade(command(f"{background} & true", timeout=20)).passed is True


@pytest.mark.slow
def test_a_disk_that_was_full_for_a_moment_is_an_error(grade, trial_env, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=0))

    def open_file(dir):
        return open("/dev/full" if (trial_env.workspace / "big").exists() else dir / "probe", "wb")  # noqa: PTH123

    monkeypatch.setattr("skill_eval.system.disk.tempfile.TemporaryFile", open_file)
    assert "disk or its quota was full" in grade(command("touch big; sleep 0.5; rm big; false")).error


def test_a_command_that_found_no_room_is_an_error(grade):
    assert "disk or its quota was full" in grade(command("echo x > /dev/full")).error


def test_a_case_about_full_disks_is_still_graded(grade, trial_env):
    write(trial_env.workspace, {"app.log": "cp: error writing 'a': No space left on device\n"})
    assert grade(command("cat app.log; false")).passed is False


@pytest.mark.slow
@pytest.mark.parametrize(
    "schema",
    [
        {"patternProperties": {ENDLESS: {}}, "additionalProperties": False},
        {"unevaluatedProperties": False, "allOf": [{"patternProperties": {ENDLESS: {}}}]},
        {"propertyNames": {"pattern": "(a|aa)+$"}},
        {"propertyNames": {"$schema": "http://json-schema.org/draft-07/schema#", "pattern": ENDLESS}},
    ],
)
def test_every_pattern_in_a_schema_has_a_time_limit(grade, monkeypatch, schema):
    monkeypatch.setattr(matching, "PATTERN_TIME_S", 0.05)
    monkeypatch.setattr(schema_checks, "_START_UP_S", 1)
    assert "did not finish" in grade(JsonSchema(json_schema=schema), f'{{"{"a" * 80}!": 1}}').error


def test_a_schema_with_patterns_for_its_keys_is_applied(grade):
    check = JsonSchema(json_schema={"patternProperties": {"^n": {"type": "integer"}}})
    assert grade(check, '{"n": "é"}').reason == "the output: at $.n, 'é' is not of type 'integer'"
