"""One trial as `show` prints it: verdicts, what became of the skill, the transcript and the changed files."""

import json
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from skill_eval.agents import skill_use, tool_rules
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import CaseResult, TrialResult
from skill_eval.models.run import Run, SkillRecord
from skill_eval.models.transcript import Message, ToolCall, Transcript
from skill_eval.models.trial import Attempt, FileChange, Grade, ReadBlob, Trial, TrialId
from skill_eval.reports import figures, findings, stored_runs, wording
from skill_eval.reports.console import STYLES
from skill_eval.reports.screen import Screen
from skill_eval.reports.text import clip, one_line
from skill_eval.reports.trial_names import out_option, plain_name
from skill_eval.system.text import decode_unless_binary, diff

_MOST_STEPS = 40
_MOST_FILES = 10
_MOST_NAMED = 10
_MESSAGE_LINES = 40
_FILE_LINES = 20
_DETAIL_LINES = 6
_CHARACTERS_A_LINE = 200
_VERDICTS = {True: "passed", False: "failed", None: "error"}
_LISTED = {
    "cut": "Its description was cut short in the list of skills that the model got.",
    "name-only": "The model got only its name, and not its description.",
    "absent": "It was not in the list of skills that the model got.",
}


@dataclass(frozen=True)
class ShownTrial:
    trial: Trial
    case: CaseResult
    arguments: Mapping[TrialId, str]
    """What names each of the case's trials in a command."""
    skill: SkillRecord | None
    """The one under test, if this variant has it."""
    forced: bool
    read_blob: ReadBlob
    run: Run
    number: int | None
    """The run's, unless it is the latest."""
    out: Path
    other_failures: tuple[str, ...] | None = None
    """Where no case was named, the others that failed or broke."""

    @property
    def result(self) -> TrialResult:
        return next(each for each in self.case.trials if (each.variant, each.index) == self.trial.id[2:])


def show(shown: ShownTrial, stream: TextIO, *, verbose: bool = False) -> None:
    _Printer(shown, Screen(stream), verbose).show()


class _Printer:
    def __init__(self, shown: ShownTrial, screen: Screen, verbose: bool) -> None:
        self._shown = shown
        self._screen = screen
        self._verbose = verbose
        self._was_cut = False
        self._options = (f" --run {shown.number}" if shown.number else "") + out_option(shown.out)

    def show(self) -> None:
        shown, screen = self._shown, self._screen
        trial, result = shown.trial, shown.result
        screen.say(f"{one_line(plain_name(*trial.id))}: {result.status}", f"bold {STYLES[result.status]}")
        screen.say(one_line(", ".join(_facts(shown))), "dim")
        for sentence in _describe_run(shown):
            screen.say(sentence, "yellow")
        self._show_outcome()
        if result.assertions:
            screen.heading("Verdicts, which do not count" if result.status == "error" else "Verdicts")
        for grade in sorted(result.assertions, key=lambda grade: grade.passed is True):
            self._show_grade(grade)
        if trial.attempt:
            self._show_transcript(trial.attempt)
            self._show_files(trial.attempt)
        self._show_next_steps()

    def _show_outcome(self) -> None:
        result, screen = self._shown.result, self._screen
        if result.status == "error":
            whose = "the case" if result.cause == "task" else "the harness"
            screen.paragraph(
                [f"Not scored. This is a fault of {whose}, and says nothing about the skill."], "yellow"
            )
            screen.say(self._cut(result.error or "The trial broke.", _MESSAGE_LINES), margin="  ")
            command = f"skill-eval run --failed{out_option(self._shown.out)}"
            screen.say(f"Once the cause is gone, `{command}` runs it again.")
        sentences = []
        if result.ending in wording.ENDINGS:
            sentences.append(f"{findings.describe_ending(result)}.")
        sentences += _describe_skill(self._shown)
        sentences += map(findings.describe_refusal, result.refusals)
        sentences += findings.notes(result)
        if self._shown.trial.workspace:
            sentences.append(f"Its workspace was kept in {self._shown.trial.workspace}")
        screen.paragraph(self._cut(one_line(sentence), _DETAIL_LINES) for sentence in sentences)

    def _show_grade(self, grade: Grade) -> None:
        screen, verdict = self._screen, _VERDICTS[grade.passed]
        title = self._cut(one_line(grade.text), _DETAIL_LINES)
        screen.say(f"{verdict:<6}  {one_line(grade.id)}  {title}{_tags(grade)}", STYLES[verdict], margin="  ")
        if grade.passed and not (grade.judged or grade.scorecard or self._verbose):
            return  # The reason of a check that held only repeats it.
        margin = " " * 10
        if reason := (grade.error or grade.reason).strip():
            screen.say(self._cut(reason, _DETAIL_LINES), margin=margin)
        if grade.label and grade.label.judge_reason:
            screen.say(self._cut(f"The judge: {grade.label.judge_reason}", _DETAIL_LINES), margin=margin)
        if grade.evidence.strip():
            screen.say(self._cut(grade.evidence, _DETAIL_LINES), "dim", margin=f"{margin}| ")
        if not grade.verified:
            screen.say(f"({wording.UNVERIFIED})", "yellow", margin=margin)
        parts = sorted(grade.parts, key=lambda part: part.passed)
        lines = [f"{_VERDICTS[part.passed]}: {one_line(part.text)}" for part in parts]
        if grade.scorecard:
            for dimension in grade.scorecard.dimensions:
                score = "n/a" if dimension.score is None else f"{dimension.score:.2f}"
                lines.append(f"{dimension.name}: {score}")
        if lines:
            screen.say(self._cut("\n".join(lines), _FILE_LINES), margin=margin)

    def _show_transcript(self, attempt: Attempt) -> None:
        screen, transcript = self._screen, attempt.transcript
        screen.heading("Transcript")
        if attempt.inputs and attempt.inputs.system_prompt:
            screen.say("System prompt", "bold", margin="  ")
            screen.say(self._cut(attempt.inputs.system_prompt, _DETAIL_LINES), margin="     ")
        count, load = len(transcript.events), _find_load(self._shown)
        left_out = 0
        for step, event in enumerate(transcript.events, 1):
            if not self._verbose and _MOST_STEPS // 2 < step <= count - _MOST_STEPS // 2 and step != load:
                left_out += 1
                continue
            if left_out:
                screen.say(f"[... {pluralize(left_out, 'step')} left out ...]", "dim", margin="  ")
                self._was_cut, left_out = True, 0
            if isinstance(event, Message):
                screen.say(f"{step}. {'User' if event.role == 'user' else 'Agent'}", "bold", margin="  ")
                screen.say(self._cut(event.text, _MESSAGE_LINES), margin="     ")
            else:
                self._show_call(step, event, loads_skill=step == load)
        screen.paragraph(_describe_limits(transcript), "dim")
        mocked = [
            shlex.join([call.command, *call.args]) + ("" if call.matched else "  # no rule matched")
            for call in attempt.mock_calls
        ]
        if mocked:
            screen.heading("Calls of mocked commands")
            screen.say(self._cut("\n".join(map(one_line, mocked)), _FILE_LINES), margin="  ")

    def _show_call(self, step: int, call: ToolCall, *, loads_skill: bool) -> None:
        marks = {
            "refused": call.refused,
            "failed": call.failed and not call.refused,
            "by a subagent": call.by_subagent,
            "loads the skill": loads_skill,
        }
        remark = "".join(f", {mark}" for mark, applies in marks.items() if applies)
        title, subject = tool_rules.describe(call), tool_rules.subject(call)
        self._screen.say(one_line(f"{step}. {title}{remark}"), "bold", margin="  ")
        for name, value in call.input.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if text != subject or subject not in title:
                self._screen.say(self._cut(f"{name}: {text}", _DETAIL_LINES), margin="     ")
        if call.result.strip():
            self._screen.say(self._cut(call.result, _DETAIL_LINES), "dim", margin="     | ")

    def _show_files(self, attempt: Attempt) -> None:
        screen, changes = self._screen, attempt.changes
        screen.heading("Changed files" if changes else "Changed files: none")
        shown = changes if self._verbose else changes[:_MOST_FILES]
        for change in shown:
            screen.say(f"{change.kind} {one_line(change.path)}", "bold", margin="  ")
            content, is_quoted = _describe_change(change, self._shown.read_blob)
            if content:
                screen.say(self._cut(content, _FILE_LINES), margin="     | " if is_quoted else "     ")
        if rest := changes[len(shown) :]:
            self._was_cut = True
            screen.say(f"and {join_names([one_line(each.path) for each in rest], _MOST_NAMED)}", margin="  ")

    def _show_next_steps(self) -> None:
        shown, screen = self._shown, self._screen
        others = [each for each in shown.case.trials if each is not shown.result]
        if others:
            screen.heading("Other trials of this case")
        for each in others:
            argument = shown.arguments[TrialId(shown.trial.suite, shown.trial.case, each.variant, each.index)]
            screen.say_unwrapped(f"  {each.status:<6}  skill-eval show {argument}{self._options}")
        if shown.other_failures:
            names = [shlex.quote(one_line(name)) for name in shown.other_failures]
            most = len(names) if self._verbose else _MOST_NAMED
            screen.paragraph([f"Other cases that failed or broke: {join_names(names, most)}."])
        if self._was_cut:
            screen.paragraph(["Some of this was left out. Add --verbose to see it all."], "dim")

    def _cut(self, text: str, most_lines: int) -> str:
        """The middle goes, since commands and answers alike put what matters first or last."""
        text = text.strip("\n")
        if self._verbose:
            return text
        lines = text.splitlines()
        if len(lines) > most_lines + 1:
            tail = most_lines // 3
            gap = f"[... {len(lines) - most_lines:,} lines left out ...]"
            lines[most_lines - tail : len(lines) - tail] = [gap]
            self._was_cut = True
        whole = "\n".join(lines)
        short = clip(whole, most_lines * _CHARACTERS_A_LINE)
        self._was_cut |= short != whole
        return short


def _facts(shown: ShownTrial) -> Iterator[str]:
    result = shown.result
    yield str(shown.case.source)
    if result.score is not None:
        yield f"score {figures.share(result.score)}"
    yield " with ".join(filter(None, [shown.trial.agent, result.model]))
    if result.duration_s is not None:
        yield figures.seconds(result.duration_s)
        if not shown.run.scripted:
            yield "cost unknown" if result.cost_usd is None else figures.dollars(result.cost_usd)
    if result.reused:
        yield "reused"


def _describe_run(shown: ShownTrial) -> Iterator[str]:
    if shown.number:
        yield f"This is from an earlier run: number {shown.number}, of {stored_runs.when(shown.run.started_at)}."
    if shown.other_failures == () and shown.result.status == "passed":
        yield "No case failed or broke, so this is the first trial."
    if shown.run.interrupted:
        yield "The run was interrupted, or is still going."
    if shown.run.scripted:
        yield wording.SCRIPTED


def _describe_skill(shown: ShownTrial) -> Iterator[str]:
    trial, result = shown.trial, shown.result
    if trial.attempt is None:
        return
    transcript = trial.attempt.transcript
    own = _names_of_skill(shown)
    if shown.forced:
        yield "The skill was loaded for the agent, since activation is forced."
    elif transcript.skills_loaded is None:
        yield "This agent does not show whether it loaded the skill."
    elif trial.triggered is None and shown.skill is None:
        yield "The skill was not installed in this variant."
    elif trial.triggered:
        step = _find_load(shown)
        yield f"The skill was loaded{f' at step {step}' if step else ''}.{_expectation(trial)}"
    elif transcript.failed_loads or result.status == "error" or not transcript.finished:
        yield "The skill was not loaded."
    else:
        listed = next((transcript.listed[name] for name in own if name in transcript.listed), "whole")
        was_offered = listed != "absent" and (shown.skill is None or shown.skill.model_invocable)
        opening = (
            "The agent declined the skill: it never loaded it" if was_offered else "The skill was not loaded"
        )
        yield f"{opening}.{_expectation(trial)} {_LISTED.get(listed, '')}".rstrip()
    if others := [name for name in transcript.skills_loaded or () if name.rpartition(":")[2] not in own]:
        yield f"Other skills that were loaded: {join_names(others)}."
    for name, cause in transcript.failed_loads.items():
        yield f"The agent chose {name}, which did not load: {cause}"


def _expectation(trial: Trial) -> str:
    if trial.expected_trigger is None:
        return ""
    if trial.expected_trigger == trial.triggered:
        return "" if trial.triggered else " This case expects that."
    expected = "to be" if trial.expected_trigger else "not to be"
    return f" This case expects it {expected} loaded, so the trial gets no credit."


def _names_of_skill(shown: ShownTrial) -> set[str]:
    names = {shown.skill.name, shown.skill.alias} if shown.skill else set()
    return {part for name in filter(None, names) for part in (name, name.rpartition(":")[2])}


def _find_load(shown: ShownTrial) -> int | None:
    """The step, counted from 1. None if no tool call loaded it, as with a slash command."""
    attempt, names = shown.trial.attempt, _names_of_skill(shown)
    if attempt is None or not shown.trial.triggered:
        return None
    for step, event in enumerate(attempt.transcript.events, 1):
        if isinstance(event, ToolCall) and names.intersection(skill_use.names_loaded(event)):
            return step
    return None


def _describe_limits(transcript: Transcript) -> Iterator[str]:
    if transcript.ending in ("skill_loaded", "no_skill_loaded"):
        yield "The agent was stopped here, since only its choice of skill was in question."
    if not transcript.shows_tool_calls:
        yield "This agent does not report its tool calls."
    if transcript.output_cut:
        yield "Part of the agent's output was too long to be stored."


def _tags(grade: Grade) -> str:
    tags = []
    if grade.score is not None:
        tags.append(f"score {grade.score:.2f}")
    if grade.weight != 1:
        tags.append(f"weight {grade.weight:g}" if grade.weight else "not counted")
    return f" ({', '.join(tags)})" if tags else ""


def _describe_change(change: FileChange, read_blob: ReadBlob) -> tuple[str, bool]:
    """The new content or a diff, with True, or a sentence in its place."""
    if change.kind == "removed":
        return "", False
    if change.link is not None:
        return f"A link to {one_line(change.link)}, which was not followed.", False
    if change.blob is None:
        return f"The content was not kept{f': {change.not_kept}' if change.not_kept else ''}.", False
    content = read_blob(change.blob)
    if content is None:
        return "The content is no longer stored.", False
    text = decode_unless_binary(content)
    if text is None:
        return f"A binary file of {pluralize(len(content), 'byte')}. The report has it.", False
    earlier = read_blob(change.before) if change.before else None
    before = None if earlier is None else decode_unless_binary(earlier)
    hunks = None if before is None else diff(before, text)
    return "\n".join(hunks) if hunks else text, True
