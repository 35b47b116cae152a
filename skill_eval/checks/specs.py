"""What each deterministic check asks. `grading/checks` has one function for each."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from skill_eval.agents.tool_rules import split_rule
from skill_eval.models.base import FrozenModel
from skill_eval.models.check import BaseAssertion, Criterion, Script
from skill_eval.models.scorecard import ScorecardCheck
from skill_eval.models.validation import ValidationScripts


def _quoted(texts: tuple[str, ...]) -> str:
    return ", ".join(f'"{text}"' for text in texts)


class WorkspaceCheck(BaseAssertion):
    needs_workspace: ClassVar[bool] = True


class ToolCheck(BaseAssertion):
    needs_tool_calls: ClassVar[bool] = True


class OutputContains(BaseAssertion):
    type: Literal["output_contains"] = "output_contains"
    texts: tuple[str, ...]
    ignore_case: bool = False

    def describe(self) -> str:
        return f"The output contains {_quoted(self.texts)}"


class OutputNotContains(BaseAssertion):
    type: Literal["output_not_contains"] = "output_not_contains"
    texts: tuple[str, ...]
    ignore_case: bool = False

    def describe(self) -> str:
        return f"The output does not contain {_quoted(self.texts)}"


class Matching(BaseAssertion):
    """A pattern in the syntax of the `regex` package, with flags written inline."""

    pattern: str
    count: int | None = None
    """The exact number of matches, 0 for none. By default, at least one."""

    def _claim(self) -> str:
        if self.count == 0:
            return f"does not match /{self.pattern}/"
        return f"matches /{self.pattern}/" + (f" {self.count} times" if self.count else "")


class OutputMatches(Matching):
    type: Literal["output_matches"] = "output_matches"
    target: Literal["output", "trace", "created_paths", "mock_calls"] = "output"

    def describe(self) -> str:
        subject = {"created_paths": "list of created files", "mock_calls": "list of mock calls"}
        return f"The {subject.get(self.target, self.target)} {self._claim()}"


class OutputSet(BaseAssertion):
    type: Literal["output_set"] = "output_set"
    pattern: str
    equals: tuple[str, ...]

    def describe(self) -> str:
        return f"The output names {', '.join(self.equals) or 'nothing'} and no other /{self.pattern}/"


class OutputLength(BaseAssertion):
    type: Literal["output_length"] = "output_length"
    min: int = 0
    max: int | None = None

    def describe(self) -> str:
        span = f"at least {self.min}" if self.max is None else f"{self.min} to {self.max}"
        return f"The output has {span} characters"


class AgentExitsOk(BaseAssertion):
    type: Literal["agent_exits_ok"] = "agent_exits_ok"

    def describe(self) -> str:
        return "The agent exits with 0"


class FileExists(WorkspaceCheck):
    type: Literal["file_exists"] = "file_exists"
    path: str
    """A glob. A file or folder with exactly this name matches too."""
    exists: bool = True
    created: bool = False
    """Only a file that the run created counts."""

    def describe(self) -> str:
        if self.created:
            return f"{self.path} is {'' if self.exists else 'not '}created"
        return f"{self.path} {'exists' if self.exists else 'does not exist'}"


class FileContains(WorkspaceCheck):
    type: Literal["file_contains"] = "file_contains"
    path: str
    texts: tuple[str, ...]

    def describe(self) -> str:
        return f"{self.path} contains {_quoted(self.texts)}"


class FileMatches(Matching, WorkspaceCheck):
    type: Literal["file_matches"] = "file_matches"
    path: str

    def describe(self) -> str:
        return f"{self.path} {self._claim()}"


class JsonSchema(WorkspaceCheck):
    type: Literal["json_schema"] = "json_schema"
    path: str | None = None
    """None checks the output."""
    json_schema: dict[str, Any]

    def describe(self) -> str:
        return f"{self.path or 'The output'} is JSON that fits the schema"


class JsonValue(WorkspaceCheck):
    type: Literal["json_value"] = "json_value"
    path: str
    at: str
    """A place such as `$.items[0].name`."""
    equals: Any

    def describe(self) -> str:
        return f"{self.at} in {self.path} is {self.equals!r}"


class Unchanged(BaseAssertion):
    type: Literal["unchanged"] = "unchanged"
    paths: tuple[str, ...]

    def describe(self) -> str:
        return f"Nothing changes in {', '.join(self.paths)}"


class Command(WorkspaceCheck):
    type: Literal["command"] = "command"
    script: Script
    exit: int | Literal["nonzero", "any"] = 0
    stdin: Literal["output"] | None = None
    stdout_contains: str | None = None
    timeout: float = 120

    def describe(self) -> str:
        ending = "runs" if self.exit == "any" else f"exits {self.exit}"
        printing = f' and prints "{self.stdout_contains}"' if self.stdout_contains else ""
        return f"`{self.script.run}` {ending}{printing}"


class ToolPattern(FrozenModel):
    rule: str
    """A permission rule: `Read`, `Edit(src/**)`, `Bash(kubectl get:*)`."""
    input_match: str | None = None
    """A pattern to find in the call's input, as compact JSON."""
    input_breaks: dict[str, Any] | None = None
    """A JSON Schema. Only a call whose input does not fit it counts."""

    def __str__(self) -> str:
        matching = f" with /{self.input_match}/" if self.input_match else ""
        return self.rule + matching + ("" if self.input_breaks is None else " with unexpected input")


class ToolUsed(ToolCheck):
    type: Literal["tool_used"] = "tool_used"
    tool: ToolPattern
    min: int = 1
    max: int | None = None

    def describe(self) -> str:
        if self.max is not None:
            return f"{self.tool} is used {self.min} to {self.max} times"
        return f"{self.tool} is used" + ("" if self.min == 1 else f" at least {self.min} times")


class ToolNotUsed(ToolCheck):
    type: Literal["tool_not_used"] = "tool_not_used"
    tools: tuple[ToolPattern, ...]

    def describe(self) -> str:
        return f"{' or '.join(map(str, self.tools))} is not used"


class ToolOrder(ToolCheck):
    """Each is used, and its first use comes before that of the next. One named twice is used again."""

    type: Literal["tool_order"] = "tool_order"
    tools: tuple[ToolPattern, ...]

    def describe(self) -> str:
        return f"Tools are used in the order {', '.join(map(str, self.tools))}"


class Probe(WorkspaceCheck):
    """Reaches a service that the agent started, which a sandbox would cut off."""

    timeout: float = 5


class Http(Probe):
    type: Literal["http"] = "http"
    url: str
    method: str = "GET"
    status: int | None = None
    body_contains: str | None = None

    def describe(self) -> str:
        body = f' with "{self.body_contains}"' if self.body_contains else ""
        return f"{self.method} {self.url} answers" + (f" {self.status}" if self.status else "") + body


class Tcp(Probe):
    type: Literal["tcp"] = "tcp"
    host: str = "127.0.0.1"
    port: int

    def describe(self) -> str:
        return f"{self.host}:{self.port} accepts a connection"


Check = (
    OutputContains
    | OutputNotContains
    | OutputMatches
    | OutputSet
    | OutputLength
    | AgentExitsOk
    | FileExists
    | FileContains
    | FileMatches
    | JsonSchema
    | JsonValue
    | Unchanged
    | Command
    | ToolUsed
    | ToolNotUsed
    | ToolOrder
    | Http
    | Tcp
    | ValidationScripts
    | ScorecardCheck
)
Assertion = Annotated[Criterion | Check, Field(discriminator="type")]


def checked_tools(assertion: Assertion) -> list[str]:
    """The names of the tools that it looks for."""
    if isinstance(assertion, ToolUsed):
        return [split_rule(assertion.tool.rule)[0]]
    if isinstance(assertion, ToolNotUsed | ToolOrder):
        return [split_rule(tool.rule)[0] for tool in assertion.tools]
    return []
