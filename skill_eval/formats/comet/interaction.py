"""The `interaction` of a task or a manifest. Comet's `auto_user` loop becomes a simulated user's patterns."""

import re
from dataclasses import dataclass
from typing import Literal

from skill_eval.formats.comet.layout import Layout
from skill_eval.loading.documents.text import read_text
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.fields import Profile
from skill_eval.models.file_fields import Choice, Many, PositiveCount, Text, Words
from skill_eval.models.file_model import FileModel
from skill_eval.models.user import SimulatedUser

Mode = Literal["none", "auto_user"]

_CONTINUE = "Please continue with the next phase of the work."
_PROMPT_FILE = "BENCH_SIMULATOR_PROMPT_FILE"
_PROFILE_TURNS: dict[Profile, int] = {"comet-workflow": 12, "authoring-skill": 8}
"""These profiles hold a conversation, of so many turns, unless the task says otherwise."""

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


class InteractionSection(FileModel):
    mode: Choice[Mode] | None = None
    max_turns: PositiveCount | None = None
    decision_patterns: Many[Words] = ()
    decision_replies: Many[Words] = ()
    decision_reply: Text = ""
    simulator_prompt: Text = ""
    continue_prompt: Text = ""
    fresh_resume_marker: Text = ""


@dataclass(frozen=True)
class Interaction:
    mode: Mode | None
    max_turns: int | None
    user: SimulatedUser

    def user_for(self, profile: Profile) -> SimulatedUser | None:
        """None if there is no conversation. The profile's defaults fill in what the task leaves out."""
        if self.mode == "none" or (self.mode is None and profile not in _PROFILE_TURNS):
            return None
        turns = self.max_turns or _PROFILE_TURNS.get(profile, self.user.max_turns)
        return self.user.model_copy(update={"max_turns": turns})


def build_interaction(
    section: InteractionSection,
    tree: Node,
    layout: Layout,
    log: Diagnostics,
    default_mode: Mode | None = None,
) -> Interaction:
    """`tree` is the file that holds the section."""
    instructions = section.simulator_prompt.strip()
    with log.catching():
        instructions = _choose_instructions(instructions, tree.get("interaction") or tree, layout)
    user = SimulatedUser(
        replies=section.decision_replies,
        default_reply=section.decision_reply.strip() or None,
        # A task that scripts its answers gets no invented ones once they run out.
        persona=None if section.decision_replies else "",
        instructions=instructions or None,
        done_when=_DONE,
        not_done_when=_NOT_DONE,
        asks_when=_ASKS + _build_topic_patterns(section.decision_patterns),
        continue_prompt=section.continue_prompt.strip() or _CONTINUE,
        restart_marker=section.fresh_resume_marker.strip() or None,
    )
    return Interaction(section.mode or default_mode, section.max_turns, user)


def _build_topic_patterns(topics: tuple[str, ...]) -> tuple[str, ...]:
    """A topic is a decision point only in a reply that also says it is waiting."""
    if not topics:
        return ()
    any_topic = "|".join(map(re.escape, topics))
    return (rf"(?s)\A(?=.*(?:{any_topic}))(?=.*(?:{_WAITING}))",)


def _choose_instructions(own: str, node: Node, layout: Layout) -> str:
    """The file that the variable names comes first, then the task's own text, then the suite's file."""
    if name := layout.environ.get(_PROMPT_FILE):
        file = layout.locate(name)
        if file is None:
            raise node.error(f"{_PROMPT_FILE} names {name}, which does not exist. Fix or unset it.")
        return read_text(file).strip() or own
    if own:
        return own
    file = layout.locate("simulator-instruction.md")
    return read_text(file).strip() if file else ""
