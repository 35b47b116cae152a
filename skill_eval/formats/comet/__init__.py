"""Comet suites: folders of tasks that run under treatments, and a skill's `comet/eval.yaml` manifest."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.formats.comet.layout import Layout, find_manifest, is_task, list_task_folders
from skill_eval.loading.format import Context, Folder, Found


def find(folder: Folder, context: Context) -> Found | None:
    # Every folder of every project is shown here, so the readers are imported only once they are needed.
    if manifest := find_manifest(folder):
        from skill_eval.formats.comet.manifest import read_manifest

        return read_manifest(manifest, context)
    if tasks := _find_tasks(folder):
        return _read_tasks(Layout.around(tasks[0].parent, context.environ), tasks, context)
    if "treatments" in folder.folders:
        return _read_root(folder.path, context)
    return None


def _find_tasks(folder: Folder) -> Sequence[Path]:
    if {"task.toml", "instruction.md"}.intersection(folder.files) and is_task(folder.path):
        return [folder.path]
    if folder.chosen == "index.yaml":
        return list_task_folders(folder.path)
    if folder.path.name == "tasks" or "index.yaml" in folder.files:
        return [folder.path / name for name in folder.folders if is_task(folder.path / name)]
    return []


def _read_root(root: Path, context: Context) -> Found | None:
    layout = Layout.at(root, context.environ)
    tasks = list_task_folders(layout.tasks)
    if not tasks:
        return None
    if layout.tasks.is_relative_to(root):
        # Discovery reaches these tasks by itself. It misses only those that a variable puts elsewhere.
        return Found(claimed=(layout.treatments,))
    return _read_tasks(layout, tasks, context)


def _read_tasks(layout: Layout, tasks: Sequence[Path], context: Context) -> Found:
    from skill_eval.formats.comet.task_sets import read_task_sets

    return read_task_sets(layout, tasks, context)
