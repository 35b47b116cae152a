import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from skill_eval.system.files import digest_bytes, write_atomically


@dataclass(frozen=True)
class Blobs:
    """Produced files, each stored once under its digest."""

    folder: Path
    redact: Callable[[bytes], bytes] = bytes

    def put(self, content: bytes) -> str:
        content = self.redact(content)
        digest = digest_bytes(content)
        if self.get(digest) is None:
            write_atomically(self.folder / digest, content)
        return digest

    def mask_text(self, text: str) -> str:
        return self.redact(text.encode("utf-8", "replace")).decode("utf-8", "replace")

    def get(self, digest: str) -> bytes | None:
        """None if it is missing or damaged."""
        try:
            content = (self.folder / digest).read_bytes() if re.fullmatch(r"[0-9a-f]{64}", digest) else b""
        except OSError:
            return None
        return content if digest_bytes(content) == digest else None
