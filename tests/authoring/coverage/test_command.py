"""`coverage`, with a shell command as the agent and the scripted model for its questions."""

import os
import signal
from pathlib import Path

import pytest

from skill_eval.testing import Fail, Say, answer
from tests.support import bash, load_skill, play, skill_md, write
from tests.support.coverage import (
    asks_about_trial,
    asks_for_rules,
    exit_code_of,
    finding,
    list_rules,
    reader,
    report_findings,
    stored_coverage,
)
from tests.support.runs import ECHO, agent_requests, judge_requests, make_skill, run

AGENT = ("--agent", "command", "--agent-command", "echo hello")
GREET, SIGN, TABS = "Greet the user.", "Sign every reply.", "Use tabs in code."
BODY = f"{GREET}\n{SIGN}\n{TABS}"
RULES = {GREET: finding(evidence="hello", noticed_by=["k1"]), SIGN: finding("broken"), TABS: None}


def cover(*flags):
    return exit_code_of("coverage", "guide", *AGENT, *flags)


def statuses():
    return [(rule["status"], rule["tested"]) for rule in stored_coverage()["rules"]]


@pytest.mark.parametrize("judge", [(), ("--judge-provider", "openai", "--judge-model", "local")])
def test_rules_take_one_request_for_the_skill_and_one_for_each_trial_and_are_cached(
    here, serve, capsys, judge
):
    model = serve(reader(RULES))
    make_skill(here, {"a": {}, "b": {"prompt": "Hi"}}, body=BODY)
    assert cover(*judge) == cover(*judge) == 0
    assert len(model.requests) == 3
    assert statuses() == [("followed", True), ("broken", False), ("not-exercised", False)]
    printed = capsys.readouterr().out
    assert "guide: the evals test 1 of 3 rules (33.3%)" in printed
    assert f"guide/SKILL.md:6  {SIGN} (broken in 2 of 2 trials: guide/a and guide/b)" in printed
    assert "skill-eval init guide --generate" in printed


def test_a_quote_is_tied_to_its_line_in_a_long_file_with_crlf_and_a_bom(here, serve):
    filler = "".join(f"Background, part {number}.\n" for number in range(1900))
    text = skill_md(body=f"Be brief.\n{filler}**Always** greet\nthe user.\nBe brief.")
    write(make_skill(here, {"a": {}}), {"SKILL.md": b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()})
    listed = [(1, "Always greet the user."), (1900, "Be brief."), (5, "Never made up."), (2, "name: guide")]
    rules = answer(rules=[{"line": line, "quote": quote, "text": "A rule"} for line, quote in listed])
    serve(lambda request: rules if asks_for_rules(request) else report_findings(request, {}))
    assert cover() == 0
    found = stored_coverage()
    assert [(rule["line"], rule["last_line"], rule["quote"]) for rule in found["rules"]] == [
        (1906, 1907, "Always** greet\nthe user."),
        (1908, 1908, "Be brief."),
    ]
    assert "Left out: 2 rules whose quote is not in SKILL.md." in found["notes"]


def test_a_finding_counts_only_as_far_as_the_trial_bears_it_out(here, serve):
    rules = {
        GREET: finding(evidence="words that nobody said", noticed_by=["k1"]),
        SIGN: finding("broken", noticed_by=["k1", "no-such-id"]),
        TABS: finding("not_shown"),
    }
    serve(reader(rules))
    make_skill(here, {"a": {}}, body=BODY)
    cover()
    assert statuses() == [("unknown", None), ("broken", False), ("unknown", None)]


@pytest.mark.parametrize("reply", [Say("no JSON"), answer(exercised=[], not_exercised=[]), Fail(400)])
def test_an_unusable_reply_is_unknown_and_is_asked_for_again_next_time(here, serve, reply):
    broken = ["Hi there"]

    def script(request):
        return reply if any(word in request.text for word in broken) else reader(RULES)(request)

    model = serve(script)
    make_skill(here, {"a": {}, "b": {"prompt": "Hi there"}}, body=BODY)
    assert cover() == 3
    assert statuses() == [("followed", True), ("broken", None), ("unknown", None)]
    broken.clear()
    model.requests.clear()
    assert cover() == 0
    assert len(model.requests) == 1 and statuses()[2] == ("not-exercised", False)


def test_an_errored_trial_says_nothing_about_rules(here, serve):
    model = serve(reader(RULES))
    make_skill(here, {"a": {}, "b": {"setup": "exit 1"}}, body=BODY)
    assert cover() == 3
    assert sum(map(asks_about_trial, model.requests)) == 1
    assert statuses() == [("followed", True), ("broken", None), ("unknown", None)]
    assert stored_coverage()["trials"]["errors"] == 1


def test_files_are_given_when_the_questions_fail_and_with_no_key(here, serve, monkeypatch, capsys):
    def script(request):
        if request.schema:
            return list_rules("Nowhere in the file.")
        if "Unrelated" in request.prompt:
            return Say("hello")
        steps = [load_skill(), bash("cd .claude/skills/guide"), bash("head -3 a.md; ls b.md"), Say("hello")]
        return steps[request.step]

    model = serve(script)
    cases = {
        "a": {"allowed_tools": ["Bash(cd:*)", "Bash(head:*)", "Bash(ls:*)"]},
        "b": {"prompt": "Unrelated"},
    }
    make_skill(here, cases, files={"a.md": "a", "b.md": "b"})
    run(no_cache=True)
    asked = len(agent_requests(model))
    last_run = {path: path.read_bytes() for path in Path(".skill-eval").rglob("*.*") if path.is_file()}
    for has_key in (True, False):
        if not has_key:
            monkeypatch.delenv("ANTHROPIC_API_KEY")
            write(here, {"guide/evals/new.yaml": "prompt: New\ncriteria: [Greets]\n"})
        assert exit_code_of("coverage", "guide") == 3
        found = stored_coverage()
        assert [file["opened_in"] for file in found["files"]] == [1, 0 if has_key else None]
        assert found["rules"] == [] and found["rules_error"]
        assert (found["trials"]["reused"], found["trials"]["not_loaded"]) == (2, 1)
    assert len(agent_requests(model)) == asked
    assert all(path.read_bytes() == content for path, content in last_run.items())
    assert "The skill was never loaded in guide/b." in capsys.readouterr().out


def test_a_trial_in_which_the_skill_did_not_load_says_nothing(here, serve):
    model = serve(lambda request: reader(RULES)(request) if request.schema else Say("hello"))
    make_skill(here, {"a": {}}, body=BODY, files={"a.md": "a"})
    assert exit_code_of("coverage", "guide") == 3
    assert not any(map(asks_about_trial, model.requests))
    assert statuses() == [("unknown", None)] * 3
    assert stored_coverage()["files"][0]["status"] == "unknown"


def test_the_further_trials_of_the_last_run_are_used_and_a_later_run_leaves_the_files(here, serve):
    serve(reader(RULES))
    make_skill(here, {"a": {}}, body=BODY)
    run(trials=3, **ECHO)
    cover()
    assert (stored_coverage()["trials"]["total"], stored_coverage()["trials"]["reused"]) == (3, 3)
    cover("--trials", "2")
    run(**ECHO)
    assert stored_coverage()["trials"]["total"] == 2 and Path(".skill-eval/coverage.html").exists()


def test_the_budget_limits_the_suites_own_trials(here, serve):
    serve(reader(RULES))
    make_skill(here, {"a": {"trials": 3}, "b": {"prompt": "Hi", "trials": 3}}, body=BODY)
    assert cover("--budget", "2") == 0
    found = stored_coverage()
    assert [each["case"] for each in found["rules"][0]["observations"]] == ["a", "b"]
    assert found["trials"]["not_run"] == 4


def test_max_cost_stops_the_questions(here, serve):
    model = serve(play(load_skill(), "hello", judge=reader(RULES)))
    make_skill(here, {"a": {}}, body=BODY)
    run()
    assert exit_code_of("coverage", "guide", "--max-cost", "0.00001") == 3
    assert len(judge_requests(model)) == 1 and statuses() == [("unknown", None)] * 3


def test_a_secret_in_the_skill_is_neither_sent_nor_stored(here, serve, monkeypatch):
    secret = "tok-5f1c9a7e3b2d8046"
    monkeypatch.setenv("DEPLOY_TOKEN", secret)
    model = serve(reader(RULES))
    make_skill(here, {"a": {}}, body=f"Log in with {secret}\n{BODY}")
    assert cover("--pass-env", "DEPLOY_TOKEN") == 0
    stored = [path.read_text("utf-8") for path in Path(".skill-eval").glob("coverage.*")]
    assert len(stored) == 2
    assert not any(secret in text for text in (*stored, *(request.text for request in model.requests)))


def test_a_dry_run_needs_no_key_and_writes_nothing(here, capsys):
    make_skill(here, {"a": {}, "no": {"expect_skill": False}}, body="## A\na\n## B\nb")
    assert exit_code_of("coverage", "guide", "--ablate", "--dry-run") == 0
    printed = capsys.readouterr().out
    assert "guide: 1 trial, 1 to run and 0 to reuse." in printed
    assert "132 trials screen 2 sections on 1 case, and up to 46 more" in printed
    assert "Estimated cost: about $" in printed
    assert list(here.iterdir()) == [here / "guide"]


@pytest.mark.parametrize(
    ("files", "arguments", "message"),
    [
        ({}, ["nowhere"], "nowhere"),
        ({}, ["guide"], "ANTHROPIC_API_KEY"),
        ({}, ["guide", "--case", "zzz"], "no case to measure with"),
        ({}, ["guide", "--ablate", "--budget", "10"], "Give at least 17."),
        ({}, ["guide", "--judge-provider", "openai"], "no default model"),
        ({"other/SKILL.md": skill_md("other")}, ["."], "takes one skill"),
        ({"other/SKILL.md": skill_md("other")}, ["other"], "skill-eval init"),
        ({"guide/SKILL.md": skill_md(body="")}, ["guide", "--ablate"], "nothing to remove"),
        (
            {"guide/evals/a.yaml": "prompt: Hi\nexpect_skill: true\n"},
            ["guide"],
            "only whether the skill is loaded",
        ),
        ({".skill-eval/coverage.json": '{"meta": {}}'}, ["guide"], "not written by skill-eval"),
        ({".skill-eval/coverage.html": "<!doctype html>"}, ["guide"], "not written by skill-eval"),
    ],
)
def test_what_cannot_be_measured_is_refused(here, capsys, files, arguments, message):
    make_skill(here, {"a": {}})
    write(here, files)
    assert exit_code_of("coverage", *arguments) == 2
    assert message in capsys.readouterr().err


def test_a_rejected_key_ends_it_with_nothing_called_untested(here, serve, capsys):
    serve(lambda request: Fail(401))
    make_skill(here, {"a": {}}, body=BODY, files={"a.md": "a"})
    assert exit_code_of("coverage", "guide", "--ablate") == 3
    found = stored_coverage()
    assert (found["rules"], found["sections"], found["files"][0]["status"]) == ([], [], "unknown")
    assert "The ablation was not run." in capsys.readouterr().out


def test_an_interruption_leaves_the_last_coverage(here, serve, capsys):
    def script(request):
        if "Hi there" in request.text:
            os.kill(os.getpid(), signal.SIGINT)
        return reader(RULES)(request)

    serve(script)
    make_skill(here, {"a": {}}, body=BODY)
    cover()
    before = stored_coverage()
    make_skill(here, {"b": {"prompt": "Hi there"}}, body=BODY)
    assert cover() == 130
    assert stored_coverage() == before and "Interrupted" in capsys.readouterr().err
