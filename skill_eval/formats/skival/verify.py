"""The ten kinds of `verify` step, as assertions."""

from collections.abc import Callable, Sequence

from skill_eval.agents.tool_rules import split_rule
from skill_eval.checks.command import Command
from skill_eval.checks.files import FileContains, FileExists
from skill_eval.checks.network import Http, Tcp
from skill_eval.checks.output import AgentExitsOk, OutputContains
from skill_eval.checks.tools import ToolNotUsed, ToolPattern
from skill_eval.formats.skival.commands import Place
from skill_eval.loading.reading import Fields, read
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.script import Script

_COMMAND_LIMIT_S = 1800
_NOTHING = Script.model_construct(run="")


def read_steps(fields: Fields, place: Place) -> tuple[Assertion, ...]:
    steps = fields.entries("verify")
    if not steps:
        fields.log.error(fields.node, 'nothing is verified. List at least one step under "verify".')
    return tuple(each for node in steps for each in _step(Fields(node, fields.log), place))


def _step(step: Fields, place: Place) -> list[Assertion]:
    kind = step.need("type", read.choice(*_STEPS), None)
    if kind is None:
        return []
    name = step.get("name", read.words)
    assertions = _STEPS[kind](step, place)
    step.finish("error")
    labels = [f"{name}: {each.label}" if name else each.name for each in assertions]
    return [
        each.model_copy(update={"name": label, "line": step.node.line})
        for each, label in zip(assertions, labels, strict=True)
    ]


def _as_written(step: Fields, command: Command) -> list[Command]:
    """Labelled with the author's own command, and not with the paths that it was pointed at."""
    written = command.model_copy(update={"script": Script(run=step.get("run", read.words, ""))})
    return [command.model_copy(update={"name": written.describe(), "timeout": _COMMAND_LIMIT_S})]


def _check(step: Fields, place: Place) -> list[Command]:
    return _as_written(step, Command(script=place.script(step.need("run", read.words, ""))))


def _check_output(step: Fields, place: Place) -> list[Command]:
    return _as_written(step, Command(script=step.need("run", place.output_script, _NOTHING), stdin="output"))


def _command(step: Fields, place: Place) -> list[Command]:
    code = step.get("exits", read.integer(0, 255))
    printed = step.get("stdout_contains", read.text) or None
    if "exits" not in step and printed is None:
        step.log.warn(step.node, 'this step passes whatever the command does. Add "exits: 0".')
    script = place.script(step.need("run", read.words, ""))
    return _as_written(
        step, Command(script=script, exit="any" if code is None else code, stdout_contains=printed)
    )


def _output_contains(step: Fields, place: Place) -> list[OutputContains]:
    return [OutputContains(texts=step.need("values", read.literals, ()))]


def _file_contains(step: Fields, place: Place) -> list[FileContains | FileExists]:
    path = step.need("path", place.path, "")
    exists, text = step.get("exists", read.flag, True), step.get("contains", read.text)
    if text and not exists:
        step.log.error(
            step.node, 'a file that must not exist cannot contain text. Remove "exists" or "contains".'
        )
    return [FileContains(path=path, texts=(text,)) if text else FileExists(path=path, exists=exists)]


def _http_check(step: Fields, place: Place) -> list[Http]:
    return [
        Http(
            url=step.need("url", read.url, ""),
            method=step.get("method", read.words, "GET").upper(),
            status=step.get("status", read.integer(100, 599)),
            body_contains=step.get("body_contains", read.text) or None,
        )
    ]


def _tcp_check(step: Fields, place: Place) -> list[Tcp]:
    return [Tcp(host=step.need("host", read.words, ""), port=step.need("port", read.integer(1, 65535), 1))]


def _tool_not_used(step: Fields, place: Place) -> list[ToolNotUsed]:
    names = dict.fromkeys(split_rule(rule)[0] for rule in step.need("tools", read.some(read.words), ()))
    return [ToolNotUsed(tools=tuple(ToolPattern(rule=name) for name in names))]


def _judge(step: Fields, place: Place) -> list[Criterion]:
    model = step.get("model", read.words)
    return [
        Criterion(text=text, judge_model=model) for text in step.need("criteria", read.some(read.words), ())
    ]


_STEPS: dict[str, Callable[[Fields, Place], Sequence[Assertion]]] = {
    "agent_exits_ok": lambda step, place: [AgentExitsOk()],
    "check": _check,
    "check_output": _check_output,
    "output_contains": _output_contains,
    "command": _command,
    "file_contains": _file_contains,
    "http_check": _http_check,
    "tcp_check": _tcp_check,
    "tool_not_used": _tool_not_used,
    "judge": _judge,
}
