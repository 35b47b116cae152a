"""A skill's `comet/eval.yaml`: its tasks, its baselines and its quality gates."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skill_eval.errors import InputError
from skill_eval.formats.comet.assemble import build_suite
from skill_eval.formats.comet.inline import SMOKE, folder_in, inline_task, smoke_task, task_name
from skill_eval.formats.comet.interaction import Interaction, read_interaction
from skill_eval.formats.comet.layout import Layout, is_task
from skill_eval.formats.comet.quality_gates import QualityGates
from skill_eval.formats.comet.rubric import Rubric, profile, read_rubric, words
from skill_eval.formats.comet.skills import folder_name
from skill_eval.formats.comet.task import Task, read_task
from skill_eval.formats.comet.treatments import Library, Treatment
from skill_eval.loading.format import Context, Folder, Found, unreadable
from skill_eval.loading.reading import (
    Diagnostics,
    Fields,
    Node,
    absolute,
    existing,
    mentions,
    read,
    read_tree,
)
from skill_eval.loading.skill import read_skill
from skill_eval.models.config import Skill
from skill_eval.models.suite import Suite
from skill_eval.settings import Settings

DYNAMIC_SKILL = "DYNAMIC_SKILL"

_NAMES = ("eval.yaml", "eval.yml")
_MARK = re.compile(rb"SkillEvalManifest|comet\.eval/")
_AGENTS = {"claude": "claude-code", "claude-code": "claude-code", "codex": "codex", "cursor": "cursor"}


def manifest_in(folder: Folder) -> Path | None:
    """Looked for from the skill's folder too, so that its tasks are not taken for a suite of their own."""
    own = [folder.path / name for name in folder.files if name in _NAMES or name == folder.chosen]
    below = [folder.path / "comet" / name for name in _NAMES if "comet" in folder.folders]
    return next(
        (path for path in (*own, *below) if path.suffix in (".yaml", ".yml") and mentions(path, _MARK)), None
    )


def read_manifest(path: Path, context: Context) -> Found:
    log = Diagnostics()
    with log.catching():
        suite = _suite(Fields(read_tree(path), log), context)
        return Found((suite,), claimed=suite.private)
    return Found(claimed=(path,), problems=log.problems)


def _suite(manifest: Fields, context: Context) -> Suite:
    path, log = manifest.node.document.path, manifest.log
    manifest.need("apiVersion", read.choice("comet.eval/v1alpha1"), "comet.eval/v1alpha1")
    manifest.need("kind", read.choice("SkillEvalManifest"), "SkillEvalManifest")
    skill, folder, rubric = _skill(manifest)
    evaluation, layout = manifest.section("evaluation"), Layout.at(folder, context.environ)
    dynamic = _dynamic_treatment(skill, folder, rubric.over(read_rubric(evaluation)), evaluation)
    library = Library(layout, log, [dynamic])
    treatments = _treatments(library, evaluation, context.flags)
    interaction = read_interaction(manifest.section("interaction"), layout, default_mode="none")
    reader = _Tasks(folder, layout, context, interaction, [])
    tasks = reader.read(evaluation)
    settings = _execution(manifest.section("execution"), context.flags)
    suite = build_suite(skill.name, path.parent, tasks, treatments, context.flags.over(settings))
    suite = _gated(suite, evaluation.section("qualityGates", {"min_pass_at_1": "min_pass_at1"}), treatments)
    manifest.skip("judge", "reporting")
    evaluation.finish()
    manifest.finish()
    private = (path, *(each for each in reader.folders if each != folder))
    return suite.model_copy(
        update={"settings": settings.over(suite.settings), "private": private, "problems": log.problems}
    )


def _skill(manifest: Fields) -> tuple[Skill, Path, Rubric]:
    metadata, fields = manifest.section("metadata"), manifest.section("skill")
    source = fields.at("source")
    place = (
        existing("file or folder")(source) if source else absolute(manifest.node.document.path.parent / "..")
    )
    folder = place.parent if place.is_file() else place
    name = fields.get("name", folder_name) or metadata.get("name", folder_name) or folder.name
    rubric = Rubric(profile=fields.get("profile", profile))
    fields.finish()
    return read_skill(folder).model_copy(update={"name": name}), folder, rubric


def _dynamic_treatment(skill: Skill, folder: Path, rubric: Rubric, evaluation: Fields) -> Treatment:
    route = evaluation.section("routeConformance")
    node_skills = evaluation.get("generatedNodeSkills", read.each(folder_name)) or ()
    siblings = evaluation.get("generatedNodeSkills", read.each(existing("folder", folder.parent))) or ()
    node_order = route.get("expectedNodeOrder", words) or ()
    path = evaluation.node.document.path
    context: dict[str, Any] = {
        "eval_manifest": path.name,
        "generated_node_skills": node_skills,
        "route_conformance_task": route.get("task", read.words),
        "route_conformance_expected_node_order": node_order,
        "required_output_schemas": evaluation.get("requiredOutputSchemas", Node.data, []),
        "expected_evidence": evaluation.get("expectedEvidence", Node.data, []),
    }
    route.finish()
    return Treatment(
        name=DYNAMIC_SKILL,
        skills=(skill, *(read_skill(sibling) for sibling in siblings if sibling != folder)),
        rubric=rubric,
        scorecard={"node_order": node_order, "node_skills": node_skills, "sources": (path,)},
        context=context,
    )


def _treatments(library: Library, evaluation: Fields, flags: Settings) -> list[Treatment]:
    baselines = library.named(evaluation.entries("baselineTreatments"), evaluation.log, as_baselines=True)
    declared = {treatment.name: treatment for treatment in (*baselines, library[DYNAMIC_SKILL])}
    chosen = library.matching(flags.treatment, evaluation.node, evaluation.log)
    return [declared.get(treatment.name, treatment) for treatment in chosen] or list(declared.values())


def _execution(fields: Fields, flags: Settings) -> Settings:
    given = {}
    if (node := fields.at("agent")) and "agent" not in flags.given():
        if agent := _AGENTS.get(read.words(node)):
            given["agent"] = agent
        else:
            fields.log.error(
                node, f'the agent "{read.words(node)}" is not supported. Choose one with --agent.'
            )
    if model := fields.get("model", read.words):
        given["model"] = model
    fields.finish()
    return Settings.model_validate(given)


def _gated(suite: Suite, gates: Fields, treatments: list[Treatment]) -> Suite:
    gate = QualityGates(
        min_scorecard=gates.get("minWeightedScore", read.share),
        min_pass_at_1=gates.get("minPassAt1", read.share),
        max_instability=gates.get("maxInstabilityGap", read.share),
    )
    gates.finish("error")
    if any(treatment.is_control and treatment.name == suite.subject for treatment in treatments):
        return suite
    rules = () if gate == QualityGates() else (gate,)
    # If one failed trial failed its case, a lower pass rate could never be what decides.
    share = 1 if gate.min_pass_at_1 is None else gate.min_pass_at_1
    cases = tuple(case.model_copy(update={"min_pass_share": share}) for case in suite.cases)
    return suite.model_copy(update={"gates": rules, "cases": cases})


@dataclass(frozen=True)
class _Tasks:
    skill: Path
    layout: Layout
    context: Context
    interaction: Interaction
    folders: list[Path]
    """Those that the tasks read so far are made of."""

    def read(self, evaluation: Fields) -> list[Task]:
        nodes = evaluation.entries("tasks") or evaluation.entries("recommendedTasks")
        evaluation.skip("recommendedTasks")
        if not nodes:
            evaluation.log.warn(
                evaluation.node, "no task is listed, so the smoke task runs. Add evaluation.tasks."
            )
            return [smoke_task(evaluation.node, self.interaction)]
        tasks = [self._task(node) for node in nodes]
        names = [task.case.id for task in tasks]
        for index, name in enumerate(names):
            if name in names[:index]:
                evaluation.log.error(nodes[index], f'a task is already named "{name}". Rename one.')
        return tasks

    def _task(self, node: Node) -> Task:
        try:
            if node.is_scalar:
                return self._bundled(node)
            fields = Fields(node, Diagnostics())
            if source := fields.at("source"):
                return self._renamed(self._in_folder(folder_in(self.skill, source)), fields)
            task = inline_task(fields, self.skill, self.interaction)
            self.folders.extend(filter(None, [task.case.fixture]))
            return task
        except InputError as error:
            name = node.value if isinstance(node.value, str) else f"task-{node.line}"
            return Task(unreadable(name, node.document.path, error.problems))

    def _bundled(self, node: Node) -> Task:
        name = task_name(node)
        if is_task(self.layout.tasks / name):
            return self._in_folder(self.layout.tasks / name)
        if name == SMOKE:
            return smoke_task(node, self.interaction)
        raise node.error(
            f'the task "{name}" comes with Comet. Set BENCH_TASKS_DIR to the folder that holds it.'
        )

    def _in_folder(self, folder: Path) -> Task:
        self.folders.append(folder)
        return read_task(folder, self.layout, self.context, {})

    @staticmethod
    def _renamed(task: Task, fields: Fields) -> Task:
        name = fields.get("name", task_name, task.case.id)
        fields.finish("error")
        problems = (*task.case.problems, *fields.log.problems)
        return replace(
            task, case=task.case.model_copy(update={"id": name, "name": name, "problems": problems})
        )
