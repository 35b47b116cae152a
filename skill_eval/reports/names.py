"""What reports call a case and a variant."""

import re
from dataclasses import dataclass
from typing import Self

from skill_eval.models.results import CaseResult, Results, SuiteResult
from skill_eval.models.suite import BASE, WITH_SKILL, WITHOUT_SKILL
from skill_eval.reports.text import one_line, start_of

_LONGEST_TITLE = 60
_LONGEST_PROMPT = 40
_NUMBERED = re.compile(r"(?:^|[\W_])\d+$")
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BUILT_IN_VARIANT = re.compile(rf"(?<![\w/-])(?:{WITH_SKILL}|{WITHOUT_SKILL}|{BASE})(?![\w/-])")


def case_title(case_id: str, name: str, prompt: str) -> str:
    """What an id leaves unsaid: the case's own name, or the quoted start of a numbered case's prompt."""
    if name != case_id and name.strip():
        return f"({start_of(name, _LONGEST_TITLE)})"
    if _NUMBERED.search(case_id) and prompt.strip():
        return f'"{start_of(prompt, _LONGEST_PROMPT)}"'
    return ""


def case_label(case: CaseResult) -> str:
    """Such as `2 "Add restaurants to my route map..."`, for where the suite goes without saying."""
    return f"{case.id} {case_title(case.id, case.name, case.prompt)}".rstrip()


def full_case_label(suite: SuiteResult, case: CaseResult) -> str:
    return f"{suite.name}/{case_label(case)}"


@dataclass(frozen=True)
class VariantNames:
    """Plain words for the built-in variants. One that an author named keeps its name."""

    pull_request: bool = False
    base_branch: str = ""
    """What to call a base that the run knows only as a commit."""

    @classmethod
    def for_action(cls, results: Results, *, pull_request: bool) -> Self:
        """The action gives the runner a commit for the base. Its name is known from the comparison of the evals."""
        evals = results.eval_changes
        if evals and all(suite.base_ref in (None, evals.commit) for suite in results.suites):
            return cls(pull_request, evals.base_ref)
        return cls(pull_request)

    @property
    def change(self) -> str:
        return "this PR" if self.pull_request else "this change"

    @property
    def branch(self) -> str:
        """For a sentence that already has the word "changed"."""
        return "this PR" if self.pull_request else "this branch"

    def of(self, variant: str, suite: SuiteResult) -> str:
        """Such as `main`, `this PR`, `with skill` or `no skill`."""
        if variant == WITHOUT_SKILL:
            return "no skill"
        if variant == WITH_SKILL:
            return self.change if suite.base_ref else "with skill"
        if variant == BASE and suite.base_ref:
            name = suite.base_ref
            if _COMMIT.fullmatch(name):
                name = self.base_branch or name
            return name[:7] if _COMMIT.fullmatch(name) else name
        return variant

    def in_sentence(self, variant: str, suite: SuiteResult) -> str:
        return "the skill" if variant == WITH_SKILL and not suite.base_ref else self.of(variant, suite)

    def place(self, suite: SuiteResult, case: CaseResult, variant: str | None) -> str:
        """`SUITE/CASE`, and the variant if one is given."""
        under = f" under {self.in_sentence(variant, suite)}" if variant else ""
        return f"{suite.name}/{case.id}{under}"

    def reword(self, sentences: str, suite: SuiteResult) -> str:
        """Sentences of `results.json`, which name variants by their ids, with the plain names instead."""
        variants = {variant.name for variant in suite.variants}
        case_words = {word for case in suite.cases for word in _BUILT_IN_VARIANT.findall(case.id)}

        def plain(found: re.Match[str]) -> str:
            if found[0] not in variants or found[0] in case_words:
                return found[0]
            name = self.in_sentence(found[0], suite)
            starts_sentence = found.start() == 0 or sentences.endswith(". ", 0, found.start())
            return capitalize(name) if starts_sentence and found[0] != BASE else name

        return one_line(_BUILT_IN_VARIANT.sub(plain, sentences))


LOCAL = VariantNames()
"""For a report that is not about a pull request."""


def capitalize(words: str) -> str:
    """Unlike `str.capitalize`, it leaves "PR" alone."""
    return words[:1].upper() + words[1:]
