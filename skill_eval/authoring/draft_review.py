"""Turns a model's draft into a case. A skill's text can steer that model, so nothing in a draft is trusted."""

import math
import posixpath
import re
from collections.abc import Sequence
from typing import Any

import regex

from skill_eval.agents import tool_rules
from skill_eval.authoring.draft_input import DraftInput
from skill_eval.authoring.drafts import Draft, DraftCheck
from skill_eval.authoring.new_cases import (
    EDIT_WORKSPACE,
    READ_WORKSPACE,
    NewCase,
    RejectedCaseError,
    find_path_problem,
)
from skill_eval.authoring.suite_lint import answers_in, split_words
from skill_eval.checks.output import OutputContains
from skill_eval.models.assertion import Criterion
from skill_eval.reports.text import start_of

TAG = "model-written"

_COPIED_WORDS = 6
"""A prompt that has this many words in a row from the rule under test gives it away."""
_MOST_REPEATS = 10_000
_PATTERN_TIMEOUT_S = 1
_SCOPED_RULE = re.compile(r"Bash\([\w./][^()*,\n]{0,200}(?::\*| \*)?\)|WebFetch\(domain:[\w.-]+\)")
_OUTSIDE_MENTION = re.compile(r"""(?<![\w.])@["']?(?:[/~\\]|[A-Za-z]:|\S{0,500}\.\.[/\\])""")


def review_draft(draft: Draft, shown: DraftInput, model: str) -> tuple[NewCase, list[str]]:
    """The case, and what was changed in it. Raises `RejectedCaseError`."""
    prompt = draft.prompt.strip()
    _check_prompt(prompt, draft, shown)
    notes: list[str] = []
    files = _review_files(draft)
    fields: dict[str, Any] = {"tags": [TAG], "prompt": prompt, "expect_skill": draft.expect_skill}
    if about := _describe_purpose(draft, shown):
        fields["notes"] = about
    if not draft.expect_skill:
        # Its whole test is that the skill stays out, for which the agent need do nothing.
        draft = draft.model_copy(update={"criteria": [], "checks": [], "allowed_tools": []})
    elif not shown.skill.model_invocable:
        fields["activation"] = "forced"

    commands = [check.value for check in draft.checks if check.type == "command" and check.value.strip()]
    criteria = _review_criteria(draft, notes)
    checks = _review_checks(draft, files, notes)
    if draft.expect_skill and not (criteria or checks or commands):
        raise RejectedCaseError("; ".join(["it has nothing to grade", *notes]))
    granted, held_grants = _review_grants(draft, shown, notes)
    fields |= {"criteria": criteria, "checks": checks, "allowed_tools": granted, "setup": []}
    fields["files"] = [{"path": path, "content": content} for path, content in files.items()]
    held_back = {
        "allowed_tools": held_grants,
        "checks": commands,
        "setup": list(filter(str.strip, draft.setup)),
    }
    mark = f"Model-written, by {model}. Review it, then remove this line and the tag."
    return NewCase(start_of(draft.name, 100), mark, fields, held_back), notes


def _check_prompt(prompt: str, draft: Draft, shown: DraftInput) -> None:
    if not prompt:
        raise RejectedCaseError("its prompt is empty")
    if re.match(r"/[\w:-]+(?:\s|$)|!", prompt):
        raise RejectedCaseError("its prompt is a command to the agent's program")
    if _OUTSIDE_MENTION.search(prompt):
        raise RejectedCaseError("its prompt attaches a file from outside the workspace")
    name = re.escape(shown.skill.name)
    if re.search(rf"(?i)(?<![\w-])(?:\${name}|{name}\W{{1,2}}skill|skill\W{{1,2}}{name})(?![\w-])", prompt):
        raise RejectedCaseError("its prompt names the skill")
    if draft.expect_skill and (copied := _find_copied_words(prompt, draft.rule)):
        raise RejectedCaseError(f'its prompt gives away the rule under test, with "{copied}"')


def _find_copied_words(prompt: str, rule: str) -> str | None:
    words, said = split_words(rule), f" {' '.join(split_words(prompt))} "
    # A short rule is given away whole, but one or two words are only a topic.
    length = max(3, min(len(words), _COPIED_WORDS))
    for start in range(len(words) - length + 1):
        phrase = " ".join(words[start : start + length])
        if f" {phrase} " in said:
            return phrase
    return None


def _describe_purpose(draft: Draft, shown: DraftInput) -> str | None:
    """Only what the skill's own text or its siblings bear out."""
    rule = " ".join(draft.rule.split())
    if draft.expect_skill and rule and rule in " ".join(shown.text.split()):
        return f'Tests the rule "{rule}"'
    if not draft.expect_skill and any(each.name == draft.sibling.strip() for each in shown.siblings):
        return f"The sibling {draft.sibling.strip()} should take this. Run with --siblings to give it the chance."
    return None


def _review_files(draft: Draft) -> dict[str, str]:
    files: dict[str, str] = {}
    for file in draft.files:
        path = _normalize(file.path)
        if problem := find_path_problem(path, list(files)):
            raise RejectedCaseError(f'its file "{start_of(file.path, 80)}" {problem}')
        files[path] = file.content
    return files


def _normalize(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/"))


def _review_criteria(draft: Draft, notes: list[str]) -> list[str]:
    criteria = []
    for text in dict.fromkeys(filter(None, map(str.strip, draft.criteria))):
        if answers_in(draft.prompt, Criterion(text=text)):
            notes.append(f'left out the criterion "{start_of(text, 80)}", since the prompt gives it away')
        else:
            criteria.append(text)
    return criteria


def _review_checks(draft: Draft, files: dict[str, str], notes: list[str]) -> list[dict[str, Any]]:
    checks: list[dict[str, Any]] = []
    for check in draft.checks:
        if check.type == "command":
            continue
        if flaw := _find_flaw(check, draft.prompt, list(files)):
            subject = start_of(check.value or check.path, 60)
            notes.append(f'left out the check {check.type} "{subject}", since {flaw}')
        else:
            checks.append({check.type: _spell_check(check)})
    return checks


def _spell_check(check: DraftCheck) -> str | dict[str, str]:
    if check.type in ("file_exists", "file_not_exists", "unchanged"):
        return check.path or check.value
    if check.type.startswith("file_"):
        return {"path": check.path, "pattern" if check.type.endswith("_matches") else "text": check.value}
    return check.value


def _find_flaw(check: DraftCheck, prompt: str, files: Sequence[str]) -> str | None:
    """Why a check would measure nothing. What is merely invalid is for the loader to find."""
    if check.type.endswith("_matches"):
        return _find_pattern_flaw(check, prompt)
    if check.type == "output_contains" and check.value.strip():
        is_given = answers_in(prompt, OutputContains.model_construct(texts=(check.value,)))
        return "the prompt gives it away" if is_given else None
    if check.type == "file_exists" and _normalize(check.path or check.value) in files:
        return "the case supplies that file"
    return None


def _find_pattern_flaw(check: DraftCheck, prompt: str) -> str | None:
    # Compiling unrolls counted repeats, which can exhaust memory.
    counts = re.findall(r"\{\s*(\d+)", check.value)
    if math.prod(max(1, int(count[:12])) for count in counts) > _MOST_REPEATS:
        return "it repeats too often to be compiled"
    try:
        pattern = regex.compile(check.value)
        if pattern.search("") and pattern.search(prompt, timeout=_PATTERN_TIMEOUT_S):
            return "it matches any text"
        for character in sorted(set(check.value[:200]) | set("a1 ")):
            pattern.search(character * 200 + "\0", timeout=_PATTERN_TIMEOUT_S)
    except TimeoutError:
        return "it takes too long to match"
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError):
        return "it is not a regular expression"
    return None


def _review_grants(draft: Draft, shown: DraftInput, notes: list[str]) -> tuple[list[str], list[str]]:
    """The grants that stay inside the workspace, and those that a person must approve."""
    granted, held_back = [READ_WORKSPACE], []
    if any(check.type.startswith("file_") and check.type != "file_not_exists" for check in draft.checks):
        granted.append(EDIT_WORKSPACE)
    for rule in map(str.strip, draft.allowed_tools):
        name, _ = tool_rules.split_rule(rule)
        if name in tool_rules.EDITORS:
            granted.append(EDIT_WORKSPACE)
        elif name in ("Read", "Glob", "Grep", "Skill", ""):
            continue  # Reading and searching the workspace is granted already.
        elif not _SCOPED_RULE.fullmatch(rule):
            notes.append(
                f'left out the grant "{start_of(rule, 60)}", which is not scoped to a program or a host'
            )
        elif rule in shown.skill.allowed_tools:  # The skill grants it to itself in any case.
            granted.append(rule)
        else:
            held_back.append(rule)
    return list(dict.fromkeys(granted)), list(dict.fromkeys(held_back))
