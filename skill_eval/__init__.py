"""Test Agent Skills against the real agent CLI.

>>> results = skill_eval.run("skills/tf-guide", baseline=True, trials=4)
>>> results.suites[0].comparisons[0].verdict
'better'
"""

import importlib
from typing import TYPE_CHECKING, Any

from skill_eval.version import __version__

if TYPE_CHECKING:
    from skill_eval.agents.base import Agent, Capability
    from skill_eval.agents.context import AgentContext
    from skill_eval.api import load, read, run
    from skill_eval.errors import InputError, SkillEvalError
    from skill_eval.models.results import CaseResult, Comparison, Results, SuiteResult, TrialResult
    from skill_eval.models.suite import Case, Catalog, Suite, Variant
    from skill_eval.settings import Settings

__all__ = [
    "Agent",
    "AgentContext",
    "Capability",
    "Case",
    "CaseResult",
    "Catalog",
    "Comparison",
    "InputError",
    "Results",
    "Settings",
    "SkillEvalError",
    "Suite",
    "SuiteResult",
    "TrialResult",
    "Variant",
    "__version__",
    "load",
    "read",
    "run",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `skill-eval --help` does not pay for them.
    for module in (
        ("errors", "models.suite", "models.results", "agents.context", "api") if name in __all__ else ()
    ):
        if (found := getattr(importlib.import_module(f"{__name__}.{module}"), name, None)) is not None:
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
