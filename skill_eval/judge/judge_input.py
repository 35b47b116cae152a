"""The record of a trial as the judge gets it: blind to the variant, delimited, and within a budget."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.judge.attachments import Attachments, UnreadFile
from skill_eval.judge.blinding import blind_call
from skill_eval.judge.request import Block
from skill_eval.judge.truncation import BUDGET_CHARACTERS, Priority, Section, fit
from skill_eval.models.base import FrozenModel
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.system.redaction import Redactor

_CRITERION_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}criterion\b)", re.IGNORECASE)
_LONGEST_REPEATED_FILE = 200
_CUT_OUTPUT = UnreadFile("the agent's output", "too long to show whole")
_CUT_OUTPUT_NOTE = "The middle of the agent's output is left out. Treat it like a part left out of a file."


class JudgeInput(FrozenModel):
    blocks: tuple[Block, ...]
    unread: tuple[UnreadFile, ...]
    notes: tuple[str, ...]
    quotable: str
    """All the text that the judge was shown, normalized, to check its quotes against."""
    output_cut: bool
    """Part of what the agent said is missing, so the record cannot show that it did not say something."""

    def contains_quote(self, quote: str) -> bool:
        return _normalize(quote) in self.quotable


def escape_tags(text: str) -> str:
    """Changes nothing but a forged criterion tag and half a surrogate pair, which no request can carry."""
    return _CRITERION_TAG.sub("&lt;", text).encode("utf-8", "replace").decode("utf-8")


def build_judge_input(context: CheckContext, wanted: str) -> JudgeInput:
    """Files that the text `wanted` names are the last to be left out."""
    attachments = Attachments(context, wanted)
    file_texts = {section.path: section.text for section in attachments.sections if section.path}
    sections = [*_run_sections(context, file_texts), *attachments.sections]
    for section in sections:
        section.title, section.text = (
            context.redactor.text(section.title),
            context.redactor.text(section.text),
        )
    fit(sections, BUDGET_CHARACTERS)
    cut = [section for section in sections if section.limit is not None]
    unread = list(attachments.unread)
    output_cut = context.output_cut or any(section.title == "agent" for section in cut)
    if output_cut:
        sections.append(Section("note", _CUT_OUTPUT_NOTE, Priority.MESSAGE))
        unread.append(_CUT_OUTPUT)
    cut_files = dict.fromkeys(section.path for section in cut if section.path)
    unread += [UnreadFile(path, "too long to show whole") for path in cut_files]
    quotable = []
    for section in sections:
        quotable += [section.title, section.shown_text(context.redactor), section.attached_text]
    return JudgeInput(
        blocks=tuple(_blocks(sections, context.redactor)),
        unread=tuple(unread),
        notes=(*_shortening_note(cut), *attachments.notes),
        # The separator keeps a quote from running from one text into the next.
        quotable="\0".join(map(_normalize, quotable)),
        output_cut=output_cut,
    )


def _run_sections(context: CheckContext, file_texts: Mapping[str, str]) -> Iterator[Section]:
    attempt = context.attempt
    for event in attempt.transcript.events:
        if isinstance(event, Message):
            yield Section("user" if event.role == "user" else "agent", event.text, Priority.MESSAGE)
        elif call := blind_call(event, context.config):
            yield Section(f"tool call: {call.name}", _arguments(call, file_texts), Priority.FILE_OR_CALL)
            yield Section(f"tool {_outcome(call)}: {call.name}", call.result, Priority.TOOL_RESULT)
    if not attempt.transcript.shows_tool_calls:
        yield Section("note", "This agent does not show its tool calls.", Priority.MESSAGE)
    if attempt.mock_calls:
        calls = "\n".join(" ".join((call.command, *call.args)) for call in attempt.mock_calls)
        yield Section("calls that reached stand-in commands", calls, Priority.FILE_OR_CALL)


def _outcome(call: ToolCall) -> str:
    if call.refused:
        return "refused"
    return "failed" if call.failed else "result"


def _arguments(call: ToolCall, file_texts: Mapping[str, str]) -> str:
    """Texts are given as written and not as JSON, so that code can be read and quoted."""
    arguments = dict(call.input)
    written = file_texts.get(str(arguments.get("file_path")), "")
    # Otherwise every written file would be paid for twice.
    if len(written) > _LONGEST_REPEATED_FILE and arguments.get("content") == written:
        arguments["content"] = "(the text of this file, as shown below)"
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments.items()
    )


def _blocks(sections: Sequence[Section], redactor: Redactor) -> Iterator[Block]:
    # No text can hold its own digest, so none can close the tag, and nothing needs escaping.
    everything = escape_tags("".join(section.title + section.text for section in sections))
    tag = f"data-{hashlib.sha256(everything.encode()).hexdigest()[:12]}"
    pending = ["The record of the run:"]
    for section in sections:
        title = json.dumps(section.title, ensure_ascii=False)
        pending.append(escape_tags(f"<{tag} is={title}>\n{section.shown_text(redactor)}\n</{tag}>"))
        if section.attachment:
            yield {"type": "text", "text": "\n".join(pending)}
            yield section.attachment
            pending = []
    if pending:
        yield {"type": "text", "text": "\n".join(pending)}


def _shortening_note(cut: Sequence[Section]) -> Iterator[str]:
    if cut:
        lost = sum(len(section.text) - section.length for section in cut)
        yield (
            f"The judge's record was over its budget of {BUDGET_CHARACTERS:,} characters, so it was shortened: "
            f"{lost:,} were left out of the middle of {join_names(f'[{section.title}]' for section in cut)}."
        )


def _normalize(text: str) -> str:
    """A quote may differ from the record in white space, and in whether a tag was escaped."""
    return "".join(escape_tags(text).split())
