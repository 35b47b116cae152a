"""Every YAML example in the manual loads with no problem, and every workflow fits the action.

What an example is follows from its keys. A first line such as `# suite.yaml` says where its file goes.
"""

import functools
import re
import textwrap
from pathlib import Path

import jsonschema
import pytest
import yaml

from skill_eval import loading
from skill_eval.authoring.schemas import SCHEMAS
from skill_eval.authoring.starters import workflow_text
from skill_eval.settings import Settings
from skill_eval.github.inputs import ActionInputs, read_flags
from tests.support import ROOT, skill_md, write

CASE = {"prompt": "Greet me", "criteria": ["Says hello"]}
FENCE = re.compile(r"^( *)```ya?ml\n(.*?)^\1```", re.DOTALL | re.MULTILINE)
FILE_KEYS = {"stdout_file", "stderr_file", "content_file", "schema", "simulator_prompt", "simulator-prompt", "from", "dockerfile", "validation_scripts"}
FOLDER_KEYS = {"fixture", "skill", "overlay", "config_dir", "dir"}


def examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]:
        if page == ROOT / "docs/guides/python.md":
            continue  # Its case needs a plugin, which test_extending.py installs.
        text = page.read_text("utf-8")
        for fence in FENCE.finditer(text):
            line = text.count("\n", 0, fence.start()) + 1
            yield pytest.param(textwrap.dedent(fence[2]), id=f"{page.name}:{line}")
    for path in sorted([*ROOT.glob("examples/workflows/*.yml"), *ROOT.glob(".github/workflows/*.yml")]):
        yield pytest.param(path.read_text("utf-8"), id=path.name)
    yield pytest.param(workflow_text("skills"), id="init --workflow")


def mappings(data):
    if isinstance(data, dict):
        yield data
    for child in data.values() if isinstance(data, dict) else data if isinstance(data, list) else ():
        yield from mappings(child)


@pytest.mark.parametrize("text", list(examples()))
def test_example(text, here):
    data = yaml.safe_load(text)
    if any(each.keys() & {"uses", "runs-on"} for each in mappings(data)):
        check_workflow(data)
    elif "repos" in data:
        hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_bytes())
        assert {hook["id"] for hook in data["repos"][0]["hooks"]} <= {hook["id"] for hook in hooks}
    else:
        check_evals(text, data, here)


def check_workflow(data):
    known = {name.replace("_", "-") for name in [*ActionInputs.model_fields, *Settings.model_fields]}
    for step in mappings(data):
        if re.fullmatch(r"\./|.*/skill-eval@.*", step.get("uses", "")):
            assert step["uses"] in ("./", "OWNER/skill-eval@v1")
            assert set(step["with"]) <= known
            fixed = {name: str(value) for name, value in step["with"].items() if "${{" not in str(value)}
            environ = {f"INPUT_{name.upper().replace('-', '_')}": value for name, value in fixed.items()}
            ActionInputs.read(environ)
            read_flags(environ)


@functools.cache
def validator_for(schema):
    return jsonschema.Draft202012Validator(SCHEMAS[schema]())


def check_evals(text, data, here):
    skill = write(here / "skills/guide", {"SKILL.md": skill_md()})
    path, text, schema = as_file(text, data)
    if schema:
        assert validator_for(schema).is_valid(yaml.safe_load(text))
    write(skill, {path: text} | ({"evals/case.yaml": yaml.safe_dump(CASE)} if schema == "settings" else {}))
    make_what_it_names(data, (skill / path).parent)
    catalog = loading.discover([skill], Settings(), {})
    assert list(map(str, catalog.all_problems())) == []
    assert catalog.suites[0].cases


def as_file(text, data):
    """Its path in a skill, its text, and its schema. A part of a case is made into a whole one."""
    if isinstance(data, list):
        whole = data if "prompt" in data[0] else CASE | {"checks": data}
        return "evals/case.yaml", yaml.safe_dump(whole), "case"
    # `container` is a word in the settings, and a mapping in a case.
    if set(data) <= set(SCHEMAS["settings"]()["properties"]) and not isinstance(data.get("container"), dict):
        return "evals/eval-config.yaml", text, "settings"
    if (named := re.match(r"# (\S+\.ya?ml)\b", text)) and "prompt" not in data:
        return named[1], text, None
    return (
        "evals/case.yaml",
        text if "prompt" in data or "cases" in data else yaml.safe_dump(CASE | data),
        "case",
    )


def make_what_it_names(data, folder):
    for key, value in (pair for each in mappings(data) for pair in each.items()):
        if isinstance(value, str) and key in FILE_KEYS:
            write(folder, {value: "{}"})
        elif isinstance(value, str) and key in FOLDER_KEYS and value != "none":
            write(
                folder,
                {f"{value}/SKILL.md": skill_md(Path(value).name)} if key == "skill" else {f"{value}/a": ""},
            )
