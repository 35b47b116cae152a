import json

import pytest

from skill_eval.loading.convert import convert
from tests.formats.comet.support import SUITE
from tests.support import skill_md
from tests.support.loading import labels, load

pytestmark = pytest.mark.usefixtures("here")
SKIVAL = """
version: 1
evals:
- {id: a, prompt: p, verify: [{type: check_output, run: ./grade.sh}], variants: [name: one, name: two]}
"""
PLUGIN = {
    "bench/.claude-plugin/plugin.json": "{}",
    "bench/evals/a/prompt.md": "Go",
    "bench/evals/a/graders/said.md": "---\ntype: regex\n---\ndone",
    "bench/evals/mocks/crm/find.md": "---\nexpect: {name: string}\n---\nFound",
}


@pytest.mark.parametrize("files", [SUITE, PLUGIN, {"bench/suite.yaml": SKIVAL, "bench/grade.sh": ""}])
def test_other_formats_convert_with_no_loss(here, files):
    (original,) = load(files, "bench").suites
    assert convert(here / "bench", here / "new", {}) == ["bench: wrote 1 of 1 cases to new/bench/evals"]
    (suite,) = load({}, "new").suites
    assert (labels(suite.cases[0]), suite.subject) == (labels(original.cases[0]), original.subject)


def test_the_original_stays_hidden_from_the_agent(here):
    task = {"id": "a", "prompt": "p", "fixtureDir": ".", "checks": [{"kind": "fileExists", "path": "x"}]}
    load({"bench/task.json": json.dumps(task)})
    lines = convert(here / "bench", here / "new", {})
    (suite,) = load({}, "new").suites
    assert "the suite's own gate" in lines[-1]
    assert (suite.cases[0].fixture, here / "bench/task.json" in suite.private) == (here / "bench", True)


def test_convert_keeps_a_dialects_defaults_and_says_what_it_left_out(here):
    evals = '[{"id": 1, "prompt": "a", "expected_output": "b"}, {"id": 2, "prompt": "a"}]'
    load({"guide/SKILL.md": skill_md(), "guide/evals/evals.json": evals})
    lines = convert(here / "guide", here / "new", {})
    (suite,) = load({}, "new").suites
    assert lines[-1] == "  not carried over: 2: the case is invalid, so it was left out"
    assert (suite.cases[0].activation, suite.settings.baseline) == ("forced", True)
