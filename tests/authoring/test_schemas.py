"""To rewrite schemas/ from the code: UPDATE_SCHEMAS=1 pytest tests/authoring/test_schemas.py"""

import json
import os

import jsonschema
import pytest
import yaml

import skill_eval
from skill_eval.authoring.schemas import SCHEMAS, schema_text
from skill_eval.loading.convert import convert
from tests.snapshots.inputs import INPUTS
from tests.support import ROOT, skill_md, write

UPDATE = bool(os.environ.get("UPDATE_SCHEMAS"))


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_committed_schema_is_the_codes(name):
    path = ROOT / "schemas" / f"{name}.json"
    if UPDATE:
        path.write_text(schema_text(name), encoding="utf-8", newline="\n")
    assert path.read_text("utf-8") == schema_text(name), __doc__
    jsonschema.Draft202012Validator.check_schema(SCHEMAS[name]())


def test_real_results_fit_their_schema(here):
    case = "prompt: Hi\nchecks: [output_contains: hello]"
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": case})
    skill_eval.run("guide", agent="command", agent_command="echo hello", baseline=True, trials=1)
    results = json.loads((here / ".skill-eval/results.json").read_bytes())
    validator = jsonschema.Draft202012Validator(SCHEMAS["results"]())
    validator.validate(results)
    assert not validator.is_valid(results | {"status": "fine"})


def test_the_command_prints_one_or_all(cli):
    assert json.loads(cli("schema").stdout)["settings"] == json.loads(cli("schema", "settings").stdout)


@pytest.mark.parametrize("name", ["native", "evals-json", "other-formats"])
@pytest.mark.slow
def test_what_convert_writes_fits_the_schemas(here, name):
    write(here, INPUTS[name])
    convert(here, here / "new", {})
    files = sorted((here / "new").rglob("*.yaml"))
    assert files
    for file in files:
        schema = SCHEMAS["settings" if file.name == "eval-config.yaml" else "case"]()
        jsonschema.validate(yaml.safe_load(file.read_bytes()), schema)


@pytest.mark.parametrize(
    "fields",
    [
        {"critera": ["a"]},
        {"trials": 0},
        {"checks": [{"output_contians": "a"}]},
        {"checks": [{"name": "No check"}]},
        {"checks": [{"command": {"run": "make", "exit": "maybe"}}]},
        {"mocks": {"gh": {"exit": 256}}},
        {"variants": [{"name": "a", "modle": "b"}]},
    ],
)
def test_the_schema_refuses_what_the_loader_refuses(here, fields):
    case = {"prompt": "Hi", "criteria": ["Greets"]}
    validator = jsonschema.Draft202012Validator(SCHEMAS["case"]())
    assert validator.is_valid(case)
    assert not validator.is_valid(case | fields)
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": json.dumps(case | fields)})
    assert skill_eval.load("guide").errors()
