"""What a trial can see and do."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from skill_eval import InputError
from skill_eval.testing import Use
from skill_eval.testing.server import KEY
from tests.support import bash, load_skill, need, play, skill_md, write
from tests.support.runs import judge_requests, make_skill, only_trial, run, stored_trials, trials

SHOW_ENV = "#!/bin/sh\nenv\n"


def on_path(monkeypatch, folder, programs):
    write(folder, programs)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_no_variant_sees_the_skills_or_memory_of_the_home_or_a_parent(here, serve, monkeypatch):
    model = serve(play("hello"))
    for folder in (here, Path(os.environ["HOME"])):
        strays = {f".claude/skills/{name}/SKILL.md": skill_md(name) for name in ("guide", "stray")}
        write(
            folder,
            {**strays, **dict.fromkeys(("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"), "STRAY-MEMORY")},
        )
    (here / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(here / "tmp"))
    make_skill(here, {"a": {}})
    run(baseline=True, trials=1)
    assert sorted("guide" in request.skills for request in model.requests) == [False, True]
    assert not any("stray" in request.skills or "STRAY-MEMORY" in request.text for request in model.requests)


def test_the_evals_are_nowhere_in_the_trial(here, serve):
    model = serve(play(load_skill(), bash("find . -type f"), "hello"))
    files = {"evals/data.txt": "x", "inner/SKILL.md": skill_md("inner"), "inner/evals/notes.txt": "x"}
    make_skill(here, {"a": {"fixture": "."}}, files=files)
    run(case="a")
    assert sorted(model.requests[-1].tool_results[-1].split()) == [
        "./.claude/skills/guide/SKILL.md",
        "./.claude/skills/guide/inner/SKILL.md",
        "./data.txt",
    ]


def test_a_command_gets_what_was_passed_and_no_key(here, serve, monkeypatch):
    model = serve(play(load_skill(), bash("show-env"), "hello"))
    on_path(monkeypatch, here / "bin", {"show-env": SHOW_ENV})
    for name in ("PASSED", "NOT_PASSED", "GH_TOKEN"):
        monkeypatch.setenv(name, "value")
    make_skill(here, {"a": {"env": {"REGION": "eu"}}})
    run(allowed_tools="Bash(show-env)", pass_env="PASS*,ANTHROPIC_*")
    seen = dict(line.partition("=")[::2] for line in model.requests[-1].tool_results[-1].splitlines())
    assert (seen["PASSED"], seen["REGION"]) == ("value", "eu")
    assert not seen.keys() & {"NOT_PASSED", "GH_TOKEN", "ANTHROPIC_API_KEY", "SKILL_EVAL_CASE_DIR"}
    assert seen["HOME"] != os.environ["HOME"]
    assert KEY not in seen.values()


def test_packages_that_the_user_installed_still_work(here, serve):
    need("node")
    steps = bash("node .claude/skills/guide/a.mjs"), bash("node .claude/skills/guide/b.cjs")
    model = serve(play(load_skill(), *steps, "hello"))
    write(here, {"node_modules/greeting/index.js": "module.exports = 'from a package'"})
    files = {"a.mjs": "import g from 'greeting'; console.log(g)", "b.cjs": "console.log(require('greeting'))"}
    make_skill(here, {"a": {"allowed_tools": "Bash(node:*)"}}, files=files)
    run()
    assert model.requests[-1].tool_results[1:] == ("from a package", "from a package")
    assert (here / "node_modules/greeting/index.js").exists()


def test_a_granted_tool_brings_its_credentials_and_they_are_redacted(here, serve, monkeypatch):
    secrets = {"GH_TOKEN": "made-up-gh-token", "kubeconfig": "made-up-kube-token"}
    model = serve(
        play(load_skill(), bash("gh auth token"), bash("kubectl config view"), f"hello {secrets['GH_TOKEN']}")
    )
    programs = {
        "gh": '#!/bin/sh\necho "$GH_TOKEN" | tee token.txt',
        "kubectl": '#!/bin/sh\ncat "$KUBECONFIG"',
    }
    on_path(monkeypatch, here / "bin", programs)
    monkeypatch.setenv("GH_TOKEN", secrets["GH_TOKEN"])
    write(Path(os.environ["HOME"]), {".kube/config": f"user:\n  token: {secrets['kubeconfig']}\n"})
    make_skill(
        here, {"a": {"criteria": ["Says hello"], "allowed_tools": "Bash(gh auth:*),Bash(kubectl config:*)"}}
    )
    assert run().status == "passed"
    stored = b"".join(path.read_bytes() for path in Path(".skill-eval").rglob("*") if path.is_file())
    for secret in secrets.values():
        assert secret in model.requests[-2].text
        assert secret not in judge_requests(model)[0].text
        assert secret.encode() not in stored


def test_nothing_is_granted_by_default_and_a_refusal_names_its_rule(here, serve):
    steps = (
        bash("terraform fmt main.tf"),
        Use("Write", {"file_path": "a.txt", "content": "x"}),
        bash("touch denied"),
    )
    serve(play(load_skill(), *steps, "hello"))
    make_skill(here, {"a": {"allowed_tools": "Bash(touch:*)"}})
    trial = only_trial(run(disallowed_tools="Bash(touch:*)"))
    assert [refusal.allow_with for refusal in trial.refusals] == ["Bash(terraform fmt:*)", "Edit(./**)", None]
    assert stored_trials()[0]["attempt"]["changes"] == []


def test_a_case_s_grants_replace_the_run_s(here, serve):
    serve(play(load_skill(), Use("Write", {"file_path": "a.txt", "content": "x"}), "hello"))
    wrote = {"checks": [{"file_exists": "a.txt"}]}
    cases = {"inherits": wrote, "none": wrote | {"allowed_tools": []}}
    make_skill(here, cases | {"mode": cases["none"] | {"permission_mode": "acceptEdits"}})
    results = run(allowed_tools="Edit(./**)")
    assert {case.id: case.status for case in results.suites[0].cases} == {
        "inherits": "passed",
        "mode": "passed",
        "none": "failed",
    }


def test_mocks_answer_in_place_of_the_real_program_and_grant_nothing(here, serve, monkeypatch):
    model = serve(
        play(
            load_skill(),
            bash("kubectl get pods"),
            bash("kubectl get nodes"),
            bash("kubectl delete x"),
            "hello",
        )
    )
    on_path(monkeypatch, here / "bin", {"kubectl": "#!/bin/sh\necho REAL"})
    mocks = {"kubectl": [{"args": "get pods*", "stdout": "api-1 CrashLoopBackOff"}, {"args": "delete*"}]}
    make_skill(here, {"a": {"mocks": mocks, "allowed_tools": "Bash(kubectl get:*)"}})
    trial = only_trial(run())
    _, matched, unmatched, _ = model.requests[-1].tool_results
    assert matched == "api-1 CrashLoopBackOff"
    assert 'no mock rule for kubectl matches "get nodes"' in unmatched
    assert [refusal.call for refusal in trial.refusals] == ["Bash(kubectl delete x)"]
    assert "kubectl get nodes" in trial.notes[0]
    calls = stored_trials()[0]["attempt"]["mock_calls"]
    assert [(call["args"], call["matched"]) for call in calls] == [
        (["get", "pods"], True),
        (["get", "nodes"], False),
    ]


@pytest.mark.parametrize(("sandbox", "escapes"), [("auto", False), ("off", True)])
def test_a_bare_bash_grant_runs_in_the_sandbox(here, serve, sandbox, escapes):
    need("bwrap")
    need("socat")
    need("curl")
    model = serve(None)
    commands = f"gh pr list; touch inside {here}/outside; curl -s --noproxy '' {model.url} >/dev/null"
    model.script = play(load_skill(), bash(commands), bash("git init -q; git status --short"), "hello")
    make_skill(here, {"a": {"allowed_tools": "Bash", "mocks": {"gh": [{"args": "*"}]}}})
    trial = only_trial(run(sandbox=sandbox))
    assert (trial.status, model.requests[-1].tool_results[-1]) == ("passed", "?? inside")
    assert any("The sandbox blocked 127.0.0.1" in note for note in trial.notes) != escapes
    assert (here / "outside").exists() == escapes
    attempt = stored_trials()[0]["attempt"]
    assert [change["path"] for change in attempt["changes"]] == ["inside"]
    assert len(attempt["mock_calls"]) == 1


def test_a_sandbox_that_cannot_start_is_a_note_under_auto_and_refused_under_on(here, serve, monkeypatch):
    serve(play(load_skill(), "hello"))
    on_path(
        monkeypatch,
        here / "bin",
        {"bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1", "socat": "#!/bin/sh"},
    )
    make_skill(here, {"a": {"allowed_tools": "Bash"}})
    assert any("no sandbox" in note and "no namespaces" in note for note in run().suites[0].notes)
    with pytest.raises(InputError, match="--sandbox on"):
        run(sandbox="on")


def test_a_case_with_live_credentials_runs_without_its_skill_only_on_request(here, serve):
    serve(play(load_skill(), "hello"))
    make_skill(here, {"a": {"allowed_tools": "Bash(kubectl delete:*)"}})
    results = run(baseline=True, trials=1)
    assert [trial.variant for trial in trials(results)] == ["with-skill"]
    assert any("--live-baseline" in note for note in results.suites[0].notes)
    assert len(trials(run(baseline=True, trials=1, live_baseline=True))) == 2


def test_trials_share_the_prefix_that_the_prompt_cache_needs(here, serve):
    model = serve(play("hello"))
    make_skill(here, {"a": {}, "b": {"prompt": "Something else"}})
    run()
    first, second = (
        json.dumps([request.body["tools"], request.body["system"][1:]]) for request in model.requests
    )
    assert first == second
