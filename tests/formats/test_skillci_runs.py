import json

import pytest

import skill_eval
from skill_eval.testing import Say, Use, answer
from tests.support import write

TASK = {
    "id": "greet",
    "title": "Greet",
    "agent": "claude-code",
    "fixtureDir": ".",
    "prompt": "Write the greeting",
    "checks": [
        {"kind": "fileExists", "path": "out.txt"},
        {"kind": "fileContains", "path": "out.txt", "substring": "hello"},
        {"kind": "testSuite", "cmd": "cmp out.txt expected.txt"},
        {"kind": "command", "cmd": "test -e task.json", "expectExitZero": False},
    ],
    "judgeRubric": {"criteria": "Is it friendly?"},
}


def model(usual):
    """Greets properly if its config tells it to, and otherwise writes `usual`. The judge gives 0.75."""

    def script(request):
        if request.schema:
            verdict = {"evidence": "Written", "reason": "Mostly", "passed": True, "score": 0.75}
            return answer(verdicts=[{"id": identifier, **verdict} for identifier in request.criteria])
        content = "hello" if "Greet warmly" in request.text else usual
        return Say("Written") if request.step else Use("Write", {"file_path": "out.txt", "content": content})

    return script


def run(here, **settings):
    configs = {"warm/CLAUDE.md": "Greet warmly", "cold/CLAUDE.md": "Be brief"}
    write(here, {"tasks/greet/task.json": json.dumps(TASK), "tasks/greet/expected.txt": "hello", **configs})
    return skill_eval.run("tasks", allowed_tools="Bash", sandbox="off", no_cache=True, **settings).suites[0]


@pytest.mark.parametrize(("written", "status", "pass_rate"), [("hello", "passed", 90), ("bye", "failed", 60)])
def test_with_no_variants_the_usual_gate_applies(here, serve, written, status, pass_rate):
    serve(model(written))
    suite = run(here)
    assert (suite.status, suite.pass_rate, suite.net_verdict) == (status, pytest.approx(pass_rate), None)


@pytest.mark.parametrize(
    ("baseline", "candidate", "verdict", "status"),
    [
        ("cold", "warm", "improved", "passed"),
        ("cold", "cold", "neutral", "passed"),
        ("warm", "cold", "regressed", "failed"),
    ],
)
def test_with_two_config_folders_the_verdict_is_the_gate(here, serve, baseline, candidate, verdict, status):
    serve(model("bye"))
    suite = run(here, trials=1, variant=[f"old={baseline}", f"new={candidate}"])
    assert (suite.net_verdict, suite.status, suite.subject) == (verdict, status, "new")
    assert [trial.variant for trial in suite.cases[0].trials] == ["old", "new"]
