"""Flags, made from the fields of `Settings`. Their text is parsed there too, as a file's or an input's is."""

import contextlib
import inspect
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from skill_eval.cli.arguments import FLAGS, Flags
from skill_eval.settings import GROUPS, RankingWeights, Settings

_METAVARS = {
    **dict.fromkeys(("case", "treatment", "ignore", "pass_env"), "GLOB,..."),
    **dict.fromkeys(("allowed_tools", "disallowed_tools"), "RULE,..."),
    **dict.fromkeys(("agent", "subject"), "NAME"),
    **dict.fromkeys(("model", "judge_model"), "MODEL"),
    **dict.fromkeys(("jobs", "max_retries"), "N"),
    **dict.fromkeys(("timeout", "retry_delay"), "TIME"),
    **dict.fromkeys(("out", "cache_dir"), "DIR"),
    **dict.fromkeys(("agent_path", "simulator_prompt"), "FILE"),
    "tag": "TAG,...",
    "shard": "I/N",
    "pass_threshold": "SHARE",
    "min_lift": "POINTS",
    "agent_command": "COMMAND",
    "prepare": "COMMAND|auto",
    "trials": "N|auto",
    "base_ref": "REF",
    "variant": "NAME=PATH,...",
    "models": "MODEL,...",
    "agents": "AGENT[=MODEL],...",
    "ranking": "NAME=WEIGHT,...",
    "max_cost": "USD",
    "export": "NAME,...",
}
_HEADINGS = {name: heading for heading, names in GROUPS.items() for name in names}
# These can be on in a file or by a format's own default, so they need a way to turn them off.
_NEGATABLE = ("baseline", "siblings", "fail_on_weakened_evals")


def add_flags(command: Callable[..., None], stack: contextlib.ExitStack) -> Callable[..., None]:
    """The command as Typer needs it: with a parameter for each of its flags, and for `--debug`."""
    declared = FLAGS.get(command, Flags())
    offered = _HEADINGS if declared.names is None else declared.names
    wanted = {*offered, "debug"} - set(declared.without)
    names = [name for name in _HEADINGS if name in wanted]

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
    text = description or field.description or ""
    if field.annotation is not bool and (default := spell_default(field)):
        text += f" The default is `{default}`."
    option = typer.Option(
        f"{_spell(name)}/{_spell(f'no_{name}')}" if name in _NEGATABLE else _spell(name),
        help=text if description else text + describe_example(name),
        metavar=describe_value(name),
        rich_help_panel=_HEADINGS[name],
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[annotation, option]
    )


def describe_example(name: str) -> str:
    """A sentence to follow the setting's description, if it has an example."""
    examples = Settings.model_fields[name].examples
    return f" For example, write `{_spell(name)} {shlex.quote(str(examples[0]))}`." if examples else ""


def describe_value(name: str) -> str | None:
    """What the setting's flag takes. None for a switch."""
    annotation = Settings.model_fields[name].annotation
    if annotation is bool:
        return None
    for each in (annotation, *get_args(annotation)):
        if get_origin(each) is Literal:
            return "|".join(get_args(each))
    return _METAVARS[name]


def spell_default(field: FieldInfo) -> str | None:
    """The default as a user would type it, if the field has one."""
    match field.default:
        case bool():
            return str(field.default).lower()
        case int() | float():
            return f"{field.default:g}"
        case str() | Path():
            return str(field.default)
        case RankingWeights():
            return ",".join(f"{name}={weight:g}" for name, weight in field.default if weight)
    return None
