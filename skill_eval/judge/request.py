"""One structured question to Claude: for the judge, the simulated person, suggestions and drafts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from skill_eval.models.transcript import Usage

T = TypeVar("T")

Block = Mapping[str, Any]
"""A content block of the Messages API: text, an image or a document."""


@dataclass(frozen=True)
class StructuredRequest(Generic[T]):
    model: str
    system: str
    content: Sequence[Block]
    schema: Mapping[str, Any]
    """The JSON Schema of the reply."""
    parse: Callable[[Any], T]
    """Turns the reply into the answer. Raises `ValueError` for one that should be asked for again."""
    max_tokens: int = 8192


class ModelClient(Protocol):
    def ask(self, question: StructuredRequest[T], spend: Callable[[Usage], None]) -> T:
        """Retries what may pass, then raises `TrialError`. `spend` hears of every reply, used or not."""


class Transport(Protocol):
    def send(self, question: StructuredRequest[Any], spend: Callable[[Usage], None]) -> Any:
        """One try: the reply as JSON data, or a `TrialError`."""
