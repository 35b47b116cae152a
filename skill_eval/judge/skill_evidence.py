"""What the judge gets for criteria about the skill: the record with nothing blinded, and the skill's text."""

import json
from pathlib import Path

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.judge.attachments import UnreadFile
from skill_eval.judge.judge_input import JudgeInput, build_judge_input
from skill_eval.judge.skill_criteria import MAIN_FILE, SkillUnderTest
from skill_eval.system import documents
from skill_eval.system.documents import UnreadableError
from skill_eval.system.text import shorten

REFERENCE_CHARACTERS = 60_000
_LARGEST_FILE_BYTES = 5 << 20
_MOST_LISTED = 50


def build_skill_input(context: CheckContext, skill: SkillUnderTest, wanted: str) -> JudgeInput:
    """The reference holds `SKILL.md` and the files that `wanted` names, then others that fit whole."""
    record = build_judge_input(context, wanted, skill_use=_describe_skill_use(context))
    texts, unread = _read_needed_files(skill, wanted)
    room = REFERENCE_CHARACTERS
    # The shortest come first, so that what they leave of their share goes to the longer ones.
    for position, path in enumerate(sorted(texts, key=lambda path: len(texts[path]))):
        share = room // (len(texts) - position)
        room -= min(share, len(texts[path]))
        if len(texts[path]) > share:
            texts[path] = shorten(texts[path], share, context.redactor)
            unread.append(UnreadFile(f"the skill's {path}", "too long to show whole"))
    # "The format that the skill prescribes" may be in any file that SKILL.md points to.
    for path, file in skill.files.items():
        if path not in texts and path in texts.get(MAIN_FILE, "") and not path.startswith("scripts/"):
            try:
                text = _read(file)
            except UnreadableError:
                continue
            if len(text) <= room:
                texts[path] = text
                room -= len(text)

    lines = []
    for path, text in texts.items():
        lines.append(f"<skill-file path={json.dumps(path, ensure_ascii=False)}>\n{text}\n</skill-file>")
    if others := [path for path in skill.files if path not in texts]:
        lines.append(f"The skill's other files, which are not shown: {join_names(others, _MOST_LISTED)}.")
    notes = record.notes
    if unread:
        notes += (f"The judge could not read {join_names(map(str, unread))}.",)
    return record.model_copy(
        update={
            "skill_reference": context.redactor.text("\n".join(lines)) or "The skill's text is not shown.",
            "unread": (*record.unread, *unread),
            "notes": notes,
        }
    )


def _describe_skill_use(context: CheckContext) -> str:
    """A skill that is forced, or loaded by a slash command, leaves no tool call."""
    config, loaded = context.config, context.transcript.skills_loaded
    lines = []
    if config.skill:
        lines.append(f"The skill under test, {config.skill.name}, was installed.")
    elif not config.plugins:
        lines.append("The skill under test was not installed.")
    if config.forced:
        lines.append("The test told the agent to use it.")
    if loaded is None:
        lines.append("This agent does not show which skills it loads.")
    else:
        lines.append(f"Skills that the agent loaded: {', '.join(loaded) or 'none'}.")
    return "\n".join(lines)


def _read_needed_files(skill: SkillUnderTest, wanted: str) -> tuple[dict[str, str], list[UnreadFile]]:
    texts: dict[str, str] = {}
    unread: list[UnreadFile] = []
    if not skill.skill:
        return texts, unread
    main = skill.files.get(MAIN_FILE) or skill.files.get(MAIN_FILE.lower())
    files = {MAIN_FILE: main} | {path: skill.files[path] for path in skill.named_files(wanted)}
    for path, file in files.items():
        if path == MAIN_FILE and skill.skill.text is not None:
            texts[path] = skill.skill.text
            continue
        try:
            texts[path] = _read(file)
        except UnreadableError as error:
            unread.append(UnreadFile(f"the skill's {path}", str(error)))
    return texts, unread


def _read(file: Path | None) -> str:
    if file is None:
        raise UnreadableError("it is no longer there")
    try:
        if file.stat().st_size > _LARGEST_FILE_BYTES:
            raise UnreadableError(f"over {_LARGEST_FILE_BYTES >> 20} MB")
        text = documents.read(file.name, file.read_bytes()).text
    except OSError as error:
        raise UnreadableError(str(error.strerror)) from error
    if text is None:
        raise UnreadableError("it has no text")
    return text
