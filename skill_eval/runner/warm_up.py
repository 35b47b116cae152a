"""Does slow parts of a run while it waits for something else. A run gives the same result without them."""

import contextlib
import functools
import importlib
import threading
from collections.abc import Mapping

from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.errors import SkillEvalError
from skill_eval.loading.selection import select
from skill_eval.models.suite import Catalog
from skill_eval.models.trial_config import TrialConfig
from skill_eval.settings import Settings

_TIME_TO_SPAWN_S = 0.008
"""A thread that imports hardly ever yields to another, so the lookup gets its process started first."""

_NEEDED_LATER = (
    "skill_eval.judge.grading",
    "skill_eval.reports.writing",
    "skill_eval.reports.page.markdown_html",
    "skill_eval.reports.terminal",
    "rich.console",
)


def start_model_lookup(catalog: Catalog, flags: Settings, environ: Mapping[str, str]) -> None:
    """Asks Claude Code for the first case's model while the runner is imported. Planning then has the answer."""
    suite = next((suite for suite in select(catalog, flags).suites if suite.cases), None)
    if suite is None or suite.variants:
        return
    case = suite.cases[0]
    settings = flags.over(suite.settings_for(case))
    if (case.agent_config.agent or settings.agent) == "claude-code" and not settings.agent_path:
        config = TrialConfig(prompt=case.prompt, model=case.agent_config.model or settings.model)
        lookup = threading.Thread(target=_look_up_model, args=(ClaudeCode(environ, None), config))
        lookup.start()
        lookup.join(_TIME_TO_SPAWN_S)


def _look_up_model(agent: ClaudeCode, config: TrialConfig) -> None:
    with contextlib.suppress(SkillEvalError, OSError):  # Planning meets the same error, and reports it.
        agent.model_for(config)


@functools.cache
def import_what_is_needed_later() -> None:
    """The first agents start sooner without these, and the report comes sooner if they are there by then."""
    for module in _NEEDED_LATER:
        importlib.import_module(module)
