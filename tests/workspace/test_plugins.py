"""A skill in a plugin runs as one, on the real Claude Code."""

import json
import re
import sys
from pathlib import Path

import pytest

from skill_eval import InputError
from skill_eval.testing import Say, Use
from tests.support import bash, load_skill, play, quoting_judge, skill_md, write
from tests.support.runs import ECHO, agent_requests, judge_requests, make_skill, only_trial, run, trials

MANIFEST = ".claude-plugin/plugin.json"
READS_SHARED = "Read ${CLAUDE_PLUGIN_ROOT}/shared/rules.md first."
HOOKS = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo FROM-THE-HOOK"}]}]}}
MCP_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "db", "version": "1"}},
        "tools/list": {"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "FROM-THE-SERVER"}]},
    }
    if "id" in request:
        reply = {"jsonrpc": "2.0", "id": request["id"], "result": results.get(request["method"], {})}
        print(json.dumps(reply), flush=True)
"""


def make_plugin(here, case=None, *, files=None, manifest=None, **skill):
    contents = {MANIFEST: json.dumps({"name": "infra"} | (manifest or {})), "shared/rules.md": "THE-RULES"}
    write(here / "plugin", contents | {"skills/other/SKILL.md": skill_md("other")} | (files or {}))
    return make_skill(here / "plugin/skills", {"a": case or {}}, **skill)


def reads_what_the_skill_names(request):
    if request.schema:
        return quoting_judge(request)
    if not (named := re.search(r"Read (\S+) first", request.text)):
        return Say("nothing") if request.step else load_skill("infra:guide")
    if request.tool_results[-1:] and "Launching" not in request.tool_results[-1]:
        return Say("hello" if "THE-RULES" in request.tool_results[-1] else "I could not read it")
    return Use("Read", {"file_path": named[1]})


@pytest.mark.parametrize("activation", ["natural", "forced"])
def test_its_root_variable_leads_to_its_shared_files(here, serve, activation):
    serve(reads_what_the_skill_names)
    trial = only_trial(run(make_plugin(here, body=READS_SHARED), activation=activation))
    assert (trial.status, trial.triggered) == ("passed", True)


def test_the_judge_is_not_shown_the_plugin(here, serve):
    model = serve(reads_what_the_skill_names)
    run(make_plugin(here, {"criteria": ["Says hello"]}, body=READS_SHARED))
    (request,) = judge_requests(model)
    assert "THE-RULES" not in request.text
    assert "infra" not in request.text


@pytest.mark.parametrize("name", ["infra:guide", "other-name", "infra:other-name"])
def test_each_of_its_names_loads_it(here, serve, name):
    serve(play(load_skill(name), "hello"))
    skill = make_plugin(here)
    write(skill, {"SKILL.md": skill_md("other-name")})
    assert only_trial(run(skill)).status == "passed"


@pytest.mark.parametrize("activation", ["natural", "forced"])
def test_a_prompt_may_name_it_with_its_plugin(here, serve, activation):
    model = serve(play("hello"))
    skill = make_plugin(here, {"prompt": "/infra:guide Greet me"}, body="THE-BODY $ARGUMENTS.")
    assert only_trial(run(skill, activation=activation)).status == "passed"
    assert "THE-BODY Greet me." in model.requests[0].text


@pytest.mark.parametrize(
    ("siblings", "offered"),
    [(False, ["infra:guide"]), (True, ["infra:deploy", "infra:guide", "infra:other"])],
)
def test_its_other_skills_and_commands_come_only_with_siblings(here, serve, siblings, offered):
    model = serve(play(load_skill(), "hello"))
    files = {"commands/deploy.md": "---\ndescription: Deploys\n---\nDeploy."}
    body = "See ../other/SKILL.md and ${CLAUDE_PLUGIN_ROOT}/commands/deploy.md"
    run(make_plugin(here, files=files, body=body), siblings=siblings)
    assert sorted(name for name in model.requests[0].skills if name.startswith("infra:")) == offered


def test_its_agents_are_there(here, serve):
    model = serve(play(load_skill(), "hello"))
    run(make_plugin(here, files={"agents/aide.md": "---\nname: aide\ndescription: Helps\n---\nHelp."}))
    assert "infra:aide" in model.requests[0].text


@pytest.mark.parametrize("asked", [False, True])
@pytest.mark.parametrize("inline", [False, True], ids=["hooks.json", "in the manifest"])
def test_its_hooks_run_only_when_the_case_asks(here, serve, asked, inline):
    model = serve(play(load_skill(), "hello"))
    where = {"manifest": HOOKS} if inline else {"files": {"hooks/hooks.json": json.dumps(HOOKS)}}
    run(make_plugin(here, {"plugin_parts": ["hooks"] if asked else []}, body=READS_SHARED, **where))
    assert ("FROM-THE-HOOK" in model.requests[0].text) == asked


@pytest.mark.parametrize("asked", [False, True])
def test_its_mcp_servers_start_only_when_the_case_asks(here, serve, asked):
    tool = "mcp__plugin_infra_db__ask"
    model = serve(play(load_skill(), Use("ToolSearch", {"query": f"select:{tool}"}), Use(tool), "hello"))
    server = {"command": sys.executable, "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"]}
    files = {".mcp.json": json.dumps({"mcpServers": {"db": server}}), "server.py": MCP_SERVER}
    case = {"plugin_parts": ["mcp_servers"] if asked else [], "allowed_tools": [tool]}
    run(make_plugin(here, case, files=files))
    assert ("FROM-THE-SERVER" in model.requests[-1].text) == asked


def test_no_evals_of_the_plugin_are_there(here, serve):
    model = serve(play(load_skill(), bash('find "$HOME/.." -type f'), "hello"))
    files = {
        "evals/x/notes.txt": "",
        "skills/other/evals/data.txt": "",
        "shared/evals.json": "{}",
        ".env": "A=b",
    }
    body = f"{READS_SHARED} Also ../other/."
    run(make_plugin(here, {"allowed_tools": "Bash"}, files=files, body=body), sandbox="off")
    found = model.requests[-1].tool_results[-1]
    assert "shared/rules.md" in found
    assert not re.search(r"evals|\.env", found)


def test_without_the_skill_there_is_no_plugin_even_if_the_case_lists_it(here, serve):
    model = serve(play("hello"))
    skill = make_plugin(here, {"plugins": ["../../.."], "expect_skill": "any"})
    results = run(skill, baseline=True, trials=1, jobs=1)
    offered = [[name for name in request.skills if "guide" in name] for request in agent_requests(model)]
    assert offered == [["infra:guide"], []]
    assert results.status == "passed"


def test_a_case_still_finds_its_scripts_at_the_usual_place(here, serve):
    serve(play(load_skill(), bash("sh .claude/skills/guide/scripts/make.sh"), "hello"))
    checks = [{"file_exists": "made"}, {"command": "test -f .claude/skills/guide/scripts/make.sh"}]
    skill = make_plugin(here, {"allowed_tools": "Bash(sh:*)", "checks": checks})
    write(skill, {"scripts/make.sh": "touch made"})
    assert only_trial(run(skill)).status == "passed"


@pytest.mark.parametrize(
    ("files", "folder", "listed"),
    [
        ({MANIFEST: '{"name": "infra", "skills": "./lib/team"}'}, "lib/team/guide", "infra:guide"),
        ({MANIFEST: '{"name": "infra", "skills": ["./guide"]}'}, "guide", "infra:guide"),
        ({f"guide/{MANIFEST}": '\ufeff{"name": "infra"}'}, "guide", "infra:guide"),
        ({MANIFEST: '{"name": "infra"}'}, ".claude/skills/guide", "guide"),
        (
            {
                ".claude-plugin/marketplace.json": json.dumps(
                    {
                        "plugins": [
                            {"name": "far", "source": {"source": "github"}},
                            {"name": "docs", "source": "./", "skills": ["./skills/other"]},
                            {"name": "infra", "source": "./", "skills": ["./skills/guide"]},
                        ]
                    }
                )
            },
            "skills/guide",
            "infra:guide",
        ),
    ],
    ids=[
        "a folder of its own",
        "named alone",
        "the plugin itself",
        "the project's own",
        "a marketplace's entry",
    ],
)
def test_it_is_listed_as_its_users_see_it(here, serve, files, folder, listed):
    model = serve(play(load_skill(listed), "hello"))
    skill = make_skill(write(here / "repository", files) / Path(folder).parent, {"a": {}})
    assert only_trial(run(skill)).status == "passed"
    assert [name for name in model.requests[0].skills if "guide" in name] == [listed]


def test_a_broken_manifest_is_refused_with_its_line(here):
    skill = make_plugin(here, files={MANIFEST: '{\n  "name": infra\n}'})
    with pytest.raises(InputError, match=r"plugin\.json:2"):
        run(skill, **ECHO)


def test_another_version_takes_its_place_in_the_plugin(here, serve):
    serve(reads_what_the_skill_names)
    write(here, {"lite/SKILL.md": skill_md("lite", READS_SHARED)})
    results = run(make_plugin(here, body=READS_SHARED), variant="lite=lite", trials=1)
    assert [trial.status for trial in trials(results)] == ["passed", "passed"]


def test_another_agent_gets_a_plain_skill_and_the_run_says_so(here):
    results = run(make_plugin(here, body=READS_SHARED), **ECHO)
    assert any("installed as a plain skill" in note for note in results.suites[0].notes)
