"""Reporters from plugins, installed as pip would install them."""

import json
import sys
from pathlib import Path

import pytest

import skill_eval
from skill_eval.settings import REPORTERS
from tests.support import write
from tests.support.runs import ECHO, make_skill

CODE = """
    import sys

    def tally(results, out):
        assert (out / "results.json").exists()
        with (out / "tally.txt").open("a") as file:
            file.write(f"{results.status} {len(results.suites)}\\n")

    def raises(results, out):
        raise RuntimeError("no server")

    def exits(results, out):
        sys.exit(0)

    def tampers(results, out):
        object.__setattr__(results, "status", "passed")

    def one_argument(results): ...

    async def asynchronous(results, out): ...

    constant = 1
"""
NAMES = ["tally", "raises", "exits", "tampers", "one_argument", "asynchronous", "constant", "missing"]
FLAGS = ("--agent=command", "--agent-command=echo hello")
FAILING = {"checks": [{"output_contains": "goodbye"}]}


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    entries = "".join(f"{name} = my_reporters:{name}\n" for name in NAMES)
    files = {
        "my_reporters.py": CODE,
        "my_reporters-1.0.dist-info/METADATA": "Name: my-reporters\nVersion: 1.0\n",
        "my_reporters-1.0.dist-info/entry_points.txt": f"[skill_eval.reporters]\n{entries}",
    }
    folder = write(tmp_path_factory.mktemp("site"), files)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))
    vars(REPORTERS).pop("_entry_points", None)
    monkeypatch.setattr(REPORTERS, "_loaded", {})
    yield folder
    vars(REPORTERS).pop("_entry_points", None)
    sys.modules.pop("my_reporters", None)


def test_it_is_called_once_for_each_run_beside_a_built_in_export(here, site, cli):
    make_skill(here, {"a": {}})
    make_skill(here, {"a": {}}, name="other", files={"evals/eval-config.yaml": "export: [tally, report]"})
    assert "Exported tally" in cli(".", *FLAGS).stdout
    assert Path("other/evals/REPORT.md").exists()
    assert cli(".", *FLAGS, "--export=tally").returncode == 0
    assert Path(".skill-eval/tally.txt").read_text() == "passed 2\n" * 2


def test_the_stored_run_opens_without_the_plugin(here, site, cli):
    make_skill(here, {"a": {}})
    cli("guide", *FLAGS, "--export=tally")
    for command in ("report", "regrade"):
        assert cli(command, ".skill-eval", env={"PYTHONPATH": ""}).returncode == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("taly", 'Did you mean "tally"?'),
        ("reprot", 'Did you mean "report"?'),
        ("pdf", "Use one of report, evals-results, asynchronous"),
        ("missing", "cannot be loaded"),
        ("one_argument", "not a plain function"),
        ("asynchronous", "not a plain function"),
        ("constant", "not a plain function"),
    ],
)
def test_a_bad_name_or_plugin_is_refused_before_anything_runs(here, site, name, message):
    make_skill(here, {"a": {}})
    with pytest.raises(skill_eval.InputError) as refusal:
        skill_eval.run("guide", export=name, **ECHO)
    assert message in str(refusal.value)
    assert not Path(".skill-eval").exists()


def test_an_unknown_name_in_a_config_file_has_its_line(here, site):
    make_skill(here, {"a": {}}, files={"evals/eval-config.yaml": "jobs: 1\nexport: taly"})
    (problem,) = skill_eval.load("guide").errors()
    assert "eval-config.yaml:2:" in str(problem) and 'Did you mean "tally"?' in str(problem)


def test_one_that_misbehaves_changes_no_verdict_and_stops_no_other(here, site, cli):
    make_skill(here, {"a": FAILING})
    done = cli("guide", *FLAGS, "--export=raises,exits,tampers,tally")
    assert done.returncode == 1
    assert 'warning: the reporter "raises" failed (RuntimeError: no server)' in done.stdout
    assert 'warning: the reporter "exits" failed' in done.stdout
    assert Path(".skill-eval/tally.txt").read_text() == "failed 1\n"
    assert json.loads(Path(".skill-eval/results.json").read_text("utf-8"))["status"] == "failed"


def test_in_python_a_failure_is_a_warning(here, site):
    make_skill(here, {"a": {}})
    with pytest.warns(UserWarning, match="no server.*The traceback is in"):
        assert skill_eval.run("guide", export="raises", **ECHO).status == "passed"


def test_a_built_in_export_searches_for_no_plugin(here, site):
    make_skill(here, {"a": {}})
    skill_eval.run("guide", export="report", **ECHO)
    assert "_entry_points" not in vars(REPORTERS)
