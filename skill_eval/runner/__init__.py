"""Plans trials, makes them and stores them: the one path behind the command line, the action and the API."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skill_eval.runner.execution import run
    from skill_eval.runner.labelling import label
    from skill_eval.runner.merging import merge
    from skill_eval.runner.output import RunOutput, read_results, report
    from skill_eval.runner.regrading import regrade

__all__ = ["RunOutput", "label", "merge", "read_results", "regrade", "report", "run"]

_MODULES = {
    "RunOutput": "output",
    "label": "labelling",
    "merge": "merging",
    "read_results": "output",
    "regrade": "regrading",
    "report": "output",
    "run": "execution",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, since `validate` needs only `resolve` and would pay for all the rest.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
