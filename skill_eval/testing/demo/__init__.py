"""A run that needs no key: the real Claude Code and the real pipeline, with a scripted model."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from skill_eval import loading, runner
from skill_eval.errors import InputError
from skill_eval.models.assertion import Criterion
from skill_eval.models.base import Problem
from skill_eval.models.suite import Catalog
from skill_eval.runner.progress import Progress
from skill_eval.settings import Settings
from skill_eval.system import environment
from skill_eval.testing import ScriptedModel
from skill_eval.testing.demo.replies import SKILL_NAME, knows_criterion, knows_prompt, script

BUNDLED_SKILL = Path(__file__).with_name(SKILL_NAME)
BUNDLED_SETTINGS = Settings(baseline=True, trials=3)

_MOST_NAMED = 5
_USE_RUN = "Use the tutorial's cases as they are written, or ask a real model with `skill-eval run`."


def run(path: Path, flags: Settings, environ: Mapping[str, str], progress: Progress) -> runner.RunOutput:
    # The scripted model has a new address each time, so nothing that was cached could be reused.
    flags = Settings(no_cache=True).over(flags)
    with ScriptedModel(script) as model:
        # None of the user's own credentials, endpoints or proxies take part.
        sealed = environment.pick(environ, "PATH LANG LC_* SYSTEMROOT COMSPEC PATHEXT") | model.environ
        catalog = loading.load([path], flags, sealed)
        if unknown := list(_find_unscripted(loading.select(catalog, flags))):
            # A made-up answer would be scored as if the skill had caused it.
            raise InputError(*unknown[:_MOST_NAMED], _USE_RUN)
        return runner.run(catalog, flags, sealed, progress, scripted=True)


def _find_unscripted(catalog: Catalog) -> Iterator[Problem]:
    for suite in catalog.suites:
        for case in suite.cases:
            criteria = [each.text for each in case.assertions if isinstance(each, Criterion)]
            unknown = [f'the criterion "{text}"' for text in criteria if not knows_criterion(text)]
            if case.user or not knows_prompt(case.prompt):
                unknown = ["this prompt"]
            if not suite.skill or suite.skill.name != SKILL_NAME:
                unknown = [f"any skill but {SKILL_NAME}"]
            if unknown and case.is_valid:
                yield Problem(source=case.source, message=f"the scripted model does not know {unknown[0]}.")
