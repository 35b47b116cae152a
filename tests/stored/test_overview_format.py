"""The overview of an earlier run, as the first version to keep such runs wrote it."""

import shutil
from pathlib import Path

from skill_eval.runner.earlier_runs import list_earlier_runs

STORED = Path(__file__).parent


def test_an_earlier_run_of_format_1_is_listed(here):
    folder = shutil.copytree(STORED / "format-2/out", here / "earlier-runs/7")
    shutil.copy(STORED / "overview-1/overview.json", folder)
    (run,) = list_earlier_runs(here)
    assert (run.number, run.overview.flags.base_ref) == (7, "main")
    assert run.overview.suites[0].cases == {"a": "failed"}
