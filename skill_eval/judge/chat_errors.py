"""What an error of a chat completions server means. Servers agree on few statuses, so their words count too."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from skill_eval.agents.api_errors import UnknownModelError
from skill_eval.credentials.chat_server import ChatServer
from skill_eval.errors import FatalError, RateLimitError, TransientError, TrialError
from skill_eval.judge.request import AttachmentRefusedError
from skill_eval.system.redaction import Redactor

MORE_CONTEXT = "Give the server a longer context, or choose a --judge-model that has one."

_INVALID = (400, 413, 415, 422)
_QUOTED_CHARACTERS = 400
_NO_CREDIT = re.compile(r"insufficient_quota|current quota|billing_hard_limit|credit balance", re.I)
_BAD_KEY = re.compile(r"(invalid|incorrect|valid)[ _]api[ _]key|api key not valid", re.I)
_UNKNOWN_MODEL = re.compile(r"(valid|unknown) model|model_not_found|model .*not (found|exist)", re.I)
_TOO_LONG = re.compile(r"context[ _](length|size|window)|maximum model length|too long", re.I)
_ATTACHMENT = re.compile(r"image|multi-?modal|vision|pdf|file input|part type", re.I)
_TOKEN_LIMIT = re.compile(r"max_(completion_)?tokens|in the (completion|output)|output tokens", re.I)
_FORMAT = re.compile(
    r"response[_ ]format|schema|grammar|structured.output|(prefix|min|max)_?items|maxLength", re.I
)


@dataclass
class ServerError(Exception):
    status: int
    detail: str
    code: str = ""
    wait_s: float | None = None

    @property
    def refuses_token_limit(self) -> bool:
        return self.status in _INVALID and self._says(_TOKEN_LIMIT)

    @property
    def refuses_format(self) -> bool:
        return self.status in (*_INVALID, 500) and self._says(_FORMAT)

    def to_fault(self, server: ChatServer, attachment_kinds: Collection[str]) -> TrialError:
        # A server may repeat the key that it rejects.
        detail = " ".join(Redactor([server.key]).text(self.detail).split())[:_QUOTED_CHARACTERS]
        said = f"The server at {server.origin} answered {self.status}: {detail}".rstrip(": .")
        if self.status == 402 or self._says(_NO_CREDIT):
            return FatalError(f"{said}. Add credit to the account behind {server.key_name}.")
        if self.status in (401, 403) or self._says(_BAD_KEY):
            return FatalError(f"{said}. {'Check' if server.key else 'Set'} {server.key_name}.")
        if self.status in (429, 529):
            return RateLimitError(f"{said}. Run again later, or with fewer --jobs.", self.wait_s)
        if self._says(_TOO_LONG):
            return TrialError(f"{said}. {MORE_CONTEXT}")
        is_unknown_model = self._says(_UNKNOWN_MODEL)
        if attachment_kinds and not is_unknown_model and (self.status in _INVALID or self._says(_ATTACHMENT)):
            # Fewer servers take PDFs than images, so those go first.
            kind = "document" if "document" in attachment_kinds else "image"
            return AttachmentRefusedError(f"{said}. Choose a --judge-model that reads images and PDFs.", kind)
        if is_unknown_model or self.status in (404, 405):
            return UnknownModelError(
                f"{said}. Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1."
            )
        if self.status >= 500 or self.status in (408, 409):
            return TransientError(f"{said}. Run again; finished trials are reused.")
        return TrialError(f"{said}.")

    def _says(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(f"{self.code} {self.detail}") is not None
