"""A run that needs no key: a bundled skill, the real Claude Code and the real pipeline, with a scripted model."""

from collections.abc import Mapping
from pathlib import Path

from skill_eval import loading, runner
from skill_eval.runner.progress import Progress
from skill_eval.settings import Settings
from skill_eval.system import environment
from skill_eval.testing import ScriptedModel
from skill_eval.testing.demo.replies import script

SKILL = Path(__file__).with_name("tf-guide")
INTRODUCTION = (
    "This demo runs the real Claude Code on the bundled tf-guide skill, with and without it.\n"
    "The model's replies are scripted: nothing is spent, and the figures say nothing about any real model."
)


def run(out: Path, environ: Mapping[str, str], progress: Progress) -> runner.RunOutput:
    flags = Settings(out=out, baseline=True, trials=3, no_cache=True)
    with ScriptedModel(script) as model:
        # None of the user's own credentials, endpoints or proxies take part.
        sealed = environment.pick(environ, "PATH LANG LC_* SYSTEMROOT COMSPEC PATHEXT") | model.environ
        return runner.run(loading.load([SKILL], flags, sealed), flags, sealed, progress, scripted=True)
