"""Finds secrets in bytes, whole or cut, in time that does not grow with the number of secrets."""

import re
import sys
from collections.abc import Iterable, Iterator

SHORTEST_FRAGMENT = 12

# Any 11 bytes in a row hold an 8-byte block that starts at a multiple of 4, so only those are looked up.
_BLOCK, _STRIDE = 8, 4
_CHUNK = 4096
_FEWEST_RANDOM_BYTES = 8
_FEWEST_DISTINCT_BYTES = 4
# What other text may hold too: the header of a JWT, plain words, small numbers and what separates them.
_PUBLIC = re.compile(
    rb"\beyJ[\w-]+\.(?=eyJ)|(?<![A-Za-z0-9])(?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14}|\d{1,3})(?![A-Za-z0-9])|[-_./:\s\"]"
)


class _Secret:
    def __init__(self, content: bytes) -> None:
        self.content = content
        # The secret with a zero for each byte that is not random.
        self._random = _PUBLIC.sub(lambda found: bytes(len(found[0])), content)
        self._is_passphrase = (
            self._count_random(0, len(content)) < _FEWEST_RANDOM_BYTES and b"/" not in content
        )

    def is_revealed_by(self, start: int, end: int) -> bool:
        """Whether this part gives much away. A key's well-known prefix or a word of a passphrase does not."""
        length = end - start
        if length == len(self.content):
            return True
        if length < SHORTEST_FRAGMENT or len(set(self.content[start:end])) < _FEWEST_DISTINCT_BYTES:
            return False
        if self._is_passphrase:
            return length >= len(self.content) * 2 / 3
        return self._count_random(start, end) >= _FEWEST_RANDOM_BYTES

    def _count_random(self, start: int, end: int) -> int:
        return end - start - self._random.count(0, start, end)


class FragmentIndex:
    def __init__(self, secrets: Iterable[bytes]) -> None:
        self._occurrences: dict[int, list[tuple[_Secret, int]]] = {}
        self._searched_whole: set[bytes] = set()
        for content in secrets:
            self._add(_Secret(content))
        self._blocks = set(self._occurrences)

    def find(self, content: bytes) -> Iterator[tuple[int, int]]:
        """The start and end of each secret and of each long fragment of one. They may overlap."""
        for whole in self._searched_whole:
            start = content.find(whole)
            while start >= 0:
                yield start, start + len(whole)
                start = content.find(whole, start + len(whole))
        # How far each secret, at each alignment with the content, has been compared.
        compared: dict[tuple[_Secret, int], int] = {}
        for chunk in range(0, len(content), _CHUNK):
            if not self._may_hold_any(content[chunk : chunk + _CHUNK + _STRIDE]):
                continue
            compared = {key: end for key, end in compared.items() if end > chunk}
            for position in range(chunk, min(chunk + _CHUNK, len(content) - _BLOCK + 1), _STRIDE):
                for secret, offset in self._occurrences.get(_block_at(content, position), ()):
                    shift = position - offset
                    if compared.get((secret, shift), 0) <= position:
                        start, end = _extend_match(secret.content, offset, content, shift)
                        compared[secret, shift] = end + shift
                        if secret.is_revealed_by(start, end):
                            yield start + shift, end + shift

    def _add(self, secret: _Secret) -> None:
        content = secret.content
        if len(content) < SHORTEST_FRAGMENT:
            self._searched_whole.add(content)
            return
        for offset in range(len(content) - _BLOCK + 1):
            # Padding such as `00000000` would match all over ordinary files.
            if len(set(content[offset : offset + _BLOCK])) <= 2:
                self._searched_whole.add(content)
            else:
                self._occurrences.setdefault(_block_at(content, offset), []).append((secret, offset))

    def _may_hold_any(self, chunk: bytes) -> bool:
        """Rules out nearly every chunk without a loop in Python."""
        for offset in range(0, _BLOCK, _STRIDE):
            whole_blocks = max(0, len(chunk) - offset) // _BLOCK * _BLOCK
            if not self._blocks.isdisjoint(memoryview(chunk)[offset : offset + whole_blocks].cast("Q")):
                return True
        return False


def _block_at(content: bytes, position: int) -> int:
    return int.from_bytes(content[position : position + _BLOCK], sys.byteorder)


def _extend_match(secret: bytes, offset: int, content: bytes, shift: int) -> tuple[int, int]:
    """The longest part of `secret` around the block at `offset` that `content` has too, `shift` further on."""
    start, end = offset, offset + _BLOCK
    while start > 0 and start + shift > 0 and secret[start - 1] == content[start - 1 + shift]:
        start -= 1
    while end < len(secret) and end + shift < len(content) and secret[end] == content[end + shift]:
        end += 1
    return start, end
