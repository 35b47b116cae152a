"""Runs an agent's program once for each turn, and follows the JSON lines that it prints."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from skill_eval.agents.base import RunControl
from skill_eval.agents.programs import log_command
from skill_eval.agents.silence import ApiWaits
from skill_eval.errors import FatalError, TransientError, TrialError
from skill_eval.models.transcript import Ending
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.clock import Clock, awake_s
from skill_eval.system.json_lines import Event, json_objects
from skill_eval.system.process import Process
from skill_eval.system.trial_environment import TrialEnvironment

_POLL_S = 0.02
_LONGEST_WAIT_S = 300


class TurnSession(ABC):
    """A turn is over once `_ending` is set, or a fault is raised."""

    title: str
    """The program's name in messages."""

    def __init__(self, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl) -> None:
        self._config = config
        self._trial_env = trial_env
        self._control = control
        self._ending: Ending | None = None
        self._waits = ApiWaits()
        self._pause: tuple[Clock, TrialError] | None = None

    @abstractmethod
    def _handle(self, event: Event) -> None:
        """Take in one line of the program's output."""

    @abstractmethod
    def _ending_at_exit(self, exit_code: int, stderr: str) -> Ending:
        """The program exited by itself, and no event has ended the turn. Raises `TrialError` for a fault."""

    @abstractmethod
    def _early_ending(self) -> Ending | None:
        """A reason to stop the program now, other than the time."""

    def _poll(self, process: Process) -> None:  # noqa: B027 (optional)
        """Take in what the program reports elsewhere than in its output."""

    def _start(self, argv: Sequence[str], env: Mapping[str, str], stdin: str) -> Process:
        log_command(argv)
        try:
            process = self._trial_env.spawn(argv, env=env)
        except OSError as error:
            raise FatalError(f"{argv[0]} could not start: {error.strerror}.") from error
        process.write(stdin)
        process.close_input()
        return process

    def _follow(self, process: Process) -> None:
        self._ending = None
        while self._ending is None:
            started = awake_s()
            was_paused = self._pause is not None
            exit_code = self._read_output(process)
            self._poll(process)
            if was_paused or self._pause:
                self._control.clock.refund(awake_s() - started)
                self._waits.restart()
            self._ending = self._ending or self._early_ending() or self._check_process(process, exit_code)

    def _stop_clock(self, longest_s: float = _LONGEST_WAIT_S, fault: TrialError | None = None) -> None:
        """The time is not the agent's, as at start-up or before a retry. After `longest_s`, `fault` is raised."""
        waited = f"{self.title} has waited {longest_s:g} s to start or to hear from the API."
        self._pause = (Clock(longest_s), fault or TransientError(waited))

    def _start_clock(self) -> None:
        self._pause = None

    def _trigger_is_known(self, loaded: Sequence[str]) -> bool:
        """Whether these loads answer all that the trial asks."""
        if self._config.triggers_only and loaded:
            return True
        skill = self._config.skill
        return self._control.stop_when_loaded and skill is not None and skill.name in loaded

    def _read_output(self, process: Process) -> int | None:
        """Handle the events that have arrived. Returns the exit code once there is no more to come."""
        with contextlib.suppress(TimeoutError):
            for event in json_objects(process.lines(Clock(_POLL_S))):
                self._handle(event)
                if self._ending:
                    return None
            return process.wait(Clock(_POLL_S))
        return None

    def _check_process(self, process: Process, exit_code: int | None) -> Ending | None:
        if exit_code is not None and exit_code < 0:
            # Whatever it printed before is not the cause.
            raise TrialError(
                f"{self.title} was ended by signal {-exit_code}. Check that the machine has memory to spare."
            )
        if exit_code is not None:
            return self._ending_at_exit(exit_code, process.stderr)
        if self._pause:
            clock, fault = self._pause
            if clock.expired:
                raise fault
        elif self._control.clock.expired:
            self._waits.raise_if_api_was_silent(self._control.clock.limit_s)
            return "timeout"
        return None
