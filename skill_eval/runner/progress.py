"""How a run reports its progress."""

from typing import Literal, Protocol

from skill_eval.models.results import Outcome
from skill_eval.models.trial import Trial


class Progress(Protocol):
    """Is told what a run is doing, from any thread. A label looks like `tf-guide/003-tags with-skill #2`."""

    def note(self, text: str) -> None:
        """Something to know before money is spent, or while waiting."""

    def planned(self, trials: int) -> None:
        """This many more trials will run. `--trials auto` adds to them in rounds."""

    def started(self, label: str) -> None: ...

    def finished(self, label: str, trial: Trial, outcome: Outcome | Literal["done"]) -> None:
        """Also for a trial that never started, because it was reused or the run stopped.

        A scored trial of a variant that is only compared with is `done`, since its failure is no bad news.
        """


class Silent:
    def note(self, text: str) -> None:
        pass

    def planned(self, trials: int) -> None:
        pass

    def started(self, label: str) -> None:
        pass

    def finished(self, label: str, trial: Trial, outcome: Outcome | Literal["done"]) -> None:
        pass
