"""A skill's `comet/eval.yaml`: its tasks, its baselines and its quality gates."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from skill_eval.formats.comet.assemble import build_suite
from skill_eval.formats.comet.fields import FolderName, read_folder_name
from skill_eval.formats.comet.interaction import InteractionSection, build_interaction
from skill_eval.formats.comet.layout import Layout
from skill_eval.formats.comet.manifest_tasks import TaskReader
from skill_eval.formats.comet.quality_gates import QualityGates
from skill_eval.formats.comet.scorecard_options import ScorecardOptions
from skill_eval.formats.comet.treatments import Treatment, Treatments
from skill_eval.loading.documents import read_tree
from skill_eval.loading.format import Context, Found
from skill_eval.loading.skill import read_skill
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, absolute
from skill_eval.models.fields import Profile
from skill_eval.models.file_fields import Choice, Data, Many, Share, Unparsed, Words, find_path
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.settings import Settings

DYNAMIC_SKILL = "DYNAMIC_SKILL"
"""Comet's name for the treatment that installs the manifest's skill."""

_AGENTS = {"claude": "claude-code", "claude-code": "claude-code", "codex": "codex", "cursor": "cursor"}


class MetadataSection(FileModel):
    unknown_keys = "ignore"

    name: Unparsed | None = None
    """It has to be a folder's name only if the skill has no name of its own."""


class SkillSection(FileModel):
    name: FolderName | None = None
    source: Unparsed | None = None
    profile: Choice[Profile] | None = None


class RouteSection(FileModel):
    task: Words | None = None
    expected_node_order: Many[Words] = Field((), alias="expectedNodeOrder")


class GatesSection(FileModel):
    unknown_keys = "error"  # A gate that is ignored would let a bad run pass.
    spellings = {"min_pass_at_1": "min_pass_at1"}

    min_weighted_score: Share | None = Field(None, alias="minWeightedScore")
    min_pass_at_1: Share | None = Field(None, alias="minPassAt1")
    max_instability_gap: Share | None = Field(None, alias="maxInstabilityGap")


class EvaluationSection(ScorecardOptions):
    tasks: Many[Unparsed] = ()
    """Each is a name, a `FolderTask` or an `InlineTask`."""
    recommended_tasks: Many[Unparsed] = Field((), alias="recommendedTasks")
    baseline_treatments: Many[Unparsed] = Field((), alias="baselineTreatments")
    quality_gates: GatesSection = Field(default_factory=GatesSection, alias="qualityGates")
    generated_node_skills: Many[Unparsed] = Field((), alias="generatedNodeSkills")
    """The names of skills beside this one."""
    route_conformance: RouteSection = Field(default_factory=RouteSection, alias="routeConformance")
    required_output_schemas: Data = Field([], alias="requiredOutputSchemas")
    expected_evidence: Data = Field([], alias="expectedEvidence")


class ExecutionSection(FileModel):
    agent: Unparsed | None = None
    """It has to be a supported one only if `--agent` is not given."""
    model: Words | None = None


class ManifestFile(FileModel):
    ignored = ("judge", "reporting")

    api_version: Annotated[Choice[Literal["comet.eval/v1alpha1"]] | None, InFile.REQUIRED] = Field(
        None, alias="apiVersion"
    )
    kind: Annotated[Choice[Literal["SkillEvalManifest"]] | None, InFile.REQUIRED] = None
    metadata: MetadataSection = Field(default_factory=MetadataSection)
    skill: SkillSection = Field(default_factory=SkillSection)
    evaluation: EvaluationSection = Field(default_factory=EvaluationSection)
    interaction: InteractionSection = Field(default_factory=InteractionSection)
    execution: ExecutionSection = Field(default_factory=ExecutionSection)


def read_manifest(path: Path, context: Context) -> Found:
    log = Diagnostics()
    with log.catching():
        suite = _parse_suite(read_tree(path), context, log)
        return Found((suite,), claimed=suite.private)
    return Found(claimed=(path,), problems=log.problems)


def _parse_suite(tree: Node, context: Context, log: Diagnostics) -> Suite:
    path = tree.document.path
    manifest = ManifestFile.parse(tree, log) or ManifestFile()
    evaluation = manifest.evaluation
    evaluation_node = tree.get("evaluation") or tree
    folder = _find_skill_folder(manifest, path)
    skill = _read_named_skill(manifest, folder, log)
    layout = Layout.at(folder, context.environ)

    defined = Treatments(layout, log, extra=[_build_dynamic_treatment(manifest, path, skill, folder, log)])
    treatments = _choose_treatments(defined, evaluation, evaluation_node, context.flags, log)

    interaction = build_interaction(manifest.interaction, tree, layout, log, default_mode="none")
    reader = TaskReader(folder, layout, context, interaction)
    tasks = reader.read_all(evaluation.tasks or evaluation.recommended_tasks, log)
    if not tasks:
        log.warn(evaluation_node, "no task is listed, so the smoke task runs. Add evaluation.tasks.")
        tasks = [reader.build_smoke_task(evaluation_node)]

    settings = _build_settings(manifest.execution, context.flags, log)
    suite = build_suite(skill.name, path.parent, tasks, treatments, context.flags.over(settings))
    subject_is_control = any(each.is_control and each.name == suite.subject for each in treatments)
    if not subject_is_control:
        suite = _add_gates(suite, evaluation.quality_gates)
    private = (path, *(each for each in reader.folders if each != folder))
    return suite.model_copy(
        update={"settings": settings.over(suite.settings), "private": private, "problems": log.problems}
    )


def _find_skill_folder(manifest: ManifestFile, path: Path) -> Path:
    if manifest.skill.source is None:
        return absolute(path.parent / "..")
    source = find_path(manifest.skill.source, "file or folder")
    return source.parent if source.is_file() else source


def _read_named_skill(manifest: ManifestFile, folder: Path, log: Diagnostics) -> Skill:
    name = manifest.skill.name
    if not name and manifest.metadata.name:
        with log.catching():
            name = read_folder_name(manifest.metadata.name)
    return read_skill(folder).model_copy(update={"name": name or folder.name})


def _build_dynamic_treatment(
    manifest: ManifestFile, path: Path, skill: Skill, folder: Path, log: Diagnostics
) -> Treatment:
    evaluation = manifest.evaluation
    route = evaluation.route_conformance
    skills = [skill]
    node_skills: tuple[str, ...] = ()
    for node in evaluation.generated_node_skills:
        with log.catching():
            node_skills += (read_folder_name(node),)
            sibling = find_path(node, "folder", folder.parent)
            if sibling != folder:
                skills.append(read_skill(sibling))
    return Treatment(
        name=DYNAMIC_SKILL,
        skills=tuple(skills),
        scorecard=ScorecardOptions(profile=manifest.skill.profile).over(evaluation),
        scorecard_fields={
            "node_order": route.expected_node_order,
            "node_skills": node_skills,
            "sources": (path,),
        },
        script_context={
            "eval_manifest": path.name,
            "generated_node_skills": node_skills,
            "route_conformance_task": route.task,
            "route_conformance_expected_node_order": route.expected_node_order,
            "required_output_schemas": evaluation.required_output_schemas,
            "expected_evidence": evaluation.expected_evidence,
        },
    )


def _choose_treatments(
    defined: Treatments, evaluation: EvaluationSection, at: Node, flags: Settings, log: Diagnostics
) -> list[Treatment]:
    baselines = defined.look_up(evaluation.baseline_treatments, log, as_baselines=True)
    declared = {treatment.name: treatment for treatment in (*baselines, defined[DYNAMIC_SKILL])}
    chosen = defined.match(flags.treatment, at, log)
    if not chosen:
        return list(declared.values())
    # A baseline stays a control when the flag chooses it.
    return [declared.get(treatment.name, treatment) for treatment in chosen]


def _build_settings(execution: ExecutionSection, flags: Settings, log: Diagnostics) -> Settings:
    given = {}
    if execution.agent and "agent" not in flags.given() and not flags.agents:
        with log.catching():
            name = execution.agent.words
            if name not in _AGENTS:
                raise execution.agent.error(f'the agent "{name}" is not supported. Choose one with --agent.')
            given["agent"] = _AGENTS[name]
    if execution.model:
        given["model"] = execution.model
    return Settings.model_validate(given)


def _add_gates(suite: Suite, section: GatesSection) -> Suite:
    gate = QualityGates(
        min_scorecard=section.min_weighted_score,
        min_pass_at_1=section.min_pass_at_1,
        max_instability=section.max_instability_gap,
    )
    rules = () if gate == QualityGates() else (gate,)
    # If one failed trial failed its case, a lower pass rate could never be what decides.
    share = 1 if gate.min_pass_at_1 is None else gate.min_pass_at_1
    cases = tuple(case.model_copy(update={"min_pass_share": share}) for case in suite.cases)
    return suite.model_copy(update={"gates": rules, "cases": cases})
