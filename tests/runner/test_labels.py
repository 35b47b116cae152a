"""`label`, and where a label overrides the judge."""

import json
import os
import random
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image

import skill_eval
from skill_eval import InputError, Settings, runner
from skill_eval.authoring.validation import validate
from skill_eval.judge.labels import find_labels
from skill_eval.judge.prompt import build_request
from skill_eval.testing import Fail, answer
from tests.support import play, write
from tests.support.runs import ECHO, judge_requests, make_skill, only_trial, run, stored_trials, trials

CASE = {"criteria": ["Says hello", "Says goodbye"]}
OUT = Path(".skill-eval")


def label(name="guide/a", assertion="c2", verdict="pass", note="", out=OUT):
    return runner.label(name, assertion, verdict, note, Path(out), os.environ)


def label_files():
    return sorted(Path().rglob("*.label.json"))


def reported(out=OUT):
    return json.loads(Path(out, "results.json").read_text("utf-8"))


def regrade(**flags):
    return runner.regrade(OUT, Settings(**flags), os.environ).results


@pytest.fixture
def judge(serve):
    return serve(play("unused"))


@pytest.fixture
def failed(here, judge):
    make_skill(here, {"a": CASE})
    assert run(**ECHO).status == "failed"


def test_a_label_changes_the_stored_run_and_every_report_marks_it(failed, cli):
    done = cli("label", "guide/a", "goodbye", "pass", "--note", "Hello <b>serves</b>")
    assert done.returncode == 0
    assert done.stdout.startswith("Labelled pass, where the judge said fail.")
    assert "The case went from failed to passed.\n" in done.stdout
    assert "The gate went from failed to passed.\n" in done.stdout
    [path] = label_files()
    assert path.parent == Path("guide/evals/labels") and str(path) in done.stdout

    results = reported()
    assert (results["status"], results["totals"]["changed_by_labels"]) == ("passed", 1)
    grade = results["suites"][0]["cases"][0]["trials"][0]["assertions"][1]
    assert (grade["passed"], grade["label"]["judge_passed"]) == (True, False)
    assert skill_eval.read().status == "passed"
    assert stored_trials()[0]["grades"][1]["passed"] is False

    terminal = cli("report", OUT)
    assert terminal.returncode == 0
    files = [(OUT / name).read_text("utf-8") for name in ("summary.md", "junit.xml", "report.html")]
    for text in (terminal.stdout, *files):
        assert "Labels changed 1 verdict of the judge." in text
        assert "Labelled pass, where the judge said fail." in text
        assert "<b>serves" not in text or text is terminal.stdout
    assert "Says goodbye" in ElementTree.parse(OUT / "junit.xml").findtext(".//testcase/system-out")


def test_it_holds_for_a_reused_attempt_only_and_deleting_it_undoes_it(failed, judge):
    label()
    judge.requests.clear()
    again = run(**ECHO, out="other")
    assert (again.status, only_trial(again).reused, judge.requests) == ("passed", True, [])
    assert regrade(no_cache=True).status == "passed" and judge_requests(judge)
    fresh = run(**ECHO, out="fresh", no_cache=True)
    assert (fresh.status, fresh.totals.labelled) == ("failed", 0)

    label_files()[0].unlink()
    assert runner.report(OUT).results.status == skill_eval.read().status == "failed"
    again = run(**ECHO)
    assert (again.status, only_trial(again).reused) == ("failed", True)


def test_it_follows_the_wording_and_not_the_id(here, failed):
    label()
    make_skill(here, {"a": {"criteria": ["Says goodbye", "Says farewell"]}})
    assert [grade.passed for grade in only_trial(regrade()).assertions] == [True, False, True]
    make_skill(here, {"a": {"criteria": [{"description": "Says goodbye", "context": "In French"}]}})
    results = run(**ECHO)
    assert results.status == "failed" and "is not applied" in results.suites[0].notes[-1]


def test_labelling_again_replaces_the_label_even_if_renamed_or_damaged(failed):
    label(note="first")
    label_files()[0].write_text("<<<<<<< HEAD\n", "utf-8")
    assert "Replaced" in label()
    renamed = label_files()[0].rename("guide/evals/labels/mine.label.json")
    shutil.copy(renamed, "guide/evals/labels/z-copy.label.json")
    assert "The gate went from passed to failed." in label(verdict="FAIL")
    assert label_files() == [renamed]
    totals = reported()["totals"]
    assert (totals["labelled"], totals["changed_by_labels"]) == (1, 0)


def test_a_scaled_criterion_gets_one_or_zero(here, serve):
    verdict = {"id": "c1", "evidence": "hello", "reason": "Partly.", "passed": True, "score": 0.6}
    serve(lambda request: answer(verdicts=[verdict]))
    make_skill(here, {"a": {"criteria": [{"description": "Is warm", "scaled": True}]}})
    run(**ECHO)
    for given, score in (("pass", 1), ("fail", 0)):
        assert "where the judge gave 0.60" in label(assertion="c1", verdict=given)
        assert only_trial(skill_eval.read()).assertions[0].score == score


def test_a_trial_that_the_judge_left_as_an_error_is_scored_once_all_is_labelled(here, serve):
    serve(lambda request: Fail(500))
    make_skill(here, {"a": CASE})
    assert run(**ECHO, max_retries=0).status == "inconclusive"
    assert "The gate's status is still inconclusive." in label(assertion="c1")
    assert "The trial went from error to passed." in label(assertion="c2")
    assert run(**ECHO, max_retries=0).status == "passed"


def test_several_trials_are_listed_as_commands_that_work(here, judge):
    make_skill(here, {"a": CASE | {"id": "it's a/b é $(x)"}})
    [case] = run(**ECHO, trials=2, out="my out").suites[0].cases
    with pytest.raises(InputError, match="has 2 trials") as refusal:
        label(f"guide/{case.id}", note="a note", out="my out")
    assert not label_files()
    _, _, name, assertion, verdict, _, note, _, out = shlex.split(str(refusal.value).split("\n")[-1])
    assert "which the page calls Trial 2" in label(name, assertion, verdict, note, out)
    assert [trial.status for trial in trials(skill_eval.read("my out"))] == ["failed", "passed"]
    assert all(letter.isascii() and (letter.isalnum() or letter in "-.") for letter in label_files()[0].name)


def test_what_cannot_be_labelled_is_refused_with_the_reason(failed):
    for arguments, message in [
        ({"assertion": "k1"}, "is a check, and a label overrides only the judge"),
        ({"assertion": "says"}, "matches several criteria"),
        ({"assertion": "Says godbye"}, 'Did you mean "Says goodbye"'),
        ({"assertion": ""}, "Its criteria are:\n  c1  Says hello"),
        ({"name": "giude/a"}, 'Did you mean "guide/a"'),
        ({"verdict": "pas"}, 'Did you mean "pass"'),
        ({"note": "x" * 2001}, "the limit is 2,000"),
        ({"out": "nowhere"}, "there is no run.json here"),
    ]:
        with pytest.raises(InputError, match=message):
            label(**arguments)
    assert not label_files()


def test_an_agent_that_did_not_finish_has_no_verdict_to_label(here, judge):
    make_skill(here, {"a": CASE})
    run(agent="command", agent_command="sh -c 'while :; do echo .; sleep 0.1; done'", timeout=1)
    with pytest.raises(InputError, match="the agent did not finish"):
        label()


def test_a_damaged_label_stops_every_command_before_it_spends(failed, judge):
    label()
    [path] = label_files()
    path.write_text(path.read_text("utf-8")[:100], "utf-8")
    judge.requests.clear()
    commands = [lambda: run(**ECHO, no_cache=True), lambda: runner.report(OUT), regrade]
    for command in (*commands, lambda: label(assertion="c1")):
        with pytest.raises(InputError, match=f"{path.name}:.*this label is damaged"):
            command()
    assert (judge.requests, label_files()) == ([], [path])
    for given in (Path("guide"), Path(), path):
        assert [each.source.file for each in validate([given], {}).problems if each.severity == "error"] == [
            path
        ]


def test_shards_carry_their_labels_to_a_merge_with_no_checkout(here, judge):
    make_skill(here, {"a": CASE, "b": CASE | {"prompt": "Hi"}})
    run(**ECHO)
    label()
    label("guide/b", verdict="fail")
    for number in (1, 2):
        run(**ECHO, shard=f"{number}/2", out=f"shards/{number}")
    label("guide/a", "c1", "fail", out="shards/1")
    shutil.rmtree("guide")
    merged = runner.merge([Path("shards")], Path("merged")).results
    assert (merged.totals.labelled, merged.totals.changed_by_labels) == (3, 2)
    assert runner.report(Path("merged")).results.totals == merged.totals


def test_a_downloaded_run_is_labelled_in_the_checkout(here, judge, monkeypatch):
    make_skill(here / "ci", {"a": CASE})
    monkeypatch.chdir(here / "ci")
    run(**ECHO)
    (here / "ci").rename(here / "mine")
    monkeypatch.chdir(here)
    with pytest.raises(InputError, match=r"a\.yaml cannot be found"):
        label(out="mine/.skill-eval")
    monkeypatch.chdir(here / "mine")
    assert "Saved guide/evals/labels/" in label()
    assert reported()["status"] == "passed"


def test_the_file_holds_the_judges_input_with_no_secret_and_no_folder(here, judge, monkeypatch):
    secret, later = "s3cr3t-value-1234567890", "an0ther-value-0987654321"
    monkeypatch.setenv("MY_TOKEN", secret)
    places = f"{here}/guide/notes.md {Path.home()}/.config"
    make_skill(here, {"a": CASE})
    run(agent="command", agent_command=f"echo hello {secret} {later} {places}")
    monkeypatch.setenv("LATER_TOKEN", later)
    label(note=f"See {here}/x, {secret}")
    text = label_files()[0].read_text("utf-8")
    assert not [each for each in (secret, later, str(here.parent), str(Path.home())) if each in text]
    assert '"hello [redacted] [redacted] [folder]/notes.md [folder]/.config"' in text


def test_pictures_are_kept_up_to_the_limit(here, judge):
    Image.new("RGB", (8, 8), "red").save("a.png")
    Image.frombytes("RGB", (900, 900), random.Random(1).randbytes(900 * 900 * 3)).save("b.png")
    make_skill(here, {"a": CASE})
    run(agent="command", agent_command=f"sh -c 'cp {here}/a.png {here}/b.png .; echo hello'")
    assert "so it leaves out 1" in label()
    [made] = find_labels([here]).by_path.values()
    assert [block["type"] for block in made.judge_input.blocks].count("image") == 1
    assert (made.pictures_left_out, reported()["status"]) == (1, "passed")


@pytest.mark.parametrize("place", ["evals/a.yaml", "evals.yaml"])
def test_a_label_ends_no_reuse_and_never_reaches_the_agent(here, judge, place):
    case = CASE | {
        "id": "a",
        "prompt": "Look",
        "fixture": str(here / "project"),
        "setup": "sh ./prepare.sh",
        "checks": [{"command": "sh ./prepare.sh"}],
    }
    skill = make_skill(here / "project", {}, files={place: json.dumps(case)})
    write((skill / place).parent, {"prepare.sh": "ls > /dev/null"})
    lister = {"agent": "command", "agent_command": "sh -c 'echo hello; find . $SKILL_EVAL_SKILL_DIR'"}
    run(skill, **lister)
    label()
    assert label_files()[0].parent == Path("project/guide/evals/labels")
    again = run(skill, **lister)
    assert (only_trial(again).reused, again.status) == (True, "passed")
    assert "labels" not in only_trial(run(skill, **lister, no_cache=True)).output


@pytest.mark.parametrize("variant", ["with-skill", "without-skill"])
@pytest.mark.parametrize("is_downloaded", [False, True])
def test_a_label_about_the_skill_holds_what_the_judge_had(here, judge, monkeypatch, variant, is_downloaded):
    files = {
        "references/rules.md": "RULES9",
        "answers.md": "PRIVATE9",
        "evals/eval-config.yaml": "private: [../answers.md]",
    }
    make_skill(here / "ci", {"a": {"criteria": ["Reads rules.md and answers.md"]}}, files=files)
    monkeypatch.chdir(here / "ci")
    run(**ECHO, baseline=True, trials=1, activation="forced")
    if is_downloaded:
        monkeypatch.chdir(here)
        monkeypatch.chdir(Path("ci").rename("checkout"))
    label(f"guide/a/{variant}/0", "c1")

    [made] = find_labels([Path()]).by_path.values()
    assert "RULES9" in made.judge_input.skill_reference and "PRIVATE9" not in made.to_json()
    again = build_request([made.to_criterion()], made.judge_input, "judge")
    assert "\n".join(block["text"] for block in again.content) in [
        each.text for each in judge_requests(judge)
    ]
