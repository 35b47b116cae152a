"""A check as a file spells it: `name: value`, with its options beside it or in a mapping under it."""

from skill_eval import logs
from skill_eval.errors import InputError
from skill_eval.loading.native.context import ParseContext
from skill_eval.models.assertion import Assertion
from skill_eval.models.check_types import CHECKS, under_name
from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical, nearest


def check_name(key: str, *, with_plugins: bool = True) -> str | None:
    """The check that `key` names. Looking for plugins takes time, and is not worth it for any word."""
    name = canonical(key)
    if name in CHECKS.built_in:
        return name
    if with_plugins:
        return next((plugin for plugin in CHECKS if canonical(plugin) == name), None)
    return None


def read_checks(entry: Node, context: ParseContext) -> list[Assertion]:
    """The checks in one entry of a list: usually one, and one for each pattern or path of several."""
    context.log.warn_if_cut(entry)
    if entry.is_scalar:
        entry = entry.with_fields(**{entry.text.strip(): entry.with_fields()})
    named = _find_names(entry, with_plugins=False) or _find_names(entry, with_plugins=True)
    if not named:
        raise _unknown_check(entry)
    beside = {key: node for key, node in entry.mapping.items() if key not in named}
    checks: list[Assertion] = []
    for key, name in named.items():
        value = entry.mapping[key]
        if name in CHECKS.built_in:
            checks += _parse(name, value, beside, context)
        else:
            checks += _parse_plugin(name, value, beside, context)
    return checks


def _find_names(entry: Node, with_plugins: bool) -> dict[str, str]:
    return {key: name for key in entry.mapping if (name := check_name(key, with_plugins=with_plugins))}


def _parse(name: str, value: Node, beside: dict[str, Node], context: ParseContext) -> list[Assertion]:
    kind = CHECKS[name]
    checks: list[Assertion] = []
    for node in _one_for_each(kind, _gather_fields(kind, value, beside)):
        if check := kind.parse(node, context.log, context):
            checks += under_name(check, name).model_copy(update={"line": value.line}).expand()
    return checks


def _parse_plugin(name: str, value: Node, beside: dict[str, Node], context: ParseContext) -> list[Assertion]:
    try:
        checks = _parse(name, value, beside, context)
        for check in checks:
            check.label.strip()  # Reports need it, and by then the trials are paid for.
    except InputError as error:
        raise error if error.problems else value.error(str(error)) from None
    except Exception as error:  # Another package's code may raise anything.
        raise value.error(
            f'the plugin check "{name}" broke: {error!r}. {logs.save_traceback(error)}'
        ) from None
    return checks


def _gather_fields(kind: type[Assertion], value: Node, beside: dict[str, Node]) -> Node:
    """One mapping of all that the entry gives the check."""
    if not kind.is_shorthand(value):
        return value.with_fields(**beside | value.mapping)
    if kind.shorthand is None:
        if value.data() not in (None, True):
            raise value.wrong("no value after it")
        return value.with_fields(**beside)
    # As in `file_contains: README.md` with `text:` under it.
    name = "path" if kind.shorthand in beside else kind.shorthand
    return value.with_fields(**beside | {name: value})


def _one_for_each(kind: type[Assertion], node: Node) -> list[Node]:
    for key, value in node.mapping.items():
        if kind.one_per and kind.field_for(key) == kind.field_for(kind.one_per) and not value.is_null:
            return [node.with_fields(**node.mapping | {key: entry}) for entry in kind.split(value)]
    return [node]


def _unknown_check(entry: Node) -> InputError:
    if not entry.mapping:
        return entry.wrong("a check, such as output_contains: text")
    keys = [key for key in entry.mapping if key not in ("id", "name", "weight")] or list(entry.mapping)
    for key in keys:
        if meant := nearest(key, CHECKS):
            return entry.error(f'unknown check "{key}". Did you mean "{meant}"?')
    return entry.error(
        f'unknown check "{keys[0][:60]}". Put a sentence under "criteria", install the plugin that has it, '
        f"or use one of: {', '.join(CHECKS)}."
    )
