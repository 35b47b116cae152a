"""The `auto_user` loop, as patterns for the one simulated user."""

import re
from dataclasses import dataclass

from skill_eval.formats.comet.layout import Layout
from skill_eval.formats.comet.rubric import words
from skill_eval.loading.reading import Fields, read, read_text
from skill_eval.models.config import SimulatedUser
from skill_eval.models.fields import Profile

_CONTINUE = "Please continue with the next phase of the work."
_PROMPT_FILE = "BENCH_SIMULATOR_PROMPT_FILE"
_PROFILE_TURNS: dict[Profile, int] = {"comet-workflow": 12, "authoring-skill": 8}

_DONE = (
    r"\A\s*\Z",
    r"\b(?:archived?|workflow)\s+(?:is\s+)?completed?\b",
    r"\bchange\s+(?:is\s+)?archived\b",
    r"\bnative change\b.{0,200}\barchived\b",
    r"\barchived\s+(?:at|to)\b",
    r"\bfully archived\b|\bterminal archived state\b",
    r"\bcompleted through (?:archive|all phases and archived)\b",
    r"\ball (?:5|five) phases\s+(?:are\s+)?(?:completed?|recorded)\b",
)
_NOT_DONE = (r"\bnot\s+(?:yet\s+)?(?:completed?|archived)\b", r"\bnot(?:\s+\w+){0,3}\s+archived\b")
_QUESTION_WORD = r"\b(?:how|what|which|would|could|can|should|is|are|do|does|will|where|when|who)\b"
_ASKS = (
    r"[?\uff1f]\s*\Z",
    rf"(?m)^(?>.*?{_QUESTION_WORD}).*[?\uff1f]",
    rf"\bquestion\W{{0,4}}:\W*{_QUESTION_WORD}",
    r"(?m)(?:^|[.!?]\s)[ \t*>-]{0,8}(?:(?:please\s+)?(?:confirm|choose|approve|select|provide|enter)"
    r"|(?:would|could|can) you|shall we|do you want|which (?:option|approach|name))\b",
    r"\b(?:reply|respond)\b.{0,200}\b(?:confirm|approve)",
)
_WAITING = r"unresolved|blocking|(?:need|waiting for) your (?:input|answer|decision|preference)"


@dataclass(frozen=True)
class Interaction:
    mode: str | None
    max_turns: int | None
    user: SimulatedUser

    def under(self, profile: Profile) -> SimulatedUser | None:
        """A profile's defaults fill in what the task leaves unsaid."""
        if self.mode == "none" or (self.mode is None and profile not in _PROFILE_TURNS):
            return None
        turns = self.max_turns or _PROFILE_TURNS.get(profile, self.user.max_turns)
        return self.user.model_copy(update={"max_turns": turns})


def read_interaction(fields: Fields, layout: Layout, default_mode: str | None = None) -> Interaction:
    mode = fields.get("mode", read.choice("none", "auto_user")) or default_mode
    replies = fields.get("decision_replies", words) or ()
    user = SimulatedUser(
        replies=replies,
        default_reply=_said(fields, "decision_reply"),
        # A task that scripts its answers gets no invented ones once they run out.
        persona=None if replies else "",
        instructions=_instructions(fields, layout),
        done_when=_DONE,
        not_done_when=_NOT_DONE,
        asks_when=_ASKS + _awaits(fields.get("decision_patterns", words) or ()),
        continue_prompt=_said(fields, "continue_prompt") or _CONTINUE,
        restart_marker=_said(fields, "fresh_resume_marker"),
    )
    interaction = Interaction(mode, fields.get("max_turns", read.integer(1)), user)
    fields.finish()
    return interaction


def _said(fields: Fields, name: str) -> str | None:
    return fields.get(name, read.text, "").strip() or None


def _awaits(topics: tuple[str, ...]) -> tuple[str, ...]:
    """A topic is a decision point only in a reply that also says it is waiting."""
    return (rf"(?s)\A(?=.*(?:{'|'.join(map(re.escape, topics))}))(?=.*(?:{_WAITING}))",) if topics else ()


def _instructions(fields: Fields, layout: Layout) -> str | None:
    own = _said(fields, "simulator_prompt")
    if name := layout.environ.get(_PROMPT_FILE):
        file = layout.locate(name)
        if file is None:
            fields.log.error(
                fields.node, f"{_PROMPT_FILE} names {name}, which does not exist. Mend or unset it."
            )
    else:
        file = None if own else layout.locate("simulator-instruction.md")
    if file:
        with fields.log.catching():
            return read_text(file).strip() or own
    return own
