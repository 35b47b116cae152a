"""A folder of tasks. Those that run under the same treatments make one suite."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skill_eval.formats.comet.assemble import build_suite
from skill_eval.formats.comet.layout import Layout, task_folders
from skill_eval.formats.comet.task import Task, read_task
from skill_eval.formats.comet.treatments import CONTROL, Library, Treatment
from skill_eval.loading.format import Context, Found
from skill_eval.loading.reading import Diagnostics, Fields, read, read_tree
from skill_eval.loading.skill import read_skill, skill_file
from skill_eval.models.suite import Suite
from skill_eval.settings import Settings


def read_task_sets(layout: Layout, wanted: Sequence[Path], context: Context) -> Found:
    """Every task is read, so that a suite has the same name whichever of its tasks are wanted."""
    log = Diagnostics()
    library, index = Library(layout, log), _read_index(layout.tasks / "index.yaml", log)
    tasks = {
        folder: read_task(folder, layout, context, index) for folder in {*task_folders(layout.tasks), *wanted}
    }
    sets: dict[tuple[str, ...], list[Task]] = {}
    for folder in sorted(tasks):
        task, names = _with_treatments(tasks[folder], library, context.flags)
        sets.setdefault(names, []).extend([task] if folder in wanted else [])
    _compare_with_index(index, tasks, log)
    suites = tuple(
        _suite(_name(layout, names, list(sets)), layout, members, [library[name] for name in names], context)
        for names, members in sets.items()
        if members
    )
    return Found(
        suites, claimed=(*wanted, layout.treatments, layout.tasks / "index.yaml"), problems=log.problems
    )


def _read_index(path: Path, log: Diagnostics) -> dict[str, Fields]:
    with log.catching():
        nodes = Fields(read_tree(path), log).entries("tasks") if path.exists() else []
        entries = [Fields(node, log) for node in nodes]
        return {entry.need("name", read.words, ""): entry for entry in entries}
    return {}


def _compare_with_index(index: dict[str, Fields], tasks: dict[Path, Task], log: Diagnostics) -> None:
    if not index:
        return
    top = next(iter(index.values())).node
    found = {name for folder, task in tasks.items() for name in (folder.name, task.case.id)}
    if absent := [name for name in index if name and name not in found]:
        more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
        log.warn(
            index[absent[0]].node, f'there is no task folder for "{absent[0]}"{more}. Add or remove them.'
        )
    for folder, task in tasks.items():
        if not index.keys() & {folder.name, task.case.id}:
            log.warn(top, f'the task "{task.case.id}" is not listed, and runs all the same. List it here.')


def _with_treatments(task: Task, library: Library, flags: Settings) -> tuple[Task, tuple[str, ...]]:
    """The names of the task's treatments, and the task with any problems that choosing them met."""
    log = Diagnostics()
    chosen: list[Treatment] = []
    if node := task.treatments:
        with log.catching():
            chosen = (
                library.matching(flags.treatment, node, log)
                if flags.treatment
                else library.named(node.entries, log)
            )
        if not (flags.treatment or flags.variant or node.entries or library.names == [CONTROL]):
            names = ", ".join(library.names)
            log.error(
                node,
                f"the task has no default_treatments. Add them, or pass --treatment with one of: {names}.",
            )
    case = task.case.model_copy(update={"problems": (*task.case.problems, *log.problems)})
    return replace(task, case=case), tuple(treatment.name for treatment in chosen)


def _name(layout: Layout, names: tuple[str, ...], sets: Sequence[tuple[str, ...]]) -> str:
    is_the_only = not names or len(sets) == 1
    return layout.root.name if is_the_only else f"{layout.root.name}-{'+'.join(names)}"


def _suite(
    name: str, layout: Layout, tasks: Sequence[Task], treatments: Sequence[Treatment], context: Context
) -> Suite:
    suite = build_suite(name, layout.root, tasks, treatments, context.flags)
    private = (*task_folders(layout.tasks), layout.tasks / "index.yaml", layout.treatments)
    # With no treatment, tasks that live inside a skill test that skill.
    around = [folder for folder in (layout.root, layout.root.parent) if not treatments and skill_file(folder)]
    return suite.model_copy(
        update={"private": private, "skill": read_skill(around[0]) if around else suite.skill}
    )
