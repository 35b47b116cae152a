"""Refuses, before anything is spent, a run whose files would replace or hide someone else's."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from skill_eval.errors import BrokenCaseError, InputError
from skill_eval.loading.packaging import Packager
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.reports.exports import check_exports
from skill_eval.runner.ownership import EARLIER_RUNS, is_from_another_command
from skill_eval.runner.plan import Plan
from skill_eval.runner.store import Store
from skill_eval.system.files import walk
from skill_eval.system.history_files import is_history_file
from skill_eval.workspace import copy

_CACHE_FOLDER = re.compile(r"v\d+")
_FIX = "Choose a new folder, or one outside the skill and its fixtures."


def check(plan: Plan) -> None:
    """Only reads. Raises `InputError`."""
    Store(plan.settings.out).check_room_for(plan.run)
    refuse_hidden_files(plan)
    if plan.run.shard:
        return  # A shard exports nothing.
    if problems := list(check_exports(plan.run)):
        raise InputError(*dict.fromkeys(problems))


def refuse_hidden_files(plan: Plan) -> None:
    """Trials get neither `--out` nor `--cache-dir`, so a skill's own files in one would be missing in them."""
    out = plan.settings.out.resolve()
    cache = plan.settings.cache_dir.resolve() if plan.settings.cache_dir else None
    copied = {root.resolve() for suite in plan.suites for root, _ in _copied_folders(suite)}
    written = set(Store(out).own_files(plan.run))

    def is_ours(path: Path) -> bool:
        if cache and cache in path.parents and _CACHE_FOLDER.fullmatch(path.relative_to(cache).parts[0]):
            return True
        if is_history_file(path):
            return True
        return path in written or out / EARLIER_RUNS in path.parents or is_from_another_command(path)

    for flag, folder in (("--out", out), ("--cache-dir", cache)):
        if folder in copied:
            raise InputError(f"{flag}: {folder} is copied into trials, which must not see results. {_FIX}")
        if folder is None or not _holds_other_files(folder, is_ours):
            continue
        for suite in plan.suites:
            for path in _hidden_by(folder, suite):
                if not path.is_dir() and not is_ours(path):
                    name = path.relative_to(folder).as_posix()
                    raise InputError(
                        f"{flag}: trials do not get {folder}, so {suite.name} would run without {name} in it. {_FIX}"
                    )


def _holds_other_files(folder: Path, is_ours: Callable[[Path], bool]) -> bool:
    try:
        return folder.is_dir() and not all(path.is_dir() for path in walk(folder, skip=is_ours))
    except OSError:
        return True


def _hidden_by(folder: Path, suite: Suite) -> Iterator[Path]:
    """What the suite's trials would get from `folder`, if runs did not write to it."""
    private = (copy.private_paths(suite) - {folder}) | {path.resolve() for path in suite.private}
    for root, is_fixture in dict.fromkeys(_copied_folders(suite)):
        paths = _list_copied(root, private, is_fixture)
        if folder in paths:
            yield from (path for path in paths if folder in path.parents)
    packager = Packager(suite)
    for skill in dict.fromkeys(skill.path for skill in _skills(suite) if skill.path):
        if skill.resolve().is_relative_to(folder):
            continue  # A folder around the skill, such as the repository's, hides nothing.
        for root in packager.package(Skill(name=skill.name, path=skill)).outside_paths:
            yield from (path for path in _list_copied(root, private, False) if folder in path.parents)


def _list_copied(root: Path, private: frozenset[Path], is_fixture: bool) -> list[Path]:
    # What cannot be listed is for the trial that needs it to report.
    with contextlib.suppress(BrokenCaseError, OSError):
        return [path for _, path in copy.list_entries(root, private, fixture=is_fixture)]
    return []


def _skills(suite: Suite) -> Iterator[Skill]:
    for variant in suite.all_variants:
        yield from filter(None, (variant.skill, *variant.companions))


def _copied_folders(suite: Suite) -> Iterator[tuple[Path, bool]]:
    """Each folder that a trial gets a copy of, and whether it is copied as a fixture."""
    others = [skill.path for skill in _skills(suite)] + [variant.overlay for variant in suite.all_variants]
    fixtures: list[Path | None] = []
    for each in (*suite.all_variants, *suite.cases):
        others += each.agent_folders
        fixtures += each.copied_paths
    for case in suite.cases:
        others += case.workspace.read_only_dirs
    yield from ((path, False) for path in others if path)
    yield from ((path, True) for path in fixtures if path)
