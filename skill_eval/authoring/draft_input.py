"""What the model that drafts cases is shown: the skill's files, its siblings, its cases and what they miss."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval import loading
from skill_eval.authoring.coverage.gaps import Gaps
from skill_eval.authoring.masking import Masker, is_secret_file
from skill_eval.authoring.starters import is_placeholder
from skill_eval.english import join_names, pluralize
from skill_eval.errors import BrokenCaseError, InputError
from skill_eval.loading.documents.text import read_text
from skill_eval.loading.skill import SKILL_FILES, skill_file
from skill_eval.models.case import Case
from skill_eval.models.document import source
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.system.file_names import is_named
from skill_eval.system.redaction import MASK
from skill_eval.system.text import decode_unless_binary, shorten
from skill_eval.workspace.copy import list_entries, written_paths

FILES_CHARACTERS = 150_000
LIST_CHARACTERS = 20_000
"""For each of the siblings, the cases, the gaps and the names of the files that are not shown."""

_LONGEST_ENTRY = 1_200
_OUR_TAGS = re.compile(
    r"<(?=/?(?:skill|file|files_not_shown|siblings|existing_cases|gaps)[\s>])", re.IGNORECASE
)


@dataclass(frozen=True)
class DraftInput:
    skill: Skill
    siblings: tuple[Skill, ...]
    cases: tuple[Case, ...]
    text: str
    summary: str
    """What it holds, as a phrase."""
    notes: tuple[str, ...]
    """What was masked, cut or left out."""


def gather_input(skill: Skill, suites: Sequence[Suite], gaps: Gaps, masker: Masker) -> DraftInput:
    """Raises `InputError`."""
    assert skill.path
    private = [
        path for suite in suites for path in (*suite.private, *suite.case_files, *written_paths(suite))
    ]
    packager = loading.Packager(Suite(skill=skill, root=skill.path / "evals", private=tuple(private)))
    sections = _Sections(masker)
    main = skill_file(skill.path) or skill.path / SKILL_FILES[0]
    skill_text = read_text(main)
    files = _list_files(packager.package(skill).skill, {path.resolve() for path in private})
    files.pop(main.name, None)
    file_count = sections.add_files(skill_text, files)

    try:
        siblings = packager.siblings(skill)
    except InputError as error:
        siblings = ()
        sections.notes.append(f"No sibling is sent, since one cannot be read: {error}")
    cases = tuple(
        case for suite in suites for case in suite.cases if case.prompt and not is_placeholder(case)
    )
    counts = [pluralize(file_count, "file")]
    for tag, noun, entries in (
        ("siblings", "sibling", [f"{each.name}: {each.description}" for each in siblings]),
        ("existing_cases", "existing case", list(map(_describe_case, cases))),
        ("gaps", "coverage gap", _describe_gaps(gaps)),
    ):
        if entries:
            counts.append(pluralize(sections.add_list(tag, noun, entries), noun))
    if sections.masked:
        sections.notes.append(f"Secrets are masked in {join_names(dict.fromkeys(sections.masked))}.")
    text = "\n".join(sections.parts)
    return DraftInput(skill, siblings, cases, text, join_names(counts), tuple(sections.notes))


def _list_files(skill: Skill, private: set[Path]) -> dict[str, Path]:
    """Those that are installed with it, by their paths from its folder."""
    assert skill.path
    files = {}
    try:
        for root, place in [(skill.path, "."), *((file.source, file.place) for file in skill.linked)]:
            for name, path in list_entries(root, private, fixture=False):
                if path.is_file():
                    files[os.fsencode(Path(place, name).as_posix()).decode(errors="replace")] = path
    except (OSError, BrokenCaseError) as error:
        raise InputError(f"{source(skill.path)}: its files cannot be listed: {error}") from None
    return files


def _describe_case(case: Case) -> str:
    kind = "near miss" if case.is_negative else "; ".join(each.label for each in case.assertions)
    return f"{shorten(case.prompt, 400, inline=True)} => {kind or 'the skill triggers'}"


def _describe_gaps(gaps: Gaps) -> list[str]:
    return [
        *(f"No case exercises this rule: {rule.quote}" for rule in gaps.unexercised_rules),
        *(
            f"No check or criterion would notice a breach of this rule: {rule.quote}"
            for rule in gaps.unchecked_rules
        ),
        *(f"No case makes the agent open or run this file: {path}" for path in gaps.unopened_files),
    ]


class _Sections:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self.parts: list[str] = []
        self.notes: list[str] = []
        self.masked: list[str] = []

    def add_files(self, skill_text: str, files: dict[str, Path]) -> int:
        """`SKILL.md`, then the files that it names, then the rest, the small ones first. Returns how many."""
        text = self._clean(skill_text, "SKILL.md")
        if len(text) > FILES_CHARACTERS:
            self.notes.append(f"Only the first {FILES_CHARACTERS:,} characters of SKILL.md are sent.")
            text = text[:FILES_CHARACTERS]
        shown = [f'<file path="SKILL.md">\n{text}\n</file>']
        room = FILES_CHARACTERS - len(text)
        left_out: dict[str, list[str]] = {}
        for name in sorted(
            files, key=lambda name: (not is_named(name, skill_text), files[name].stat().st_size)
        ):
            try:
                block = self._read_file(name, files[name], room)
            except ValueError as reason:
                left_out.setdefault(str(reason), []).append(name)
            else:
                shown.append(block)
                room -= len(block)
        self.parts += ["<skill>", *shown, "</skill>"]
        self.notes += [f"Not sent, {reason}: {join_names(names)}." for reason, names in left_out.items()]
        if left_out:
            names = [name for group in left_out.values() for name in group]
            self.parts += ["<files_not_shown>", *self._fit("file names", names), "</files_not_shown>"]
        return len(shown)

    def add_list(self, tag: str, noun: str, entries: Sequence[str]) -> int:
        """Returns how many fit."""
        lines = list(self._fit(f"the {noun}s", entries))
        self.parts += [f"<{tag}>", *lines, f"</{tag}>"]
        if len(lines) < len(entries):
            left_out = pluralize(len(entries) - len(lines), noun)
            self.notes.append(f"Not sent, past the limit of {LIST_CHARACTERS:,} characters: {left_out}.")
        return len(lines)

    def _read_file(self, name: str, path: Path, room: int) -> str:
        """Raises `ValueError` with the reason for leaving it out."""
        too_long = ValueError(f"past the limit of {FILES_CHARACTERS:,} characters")
        # A link's own name may say nothing of what it leads to.
        if is_secret_file(name) or is_secret_file(f"{path.parent.name}/{path.name}"):
            raise ValueError("as it may hold secrets")
        if path.stat().st_size > 4 * room:  # No character takes more bytes.
            raise too_long
        try:
            text = decode_unless_binary(path.read_bytes())
        except OSError:
            raise ValueError("as it cannot be read") from None
        if text is None:
            raise ValueError("as it is not text")
        if len(text) + len(name) > room:
            raise too_long
        return f'<file path="{self._clean(name, "file names")}">\n{self._clean(text, name)}\n</file>'

    def _fit(self, place: str, entries: Sequence[str]) -> Iterator[str]:
        room = LIST_CHARACTERS
        for entry in entries:
            line = "- " + shorten(" ".join(self._clean(entry, place).split()), _LONGEST_ENTRY, inline=True)
            room -= len(line)
            if room < 0:
                return
            yield line

    def _clean(self, text: str, place: str) -> str:
        masked = self._masker.mask(text)
        if masked.count(MASK) > text.count(MASK):
            self.masked.append(place)
        return _OUR_TAGS.sub("&lt;", masked)
