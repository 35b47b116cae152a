"""`show`: a stored trial, as text."""

import shlex
import shutil
from pathlib import Path

import pytest

from skill_eval.models.transcript import Message, ToolCall
from skill_eval.runner.store import Store
from tests.support import ROOT
from tests.support.runs import ECHO, make_skill, run

STORED = ROOT / "tests/stored"
FAILS = {"checks": [{"output_contains": "goodbye"}]}


@pytest.fixture
def released(here):
    """`released(**fields)` copies a stored run, and changes the transcript of its first trial."""

    def change(triggered=True, **fields):
        store = Store(Path(shutil.copytree(STORED / "format-1/out", here / ".skill-eval")))
        trial = store.read_trials()[0]
        transcript = trial.attempt.transcript.model_copy(update=fields)
        attempt = trial.attempt.model_copy(update={"transcript": transcript})
        store.write_trial(trial.model_copy(update={"attempt": attempt, "triggered": triggered}))

    return change


def test_a_released_run_shows_its_verdicts_transcript_and_files(call):
    out = STORED / "format-1/out"
    before = sorted(out.rglob("*"))
    text = call("show", "guide/greet", "--out", out)
    assert text.startswith("guide/greet/with-skill/0: failed\n")
    assert "Verdicts\n  failed  c2  Says goodbye\n          Nothing in the record shows it.\n" in text
    assert "The skill was loaded at step 2." in text
    assert "  2. Skill(guide), loads the skill\n" in text
    assert "  4. Bash(terraform fmt), refused\n" in text
    assert "  5. Agent\n     hello\n" in text
    assert "Changed files\n  added note.txt\n     | noted\n" in text
    assert sorted(out.rglob("*")) == before


@pytest.mark.parametrize(
    "out",
    sorted(path.parent for path in STORED.glob("*/*/run.json")),
    ids=lambda path: f"{path.parent.name}/{path.name}",
)
def test_every_stored_trial_can_be_shown(call, out):
    for trial in Store(out).read_trials():
        name = "/".join(map(str, trial.id))
        assert call("show", name, "--out", out, "--verbose").startswith(f"{name}: ")


def test_the_other_trials_paste_back(call, here):
    make_skill(here, {"it's, 50% odd": FAILS})
    run(**ECHO, trials=2, baseline=True, out="my out")
    lines = call("show", "--out", "my out").partition("Other trials of this case\n")[2].splitlines()
    firsts = [call(*shlex.split(line)[2:]).partition(": ")[0] for line in lines]
    assert [name.partition("odd/")[2] for name in firsts] == [
        "with-skill/1",
        "without-skill/0",
        "without-skill/1",
    ]


def test_the_first_failed_trial_is_the_default(call, here):
    make_skill(here, {"a": {}})
    second_fails = f"sh -c 'test -e {here}/seen || echo hello; touch {here}/seen'"
    run(agent="command", agent_command=second_fails, trials=2, jobs=1)
    assert call("show", "guide/a").startswith("guide/a/with-skill/1: failed")
    assert call("show", "guide/a/with-skill/0").startswith("guide/a/with-skill/0: passed")


def test_no_name_gives_the_first_failure_and_names_the_others(call, here):
    make_skill(here, {"a": {}, "b": FAILS, "c": FAILS})
    summary = call("run", "--agent=command", "--agent-command=echo hello", code=1)
    assert "Read the transcript: skill-eval show guide/b\n" in summary
    for text in (call("show"), call("show", "guide")):
        assert text.startswith("guide/b/with-skill/0: failed")
        assert "Other cases that failed or broke: guide/c." in text


def test_an_error_is_not_blamed_on_the_skill(call, here):
    make_skill(here, {"a": {}})
    summary = call("run", "--agent=command", "--agent-command=false", "--max-retries=0", code=3)
    assert "skill-eval show guide/a\n" in summary
    text = call("show")
    assert "Not scored. This is a fault of the harness, and says nothing about the skill." in text
    assert "`skill-eval run --failed` runs it again" in text


@pytest.mark.parametrize(
    ("fields", "sentence"),
    [
        ({}, "The agent declined the skill: it never loaded it. This case expects it to be loaded"),
        ({"skills_loaded": ("rival",)}, "Other skills that were loaded: rival."),
        ({"listed": {"guide": "absent"}}, "The skill was not loaded. This case expects"),
        ({"ending": "timeout"}, "ran out of time.\nThe skill was not loaded.\n"),
        (
            {"failed_loads": {"guide": "It is broken."}},
            "The skill was not loaded.\nThe agent chose guide, which",
        ),
    ],
)
def test_it_says_why_the_skill_was_not_loaded(call, released, fields, sentence):
    released(**{"triggered": False, "skills_loaded": (), **fields})
    assert sentence in call("show", "guide/greet/with-skill")


def test_what_the_agent_said_stays_text(call, released):
    hostile = "[bold red]x[/] :smile: \x1b]0;title\x07\x1b[2J\r::error::boom \u202e"
    call_ = ToolCall(name=hostile, input={hostile: hostile, "n": [hostile]}, result=hostile)
    released(events=(Message(role="user", text=hostile), call_, Message(role="assistant", text=hostile)))
    text = call("show")
    assert text.count("[bold red]x[/] :smile: \\x1b]0;title\\x07\\x1b[2J") >= 5
    assert not set(text) & set("\x1b\x07\r\u202e")
    assert not [line for line in text.splitlines() if line.lstrip().startswith("::")]


def test_long_output_is_cut_but_for_the_load_and_verbose_has_it_all(call, released):
    steps = [ToolCall(name="Bash", input={"command": f"step-{n}"}) for n in range(100)]
    steps[50] = ToolCall(name="Read", input={"file_path": ".claude/skills/guide/SKILL.md"})
    answer = "\n".join(f"line-{n}" for n in range(200))
    released(events=(*steps, Message(role="assistant", text=answer), Message(role="user", text="x" * 50_000)))
    short, whole = call("show"), call("show", "--verbose")
    assert "51. Read(.claude/skills/guide/SKILL.md), loads the skill" in short
    assert "[... 30 steps left out ...]" in short
    assert "[... 160 lines left out ...]" in short
    assert "Add --verbose" in short
    assert len(short) < 12_000
    assert all(each in whole for each in ("step-40", "line-100", "x" * 50_000))
    assert "left out" not in whole


def test_changed_files_are_shown_by_kind(call, here):
    make_skill(here, {"a": {"files": {"old.txt": "one\ntwo\n", "gone.txt": "x"}}})
    script = r"echo three >> old.txt; rm gone.txt; printf '\0\1' > data.bin; ln -s old.txt link; echo hello"
    run(agent="command", agent_command=shlex.join(["sh", "-c", script]))
    text = call("show")
    assert "added data.bin\n     A binary file of 2 bytes." in text
    assert "removed gone.txt\n" in text
    assert "A link to old.txt" in text
    assert "|  two\n     | +three\n" in text


def test_a_case_that_the_latest_run_left_out_comes_from_the_last_that_has_it(call, here):
    make_skill(here, {"a": {}, "b": FAILS})
    run(agent="command", agent_command="echo first")
    run(agent="command", agent_command="echo second", baseline=True, trials=1)
    run(**ECHO, case="a")
    text = call("show", "guide/b")
    assert "This is from an earlier run: number 2, of 20" in text
    assert "     second\n" in text
    assert "skill-eval show guide/b/without-skill/0 --run 2\n" in text
    assert "     first\n" in call("show", "guide/b", "--run=1")
    assert "earlier run" not in call("show", "guide/a")
    assert "earlier run" in call("show", "guide/a/without-skill")

    rows = [line.split() for line in call("show", "--runs").splitlines()[2:5]]
    assert [" ".join([row[0], *row[3:]]) for row in rows] == [
        "latest guide/a 1 of 2 0",
        "2 guide 2 of 2 2",
        "1 guide 2 of 2 2",
    ]
    assert "Report: .skill-eval/earlier-runs/1/report.html" in call("report", "--run=1", code=1)
    assert "1 of 2 cases" in call("report")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["guide/gret"], 'Did you mean "guide/greet"?'),
        (["greet"], 'Did you mean "guide/greet"?'),
        (["guide/greet/with-skill/1"], "INDEX counts from 0"),
        (["--run=3"], "has no run 3. It has no earlier run"),
        (["--runs", "guide/greet"], "takes neither a name nor --run"),
        (["--out=nowhere"], "nowhere holds no run. Use `skill-eval run` first"),
    ],
)
def test_bad_input_says_what_to_give(call, released, words, message):
    released()
    assert message in call("show", *words, code=2)
