"""Logs that the packaged programs write, in a fresh home and against the scripted model."""

import os
import subprocess
import uuid
from pathlib import Path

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
            features = {{ enable_request_compression = false, plugins = false, apps = false, daemon_auto_start = false }}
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
            _run([program, "exec", "--skip-git-repo-check", *resume, prompt], project, environ)
    return min(Path(home).glob(".codex/sessions/**/rollout-*.jsonl"))
