"""To rewrite schemas/ from the code: UPDATE_SCHEMAS=1 pytest tests/authoring/test_schemas.py"""

import json
import os

import jsonschema
import pytest

import skill_eval
from skill_eval.authoring.schemas import SCHEMAS, schema_text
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
