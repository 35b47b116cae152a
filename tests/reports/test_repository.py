"""What the command line prints for a real change to a repository."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from skill_eval.models.eval_changes import EvalChange, EvalChanges
from skill_eval.reports import junit, markdown
from skill_eval.reports.names import VariantNames
from tests.analysis.builders import suite, versus
from tests.reports.samples import analysed
from tests.support.runs import make_skill

COMMIT = "0123456789" * 4


def with_removed_suite(*, protected):
    removed = EvalChange(part="suite", action="removed", effect="weaker", suite="old", protected=protected)
    evals = EvalChanges(base_ref="trunk", commit=COMMIT, changes=(removed,))
    return analysed(suite({"a": versus("+", "+")}, base_ref=COMMIT), eval_changes=evals)[0]


def test_a_pass_with_weakened_evals_is_not_green():
    results = with_removed_suite(protected=False)
    text = markdown.render(results, names=VariantNames.for_action(results, pull_request=True))
    shown = text.split("<details>")[0]
    assert shown.startswith("## ⚠️ guide passed, but the evals were weakened\n")
    assert "| trunk | this PR |" in shown and "- old: suite removed" in shown


def test_a_run_that_fails_although_every_suite_passed_says_why():
    results = with_removed_suite(protected=True)
    assert markdown.render(results).startswith("## ❌ The run failed: the evals were weakened\n")
    assert ElementTree.fromstring(junit.render(results)).get("failures") == "1"
    with pytest.raises(AssertionError, match="old: suite removed"):
        results.assert_passed()


def cli(*arguments):
    command = [sys.executable, "-X", "utf8", "-m", "skill_eval", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_the_printed_name_runs_the_case_and_a_baseline_never_fails(here):
    make_skill(here, {"1": {"checks": [{"output_contains": "bye"}]}, "2": {}})
    agent = ["--agent=command", "--agent-command=echo hello"]
    done = cli("guide", *agent, "--baseline", "--trials=1")
    assert 'guide/1 "Greet me": failed' in done.stdout and "Cases\n" not in done.stdout
    assert "done   guide/1 without-skill" in done.stderr and done.stderr.count("] failed") == 1
    assert "Cases\n" in cli("report", ".skill-eval", "--verbose").stdout

    name = done.stdout.split("--case ")[1].split()[0]
    cli("guide", *agent, "--case", name)
    results = json.loads(Path(".skill-eval/results.json").read_bytes())
    assert [case["id"] for case in results["suites"][0]["cases"]] == ["1"]
