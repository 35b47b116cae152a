"""The native spelling of each check: `name: operand`, with options beside it or in a mapping under it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

from skill_eval.checks import specs
from skill_eval.checks.specs import Assertion
from skill_eval.loading.native import aliases, operands
from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.reading import Fields, Node, existing, read, workspace_path
from skill_eval.models.check import Criterion
from skill_eval.models.fields import Profile
from skill_eval.models.scorecard import ScorecardCheck
from skill_eval.models.spelling import canonical, nearest
from skill_eval.models.validation import ValidationScripts

_ALIASES = dict(
    pair.split(":")
    for pair in """texts:text value:text values:text regex:pattern file:path paths:path cmd:run exit_code:exit
    tools:tool label:name description:name points:weight""".split()  # noqa: SIM905
)
_COUNT = read.integer()
_PATHS = read.some(workspace_path)
Built = Iterator[Assertion]


@dataclass(frozen=True)
class _Spelling:
    operand: str
    """The field that a value alone stands for."""
    build: Callable[[Fields, ParseContext], Built]


def check_name(key: str) -> str | None:
    name = canonical(key)
    name = aliases.CHECK.get(name, name)
    return name if name in CHECKS else None


def read_common(fields: Fields) -> dict[str, Any]:
    """The fields that every assertion may have."""
    readers: dict[str, read.Reader[Any]] = {
        "id": read.words,
        "name": read.words,
        "weight": read.number,
        "compared": read.flag,
    }
    return fields.given(readers) | {"line": fields.node.line}


def read_checks(entry: Node, place: ParseContext) -> list[Assertion]:
    """The checks in one entry of a list: usually one, and one for each pattern or path of several."""
    place.log.warn_if_cut(entry)
    if entry.is_scalar:
        entry = replace(entry, value={read.text(entry).strip(): Node({}, entry.document, entry.line)})
    named = {key: name for key in entry.mapping if (name := check_name(key))}
    if not named:
        raise _unknown(entry)
    beside = {key: node for key, node in entry.mapping.items() if key not in named}
    found: list[Assertion] = []
    for key, name in named.items():
        fields = Fields(_long_form(name, entry.mapping[key], beside), place.log, _ALIASES)
        common = read_common(fields)
        found += [each.model_copy(update=common) for each in CHECKS[name].build(fields, place)]
        fields.finish("error")  # An option that is ignored would change what is checked.
    return found


def _long_form(name: str, value: Node, beside: dict[str, Node]) -> Node:
    is_inline_schema = name == "json_schema" and not value.mapping.keys() & {"path", "file", "schema"}
    if isinstance(value.value, dict) and not (is_inline_schema and value.value):
        return replace(value, value=beside | value.value)
    operand = CHECKS[name].operand
    if operand in beside:  # As in `file_contains: README.md` with `text:` under it.
        operand = "path"
    return replace(value, value=beside | {operand: value}, bare=False)


def _unknown(entry: Node) -> Exception:
    if not entry.mapping:
        return read.wrong(entry, "a check, such as output_contains: text")
    keys = [key for key in entry.mapping if key not in ("id", "name", "weight")] or list(entry.mapping)
    for key in keys:
        if meant := nearest(key, CHECKS):
            return entry.error(f'unknown check "{key}". Did you mean "{meant}"?')
    known = ", ".join(CHECKS)
    return entry.error(
        f'unknown check "{keys[0][:60]}". Put a sentence under "criteria", or use one of: {known}.'
    )


def _output_has(
    kind: type[specs.OutputContains | specs.OutputNotContains], fields: Fields, place: ParseContext
) -> Built:
    yield kind(
        texts=fields.need("text", read.literals, ()),
        ignore_case=fields.get("ignore_case", read.flag, False),
    )


def _output_matches(fields: Fields, place: ParseContext, count: int | None = None) -> Built:
    target = fields.get("target", read.choice("output", "trace", "created_paths", "mock_calls"), "output")
    count = fields.get("count", _COUNT) if count is None else count
    for pattern in operands.patterns(fields):
        yield specs.OutputMatches(pattern=pattern, count=count, target=target)


def _output_set(fields: Fields, place: ParseContext) -> Built:
    yield specs.OutputSet(
        pattern=fields.need("pattern", read.pattern, ""), equals=fields.need("equals", read.texts, ())
    )


def _output_length(fields: Fields, place: ParseContext) -> Built:
    if "min" not in fields and "max" not in fields:
        raise fields.node.error('a length needs "min" or "max". Add one.')
    yield specs.OutputLength(**operands.span(fields, least=0))


def _agent_exits_ok(fields: Fields, place: ParseContext) -> Built:
    if not fields.get("expected", read.flag, True):
        raise fields.node.error('"agent_exits_ok" cannot be false. Remove the check.')
    yield specs.AgentExitsOk()


def _file_exists(fields: Fields, place: ParseContext, exists: bool = True) -> Built:
    exists = exists and fields.get("exists", read.flag, True)
    created = fields.get("created", read.flag, False)
    for path in fields.need("path", _PATHS, ()):
        yield specs.FileExists(path=path, exists=exists, created=created)


def _file_contains(fields: Fields, place: ParseContext, count: int | None = None) -> Built:
    path, texts = fields.need("path", workspace_path, ""), fields.need("text", read.literals, ())
    flags = "(?i)" if fields.get("ignore_case", read.flag) else ""
    if count is None and not flags:
        yield specs.FileContains(path=path, texts=texts)
    else:
        yield from (
            specs.FileMatches(path=path, pattern=flags + operands.escaped(text), count=count)
            for text in texts
        )


def _file_matches(fields: Fields, place: ParseContext, count: int | None = None) -> Built:
    path = fields.need("path", workspace_path, "")
    count = fields.get("count", _COUNT) if count is None else count
    for pattern in operands.patterns(fields):
        yield specs.FileMatches(path=path, pattern=pattern, count=count)


def _json_schema(fields: Fields, place: ParseContext) -> Built:
    schema = fields.need("schema", lambda node: operands.json_schema(node, place), {})
    yield specs.JsonSchema(path=fields.get("path", workspace_path), json_schema=schema)


def _json_value(fields: Fields, place: ParseContext) -> Built:
    path, at = fields.need("path", workspace_path, ""), fields.need("at", read.words, "")
    equals = fields.spellings("equals", keep_null=True)
    yield specs.JsonValue(
        path=path, at=at, equals=equals[0].data() if equals else fields.need("equals", Node.data, None)
    )


def _unchanged(fields: Fields, place: ParseContext) -> Built:
    yield specs.Unchanged(paths=fields.need("path", _PATHS, ()))


def _command(fields: Fields, place: ParseContext) -> Built:
    options: dict[str, read.Reader[Any]] = {
        "exit": operands.exit_code,
        "stdin": read.choice("output"),
        "stdout_contains": read.text,
    }
    given = fields.given({**options, "timeout": read.duration})
    if script := fields.need("run", place.script, None):
        yield specs.Command(script=script, **given)


def _tool_used(fields: Fields, place: ParseContext) -> Built:
    span = operands.span(fields, least=1)
    yield from (specs.ToolUsed(tool=tool, **span) for tool in operands.tools(fields))


def _tool_not_used(fields: Fields, place: ParseContext) -> Built:
    yield specs.ToolNotUsed(tools=operands.tools(fields))


def _tool_order(fields: Fields, place: ParseContext) -> Built:
    tools = operands.tools(fields)
    if len(tools) == 1:
        raise fields.node.error("an order needs two tools or more. Write [Read, Edit], or use tool_used.")
    yield specs.ToolOrder(tools=tools)


def _http(fields: Fields, place: ParseContext) -> Built:
    options: dict[str, read.Reader[Any]] = {
        "status": read.integer(100, 599),
        "body_contains": read.text,
        "timeout": read.duration,
    }
    method = fields.get("method", read.words, "GET").upper()
    yield specs.Http(url=fields.need("url", read.url, ""), method=method, **fields.given(options))


def _tcp(fields: Fields, place: ParseContext) -> Built:
    address = fields.need("port", operands.address, {"port": 1})
    yield specs.Tcp(**address | fields.given({"host": read.words, "timeout": read.duration}))


def _validation_scripts(fields: Fields, place: ParseContext) -> Built:
    folder = fields.get("folder", existing("folder"), place.file.parent)
    scripts = fields.need("scripts", read.some(existing("file", folder)), ())
    names = tuple(path.relative_to(folder).as_posix() for path in scripts if path.is_relative_to(folder))
    if len(names) < len(scripts):
        raise fields.node.error('a script lies outside "folder". Name the folder that holds them all.')
    options: dict[str, read.Reader[Any]] = {
        "timeout": read.duration,
        "data": existing("folder"),
        "artifacts": _PATHS,
    }
    options |= {"context": read.named(Node.data), "discarded": read.texts}
    options |= dict.fromkeys(("context_file", "results_file"), workspace_path)
    yield ValidationScripts(folder=folder, scripts=names, **fields.given(options))


def _scorecard(fields: Fields, place: ParseContext) -> Built:
    profile: Any = fields.get("profile", read.choice(*get_args(Profile)), "generic")
    lists = dict.fromkeys(("required_skills", "expected_artifacts", "node_order", "node_skills"), read.texts)
    flags = dict.fromkeys(("require_skills", "control"), read.flag)
    yield scorecard(profile, **fields.given({**lists, **flags}))


def scorecard(profile: Profile, **options: Any) -> ScorecardCheck:
    """It counts in the score only if it has a rule that can fail."""
    check = ScorecardCheck(profile=profile, **options)
    return check.model_copy(update={"weight": float(check.has_binding_rules)})


def _judge(fields: Fields, place: ParseContext) -> Built:
    yield from (Criterion(text=text) for text in fields.need("text", read.some(read.words), ()))


CHECKS = {
    "output_contains": _Spelling("text", partial(_output_has, specs.OutputContains)),
    "output_not_contains": _Spelling("text", partial(_output_has, specs.OutputNotContains)),
    "output_matches": _Spelling("pattern", _output_matches),
    "output_not_matches": _Spelling("pattern", partial(_output_matches, count=0)),
    "output_set": _Spelling("equals", _output_set),
    "output_length": _Spelling("min", _output_length),
    "output_min_length": _Spelling("min", _output_length),
    "output_max_length": _Spelling("max", _output_length),
    "agent_exits_ok": _Spelling("expected", _agent_exits_ok),
    "file_exists": _Spelling("path", _file_exists),
    "file_not_exists": _Spelling("path", partial(_file_exists, exists=False)),
    "file_contains": _Spelling("text", _file_contains),
    "file_not_contains": _Spelling("text", partial(_file_contains, count=0)),
    "file_matches": _Spelling("pattern", _file_matches),
    "file_not_matches": _Spelling("pattern", partial(_file_matches, count=0)),
    "json_schema": _Spelling("schema", _json_schema),
    "json_value": _Spelling("equals", _json_value),
    "unchanged": _Spelling("path", _unchanged),
    "command": _Spelling("run", _command),
    "tool_used": _Spelling("tool", _tool_used),
    "tool_not_used": _Spelling("tool", _tool_not_used),
    "tool_order": _Spelling("tool", _tool_order),
    "http": _Spelling("url", _http),
    "tcp": _Spelling("port", _tcp),
    "validation_scripts": _Spelling("scripts", _validation_scripts),
    "scorecard": _Spelling("profile", _scorecard),
    "judge": _Spelling("text", _judge),
}
