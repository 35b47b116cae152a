"""Looking for texts and patterns, wherever the text came from."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from pydantic import Field

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckResult
from skill_eval.english import join_names, times
from skill_eval.errors import BrokenCaseError
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Count, Pattern, character_class, some_entries
from skill_eval.system.redaction import Redactor
from skill_eval.system.text import excerpt

if TYPE_CHECKING:
    from regex import Match

PATTERN_TIME_S = 10.0


class PatternCheck(Check):
    """Looks for a regular expression."""

    one_per = "pattern"

    pattern: Pattern = Field(
        description="Look for this regular expression. A list makes one check for each entry."
    )
    ignore_case: bool = Field(False, description="Treat upper and lower case as the same.")
    count: Count | None = Field(
        None, description="Require exactly this many matches. By default, one match is enough."
    )

    def expand(self) -> tuple[Check, ...]:
        if not self.ignore_case:
            return (self,)
        pattern = "(?i)" + self.pattern.removeprefix("(?i)")
        return (self.model_copy(update={"pattern": pattern, "ignore_case": False}),)

    @classmethod
    def split(cls, node: Node) -> list[Node]:
        return [node] if character_class(node) else some_entries(node)

    def describe_match(self, subject: str) -> str:
        if self.count is None:
            return f"{subject} matches /{self.pattern}/"
        if self.count == 0:
            return f"{subject} does not match /{self.pattern}/"
        return f"{subject} matches /{self.pattern}/ {self.count} times"


def find_first(pattern: str, text: str) -> "Match[str] | None":
    return next(find_all(pattern, text), None)


def find_all(pattern: str, text: str) -> Iterator["Match[str]"]:
    """One at a time, since a long text may have millions."""
    import regex

    try:
        yield from regex.finditer(pattern, text, timeout=PATTERN_TIME_S, concurrent=True)
    except regex.error as error:
        raise BrokenCaseError(f"/{pattern}/ is not a regular expression: {error}") from error
    except TimeoutError as error:
        raise BrokenCaseError(
            f"/{pattern}/ did not finish in {PATTERN_TIME_S:g} s. Take out any repeat inside a repeat"
        ) from error


def locate(wanted: Sequence[str], text: str, redactor: Redactor, ignore_case: bool = False) -> dict[str, str]:
    """Those of `wanted` that are in `text`, each with the line that holds it."""
    found = {}
    for literal in wanted:
        pattern = ("(?i)" if ignore_case else "") + re.escape(literal)
        if match := re.search(pattern, text):
            found[literal] = excerpt(text, *match.span(), redactor)
    return found


def quoted(texts: Sequence[str]) -> str:
    return join_names(f'"{text}"' for text in texts)


def quote_all(texts: Sequence[str]) -> str:
    """For a check's label, which leaves none out."""
    return ", ".join(f'"{text}"' for text in texts)


def contains(
    subject: str, text: str, wanted: Sequence[str], redactor: Redactor, ignore_case: bool = False
) -> CheckResult:
    found = locate(wanted, text, redactor, ignore_case)
    if missing := [literal for literal in wanted if literal not in found]:
        near = locate(missing, text, redactor, ignore_case=True)
        hint = f" ({quoted(list(near))} is there in other letter case)" if near else ""
        return CheckResult(False, f"{subject} lacks {quoted(missing)}{hint}", lines(near.values()))
    return CheckResult(True, f"{subject} contains {quoted(wanted)}", lines(found.values()))


def matches(subject: str, text: str, check: PatternCheck, redactor: Redactor) -> CheckResult:
    rest = find_all(check.pattern, text)
    found = list(islice(rest, 1 if check.count is None else 3))
    quotes = lines(excerpt(text, *match.span(), redactor) for match in found)
    if not found:
        return CheckResult(check.count == 0, f"nothing in {subject} matches /{check.pattern}/")
    if check.count is None:
        return CheckResult(True, f"{subject} matches /{check.pattern}/", quotes)
    count = len(found) + sum(1 for _ in rest)
    passed = count == check.count
    expected = "" if passed else f", expected {check.count or 'no match'}"
    return CheckResult(passed, f"{subject} matches /{check.pattern}/ {times(count)}{expected}", quotes)


def lines(excerpts: Iterable[str]) -> str:
    return "\n".join(dict.fromkeys(excerpts))


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
