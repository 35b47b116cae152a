"""Not triggered means that the model was offered the skill and did not choose it."""

import json
import os
from pathlib import Path

import pytest

from skill_eval.authoring.validation import validate
from skill_eval.testing import Use
from tests.support import load_skill, play, skill_md, write
from tests.support.runs import agent_requests, judge_requests, make_skill, only_trial, run, trials

NEGATIVE = {"expect_skill": False, "checks": []}
CROWDED = {"siblings": True, "model": "claude-haiku-4-5"}
REFUSED = "State: !`python3 -c 'print(7)'`"
FAILING = "State: !`git status --short`"


def make_crowded(here, case):
    for number in range(12):
        text = f"---\nname: aide-{number}\ndescription: {'Use for chores and the like. ' * 30}\n---\nHelp."
        write(here, {f"skills/aide-{number}/SKILL.md": text})
    skill = make_skill(here / "skills", {"a": case})
    return write(
        skill, {"SKILL.md": f"---\nname: guide\ndescription: {'Use for greetings. ' * 50}\n---\nGreet."}
    )


@pytest.mark.parametrize("case", [{"criteria": ["Says hello"]}, NEGATIVE, {"expect_skill": "any"}])
def test_a_miss_of_a_skill_that_was_listed_by_name_only_is_an_error(here, serve, case):
    model = serve(play("hello"))
    results = run(make_crowded(here, case), **CROWDED)
    assert "Use for greetings" not in model.requests[0].text
    assert "no description, because its list of skills was full" in only_trial(results).error
    assert results.suites[0].pass_rate is None
    assert not judge_requests(model)


def test_a_load_by_the_name_alone_is_scored_and_the_cut_is_reported(here, serve):
    serve(play(load_skill(), "hello"))
    trial = only_trial(run(make_crowded(here, {}), **CROWDED))
    assert trial.status == "passed"
    assert "listed by name only" in trial.notes[0]


def test_a_description_that_is_cut_short_is_still_an_offer(here, serve):
    serve(play("hello"))
    skill = make_skill(here, {"a": {}})
    write(skill, {"SKILL.md": f"---\nname: guide\ndescription: {'long ' * 400}\n---\nGreet."})
    trial = only_trial(run())
    assert trial.wrong_trigger
    assert "cut the description of guide short" in trial.notes[0]


@pytest.mark.parametrize("case", [{}, NEGATIVE])
def test_a_prompt_that_gets_no_listing_is_an_error(here, serve, case):
    serve(play("hello"))
    make_skill(here, {"a": case | {"prompt": "/srv/app/main.tf is broken"}})
    assert 'a prompt that starts with "/"' in only_trial(run()).error


def test_a_skill_for_certain_paths_is_offered_once_one_is_touched(here, serve):
    model = serve(play(Use("Read", {"file_path": "main.tf"}), load_skill(), "hello"))
    make_skill(here, {"a": {"files": {"main.tf": "x"}}}, frontmatter="paths:\n  - '*.tf'\n", body="THE-BODY")
    assert only_trial(run()).status == "passed"
    model.script = play("hello")
    assert 'fits its "paths"' in only_trial(run(no_cache=True)).error
    assert only_trial(run(activation="forced")).status == "passed"
    assert "THE-BODY" in model.requests[-1].text


@pytest.mark.parametrize("activation", ["natural", "forced"])
@pytest.mark.parametrize(
    ("body", "advice"), [(REFUSED, 'Grant "Bash(python3:*)"'), (FAILING, "not a git repository")]
)
def test_a_load_that_fails_is_an_error_with_its_cause(here, serve, activation, body, advice):
    serve(play(load_skill(), "hello"))
    make_skill(here, {"a": {}}, body=body)
    trial = only_trial(run(activation=activation))
    assert (trial.status, trial.cause) == ("error", "task")
    assert advice in trial.error


@pytest.mark.parametrize(("expected", "status"), [(False, "failed"), (True, "passed")])
def test_a_load_that_fails_was_still_the_agents_choice(here, serve, expected, status):
    serve(play(load_skill(), "hello"))
    make_skill(here, {"a": {"expect_skill": expected, "checks": []}}, body=FAILING)
    trial = only_trial(run())
    assert (trial.triggered, trial.status) == (True, status)


@pytest.mark.parametrize(
    ("body", "case", "warning"),
    [
        (REFUSED, {}, 'is not granted in a, so the skill will not load. Add "Bash(python3:*)"'),
        (REFUSED, {"allowed_tools": "Bash(python3:*)"}, None),
        ("```!\nno-such-program x\n```", {"allowed_tools": "Bash"}, "needs no-such-program"),
        (FAILING, {}, "needs a git repository"),
        (FAILING, {"setup": "git init"}, None),
        ("Never write `#REF!` or `x`. Today: !`date`", {}, None),
        (
            "Read `../shared/gone.md`, and import from `../utils.js`.",
            {},
            '"../shared/gone.md" does not exist',
        ),
        ("Read ${CLAUDE_PLUGIN_ROOT}/x.md", {}, "is not filled in outside a plugin"),
    ],
)
def test_validate_foresees_a_load_that_would_fail(here, body, case, warning):
    make_skill(here, {"a": case}, body=body)
    problems = validate([Path("guide")], os.environ).problems
    found = [problem.message for problem in problems if problem.source.file.name == "SKILL.md"]
    assert len(found) == (warning is not None)
    assert all(warning in message for message in found)


def test_a_built_in_namesake_is_kept_out_of_the_baseline(here, serve):
    model = serve(play(load_skill("simplify"), "hello"))
    make_skill(here, {"a": {}, "b": {"prompt": "/simplify this"}}, name="simplify")
    results = run("simplify", baseline=True, trials=1)
    assert [trial.status for trial in trials(results)] == ["passed"] * 4
    assert sum("Launching skill" in request.text for request in agent_requests(model)) == 2
    assert sum("simplify" in request.skills for request in agent_requests(model) if not request.step) == 2


def test_a_built_in_namesake_is_not_the_plugins_skill(here, serve):
    serve(play(load_skill("simplify"), "hello"))
    write(here, {".claude-plugin/plugin.json": json.dumps({"name": "infra"})})
    trial = only_trial(run(make_skill(here / "skills", {"a": {}}, name="simplify")))
    assert (trial.triggered, trial.taken_by) == (False, "simplify (built-in)")


def test_a_copy_in_the_fixture_is_not_the_skill(here, serve):
    serve(play(Use("Read", {"file_path": "skills/guide/SKILL.md"}), "hello"))
    make_skill(here, {"a": {"files": {"skills/guide/SKILL.md": skill_md()}}})
    assert only_trial(run()).triggered is False


def test_the_name_in_the_frontmatter_loads_it_too(here, serve):
    serve(play(load_skill("other-name"), "hello"))
    write(make_skill(here, {"a": {}}), {"SKILL.md": skill_md("other-name")})
    assert only_trial(run()).triggered
