"""Keeps the transcripts within a budget by shortening the longest texts, and never in silence."""

from collections.abc import Iterable, Iterator, Sequence

from skill_eval.models.transcript import Message
from skill_eval.models.trial import Trial
from skill_eval.reports.page import prose

TRANSCRIPT_BUDGET = 24_000_000
"""Characters, over the whole run."""
_LONGEST = 200_000
_SHORTEST = 400
_AROUND_QUOTE = 100


class TranscriptBudget:
    """The exact texts come first. Replies are also rendered as Markdown while there is room left."""

    def __init__(self, trials: Iterable[Trial]) -> None:
        lengths = sorted(_lengths(trials))
        self.longest = _longest_kept(lengths)
        self._left = TRANSCRIPT_BUDGET - sum(min(length, self.longest) for length in lengths)

    def render(self, reply: str) -> str | None:
        if len(reply) > self._left:
            return None
        markup = prose.from_markdown(reply)
        if len(markup) > self._left:
            return None
        self._left -= len(markup)
        return markup


def _longest_kept(lengths: Sequence[int]) -> int:
    """The greatest length to which every text can be held with the total inside the budget. `lengths` is sorted."""
    budget = TRANSCRIPT_BUDGET
    # Short texts are kept whole, and the longer ones share what is left evenly.
    for done, length in enumerate(lengths):
        even_share = budget // (len(lengths) - done)
        if length > even_share:
            return min(max(even_share, _SHORTEST), _LONGEST)
        budget -= length
    return _LONGEST


def _lengths(trials: Iterable[Trial]) -> Iterator[int]:
    for trial in trials:
        if not trial.attempt:
            continue
        if trial.attempt.inputs and trial.attempt.inputs.system_prompt:
            yield len(trial.attempt.inputs.system_prompt)
        for event in trial.attempt.transcript.events:
            texts = [event.text] if isinstance(event, Message) else [event.result, *event.input.values()]
            yield from (len(str(text)) for text in texts)


def excerpt(text: str, longest: int, quotes: Sequence[str]) -> str:
    """The start, the end, and the surroundings of each quote."""
    if len(text) <= longest:
        return text
    spans = [(0, longest // 2), (len(text) - longest // 2, len(text))]
    for quote in quotes:
        if (start := text.find(quote)) >= 0:
            spans.append((start - _AROUND_QUOTE, start + min(len(quote), longest) + _AROUND_QUOTE))
    pieces, position = [], 0
    for start, end in sorted(spans):
        if start > position > 0:
            pieces.append(
                f"\n\n[{start - position:,} characters left out here; the stored trial has them]\n\n"
            )
        pieces.append(text[max(start, position) : end])
        position = max(position, end)
    return "".join(pieces)
