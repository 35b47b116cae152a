"""Checks and formats from other packages. Agents and reporters are tested with their own packages."""

import json
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml

from tests.support import ROOT, skill_md, write

EXAMPLE = ROOT / "examples/headings-plugin"
RUN = ("run", "--agent", "command", "--cache-dir", "cache", "--agent-command")
ANSWER = ("printf '## Added\\n## Fixed\\n'",)


@pytest.fixture
def example(here):
    """Installs the example with pip, and gives the environment that finds it."""
    shutil.copytree(EXAMPLE, here / "source")
    shutil.move(here / "source/release-notes", here / "release-notes")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", here / "site", here / "source"], check=True)
    return {"PYTHONPATH": str(here / "site"), "PYTHONDONTWRITEBYTECODE": "1"}


def install(here, group, name, source, version="1.0"):
    shutil.rmtree(here / "site", ignore_errors=True)
    files = {
        "mine.py": f"import skill_eval\n\n{source}",
        f"mine-{version}.dist-info/METADATA": f"Name: mine\nVersion: {version}\n",
        f"mine-{version}.dist-info/entry_points.txt": f"[skill_eval.{group}]\n{name}\n",
    }
    write(here / "site", files)
    return {"PYTHONPATH": str(here / "site"), "PYTHONDONTWRITEBYTECODE": "1"}


def only_trial(here):
    results = json.loads((here / ".skill-eval/results.json").read_bytes())
    (trial,) = results["suites"][0]["cases"][0]["trials"]
    return trial


def write_case(here, check):
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": f"prompt: Hi\nchecks:\n  - {check}\n"})


def test_the_example_passes_a_right_answer_and_fails_a_wrong_one(here, cli, example):
    assert cli("prove", "release-notes", env=example).returncode == 0
    assert cli(*RUN, *ANSWER, "release-notes", env=example).returncode == 0
    wrong = cli(*RUN, "printf '## Fixed\\n## Added\\n'", "release-notes", env=example)
    assert wrong.returncode == 1
    assert "their order is Fixed, Added" in wrong.stdout

    case = yaml.safe_load((here / "release-notes/evals/two-changes.yaml").read_bytes())
    jsonschema.validate(case, json.loads(cli("schema", "case", env=example).stdout))
    assert "not carried over" not in cli("convert", "release-notes", "--out", "new", env=example).stdout


def test_a_stored_run_opens_without_the_plugin_and_its_cases_say_what_is_missing(here, cli, example):
    cli(*RUN, *ANSWER, "release-notes", env=example)
    assert cli("report", ".skill-eval").returncode == 0
    assert (
        only_trial(here)["assertions"][0]["text"] == "The output has the headings Added, Fixed, in this order"
    )
    refused = cli("validate", "release-notes")
    assert refused.returncode == 2
    assert 'two-changes.yaml:3: unknown check "has_headings"' in refused.stdout
    assert "install the plugin" in refused.stdout


def test_a_plugins_options_get_the_usual_messages(here, cli, example):
    write_case(
        here,
        "has_headings: {headings: [a], in_ordre: true}\n  - has_headings: {in_order: maybe}\n  - has_heading: [a]",
    )
    assert cli("validate", "guide", env=example).stdout.splitlines()[:4] == [
        'guide/evals/a.yaml:3: unknown field "in_ordre". Did you mean "in_order"?',
        'guide/evals/a.yaml:4: "headings" is missing. Add it.',
        'guide/evals/a.yaml:4: "in_order" is "maybe". Write true or false.',
        'guide/evals/a.yaml:5: unknown check "has_heading". Did you mean "has_headings"?',
    ]


VERDICT_FROM_A_FILE = """
class Anything(skill_eval.Check):
    def evaluate(self, context):
        return open({path!r}).read() == "pass"
"""


def test_a_new_version_of_a_plugin_grades_again_without_a_new_attempt(here, cli):
    source = VERDICT_FROM_A_FILE.format(path=str(here / "verdict"))
    write_case(here, "is-fine")
    outcomes = []
    for version, verdict in (("1.0", "pass"), ("1.0", "fail"), ("1.1", "fail")):
        write(here, {"verdict": verdict})
        cli(*RUN, "echo hi", "guide", env=install(here, "checks", "is-fine = mine:Anything", source, version))
        outcomes.append((only_trial(here)["status"], only_trial(here)["reused"]))
    assert outcomes == [("passed", False), ("passed", True), ("failed", True)]


WITH_A_PATH = """
import pathlib

class Made(skill_eval.Check):
    needs_workspace = True
    path: pathlib.Path

    def evaluate(self, context):
        return (context.workspace / self.path).exists()
"""


def test_a_path_in_a_plugins_check_counts_by_its_name(here, cli):
    env = install(here, "checks", "made = mine:Made", WITH_A_PATH)
    write_case(here, "made: a.txt\n  - made: b.txt")
    cli(*RUN, "touch a.txt", "guide", env=env)
    verdicts = [(each["text"], each["passed"]) for each in only_trial(here)["assertions"]]
    assert verdicts == [("made: path=a.txt", True), ("made: path=b.txt", False)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("raise ImportError('no numpy')", "cannot be loaded: ImportError('no numpy')"),
        ("class Mine: ...", "is not a subclass of skill_eval.Check"),
        ("class Mine(skill_eval.Check): ...", "abstract"),
        (
            "class Mine(skill_eval.Check):\n  def evaluate(self, c): ...\n  def describe(self): 1 / 0",
            "ZeroDivisionError",
        ),
    ],
)
def test_a_broken_plugin_is_an_error_at_the_line_that_uses_it(here, cli, source, message):
    env = install(here, "checks", "mine = mine:Mine", source)
    write_case(here, "mine")
    refused = cli("validate", "guide", env=env)
    assert refused.returncode == 2
    assert refused.stdout.startswith("guide/evals/a.yaml:3: ")
    assert message in refused.stdout
    write_case(here, "output_contains: hi")
    assert cli("validate", "guide", env=env).returncode == 0


def test_a_plugin_that_no_case_uses_is_never_imported(here, cli):
    env = install(here, "checks", "mine = mine:Mine", "open('imported', 'w')")
    write_case(here, "output_contains: hi\ncriteria: []")
    assert cli(*RUN, "echo hi", "guide", env=env).returncode == 0
    assert not (here / "imported").exists()


QUIZ = """
def find(folder, context):
    if "quiz.txt" not in folder.files:
        return None
    path = folder.path / "quiz.txt"
    cases = []
    for line in path.read_text("utf-8").splitlines():
        prompt, answer = line.split("|")
        cases.append(skill_eval.Case(prompt=prompt, checks=[{"output_contains": answer}], source={"file": path}))
    suite = skill_eval.Suite(skill=folder.path.parent, root=folder.path, cases=cases)
    return skill_eval.Found(suites=(suite,), claimed=(path,))
"""


def test_a_format_plugin_gives_cases_like_any_other(here, cli):
    env = install(here, "formats", "quiz = mine:find", QUIZ)
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/quiz.txt": "Greet|hello\nLeave|bye\n"})
    assert cli(*RUN, "echo hello", "guide", env=env).returncode == 1
    (suite,) = json.loads((here / ".skill-eval/results.json").read_bytes())["suites"]
    assert suite["name"] == "guide"
    assert {case["id"]: case["status"] for case in suite["cases"]} == {"case-1": "passed", "case-2": "failed"}

    write(here, {"guide/evals/quiz.txt": "No answer\n"})
    broken = cli("validate", "guide", env=env)
    assert broken.returncode == 2
    assert 'guide/evals: the plugin format "quiz" broke: ValueError' in broken.stdout
