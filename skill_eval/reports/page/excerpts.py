"""Keeps the transcripts within a budget by shortening the longest texts, and never in silence."""

from collections.abc import Iterable, Iterator, Sequence

from skill_eval.models.transcript import Message
from skill_eval.models.trial import Trial

TRANSCRIPT_BUDGET = 24_000_000
"""Characters, over the whole run."""
_LONGEST = 200_000
_SHORTEST = 400
_AROUND_QUOTE = 100


def longest_kept(trials: Iterable[Trial]) -> int:
    """The greatest length to which every text can be held with the total inside the budget."""
    lengths = sorted(_lengths(trials))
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
