"""Which cases `improve` uses."""

import json
import os
from pathlib import Path

import pytest

from skill_eval.authoring.improve.target import load_target
from skill_eval.errors import InputError
from skill_eval.runner.experiment import Batch, plan_batch
from skill_eval.settings import Settings
from tests.support import skill_md, write
from tests.support.runs import make_skill


def load(path="guide", part="description"):
    return load_target(Path(path), part, Settings(), os.environ)


def kinds(target):
    return {case.id: case.kind for case in target.cases}


def plan(target, scratch):
    batch = Batch({"candidate": skill_md(body="New").replace("Use for", "Now for")}, list(kinds(target)))
    return plan_batch(target.suite, batch, os.environ, scratch).trials


def test_a_description_meets_its_siblings_prompts_with_no_judge_and_no_forcing(here, tmp_path_factory):
    own = {
        "forced": {"prompt": "One", "activation": "forced", "criteria": ["Is kind"]},
        "negative": {"prompt": "Two", "expect_skill": False},
        "by-name": {"prompt": "/guide three"},
        "shared": {"prompt": "Four"},
    }
    make_skill(here, own, files={"evals/eval-config.yaml": "activation: forced\n"})
    theirs = {
        "a": {"prompt": "Five"},
        "b": {"prompt": "four!"},
        "c": {"prompt": "Six", "expect_skill": False},
    }
    make_skill(here, theirs, name="other", files={"evals/broken.yaml": "critera: a"})

    target = load()

    assert kinds(target) == {"forced": "positive", "negative": "negative", "other/a": "sibling"}
    assert "by-name" in target.notes[0] and "shared" in target.notes[1]
    for planned in plan(target, tmp_path_factory.mktemp("scratch")):
        assert planned.config.triggers_only and not planned.config.forced and not planned.assertions
        assert [skill.name for skill in planned.config.companions] == ["other"]
        assert "Now for" in planned.config.skill.text


def test_a_body_is_measured_by_the_cases_with_assertions(here):
    cases = {
        "graded": {},
        "negative": {"expect_skill": False},
        "trigger": {"checks": [], "expect_skill": True},
    }
    make_skill(here, cases)
    make_skill(here, {"a": {"prompt": "Five"}}, name="other")
    assert kinds(load(part="body")) == {"graded": "positive"}


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("description", {"mine": "positive", "other/theirs": "sibling"}),
        ("body", {"mine": "positive", "nobodys": "positive"}),
    ],
)
def test_cases_of_the_whole_plugin_go_to_the_skill_that_they_name(here, tmp_path_factory, part, expected):
    def case(name, grader):
        return {
            f"evals/{name}/prompt.md": f"Prompt of {name}",
            f"evals/{name}/graders/a.md": f"---\n{grader}\n---\n",
        }

    files = {
        ".claude-plugin/plugin.json": json.dumps({"name": "team"}),
        "skills/guide/SKILL.md": skill_md(),
        "skills/other/SKILL.md": skill_md("other"),
        **case("mine", "type: tool_used\ntool: Skill\ninput_match: guide"),
        **case("theirs", "type: tool_used\ntool: Skill\ninput_match: other"),
        **case("nobodys", "type: regex\npattern: hello"),
    }
    write(here, files)

    target = load("skills/guide", part)

    assert kinds(target) == expected
    for planned in plan(target, tmp_path_factory.mktemp("scratch")):
        assert "Now for" in planned.config.skill.text
        assert ([skill.name for skill in planned.config.companions], planned.config.plugins) == (
            ["other"],
            (),
        )


def test_a_folder_of_several_skills_is_refused(here):
    for name in ("guide", "other"):
        make_skill(here, {"a": {}}, name=name)
    with pytest.raises(InputError, match=r"takes one skill, and there are 2\. Give one of guide and other"):
        load(".")


def test_a_skill_that_the_model_cannot_choose_has_no_description_to_improve(here):
    make_skill(here, {"a": {}}, frontmatter="disable-model-invocation: true\n")
    with pytest.raises(InputError, match="Use --body"):
        load()
