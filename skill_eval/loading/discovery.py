"""One bounded walk over the paths given, which offers each folder to each format."""

# os.path answers False where pathlib raises for an odd name, and is quicker in the walk.
# ruff: noqa: PTH110, PTH112, PTH114, PTH118, PTH208

import logging
import os
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skill_eval.loading import outside_evals
from skill_eval.loading.assembly import assemble
from skill_eval.loading.file_names import CONFIG_FILES
from skill_eval.loading.format import FALLBACKS, Context, Folder, Found, ask_format, specific_formats
from skill_eval.loading.skill import SKILL_FILES, holds_skill, read_skill, skill_file
from skill_eval.models.base import Problem
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import absolute, input_error, source
from skill_eval.models.skill import Skill
from skill_eval.models.spelling import nearest
from skill_eval.models.suite import Catalog, Suite
from skill_eval.settings import Settings
from skill_eval.system.label_files import is_label_file, is_only_labels

_logger = logging.getLogger(__name__)

MAX_DEPTH = 12
MAX_FOLDERS = 50_000
NOT_SEARCHED = re.compile(
    r"\.git|\.hg|\.skill-eval|\.terraform|\.tox|\.nox|\.?venv|\.cache|\.\w+_cache|node_modules"
    r"|site-packages|__pycache__|__MACOSX|iteration-\d+"
)


def discover(paths: Sequence[Path], flags: Settings, environ: Mapping[str, str]) -> Catalog:
    """Every suite under `paths`. What is wrong with a file is a problem in the catalog, never an exception."""
    walk = _Walk(Context(flags, environ))
    for path in _outermost_first(paths):
        with walk.log.catching():
            walk.start(path)
    walk.warn_about_nested_skills()
    with walk.log.catching():
        walk.add_outside_evals()
    suites = assemble(walk.suites, flags, walk.log)
    others = list(walk.without_suite(suites))
    unread = tuple(skill for skill in others if os.path.realpath(skill.path or "") in walk.with_evals)
    untested = tuple(skill for skill in others if skill not in unread)
    return Catalog(suites=suites, untested=untested, unread=unread, problems=walk.log.problems)


def _outermost_first(paths: Sequence[Path]) -> list[Path]:
    """A path inside another comes after it, when it may already be claimed. Otherwise the order is the user's."""
    given = dict.fromkeys(map(absolute, paths))
    return sorted(given, key=lambda path: sum(parent in given for parent in path.parents))


class _Walk:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.log = Diagnostics()
        self._formats = [*specific_formats(), *FALLBACKS]
        self.suites: list[tuple[str, Suite]] = []
        self.found: list[Found] = []
        self.skills: list[Path] = []
        self.with_evals: set[str] = set()
        """The real paths of the skills that some eval file is about."""
        self.nested: list[Path] = []
        """Skills with evals of their own, inside a skill that was given as a path."""
        self.claimed = context.claimed
        self.reserved: dict[Path, str] = {}
        """Fixture folders, each with the format that must not look for cases in it."""
        self.visited: set[str] = set()

    def start(self, path: Path) -> None:
        if not os.path.exists(path):
            raise input_error(path, None, f"there is no such file or folder. {_suggest_path(path)}")
        if path.is_dir():
            self._search(path)
        elif path.name in SKILL_FILES + CONFIG_FILES:
            self._search(path.parent)
        elif str(path) not in self.claimed and not is_label_file(path):
            folder = Folder(path.parent, (path.name,), (), chosen=path.name)
            if not self._ask_formats(folder, frozenset()):
                fix = "Name an eval file, a skill's folder or a folder above them."
                raise input_error(path, None, f"this is not a file of eval cases. {fix}")

    def without_suite(self, suites: Sequence[Suite]) -> Iterator[Skill]:
        tested = {
            os.path.realpath(path) for suite in suites for path in outside_evals.installed_skills(suite)
        }
        plugins = {path.resolve() for suite in suites for path in _plugins(suite)}
        for folder in self.skills:
            real = Path(os.path.realpath(folder))
            if str(real) not in tested and not any(map(real.is_relative_to, plugins)):
                with self.log.catching():
                    yield read_skill(folder)

    def add_outside_evals(self) -> None:
        """Adds what a search of the whole repository would have found for the skills that this one did."""
        outside = _Walk(replace(self.context, claimed=set(self.claimed)))
        outside.visited = set(self.visited)
        for place, goes_down in outside_evals.find_places(self.skills):
            if os.path.realpath(place) in outside.visited or NOT_SEARCHED.fullmatch(place.parent.name):
                continue
            if goes_down:
                outside.claimed.update(map(str, outside_evals.find_folders_of_others(place, self.skills)))
            outside._search(place, MAX_DEPTH if goes_down else 0)
        for found in outside.found:
            if part := outside_evals.part_about(found, self.skills):
                self._record("", part)

    def _search(self, root: Path, max_depth: int = MAX_DEPTH) -> None:
        is_one_skill = skill_file(root) is not None and _has_evals(root)
        pending = deque([(root, 0, frozenset[str]())])
        while pending:
            path, depth, excluded_formats = pending.popleft()
            if is_one_skill and depth and not excluded_formats and self._is_another_skill(path):
                continue
            if depth > max_depth or str(path) in self.claimed or not self._visit(path):
                continue
            if len(self.visited) > MAX_FOLDERS:
                message = f"the search passed {MAX_FOLDERS:,} folders. Name the skills' own folders instead."
                raise input_error(root, None, message)
            if path in self.reserved:
                excluded_formats |= {self.reserved[path]}
            folder = self._list(path)
            self._ask_formats(folder, excluded_formats)
            if holds_skill(folder.files) and not excluded_formats:
                self.skills.append(path)
            if str(path) in self.claimed:
                continue
            subfolders = []
            for name in folder.folders:
                entry = (path / name, depth + 1, excluded_formats)
                if not os.path.islink(path / name):
                    subfolders.append(entry)
                elif _is_worth_following(path / name):
                    # Links go last, so that a skill which is also reached directly keeps its own path.
                    pending.append(entry)
            pending.extendleft(reversed(subfolders))

    def _is_another_skill(self, path: Path) -> bool:
        """When the path given is a skill with evals of its own, the skills inside it are not searched."""
        if path.parent.name == "evals" or not skill_file(path):
            return False
        if _has_evals(path):
            self.nested.append(path)
        return True

    def warn_about_nested_skills(self) -> None:
        message = "this skill is inside the one given, so its evals are left out. Give its path too."
        for path in self.nested:
            if os.path.realpath(path) not in self.visited:
                self.log.add(Problem(source=source(path), message=message, severity="warning"))

    def _visit(self, path: Path) -> bool:
        """Marks the folder as visited. False if it already was."""
        real = os.path.realpath(path)
        is_new = real not in self.visited
        self.visited.add(real)
        return is_new

    def _list(self, path: Path) -> Folder:
        try:
            with os.scandir(path) as listing:
                is_folder = {
                    entry.name: os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()
                    for entry in listing
                }
        except OSError as error:
            message = f"this folder was not searched: {error.strerror}. Check its permissions."
            self.log.add(Problem(source=source(path), message=message, severity="warning"))
            return Folder(path, (), ())
        names = sorted(is_folder)
        # Only such a folder can hold labels, and asking about each of a thousand cases is slow.
        if "evals" in is_folder or "labels" in is_folder or "labels" in path.parts:
            names = [name for name in names if not is_only_labels(path / name)]
        folders = [name for name in names if is_folder[name] and not NOT_SEARCHED.fullmatch(name)]
        if path.name == ".claude" and "worktrees" in folders:  # Whole copies of the repository.
            folders.remove("worktrees")
        return Folder(path, tuple(name for name in names if not is_folder[name]), tuple(folders))

    def _ask_formats(self, folder: Folder, excluded_formats: frozenset[str]) -> bool:
        """Returns whether any format recognized the folder."""
        is_known = False
        folder = self._unclaimed(folder)
        for name in self._formats:
            if name in excluded_formats or not (folder.files or folder.folders):
                continue
            with self.log.catching():
                if found := ask_format(name, folder, self.context):
                    self._record(name, found)
                    folder = self._unclaimed(folder)
                    is_known = True
        return is_known or bool(folder.chosen and self.log.has_errors)

    def _unclaimed(self, folder: Folder) -> Folder:
        def without_claimed(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if os.path.join(here, name) not in self.claimed)

        here = str(folder.path)
        if here in self.claimed and not folder.chosen:
            return Folder(folder.path, (), ())
        return Folder(
            folder.path, without_claimed(folder.files), without_claimed(folder.folders), folder.chosen
        )

    def _record(self, name: str, found: Found) -> None:
        _logger.debug("%s: %s", name, [(suite.name, len(suite.cases)) for suite in found.suites])
        self.found.append(found)
        # A skill's own evals make one suite, whatever their formats.
        self.suites += [("" if found.skills else name, suite) for suite in found.suites]
        self.with_evals.update(map(os.path.realpath, found.skills))
        self.claimed.update(map(str, found.claimed))
        self.reserved.update(dict.fromkeys(found.reserved, name))
        self.log.add(*found.problems)
        for suite in found.suites:
            # A fixture that holds the suite itself is more than a fixture.
            self.claimed.update(
                str(path) for path in _fixture_folders(suite) if not suite.root.is_relative_to(path)
            )


def _has_evals(skill: Path) -> bool:
    return os.path.isdir(skill / "evals") and not is_only_labels(skill / "evals")


def _is_worth_following(link: Path) -> bool:
    return link.name in ("evals", "skills") or skill_file(link) is not None


def _fixture_folders(suite: Suite) -> Iterator[Path]:
    """Folders that are copied into workspaces, unless one is a skill that stands on its own."""
    for case in suite.cases:
        for path in case.copied_paths:
            if path.is_dir() and (path.is_relative_to(suite.root) or not skill_file(path)):
                yield path


def _plugins(suite: Suite) -> Iterator[Path]:
    for each in (*suite.variants, *suite.cases):
        yield from each.agent_config.plugins or ()


def _suggest_path(missing: Path) -> str:
    try:
        meant = nearest(missing.name, sorted(os.listdir(missing.parent)))
    except (OSError, ValueError):
        meant = None
    return f'Did you mean "{meant}"?' if meant else "Check the path."
