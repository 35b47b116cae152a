"""The record of a trial as the judge gets it: blind to the variant, delimited, and within a budget."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.judge.attachments import Attachments, UnreadFile
from skill_eval.judge.blinding import blinded
from skill_eval.judge.request import Block
from skill_eval.judge.truncation import BUDGET_CHARACTERS, Priority, Section, fit
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.system.redaction import Redactor

_CRITERION_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}criterion\b)", re.IGNORECASE)
_WORTH_A_POINTER = 200
_CUT_OUTPUT = UnreadFile("the agent's output", "too long to show whole")
_CUT_OUTPUT_NOTE = "The middle of the agent's output is left out. Treat it like a part left out of a file."


@dataclass(frozen=True)
class JudgeInput:
    blocks: Sequence[Block]
    unread: Sequence[UnreadFile]
    notes: tuple[str, ...]
    quotable: str
    output_cut: bool
    """Part of what the agent said is missing, so the record cannot show that it did not say something."""

    def holds(self, quote: str) -> bool:
        return _squeeze(quote) in self.quotable


def defuse(text: str) -> str:
    """Changes nothing but a forged criterion tag and half a surrogate pair, which no request can carry."""
    return _CRITERION_TAG.sub("&lt;", text).encode("utf-8", "replace").decode("utf-8")


def build_judge_input(evidence: CheckContext, wanted: str) -> JudgeInput:
    """Files that the text `wanted` names are the last to be left out."""
    exhibits = Attachments(evidence, wanted)
    file_texts = {entry.path: entry.text for entry in exhibits.entries if entry.path}
    entries = [*_run_entries(evidence, file_texts), *exhibits.entries]
    for entry in entries:
        entry.title, entry.text = evidence.redactor.text(entry.title), evidence.redactor.text(entry.text)
    fit(entries, BUDGET_CHARACTERS)
    cut = [entry for entry in entries if entry.limit is not None]
    unread = list(exhibits.unread)
    output_cut = evidence.output_cut or any(entry.title == "agent" for entry in cut)
    if output_cut:
        entries.append(Section("note", _CUT_OUTPUT_NOTE, Priority.MESSAGE))
        unread.append(_CUT_OUTPUT)
    cut_files = dict.fromkeys(entry.path for entry in cut if entry.path)
    return JudgeInput(
        blocks=list(_blocks(entries, evidence.redactor)),
        unread=[*unread, *(UnreadFile(path, "too long to show whole") for path in cut_files)],
        notes=(*_shortening_note(cut), *exhibits.notes),
        quotable="\0".join(
            _squeeze(text) for e in entries for text in (e.title, e.show(evidence.redactor), e.attached_text)
        ),
        output_cut=output_cut,
    )


def _run_entries(evidence: CheckContext, file_texts: Mapping[str, str]) -> Iterator[Section]:
    attempt = evidence.attempt
    for event in attempt.transcript.events:
        if isinstance(event, Message):
            yield Section("user" if event.role == "user" else "agent", event.text, Priority.MESSAGE)
        elif call := blinded(event, evidence.spec):
            yield Section(f"tool call: {call.name}", _arguments(call, file_texts), Priority.FILE_OR_CALL)
            outcome = "refused" if call.refused else "failed" if call.failed else "result"
            yield Section(f"tool {outcome}: {call.name}", call.result, Priority.TOOL_RESULT)
    if not attempt.transcript.shows_tool_calls:
        yield Section("note", "This agent does not show its tool calls.", Priority.MESSAGE)
    if attempt.mock_calls:
        calls = "\n".join(" ".join((call.command, *call.args)) for call in attempt.mock_calls)
        yield Section("calls that reached stand-in commands", calls, Priority.FILE_OR_CALL)


def _arguments(call: ToolCall, file_texts: Mapping[str, str]) -> str:
    """Texts stand as written and not as JSON, so that code can be read and quoted."""
    arguments = dict(call.input)
    written = file_texts.get(str(arguments.get("file_path")), "")
    # Otherwise every written file would be paid for twice.
    if len(written) > _WORTH_A_POINTER and arguments.get("content") == written:
        arguments["content"] = "(the text of this file, as shown below)"
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments.items()
    )


def _blocks(entries: Sequence[Section], redactor: Redactor) -> Iterator[Block]:
    # No text can hold its own digest, so none can close the tag, and nothing needs escaping.
    everything = defuse("".join(entry.title + entry.text for entry in entries))
    tag = f"data-{hashlib.sha256(everything.encode()).hexdigest()[:12]}"
    pending = ["The record of the run:"]
    for entry in entries:
        title = json.dumps(entry.title, ensure_ascii=False)
        pending.append(defuse(f"<{tag} is={title}>\n{entry.show(redactor)}\n</{tag}>"))
        if entry.attachment:
            yield {"type": "text", "text": "\n".join(pending)}
            yield entry.attachment
            pending = []
    if pending:
        yield {"type": "text", "text": "\n".join(pending)}


def _shortening_note(cut: Sequence[Section]) -> Iterator[str]:
    if cut:
        lost = sum(len(entry.text) - entry.length for entry in cut)
        yield (
            f"The judge's record was over its budget of {BUDGET_CHARACTERS:,} characters, so it was shortened: "
            f"{lost:,} were left out of the middle of {join_names(f'[{entry.title}]' for entry in cut)}."
        )


def _squeeze(text: str) -> str:
    """A quote may differ from the record in white space, and in whether a tag was defused."""
    return "".join(defuse(text).split())
