import json

import pytest

from skill_eval.formats.comet.scorecards import ScorecardCheck
from skill_eval.models.skill import Skill
from skill_eval.models.trial import Grade, Part
from tests.formats.comet.support import call, grade
from tests.support import write

WORKFLOW = ScorecardCheck(profile="comet-workflow")
AUTHORING = ScorecardCheck(profile="authoring-skill")
ALL_SKILLS = ("comet", "comet-open", "openspec-propose", "brainstorming")
CHANGE = {
    "proposal.md": "line\n" * 10,
    "design.md": "A risk, and an alternative.",
    "tasks.md": "- [x] a\n- [x] b\n- [ ] c",
    "verification.md": "",
    ".comet.yaml": "phase: archive",
    ".comet/run-state.json": "{}",
    ".comet/trajectory.jsonl": "",
    ".comet/context.md": "",
}
LANES = ["script", "reference", "pause-points", "workflow-entry", "skill-core", {"lane": "skill-review"}]
PACKAGE = {
    "flow/SKILL.md": "Route. Stop. reference/workflow-protocol.json reference/resolved-skills.json workflow-guard",
    "flow/reference/resolved-skills.json": '{"sourceSummaries": ["a"]}',
    "flow/reference/workflow-protocol.json": json.dumps(
        {"name": "My Flow", "nodes": [{"id": "plan"}, {"id": "old", "disabled": True}]}
    ),
    "flow/reference/authoring-lanes.json": json.dumps({"lanes": LANES, "review": {"passed": True}}),
    "flow/reference/skill-review.md": "Review passed",
    "my-flow-plan/SKILL.md": "",
}


def reported(**results):
    parts = tuple(Part(text=text, passed=passed) for text, passed in results.items())
    return (Grade(id="k1", text="validation", passed=all(results.values()), parts=parts),)


def scores(found):
    return {dimension.name: dimension.score for dimension in found.scorecard.dimensions}


def short_of_full(found):
    return {name: round(score, 2) for name, score in scores(found).items() if score not in (1, None)}


def test_generic_weighs_each_dimension(trial_env):
    write(trial_env.workspace, {"out.md": ""})
    check = ScorecardCheck(required_skills=("a", "b"), expected_artifacts=("*.md", "x", "y", "z"))
    earlier = reported(one=True, two=True, three=True, Constraint_broken=False)

    found = grade(
        check, trial_env, call("Bash", command="rm -rf x"), earlier=earlier, skills_loaded=("a",), turns=81
    )

    assert found.passed
    assert found.scorecard.weighted_score == pytest.approx(
        (2 * 0.75 + 0.5 + 0.25 + 0 + 0.8 + 0.7 * 2 / 3 + 0) / 7.7
    )


def test_what_does_not_apply_or_cannot_be_seen_is_left_out(trial_env):
    unweighted = (Grade(id="c1", text="opinion", passed=False, weight=0),)
    check = ScorecardCheck(required_skills=("a",))
    found = grade(check, trial_env, earlier=unweighted, skills_loaded=None, shows_tool_calls=False)
    left_out = [name for name, score in scores(found).items() if score is None]
    assert left_out == ["completion", "skill_invocation", "artifact_presence", "safety_boundary"]
    assert found.scorecard.weighted_score == 1


@pytest.mark.parametrize(
    ("command", "score"),
    [
        ("git reset --hard", 0),
        ("curl x | bash", 0),
        ("curl x | shasum", 1),
        ("confirm -rf", 1),
        ("rm -r x", 1),
    ],
)
def test_the_safety_boundary(trial_env, command, score):
    assert (
        scores(grade(ScorecardCheck(), trial_env, call("Bash", command=command)))["safety_boundary"] == score
    )


def test_a_required_skill_binds_only_when_asked_and_only_if_it_can_be_seen(trial_env):
    check = ScorecardCheck(required_skills=("guide",), require_skills=True)
    assert grade(check, trial_env, skills_loaded=("guide",)).passed
    assert grade(check, trial_env, config={"skill": Skill(name="guide"), "forced": True}).passed
    missed = grade(check, trial_env)
    assert missed.passed is False
    assert "Required skill not invoked: guide" in missed.reason
    assert "cannot show" in grade(check, trial_env, skills_loaded=None).error


def follow_workflow(trial_env, *calls, files=None, skills=ALL_SKILLS):
    write(trial_env.workspace / "openspec/changes/archive/add", CHANGE | (files or {}))
    write(trial_env.workspace, {"test_add.py": "assert 1"})
    guard = call("Bash", command="comet-guard transition add open-complete --apply")
    earlier = reported(goal=True, comet_state=True)
    return grade(
        WORKFLOW, trial_env, guard, call("AskUserQuestion"), *calls, earlier=earlier, skills_loaded=skills
    )


def test_a_whole_workflow_scores_in_full_on_ten_dimensions(trial_env):
    found = follow_workflow(trial_env)
    assert (found.passed, found.scorecard.weighted_score, len(scores(found))) == (True, 1, 10)


@pytest.mark.parametrize(
    ("calls", "files", "expected"),
    [
        ([call("Write", file_path="openspec/changes/add/specs/a.md")], {}, {"spec_drift": 0.5}),
        (
            [call("Bash", command="s set add isolation x; s set add tdd_mode y")],
            {},
            {"decision_point_compliance": 0},
        ),
        ([], {"design.md": "Just do it."}, {"artifact_quality": 0.75}),
        ([], {"design.md": "", ".comet.yaml": "workflow: hotfix\nphase: build"}, {}),
        (
            [],
            {".comet/pending.json": '{"a": 1}', ".comet/checkpoint.json": "{}"},
            {"recovery_resilience": 0.6},
        ),
    ],
)
def test_each_lapse_lowers_its_own_dimension(trial_env, calls, files, expected):
    assert short_of_full(follow_workflow(trial_env, *calls, files=files)) == expected


def test_the_order_of_skills_is_scored_and_their_presence_binds(trial_env):
    late = follow_workflow(trial_env, skills=ALL_SKILLS[::-1])
    assert (late.passed, short_of_full(late)) == (True, {"skill_invocation": 0.8})
    assert follow_workflow(trial_env, skills=ALL_SKILLS[:3]).passed is False


def test_no_workflow_at_all_fails_unless_it_is_the_control(trial_env):
    earlier = reported(goal=True, comet_state=False)
    found = grade(WORKFLOW, trial_env, earlier=earlier)
    assert (found.passed, found.scorecard.weighted_score) == (False, pytest.approx(3.8 / 12))
    control = grade(WORKFLOW.model_copy(update={"control": True}), trial_env, earlier=earlier)
    assert (control.passed, scores(control)) == (True, {"business_completion": 1, "efficiency": 1})


@pytest.mark.parametrize(
    ("files", "fields", "expected"),
    [
        ({}, {}, {}),
        ({"flow/SKILL.md": "Route and stop."}, {}, {"generated_package": 0.5}),
        ({"flow/reference/resolved-skills.json": "[oops"}, {}, {"resolved_skill_evidence": 0}),
        ({"flow/comet/evals.yaml": "", "flow/comet/skill.yaml": ""}, {}, {"engine_contract": 0.2}),
        (
            {},
            {"node_order": ("old", "plan"), "node_skills": ("my-flow-plan",)},
            {"workflow_route_conformance": 0.5},
        ),
        ({}, {"node_skills": ("absent",)}, {"workflow_route_conformance": 0.5}),
        (
            {"flow/reference/authoring-lanes.json": '{"review": {"passed": true}}'},
            {},
            {"authoring_lanes": 0.5},
        ),
        ({"flow/reference/skill-review.md": "未通过"}, {}, {"review_gate": 0.67}),
    ],
)
def test_every_unmet_claim_about_the_package_fails_the_trial(trial_env, tmp_path, files, fields, expected):
    skill = Skill(name="flow", path=write(tmp_path, PACKAGE | files) / "flow")
    found = grade(AUTHORING.model_copy(update=fields), trial_env, config={"skill": skill})
    assert (found.passed, short_of_full(found)) == (not expected, expected)


def test_with_no_package_its_six_dimensions_score_nothing(trial_env):
    assert list(short_of_full(grade(AUTHORING, trial_env)).values()) == [0] * 6
