"""A folder of tasks. Those that run under the same treatments make one suite."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from skill_eval.formats.comet.assemble import build_suite
from skill_eval.formats.comet.layout import Layout, list_task_folders
from skill_eval.formats.comet.task import Task, read_task
from skill_eval.formats.comet.task_index import read_index
from skill_eval.formats.comet.treatments import CONTROL, Treatment, Treatments
from skill_eval.loading.format import Context, Found
from skill_eval.loading.skill import read_skill, skill_file
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.settings import Settings


def read_task_sets(layout: Layout, wanted: Sequence[Path], context: Context) -> Found:
    """Every task is read, so that a suite has the same name whichever of its tasks are wanted."""
    log = Diagnostics()
    defined = Treatments(layout, log)
    index = read_index(layout.index, log)
    task_names: dict[Path, str] = {}
    sets: dict[tuple[str, ...], list[Task]] = {}  # By the names of their treatments.
    for folder in sorted({*list_task_folders(layout.tasks), *wanted}):
        task = read_task(folder, layout, context, index.entries)
        task_names[folder] = task.case.id
        task_log = Diagnostics()
        chosen = _choose_treatments(task, defined, context.flags, task_log)
        tasks = sets.setdefault(tuple(treatment.name for treatment in chosen), [])
        if folder in wanted:
            case = task.case.model_copy(update={"problems": (*task.case.problems, *task_log.problems)})
            tasks.append(replace(task, case=case))
    index.warn_of_differences(task_names, log)

    suites = []
    for names, tasks in sets.items():
        if not tasks:
            continue
        suite_name = layout.root.name
        if names and len(sets) > 1:
            suite_name += f"-{'+'.join(names)}"
        suites.append(_build_set(suite_name, tasks, [defined[name] for name in names], layout, context.flags))
    return Found(tuple(suites), claimed=(*wanted, layout.treatments, layout.index), problems=log.problems)


def _choose_treatments(task: Task, defined: Treatments, flags: Settings, log: Diagnostics) -> list[Treatment]:
    node = task.default_treatments
    if node is None:
        return []
    if flags.treatment:
        return defined.match(flags.treatment, node, log)
    if not node.entries and not flags.variant and defined.names != [CONTROL]:
        names = ", ".join(defined.names)
        log.error(
            node, f"the task has no default_treatments. Add them, or pass --treatment with one of: {names}."
        )
    return defined.look_up(node.entries, log)


def _build_set(
    name: str, tasks: Sequence[Task], treatments: Sequence[Treatment], layout: Layout, flags: Settings
) -> Suite:
    suite = build_suite(name, layout.root, tasks, treatments, flags)
    private = (*list_task_folders(layout.tasks), layout.index, layout.treatments)
    # With no treatment, tasks that live inside a skill test that skill.
    skill = suite.skill if treatments else _find_enclosing_skill(layout.root)
    return suite.model_copy(update={"private": private, "skill": skill})


def _find_enclosing_skill(root: Path) -> Skill | None:
    for folder in (root, root.parent):
        if skill_file(folder):
            return read_skill(folder)
    return None
