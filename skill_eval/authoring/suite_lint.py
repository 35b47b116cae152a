"""Finds what makes a valid suite a weak test. Each rule would rather miss a fault than raise a false alarm."""

import difflib
import os
import re
from collections.abc import Iterator

from skill_eval.agents import tool_rules
from skill_eval.authoring.starters import MISSING_CRITERION, is_placeholder
from skill_eval.judge.skill_criteria import SkillUnderTest
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.base import Problem, Source
from skill_eval.models.case import Case
from skill_eval.models.document import source
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite

FEWEST_CASES = 3

_ONLY_WHEN_GRANTED = ("Glob", "Grep")
_TOOLS = (
    *"""Agent AskUserQuestion Bash CronCreate CronDelete CronList Edit EnterPlanMode EnterWorktree ExitPlanMode
    ExitWorktree ListAgents ListMcpResourcesTool LSP Monitor NotebookEdit Read ReadMcpResourceTool ReportFindings
    ScheduleWakeup SendMessage Skill TaskCreate TaskGet TaskList TaskStop TaskUpdate TodoWrite ToolSearch
    WebFetch WebSearch Workflow Write""".split(),  # noqa: SIM905
    *_ONLY_WHEN_GRANTED,
)
"""Every tool that Claude Code may have. Only a run shows which of them a trial had."""

_WORD = re.compile(r"\w+")
_PRAISE = frozenset(
    """acceptable accurate accurately adequate appropriate appropriately best better clean clear clearly
    complete comprehensive correct correctly decent excellent expected fine good great helpful high intended
    nice ok okay professional proper properly quality reasonable relevant right satisfactory sense sensible
    successful successfully thorough useful valid well works""".split()  # noqa: SIM905
)
_FILLER = frozenset(
    """a agent an and answer answers are as be claude code content do does done enough everything explanation
    follow follows formatted generally generated gives handles has in is it its job look looks make makes
    model must of or organized output overall practices produces provides question reply request responds
    response result results seems should skill solution structured task the thing things this to user very
    was well with work written""".split()  # noqa: SIM905
)
_CLAIM = re.compile(
    r"(?:(?:the )?(?:response|output|answer|reply|agent) )?(?:should |must )?"
    r"(?:says?|states?|answers?|concludes?|reports?|identif(?:y|ies)|explains?|mentions?|contains?|is)(?: that)? (.+)"
)


def lint_untested(skill: Skill) -> Iterator[Problem]:
    if skill.path:
        place = source(skill.path)
        yield _warning(place, f'this skill has no evals. Start them with "skill-eval init {place}".')


def lint_suite(suite: Suite, *, whole: bool) -> Iterator[Problem]:
    """With `whole` false only some of the suite's files were loaded, so its size and balance are unknown."""
    if whole and all(case.is_valid for case in suite.cases):
        for message in _lint_coverage(suite):
            yield _warning(source(suite.root), message)
    skill = SkillUnderTest(suite.skill, suite)
    for case in suite.cases:
        yield from _lint_case(case)
        yield from _lint_tool_names(suite, case)
        yield from _lint_skill_files(skill, case)


def _warning(place: Source, message: str) -> Problem:
    return Problem(source=place, message=message, severity="warning")


def _lint_coverage(suite: Suite) -> Iterator[str]:
    if 0 < len(suite.cases) < FEWEST_CASES:
        yield (
            f'too few cases: "{suite.name}" has {len(suite.cases)}. '
            f"Write at least {FEWEST_CASES}: the usual path, an edge case and an error."
        )
    if _tests_triggering(suite) and not any(case.is_negative for case in suite.cases):
        yield (
            f'"{suite.name}" has no negative case, so a skill that always triggers would pass. '
            'Add a prompt that it should leave alone, with "expect_skill: false".'
        )


def _tests_triggering(suite: Suite) -> bool:
    if not (suite.skill and suite.skill.model_invocable):
        return False
    return any(
        case.expect_skill and (case.policy.activation or suite.settings_for(case).activation) == "natural"
        for case in suite.cases
    )


def _lint_case(case: Case) -> Iterator[Problem]:
    if is_placeholder(case):
        fix = "Replace it with a request that a user would type."
        yield _warning(case.source, f'the prompt is still the placeholder that "init" wrote. {fix}')
    if case.agent_config.permission_mode == "bypassPermissions":
        fix = "Grant what it needs in allowed_tools."
        yield _warning(case.source, f"bypassPermissions lets the agent run anything. {fix}")
    for assertion in case.assertions:
        message = _lint_placeholder(assertion) or _lint_vagueness(assertion)
        if message := message or _lint_answer_in_prompt(assertion, case):
            yield _warning(Source(file=case.source.file, line=assertion.line or case.source.line), message)


def _lint_tool_names(suite: Suite, case: Case) -> Iterator[Problem]:
    """A check on a tool that the agent does not have always passes, or always fails."""
    checks = [check for check in case.assertions if check.tool_names]
    if not checks:
        return
    settings = suite.settings_for(case)
    if (case.agent_config.agent or settings.agent) != "claude-code":
        return
    rules = [
        *(case.agent_config.allowed_tools or settings.allowed_tools),
        *(case.agent_config.only_tools or ()),
    ]
    if suite.skill:
        rules += suite.skill.allowed_tools
    for variant in suite.variants:
        rules += variant.agent_config.allowed_tools or ()
    granted = {tool_rules.split_rule(rule)[0] for rule in rules}
    for check in checks:
        for name in check.tool_names:
            place = Source(file=case.source.file, line=check.line or case.source.line)
            if name in _ONLY_WHEN_GRANTED and name not in granted:
                yield _warning(
                    place, f"Claude Code has {name} only when it is granted. Add it to allowed_tools."
                )
            elif not (name.startswith("mcp__") or any(tool_rules.covers_tool(name, tool) for tool in _TOOLS)):
                meant = difflib.get_close_matches(name.title(), _TOOLS, n=1, cutoff=0.7)
                fix = f'Did you mean "{meant[0]}"?' if meant else "Check another tool, or remove the check."
                yield _warning(place, f'Claude Code has no tool "{name}", so this check tests nothing. {fix}')


def _lint_skill_files(skill: SkillUnderTest, case: Case) -> Iterator[Problem]:
    """A criterion about a file that the skill lacks always fails, or always passes."""
    if not (skill.skill and skill.skill.path):
        return
    for criterion in case.assertions:
        if not isinstance(criterion, Criterion):
            continue
        missing = skill.missing_files(criterion.text)
        if not (missing and skill.is_subject_of(criterion)):
            continue
        place = Source(file=case.source.file, line=criterion.line or case.source.line)
        for name in missing:
            if _is_input(name, case):
                continue
            if meant := difflib.get_close_matches(name, skill.files, n=1, cutoff=0.8):
                fix = f'Did you mean "{meant[0]}"?'
            else:
                fix = 'Correct the name, or add "about_skill: false" if the file is not the skill\'s.'
            yield _warning(place, f'the criterion names "{name}", and the skill has no such file. {fix}')


def _is_input(name: str, case: Case) -> bool:
    fixture = case.workspace.fixture
    in_fixture = fixture is not None and os.path.exists(fixture / name)  # noqa: PTH110 (never raises)
    return in_fixture or any(file.path == name for file in case.workspace.files)


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _lint_placeholder(assertion: Assertion) -> str | None:
    if isinstance(assertion, Criterion) and assertion.text == MISSING_CRITERION:
        return 'the criterion is still the placeholder that "init" wrote. Say what the agent must do.'
    return None


def _lint_vagueness(assertion: Assertion) -> str | None:
    """A criterion is vague if it has praise, and no word that names something to look for."""
    if isinstance(assertion, Criterion) and not assertion.context:
        words = set(split_words(assertion.text))
        if words & _PRAISE and not words - _PRAISE - _FILLER:
            return f'"{assertion.text}" is too vague to verify. Say what the answer must contain or do.'
    return None


def _lint_answer_in_prompt(assertion: Assertion, case: Case) -> str | None:
    answers = () if case.is_negative else answers_in(case.prompt, assertion)
    if not answers:
        return None
    quoted = ", ".join(f'"{answer}"' for answer in answers)
    return (
        f"the prompt gives away the answer: it holds {quoted}, so repeating it would pass. "
        "Take that out of the prompt, or assert what only the skill can supply."
    )


def answers_in(prompt: str, assertion: Assertion) -> tuple[str, ...]:
    """What the assertion looks for, if that is plain text and the prompt contains all of it."""
    answers = assertion.expected_texts
    if isinstance(assertion, Criterion):
        claim = _CLAIM.fullmatch(" ".join(split_words(assertion.text)))
        if claim:
            answers = (claim[1],)
            prompt = " ".join(split_words(prompt))  # Like the claim, without case or punctuation.
    return answers if all(_contains_phrase(prompt, answer) for answer in answers) else ()


def _contains_phrase(prompt: str, answer: str) -> bool:
    return answer in prompt and bool(re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", prompt))
