import pytest

from skill_eval.errors import InputError
from skill_eval.loading import read_settings, read_skill
from tests.support import skill_md, write
from tests.support.loading import load, messages

pytestmark = pytest.mark.usefixtures("here")
CASE = "name: same\nprompt: p\ncriteria: Says hi"
EVALS = '{"skill_name": "guide", "evals": [{"id": 1, "prompt": "p", "assertions": ["a"]}]}'
GUIDE = {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": CASE}


def ids(catalog):
    return {suite.name: [case.id for case in suite.cases] for suite in catalog.suites}


def test_all_of_a_skills_files_make_one_suite(here):
    more = {"guide/evals/a.yml": CASE, "guide/evals.json": EVALS, "guide/evals/data.json": "{}"}
    catalog = load(GUIDE | more | {"other/SKILL.md": skill_md("other")}, "guide/evals/a.yaml", ".")
    assert ids(catalog) == {"guide": ["1", "a", "a-2"]}
    assert set(catalog.suites[0].private) == {here / "guide/evals", here / "guide/evals.json"}
    assert ([skill.name for skill in catalog.untested], list(catalog.all_problems())) == (["other"], [])


@pytest.mark.parametrize("path", ["guide", "guide/SKILL.md", "guide/evals", "guide/evals/a.yaml"])
def test_any_path_leads_to_the_skill(here, path):
    assert load(GUIDE, path).suites[0].skill.path == here / "guide"


@pytest.mark.parametrize("evals", ["evals", "evals/guide", "misc/evals/guide"])
@pytest.mark.parametrize("path", [".", "skills/guide"])
def test_evals_kept_apart_from_their_skill(here, evals, path):
    catalog = load({"skills/guide/SKILL.md": skill_md(), f"{evals}/evals.json": EVALS}, path)
    assert (ids(catalog), catalog.untested) == ({"guide": ["1"]}, ())
    assert catalog.suites[0].skill.path == here / "skills/guide"


def test_a_mock_skill_among_the_evals_is_a_fixture():
    mock = {f"guide/evals/mock/{name}": text for name, text in GUIDE.items()}
    catalog = load(GUIDE | mock)
    assert (ids(catalog), catalog.untested) == ({"guide": ["a"]}, ())


def test_nested_skills_run_from_above_and_get_unique_names():
    files = GUIDE | {f"guide/{name}": text for name, text in GUIDE.items()}
    assert len(ids(load(files))) == 2
    alone = load(files, "guide")
    assert (len(alone.suites), "Give its path too" in messages(alone.problems)) == (1, True)
    assert load(files, "guide", "guide/guide").problems == ()


def test_a_link_to_a_skill_does_not_repeat_it(here):
    (here / "alias").symlink_to(here / "guide")
    assert ids(load(GUIDE)) == {"guide": ["a"]}


def test_an_index_and_a_wrong_path_get_a_message():
    catalog = load({"guide/evals/evals.json": '{"evals": [{"skill": "x"}]}'}, "guide", "gide")
    assert catalog.suites == ()
    assert 'Did you mean "guide"?' in messages(catalog.problems)
    assert "not a suite" in messages(catalog.problems)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("suite.yaml", "", "warning: the file is empty"),
        ("task.toml", "", "warning: the file is empty"),
        ("task.json", '{"id": "a", "prompt"', "warning: this is not valid JSON"),
        ("suite.yaml", "version: 1\nevals: []", "the suite has no evals"),
        (
            "suite.yaml",
            "version: 1\nevals:\n- {id: a, prompt: p, variants: [name: a]}",
            "nothing is verified",
        ),
    ],
)
def test_a_broken_file_with_a_formats_name_is_not_passed_over(name, text, message):
    assert message in messages(load({f"tasks/{name}": text}).all_problems())


def test_another_tools_file_of_that_name_is_left_alone():
    assert list(load({"tasks/task.json": '{"label": "build"}'}).all_problems()) == []


def test_flags_win_over_the_skills_file_over_the_repositorys(here):
    files = {
        ".git/HEAD": "",
        "eval-config.yaml": "timeout: 1\njobs: 1\nmodel: a\ndisallowed-tools: WebFetch\ncache_dir: kept",
        "guide/evals/eval-config.yaml": "timeout: 2m\njobs: 2\ndisallowed_tools: [Bash]",
    }
    settings = load(GUIDE | files, jobs=3).suites[0].settings
    assert (settings.jobs, settings.timeout, settings.model, settings.cache_dir) == (
        3,
        120,
        "a",
        here / "kept",
    )
    assert settings.disallowed_tools == ("WebFetch", "Bash")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("pass-env: TOKEN", "a pull request could edit it"),
        ("timout: 3", 'Did you mean "timeout"?'),
        ("gate: both", ':1: "gate" is "both". Write one of: rate, cases.'),
        ("variants: [a, a]", 'two variants are named "a"'),
        ("variants: [{name: a, skill: .}]", "has no SKILL.md"),
    ],
)
def test_bad_config(config, message):
    assert message in messages(load(GUIDE | {"guide/evals/eval-config.yaml": config}).suites[0].problems)


@pytest.mark.parametrize(
    "variants",
    [
        "[no-skill, {name: old, model: m}, {name: new, skill: ../../lite}, {name: bare, skill: none}]",
        "{no-skill: , old: {model: m}, new: ../../lite, bare: none}",
    ],
)
def test_variants_keep_their_order_and_their_skills(variants):
    config = {
        "guide/evals/eval-config.yaml": f"subject: new\nvariants: {variants}",
        "lite/SKILL.md": skill_md(),
    }
    catalog = load(GUIDE | config)
    (suite,) = catalog.suites
    skills = [(each.name, each.skill and each.skill.path.name) for each in suite.variants]
    assert skills == [("no-skill", None), ("old", "guide"), ("new", "lite"), ("bare", None)]
    assert suite.variants[2].skill.name == "guide"
    assert (suite.subject, suite.variants[1].model, suite.problems, catalog.untested) == ("new", "m", (), ())


def test_a_profile_adds_a_scorecard_that_counts_for_nothing():
    scorecard = load(GUIDE, profile="generic").suites[0].cases[0].assertions[-1]
    assert (scorecard.type, scorecard.weight) == ("scorecard", 0)


def test_settings_from_text():
    assert read_settings({"pass_threshold": "75%", "model": " "}, str).given() == {"pass_threshold": 0.75}
    with pytest.raises(InputError, match=r"JOBS: .*\nTIMEOUT: "):
        read_settings({"jobs": "0", "timeout": "soon"}, str.upper)


@pytest.mark.parametrize("broken", ["", "a: [\n"])
def test_a_skill_loads_as_an_agent_would_load_it(here, broken):
    head = f"---\nname: x\ndescription: Use when: asked\nallowed-tools: Read Bash(a b:*)\n{broken}---\n"
    skill = read_skill(write(here, {"guide/SKILL.md": head}) / "guide")
    assert (skill.name, skill.description, skill.allowed_tools) == (
        "guide",
        "Use when: asked",
        ("Read", "Bash(a b:*)"),
    )
