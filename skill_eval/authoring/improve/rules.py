"""The rules that a candidate must keep to before any trial is spent on it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from skill_eval.authoring.improve.split import prompt_key, words_of
from skill_eval.authoring.requirements_lint import INLINE_COMMAND
from skill_eval.authoring.skill_lint import lint_text
from skill_eval.authoring.skill_text import Edit, with_description, with_edits
from skill_eval.checks.files import FileContains, FileNotContains
from skill_eval.checks.output import OutputContains, OutputSet
from skill_eval.models.assertion import Criterion
from skill_eval.models.case import Case
from skill_eval.reports.text import escape_controls
from skill_eval.system.text import decode

MOST_EDITS = 4
MOST_EDITED_CHARACTERS = 2000

_SHORTEST_PASTED_TEXT = 5
_LONGEST_SHARED_RUN = 8
"""Like `_SHORTEST_PASTED_TEXT`, in words."""
_SHORTEST_ANSWER = 3
"""In characters."""


class Rules:
    """Each method gives the candidate's `SKILL.md`, or raises `ValueError` with the rule that it breaks."""

    def __init__(self, file: Path, original: str, cases: Sequence[Case], searched: Collection[str]) -> None:
        self._file = file
        self._original = original
        self._pasteable = _find_pasteable(cases, searched, original)

    def rewrite_description(self, text: str, description: str) -> str:
        description = " ".join(description.split())
        if not description:
            raise ValueError("It is empty.")
        _check_characters(description)
        if "---" in description:
            raise ValueError('It has "---", at which some agents end the frontmatter.')
        changed = with_description(text, description)
        self._check_lint(changed, is_new_description=True)
        self._check_pasting(changed)
        return changed

    def edit_body(self, text: str, edits: Sequence[Edit]) -> str:
        if not 1 <= len(edits) <= MOST_EDITS:
            raise ValueError(f"It has {len(edits)} edits, and 1 to {MOST_EDITS} are allowed.")
        for size in (sum(len(edit.old) for edit in edits), sum(len(edit.new) for edit in edits)):
            if size > MOST_EDITED_CHARACTERS:
                raise ValueError(
                    f"It edits {size:,} characters, and the limit is {MOST_EDITED_CHARACTERS:,}."
                )
        for edit in edits:
            _check_characters(edit.new.replace("\r\n", "\n"))
        changed = with_edits(text, edits)
        if _list_inline_commands(changed) != _list_inline_commands(text):
            raise ValueError(
                "It adds, changes or removes an inline command, which runs when the skill loads."
            )
        self._check_lint(changed, is_new_description=False)
        self._check_pasting(changed)
        return changed

    def _check_lint(self, text: str, *, is_new_description: bool) -> None:
        """A fault that the original has elsewhere is not the candidate's."""
        inherited = {_without_figures(message) for message in self._lint(self._original)}
        for message in self._lint(text):
            is_own = is_new_description and "description" in message.partition(".")[0]
            if is_own or _without_figures(message) not in inherited:
                raise ValueError(f"It fails the lint: {message}")

    def _lint(self, text: str) -> list[str]:
        return [message for _, message in lint_text(self._file, decode(text.encode()))]

    def _check_pasting(self, text: str) -> None:
        spaced = _spaced(words_of(text))
        for phrase, case in self._pasteable.items():
            if phrase in spaced:
                raise ValueError(f'It copies "{phrase.strip()}" from the case {case}.')


def _check_characters(text: str) -> None:
    if escape_controls(text) != text:
        raise ValueError("It has control characters or invisible ones.")


def _list_inline_commands(text: str) -> tuple[list[tuple[str, str]], int]:
    # The marks are counted too, since an agent may find a command where the pattern finds none.
    return INLINE_COMMAND.findall(text.replace("\r\n", "\n")), text.count("!`") + text.count("```!")


def _without_figures(message: str) -> str:
    return re.sub(r"^\d+", "", message)


def _find_pasteable(cases: Sequence[Case], searched: Collection[str], original: str) -> dict[str, str]:
    """The phrases that belong to one search case alone, each with its id. What several cases share is a rule."""
    prompts: dict[str, set[str]] = defaultdict(set)
    found = {}
    for case in cases:
        for phrase in _list_phrases(case):
            prompts[phrase].add(prompt_key(case.prompt))
            if case.id in searched:
                found[phrase] = case.id
    own = _spaced(words_of(original))
    return {phrase: case for phrase, case in found.items() if len(prompts[phrase]) == 1 and phrase not in own}


def _list_phrases(case: Case) -> Iterator[str]:
    texts, answers = [case.prompt], []
    if case.policy.solution:
        answers.append(case.policy.solution.output)
    for assertion in case.assertions:
        if isinstance(assertion, Criterion):
            texts += [assertion.text, assertion.context or ""]
        elif isinstance(assertion, OutputSet):
            answers += assertion.equals
        elif isinstance(assertion, OutputContains | FileContains) and not isinstance(
            assertion, FileNotContains
        ):
            answers += assertion.texts
    for text in (*texts, *answers):
        words = words_of(text)
        if len(words) >= _SHORTEST_PASTED_TEXT or (
            text in answers and len("".join(words)) >= _SHORTEST_ANSWER
        ):
            yield _spaced(words)
        for start in range(len(words) - _LONGEST_SHARED_RUN + 1):
            yield _spaced(words[start : start + _LONGEST_SHARED_RUN])


def _spaced(words: Sequence[str]) -> str:
    """With a space at each end, so that one is found in another only as whole words."""
    return f" {' '.join(words)} "
