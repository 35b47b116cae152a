"""One `task.json`, as a case."""

from abc import abstractmethod
from pathlib import Path
from typing import Annotated, Literal

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from skill_eval.checks.base import Check
from skill_eval.checks.command import Command
from skill_eval.checks.files import FileContains, FileExists
from skill_eval.checks.output import AgentExitsOk
from skill_eval.errors import InputError
from skill_eval.formats.kinds import parse_kind
from skill_eval.loading.documents import read_tree
from skill_eval.loading.fixtures import find_fixture
from skill_eval.loading.format import unreadable
from skill_eval.models.assertion import Criterion
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import (
    Between,
    Choice,
    Many,
    Prompt,
    SearchText,
    Some,
    Unparsed,
    Words,
    WorkspacePath,
)
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import from_file
from skill_eval.models.script import Script
from skill_eval.settings import Settings

_CHECKS_WEIGHT = 0.6
_JUDGE_WEIGHT = 0.4
_MAX_TIMEOUT_MS = 7 * 24 * 3600 * 1000
_DEFAULTS = Settings.model_construct(permission_mode="acceptEdits")


class TaskCheck(FileModel):
    model_config = ConfigDict(alias_generator=to_camel)
    ignored = ("kind",)

    @abstractmethod
    def to_check(self) -> Check: ...


class CommandCheck(TaskCheck):
    cmd: Words
    expect_exit_zero: bool = True

    def to_check(self) -> Check:
        return Command(script=Script(run=self.cmd), exit=0 if self.expect_exit_zero else "nonzero")


class TestSuiteCheck(TaskCheck):
    cmd: Words

    def to_check(self) -> Check:
        return Command(script=Script(run=self.cmd))


class FileExistsCheck(TaskCheck):
    path: WorkspacePath

    def to_check(self) -> Check:
        return FileExists(path=self.path)


class FileContainsCheck(TaskCheck):
    path: WorkspacePath
    substring: SearchText

    def to_check(self) -> Check:
        return FileContains(path=self.path, texts=(self.substring,))


_CHECKS: dict[str, type[TaskCheck]] = {
    "command": CommandCheck,
    "testSuite": TestSuiteCheck,
    "fileExists": FileExistsCheck,
    "fileContains": FileContainsCheck,
}


class JudgeRubric(FileModel):
    ignored = ("weight",)  # SkillCI never applies it, so applying it here would change the scores.

    criteria: Some[Words]


class Task(FileModel):
    model_config = ConfigDict(alias_generator=to_camel)
    ignored = ("$schema",)

    id: Annotated[Words, InFile.REQUIRED] = ""
    title: Words | None = None
    prompt: Annotated[Prompt, InFile.REQUIRED] = ""
    fixture_dir: Annotated[Path | None, from_file(find_fixture), InFile.REQUIRED] = None
    agent: Choice[Literal["claude-code", "cursor", "codex"]] | None = None
    timeout_ms: Annotated[int, Between(1, _MAX_TIMEOUT_MS)] | None = None
    checks: Many[Unparsed] = ()
    judge_rubric: Unparsed | None = None


def read_task(path: Path, flags: Settings) -> Case:
    try:
        node = read_tree(path)
    except InputError as error:
        return unreadable(path.parent.name, path, error.problems)
    log = Diagnostics()
    task = Task.parse(node, log) or Task()
    identifier = task.id or path.parent.name
    title = task.title or identifier
    checks = _read_checks(task, log)
    criteria = _read_rubric(task.judge_rubric, title, log) if task.judge_rubric else []
    return Case(
        id=identifier,
        name=title,
        source=node.source,
        prompt=task.prompt,
        fixture=task.fixture_dir,
        assertions=(*checks, *criteria),
        expect_skill=None,
        agent=None if "agent" in flags.given() or flags.agents else task.agent,
        timeout=task.timeout_ms / 1000 if task.timeout_ms else None,
        wants_shell=True,
        defaults=_DEFAULTS,
        problems=log.problems,
    )


def _read_checks(task: Task, log: Diagnostics) -> list[Check]:
    """They share one weight. With none, SkillCI gives that share to every run that ends."""
    checks: list[Check] = [] if task.checks else [AgentExitsOk()]
    for node in task.checks:
        if entry := parse_kind(node, "kind", _CHECKS, log):
            checks.append(entry.to_check().model_copy(update={"line": node.line}))
    weight = _CHECKS_WEIGHT / len(checks) if checks and task.judge_rubric else 1
    return [check.model_copy(update={"weight": weight}) for check in checks]


def _read_rubric(node: Node, title: str, log: Diagnostics) -> list[Criterion]:
    """The judge gives one score for all of its criteria together."""
    rubric = JudgeRubric.parse(node, log)
    if rubric is None:
        return []
    text = "\n".join(rubric.criteria)
    context = f"The task's title: {title}"
    return [Criterion(text=text, scaled=True, weight=_JUDGE_WEIGHT, context=context, line=node.line)]
