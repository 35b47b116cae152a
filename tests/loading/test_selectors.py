"""A selector that matches nothing is named."""

from pathlib import Path

import pytest

from skill_eval import loading
from skill_eval.runner.prove import prove
from skill_eval.settings import Settings
from tests.support import write
from tests.support.runs import ECHO, make_skill, run


@pytest.fixture(autouse=True)
def guide(here):
    cases = {"001-loops": {"tags": ["smoke"]}, "002-naming": {"name": "Names [new]"}}
    return make_skill(here, cases)


def unmatched(**given):
    flags = Settings(**given)
    return loading.unmatched_selectors(loading.load([Path()], flags, {}), flags)


@pytest.mark.parametrize(
    ("given", "sentence"),
    [
        ({"case": "001-*,002-nameing"}, '--case "002-nameing" matches no case. Did you mean "002-naming"?'),
        ({"case": "loops"}, '--case "loops" matches no case. Did you mean "001-loops"?'),
        ({"tag": "smoke,smok"}, '--tag "smok" matches no tag. Did you mean "smoke"?'),
        ({"tag": "nightly"}, '--tag "nightly" matches no tag. Choose from smoke.'),
        ({"treatment": "lite"}, '--treatment "lite" matches no variant. No variant is declared.'),
    ],
)
def test_each_entry_that_matches_nothing_is_named(given, sentence):
    assert unmatched(**given) == [sentence]


def test_an_entry_that_matches_in_any_suite_is_not_named(here):
    make_skill(here, {"other": {}}, name="second")
    assert unmatched(case=("other", "Names [new]"), tag="smoke") == []


def test_an_entry_in_a_settings_file_is_named_with_the_file(guide):
    write(guide, {"evals/eval-config.yaml": "variants: [full, lite]\ntreatment: [full, lit]"})
    assert unmatched() == ['"treatment: lit" in eval-config.yaml matches no variant. Did you mean "lite"?']


def test_a_run_names_it_in_the_summary_and_still_passes():
    assert run(**ECHO, case="001-loops,zebra").status == "passed"
    assert '"zebra" matches no case' in Path(".skill-eval/summary.md").read_text("utf-8")


def test_prove_names_it():
    warnings = []
    prove([Path()], Settings(tag="smoke,zebra"), {}, lambda proof: None, warnings.append)
    assert warnings == ['--tag "zebra" matches no tag. Choose from smoke.']


@pytest.mark.parametrize(("selector", "exit_code"), [("smoke,smok", 0), ("smok", 2)])
@pytest.mark.parametrize("command", ["list", "run --dry-run --agent=command --agent-command=true"])
def test_the_free_commands_name_it_and_keep_their_exit_code(cli, command, selector, exit_code):
    done = cli(*command.split(), "guide", "--tag", selector)
    assert 'Did you mean "smoke"?' in done.stdout + done.stderr
    assert done.returncode == exit_code
