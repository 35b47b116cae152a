"""The record of a trial as the judge gets it: blind to the variant, delimited, and within a budget."""

import hashlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Self

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.judge.attachments import Attachments, UnreadFile
from skill_eval.judge.request import Block
from skill_eval.judge.run_sections import run_sections
from skill_eval.judge.truncation import BUDGET_CHARACTERS, Section, Share, fit
from skill_eval.models.base import FrozenModel

_CRITERION_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}criterion\b)", re.IGNORECASE)
_ENTRY_TAG = re.compile(r"<(data-\w+) is=")
_CUT_OUTPUT = UnreadFile("the agent's output", "too long to show whole")
_CUT_OUTPUT_NOTE = "The middle of the agent's output is left out. Treat it like a part left out of a file."
_PDF_TEXT = "the extracted text of a PDF above, whose pages are not shown"


class JudgeInput(FrozenModel):
    blocks: tuple[Block, ...]
    attached_texts: tuple[str, ...] = ()
    """What the attached PDFs say, so that a quote from one can be verified."""
    unread: tuple[UnreadFile, ...] = ()
    notes: tuple[str, ...] = ()
    output_cut: bool = False
    """Part of what the agent said is missing, so the record cannot show that it did not say something."""
    skill_reference: str = ""
    """The skill's text, for criteria about the skill. It is no part of the record, and cannot be quoted."""

    def contains_quote(self, quote: str) -> bool:
        texts = [*(block.get("text", "") for block in self.blocks), *self.attached_texts]
        wanted = _normalize(quote)
        return any(wanted in _normalize(text) for text in texts)

    def without(self, kind: str) -> Self:
        """For a server that takes no blocks of this type, where the attempt is not at hand to build another."""
        found = _ENTRY_TAG.search("".join(block.get("text", "") for block in self.blocks))
        tag = found[1] if found else "data"
        why = f"the judge's server takes no {kind}s"
        mark = {"type": "text", "text": _entry(tag, Section(f"{kind} (not read)", why, Share.MESSAGES))}
        blocks = [mark if block["type"] == kind else block for block in self.blocks]
        lost = sum(block["type"] == kind for block in self.blocks)
        if kind == "document":
            # The tag is no digest of these texts, so one could hold it.
            texts = [text.replace(tag, "data") for text in self.attached_texts]
            sections = [Section(_PDF_TEXT, text, Share.NAMED) for text in texts]
            fit(sections, BUDGET_CHARACTERS - sum(len(block.get("text", "")) for block in blocks))
            blocks += [{"type": "text", "text": _entry(tag, section)} for section in sections]
            lost -= len(sections)
        unread = [UnreadFile(f"an attached {kind}", why)] if lost > 0 else []
        return self.model_copy(update={"blocks": tuple(blocks), "unread": (*self.unread, *unread)})


def escape_tags(text: str) -> str:
    """Changes nothing but a forged criterion tag and half a surrogate pair, which no request can carry."""
    return _CRITERION_TAG.sub("&lt;", text).encode("utf-8", "replace").decode("utf-8")


def build_judge_input(
    context: CheckContext, wanted: str, *, without: Collection[str] = (), skill_use: str = ""
) -> JudgeInput:
    """Files and commands that the text `wanted` names get the most room.

    `without` gives the types of block, "image" or "document", that the judge's server does not take.
    `skill_use` is a note on how the skill was used. A record with one is not blind.
    """
    attachments = Attachments(context, wanted, without)
    sections = list(run_sections(context, wanted, attachments.written_texts, blind=not skill_use))
    sections += attachments.sections
    if skill_use:
        sections.append(Section("note", skill_use, Share.MESSAGES))
    for section in sections:
        section.title = context.redactor.text(section.title)
        section.text = context.redactor.text(section.text)
    fit(sections, BUDGET_CHARACTERS)
    cut = [section for section in sections if section.limit is not None]
    unread = list(attachments.unread)
    output_cut = context.output_cut or any(section.is_reply for section in cut)
    if output_cut:
        sections.append(Section("note", _CUT_OUTPUT_NOTE, Share.MESSAGES))
        unread.append(_CUT_OUTPUT)
    cut_files = dict.fromkeys(section.path for section in cut if section.path)
    unread += [UnreadFile(path, "too long to show whole", is_cut=True) for path in cut_files]
    return JudgeInput(
        blocks=tuple(_blocks(sections)),
        attached_texts=tuple(section.attached_text for section in sections if section.attached_text),
        unread=tuple(unread),
        notes=(*_shortening_note(cut), *attachments.notes),
        output_cut=output_cut,
    )


def _blocks(sections: Sequence[Section]) -> Iterator[Block]:
    # No text can hold its own digest, so none can close the tag, and nothing needs escaping.
    everything = escape_tags("".join(section.title + section.text for section in sections))
    tag = f"data-{hashlib.sha256(everything.encode()).hexdigest()[:12]}"
    pending = ["The record of the run:"]
    for section in sections:
        pending.append(_entry(tag, section))
        if section.attachment:
            yield {"type": "text", "text": "\n".join(pending)}
            yield section.attachment
            pending = []
    if pending:
        yield {"type": "text", "text": "\n".join(pending)}


def _entry(tag: str, section: Section) -> str:
    title = json.dumps(section.shown_title, ensure_ascii=False)
    return escape_tags(f"<{tag} is={title}>\n{section.shown_text}\n</{tag}>")


def _shortening_note(cut: Sequence[Section]) -> Iterator[str]:
    if not cut:
        return
    losses: dict[str, list[int]] = {}
    for section in cut:
        losses.setdefault(section.title, []).append(len(section.text) - section.length)
    places = []
    for title, lost in losses.items():
        count = f" in {len(lost)} places" if len(lost) > 1 else ""
        places.append(f"{sum(lost):,} characters of [{title}]{count}")
    note = f"The judge's record was shortened: it leaves out {join_names(places)}."
    if any(section.share is Share.UNNAMED for section in cut):
        note += " A file or a command gets more room if a criterion names it."
    yield note


def _normalize(text: str) -> str:
    """A quote may differ from the record in white space, and in whether a tag was escaped."""
    return "".join(escape_tags(text).split())
