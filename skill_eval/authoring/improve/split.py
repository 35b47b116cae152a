"""Divides the cases into those that the search uses and those that are held out."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from skill_eval.system.files import digest_bytes

Kind = Literal["positive", "negative", "sibling"]
"""Whether a prompt should load the skill, should not, or belongs to a neighbouring skill."""

MOST_SIBLING_PROMPTS = 10
"""In the split. More would take the trials that the skill's own prompts need."""

_KINDS: tuple[Kind, ...] = ("positive", "negative", "sibling")
_SEED = "skill-eval improve"
_LEAST_SHARE = 0.4


class SplitCase(NamedTuple):
    id: str
    kind: Kind
    key: str
    """Of its prompt. Cases that share one go to the same side."""


@dataclass(frozen=True)
class Split:
    search: tuple[SplitCase, ...]
    held_out: tuple[SplitCase, ...]
    """On both sides the kinds are mixed evenly, so a small budget can take the first few."""
    other_siblings: tuple[SplitCase, ...] = ()
    """Only the winner is sent these, and the writer never hears of them."""

    @property
    def sides(self) -> dict[str, bool]:
        """By prompt key, whether it is held out."""
        return {case.key: False for case in self.search} | {case.key: True for case in self.held_out}


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())


def prompt_key(prompt: str) -> str:
    """The same for prompts that differ only in case, spacing or punctuation. It is also their random draw."""
    return digest_bytes(" ".join([_SEED, *words_of(prompt)]).encode("utf-8", "replace"))[:16]


def ids_of(cases: Sequence[SplitCase], kind: Kind | None = None) -> list[str]:
    return [case.id for case in cases if kind in (None, case.kind)]


def split_cases(cases: Sequence[SplitCase], earlier: Mapping[str, bool]) -> Split:
    """`earlier` are the sides of earlier splits, which hold. Siblings' prompts come in order of importance."""
    others = [case for case in cases if case.kind == "sibling"][MOST_SIBLING_PROMPTS:]
    cases = [case for case in cases if case not in others]
    sides = dict(earlier)
    for kind in _KINDS:
        sides |= _assign({case.key for case in cases if case.kind == kind}, sides)
    return Split(
        search=_mix([case for case in cases if not sides[case.key]]),
        held_out=_mix([case for case in cases if sides[case.key]]),
        other_siblings=tuple(others),
    )


def _assign(keys: set[str], sides: Mapping[str, bool]) -> dict[str, bool]:
    """Each new prompt goes by its own draw, unless a side would be too small. So few move when cases are added."""
    new = sorted(keys - sides.keys())
    already = sum(sides.get(key, False) for key in keys)
    drawn = already + sum(key < "8" for key in new)
    least = max(round(_LEAST_SHARE * len(keys)), min(3, len(keys) // 2))
    wanted = min(max(drawn, least), len(keys) - least) - already
    return {key: position < wanted for position, key in enumerate(new)}


def _mix(cases: Sequence[SplitCase]) -> tuple[SplitCase, ...]:
    places = {}
    for kind in _KINDS:
        alike = sorted((case for case in cases if case.kind == kind), key=lambda case: (case.key, case.id))
        for position, case in enumerate(alike):
            places[case] = position / len(alike)
    return tuple(sorted(places, key=places.__getitem__))
