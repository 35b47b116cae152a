"""Flags, made from the fields of `Settings`. Their text is parsed there too, as a file's or an input's is."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from skill_eval.settings import Settings

_METAVARS = {
    "case": "GLOB",
    "shard": "I/N",
    "variant": "NAME=PATH",
    "trials": "N|auto",
    "base_ref": "REF",
    "max_cost": "USD",
    **dict.fromkeys(("allowed_tools", "disallowed_tools"), "RULES"),
    **dict.fromkeys(("jobs", "max_retries", "min_lift", "pass_threshold"), "N"),
    **dict.fromkeys(("timeout", "retry_delay"), "TIME"),
    **dict.fromkeys(("out", "cache_dir"), "DIR"),
    **dict.fromkeys(("agent_path", "simulator_prompt"), "FILE"),
}


def spell(name: str) -> str:
    return "--" + name.replace("_", "-")


def with_flags(
    command: Callable[..., None], names: Sequence[str] | None, helps: Mapping[str, str]
) -> Callable[..., None]:
    """A command that takes `**given`, with one flag for each setting named, or for all of them.

    `helps` describes the flags that mean something else to this command.
    """
    parameters = [p for p in inspect.signature(command).parameters.values() if p.kind is not p.VAR_KEYWORD]
    for name in names or Settings.model_fields:
        parameters.append(_parameter(name, Settings.model_fields[name], helps.get(name)))

    def flagged(**arguments: object) -> None:
        command(**arguments)

    flagged.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flagged.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flagged


def read_flags(flags: Mapping[str, object]) -> Settings:
    from skill_eval.loading import read_settings

    return read_settings({name: value for name, value in flags.items() if value not in (None, [])}, spell)


def _parameter(name: str, field: FieldInfo, description: str | None) -> inspect.Parameter:
    flag, kind = spell(name), field.annotation
    annotation: Any = list[str] | None if get_origin(kind) is tuple else str | None
    if kind is bool:
        # These can be on in a file or by a format's own default, so they need a way to turn them off.
        annotation, flag = (
            bool | None,
            f"{flag}/--no-{flag[2:]}" if name in ("baseline", "siblings") else flag,
        )
    shown = isinstance(field.default, str | float | int | Path) and kind is not bool
    default = (
        f" [default: {field.default:g}]"
        if isinstance(field.default, float)
        else f" [default: {field.default}]"
    )
    option = typer.Option(
        flag,
        help=f"{description or field.description}{default if shown else ''}",
        metavar=None if kind is bool else _METAVARS.get(name) or _choices(kind) or "TEXT",
        show_default=False,
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[annotation, option]
    )


def _choices(kind: Any) -> str:
    return "|".join(get_args(kind)) if get_origin(kind) is Literal else ""
