"""The same cases go through skill-eval and through `claude plugin eval`, and each grader must agree."""

import json
import os
import subprocess

import skill_eval
from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.testing import Say, Use, verdicts
from tests.support import load_skill, skill_md, write

REPLY = "Filed as T-7 and T-8.\nDone\n"
STEPS = [
    load_skill("tools:guide"),
    Use("Read", {"file_path": "seed.txt"}),
    Use("mcp__plugin_tools_tracker__get", {"id": 7}),
    Use("Write", {"file_path": "notes/a.md", "content": "# Café\n"}),
    Say(REPLY),
]
NOTES = {"source": "file", "path": "notes/a.md"}
HOLDING = [
    {"type": "regex", "pattern": "^done$", "flags": "im", "weight": 2},
    {"type": "regex", "pattern": r"T-\d", "match": "count:2"},
    {"type": "regex", "pattern": "^Done", "match": "not_contains"},
    {"type": "regex", "pattern": r"Caf\b", "target": NOTES},
    {"type": "regex", "pattern": r"^notes/a\.md$", "target": "files"},
    {"type": "regex", "pattern": r'"name":"Read","input":\{"file_path":"[^"]*seed', "target": "trace"},
    {"type": "regex", "pattern": "sown by the scaffold", "target": "trace"},
    {"type": "regex", "pattern": '"input":{"id":7},"output":"Ticket 7: open"', "target": "mock_calls"},
    {"type": "tool_used", "tool": "Skill", "input_match": r'"skill":"tools:guide"'},
    {"type": "tool_used", "tool": "Bash", "min": 0, "max": 0},
    {"type": "tool_order", "before": "Read", "after": {"tool": "Write", "input_match": "notes"}},
    {"type": "file_exists", "path": "**/*.md"},
    {"type": "file_exists", "path": "seed.txt", "exists": False},
    {"type": "llm", "criteria": "Gives a ticket, as it should"},
    {"type": "baseline", "baseline_file": "reference.jsonl", "criteria": "Is specific, as it should"},
]
FAILING = [
    {"type": "regex", "pattern": "^done$", "flags": "m"},
    {"type": "regex", "pattern": r"T-\d", "match": "count:1"},
    {"type": "regex", "pattern": "Café$", "target": NOTES},
    {"type": "regex", "pattern": "x", "match": "not_contains", "target": {"source": "file", "path": "none"}},
    {"type": "regex", "pattern": "File the ticket", "target": "trace"},
    {"type": "tool_used", "tool": "Read", "min": 2},
    {"type": "tool_used", "tool": "Skill", "min": 0, "max": 0, "arm": "both"},
    {"type": "tool_order", "before": "Write", "after": "Read"},
    {"type": "tool_order", "before": "Read", "after": "Grep"},
    {"type": "file_exists", "path": "*.md"},
    {"type": "file_exists", "path": "notes"},
    {"type": "llm", "criteria": "Rhymes", "focus": NOTES},
    {"type": "baseline", "baseline_file": "reference.jsonl", "criteria": "Is funny"},
]


def script(request):
    if request.schema:
        return verdicts(request, lambda criterion: "Filed" if "as it should" in criterion else None)
    if not request.body.get("tools"):  # The original's judge.
        return Say("PASS" if "as it should" in request.text else "FAIL")
    return STEPS[request.step]


def case(name, graders):
    named = [{"name": f"g{number}", **grader} for number, grader in enumerate(graders)]
    settings = {
        "schema_version": "1.1",
        "name": name,
        "context": {"scaffold_script": "sow.sh"},
        "graders": named,
    }
    return {
        f"evals/{name}/case.yaml": json.dumps(settings),
        f"evals/{name}/prompt.md": "---\nruns: 1\nallowed_tools: [Read, Skill, Write]\n---\nFile the ticket",
        f"evals/{name}/sow.sh": 'cp "$(dirname "$0")/seed.txt" .',
        f"evals/{name}/seed.txt": "sown by the scaffold",
        f"evals/{name}/reference.jsonl": '{"type": "assistant", "message": {"content": "Filed"}}',
    }


def plugin(here):
    files = {
        ".claude-plugin/plugin.json": '{"name": "tools"}',
        ".mcp.json": '{"mcpServers": {"tracker": {"command": "false"}}}',
        "skills/guide/SKILL.md": skill_md(),
        "evals/mocks/tracker/get.md": "Ticket {{input.id}}: {{file:states/{input.id}.txt}}\n",
        "evals/mocks/tracker/states/7.txt": "open",
    }
    return write(here / "kit", files | case("holding", HOLDING) | case("failing", FAILING))


def original_verdicts(root, model):
    report = root.parent / "original.json"
    flags = ["--trust-plugin", "--no-publish", "--scaffold", "--json", report, "--allow-tools", "Write"]
    names = ("PATH", "HOME", "TMPDIR")
    env = {
        **{name: os.environ[name] for name in names},
        **model.environ,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    command = [ClaudeCode({}, None).program(), "plugin", "eval", root, *flags]
    subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    return {
        (each["name"], f"{arm}-skill", grader["name"]): grader["passed"]
        for each in json.loads(report.read_text(encoding="utf-8"))["cases"]
        for arm, [run] in each["arms"].items()
        for grader in run["graders"]
    }


def test_every_grader_agrees_with_the_original_with_and_without_the_plugin(here, serve):
    model = serve(script)
    root = plugin(here)
    [suite] = skill_eval.run("kit", no_cache=True).suites
    assert suite.status == "failed"
    assert {each.id: each.score for each in suite.cases} == {"holding": 1, "failing": 0}
    ours = {
        (each.id, trial.variant, grade.text.partition(":")[0]): grade.passed
        for each in suite.cases
        for trial in each.trials
        for grade in trial.assertions
        if grade.compared or trial.variant == "with-skill"
    }
    assert len(ours) == 2 * len(HOLDING + FAILING) - 2
    assert ours == original_verdicts(root, model)


def test_a_case_passes_until_a_call_breaks_what_its_mock_expects(here, serve):
    serve(script)
    root = plugin(here)
    for expected, status in (("number", "passed"), ("string", "failed")):
        write(
            root,
            {"evals/holding/mocks/tracker/get.md": f"---\nexpect: {{id: {expected}}}\n---\nTicket 7: open"},
        )
        assert skill_eval.run("kit/evals/holding", baseline=False, no_cache=True).status == status
