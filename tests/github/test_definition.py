"""`action.yml` and the workflows, as files."""

import re
import subprocess

import yaml

from skill_eval.github.conclusion import NotRun
from skill_eval.github.inputs import ActionInputs
from skill_eval.github.setup import SCOPE
from skill_eval.settings import Settings
from tests.support import ROOT, need

ACTION = yaml.safe_load((ROOT / "action.yml").read_text("utf-8"))
STEPS = {step.get("id"): step for step in ACTION["runs"]["steps"]}
WORKFLOWS = sorted([*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("examples/workflows/*.yml")])


def dashed(name):
    return name.replace("_", "-")


def test_the_inputs_are_the_actions_own_and_every_setting():
    assert set(ACTION["inputs"]) == set(map(dashed, [*ActionInputs.model_fields, *Settings.model_fields]))


def test_the_outputs_are_those_that_the_code_sets():
    assert set(ACTION["outputs"]) == set(NotRun("").outputs)


def test_a_settings_input_has_its_description_and_no_default():
    for name, field in Settings.model_fields.items():
        assert ACTION["inputs"][dashed(name)] == {"description": field.description}


def test_the_actions_own_defaults_are_the_codes():
    written = {
        f"INPUT_{name.upper()}": ACTION["inputs"][dashed(name)].get("default", "")
        for name in ActionInputs.model_fields
    }
    assert ActionInputs.read(written) == ActionInputs().model_copy(
        update={"github_token": "${{ github.token }}"}
    )


def test_every_input_reaches_the_step_that_reads_it():
    wanted = {"run": [*ActionInputs.model_fields, *Settings.model_fields], "prepare": SCOPE}
    for step, names in wanted.items():
        for name in names:
            assert STEPS[step]["env"][f"INPUT_{name.upper()}"].startswith(f"${{{{ inputs.{dashed(name)} ")


def test_scripts_hold_no_expression_and_leave_the_jobs_environment_alone():
    for step in ACTION["runs"]["steps"]:
        assert not re.search(r"\$\{\{|GITHUB_(PATH|ENV)", step.get("run", ""))


def test_actionlint_passes():
    done = subprocess.run([need("actionlint"), *WORKFLOWS], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_zizmor_passes():
    options = ["--offline", "--strict-collection", "--config", ".github/zizmor.yml"]
    files = ["action.yml", ".github/dependabot.yml", *WORKFLOWS]
    done = subprocess.run([need("zizmor"), *options, *files], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
