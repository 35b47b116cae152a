"""One trial as the page shows it: verdicts, transcript and files."""

import json
import shlex
from collections.abc import Callable, Iterator

from skill_eval.models.results import TrialResult
from skill_eval.models.scorecard import Scorecard
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.models.trial import Attempt, Grade, Trial
from skill_eval.reports import figures, findings, wording
from skill_eval.reports.page import prose
from skill_eval.reports.page.excerpts import excerpt
from skill_eval.reports.page.files import Shelf
from skill_eval.reports.page.overview import View
from skill_eval.reports.text import clip, visible

_LONGEST_EVIDENCE = 8000
_Shorten = Callable[[str], str]


def describe(result: TrialResult, trial: Trial | None, shelf: Shelf, longest: int) -> View:
    attempt = trial.attempt if trial else None
    quotes = [grade.evidence for grade in result.assertions if grade.evidence]
    return {
        "facts": [*_facts(result), *(_origin(trial) if trial else [])],
        "alerts": list(_alerts(result)),
        "refusals": [visible(findings.refusal(each)) for each in result.refusals],
        "notes": list(findings.notes(result)),
        "assertions": [_assertion(grade) for grade in result.assertions],
        "scorecards": [_scorecard(grade.scorecard) for grade in result.assertions if grade.scorecard],
        "attempt": attempt and _attempt(attempt, shelf, lambda text: visible(excerpt(text, longest, quotes))),
    }


def _facts(result: TrialResult) -> Iterator[tuple[str, str]]:
    yield "Score", "none" if result.score is None else figures.share(result.score)
    yield "Time", figures.seconds(result.duration_s)
    yield "Cost", figures.dollars(result.cost_usd)
    yield "Tokens", figures.whole(result.tokens)
    if result.user_cost_usd is not None:
        yield "Simulated person", figures.dollars(result.user_cost_usd)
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
        yield "error", f"Not scored. {visible(clip(findings.error(result), _LONGEST_EVIDENCE))}"
    if result.ending in wording.ENDINGS:
        yield "failed", f"{findings.unfinished(result)}."
    if result.wrong_trigger:
        yield "failed", f"{findings.wrong_trigger(result)}."


def _assertion(grade: Grade) -> View:
    tags = [
        "" if grade.judged else "check",
        "" if grade.score is None else f"score {grade.score:.2f}",
        {0.0: "not counted", 1.0: ""}.get(grade.weight, f"weight {grade.weight:g}"),
    ]
    return {
        "text": visible(grade.text),
        "status": {True: "passed", False: "failed", None: "error"}[grade.passed],
        "tags": " · ".join(filter(None, tags)),
        "reason": visible(clip(grade.error or grade.reason, _LONGEST_EVIDENCE)),
        "evidence": visible(clip(grade.evidence, _LONGEST_EVIDENCE)),
        "doubt": "" if grade.verified else wording.UNVERIFIED,
        "parts": [("passed" if part.passed else "failed", visible(part.text)) for part in grade.parts],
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


def _attempt(attempt: Attempt, shelf: Shelf, shorten: _Shorten) -> View:
    mocks = [
        shlex.join([call.command, *call.args]) + ("" if call.matched else "  # no rule matched")
        for call in attempt.mock_calls
    ]
    return {
        "events": [
            _message(event, shorten) if isinstance(event, Message) else _call(event, shorten)
            for event in attempt.transcript.events
        ],
        "showsTools": attempt.transcript.shows_tool_calls,
        "mocks": shorten("\n".join(mocks)),
        "files": [shelf.describe(change) for change in attempt.changes],
    }


def _message(message: Message, shorten: _Shorten) -> View:
    if message.role == "user":
        return {"kind": "user", "text": shorten(message.text)}
    return {"kind": "assistant", "html": prose.from_markdown(shorten(message.text))}


def _call(call: ToolCall, shorten: _Shorten) -> View:
    inputs = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
        for name, value in call.input.items()
    }
    telling = (inputs[name] for name in ("command", "file_path", "skill", "pattern", "url") if name in inputs)
    return {
        "kind": "tool",
        "name": call.name,
        "brief": visible(next(telling, next(iter(inputs.values()), ""))[:160]),
        "quotable": not call.about_skill,  # The judge never saw the skill's own text.
        "state": "refused" if call.refused else "failed" if call.failed else "",
        "fields": [
            (name, shorten(value)) for name, value in [*inputs.items(), ("result", call.result)] if value
        ],
    }
