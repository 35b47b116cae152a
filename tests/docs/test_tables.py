"""The manual's tables of settings, inputs and outputs say what the code does."""

import re

import yaml

from skill_eval import loading
from skill_eval.settings import FLAGS_ONLY
from skill_eval.settings import Settings
from skill_eval.github.conclusion import NotRun
from skill_eval.github.inputs import Inputs
from tests.support import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))


def table(page, first_column):
    """The rows of the page's table that starts with this heading, by the name in their first cell."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    body = re.search(rf"^\| {first_column} \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)[1]
    rows = [[cell.strip().replace("`", "") for cell in row.split("|")[1:-1]] for row in body.splitlines()]
    return {name: cells for name, *cells in rows}


def test_the_table_of_settings_has_each_with_its_default_and_meaning():
    rows = table("settings.md", "Setting")
    names = {name.replace("_", "-") + " †" * (name in FLAGS_ONLY): name for name in Settings.model_fields}
    assert set(rows) == set(names)
    for shown, name in names.items():
        default, meaning = rows[shown]
        field = Settings.model_fields[name]
        assert meaning == field.description
        if default:
            assert getattr(loading.read_settings({name: default}, str), name) == field.default, name
        else:
            assert field.default in (None, ()), name


def test_each_setting_is_a_flag_of_run(cli):
    flags = set(re.findall(r"^ +(--[\w-]+)", cli("run", "--help").stdout, re.MULTILINE))
    assert {f"--{name.replace('_', '-')}" for name in Settings.model_fields} <= flags


def test_the_table_of_the_actions_own_inputs():
    declared = {
        name: ACTION["inputs"][name] for name in (each.replace("_", "-") for each in Inputs.model_fields)
    }
    assert table("action.md", "Input") == {
        name: [each.get("default", ""), each["description"]] for name, each in declared.items()
    }


def test_the_table_of_outputs():
    rows = table("action.md", "Output")
    assert rows == {name: [each["description"]] for name, each in ACTION["outputs"].items()}
    assert set(rows) == set(NotRun("").outputs)
