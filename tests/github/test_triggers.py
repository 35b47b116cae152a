"""Triggering in the action: `triggers-only`, and the checks that an ordinary run gets."""

import json
from pathlib import Path

import pytest

from tests.support import write
from tests.support.github import commit, git, merge_for_pull_request, pull_request, shallow_checkout
from tests.support.library import CHOOSER, MAPS, TAXES, THIEF, chooser, skill  # noqa: F401

FORCED = {"activation": "forced", "changed_only": "true"}
VAGUE = skill("maps", "Helps")


@pytest.fixture
def step(here, action, tmp_path_factory):
    """`step(files)` runs the action on a pull request that writes them over a library."""

    def run(files, base=MAPS | TAXES, **inputs):
        origin = tmp_path_factory.mktemp("origin")
        start = commit(write(origin, base))
        git(origin, "checkout", "-q", "-b", "topic")
        head = commit(write(origin, files))
        merge_for_pull_request(origin)
        shallow_checkout(origin, "refs/pull/7/merge", here)
        event = pull_request(head_sha=head, base_sha=start)
        return action(event=event, skill_path="skills", **CHOOSER, **inputs)

    return run


def statuses(done):
    results = json.loads(Path(done.outputs["results-path"]).read_text("utf-8"))
    return {suite["name"]: suite["status"] for suite in results["suites"]}


@pytest.mark.slow
def test_changed_only_catches_a_new_skill_that_steals_from_an_untouched_one(step):
    done = step(THIEF, triggers_only="true", changed_only="true", base_ref="auto")

    assert (done.exit_code, statuses(done)) == (1, {"maps": "failed", "taxes": "passed"})
    assert "This PR makes maps worse: 100% → 0%; hiking takes its prompts · skills (triggers)" in done.summary


@pytest.mark.slow
def test_changed_only_keeps_the_library_when_only_a_case_changed(step):
    case = skill("maps", "Draws route maps", "New route maps for hikers")
    done = step(case, base=MAPS | TAXES | THIEF, triggers_only="true", changed_only="true")

    assert statuses(done) == {"maps": "failed"}
    assert "went to hiking" in done.summary


@pytest.mark.slow
def test_a_worse_description_fails_a_suite_that_forces_activation(step):
    done = step(VAGUE, **FORCED)

    assert (done.exit_code, statuses(done)) == (1, {"maps": "passed", "maps (triggers)": "failed"})
    assert (done.outputs["pass-rate"], done.outputs["total"]) == ("100.0", "2")
    assert "Not tested: triggering" not in done.summary
    assert "--case maps/1" in done.log


@pytest.mark.slow
def test_a_description_that_triggers_no_worse_passes_however_low_its_recall(step):
    done = step(skill("maps", "Assists"), base=MAPS | VAGUE, **FORCED, trials=1, pass_threshold=1)

    assert (done.exit_code, statuses(done)) == (0, {"maps": "passed", "maps (triggers)": "passed"})


@pytest.mark.slow
def test_a_new_skill_with_no_evals_is_checked_against_the_nearest_skills(step):
    others = {}
    for number in range(7):
        others |= skill(f"a{number}", "Bakes bread", "Bakes my bread")
    done = step(THIEF, base=others | MAPS, **FORCED)

    found = statuses(done)
    assert (done.exit_code, len(found), found["maps (triggers)"]) == (1, 5, "failed")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "inputs"),
    [(skill("maps", "Draws route maps", body="Other words."), {}), (VAGUE, {"compare_triggers": "false"})],
)
def test_without_a_check_the_comment_says_that_triggering_is_not_tested(step, files, inputs):
    done = step(files, **FORCED, **inputs)

    assert (done.exit_code, statuses(done)) == (0, {"maps": "passed"})
    assert "Not tested: triggering" in done.summary
    assert "skill-eval triggers" in done.summary


@pytest.mark.slow
def test_a_suite_that_compares_natural_trials_already_gets_no_check(step):
    assert statuses(step(VAGUE, changed_only="true", base_ref="auto")) == {"maps": "failed"}


def test_a_new_skill_beside_prompts_that_leave_no_choice_is_not_run(step):
    done = step(THIEF, base=skill("maps", "Draws route maps", "/maps Rome"), **FORCED)

    assert (done.exit_code, done.outputs["status"]) == (0, "not-run")


@pytest.mark.slow
def test_a_check_that_cannot_run_does_not_stop_the_run(step):
    needy = skill(
        "maps", "Draws route maps", {"prompt": "Maps", "setup": "true", "requires": "no-such-program"}
    )
    done = step(skill("hiking", "Route maps for hikers", "Hikers route"), base=needy, **FORCED)

    assert (done.exit_code, statuses(done)) == (0, {"hiking": "passed"})
    assert "maps (triggers) was not run" in done.log
