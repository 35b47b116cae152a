"""The packaged Codex against the scripted model."""

import os
import subprocess
import sys

import pytest

from skill_eval.agents.codex import Codex
from skill_eval.agents.codex.api_errors import classify_error
from skill_eval.agents.hook import Hook
from skill_eval.agents.tool_rules import describe
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import FatalError, InputError, RateLimitError, TransientError, TrialError
from skill_eval.testing import Fail, Say, Use
from skill_eval.testing.server import OPENAI_KEY
from tests.agents.stage import GUIDE, Stage, python_program
from tests.support import bash, load_skill, need, play, skill_md, write

SKILL = ".agents/skills/guide"

# Codex's default model calls tools from JavaScript, and one that it does not know calls them directly.
both_ways = pytest.mark.parametrize("model", [None, "unlisted"])


def described(transcript):
    return [describe(call) for call in transcript.tool_calls]


@both_ways
def test_reads_and_patches_get_claude_codes_names(serve, model):
    served = serve(
        play(
            bash("ls"),
            load_skill(),
            Use("Read", {"file_path": f"{SKILL}/references/rules.md"}),
            Use("Read", {"file_path": "notes.txt"}),
            Use("Edit", {"file_path": "notes.txt", "old_string": "old", "new_string": "new"}),
            Use("Write", {"file_path": "out/a.txt", "content": "hi\n"}),
            "Done.",
        )
    )
    files = {"notes.txt": "old\n", f"{SKILL}/references/rules.md": "Be brief."}
    stage = Stage(
        Codex, model=model, files=files, permission_mode="acceptEdits", system_prompt='Say "ahoy" ⚓'
    )
    transcript = stage.run()

    assert described(transcript) == [
        "Bash(ls)",
        "Skill(guide)",
        f"Read({SKILL}/references/rules.md)",
        "Bash(cat notes.txt)",
        "Read(notes.txt)",
        "Edit(notes.txt)",
        "Write(out/a.txt)",
    ]
    assert [call.about_skill for call in transcript.tool_calls] == [False, True, True] + [False] * 4
    assert not any(call.failed for call in transcript.tool_calls)
    assert transcript.tool_calls[2].result == "Be brief."
    assert (stage.trial_env.workspace / "notes.txt").read_text() == "new\n"
    assert (stage.trial_env.workspace / "out/a.txt").read_text() == transcript.tool_calls[-1].input["content"]
    assert (transcript.model, transcript.turns) == (served.requests[0].body["model"], 7)
    assert GUIDE.description in served.requests[0].text
    assert 'Say "ahoy" ⚓' in served.requests[0].text


@both_ways
def test_grants_hold_and_the_model_hears_why(serve, model):
    steps = [
        bash("touch a"),
        bash("touch b && mkdir c"),
        bash("touch secret"),
        Use("Write", {"file_path": "d", "content": "x"}),
    ]
    served = serve(play(*steps, "Done."))
    stage = Stage(
        Codex, model=model, allowed_tools=("Bash(touch:*)",), disallowed_tools=("Bash(touch secret)",)
    )
    calls = stage.run().tool_calls

    assert [(call.refused, call.allow_with) for call in calls] == [
        (False, None),
        (True, "Bash(mkdir:*)"),
        (True, None),
        (True, "Edit(./**)"),
    ]
    assert sorted(path.name for path in stage.trial_env.workspace.iterdir()) == [".agents", "a"]
    assert "denied by the rule Bash(touch secret)" in served.requests[-1].tool_results[2]


def test_a_loaded_skill_adds_its_own_grants(serve):
    serve(play(bash("touch a"), load_skill(), bash("touch a"), "Done."))
    transcript = Stage(Codex, skill=GUIDE.model_copy(update={"allowed_tools": ("Bash(touch:*)",)})).run()
    assert [call.refused for call in transcript.tool_calls] == [True, False, False]


def test_a_skill_read_from_its_own_folder_counts(serve):
    serve(play(Use("exec_command", {"cmd": "sed -n 1,200p SKILL.md", "workdir": SKILL}), "Done."))
    assert Stage(Codex, model="unlisted").run().skills_loaded == ("guide",)


def test_the_sandbox_blocks_outside_writes_and_they_are_recorded(serve, tmp_path):
    need("git")
    outside = tmp_path / "outside"
    serve(play(bash(f"echo x > {outside}"), bash('echo call >> "$TMPDIR/log" && git init -q'), "Done."))
    stage = Stage(Codex, sandboxed=True, allowed_tools=("Bash",))
    assert stage.agent.sandbox_error() is None
    blocked, allowed = stage.run().tool_calls

    assert (blocked.failed, allowed.failed, outside.exists()) == (True, False, False)
    assert "Read-only file system" in blocked.result
    assert (stage.trial_env.tmp / "log").read_text() == "call\n"
    assert (stage.trial_env.workspace / ".git" / "HEAD").is_file()


def test_mocks_come_first_and_commands_get_no_key(serve, tmp_path):
    mocks = {name: f"#!/bin/sh\necho mock {name}\n" for name in ("rg", "git", "cat", "sleep")}
    served = serve(play(bash("rg; git; cat"), bash("env"), "Done."))
    path = f"{write(tmp_path, mocks)}{os.pathsep}{os.environ['PATH']}"
    stage = Stage(Codex, env={"PATH": path}, mocks=dict.fromkeys(mocks, ()), allowed_tools=("Bash",))
    mocked, variables = stage.run().tool_calls

    assert mocked.result == "mock rg\nmock git\nmock cat\n"
    assert "HOME=" in variables.result
    assert OPENAI_KEY not in variables.result
    assert served.requests[0].headers["authorization"] == f"Bearer {OPENAI_KEY}"
    files = (path for path in stage.trial_env.root.rglob("*") if path.is_file() and not path.is_symlink())
    assert not any(OPENAI_KEY.encode() in path.read_bytes() for path in files)


def test_forcing_loads_the_skill_once_whatever_its_frontmatter_calls_it(serve):
    served = serve(play("Done."))
    files = {f"{SKILL}/SKILL.md": skill_md("another-name", "THE BODY")}
    transcript = Stage(Codex, forced=True, files=files).run("More.")
    assert (transcript.skills_loaded, transcript.events[0].text) == (("guide",), "Help me.")
    assert [request.text.count("THE BODY") for request in served.requests] == [1, 1]


@pytest.mark.parametrize(
    ("forced", "message"), [(False, "missing from Codex's own list"), (True, "did not load")]
)
def test_a_skill_that_codex_skips_is_an_error(serve, forced, message):
    serve(play("Done."))
    with pytest.raises(TrialError, match=message):
        Stage(Codex, forced=forced, files={f"{SKILL}/SKILL.md": "No frontmatter."}).run()


def test_a_skill_that_asks_not_to_be_offered_is_measured_as_it_is(serve):
    served = serve(play("Done."))
    files = {f"{SKILL}/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n"}
    assert Stage(Codex, files=files).run().skills_loaded == ()
    assert served.requests[0].skills == ()


def test_nothing_comes_from_the_users_home_or_a_repository_above(serve):
    stray = {".agents/skills/stray/SKILL.md": skill_md("stray"), "AGENTS.md": "STRAY RULES", ".git/HEAD": "x"}
    served = serve(play("Done."))
    stage = Stage(Codex, skill=None)
    write(stage.trial_env.root.parents[1] / "home", stray)
    write(stage.trial_env.root.parent, stray)
    stage.run()
    assert served.requests[0].skills == ()
    assert "STRAY RULES" not in served.requests[0].text


def test_a_codex_that_skips_the_hook_is_fatal(serve, tmp_path):
    serve(play("Done."))
    real = str(Codex(os.environ, None).program())
    source = f"import os, sys\nos.execv({real!r}, [word for word in sys.argv if 'hook-trust' not in word])"
    with pytest.raises(FatalError, match="did not run skill-eval's hook"):
        Stage(Codex, path=python_program(tmp_path, source)).run()


def test_the_hook_refuses_when_it_cannot_reach_the_harness(tmp_path):
    hook = Hook(tmp_path)
    hook.folder.rmdir()
    done = subprocess.run(
        ["/bin/sh", hook.script, hook.folder, "PreToolUse"], input=b"{}", capture_output=True
    )
    assert done.returncode == 2


def test_a_rejected_key_is_fatal_at_the_first_answer(serve):
    served = serve(lambda request: Fail(401, retry_after=5))
    with pytest.raises(FatalError, match="Check OPENAI_API_KEY"):
        Stage(Codex).run()
    assert len(served.requests) == 1


def test_back_off_is_reported_and_is_not_the_agents_time(serve):
    replies = iter([Fail(429, retry_after=3), Say("Done.")])
    serve(lambda request: next(replies))
    stage = Stage(Codex, timeout=2.5)
    transcript = stage.run()
    assert (transcript.ending, transcript.output, len(stage.waits)) == ("completed", "Done.", 1)


def test_a_lasting_outage_can_be_tried_again(serve):
    serve(lambda request: Fail(500, retry_after=0))
    with pytest.raises(TransientError, match="high demand"):
        Stage(Codex).run()


def test_a_program_that_dies_is_an_error(serve, tmp_path):
    with pytest.raises(TrialError, match="exited with 1 in mid-turn: out of memory"):
        Stage(Codex, path=python_program(tmp_path, "raise SystemExit('out of memory')")).run()


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("Reconnecting... 1/4 (unexpected status 403 Forbidden: no)", FatalError),
        ("unexpected status 404 Not Found: no such model", FatalError),
        ("Quota exceeded. Check your plan and billing details.", FatalError),
        ("exceeded retry limit, last status: 429 Too Many Requests", RateLimitError),
        ("unexpected status 529 <unknown status code>: busy", RateLimitError),
        ("unexpected status 503 Service Unavailable: quota service is down", TransientError),
        ("Connection failed: error sending request", TransientError),
        ('{"error": {"message": "bad request"}}', TrialError),
    ],
)
def test_faults_are_told_apart(message, kind):
    assert type(classify_error(message, Endpoint.of_openai({}))) is kind


def test_the_key_and_the_endpoint_come_from_the_usual_variables():
    environ = {
        "OPENAI_API_KEY": "general",
        "CODEX_API_KEY": "own",
        "OPENAI_BASE_URL": "http://127.0.0.1:1/v1",
    }
    assert Endpoint.of_openai(environ) == Endpoint("http://127.0.0.1:1/v1", "CODEX_API_KEY", "own")
    assert Codex(environ, None).identity().endswith(" at http://127.0.0.1:1/v1")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "codex_cli_bin", None)
    with pytest.raises(InputError, match=r"\[codex\]"):
        Codex({}, None).program()
