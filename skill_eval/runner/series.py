"""What consecutive runs in one process share: one budget, and the attempts that they have made."""

import threading
from collections.abc import Sequence
from pathlib import Path

from skill_eval.models.trial import Trial
from skill_eval.runner.budget import Budget
from skill_eval.runner.cache import Cache, TrialCache
from skill_eval.runner.plan import Plan
from skill_eval.runner.store import Store


class RunSeries:
    """A single run is a series of its own. `--watch` keeps one for all its runs."""

    def __init__(self, private_cache: Path | None = None) -> None:
        """Under `--no-cache`, its runs share the cache in `private_cache`."""
        self._private_cache = private_cache
        self._budget: Budget | None = None
        self.trials: Sequence[Trial] = ()
        """Those of its last run."""

    @property
    def spent_usd(self) -> float:
        return self._budget.spent_usd if self._budget else 0

    def accept(self, plan: Plan, scratch: Path) -> None:
        """Is shown each plan before anything is written or spent, and may raise to stop the run."""

    def finish(self, trials: Sequence[Trial]) -> None:
        """Is told once the trials are made, before the reports are written."""
        self.trials = trials

    def open_budget(self, plan: Plan, cancelled: threading.Event) -> Budget:
        self._budget = Budget(plan.settings.max_cost, cancelled, after=self._budget)
        return self._budget

    def open_cache(self, plan: Plan, store: Store, resumed: Sequence[Trial]) -> TrialCache:
        cache = Cache(self._private_cache) if plan.settings.no_cache else Cache.open(plan.settings)
        own = []
        for trial in self.trials:
            # Another run in the same folder may have moved its files.
            if trial.attempt and all((store.blobs.folder / name).is_file() for name in trial.attempt.blobs):
                own.append(trial)
        return TrialCache(cache, resumed, settled=own)
