"""The ten kinds of `verify` step, as assertions."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any

from skill_eval.agents.tool_rules import split_rule
from skill_eval.checks.command import Command
from skill_eval.checks.files import FileContains, FileExists
from skill_eval.checks.network import Http, Tcp
from skill_eval.checks.output import AgentExitsOk, OutputContains
from skill_eval.checks.tools import ToolNotUsed, ToolPattern
from skill_eval.formats.kinds import parse_kind
from skill_eval.formats.skival.paths import EvalPaths
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Between, ExitCode, SearchText, Some, Text, Unparsed, Url, Words
from skill_eval.models.file_model import FileModel
from skill_eval.models.script import Script

_COMMAND_TIMEOUT_S = 1800


class Step(FileModel):
    unknown_keys = "error"
    ignored = ("type",)

    name: Words | None = None

    @abstractmethod
    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        """Raises `InputError` for a path that a trial cannot use."""

    def check_together(self, node: Node, log: Diagnostics) -> None:
        """Reports fields that are each valid, and make no sense together."""


class AgentExitsOkStep(Step):
    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        return [AgentExitsOk()]


class CheckStep(Step):
    run: Words

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        return [_command_check(self.run, paths.script(self.run))]


class CheckOutputStep(Step):
    run: Unparsed

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        return [_command_check(self.run.words, paths.output_script(self.run), stdin="output")]


class OutputContainsStep(Step):
    values: Some[SearchText]

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        return [OutputContains(texts=self.values)]


class CommandStep(Step):
    run: Words
    exits: ExitCode | None = None
    stdout_contains: Text = ""

    def check_together(self, node: Node, log: Diagnostics) -> None:
        if not node.get("exits") and not self.stdout_contains:
            log.warn(node, 'this step passes whatever the command does. Add "exits: 0".')

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        code = "any" if self.exits is None else self.exits
        script = paths.script(self.run)
        return [_command_check(self.run, script, exit=code, stdout_contains=self.stdout_contains or None)]


class FileContainsStep(Step):
    path: Unparsed
    exists: bool = True
    contains: Text = ""

    def check_together(self, node: Node, log: Diagnostics) -> None:
        if self.contains and not self.exists:
            log.error(node, 'a file that must not exist cannot contain text. Remove "exists" or "contains".')

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        path = paths.workspace_path(self.path)
        if self.contains:
            return [FileContains(path=path, texts=(self.contains,))]
        return [FileExists(path=path, exists=self.exists)]


class HttpCheckStep(Step):
    url: Url
    method: Words = "GET"
    status: Annotated[int, Between(100, 599)] | None = None
    body_contains: Text = ""

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        text = self.body_contains or None
        return [Http(url=self.url, method=self.method, status=self.status, body_contains=text)]


class TcpCheckStep(Step):
    host: Words
    port: Annotated[int, Between(1, 65535)]

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        return [Tcp(host=self.host, port=self.port)]


class ToolNotUsedStep(Step):
    tools: Some[Words]

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        # skival compares names alone, so `Bash(rm:*)` forbids all of Bash.
        names = dict.fromkeys(split_rule(rule)[0] for rule in self.tools)
        return [ToolNotUsed(tools=tuple(ToolPattern(rule=name) for name in names))]


class JudgeStep(Step):
    criteria: Some[Words]
    model: Words | None = None

    def to_assertions(self, paths: EvalPaths) -> Sequence[Assertion]:
        return [Criterion(text=text, judge_model=self.model) for text in self.criteria]


_STEPS: dict[str, type[Step]] = {
    "agent_exits_ok": AgentExitsOkStep,
    "check": CheckStep,
    "check_output": CheckOutputStep,
    "output_contains": OutputContainsStep,
    "command": CommandStep,
    "file_contains": FileContainsStep,
    "http_check": HttpCheckStep,
    "tcp_check": TcpCheckStep,
    "tool_not_used": ToolNotUsedStep,
    "judge": JudgeStep,
}


def read_step(node: Node, paths: EvalPaths, log: Diagnostics) -> list[Assertion]:
    """What is wrong goes to `log`. A step that cannot be built gives no assertion."""
    step = parse_kind(node, "type", _STEPS, log)
    if step is None:
        return []
    step.check_together(node, log)
    assertions = []
    with log.catching():
        for assertion in step.to_assertions(paths):
            name = f"{step.name}: {assertion.label}" if step.name else assertion.name
            assertions.append(assertion.model_copy(update={"name": name, "line": node.line}))
    return assertions


def _command_check(written: str, script: Script, **options: Any) -> Command:
    """Labelled with the command as it was written, and not with its rewritten paths."""
    name = Command(script=Script(run=written), **options).describe()
    return Command(script=script, name=name, timeout=_COMMAND_TIMEOUT_S, **options)
