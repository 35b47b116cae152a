"""The record of a trial as the judge gets it: blind to the variant, delimited, and within a budget."""

import contextlib
import functools
import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Self, TypeVar

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.judge.attachments import Attachments, UnreadFile
from skill_eval.judge.request import AttachmentRefusedError, Block
from skill_eval.judge.run_sections import run_sections
from skill_eval.judge.truncation import BUDGET_CHARACTERS, InputSection, Share, fit
from skill_eval.models.base import FrozenModel

Answer = TypeVar("Answer")

_TOO_LONG = "too long to show whole"
_CRITERION_TAG = re.compile(r"<(?=\s{0,9}/?\s{0,9}criterion\b)", re.IGNORECASE)
_ENTRY_TAG = re.compile(r"<(data-\w+) is=")
_CUT_OUTPUT = UnreadFile("the agent's output", _TOO_LONG)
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
        texts = (*(block.get("text", "") for block in self.blocks), *self.attached_texts)
        wanted = _normalize(quote)
        return any(wanted in text for text in _normalize_record(texts))

    def without(self, kind: str) -> Self:
        """For a server that takes no blocks of this type, "image" or "document". A PDF's text is shown instead."""
        found = _ENTRY_TAG.search("".join(block.get("text", "") for block in self.blocks))
        tag = found[1] if found else "data"
        why = f"the judge's server takes no {kind}s"
        blocks: list[Block] = []
        paths = []
        for block in self.blocks:
            if block["type"] == kind:
                paths.append(_last_path(blocks, tag) or f"an attached {kind}")
                mark = InputSection(f"{kind}: {paths[-1]} (not read)", why, Share.MESSAGES)
                blocks.append({"type": "text", "text": _entry(tag, mark)})
            else:
                blocks.append(block)

        texts = [text for text in self.attached_texts if text.strip()] if kind == "document" else []
        # The tag is no digest of these texts, so one could hold it.
        sections = [InputSection(_PDF_TEXT, text.replace(tag, "data"), Share.NAMED) for text in texts]
        fit(sections, BUDGET_CHARACTERS - sum(len(block.get("text", "")) for block in blocks))
        blocks += [{"type": "text", "text": _entry(tag, section)} for section in sections]
        if len(sections) == len(paths):
            cut = [path for path, section in zip(paths, sections, strict=True) if section.limit is not None]
            unread = [UnreadFile(path, _TOO_LONG, is_cut=True) for path in cut]
            note = f"The judge got the text but not the pages of {join_names(paths)}: {why}."
        else:
            # Where only some PDFs have text, the record does not say which.
            unread = [UnreadFile(path, why) for path in dict.fromkeys(paths)]
            note = f"The judge could not read {join_names(map(str, unread))}."
        return self.model_copy(
            update={"blocks": tuple(blocks), "unread": (*self.unread, *unread), "notes": (*self.notes, note)}
        )


def ask_with_fallback(
    judge_input: JudgeInput, ask: Callable[[JudgeInput], Answer]
) -> tuple[Answer, JudgeInput]:
    """Asks again without the images or PDFs that the server refuses. Also gives the record that it took."""
    while True:
        try:
            return ask(judge_input), judge_input
        except AttachmentRefusedError as error:
            if not any(block["type"] == error.kind for block in judge_input.blocks):
                raise
            # Most criteria can do without a picture, and the record says which are missing.
            judge_input = judge_input.without(error.kind)


def _last_path(blocks: Sequence[Block], tag: str) -> str:
    """An attachment follows the entry of its file, whose title is such as `file added: a.png`."""
    text = blocks[-1].get("text", "") if blocks else ""
    titles = re.findall(rf'<{tag} is=(".*")>$', text, re.MULTILINE)
    with contextlib.suppress(IndexError, ValueError):  # A label's record may have been edited.
        return str(json.loads(titles[-1])).partition(": ")[2]
    return ""


def escape_tags(text: str) -> str:
    """Changes nothing but a forged criterion tag and half a surrogate pair, which no request can carry."""
    return _CRITERION_TAG.sub("&lt;", text).encode("utf-8", "replace").decode("utf-8")


def build_judge_input(context: CheckContext, wanted: str, *, skill_use: str = "") -> JudgeInput:
    """Files and commands that the text `wanted` names get the most room.

    `skill_use` is a note on how the skill was used. A record with one is not blind.
    """
    attachments = Attachments(context, wanted)
    sections = list(run_sections(context, wanted, attachments.written_texts, blind=not skill_use))
    sections += attachments.sections
    if skill_use:
        sections.append(InputSection("note", skill_use, Share.MESSAGES))
    for section in sections:
        section.title = context.redactor.text(section.title)
        section.text = context.redactor.text(section.text)
    fit(sections, BUDGET_CHARACTERS)
    cut = [section for section in sections if section.limit is not None]
    unread = list(attachments.unread)
    output_cut = context.output_cut or any(section.is_reply for section in cut)
    if output_cut:
        sections.append(InputSection("note", _CUT_OUTPUT_NOTE, Share.MESSAGES))
        unread.append(_CUT_OUTPUT)
    cut_files = dict.fromkeys(section.path for section in cut if section.path)
    unread += [UnreadFile(path, _TOO_LONG, is_cut=True) for path in cut_files]
    return JudgeInput(
        blocks=tuple(_blocks(sections)),
        attached_texts=tuple(section.attached_text for section in sections if section.attached_text),
        unread=tuple(unread),
        notes=(*_shortening_note(cut), *attachments.notes),
        output_cut=output_cut,
    )


def _blocks(sections: Sequence[InputSection]) -> Iterator[Block]:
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


def _entry(tag: str, section: InputSection) -> str:
    title = json.dumps(section.shown_title, ensure_ascii=False)
    return escape_tags(f"<{tag} is={title}>\n{section.shown_text}\n</{tag}>")


def _shortening_note(cut: Sequence[InputSection]) -> Iterator[str]:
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


@functools.lru_cache(maxsize=16)
def _normalize_record(texts: tuple[str, ...]) -> list[str]:
    """Once for all the verdicts on a record."""
    return [_normalize(text) for text in texts]


def _normalize(text: str) -> str:
    """A quote may differ from the record in white space, and in whether a tag was escaped."""
    return "".join(escape_tags(text).split())
