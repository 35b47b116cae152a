"""Drives an agent through a trial: one turn, or as many as the case's `user` keeps going."""

from collections import deque
from collections.abc import Callable, Sequence

from skill_eval.agents.base import Controls, Questions, Session
from skill_eval.domain.conditions import SimulatedUser
from skill_eval.domain.settings import Settings
from skill_eval.domain.spec import AttemptSpec
from skill_eval.domain.transcript import ConversationEnd, Message, Transcript, Usage
from skill_eval.errors import BrokenCaseError
from skill_eval.llm.base import Claude
from skill_eval.running.simulator import Simulator

CONTINUE = "Please continue."
NO_ANSWER = "I have no answer to that. Use your own judgement."

_PATTERN_TIMEOUT_S = 5


def needs_model(spec: AttemptSpec) -> bool:
    """Whether a simulated person may have to speak."""
    return spec.user is not None and spec.user.persona is not None and spec.user.default_reply is None


class Conversation:
    def __init__(
        self,
        spec: AttemptSpec,
        start: Callable[[Controls], Session],
        controls: Controls,
        claude: Claude | None,
        spend: Callable[[Usage], None],
        mask: Callable[[str], str],
    ) -> None:
        """`mask` hides secrets from the simulated person."""
        self._spec = spec
        self._start = start
        self._controls = controls
        self._sessions: list[Session] = []
        self._end: ConversationEnd | None = None
        self._replies = deque(spec.user.replies if spec.user else ())
        self._simulator: Simulator | None = None
        self._answers_left = spec.user.max_turns if spec.user else 0
        if spec.user:
            controls.answer = self._answer
            if needs_model(spec):
                assert claude
                model = spec.user_model or Settings().judge_model
                self._simulator = Simulator(spec.user, spec.prompt, claude, model, spend, mask)

    def run(self) -> None:
        self._open(self._spec.prompt)
        if not (user := self._spec.user):
            return
        turns = 1
        while not self._end and self._sessions[-1].transcript.ending == "completed":
            self._end = self._take_turn(user, may_speak=turns < user.max_turns)
            turns += 1

    @property
    def transcript(self) -> Transcript:
        """Everything so far, also after a fault."""
        if not self._sessions:
            return Transcript(events=(Message(role="user", text=self._spec.prompt),))
        whole = _joined([session.transcript for session in self._sessions])
        return whole.model_copy(update={"conversation_end": self._end})

    def _open(self, text: str) -> None:
        if self._sessions and self._controls.allowance_usd is not None:
            self._controls.allowance_usd -= self._sessions[-1].transcript.usage.cost_usd or 0
        self._sessions.append(self._start(self._controls))
        self._sessions[-1].send(text)

    def _take_turn(self, user: SimulatedUser, may_speak: bool) -> ConversationEnd | None:
        """Respond to the agent's last words, or say why the conversation is over."""
        said = self._sessions[-1].transcript.replies[-1]
        restarts = bool(user.restart_marker and user.restart_marker.casefold() in said.casefold())
        if not restarts and _holds(said, user.done_when) and not _holds(said, user.not_done_when):
            return "completion_phrase"
        asks = not restarts and (not user.asks_when or _holds(said, user.asks_when))
        if asks and not (self._replies or user.default_reply or self._simulator):
            return "replies_exhausted"
        if not may_speak:
            return "max_turns"
        text = self._reply() if asks else user.continue_prompt or CONTINUE
        if text is None:
            return "task_complete"
        (self._open if restarts else self._sessions[-1].send)(text)
        return None

    def _reply(self) -> str | None:
        if (fixed := self._fixed_reply()) is not None:
            return fixed
        assert self._simulator
        with self._controls.clock.paused():
            return self._simulator.reply(self.transcript)

    def _fixed_reply(self) -> str | None:
        assert self._spec.user
        return self._replies.popleft() if self._replies else self._spec.user.default_reply

    def _answer(self, questions: Questions) -> dict[str, str]:
        answers = [fixed for _ in questions if (fixed := self._fixed_reply()) is not None]
        # Questions asked through a tool end no turn, so they need a limit of their own.
        if len(answers) < len(questions) and self._simulator and self._answers_left:
            self._answers_left -= 1
            with self._controls.clock.paused():
                answers += self._simulator.answer(self.transcript, questions[len(answers) :])
        answers += [NO_ANSWER] * (len(questions) - len(answers))
        return {str(each.get("question", "")): text for each, text in zip(questions, answers, strict=True)}


def _holds(text: str, patterns: Sequence[str]) -> bool:
    import regex

    for pattern in patterns:
        try:
            if regex.search(pattern, text, regex.IGNORECASE, timeout=_PATTERN_TIMEOUT_S, concurrent=True):
                return True
        except (regex.error, TimeoutError) as error:
            raise BrokenCaseError(f'user: the pattern "{pattern}" broke ({error}). Simplify it.') from error
    return False


def _joined(parts: Sequence[Transcript]) -> Transcript:
    """One record of a conversation that was started afresh along the way."""
    if len(parts) == 1:
        return parts[0]
    loads = [part.skills_loaded for part in parts if part.skills_loaded is not None]
    turns = [part.turns for part in parts if part.turns is not None]
    failed_loads, listed = {}, {}
    for part in reversed(parts):
        failed_loads.update(part.failed_loads)
        listed.update(part.listed)
    return parts[-1].model_copy(
        update={
            "failed_loads": failed_loads,
            "listed": listed,
            "output_cut": any(part.output_cut for part in parts),
            "events": tuple(event for part in parts for event in part.events),
            "skills_loaded": tuple(dict.fromkeys(name for each in loads for name in each)) if loads else None,
            "turns": sum(turns) if turns else None,
            "usage": Usage.total(part.usage for part in parts),
        }
    )
