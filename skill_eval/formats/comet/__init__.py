"""Comet suites: folders of tasks that run under treatments, and a skill's `comet/eval.yaml` manifest."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.formats.comet.layout import Layout, is_task, task_folders
from skill_eval.formats.comet.manifest import manifest_in, read_manifest
from skill_eval.formats.comet.task_sets import read_task_sets
from skill_eval.loading.format import Context, Folder, Found


def find(folder: Folder, context: Context) -> Found | None:
    if manifest := manifest_in(folder):
        return read_manifest(manifest, context)
    if tasks := _tasks_in(folder):
        return read_task_sets(Layout.around(tasks[0].parent, context.environ), tasks, context)
    if "treatments" in folder.folders:
        return _at_root(Layout.at(folder.path, context.environ), folder.path, context)
    return None


def _tasks_in(folder: Folder) -> Sequence[Path]:
    if {"task.toml", "instruction.md"}.intersection(folder.files) and is_task(folder.path):
        return [folder.path]
    if folder.chosen == "index.yaml":
        return task_folders(folder.path)
    if folder.path.name == "tasks" or "index.yaml" in folder.files:
        return [folder.path / name for name in folder.folders if is_task(folder.path / name)]
    return []


def _at_root(layout: Layout, root: Path, context: Context) -> Found | None:
    """The walk comes to the tasks by itself, unless a variable puts them elsewhere."""
    if not (tasks := task_folders(layout.tasks)):
        return None
    if layout.tasks.is_relative_to(root):
        return Found(claimed=(layout.treatments,))
    return read_task_sets(layout, tasks, context)
