from pathlib import Path

from skill_eval.checks.context import CheckContext
from skill_eval.checks.grading import run_checks
from skill_eval.loading import discover
from skill_eval.models.transcript import Message, ToolCall, Transcript
from skill_eval.models.trial import Attempt
from skill_eval.models.trial_config import TrialConfig
from skill_eval.settings import Settings
from tests.support import skill_md

TASK = """
[metadata]
default_treatments = ["GUIDED", "CONTROL"]

[validation]
test_scripts = "check.py"
"""
CHECK = """
from pathlib import Path
from scaffold.python.validation.core import check_pattern, write_test_results

passed, failed = check_pattern(Path("/workspace/greeting.txt"), "hello", "greets")
write_test_results({"passed": passed, "failed": failed})
"""
SUITE = {
    "bench/tasks/greet/task.toml": TASK,
    "bench/tasks/greet/instruction.md": "Write greeting.txt.",
    "bench/tasks/greet/environment/notes.txt": "hello",
    "bench/tasks/greet/validation/check.py": CHECK,
    "bench/treatments/mine/all.yaml": "GUIDED: {skills: [{skill: guide}]}",
    "bench/skills/benchmarks/guide/SKILL.md": skill_md(),
}
MANIFEST_HEAD = """\
apiVersion: comet.eval/v1alpha1
kind: SkillEvalManifest
metadata: {name: guide, draftHash: <current-bundle-hash>}
skill: {source: ..}
"""


def load(*paths, environ=None, **flags):
    return discover([Path(path) for path in paths], Settings(**flags), environ or {})


def messages(catalog, severity="error"):
    return [str(problem) for problem in catalog.all_problems() if problem.severity == severity]


def call(name, **input):
    return ToolCall(name=name, input=input)


def grade(check, trial_env, *calls, earlier=(), config=None, duration_s=1, **transcript):
    events = (Message(role="user", text="Go."), *calls, Message(role="assistant", text="Done."))
    attempt = Attempt(transcript=Transcript(events=events, **transcript), duration_s=duration_s)
    config = TrialConfig(prompt="Go.", **(config or {}))
    return run_checks(
        [check],
        CheckContext(attempt, lambda digest: None, config, "GUIDED", trial_env.root, trial_env, earlier),
    )[0]
