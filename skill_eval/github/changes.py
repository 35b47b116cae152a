"""`changed-only`: the skills whose files a pull request touches."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.github.api import Api, ApiError
from skill_eval.github.merge_base import CommitHistory
from skill_eval.loading import Packager
from skill_eval.models.suite import Catalog, Suite
from skill_eval.runner.library import find_skills
from skill_eval.system.files import walk
from skill_eval.system.label_files import is_label_file, labels_folder


def changed_files(history: CommitHistory, api: Api, pull_number: int) -> list[Path]:
    """Git knows this very commit and has no limit on files. The API serves a checkout made without git."""
    try:
        names = history.changed_files()
    except InputError as git_error:
        try:
            files = list(api.entries(f"/pulls/{pull_number}/files"))
        except ApiError as api_error:
            raise InputError(
                f"input changed-only: the changed files could not be listed. {api_error}. "
                f"Nor could git list them: {git_error.__cause__ or git_error}\n"
                "Give the job the permission contents: read, or check out with fetch-depth: 0."
            ) from api_error
        names = []
        for file in files:
            names += [file[key] for key in ("filename", "previous_filename") if file.get(key)]
    return [history.root / name for name in names]


def only_touched(catalog: Catalog, changed: Iterable[Path], also: Collection[str] = ()) -> Catalog:
    """`also` names suites that are kept whether or not they were touched."""
    changed = set(changed)
    # A label reaches no trial, so it touches its own suite and none whose fixture or plugin holds it.
    labels = set(filter(is_label_file, changed))
    above_labels = {folder for path in labels for folder in path.parents}
    changed -= labels
    changed_or_above = set(changed)
    for path in changed:
        changed_or_above.update(path.parents)

    def touched(paths: Iterable[Path | None]) -> bool:
        # The second test is for a changed submodule: it is one path, above the skills that it holds.
        return any(
            path in changed_or_above or changed.intersection(path.parents) for path in _with_links(paths)
        )

    def has_changed(suite: Suite) -> bool:
        if suite.name in also:
            return True
        return Path(os.path.realpath(labels_folder(suite.root))) in above_labels or touched(_own_paths(suite))

    return catalog.model_copy(
        update={
            "suites": tuple(filter(has_changed, catalog.suites)),
            "untested": tuple(skill for skill in catalog.untested if touched([skill.path])),
            "unread": tuple(skill for skill in catalog.unread if touched([skill.path])),
            "library": tuple(find_skills(catalog)),
        }
    )


def _own_paths(suite: Suite) -> Iterator[Path | None]:
    yield suite.root
    yield suite.skill.path if suite.skill else None
    yield from _outside_paths(suite)
    for variant in suite.variants:
        yield from (skill.path for skill in (variant.skill, *variant.companions) if skill)
        yield from (variant.overlay, variant.workspace.fixture, *(variant.agent_config.plugins or ()))
    for case in suite.cases:
        yield from (case.source.file, case.workspace.fixture, *(case.agent_config.plugins or ()))
        yield from (file.origin for file in case.workspace.files)
        if not case.folder.is_relative_to(suite.root):
            yield case.folder  # It may have its prompt or its scripts in other files there.


def _outside_paths(suite: Suite) -> Iterator[Path]:
    """What its skills link to or get from their plugin."""
    packager = Packager(suite)
    parts = {part for case in suite.cases for part in case.workspace.plugin_parts}
    for skill in (suite.skill, *(variant.skill for variant in suite.variants)):
        if skill and skill.path:
            try:
                yield from packager.package(skill, parts).depends_on
            except InputError:
                yield from skill.path.parents  # Its manifest is broken, which the run will say.


def _with_links(paths: Iterable[Path | None]) -> Iterator[Path]:
    """The real place of each path, and of what the links inside it lead to."""
    for path in set(filter(None, paths)):
        yield Path(os.path.realpath(path))
        if not path.is_dir():
            continue
        for entry in walk(path, lambda each: each.name in (".git", "node_modules")):
            if entry.is_symlink():
                yield Path(os.path.realpath(entry))
