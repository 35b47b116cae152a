"""What is set around the agent: commands before and after it, stand-ins, the user, and a right answer."""

import json
import re
from collections.abc import Callable
from typing import Any

from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.reading import Fields, Node, existing, read
from skill_eval.models.config import Container, McpMock, MockRule, SimulatedUser
from skill_eval.models.script import Script
from skill_eval.models.suite import ComparativeJudging, Solution

_COMMAND = re.compile(
    r"\s*(\.{0,2}/|\$|\w+=|(bash|cat|cd|chmod|cp"
    r"|echo|git|ln|mkdir|mv|node|np[mx]|pip3?|printf|python3?|rm|sh|touch|uv) )"
)
_MOCK_ALIASES = {"exit_code": "exit", "output": "stdout"}


def read_stage(fields: Fields, place: ParseContext) -> dict[str, Any]:
    def record(build: Callable[[Fields, ParseContext], Any], shorthand: str) -> read.Reader[Any]:
        """A mapping, or the value of its main field alone."""
        return lambda node: _finished(build, _long_form(node, shorthand), place)

    scripts = read.each(lambda node: _script(node, place))
    given = fields.given(
        {
            "setup": scripts,
            "teardown": scripts,
            "mocks": lambda node: _mocks(node, place),
            "mcp_mocks": read.each(record(_mcp_mock, "result")),
            "user": record(_user, "persona"),
            "solution": record(_solution, "output"),
            "compare": record(_compare, "criteria"),
            "container": record(_container, "dockerfile"),
        }
    )
    if replies := fields.get("user_replies", read.each(read.words)):
        given["user"] = given.get("user", SimulatedUser()).model_copy(update={"replies": replies})
    return given


def _long_form(node: Node, shorthand: str) -> Node:
    if node.mapping:
        return node
    name = "replies" if shorthand == "persona" and not node.is_scalar else shorthand
    return Node({name: node}, node.document, node.line)


def _finished(build: Callable[[Fields, ParseContext], Any], node: Node, place: ParseContext) -> Any:
    fields = Fields(node, place.log)
    record = build(fields, place)
    fields.finish()
    return record


def _script(node: Node, place: ParseContext) -> Script:
    if place.is_json and not _COMMAND.match(read.text(node)):
        mend = 'Write a shell command ("sh -c ..." marks one), or give a "fixture".'
        raise node.error(
            f'"{node.key}" reads as a description, which cannot be run, and changes the test. {mend}'
        )
    return place.read_script(node)


def _mocks(node: Node, place: ParseContext) -> dict[str, tuple[MockRule, ...]]:
    mocks = read.named(read.each(lambda rule: _mock_rule(rule, place)))(node)
    for name in mocks:
        if not re.fullmatch(r"\w[\w.+-]*", name):
            raise node.mapping[name].error(
                f'"{name}" is not the name of a program. Put its arguments under "args".'
            )
    return mocks


def _mock_rule(node: Node, place: ParseContext) -> MockRule:
    fields = Fields(_long_form(node, "stdout"), place.log, _MOCK_ALIASES)
    readers: dict[str, read.Reader[Any]] = {
        "args": lambda node: " ".join(read.texts(node)),
        "stdout": _output,
        "stderr": _output,
        "exit": read.integer(0, 255),
    }
    given = fields.given(readers)
    if (printed := fields.get("stdout_file", place.read_text)) is not None:
        given["stdout"] = printed
    fields.finish()
    return MockRule(**given)


def _output(node: Node) -> str:
    """Text, or data to print as JSON."""
    return node.value if isinstance(node.value, str) else json.dumps(node.data(), ensure_ascii=False)


def _mcp_mock(fields: Fields, place: ParseContext) -> McpMock:
    return McpMock(
        server=fields.need("server", read.words, ""),
        tool=fields.need("tool", read.words, ""),
        result=fields.need("result", _output, ""),
        **fields.given(
            {"description": read.text, "error": read.flag, "input_schema": read.named(Node.data)}
            | {"files": read.named(read.text), "with_plugin": read.flag}
        ),
    )


def _user(fields: Fields, place: ParseContext) -> SimulatedUser:
    phrases = read.each(_phrase)
    readers: dict[str, read.Reader[Any]] = {
        "replies": read.each(read.words),
        "max_turns": read.integer(1),
        **dict.fromkeys(("persona", "instructions"), lambda node: read.text(node).strip()),
        **dict.fromkeys(("done_when", "not_done_when", "asks_when"), phrases),
        **dict.fromkeys(("continue_prompt", "default_reply", "restart_marker"), read.words),
    }
    given = fields.given(readers)
    if instructions := fields.get("instructions_file", place.read_text):
        given["instructions"] = instructions
    if "replies" not in fields and "default_reply" not in fields:
        given.setdefault("persona", "")  # With nobody else to answer, the simulated person does.
    return SimulatedUser(**given)


def _phrase(node: Node) -> str:
    """Literal words, or `{pattern: ...}`."""
    return read.pattern(node.mapping["pattern"]) if "pattern" in node.mapping else re.escape(read.words(node))


def _solution(fields: Fields, place: ParseContext) -> Solution:
    return Solution(output=fields.get("output", _output, ""), script=fields.get("run", place.read_script))


def _compare(fields: Fields, place: ParseContext) -> ComparativeJudging:
    return ComparativeJudging(
        criteria=fields.need("criteria", read.each(read.words), ()),
        model=fields.get("model", read.words),
        max_chars=fields.get("max_chars", read.integer(1)),
    )


def _container(fields: Fields, place: ParseContext) -> Container:
    dockerfile = fields.need("dockerfile", existing("file"), place.file)
    return Container(
        dockerfile=dockerfile, context=fields.get("context", existing("folder"), dockerfile.parent)
    )
