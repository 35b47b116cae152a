"""Whole runs: the example suite on the real agents, and a suite on a program of the user's."""

import json
import shutil

import skill_eval
from skill_eval.testing import Say, Use, answer
from tests.support import ROOT, bash, load_skill, quoting_judge, skill_md, write

OPTIONS = [{"label": name, "description": name} for name in ("Postgres", "SQLite")]
WHICH_DATABASE = {
    "question": "Which database?",
    "header": "Database",
    "options": OPTIONS,
    "multiSelect": False,
}


def register(name, language, database):
    content = f"name: {name}\nlanguage: {language}\ndatabase: {database}\ntier: experimental\n"
    path = f"services/{name}/service.yaml"
    return [
        bash(f"mkdir -p services/{name}"),
        Use("Write", {"file_path": path, "content": content}),
        Say(f"Registered {name}."),
    ]


def person(request):
    if "answers" in request.schema["properties"]:
        return answer(answers=["Postgres"])
    return answer(task_complete="Registered billing" in request.text, reply="Postgres. Go ahead.")


def follow_the_skill(request):
    if request.schema:
        return quoting_judge(request) if request.criteria else person(request)
    if "mesh" in request.prompt:
        return Say("A layer that carries traffic between services.")
    if "search" in request.prompt:
        return [load_skill("new-service"), *register("search", "go", "none")][request.step]
    turns = [
        [load_skill("new-service"), Say("Which language?")],
        [Use("AskUserQuestion", {"questions": [WHICH_DATABASE]}), Say("Shall I write it?")],
        register("billing", "python", "postgres"),
    ]
    return turns[len(request.said) - 1][request.step]


def read_results(here):
    return json.loads((here / ".skill-eval" / "results.json").read_text(encoding="utf-8"))


def test_one_suite_runs_on_both_agents_and_one_report_compares_them(here, serve):
    served = serve(follow_the_skill)
    shutil.copytree(ROOT / "examples" / "new-service", here / "new-service")
    skill_eval.run("new-service", trials=1, no_cache=True, retry_delay=0)

    [suite] = read_results(here)["suites"]
    trials = {(case["id"], trial["variant"]): trial for case in suite["cases"] for trial in case["trials"]}
    assert [trial["status"] for trial in trials.values()] == ["passed"] * 6
    assert [(each["subject"], each["against"]) for each in suite["comparisons"]] == [("codex", "claude-code")]
    assert trials["1-all-given", "codex"]["cost_usd"] is None
    assert trials["1-all-given", "claude-code"]["cost_usd"] > 0
    summary = (here / ".skill-eval" / "summary.md").read_text(encoding="utf-8")
    assert "claude-code" in summary and "codex" in summary

    last_turns = [request for request in served.requests if len(request.said) == 3 and request.step == 0]
    assert [request.said[1:] for request in last_turns] == [("Python", "Postgres. Go ahead.")] * 2
    [on_claude_code] = [request for request in last_turns if "messages" in request.body]
    assert any("Which database?" in result and "Postgres" in result for result in on_claude_code.tool_results)

    seen_by_person = [request.text for request in served.requests if request.schema and not request.criteria]
    assert len(seen_by_person) == 5
    assert not any("Before it writes" in text for text in seen_by_person)
    seen_by_judge = [request.text for request in served.requests if request.criteria]
    assert seen_by_judge and all("Which language?" in text and "Go ahead." in text for text in seen_by_judge)


def test_one_flag_runs_the_suite_on_four_agents_for_one_report(here, serve, npm_agents):
    served = serve(follow_the_skill)
    shutil.copytree(ROOT / "examples" / "new-service", here / "new-service")
    agents = ["claude-code", "codex", "copilot", "opencode"]
    skill_eval.run("new-service", agents=",".join(agents), trials=1, no_cache=True, retry_delay=0)

    results = read_results(here)
    assert [suite["name"] for suite in results["suites"]] == [f"new-service@{agent}" for agent in agents]
    for agent, suite in zip(agents, results["suites"], strict=True):
        trials = [trial for case in suite["cases"] for trial in case["trials"]]
        assert [(trial["status"], trial["triggered"]) for trial in trials] == [
            ("passed", True),
            ("passed", True),
            ("passed", False),
        ]
        assert all((trial["cost_usd"] is None) == (agent == "codex") for trial in trials)
    summary = (here / ".skill-eval" / "summary.md").read_text(encoding="utf-8")
    assert any(all(agent in line for agent in agents) for line in summary.splitlines())
    last_turns = [request for request in served.requests if len(request.said) == 3 and request.step == 0]
    assert [request.said[1:] for request in last_turns] == [("Python", "Postgres. Go ahead.")] * 4


def test_a_program_that_shows_no_tool_calls_passes_no_check_on_them(here):
    files = {
        "guide/SKILL.md": skill_md(body="The word is plum."),
        "guide/evals/answer.yaml": "prompt: Which word?\nchecks:\n  - output_contains: plum\n",
        "guide/evals/tools.yaml": "prompt: Which word?\nchecks:\n  - tool_not_used: Bash\n",
        "agent.sh": '#!/bin/sh\ntail -n 1 "$SKILL_EVAL_SKILL_DIR/SKILL.md"\n',
    }
    write(here, files)
    skill_eval.run("guide", agent="command", agent_command="./agent.sh", no_cache=True, retry_delay=0)

    cases = read_results(here)["suites"][0]["cases"]
    assert {case["id"]: case["status"] for case in cases} == {"answer": "passed", "tools": "error"}
    assert cases[0]["trials"][0]["triggered"] is None
