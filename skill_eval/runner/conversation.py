"""Drives an agent through a trial: one turn, or as many as the case's `user` keeps going."""

from collections import deque
from collections.abc import Callable, Sequence

from skill_eval.agents.base import Questions, RunControl, Session
from skill_eval.errors import BrokenCaseError
from skill_eval.judge.request import ModelClient
from skill_eval.models.transcript import ConversationEnd, Listed, Message, ToolCall, Transcript, Usage
from skill_eval.models.trial_config import TrialConfig
from skill_eval.models.user import SimulatedUser
from skill_eval.runner.simulator import Simulator
from skill_eval.settings import Settings

CONTINUE = "Please continue."
NO_ANSWER = "I have no answer to that. Use your own judgement."

_PATTERN_TIMEOUT_S = 5


def needs_model(config: TrialConfig) -> bool:
    """Whether a simulated user may have to speak."""
    return config.user is not None and config.user.persona is not None and config.user.default_reply is None


class Conversation:
    def __init__(
        self,
        config: TrialConfig,
        start: Callable[[RunControl], Session],
        control: RunControl,
        client: ModelClient | None,
        spend: Callable[[Usage], None],
        mask: Callable[[str], str],
    ) -> None:
        """`mask` hides secrets from the simulated user."""
        self._config = config
        self._start = start
        self._control = control
        self._sessions: list[Session] = []
        self._end: ConversationEnd | None = None
        self._replies = deque(config.user.replies if config.user else ())
        self._simulator: Simulator | None = None
        self._answers_left = config.user.max_turns if config.user else 0
        if config.user:
            control.answer = self._answer
            if needs_model(config):
                assert client
                model = config.user_model or Settings().judge_model
                self._simulator = Simulator(config.user, config.prompt, client, model, spend, mask)

    def run(self) -> None:
        self._start_session(self._config.prompt)
        if not (user := self._config.user):
            return
        turns = 1
        while not self._end and self._sessions[-1].transcript.ending == "completed":
            self._end = self._take_turn(user, may_speak=turns < user.max_turns)
            turns += 1

    @property
    def transcript(self) -> Transcript:
        """Everything so far, also after a fault."""
        if not self._sessions:
            return Transcript(events=(Message(role="user", text=self._config.prompt),))
        whole = _join_transcripts([session.transcript for session in self._sessions])
        return whole.model_copy(update={"conversation_end": self._end})

    def _start_session(self, text: str) -> None:
        if self._sessions and self._control.allowance_usd is not None:
            self._control.allowance_usd -= self._sessions[-1].transcript.usage.cost_usd or 0
        self._sessions.append(self._start(self._control))
        self._sessions[-1].send(text)

    def _take_turn(self, user: SimulatedUser, may_speak: bool) -> ConversationEnd | None:
        """Respond to the agent's last reply, or return why the conversation is over."""
        said = self._sessions[-1].transcript.replies[-1]
        restarts = bool(user.restart_marker and user.restart_marker.casefold() in said.casefold())
        if not restarts and _matches_any(said, user.done_when) and not _matches_any(said, user.not_done_when):
            return "completion_phrase"
        asks = not restarts and (not user.asks_when or _matches_any(said, user.asks_when))
        if asks and not (self._replies or user.default_reply or self._simulator):
            return "replies_exhausted"
        if not may_speak:
            return "max_turns"
        text = self._reply() if asks else (user.continue_prompt or CONTINUE)
        if text is None:
            return "task_complete"
        if restarts:
            self._start_session(text)
        else:
            self._sessions[-1].send(text)
        return None

    def _reply(self) -> str | None:
        if (fixed := self._fixed_reply()) is not None:
            return fixed
        assert self._simulator
        with self._control.clock.paused():
            return self._simulator.reply(self.transcript)

    def _fixed_reply(self) -> str | None:
        assert self._config.user
        return self._replies.popleft() if self._replies else self._config.user.default_reply

    def _answer(self, questions: Questions) -> dict[str, str]:
        answers = []
        for _ in questions:
            fixed = self._fixed_reply()
            if fixed is not None:
                answers.append(fixed)
        # Questions asked through a tool end no turn, so they need a limit of their own.
        if len(answers) < len(questions) and self._simulator and self._answers_left:
            self._answers_left -= 1
            with self._control.clock.paused():
                answers += self._simulator.answer(self.transcript, questions[len(answers) :])
        answers += [NO_ANSWER] * (len(questions) - len(answers))
        return {str(each.get("question", "")): text for each, text in zip(questions, answers, strict=True)}


def _matches_any(text: str, patterns: Sequence[str]) -> bool:
    import regex

    for pattern in patterns:
        try:
            if regex.search(pattern, text, regex.IGNORECASE, timeout=_PATTERN_TIMEOUT_S, concurrent=True):
                return True
        except (regex.error, TimeoutError) as error:
            raise BrokenCaseError(f'user: the pattern "{pattern}" broke ({error}). Simplify it.') from error
    return False


def _join_transcripts(parts: Sequence[Transcript]) -> Transcript:
    """One transcript of a conversation that was restarted."""
    if len(parts) == 1:
        return parts[0]
    events: list[Message | ToolCall] = []
    loaded: list[str] = []
    failed_loads: dict[str, str] = {}
    listed: dict[str, Listed] = {}
    for part in parts:
        events += part.events
        loaded += part.skills_loaded or ()
        # For each skill, the first session that mentions it counts.
        failed_loads = part.failed_loads | failed_loads
        listed = part.listed | listed
    shows_loads = any(part.skills_loaded is not None for part in parts)
    turns = [part.turns for part in parts if part.turns is not None]
    return parts[-1].model_copy(
        update={
            "failed_loads": failed_loads,
            "listed": listed,
            "output_cut": any(part.output_cut for part in parts),
            "events": tuple(events),
            "skills_loaded": tuple(dict.fromkeys(loaded)) if shows_loads else None,
            "turns": sum(turns) if turns else None,
            "usage": Usage.total(part.usage for part in parts),
        }
    )
