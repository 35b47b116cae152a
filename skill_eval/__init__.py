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
    from skill_eval.checks.base import Check
    from skill_eval.checks.context import CheckContext, CheckResult
    from skill_eval.errors import InputError, SkillEvalError
    from skill_eval.loading.format import Folder, Found
    from skill_eval.models.assertion import Criterion
    from skill_eval.models.case import Case, Variant
    from skill_eval.models.results import CaseResult, Comparison, Results, SuiteResult, TrialResult
    from skill_eval.models.suite import Catalog, Suite
    from skill_eval.settings import Settings

__all__ = [
    "Agent",
    "AgentContext",
    "Capability",
    "Case",
    "CaseResult",
    "Catalog",
    "Check",
    "CheckContext",
    "CheckResult",
    "Comparison",
    "Criterion",
    "Folder",
    "Found",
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
"""All that is public. Every other name may move."""

_MODULES = {
    "agents.base": ("Agent", "Capability"),
    "agents.context": ("AgentContext",),
    "api": ("load", "read", "run"),
    "checks.base": ("Check",),
    "checks.context": ("CheckContext", "CheckResult"),
    "errors": ("InputError", "SkillEvalError"),
    "loading.format": ("Folder", "Found"),
    "models.assertion": ("Criterion",),
    "models.case": ("Case", "Variant"),
    "models.results": ("CaseResult", "Comparison", "Results", "SuiteResult", "TrialResult"),
    "models.suite": ("Catalog", "Suite"),
    "settings": ("Settings",),
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `skill-eval --help` does not pay for them.
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
