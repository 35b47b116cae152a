"""Logs that the packaged programs write, in a fresh home and against the scripted model."""

import json
import os
import subprocess
import uuid

from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.agents.codex import Codex
from skill_eval.testing import Say, ScriptedModel


def follow(turns):
    """A script with a list of steps for each thing that the user says. A string is an answer."""

    def script(request):
        spoken = [text for text in turns if any(text in said for said in request.said[-1:])]
        steps = turns[spoken[-1]] if spoken else ["A summary."]
        step = steps[min(request.step, len(steps) - 1)]
        return Say(step) if isinstance(step, str) else step

    return script


def _run(command, project, environ):
    environ = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **environ}
    done = subprocess.run(
        command, cwd=project, env=environ, stdin=subprocess.DEVNULL, capture_output=True, timeout=240
    )
    assert done.returncode == 0, (done.stdout, done.stderr)


def record_claude_code(project, home, script, prompts):
    home.mkdir(parents=True, exist_ok=True)
    session = str(uuid.uuid4())
    with ScriptedModel(script) as model:
        environ = {**model.environ, "HOME": str(home), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        program = ClaudeCode(environ, None).program()
        for number, prompt in enumerate(prompts):
            options = ["--resume" if number else "--session-id", session, "--permission-mode=default"]
            _run(
                [program, *options, "--allowedTools=Read,Edit,Write,Bash,Skill", "-p", prompt],
                project,
                environ,
            )
    return next(home.glob(f".claude/projects/*/{session}.jsonl"))


def record_interruption(project, home, script, first, second):
    """Claude Code is interrupted at its first tool call for `first`, and is then sent `second`."""
    home.mkdir(parents=True)
    with ScriptedModel(script) as model:
        environ = {**model.environ, "HOME": str(home), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        options = ["-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json"]
        with subprocess.Popen(
            [
                ClaudeCode(environ, None).program(),
                *options,
                "--permission-mode=default",
                "--allowedTools=Bash",
            ],
            cwd=project,
            env={"PATH": os.environ["PATH"], **environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ) as process:

            def send(until, **event):
                print(json.dumps(event), file=process.stdin, flush=True)
                assert any(json.loads(line)["type"] == until for line in process.stdout)

            send("assistant", type="user", message={"role": "user", "content": first})
            send("result", type="control_request", request_id="1", request={"subtype": "interrupt"})
            send("result", type="user", message={"role": "user", "content": second})
            process.communicate(timeout=120)
    return next(home.glob(".claude/projects/*/*.jsonl"))


def record_codex(project, home, script, prompts):
    with ScriptedModel(script) as model:
        settings = f"""
            model_provider = "scripted"
            model_providers.scripted.name = "OpenAI"
            model_providers.scripted.base_url = "{model.environ["OPENAI_BASE_URL"]}"
            model_providers.scripted.env_key = "OPENAI_API_KEY"
            approval_policy = "never"
            sandbox_mode = "danger-full-access"
            allow_login_shell = false
            features.enable_request_compression = false
            features.plugins = false
            features.apps = false
            features.daemon_auto_start = false
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
        """
        (home / ".codex").mkdir(parents=True)
        (home / ".codex/config.toml").write_text(settings, encoding="utf-8")
        environ = {**model.environ, "HOME": str(home), "CODEX_HOME": str(home / ".codex")}
        program = Codex(environ, None).program()
        for number, prompt in enumerate(prompts):
            resume = ["resume", "--last"] if number else []
            words = [prompt] if isinstance(prompt, str) else prompt
            _run([program, "exec", "--skip-git-repo-check", *resume, *words], project, environ)
    return min(home.glob(".codex/sessions/**/rollout-*.jsonl"))
