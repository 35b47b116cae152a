"""A file that looks like evals and is not read is named once, and harms nothing."""

import pytest

from skill_eval import loading
from skill_eval.authoring.validation import validate
from skill_eval.doctor.skills import check_skills
from skill_eval.errors import InputError
from skill_eval.runner.library import find_skills
from skill_eval.settings import Settings
from tests.support import skill_md, write
from tests.support.loading import load, messages
from tests.support.runs import ECHO, make_skill, run

pytestmark = pytest.mark.usefixtures("here")
REPOSITORY = {".git/HEAD": "", "skills/guide/SKILL.md": skill_md()}
OWN = "skills/guide/evals"
WAZA = "name: e\nskill: guide\ntasks:\n  - tasks/*.yaml\n"
WAZA_TASK = "id: a\ninputs:\n  prompt: Hi\nexpected:\n  should_trigger: false\n"
VALLY = "stimuli:\n  - prompt: Hi\n    rubric: [Greets]\n    graders:\n      - type: prompt\n"
DOTNET = "scenarios:\n  - prompt: Hi\n    assertions:\n      - type: exit_success\n"
SKILL_UP = (
    "schema_version: v1alpha1\nengine:\n  name: claude_code\ncases:\n  files:\n    - evals/cases/a.yaml\n"
)
SKILLGRADE = "tasks:\n  - name: a\n    instruction: Hi\n    graders:\n      - type: llm_rubric\n"
PROMPTFOO = "# Nightly evals: by hand\nprompts: [x]\nproviders: [echo]\ntests:\n  - file://tests/a.yaml\n"
PROMPTFOO_TEST = "- vars: {prompt: Hi}\n  assert:\n    - {type: contains, value: x}\n"
SUITES = [
    ("waza", {"evals/guide/eval.yaml": WAZA, "evals/guide/tasks/a.yaml": WAZA_TASK}),
    ("waza", {f"{OWN}/eval.yaml": WAZA, f"{OWN}/tasks/a.yaml": WAZA_TASK}),
    ("waza", {f"{OWN}/tasks/a.yaml": WAZA_TASK}),
    ("Vally", {"evals/style/eval.yaml": VALLY}),
    ("Vally", {f"{OWN}/style.yaml": VALLY}),
    ("dotnet", {"tests/infra/guide/eval.yaml": DOTNET}),
    ("dotnet", {"skills/guide/tests/eval.yaml": DOTNET}),
    ("skill-up", {f"{OWN}/eval.yaml": SKILL_UP, f"{OWN}/cases/a.yaml": "input:\n  prompt: Hi\nexpect: {}\n"}),
    ("skillgrade", {"skills/guide/eval.yaml": SKILLGRADE}),
    ("skillgrade", {"eval.yaml": SKILLGRADE}),
    ("promptfoo", {"evals/promptfooconfig.yaml": PROMPTFOO, "evals/tests/a.yaml": PROMPTFOO_TEST}),
    (
        "promptfoo",
        {"promptfooconfig.yaml": PROMPTFOO.replace("tests/", "evals/"), "evals/a.yaml": PROMPTFOO_TEST},
    ),
    ("looks like an eval file", {f"{OWN}/scenarios.md": "# Greeting"}),
    ("looks like an eval file", {f"{OWN}/greeting/prompt.md": "Hi"}),
    ("looks like an eval file", {f"{OWN}/triggers/positive.json": '["Hi"]'}),
    ("looks like an eval file", {f"{OWN}/prompts.xlsx": "x"}),
    ("looks like an eval file", {f"{OWN}/suite.toml": '[[case]]\nprompt = "Hi"\nexpect = "x"\n'}),
    ("looks like an eval file", {"skills/guide/tests/cases.yaml": "- prompt: Hi\n  expected: x\n"}),
]


@pytest.mark.parametrize(("words", "files"), SUITES)
@pytest.mark.parametrize("path", [".", "skills/guide"])
def test_it_is_named_once_and_its_skill_has_evals(words, files, path):
    catalog = load(REPOSITORY | files, path)
    (warning,) = catalog.all_problems()
    assert (warning.source.file.as_posix(), warning.severity) == (next(iter(files)), "warning")
    assert words in warning.message
    assert (catalog.suites, catalog.untested, [skill.name for skill in find_skills(catalog)]) == (
        (),
        (),
        ["guide"],
    )


@pytest.mark.parametrize(("words", "files"), SUITES)
def test_it_does_not_touch_a_sound_suite(words, files):
    catalog = load(REPOSITORY | files | {f"{OWN}/mine.yaml": "prompt: p\ncriteria: x"})
    (warning,) = catalog.all_problems()
    assert [case.id for suite in catalog.suites for case in suite.cases] == ["mine"]
    assert (warning.severity, words in warning.message) == ("warning", True)


@pytest.mark.parametrize(
    "files",
    [
        {f"{OWN}/fixtures/app/eval.yaml": WAZA, f"{OWN}/README.md": "x"},
        {f"{OWN}/runs/1/case.json": '{"prompt": "Hi", "assertions": ["x"]}'},
        {f"{OWN}/results.json": '[{"prompt": "Hi", "should_trigger": true, "passed": true}]'},
        {"skills/guide/assets/evals.json": '[{"prompt": "Hi", "assertions": ["x"]}]'},
        {"eval.yaml": "tasks: [mmlu]\nmodel: small\n"},
    ],
)
def test_data_and_results_get_no_word(files):
    catalog = load(REPOSITORY | files)
    assert (list(catalog.all_problems()), catalog.suites, len(catalog.untested)) == ([], (), 1)


def test_our_own_file_is_read_although_another_tool_includes_it():
    config = PROMPTFOO.replace("tests/a.yaml", "*.json")
    queries = '[{"query": "q", "should_trigger": true}]'
    (suite,) = load(REPOSITORY | {f"{OWN}/promptfooconfig.yaml": config, f"{OWN}/more.json": queries}).suites
    assert [case.prompt for case in suite.cases] == ["q"]


def test_a_skill_may_be_named_like_a_folder_of_evals():
    catalog = load({"evaluation/SKILL.md": skill_md("evaluation"), "evaluation/references/prompts.md": "x"})
    assert (catalog.problems, len(catalog.untested)) == ((), 1)


def test_commands_name_the_file_in_place_of_no_evals(here):
    write(here, REPOSITORY | SUITES[0][1])
    with pytest.raises(InputError) as raised:
        run(".")
    catalog = loading.load([here], Settings(), {})
    (diagnosis,) = check_skills(catalog, Settings(), {}).diagnoses
    for said in (str(raised.value), messages(validate([here], {}).problems), diagnosis.text):
        assert (said.count("waza"), "no evals" in said, "were found" in said) == (1, False, False)


@pytest.mark.slow
def test_a_run_of_other_skills_says_whose_evals_were_not_read(here):
    write(here, REPOSITORY | SUITES[0][1])
    make_skill(here / "skills", {"a": {}}, name="other")
    results = run(".", **ECHO)
    assert (results.status, results.untested) == ("passed", ())
    assert results.notes[0].startswith("Untested, with evals that are not read: guide.")
