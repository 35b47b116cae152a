"""A task's folder: `task.toml`, `instruction.md`, and the environment and validation beside them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.checks.files import FileExists
from skill_eval.errors import InputError
from skill_eval.formats.comet.interaction import Interaction, read_interaction
from skill_eval.formats.comet.layout import Layout
from skill_eval.formats.comet.rubric import Rubric, artifacts, read_rubric, words
from skill_eval.formats.comet.template import read_instruction, read_variables
from skill_eval.formats.comet.validation import ValidationScripts
from skill_eval.loading.format import Context, unreadable
from skill_eval.loading.reading import (
    Diagnostics,
    Fields,
    Node,
    existing,
    read,
    read_tree,
    source,
    workspace_path,
)
from skill_eval.loading.reading.paths import posix_words, sealed
from skill_eval.models.assertion import Assertion
from skill_eval.models.config import Container
from skill_eval.models.document import shown
from skill_eval.models.suite import Case
from skill_eval.settings import Settings

LEAST_TIMEOUT_S = 1500.0
_EXCHANGE_FILES = {"context_file": "BENCH_TEST_CONTEXT", "results_file": "BENCH_TEST_RESULTS"}


@dataclass(frozen=True)
class Task:
    """All of a case that is the same under every treatment."""

    case: Case
    """Its assertions are the task's checks."""
    criteria: tuple[str, ...] = ()
    rubric: Rubric = field(default_factory=Rubric)
    interaction: Interaction | None = None
    treatments: Node | None = None
    """Its `default_treatments`, or the top of its file if it has none. None if the file cannot be read."""


def read_task(folder: Path, layout: Layout, context: Context, index: Mapping[str, Fields]) -> Task:
    try:
        config = Fields(_tree(folder), Diagnostics())
    except InputError as error:
        return Task(unreadable(folder.name, folder / "task.toml", error.problems))
    metadata, evaluation = config.section("metadata"), config.section("evaluation")
    name = metadata.get("name", read.words, folder.name)
    listing = (
        index.get(name) or index.get(folder.name) or Fields(Node({}, config.node.document, 1), config.log)
    )
    case = Case(
        id=name,
        name=name,
        source=source(folder / "task.toml"),
        prompt=_prompt(folder, read_variables(config, name), config.log),
        category=metadata.get("category", read.text) or listing.get("category", read.text),
        tags=metadata.get("tags", words) or (),
        assertions=_checks(config.section("validation"), evaluation, layout.environ),
    )
    case = _with_environment(case, config.section("environment"), context.flags)
    criteria = evaluation.get("rubric_criteria", words) or ()
    is_workflow = case.category == "comet" or name.startswith("comet-")
    rubric = read_rubric(evaluation).over(Rubric(profile="comet-workflow" if is_workflow else "generic"))
    interaction = read_interaction(config.section("interaction"), layout)
    lists = (fields.at("default_treatments") for fields in (metadata, listing))
    treatments = next((node for node in lists if node and node.entries), Node([], config.node.document, 1))
    metadata.skip("description", "difficulty")
    for fields in (metadata, evaluation, config):
        fields.finish()
    return Task(
        case.model_copy(update={"problems": config.log.problems}), criteria, rubric, interaction, treatments
    )


def _tree(folder: Path) -> Node:
    tree = read_tree(folder / "task.toml")
    if "validation" not in tree.mapping and (
        "verifier" in tree.mapping or (folder / "tests/test.sh").exists()
    ):
        raise tree.error(
            "this is a Harbor task, whose verifier is not supported. Add test_scripts under [validation]."
        )
    return tree


def _prompt(folder: Path, variables: Mapping[str, str], log: Diagnostics) -> str:
    with log.catching():
        return read_instruction(folder / "instruction.md", variables)
    return ""


def _with_environment(case: Case, fields: Fields, flags: Settings) -> Case:
    folder = fields.node.document.path.parent / "environment"
    fixture = container = None
    with fields.log.catching():
        fixture = sealed(fields.node, folder) if folder.is_dir() else None
    with fields.log.catching():
        dockerfile = _dockerfile(fields.at("dockerfile"), folder, is_needed=flags.container != "off")
        container = (
            Container(dockerfile=dockerfile, context=fixture or dockerfile.parent) if dockerfile else None
        )
    # Suites state less than their tasks take, and count on Comet to raise it.
    timeout = max(LEAST_TIMEOUT_S, fields.get("timeout_sec", read.duration, 0.0))
    fields.skip("description")
    fields.finish()
    defaults = Settings.model_construct(timeout=timeout)
    return case.model_copy(update={"fixture": fixture, "container": container, "defaults": defaults})


def _dockerfile(named: Node | None, environment: Path, is_needed: bool) -> Path | None:
    name = posix_words(named) if named else "Dockerfile"
    for path in (environment / name, environment.parent / name, environment / "Dockerfile"):
        if os.path.isfile(path):  # noqa: PTH113 (never raises)
            return path
    if named and is_needed:
        raise named.error(
            f"there is no {name} in {shown(environment.parent).as_posix()}. Add it, or pass --container off."
        )
    return None


def _checks(fields: Fields, evaluation: Fields, environ: Mapping[str, str]) -> tuple[Assertion, ...]:
    task = fields.node.document.path.parent
    scripts = fields.get("test_scripts", read.each(workspace_path)) or ()
    fields.get("test_scripts", read.each(existing("file", task / "validation")))
    check = ValidationScripts(
        folder=task / "validation",
        scripts=scripts,
        data=task / "data" if (task / "data").is_dir() else None,
        artifacts=fields.get("target_artifacts", artifacts) or (),
        timeout=fields.get("timeout", read.duration, 120.0),
        context={"native_terminal": evaluation.get("native_terminal", read.words, "archive")},
    )
    fields.finish()
    if not scripts:
        return tuple(FileExists(path=path) for path in check.artifacts)
    names = {
        key: Path(environ[variable]).name
        for key, variable in _EXCHANGE_FILES.items()
        if environ.get(variable)
    }
    return (check.model_copy(update=names),)
