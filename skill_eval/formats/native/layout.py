"""Which files in a folder hold cases, and the suite that they make."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from skill_eval.domain.problems import Problem
from skill_eval.domain.suite import Case, Suite
from skill_eval.formats.base import Context, Folder, Found
from skill_eval.formats.native import owner
from skill_eval.formats.native.aliases import CONFIG_FILES, DATA_SUFFIXES, EVAL_FILE
from skill_eval.formats.native.case_file import CaseFile, read_case_file
from skill_eval.formats.native.routing import Owners
from skill_eval.formats.reading import Log, mentions, source
from skill_eval.formats.skill import holds_skill, read_skill, skill_file

_PROMPTS = re.compile(rb"(?i)\b(prompt|query|question|input|task|user_request|should_trigger)[\"']?\s*:")
_DECLARES_VARIANTS = re.compile(rb"(?m)^variants?:")
_RESULTS = re.compile(r"(?i)result|benchmark|grading|report|timing|history|feedback|metadata")


def find(folder: Folder, context: Context) -> Found | None:
    if folder.chosen:
        is_data = folder.chosen.lower().endswith(DATA_SUFFIXES)
        return _read(folder.path, [folder.path / folder.chosen], context, chosen=True) if is_data else None
    if holds_skill(folder.files):
        return _in_skill(folder, context)
    return _read(folder.path, _case_files(folder.path, folder.files), context)


def _in_skill(folder: Folder, context: Context) -> Found | None:
    """The walk goes on to a skill's `evals/` by itself, but not to evals that are kept apart from it."""
    if beside := [folder.path / name for name in folder.files if EVAL_FILE.fullmatch(name)]:
        return _read(folder.path, beside, context)
    if "evals" not in folder.folders and (apart := owner.evals_apart(folder.path)):
        return _kept_apart(apart, folder.path, context)
    return None


def _kept_apart(folder: Path, skill: Path, context: Context) -> Found | None:
    """Where the folder holds other skills' cases too, those are left for the walk to find or not."""
    paths = _case_files(folder, _file_names(folder))
    is_shared = owner.skill_of(folder, owner.wanted_name(paths)) != skill
    found = _read(folder, [path for path in paths if not is_shared or owner.is_about(path, skill)], context)
    own = tuple(suite for suite in found.suites if suite.skill and suite.skill.path == skill) if found else ()
    return Found(own) if found and (is_shared or len(own) < len(found.suites)) else found


def _case_files(folder: Path, names: Sequence[str]) -> list[Path]:
    if folder.name == "cases" and folder.parent.name == "evals":
        return _data_files(folder, names)
    if folder.name == "evals":
        files = _data_files(folder, names)
        more = _data_files(folder / "cases", _file_names(folder / "cases"))
        return files + more if files else []
    if folder.parent.name == "evals" and owner.named(folder.name, folder):
        return _data_files(folder, names)
    known = [folder / name for name in names if EVAL_FILE.fullmatch(name)]
    return [] if known and owner.is_content_of_a_skill(folder) else known


def _file_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*") if not path.is_dir())


def _data_files(folder: Path, names: Sequence[str]) -> list[Path]:
    wanted = (name for name in names if name.lower().endswith(DATA_SUFFIXES) and name not in CONFIG_FILES)
    files = [folder / name for name in wanted if not name.startswith((".", "~$"))]
    return [
        path for path in files if _is_yaml(path) or EVAL_FILE.fullmatch(path.name) or _may_hold_cases(path)
    ]


def _is_yaml(path: Path) -> bool:
    return path.name.lower().endswith((".yaml", ".yml"))


def _may_hold_cases(path: Path) -> bool:
    return not _RESULTS.search(path.name) and mentions(path, _PROMPTS)


def _read(folder: Path, paths: list[Path], context: Context, chosen: bool = False) -> Found | None:
    if not paths:
        return None
    if folder.name == "cases" and folder.parent.name == "evals":
        folder = folder.parent
    wanted = owner.wanted_name(paths)
    owners = Owners(folder, owner.skill_of(folder, wanted))
    if owners.usual not in (folder, folder.parent) and not chosen:  # The folder may be another tool's.
        paths = [path for path in paths if EVAL_FILE.fullmatch(path.name) or mentions(path, _PROMPTS)]
    log = Log()
    cases: dict[Path | None, list[Case]] = {}
    for file in _without_inputs([read_case_file(path, owners) for path in paths], paths):
        log.add(*file.problems)
        for skill, case in file.cases:
            cases.setdefault(skill, []).append(case)
    if not cases:
        return Found(claimed=tuple(paths), problems=log.problems) if paths else None
    no_skill = () if _has_variants(folder, context) else (_no_skill(folder, wanted),)
    with log.catching():
        suites = tuple(
            _suite(folder, skill, wanted, own, (*(() if skill else no_skill), *log.problems))
            for skill, own in cases.items()
        )
        reserved = () if chosen or folder == owners.usual else tuple(_fixture_folders(folder, owners.usual))
        return Found(suites, claimed=tuple(paths), reserved=reserved)
    return Found(claimed=tuple(paths), problems=log.problems)


def _without_inputs(files: list[CaseFile], paths: list[Path]) -> list[CaseFile]:
    """A file that another case copies or reads is data, whatever it holds."""
    used = {path for file in files for path in file.inputs}
    return [file for file, path in zip(files, paths, strict=True) if path not in used or path in file.inputs]


def _suite(
    folder: Path,
    skill_folder: Path | None,
    wanted: str | None,
    cases: list[Case],
    problems: tuple[Problem, ...],
) -> Suite:
    skill = read_skill(skill_folder) if skill_folder else None
    root = folder / "evals" if folder == skill_folder else folder
    holds_only_evals = root.name in owner.EVAL_FOLDERS or root.parent.name == "evals"
    private = [root] if holds_only_evals else []
    if skill_folder:  # All of them, also when one file was chosen.
        beside = (skill_folder / name for name in _file_names(skill_folder) if EVAL_FILE.fullmatch(name))
        private += [skill_folder / "evals", *beside]
    return Suite(
        name=skill.name if skill else wanted or (root.parent.name if root.name == "evals" else root.name),
        root=root,
        skill=skill,
        cases=tuple(cases),
        private=tuple(private),
        problems=problems,
    )


def _fixture_folders(folder: Path, skill_folder: Path | None) -> Iterator[Path]:
    """Folders beside the cases. One that is named after another skill holds that skill's evals."""
    is_skills_own = folder.parent == skill_folder
    if is_skills_own or folder.name == "evals" or folder.parent.name == "evals":
        for path in folder.glob("*/"):
            if is_skills_own or skill_file(path) or not owner.named(path.name, path):
                yield path


def _has_variants(folder: Path, context: Context) -> bool:
    return bool(context.flags.variant) or any(
        mentions(folder / name, _DECLARES_VARIANTS) for name in CONFIG_FILES
    )


def _no_skill(folder: Path, wanted: str | None) -> Problem:
    mend = "Put them in the evals folder of the skill."
    if wanted:
        return Problem(
            source=source(folder),
            message=f'these evals are for "{wanted}", and no such skill is near. {mend}',
        )
    message = f"no SKILL.md goes with these evals, so they run with no skill installed. {mend}"
    return Problem(source=source(folder), message=message, severity="warning")
