import pytest
import yaml
from jsonschema import validate

from skill_eval.errors import InputError
from skill_eval.loading.convert import convert
from skill_eval.loading.schemas import case_schema
from skill_eval.models.check_types import CHECKS
from tests.support.loading import case_of, labels, load, messages

pytestmark = pytest.mark.usefixtures("here")
DIR = '"$SKILL_EVAL_CASE_DIR"'
SPELLINGS = {
    "output_contains: [T-1, 1.10]": 'The output contains "T-1", "1.10"',
    "output_not_contains: all clear": 'The output does not contain "all clear"',
    "output_matches: {pattern: a+, count: 2, ignore_case: true}": "The output matches /(?i)a+/ 2 times",
    "output_not_matches: a+": "The output does not match /a+/",
    "output_set: {pattern: T-., equals: []}": "The output names nothing and no other /T-./",
    "output_length: {min: 1, max: 9}": "The output has 1 to 9 characters",
    "agent_exits_ok": "The agent exits with 0",
    "file_exists: src/*.ts": "src/*.ts exists",
    "file_not_exists: a.tmp": "a.tmp does not exist",
    "file_contains: {path: README.md, text: library}": 'README.md contains "library"',
    "file_not_contains: {path: a, text: x.y}": r"a does not match /x\.y/",
    "json_schema: {path: out.json, schema: {type: object}}": "out.json is JSON that fits the schema",
    "json_value: {path: a.json, at: $.n, equals: 2}": "$.n in a.json is 2",
    "unchanged: tasks/**": "Nothing changes in tasks/**",
    "command: npm test": "`npm test` exits 0",
    "command: {run: lint, exit: nonzero, stdin: output}": "`lint` exits nonzero",
    "tool_used: Bash(kubectl get:*)": "Bash(kubectl get:*) is used",
    "tool_not_used: [Write, Edit]": "Write or Edit is not used",
    "tool_order: [Read, Edit]": "Tools are used in the order Read, Edit",
    "http: {url: 'http://localhost:1/', status: 200}": "GET http://localhost:1/ answers 200",
    "tcp: localhost:8080": "localhost:8080 accepts a connection",
    "{file_contains: b.md, text: x}": 'b.md contains "x"',
    "{file_exists: a, name: It is there, weight: 2}": "It is there",
}
FULL = """\
name: read/write
prompt: Mend it
tags: [smoke]
serial: true
requires: [git]
activation: forced
fixture: broken
setup: git init -q
env: {REGION: eu}
files: [{path: a/b.txt, content: "x\\n"}]
mocks:
  kubectl: [{args: get pods*, stdout: down, exit: 1}]
criteria: [Says so, {description: Is short, weight: 2, id: short}]
solution: {output: done, run: ./fix.sh}
user: {replies: [use postgres], persona: Hurried, done_when: all (done)}
variants: [{name: terse, prompt: Mend, checks: [file_exists: b], criteria: Is terse}]
checks:
""" + "".join(f"- {spelling}\n" for spelling in SPELLINGS)
BESIDE = {"broken/a.txt": "", "fix.sh": "#!/bin/sh"}


def test_every_field_and_check(here):
    case = case_of(FULL, beside=BESIDE)
    assert case.problems == ()
    assert labels(case) == ["Says so", "Is short", *SPELLINGS.values()]
    assert [each.id for each in case.assertions[:3]] == ["c1", "short", "k1"]
    assert (case.id, case.name, case.fixture) == ("case", "read/write", here / "guide/evals/broken")
    assert (case.mocks["kubectl"][0].exit, case.assertions[-1].weight) == (1, 2)
    assert case.user.done_when == (r"all\ \(done\)",)
    assert case.solution.script.sources == (here / "guide/evals/fix.sh",)
    assert (case.variants[0].prompt, labels(case.variants[0])) == ("Mend", ["Is terse", "b exists"])
    assert case.defaults.given() == {}


@pytest.mark.slow
def test_the_schema_takes_every_spelling_and_knows_every_check():
    validate(yaml.safe_load(FULL), case_schema())
    assert all(f"'{name}'" in str(case_schema()) for name in CHECKS)


def test_convert_loads_back_the_same_and_never_overwrites(here):
    original = case_of(FULL, beside=BESIDE)
    assert convert(here / "guide", here / "new", {}) == ["guide: wrote 1 of 1 cases to new/guide/evals"]
    (suite,) = load({}, "new").suites
    assert labels(suite.cases[0]) == labels(original)
    assert suite.cases[0].solution.script.sources == original.solution.script.sources
    assert suite.variants[0].skill.path == here / "guide"
    with pytest.raises(InputError, match="nothing was written"):
        convert(here / "guide", here / "new", {})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "nothing to grade"),
        ("criteria: [{description: a, weight: 0}]", "nothing to grade"),
        ("files: [{path: ../x, content: a}]", "outside the workspace"),
        ("files: ../x", "outside the workspace"),
        ("files: [{path: /etc/x, content: a}]", "outside the workspace"),
        ("fixture: gone", "there is no folder at guide/evals/gone"),
        ("checks: [output_contain: a]", 'Did you mean "output_contains"?'),
        ("checks: [output_contains: []]", "cannot fail"),
        ("checks: [output_matches: 'a(']", "is not a regular expression"),
        ("checks: [json_schema: {schema: {type: thing}}]", "not a JSON Schema"),
        ("checks: [command: {run: x, colour: 1}]", 'unknown field "colour"'),
        ("checks: [file_contains: a]", '"path" is missing'),
        ("allowed_tools: Bash(git", "parentheses"),
        ("mocks: {gh api: [{stdout: x}]}", "not the name of a program"),
    ],
)
def test_refused_at_load(line, message):
    case = case_of(f"prompt: p\n{line}")
    assert not case.is_valid
    assert message in messages(case.problems)


def test_a_link_out_of_a_fixture_is_refused(here):
    (here / "guide/evals/site").mkdir(parents=True)
    (here / "guide/evals/site/up").symlink_to(here)
    assert "leads outside" in messages(case_of("prompt: p\ncriteria: x\nfixture: site").problems)


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("./grade.sh --strict", f"{DIR}/grade.sh --strict"),
        ("cd . && python 'grade.py'", f"cd . && python {DIR}/grade.py"),
        ("$SKILL_EVAL_CASE_DIR/grade.sh", "$SKILL_EVAL_CASE_DIR/grade.sh"),
        ("test $(sh grade.sh) = grade.sh", f"test $(sh {DIR}/grade.sh) = grade.sh"),
        ("sh $(echo -e) grade.sh", f"sh $(echo -e) {DIR}/grade.sh"),
        ("python given.py", "python given.py"),
        ("python answer.py", "python answer.py"),
        ("test -f grade.py", "test -f grade.py"),
        ("date > grade.py", "date > grade.py"),
    ],
)
def test_a_script_beside_the_case_is_run_from_there(command, runs):
    beside = dict.fromkeys(["grade.sh", "grade.py", "given.py", "site/given.py", "answer.py"], "")
    case = case_of(f"prompt: Write answer.py.\nfixture: site\nchecks:\n- command: {command}", beside=beside)
    script = case.assertions[0].script
    assert (script.run, len(script.sources)) == (runs, runs.count("SKILL_EVAL"))


def test_the_trigger_alone_is_graded_once():
    case = case_of("prompt: p\nexpect_skill: false")
    assert (case.is_valid, case.is_trigger_only, case.defaults.trials) == (True, True, None)


def test_assertion_ids_are_unique_and_safe():
    case = case_of("""prompt: p\ncriteria: [{id: 'a"<b', text: x}, {id: c3, text: y}, z]""")
    assert [each.id for each in case.assertions] == ["a-b", "c3", "c3-2"]
