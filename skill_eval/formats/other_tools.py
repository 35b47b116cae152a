"""Suites of tools that have no adapter. Each is named once, and kept from the formats that would misread it."""

import contextlib
import glob
import re
from collections.abc import Iterator
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading import skill_lookup
from skill_eval.loading.documents.text import mentions, read_text
from skill_eval.loading.file_names import CONFIG_FILES, EVAL_FILE, is_in_fixture
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.models.base import Problem
from skill_eval.models.document import absolute, source

_MANIFEST = re.compile(r"(?i)(.*[._-])?evals?([._-].*)?\.ya?ml|.*promptfoo.*\.(ya?ml|json|[cm]?[jt]s)")
_PROMPTFOO_CONFIG = re.compile(r"(?i)(.*[._-])?promptfoo[._-]?config.*")
_TOP_KEY = re.compile(r"""(?m)^["']?(\w+)["']?[ \t]*:""")
_OWN_KEYS = re.compile(rb'(?m)^(prompt|prompt_file|criteria):|"(skill_name|should_trigger|expectations)"')
_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_DATA_PATH = re.compile(r"(?<![\w./*-])(?:file://)?([\w./*-]{1,200}\.(?:ya?ml|jsonl?|csv))\b")
_SKILL = re.compile(r"""(?m)(?:^skill(?:_name)?:[ \t]*["']?|\bskills/)([\w.-]+)""")
_DOTNET_ONLY = re.compile(
    r"\b(exit_success|expect_tools|reject_tools|copy_test_files|expect_activation)\b|\bsetup:\s+(files|commands):"
)


def find(folder: Folder, context: Context) -> Found | None:
    problems = []
    claimed: list[Path] = []
    skills: list[Path] = []
    for name in folder.files:
        if not (folder.chosen or _MANIFEST.fullmatch(name)) or name in CONFIG_FILES:
            continue
        path, text = folder.path / name, ""
        with contextlib.suppress(InputError):
            text = read_text(path)
        tool = identify(path, text, is_searched_for=not folder.chosen)
        if tool and (folder.chosen or not is_in_fixture(folder.path)):
            text = _COMMENT.sub("", text)
            problems.append(not_read(path, tool))
            claimed += [path, *_included_files(path, text)]
            skills += _tested_skills(path, text)
    return Found(claimed=tuple(claimed), problems=tuple(problems), skills=tuple(skills)) if problems else None


def identify(path: Path, text: str, *, is_searched_for: bool = False) -> str | None:
    """The tool that a file is written for. It is not parsed, since each tool has its own idea of valid YAML.

    A file that `is_searched_for` outside `evals/` is read by no format, so a weaker sign is enough.
    """
    if _PROMPTFOO_CONFIG.fullmatch(path.name):
        return "promptfoo"
    if path.suffix.lower() not in (".yaml", ".yml"):
        return None
    keys = set(_TOP_KEY.findall(text))
    if "criteria" in keys:
        return None
    if "stimuli" in keys:
        return "Vally"
    if "providers" in keys and keys & {"prompts", "tests"}:
        return "promptfoo"
    if "assert:" in text and re.search(r"(?m)^(- | {2}|  - | {4})vars:", text) and keys <= {"tests"}:
        return "promptfoo"
    if {"schema_version", "engine"} <= keys:
        return "skill-up"
    if "tasks" in keys and _has_key(text, "instruction") and _has_key(text, "graders"):
        return "skillgrade"
    if _is_waza(keys, text):
        return "waza"
    if "scenarios" in keys and path.stem == "eval" and _has_key(text, "prompt"):
        is_elsewhere = is_searched_for and "evals" not in path.parts
        return "dotnet's skill-validator" if is_elsewhere or _DOTNET_ONLY.search(text) else None
    return "skillgrade" if "tasks" in keys and _has_key(text, "instruction") and path.stem == "eval" else None


def _is_waza(keys: set[str], text: str) -> bool:
    if "inputs" in keys:  # One task.
        return "prompt" not in keys and bool(keys & {"expected", "graders"}) and _has_key(text, "prompt")
    if not keys & {"tasks", "tasks_from"} or _has_key(text, "criteria|expectations"):
        return False
    lists_files = re.search(r"""(?m)^tasks:[\s\[-]+(include:\s*)?["']?\S+\.ya?ml""", text)
    return bool(lists_files or ("skill" in keys and keys & {"config", "metrics", "graders", "executor"}))


def _has_key(text: str, names: str) -> bool:
    return re.search(rf"(?m)(^[ -]*|[{{,] *)({names}):", text) is not None


def not_read(path: Path, tool: str) -> Problem:
    message = (
        f"this file is written for {tool}, and skill-eval does not read that format. "
        "Run it with that tool, or write its cases as YAML in the skill's evals folder."
    )
    return Problem(source=source(path), message=message, severity="warning")


def _included_files(manifest: Path, text: str) -> Iterator[Path]:
    """Its tasks and tests. A path starts from the manifest's folder or, in skill-up, from the skill's."""
    for pattern in set(_DATA_PATH.findall(text)):
        if pattern.startswith("/"):
            continue
        # `**` counts as one folder or none, so that a pattern cannot start a walk of the disk.
        patterns = {pattern, pattern.replace("**/", "")}
        for base in (manifest.parent, manifest.parent.parent):
            names = [name for each in patterns for name in glob.glob(each, root_dir=base)]  # noqa: PTH207
            if names:
                yield from filter(_is_not_ours, (absolute(base / name) for name in names))
                break


def _is_not_ours(path: Path) -> bool:
    """Another tool's suite may be fed from the same cases, or take every file in a folder."""
    if EVAL_FILE.fullmatch(path.name) or path.name in (*CONFIG_FILES, "prompts.csv"):
        return False
    return not mentions(path, _OWN_KEYS)


def _tested_skills(manifest: Path, text: str) -> list[Path]:
    named = [skill_lookup.find(name, manifest) for name in dict.fromkeys(_SKILL.findall(text))]
    return list(filter(None, named)) or skill_lookup.likely_skills(manifest)
