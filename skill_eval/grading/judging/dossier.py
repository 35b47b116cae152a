"""The record of a trial as the judge gets it: blind to the variant, delimited, and within a budget."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from skill_eval.domain.transcript import Message, ToolCall
from skill_eval.domain.words import listed
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.judging.blinding import blinded
from skill_eval.grading.judging.entries import BUDGET_CHARACTERS, Entry, Rank, fit
from skill_eval.grading.judging.exhibits import Exhibits, Unread
from skill_eval.llm.base import Block
from skill_eval.system.secrets import Redactor

_CRITERION_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}criterion\b)", re.IGNORECASE)
_WORTH_A_POINTER = 200
_CUT_OUTPUT = Unread("the agent's output", "too long to show whole")
_CUT_OUTPUT_NOTE = "The middle of the agent's output is left out. Treat it like a part left out of a file."


@dataclass(frozen=True)
class Dossier:
    blocks: Sequence[Block]
    unread: Sequence[Unread]
    notes: tuple[str, ...]
    quotable: str
    output_cut: bool
    """Part of what the agent said is missing, so the record cannot show that it did not say something."""

    def holds(self, quote: str) -> bool:
        return _squeeze(quote) in self.quotable


def defuse(text: str) -> str:
    """Changes nothing but a forged criterion tag and half a surrogate pair, which no request can carry."""
    return _CRITERION_TAG.sub("&lt;", text).encode("utf-8", "replace").decode("utf-8")


def compile_dossier(evidence: Evidence, wanted: str) -> Dossier:
    """Files that the text `wanted` names are the last to be left out."""
    exhibits = Exhibits(evidence, wanted)
    file_texts = {entry.path: entry.text for entry in exhibits.entries if entry.path}
    entries = [*_run_entries(evidence, file_texts), *exhibits.entries]
    for entry in entries:
        entry.title, entry.text = evidence.redactor.text(entry.title), evidence.redactor.text(entry.text)
    fit(entries, BUDGET_CHARACTERS)
    cut = [entry for entry in entries if entry.limit is not None]
    unread = list(exhibits.unread)
    output_cut = evidence.output_cut or any(entry.title == "agent" for entry in cut)
    if output_cut:
        entries.append(Entry("note", _CUT_OUTPUT_NOTE, Rank.MESSAGE))
        unread.append(_CUT_OUTPUT)
    cut_files = dict.fromkeys(entry.path for entry in cut if entry.path)
    return Dossier(
        blocks=list(_blocks(entries, evidence.redactor)),
        unread=[*unread, *(Unread(path, "too long to show whole") for path in cut_files)],
        notes=(*_shortening_note(cut), *exhibits.notes),
        quotable="\0".join(
            _squeeze(text) for e in entries for text in (e.title, e.show(evidence.redactor), e.attached_text)
        ),
        output_cut=output_cut,
    )


def _run_entries(evidence: Evidence, file_texts: Mapping[str, str]) -> Iterator[Entry]:
    attempt = evidence.attempt
    for event in attempt.transcript.events:
        if isinstance(event, Message):
            yield Entry("user" if event.role == "user" else "agent", event.text, Rank.MESSAGE)
        elif call := blinded(event, evidence.spec):
            yield Entry(f"tool call: {call.name}", _arguments(call, file_texts), Rank.FILE_OR_CALL)
            outcome = "refused" if call.refused else "failed" if call.failed else "result"
            yield Entry(f"tool {outcome}: {call.name}", call.result, Rank.TOOL_RESULT)
    if not attempt.transcript.shows_tool_calls:
        yield Entry("note", "This agent does not show its tool calls.", Rank.MESSAGE)
    if attempt.mock_calls:
        calls = "\n".join(" ".join((call.command, *call.args)) for call in attempt.mock_calls)
        yield Entry("calls that reached stand-in commands", calls, Rank.FILE_OR_CALL)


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


def _blocks(entries: Sequence[Entry], redactor: Redactor) -> Iterator[Block]:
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


def _shortening_note(cut: Sequence[Entry]) -> Iterator[str]:
    if cut:
        lost = sum(len(entry.text) - entry.length for entry in cut)
        yield (
            f"The judge's record was over its budget of {BUDGET_CHARACTERS:,} characters, so it was shortened: "
            f"{lost:,} were left out of the middle of {listed(f'[{entry.title}]' for entry in cut)}."
        )


def _squeeze(text: str) -> str:
    """A quote may differ from the record in white space, and in whether a tag was defused."""
    return "".join(defuse(text).split())
