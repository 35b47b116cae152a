"""A task's folder: `task.toml`, `instruction.md`, and the environment and validation beside them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from skill_eval.checks.files import FileExists
from skill_eval.errors import InputError
from skill_eval.formats.comet.fields import Artifact
from skill_eval.formats.comet.instruction import make_run_id, read_instruction
from skill_eval.formats.comet.interaction import Interaction, InteractionSection, build_interaction
from skill_eval.formats.comet.layout import Layout
from skill_eval.formats.comet.scorecard_options import ScorecardOptions
from skill_eval.formats.comet.task_index import IndexEntry
from skill_eval.formats.comet.validation import ValidationScripts
from skill_eval.loading.documents import read_tree
from skill_eval.loading.fixtures import refuse_links_out
from skill_eval.loading.format import Context, unreadable
from skill_eval.models.assertion import Assertion
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, shown, source
from skill_eval.models.file_fields import (
    Duration,
    Many,
    Text,
    Unparsed,
    Words,
    find_path,
    posix_path,
    workspace_path,
)
from skill_eval.models.file_model import FileModel
from skill_eval.models.workspace_config import Container
from skill_eval.settings import Settings

MIN_TIMEOUT_S = 1500.0
"""Suites state less than their tasks take, and count on Comet to raise it to this."""

_FILE_NAME_VARIABLES = {"context_file": "BENCH_TEST_CONTEXT", "results_file": "BENCH_TEST_RESULTS"}


class MetadataTable(FileModel):
    ignored = ("description", "difficulty")

    name: Words | None = None
    category: Text = ""
    tags: Many[Words] = ()
    default_treatments: Unparsed | None = None


class SetupTable(FileModel):
    ignored = ("data",)  # Comet reads it and does nothing with it.

    template_vars: dict[str, Text] = {}


class TemplateTable(FileModel):
    required: Many[Unparsed] = ()


class EnvironmentTable(FileModel):
    ignored = ("description",)

    dockerfile: Unparsed | None = None
    timeout_sec: Duration = 0.0


class ValidationTable(FileModel):
    test_scripts: Many[Unparsed] = ()
    target_artifacts: Many[Artifact] = ()
    timeout: Duration = 120.0


class EvaluationTable(ScorecardOptions):
    rubric_criteria: Many[Words] = ()
    native_terminal: Words = "archive"


class TaskFile(FileModel):
    """`task.toml`."""

    metadata: MetadataTable = Field(default_factory=MetadataTable)
    setup: SetupTable = Field(default_factory=SetupTable)
    template: TemplateTable = Field(default_factory=TemplateTable)
    environment: EnvironmentTable = Field(default_factory=EnvironmentTable)
    validation: ValidationTable = Field(default_factory=ValidationTable)
    evaluation: EvaluationTable = Field(default_factory=EvaluationTable)
    interaction: InteractionSection = Field(default_factory=InteractionSection)


@dataclass(frozen=True)
class Task:
    """The part of a case that is the same under every treatment."""

    case: Case
    """Its assertions are the task's checks."""
    criteria: tuple[str, ...] = ()
    scorecard: ScorecardOptions = field(default_factory=ScorecardOptions)
    interaction: Interaction | None = None
    """None if the task cannot be read."""
    default_treatments: Node | None = None
    """An empty list at the top of its file if it has none. None if the task cannot be read."""


def read_task(folder: Path, layout: Layout, context: Context, index: Mapping[str, IndexEntry]) -> Task:
    try:
        tree = _read_toml(folder)
    except InputError as error:
        return Task(unreadable(folder.name, folder / "task.toml", error.problems))
    log = Diagnostics()
    file = TaskFile.parse(tree, log) or TaskFile()
    name = file.metadata.name or folder.name
    listed = index.get(name) or index.get(folder.name) or IndexEntry(name=name)

    prompt, category, fixture, container = "", file.metadata.category or None, None, None
    with log.catching():
        prompt = read_instruction(folder / "instruction.md", _build_variables(file, name, log))
    if not category and listed.category:
        with log.catching():
            category = listed.category.text
    environment = folder / "environment"
    if environment.is_dir():
        with log.catching():
            fixture = refuse_links_out(tree.get("environment") or tree, environment)
    with log.catching():
        is_needed = context.flags.container != "off"
        if dockerfile := _find_dockerfile(file.environment.dockerfile, environment, is_needed):
            container = Container(dockerfile=dockerfile, context=fixture or dockerfile.parent)
    checks = _build_checks(file, folder, layout.environ, log)
    if not (checks or file.evaluation.rubric_criteria):
        log.warn(tree, "nothing is checked but that the agent finishes. Add test_scripts under [validation].")
    interaction = build_interaction(file.interaction, tree, layout, log)

    case = Case(
        id=name,
        name=name,
        source=source(folder / "task.toml"),
        prompt=prompt,
        category=category,
        tags=file.metadata.tags,
        assertions=checks,
        fixture=fixture,
        container=container,
        defaults=Settings.model_construct(timeout=max(MIN_TIMEOUT_S, file.environment.timeout_sec)),
        problems=log.problems,
    )
    is_workflow = category == "comet" or name.startswith("comet-")
    default_options = ScorecardOptions(profile="comet-workflow" if is_workflow else "generic")
    return Task(
        case=case,
        criteria=file.evaluation.rubric_criteria,
        scorecard=file.evaluation.over(default_options),
        interaction=interaction,
        default_treatments=_choose_treatments(file, listed) or Node([], tree.document, 1),
    )


def _read_toml(folder: Path) -> Node:
    tree = read_tree(folder / "task.toml")
    has_verifier = "verifier" in tree.mapping or (folder / "tests/test.sh").exists()
    if has_verifier and "validation" not in tree.mapping:
        raise tree.error(
            "this is a Harbor task, whose verifier is not supported. Add test_scripts under [validation]."
        )
    return tree


def _build_variables(file: TaskFile, task: str, log: Diagnostics) -> dict[str, str]:
    run_id = make_run_id(task)
    variables = {"run_id": run_id}
    for name, value in file.setup.template_vars.items():
        variables[name] = value.replace("{run_id}", run_id)
    for node in file.template.required:
        with log.catching():
            if node.words not in variables:
                log.error(
                    node, f'the variable "{node.words}" is required. Define it under [setup.template_vars].'
                )
    return variables


def _find_dockerfile(named: Node | None, environment: Path, is_needed: bool) -> Path | None:
    name = posix_path(named) if named else "Dockerfile"
    for path in (environment / name, environment.parent / name, environment / "Dockerfile"):
        if os.path.isfile(path):  # noqa: PTH113 (never raises)
            return path
    if named and is_needed:
        raise named.error(
            f"there is no {name} in {shown(environment.parent).as_posix()}. Add it, or pass --container off."
        )
    return None


def _build_checks(
    file: TaskFile, folder: Path, environ: Mapping[str, str], log: Diagnostics
) -> tuple[Assertion, ...]:
    validation = file.validation
    scripts = []
    for node in validation.test_scripts:
        with log.catching():
            scripts.append(workspace_path(node))
            find_path(node, "file", folder / "validation")
    if not scripts:
        return tuple(FileExists(path=path) for path in validation.target_artifacts)
    check = ValidationScripts(
        folder=folder / "validation",
        scripts=tuple(scripts),
        data=folder / "data" if (folder / "data").is_dir() else None,
        artifacts=validation.target_artifacts,
        timeout=validation.timeout,
        context={"native_terminal": file.evaluation.native_terminal},
    )
    for name, variable in _FILE_NAME_VARIABLES.items():
        if environ.get(variable):
            check = check.model_copy(update={name: Path(environ[variable]).name})
    return (check,)


def _choose_treatments(file: TaskFile, listed: IndexEntry) -> Node | None:
    for node in (file.metadata.default_treatments, listed.default_treatments):
        if node and node.entries:
            return node
    return None
