"""The generated reference is current and complete. test_examples.py loads its YAML examples."""

import contextlib
import re
import shlex

import pytest
import typer

from scripts import generate_reference as reference
from skill_eval import loading
from skill_eval.authoring.schemas import SCHEMAS
from skill_eval.cli import flags
from skill_eval.cli.commands import COMMANDS, build_command
from skill_eval.models.check_types import CHECKS
from skill_eval.settings import GROUPS, Settings


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_committed_page_is_current(name):
    committed = (reference.FOLDER / name).read_text("utf-8")
    assert committed == reference.render(name), f"docs/reference/{name} is out of date. Run `make docs`."


def test_each_setting_is_in_one_group():
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(Settings.model_fields)


@pytest.mark.parametrize("name", Settings.model_fields)
def test_a_setting_takes_its_examples_and_its_default_as_shown(name):
    field = Settings.model_fields[name]
    for example in field.examples or ():
        assert loading.read_settings({name: str(example)}, str).given().keys() == {name}
    assert getattr(loading.read_settings({name: flags.spell_default(field)}, str), name) == field.default


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_takes_its_examples(name):
    command = build_command(name, contextlib.ExitStack())
    _, examples = reference.read_docstring(COMMANDS[name])
    assert examples
    for program, word, *arguments in map(shlex.split, examples):
        assert (program, word) == ("skill-eval", name)
        command.make_context(name, arguments)


def test_each_check_has_an_example():
    page = reference.render("checks.md")
    assert [name for name in CHECKS.built_in if not re.search(rf"^- {name}\b", page, re.MULTILINE)] == []


def test_every_field_of_the_schema_has_a_row_with_a_whole_sentence():
    pages = reference.render("cases.md") + reference.render("checks.md")
    rows = set(re.findall(r"^\| \[?`(\w+)`\S* \|.*\| ([A-Z].*[.`]) \|$", pages, re.MULTILINE))
    for name, definition in SCHEMAS["case"]()["$defs"].items():
        long_form = definition if "properties" in definition else definition["anyOf"][0]
        for key, field in long_form.get("properties", {}).items():
            if field:  # A key that is accepted and ignored has an empty schema.
                assert (key, reference.escape(field["description"])) in rows, name
