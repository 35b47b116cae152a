"""Cases that are built in code, and the released flat fields of `Case`."""

import json
import re
from pathlib import Path

import pydantic
import pytest

import skill_eval
from skill_eval import Case, Catalog, InputError, Settings, Suite, Variant
from skill_eval.keywords import Keywords
from tests.support import ROOT, load_skill, play, skill_md, write

pytestmark = pytest.mark.usefixtures("here")
ECHO = {"agent": "command", "agent_command": "echo hello", "cache_dir": "cache"}


def verdicts(results):
    return [
        [grade.passed for grade in case.trials[0].assertions]
        for suite in results.suites
        for case in suite.cases
    ]


def test_every_setting_is_a_typed_keyword():
    assert list(Keywords.__annotations__) == list(Settings.model_fields)


def test_every_public_name_exists():
    assert all(getattr(skill_eval, name) for name in skill_eval.__all__)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda case: case,
        lambda case: [case],
        lambda case: Suite(cases=[case]),
        lambda case: Catalog(suites=[Suite(name="s", root=".", cases=[case])]),
    ],
)
def test_each_check_of_a_case_in_code_keeps_its_own_verdict(wrap):
    checks = [{"type": "output_contains", "texts": ["absent"]}, {"output_contains": "hello"}]
    results = skill_eval.run(wrap(Case(prompt="Hi", checks=checks)), **ECHO)
    assert results.status == "failed"
    assert verdicts(results) == [[False, True]]


def test_repeated_ids_and_names_are_told_apart():
    def case(text):
        return Case(
            id="a", prompt=text, checks=[{"output_contains": each, "id": "x"} for each in (text, "hello")]
        )

    suites = [Suite(name="s", cases=[case("bye"), case("hell")]), Suite(name="s", cases=[case("no")])]
    results = skill_eval.run(suites, **ECHO)
    assert [suite.name for suite in results.suites] == ["s", "s-2"]
    assert verdicts(results) == [[False, True], [True, True], [False, True]]


def test_a_check_that_is_added_to_a_loaded_case_is_graded(here):
    write(
        here,
        {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": "prompt: Hi\nchecks: [output_contains: hello]"},
    )
    (suite,) = skill_eval.load("guide").suites
    added = Case(prompt="", checks=[{"output_not_matches": "HELLO", "ignore_case": True}]).assertions
    case = suite.cases[0].model_copy(update={"assertions": added + suite.cases[0].assertions})
    assert verdicts(skill_eval.run(suite.model_copy(update={"cases": (case,)}), **ECHO)) == [[False, True]]


def test_a_check_class_in_code_is_graded_afresh_on_every_run():
    wanted = ["hello"]

    class Says(skill_eval.Check):
        def evaluate(self, context):
            return wanted[0] in context.output

    case = Case(prompt="Hi", checks=[Says()])
    assert skill_eval.run(case, **ECHO).status == "passed"
    wanted[0] = "bye"
    results = skill_eval.run(case, **ECHO)
    assert results.status == "failed"
    assert results.suites[0].cases[0].trials[0].reused


def test_a_case_in_code_gets_its_files_and_not_the_skills_evals(here):
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": "", "start/a.txt": "1", "data.csv": "2"})
    cases = [
        Case(
            prompt="Hi",
            fixture="start",
            files={"b.txt": "3"},
            setup="touch c",
            checks=[{"command": "cat a.txt b.txt c"}],
        ),
        Case(prompt="Hi", files=["data.csv"], checks=[{"file_contains": {"path": "data.csv", "text": "2"}}]),
        Case(
            prompt="Hi",
            checks=[{"command": 'test -n "$(find . -name SKILL.md)" -a -z "$(find . -name a.yaml)"'}],
        ),
    ]
    skill_eval.run(cases, skill="guide", **ECHO).assert_passed()


def test_criteria_and_the_trigger_of_a_case_in_code(here, serve):
    serve(play(load_skill(), "hello"))
    write(here, {"guide/SKILL.md": skill_md()})
    case = Case(prompt="Greet me", criteria=["Says hello", "Says goodbye"])
    results = skill_eval.run(case, skill="guide", settings=Settings(no_cache=True))
    (trial,) = results.suites[0].cases[0].trials
    assert (trial.output, trial.triggered) == ("hello", True)
    with pytest.raises(AssertionError, match="Says goodbye") as failure:
        results.assert_passed()
    assert "Says hello" not in str(failure.value)
    assert skill_eval.read().model_dump() == results.model_dump()


@pytest.mark.parametrize(
    ("target", "keywords", "message"),
    [
        (Case(prompt="Hi", expect_skill=None), {}, "nothing to grade"),
        (Case(prompt=" ", criteria="Greets"), {}, 'the prompt of "case-1" is empty'),
        (Case(prompt="Hi", criteria="Greets", fixture="/nowhere"), {}, "/nowhere, which does not exist"),
        (Case(prompt="Hi", criteria="Greets"), {"skill": "nowhere"}, "nowhere: this folder has no SKILL.md"),
        (Case(prompt="Hi", criteria="Greets"), {"trails": 2}, "Did you mean trials"),
        (".", {"skill": "guide"}, "skill is for cases"),
        ([], {}, "an empty list"),
        (3, {}, "and not int"),
        (Settings(), {}, "Give it as settings="),
    ],
)
def test_what_cannot_be_run_is_refused(target, keywords, message):
    with pytest.raises(InputError, match=message):
        skill_eval.run(target, **ECHO, **keywords)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"checks": [{"output_contians": "a"}]}, 'Did you mean "output_contains"'),
        ({"checks": [{"output_contains": []}]}, "cannot fail"),
        ({"checks": ["output_contains"]}, "is the name of a check"),
        ({"timeout": "soon"}, "is not a time"),
        ({"critera": ["a"]}, "critera"),
    ],
)
def test_a_mistake_in_a_case_is_refused_when_it_is_built(fields, message):
    with pytest.raises(pydantic.ValidationError, match=message):
        Case(prompt="Hi", **fields)


def test_the_flat_fields_are_those_of_the_sections():
    case = Case(prompt="Hi", agent="codex", timeout="2m", env={"A": "1"}, policy={"trials": 3})
    assert (case.agent_config.agent, case.policy.timeout, case.workspace.env) == ("codex", 120, {"A": "1"})
    assert (case.agent, case.timeout, case.env, case.trials) == ("codex", 120, {"A": "1"}, 3)
    copy = case.model_copy(update={"timeout": 5, "name": "b"})
    assert (copy.timeout, copy.trials, copy.name, case.timeout) == (5, 3, "b", 120)
    assert case.model_dump()["timeout"] == 120
    assert case.model_dump(include={"prompt", "timeout"}) == {"prompt": "Hi", "timeout": 120}
    assert "timeout" not in case.model_dump_json(exclude={"timeout"})
    assert Case.model_construct(prompt="Hi", timeout=3).timeout == 3
    assert repr(Case(prompt="Hi", timeout=3)) == "Case(prompt='Hi', timeout=3.0)"
    assert Variant(name="v", model="haiku").model == "haiku"
    assert not hasattr(case, "timout")


@pytest.mark.parametrize("stored", sorted((ROOT / "tests/stored").glob("format-1*/*/run.json")))
def test_a_suite_as_the_first_release_dumped_it_is_still_a_suite(stored):
    for each in json.loads(stored.read_bytes())["suites"]:
        suite = Suite.model_validate(each["suite"])
        assert Suite.model_validate_json(suite.model_dump_json()) == suite
        for case, dumped in zip(suite.cases, each["suite"]["cases"], strict=True):
            assert dumped.keys() <= case.model_dump().keys()
            assert all(hasattr(case, name) for name in dumped)


def test_the_manuals_examples_run(here, serve, monkeypatch):
    serve(play(load_skill("tf-guide"), "Use for_each, not count"))
    write(
        here,
        {
            "skills/tf-guide/SKILL.md": skill_md("tf-guide"),
            "skills/tf-guide/evals/a.yaml": "prompt: Hi\ncriteria: [Says for_each]",
        },
    )
    namespace = {"__name__": "manual"}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL):
        exec(block, namespace)
    tests = [function for name, function in namespace.items() if name.startswith("test_")]
    assert tests
    for test in tests:
        test(Path("out"))
