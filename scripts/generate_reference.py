"""Writes docs/reference/ from the code's own docstrings, field descriptions and examples. `make docs` runs it."""

import contextlib
import inspect
import io
import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import yaml
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from skill_eval import settings
from skill_eval.checks.tools import ToolPattern
from skill_eval.cli import flags
from skill_eval.cli.arguments import FLAGS, Flags
from skill_eval.cli.commands import COMMANDS, GROUPS, build_command
from skill_eval.cli.help import describe_option
from skill_eval.loading.config import ConfigFile
from skill_eval.loading.native.assertions import Assertions, CriterionEntry, Grading
from skill_eval.loading.native.case import CaseEntry
from skill_eval.loading.native.variants import VariantEntry
from skill_eval.models.agent_config import AgentConfig, Program
from skill_eval.models.assertion import Assertion
from skill_eval.models.case import ComparativeJudging, Policy, Solution
from skill_eval.models.check_types import CHECKS
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.user import SimulatedUser
from skill_eval.models.workspace_config import (
    Container,
    McpMock,
    MockRule,
    WorkspaceConfig,
    WorkspaceContents,
    WorkspaceFile,
)
from skill_eval.settings import FLAGS_ONLY, Settings

ROOT = Path(__file__).parent.parent
FOLDER = ROOT / "docs" / "reference"

Blocks = Iterator[str]
"""Headings, paragraphs, tables and examples, in Markdown."""
Fields = Mapping[str, FieldInfo]

CASE_SECTIONS: dict[str, type[FileModel]] = {
    "The case": CaseEntry,
    "Assertions": Assertions,
    "Running and scoring": Policy,
    "The agent": AgentConfig,
    "The workspace": WorkspaceConfig,
}
NESTED: dict[str, type[FileModel]] = {
    "user": SimulatedUser,
    "criteria": CriterionEntry,
    "grading": Grading,
    "solution": Solution,
    "compare": ComparativeJudging,
    "program": Program,
    "files": WorkspaceFile,
    "mocks": MockRule,
    "mcp_mocks": McpMock,
    "container": Container,
}
"""The fields of a case that have fields of their own."""
UNPARSED_KEYS = [
    ("`skill`", "", "Name the skill that the case tests, where several skills share a folder of evals."),
    ("`notes`", "", "Write anything here for other authors. No model sees it."),
]
"""The keys of a case that `CaseEntry` accepts and has no field for."""
CHECK_GROUPS = {
    "output": "Output",
    "files": "Files",
    "json": "Files",
    "command": "Commands",
    "tools": "Tools",
    "network": "Services",
    "assertion": "The judge",
    "validation": "Comet",
    "scorecards": "Comet",
}
"""The heading for the checks of each module."""


def commands_page() -> Blocks:
    yield "# Commands"
    yield paragraph(
        "This page describes every command of `skill-eval`, as `skill-eval COMMAND --help` does. "
        "`skill-eval PATH` is short for `skill-eval run PATH`, and `skill-eval --version` prints the version. "
        "Every command takes `--debug`, which [logs each step](../settings.md#the-debug-log-and-tracebacks)."
    )
    overview = []
    for heading, commands in GROUPS.items():
        for name, command in commands.items():
            overview.append((heading, link(name, code=True), read_summary(command)))
    yield table(("Group", "Command", "What it does"), overview)
    for name in COMMANDS:
        yield from describe_command(name)


def describe_command(name: str) -> Blocks:
    command = build_command(name, contextlib.ExitStack())
    texts, examples = read_docstring(COMMANDS[name])
    yield f"## {name}"
    yield fence("text", " ".join(["skill-eval", name, *command.usage_words]))
    yield paragraph(" ".join(texts))
    yield fence("sh", "\n".join(examples))

    rows = [(f"`{each.metavar}`", each.help or "") for each in command.arguments]
    declared = FLAGS.get(COMMANDS[name], Flags())
    by_group: dict[str, list[str]] = {}
    for option in command.options:
        if not option.rich_help_panel or option.name in declared.helps:
            words, meaning = describe_option(option)
            rows.append((f"`{words}`", meaning))
        elif option.name != "debug":
            by_group.setdefault(option.rich_help_panel, []).append(f"`{option.opts[0]}`")
    yield table(("Argument or flag", "Meaning"), rows)
    if declared.names is None and not declared.without:
        yield "It also takes every [setting](settings.md) as a flag."
    elif by_group:
        lists = [f"{link(heading, 'settings.md')}: {', '.join(names)}" for heading, names in by_group.items()]
        yield "It also takes these settings as flags:"
        yield "\n".join(paragraph(f"- {each}", indent="  ") for each in lists)


def settings_page() -> Blocks:
    yield "# Settings"
    yield paragraph(
        "Each setting is a flag of `skill-eval run`, an input of the action and a key of `eval-config.yaml`. "
        "[Choosing settings](../settings.md) explains which of them wins, and how to write a list, a time or a share."
    )
    for heading, names in settings.GROUPS.items():
        yield f"## {heading}"
        yield table(("Setting", "Takes", "Default", "Meaning"), map(describe_setting, names))
    yield "## Only in eval-config.yaml"
    yield "These keys have no flag and no input. [Variants](cases.md#variants) lists the fields of a variant."
    yield field_table(ConfigFile, own_fields(ConfigFile, Settings))


def describe_setting(name: str) -> Sequence[str]:
    field = Settings.model_fields[name]
    takes = ", ".join(map(as_code, (flags.describe_value(name) or "true|false").split("|")))
    meaning = f"{field.description}{flags.describe_example(name)}"
    if name in FLAGS_ONLY:
        meaning += " Only a flag or an input can set it."
    return f"`{name.replace('_', '-')}`", takes, as_code(flags.spell_default(field)), meaning


def action_page() -> Blocks:
    action = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
    yield "# Inputs and outputs of the action"
    yield "[The GitHub Action](../action.md) shows how to use them in a workflow."
    yield "## Inputs"
    yield paragraph(
        "Every [setting](settings.md) is an input of the same name. An input that is left out or empty does not "
        "override `eval-config.yaml`. The action also has these inputs of its own:"
    )
    inputs = []
    for name, each in action["inputs"].items():
        if name.replace("-", "_") not in Settings.model_fields:
            inputs.append((f"`{name}`", as_code(each.get("default")), each["description"]))
    yield table(("Input", "Default", "Meaning"), inputs)
    yield "## Outputs"
    outputs = [(f"`{name}`", each["description"]) for name, each in action["outputs"].items()]
    yield table(("Output", "Meaning"), outputs)


def cases_page() -> Blocks:
    yield "# Fields of a case"
    yield paragraph(
        "This page lists every field of a case, and [Writing evals](../writing-evals.md) teaches how to use them. "
        "The fields of all the sections stand side by side in the case's file, and paths start from that file's "
        "folder. Fields such as `timeout` and `model` take their defaults from the [settings](settings.md)."
    )
    sections = {}
    for heading, model in CASE_SECTIONS.items():
        inherited = [each for each in CASE_SECTIONS.values() if each in model.__bases__]
        sections[heading] = own_fields(model, *inherited)
        yield from describe_section(heading, model, sections[heading])
    yield from describe_variants({key: heading for heading, fields in sections.items() for key in fields})


def describe_section(heading: str, model: type[FileModel], fields: Fields) -> Blocks:
    yield f"## {heading}"
    yield paragraph(read_summary(model))
    yield example({key: field for key, field in fields.items() if key not in NESTED})
    yield field_table(model, fields, UNPARSED_KEYS if model is CaseEntry else ())
    for key, field in fields.items():
        if nested := NESTED.get(key):
            yield f"### {key}"
            yield paragraph(" ".join(read_docstring(nested)[0]) + describe_shorthand(nested))
            yield example({key: field})
            yield field_table(nested, own_fields(nested))


def describe_variants(heading_of: Mapping[str, str]) -> Blocks:
    yield "## Variants"
    yield paragraph(
        f"{read_summary(VariantEntry)} Declare a suite's variants in `eval-config.yaml`, as a list or as a "
        "mapping by name. A variant that a case declares also takes the fields of [Assertions](#assertions)."
    )
    yield example({"variants": ConfigFile.model_fields["variants"]})
    inherited = []
    for key, field in (own_fields(AgentConfig) | own_fields(WorkspaceContents)).items():
        verb = "Add to" if field.default in ((), {}) else "Replace"  # As `merge` does.
        inherited.append((f"`{key}`", "", f"{verb} the case's [`{key}`]({anchor(heading_of[key])})."))
    yield field_table(VariantEntry, own_fields(VariantEntry, AgentConfig, WorkspaceContents), inherited)


def checks_page() -> Blocks:
    yield "# Built-in checks"
    yield paragraph(
        "This page lists every check that can be an entry of a case's `checks`, and [Checks](../checks.md) explains "
        "how they behave. Write a check's fields in a mapping under its name, or beside its name. "
        "A time is in seconds, unless it has a unit, as `5m` has."
    )
    groups: dict[str, list[str]] = {}
    for name in CHECKS.built_in:
        groups.setdefault(CHECK_GROUPS[CHECKS[name].__module__.rpartition(".")[2]], []).append(name)
    overview = [
        (heading, ", ".join(link(name, code=True) for name in names)) for heading, names in groups.items()
    ]
    yield table(("Group", "Checks"), overview)
    yield "## Fields of every check"
    yield field_table(Assertion, own_fields(Assertion))
    for heading, names in groups.items():
        yield f"## {heading}"
        for name in names:
            yield from describe_check(name, CHECKS[name], name)
        if heading == "Tools":
            yield from describe_check("A rule with conditions", ToolPattern, "tool_order")


def describe_check(heading: str, model: type[FileModel], name: str) -> Blocks:
    texts, examples = read_docstring(model)
    yield f"### {heading}"
    yield paragraph(" ".join(texts) + describe_shorthand(model))
    yield fence("yaml", "\n".join(f"- {each}" for each in examples if each.partition(":")[0] == name))
    yield field_table(model, own_fields(model, Assertion))


def read_docstring(documented: object) -> tuple[list[str], list[str]]:
    """Its paragraphs, and its examples. An example is a line that starts with "Example:"."""
    pattern = re.compile(r"^Example: (.*)", re.MULTILINE)
    text = inspect.getdoc(documented) or ""
    paragraphs = pattern.sub("", text).strip().split("\n\n")
    return [" ".join(each.split()) for each in paragraphs], pattern.findall(text)


def read_summary(documented: object) -> str:
    paragraphs, _ = read_docstring(documented)
    return paragraphs[0]


def own_fields(model: type[FileModel], *bases: type[BaseModel]) -> dict[str, FieldInfo]:
    """The fields that a file may give, by their keys, without those of `bases`."""
    left_out = {name for base in bases for name in base.model_fields}
    names = [name for name in model.model_fields if name not in left_out]
    names.sort(key=lambda name: (not is_required(model, name), name not in inspect.get_annotations(model)))
    fields = [(name, model.model_fields[name]) for name in names]
    return {field.alias or name: field for name, field in fields if InFile.NEVER not in field.metadata}


def is_required(model: type[FileModel], key: str) -> bool:
    if (model, key) == (CaseEntry, "prompt"):  # Its default only lets the rest of an invalid case load.
        return True
    field = model.model_fields[model.field_for(key) or key]
    return field.is_required() and InFile.OPTIONAL not in field.metadata


def describe_shorthand(model: type[FileModel]) -> str:
    """A sentence, unless one value cannot be enough."""
    required = {key for key in own_fields(model) if is_required(model, key)}
    if not model.shorthand or required - {model.shorthand}:
        return ""
    return f" A single value in place of the mapping stands for `{model.shorthand}`."


def field_table(model: type[FileModel], fields: Fields, more: Iterable[Sequence[str]] = ()) -> str:
    rows: list[Sequence[str]] = []
    for key, field in fields.items():
        name = link(key, code=True) if key in NESTED and model in CASE_SECTIONS.values() else f"`{key}`"
        default = "required" if is_required(model, key) else as_code(flags.spell_default(field))
        rows.append((name, default, field.description or ""))
        if InFile.OR_FILE in field.metadata:
            rows.append((f"`{key}_file`", "", f"Read `{key}` from this file."))
    return table(("Field", "Default", "Meaning"), [*rows, *more])


class _IndentedLists(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def example(fields: Fields) -> str:
    """The examples of these fields, as one piece of a file."""
    data = {key: field.examples[0] for key, field in fields.items() if field.examples}
    dumper = _IndentedLists(io.StringIO(), default_flow_style=None, sort_keys=False)
    node = dumper.represent_mapping("tag:yaml.org,2002:map", data, flow_style=False)
    return fence("yaml", yaml.serialize(node, Dumper=_IndentedLists, width=110).strip())


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        escape(text), 120, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [" | ".join(escape(cell).replace("|", "\\|") for cell in row) for row in (header, *rows)]
    lines.insert(1, " | ".join("---" for _ in header))
    return "\n".join(f"| {line} |" for line in lines)


def escape(text: str) -> str:
    """Outside code spans, puts flags in one and keeps `*` and `<` from being read as markup."""
    parts = re.split(r"(`[^`]*`)", text)
    for index in range(0, len(parts), 2):
        parts[index] = re.sub(r"(?<![\w-])--[a-z-]+", r"`\g<0>`", re.sub(r"[*<]", r"\\\g<0>", parts[index]))
    return "".join(parts)


def fence(language: str, text: str) -> str:
    return f"```{language}\n{text}\n```"


def as_code(text: str | None) -> str:
    return f"`{text}`" if text else ""


def anchor(heading: str) -> str:
    return "#" + heading.lower().replace(" ", "-")


def link(heading: str, page: str = "", *, code: bool = False) -> str:
    return f"[{as_code(heading) if code else heading}]({page}{anchor(heading)})"


PAGES: dict[str, Callable[[], Blocks]] = {
    "commands.md": commands_page,
    "settings.md": settings_page,
    "action.md": action_page,
    "cases.md": cases_page,
    "checks.md": checks_page,
}


def render(name: str) -> str:
    notice = "<!-- `make docs` writes this page from the code. Do not edit it here. -->"
    return "\n\n".join([notice, *PAGES[name]()]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (FOLDER / page).write_text(render(page), encoding="utf-8", newline="\n")
