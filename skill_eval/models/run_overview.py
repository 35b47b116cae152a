"""What is known of a stored run without reading its trials: enough to list it, and to find what failed."""

from pathlib import Path

from skill_eval.models.base import FrozenModel
from skill_eval.models.results import Outcome
from skill_eval.settings import Settings

OVERVIEW_FORMAT = 1


class SuiteOverview(FrozenModel):
    name: str
    own_name: str
    """Without the model or agent that it ran on."""
    root: Path
    triggers_only: bool = False
    cases: dict[str, Outcome | None] = {}
    """By id. It is `error` if any trial of a case that did not fail broke, and None if the run never got to it."""


class RunOverview(FrozenModel):
    """`overview.json`, which also marks the folder of an earlier run as ours."""

    format: int = OVERVIEW_FORMAT
    digest: str
    """Of its attempts, verdicts and gate. A run that only reused all of another has that one's."""
    started_at: str = ""
    interrupted: bool = False
    shard: str | None = None
    paths: tuple[Path, ...] = ()
    flags: Settings = Settings.model_construct()
    cases_found: int = 0
    trials: int = 0
    reused: int = 0
    suites: tuple[SuiteOverview, ...] = ()
    blobs: tuple[str, ...] = ()
    """The digests of the files that its trials refer to."""

    def count(self, *outcomes: Outcome) -> int:
        """Like `cases_found`, it counts a case once, however many models or agents it ran on."""
        cases: set[tuple[str, str]] = set()
        for suite in self.suites:
            cases.update(
                (suite.own_name, case) for case, outcome in suite.cases.items() if outcome in outcomes
            )
        return len(cases)
