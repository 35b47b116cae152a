"""Flags, made from the fields of `Settings`. Their text is parsed there too, as a file's or an input's is."""

import contextlib
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from skill_eval.cli.arguments import FLAGS, Flags
from skill_eval.settings import Settings

_METAVARS = {
    "case": "GLOB",
    "shard": "I/N",
    "variant": "NAME=PATH",
    "models": "A,B",
    "agents": "AGENT[=MODEL],...",
    "trials": "N|auto",
    "base_ref": "REF",
    "max_cost": "USD",
    "export": "NAME",
    **dict.fromkeys(("allowed_tools", "disallowed_tools"), "RULES"),
    **dict.fromkeys(("jobs", "max_retries", "min_lift", "pass_threshold"), "N"),
    **dict.fromkeys(("timeout", "retry_delay"), "TIME"),
    **dict.fromkeys(("out", "cache_dir"), "DIR"),
    **dict.fromkeys(("agent_path", "simulator_prompt"), "FILE"),
}
# These can be on in a file or by a format's own default, so they need a way to turn them off.
_NEGATABLE = ("baseline", "siblings", "fail_on_weakened_evals")


def add_flags(command: Callable[..., None], stack: contextlib.ExitStack) -> Callable[..., None]:
    """The command as Typer needs it: with a parameter for each of its flags, and for `--debug`."""
    declared = FLAGS.get(command, Flags())
    names = list(Settings.model_fields if declared.names is None else declared.names)
    names = [name for name in names if name not in declared.without]
    if "debug" not in names:
        names.append("debug")

    def invoke(**arguments: object) -> None:
        given = {name: arguments.pop(name) for name in names}
        if given["debug"]:
            from skill_eval.reports.console import debug_log

            stack.enter_context(debug_log(enabled=True))
        if command in FLAGS:
            arguments["flags"] = _read_flags(given)
        command(**arguments)

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "flags"]
    parameters += [_build_parameter(name, declared.helps.get(name)) for name in names]
    # Typer finds a function's arguments and options in its signature.
    invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return invoke


def _read_flags(values: Mapping[str, object]) -> Settings:
    from skill_eval.loading import read_settings

    return read_settings({name: value for name, value in values.items() if value not in (None, [])}, _spell)


def _spell(name: str) -> str:
    return "--" + name.replace("_", "-")


def _build_parameter(name: str, description: str | None) -> inspect.Parameter:
    """Its default is None, so that a flag which was left out does not override `eval-config.yaml`."""
    field = Settings.model_fields[name]
    annotation: Any = str | None
    if field.annotation is bool:
        annotation = bool | None
    elif get_origin(field.annotation) is tuple:
        annotation = list[str] | None
    option = typer.Option(
        f"{_spell(name)}/{_spell(f'no_{name}')}" if name in _NEGATABLE else _spell(name),
        help=f"{description or field.description}{_describe_default(field)}",
        metavar=_metavar(name, field),
        show_default=False,
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[annotation, option]
    )


def _describe_default(field: FieldInfo) -> str:
    if isinstance(field.default, float):
        return f" [default: {field.default:g}]"
    if isinstance(field.default, str | int | Path) and field.annotation is not bool:
        return f" [default: {field.default}]"
    return ""


def _metavar(name: str, field: FieldInfo) -> str | None:
    if field.annotation is bool:
        return None
    if get_origin(field.annotation) is Literal:
        return "|".join(get_args(field.annotation))
    return _METAVARS.get(name, "TEXT")
