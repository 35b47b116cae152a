"""The tasks of a manifest: those written inline, those in a folder, and the built-in smoke task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from skill_eval.checks.command import Command
from skill_eval.checks.files import FileContains, FileExists, FileMatches
from skill_eval.checks.json import JsonValue
from skill_eval.formats.comet.conventions import WORKSPACE_MENTION
from skill_eval.formats.comet.fields import Artifact, read_artifact
from skill_eval.formats.comet.instruction import make_run_id
from skill_eval.formats.comet.interaction import Interaction
from skill_eval.formats.comet.layout import Layout, is_task
from skill_eval.formats.comet.scorecard_options import ScorecardOptions
from skill_eval.formats.comet.task import MIN_TIMEOUT_S, Task, read_task
from skill_eval.loading.fixtures import refuse_links_out
from skill_eval.loading.format import Context, unreadable
from skill_eval.models.assertion import Assertion
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Between, Data, Many, Prompt, Unparsed, Words, find_path
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import from_file
from skill_eval.models.script import Script
from skill_eval.settings import Settings
from skill_eval.system.files import is_inside

_SMOKE_NAME = "generic-skill-smoke"
_SMOKE_PROMPT = """\
Use the skill that is installed in this workspace, then write result.md. It must hold the heading \
"# Skill Smoke Result", one line of text that says how you used the skill, and exactly three bullets that \
start with "- "."""
_SMOKE_CHECKS = (
    FileContains(path="result.md", texts=("# Skill Smoke Result",)),
    FileMatches(name="result.md has exactly three bullets", path="result.md", pattern=r"(?m)^- ", count=3),
    FileMatches(name="result.md has a line of text", path="result.md", pattern=r"(?m)^(?!#|- ).*\S"),
)


def _read_task_name(node: Node) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", node.words):
        raise node.wrong("up to 100 letters, digits, dots, dashes and underscores")
    return node.words


TaskName = Annotated[str, from_file(_read_task_name)]


class ExpectedCommand(FileModel):
    unknown_keys = "error"
    shorthand = "run"

    run: Words
    timeout: Annotated[int, Between(1, 3600)] = 120


class ExpectedJson(FileModel):
    unknown_keys = "error"

    file: Artifact
    path: Words
    equals: Annotated[Data, InFile.NULLABLE]


class Expect(FileModel):
    """Entries stay unparsed where each check needs its own line."""

    unknown_keys = "error"

    commands: Many[Unparsed] = ()
    """Each is an `ExpectedCommand`."""
    files: Many[Artifact] = ()
    contains: dict[str, Unparsed] = {}
    """The texts that each file must contain."""
    json_values: Many[Unparsed] = Field((), alias="json")
    """Each is an `ExpectedJson`."""


class InlineTask(FileModel):
    ignored = ("description", "source")  # A `FolderTask` with a typo of "source" is parsed as this kind.

    name: Annotated[TaskName, InFile.REQUIRED] = ""
    prompt: Annotated[Prompt, InFile.REQUIRED] = ""
    workspace: Unparsed | None = None
    rubric: Many[Words] = ()
    expect: Expect = Field(default_factory=Expect)


class FolderTask(FileModel):
    unknown_keys = "error"

    source: Unparsed
    name: TaskName | None = None


@dataclass
class TaskReader:
    skill_folder: Path
    layout: Layout
    context: Context
    interaction: Interaction
    """The manifest's own, for tasks that have no `task.toml`."""
    folders: list[Path] = field(default_factory=list)
    """The task folders and fixtures that it has come across."""

    def read_all(self, nodes: Sequence[Node], log: Diagnostics) -> list[Task]:
        tasks: list[Task] = []
        for node in nodes:
            task = self._read(node)
            if any(earlier.case.id == task.case.id for earlier in tasks):
                log.error(node, f'a task is already named "{task.case.id}". Rename one.')
            tasks.append(task)
        return tasks

    def build_smoke_task(self, at: Node) -> Task:
        case = Case(
            id=_SMOKE_NAME,
            name=_SMOKE_NAME,
            source=at.source,
            prompt=_SMOKE_PROMPT,
            assertions=_SMOKE_CHECKS,
            defaults=Settings.model_construct(timeout=MIN_TIMEOUT_S),
        )
        return Task(case, (), ScorecardOptions(profile="generic"), self.interaction)

    def _read(self, node: Node) -> Task:
        log = Diagnostics()
        with log.catching():
            if node.is_scalar:
                return self._read_bundled(node)
            if not node.get("source"):
                return self._read_inline(node, log)
            if entry := FolderTask.parse(node, log):
                return self._read_folder_entry(entry, log)
        name = node.value if isinstance(node.value, str) else _make_fallback_name(node)
        return Task(unreadable(name, node.document.path, log.problems))

    def _read_bundled(self, node: Node) -> Task:
        """A name alone stands for one of the tasks that come with Comet."""
        name = _read_task_name(node)
        if is_task(self.layout.tasks / name):
            return self._read_folder(self.layout.tasks / name)
        if name == _SMOKE_NAME:
            return self.build_smoke_task(node)
        raise node.error(
            f'the task "{name}" comes with Comet. Set BENCH_TASKS_DIR to the folder that holds it.'
        )

    def _read_folder_entry(self, entry: FolderTask, log: Diagnostics) -> Task:
        task = self._read_folder(self._find_folder(entry.source))
        name = entry.name or task.case.id
        problems = (*task.case.problems, *log.problems)
        return replace(
            task, case=task.case.model_copy(update={"id": name, "name": name, "problems": problems})
        )

    def _read_folder(self, folder: Path) -> Task:
        self.folders.append(folder)
        return read_task(folder, self.layout, self.context, index={})

    def _read_inline(self, node: Node, log: Diagnostics) -> Task:
        entry = InlineTask.parse(node, log) or InlineTask()
        name = entry.name or _make_fallback_name(node)
        checks = _build_checks(entry.expect, log)
        if not checks and not log.has_errors:
            message = '"expect" checks nothing. Give it commands, files, contains or json.'
            log.error(node.get("expect") or node, message)
        fixture = None
        if entry.workspace:
            with log.catching():
                fixture = refuse_links_out(entry.workspace, self._find_folder(entry.workspace))
                self.folders.append(fixture)
        case = Case(
            id=name,
            name=name,
            source=node.source,
            prompt=_without_container(entry.prompt).replace("{run_id}", make_run_id(name)),
            assertions=tuple(checks),
            fixture=fixture,
            defaults=Settings.model_construct(timeout=MIN_TIMEOUT_S),
            problems=log.problems,
        )
        return Task(case, entry.rubric, ScorecardOptions(profile="generic"), self.interaction)

    def _find_folder(self, node: Node) -> Path:
        folder = find_path(node, "folder", self.skill_folder)
        if not is_inside(folder, self.skill_folder):
            raise node.error(f'"{node.words}" is outside the skill. Move it into the skill\'s folder.')
        return folder


def _make_fallback_name(node: Node) -> str:
    return f"task-{node.line}"


def _without_container(text: str) -> str:
    """Inline tasks run in no container, so they have no `/workspace`."""
    return WORKSPACE_MENTION.sub(".", text)


def _build_checks(expect: Expect, log: Diagnostics) -> list[Assertion]:
    checks: list[Assertion] = []
    for node in expect.commands:
        if command := ExpectedCommand.parse(node, log):
            script = Script(run=_without_container(command.run))
            checks.append(Command(script=script, timeout=command.timeout, line=node.line))
    for path in expect.files:
        checks.append(FileExists(path=path))
    for name, node in expect.contains.items():
        with log.catching():
            if not node.texts or not all(node.texts):
                raise node.wrong("the texts that the file must contain")
            path = read_artifact(Node(name, node.document, node.line, key="contains"))
            checks.append(FileContains(path=path, texts=node.texts, line=node.line))
    for node in expect.json_values:
        if value := ExpectedJson.parse(node, log):
            checks.append(JsonValue(path=value.file, at=value.path, equals=value.equals, line=node.line))
    return checks
