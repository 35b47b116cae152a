"""Live progress: a line for each trial that went wrong, and a status area on a terminal or samples in a log."""

import contextlib
import math
import threading
import time
from collections import Counter
from typing import TYPE_CHECKING, Literal, Self, TextIO

from skill_eval import logs
from skill_eval.models.results import Outcome
from skill_eval.models.trial import Trial
from skill_eval.reports import figures
from skill_eval.reports.console import STYLES, open_console, printable, write_line
from skill_eval.reports.text import clip, one_line

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

_MOST_RUNNING_SHOWN = 8
_SAMPLES = 8
"""A log gets about this many lines of trials that went well, and one more after each long silence."""
_LONGEST_SILENCE_S = 60


class TerminalProgress:
    def __init__(self, stream: TextIO, unit: str = "trials", *, verbose: bool = False) -> None:
        self._stream = stream
        self._unit = unit
        self._verbose = verbose
        self._last_line_at = time.monotonic()
        self._counting = threading.Lock()
        # Apart from `_counting`, which the live area takes while it holds a lock of its own.
        self._printing = threading.RLock()
        self._planned = 0
        self._outcomes: Counter[str] = Counter()
        self._running: dict[str, float] = {}
        self._live: Live | None = None

    def __enter__(self) -> Self:
        # The status area would draw over the lines of the debug log.
        if self._stream.isatty() and not logs.is_debugging():
            from rich.live import Live

            self._live = Live(
                console=open_console(self._stream),
                get_renderable=self._status,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            with contextlib.suppress(OSError):
                self._live.stop()
            self._live = None

    def note(self, text: str) -> None:
        self._print(text)

    def planned(self, trials: int) -> None:
        with self._counting:
            self._planned += trials

    def started(self, label: str) -> None:
        with self._counting:
            self._running[label] = time.monotonic()

    def finished(self, label: str, trial: Trial, outcome: Outcome | Literal["done"]) -> None:
        self._print_outcome(label, outcome, _remark(trial))

    def ended(self, label: str, error: str | None = None) -> None:
        """For a request to the judge, which neither passes nor fails."""
        if error is None:
            self._print_outcome(label, "judged", "")
        else:
            self._print_outcome(label, "error", f": {clip(one_line(error), 200)}")

    def _print_outcome(self, label: str, outcome: str, remark: str) -> None:
        with self._printing:  # Keeps the lines in the order of their numbers.
            place = self._count(label, outcome)
            if outcome in ("failed", "error") or self._verbose or self._is_sample_due():
                self._last_line_at = time.monotonic()
                self._print(f"{place} {outcome:<6} {one_line(label)}{remark}", outcome)

    def _is_sample_due(self) -> bool:
        if self._live:
            return False
        with self._counting:
            done, planned = self._outcomes.total(), self._planned
        if done == planned or done % max(math.ceil(planned / _SAMPLES), 1) == 0:
            return True
        return time.monotonic() - self._last_line_at > _LONGEST_SILENCE_S

    def _count(self, label: str, outcome: str) -> str:
        with self._counting:
            self._running.pop(label, None)
            self._outcomes[outcome] += 1
            return f"[{self._outcomes.total():>{len(str(self._planned))}}/{self._planned}]"

    def _print(self, text: str, outcome: str | None = None) -> None:
        # A closed pipe must not stop trials that are being paid for.
        with self._printing, contextlib.suppress(OSError):
            if self._live:
                self._live.console.print(_coloured(printable(text, self._stream), outcome), soft_wrap=True)
            else:
                write_line(text, self._stream)

    def _status(self) -> "Text":
        from rich.text import Text

        with self._counting:
            running, outcomes = list(self._running.items()), self._outcomes.copy()
        tally = "".join(f", {number} {outcome}" for outcome, number in outcomes.items() if outcome != "done")
        head = "Preparing"
        if self._planned:
            head = f"{outcomes.total()} of {self._planned} {self._unit} done{tally}, {len(running)} running"
        lines = [
            f"\n  {time.monotonic() - since:4.0f} s  {printable(one_line(label), self._stream)}"
            for label, since in running[:_MOST_RUNNING_SHOWN]
        ]
        return Text.assemble((head, "bold"), ("".join(lines), "dim"), no_wrap=True, overflow="crop")


def _coloured(line: str, outcome: str | None) -> "Text":
    from rich.text import Text

    text = Text(line)
    if outcome in STYLES:
        start = line.index(outcome)
        text.stylize(STYLES[outcome], start, start + len(outcome))
    return text


def _remark(trial: Trial) -> str:
    if trial.fault:
        return f": {clip(one_line(trial.fault.message), 200)}"
    if trial.reused:
        return " (reused)"
    return f" ({figures.seconds(trial.attempt.duration_s)})" if trial.attempt else ""
