"""The shell scripts of `action.yml`, run as a runner would run them, with mock Pythons."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support import ROOT, write

STEPS = {step["name"]: step for step in yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"]}
INSTALL = "Install into a private environment"

PYTHON = """#!/bin/sh
    case $3 in
      venv) mkdir -p "$4/bin" && cp "$0" "$4/bin/python";;
      pip) exit "${PIP_EXIT_CODE:-0}";;
    esac
"""
NEEDS_ITS_LIBRARY = PYTHON.replace(
    "case $3", "case $LD_LIBRARY_PATH in */cache/x64/lib*) ;; *) exit 127;; esac\n    case $3"
)


@pytest.fixture
def run_step(tmp_path):
    def run(name, **env):
        runner = {
            "RUNNER_OS": "Linux",
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_OUTPUT": str(tmp_path / "output"),
        }
        return subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEPS[name]["run"]],
            env={**os.environ, **runner, **dict.fromkeys(STEPS[name]["env"], ""), **env},
            capture_output=True,
            text=True,
        )

    return run


def outputs_in(folder):
    return dict(line.split("=", 1) for line in (folder / "output").read_text().splitlines())


@pytest.mark.parametrize(("own", "after"), [("", ""), ("/the/jobs", ":/the/jobs")])
def test_a_fetched_python_finds_its_library(tmp_path, run_step, own, after):
    python = write(tmp_path / "cache/x64", {"bin/python": NEEDS_ITS_LIBRARY}) / "bin/python"
    done = run_step(INSTALL, FETCHED_PYTHON=str(python), LD_LIBRARY_PATH=own)
    assert done.returncode == 0, done.stdout
    assert outputs_in(tmp_path)["library-path"] == f"{tmp_path}/cache/x64/lib{after}"


def test_the_jobs_own_python_keeps_the_jobs_library_path(tmp_path, run_step):
    python = write(tmp_path, {"python": PYTHON}) / "python"
    run_step(INSTALL, HOST_PYTHON=str(python), LD_LIBRARY_PATH="/the/jobs")
    assert outputs_in(tmp_path)["library-path"] == "/the/jobs"


def test_every_step_that_starts_python_gets_the_library_path():
    variables = [step["env"] for step in STEPS.values() if "SKILL_EVAL_PYTHON" in step.get("env", {})]
    assert {env.get("LD_LIBRARY_PATH") for env in variables} == {"${{ steps.install.outputs.library-path }}"}


@pytest.mark.parametrize("python", [PYTHON, "#!/no/such/loader\n"])
def test_a_failed_install_names_the_platforms_that_work(tmp_path, run_step, python):
    write(tmp_path, {"python": python})
    done = run_step(INSTALL, HOST_PYTHON=str(tmp_path / "python"), PIP_EXIT_CODE="1")
    assert done.returncode == 2
    assert done.stdout.startswith("::error ")
    assert "glibc" in done.stdout
    assert not list(tmp_path.glob("skill-eval/*/complete"))


def test_a_failed_upload_fails_a_shard_which_has_no_other_result(run_step):
    done = run_step("Explain a failed upload", SHARD="1/2")
    assert done.returncode == 3
    assert "cannot be merged" in done.stdout


def test_plugins_are_installed_from_the_workspace_and_a_bad_one_is_explained(here, run_step):
    shutil.copytree(ROOT / "examples/headings-plugin", here / "my plugin")
    pip = {"PIP_TARGET": str(here / "site"), "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "false"}
    done = run_step("Install plugins", SKILL_EVAL_PYTHON=sys.executable, PACKAGES="./my plugin\n\n", **pip)
    assert done.returncode == 0, done.stderr
    assert (here / "site/skill_eval_headings.py").exists()

    done = run_step("Install plugins", SKILL_EVAL_PYTHON=sys.executable, PACKAGES="./$(touch ran)", **pip)
    assert done.returncode == 2
    assert done.stdout.startswith("::error title=skill-eval::python-packages could not be installed")
    assert not (here / "ran").exists()
