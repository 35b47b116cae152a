"""One trial as the page shows it: verdicts, transcript and files."""

import json
import shlex
from collections.abc import Callable, Iterator

from skill_eval.models.results import TrialResult
from skill_eval.models.scorecard import Scorecard
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.models.trial import Attempt, Grade, Inputs, Trial
from skill_eval.reports import figures, findings, wording
from skill_eval.reports.page.excerpts import TranscriptBudget, excerpt
from skill_eval.reports.page.files import EmbeddedFiles
from skill_eval.reports.page.view import View
from skill_eval.reports.text import clip

_LONGEST_EVIDENCE = 8000
_Shorten = Callable[[str], str]


def describe(
    result: TrialResult, trial: Trial | None, files: EmbeddedFiles, budget: TranscriptBudget, argument: str
) -> View:
    """`argument` names the trial in a command."""
    attempt = trial.attempt if trial else None
    quotes = list(filter(None, map(_evidence, result.assertions)))
    was_judged = attempt is not None and attempt.transcript.finished
    facts = list(_facts(result))
    if trial:
        facts += _origin(trial)
    return {
        "facts": facts,
        "alerts": list(_alerts(result)),
        "refusals": [findings.describe_refusal(each) for each in result.refusals],
        "notes": list(findings.notes(result)),
        "assertions": [_assertion(grade, argument if was_judged else None) for grade in result.assertions],
        "scorecards": [_scorecard(grade.scorecard) for grade in result.assertions if grade.scorecard],
        "attempt": attempt and _attempt(attempt, files, budget, quotes),
    }


def _facts(result: TrialResult) -> Iterator[tuple[str, str]]:
    yield "Score", "none" if result.score is None else figures.share(result.score)
    yield "Time", figures.seconds(result.duration_s)
    yield "Cost", figures.dollars(result.cost_usd)
    yield "Tokens", figures.whole(result.tokens)
    if result.user_cost_usd is not None:
        yield "Simulated user", figures.dollars(result.user_cost_usd)
    if result.triggered is not None:
        yield "Skill", "triggered" if result.triggered else "not triggered"
    if result.cause:
        yield "Cause", result.cause
    if result.reused:
        yield "Attempt", "reused"


def _origin(trial: Trial) -> Iterator[tuple[str, str]]:
    transcript = trial.attempt.transcript if trial.attempt else None
    if transcript and transcript.skills_loaded is None:
        yield "Skill use", figures.UNKNOWN
    yield "Agent", ", ".join(filter(None, [trial.agent, transcript.model if transcript else None]))
    if trial.workspace:
        yield "Workspace", str(trial.workspace)


def _alerts(result: TrialResult) -> Iterator[tuple[str, str]]:
    if result.status == "error":
        yield "error", f"Not scored. {clip(findings.describe_error(result), _LONGEST_EVIDENCE)}"
    if result.ending in wording.ENDINGS:
        yield "failed", f"{findings.describe_ending(result)}."
    if result.wrong_trigger:
        yield "failed", f"{findings.describe_wrong_trigger(result)}."


def _evidence(grade: Grade) -> str:
    return grade.label.judge_evidence if grade.label else grade.evidence


def _assertion(grade: Grade, argument: str | None) -> View:
    command = f"skill-eval label {argument} {shlex.quote(grade.id)}" if argument and grade.judged else ""
    judge_said = f"The judge: {grade.label.judge_reason}" if grade.label and grade.label.judge_reason else ""
    tags = []
    if not grade.judged:
        tags.append("check")
    if grade.score is not None:
        tags.append(f"score {grade.score:.2f}")
    if grade.weight == 0:
        tags.append("not counted")
    elif grade.weight != 1:
        tags.append(f"weight {grade.weight:g}")
    return {
        "text": grade.text,
        "status": {True: "passed", False: "failed", None: "error"}[grade.passed],
        "tags": " · ".join(tags),
        "reason": clip(grade.error or grade.reason, _LONGEST_EVIDENCE),
        "evidence": clip(_evidence(grade), _LONGEST_EVIDENCE),
        "labelled": grade.label is not None,
        "judgeSaid": clip(judge_said, _LONGEST_EVIDENCE),
        "command": command,
        "doubt": "" if grade.verified else wording.UNVERIFIED,
        "parts": [("passed" if part.passed else "failed", part.text) for part in grade.parts],
    }


def _scorecard(card: Scorecard) -> View:
    def written(score: float | None) -> str:
        return "n/a" if score is None else f"{score:.2f}"

    return {
        "profile": card.profile,
        "score": written(card.weighted_score),
        "dimensions": [
            {**each.model_dump(), "weight": f"{each.weight:g}", "written": written(each.score)}
            for each in card.dimensions
        ],
    }


def _attempt(attempt: Attempt, files: EmbeddedFiles, budget: TranscriptBudget, quotes: list[str]) -> View:
    def shorten(text: str) -> str:
        return excerpt(text, budget.longest, quotes)

    inputs = attempt.inputs or Inputs()
    mocks = [
        shlex.join([call.command, *call.args]) + ("" if call.matched else "  # no rule matched")
        for call in attempt.mock_calls
    ]
    return {
        "systemPrompt": shorten(inputs.system_prompt or ""),
        "events": [
            _message(event, shorten, budget) if isinstance(event, Message) else _call(event, shorten)
            for event in attempt.transcript.events
        ],
        "showsTools": attempt.transcript.shows_tool_calls,
        "mocks": shorten("\n".join(mocks)),
        "files": [files.describe_change(change) for change in attempt.changes],
        "inputs": list(filter(None, map(files.describe_input, inputs.files))),
    }


def _message(message: Message, shorten: _Shorten, budget: TranscriptBudget) -> View:
    text = shorten(message.text)
    if message.role == "user":
        return {"kind": "user", "text": text}
    return {"kind": "assistant", "text": text, "html": budget.render(text)}


def _call(call: ToolCall, shorten: _Shorten) -> View:
    inputs = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
        for name, value in call.input.items()
    }
    state = ""
    if call.refused:
        state = "refused"
    elif call.failed:
        state = "failed"
    return {
        "kind": "tool",
        "name": call.name,
        "brief": _main_input(inputs)[:160],
        "quotable": not call.about_skill,  # The judge never saw the skill's own text.
        "state": state,
        "fields": [
            (name, shorten(value)) for name, value in [*inputs.items(), ("result", call.result)] if value
        ],
    }


def _main_input(inputs: dict[str, str]) -> str:
    """The input that says most about a call, for the line that shows while the call is folded."""
    for name in ("command", "file_path", "skill", "pattern", "url"):
        if name in inputs:
            return inputs[name]
    return next(iter(inputs.values()), "")
