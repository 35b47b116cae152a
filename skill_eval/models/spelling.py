"""Names as people type them: in any letter case, and now and then with a typo."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache

_FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "on", "1"), True),
    **dict.fromkeys(("false", "no", "n", "off", "0"), False),
}


@lru_cache(maxsize=1024)
def canonical(word: str) -> str:
    """`allowed-tools`, `allowedTools` and `Allowed Tools` are all `allowed_tools`."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-\s]+", "_", word.strip()).lower()


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` may be a typo of: one letter off, or two in a longer word."""
    word = canonical(word)
    typos = {each: _count_typos(word, canonical(each)) for each in known if abs(len(each) - len(word)) <= 3}
    best = min(typos, key=typos.__getitem__, default=None)
    if not best:
        return None
    most_typos = 2 if max(len(word), len(best)) > 6 else 1
    return best if typos[best] <= most_typos else None


@lru_cache(maxsize=8192)
def _count_typos(one: str, other: str) -> int:
    shared = sum(block.size for block in difflib.SequenceMatcher(None, one, other).get_matching_blocks())
    return max(len(one), len(other)) - shared


def parse_flag(word: str) -> bool | None:
    """True or false, for a word that may also be something else."""
    return _FLAGS.get(word.strip().lower())


def suggest(word: str, known: Iterable[str]) -> str:
    """What to write in place of an unknown word, as a sentence."""
    known = list(known)
    meant = nearest(word, known)
    return f'Did you mean "{meant}"?' if meant else f"Use one of: {', '.join(known)}."
