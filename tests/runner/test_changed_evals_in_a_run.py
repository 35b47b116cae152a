"""Changed evals and what was not tested, through whole runs."""

import json
import shutil

import pytest

import skill_eval
from skill_eval.errors import InputError
from skill_eval.models.trial import Trial
from skill_eval.reports import eval_changes
from tests.support import play, skill_md, write
from tests.support.github import commit
from tests.support.labels import make_label, write_label
from tests.support.runs import ECHO, make_skill, run

COMPARE = ECHO | {"base_ref": "main", "trials": 1}
FLAGS = ("--agent", "command", "--agent-command", "echo hello", "--base-ref", "main", "--trials", "1")
PROTECT = "--fail-on-weakened-evals"


@pytest.fixture
def weakened(here):
    make_skill(here, {"one": {}, "two": {"prompt": "Again"}, "hard": {"prompt": "Hard"}})
    commit(here)
    (here / "guide/evals/hard.yaml").unlink()


def stored(here, out=".skill-eval"):
    return json.loads((here / out / "results.json").read_bytes())


def test_a_removal_is_reported_and_fails_only_with_the_setting(weakened):
    results = run(**COMPARE)
    assert results.status == "passed"
    assert eval_changes.summarise(results, "this PR") == (
        "Evals changed by this PR: 1 case removed. Not tested: triggering."
    )
    (suite,) = run(**COMPARE, fail_on_weakened_evals=True).suites
    assert (suite.status, suite.pass_rate) == ("failed", 100)
    assert "The evals were weakened" in suite.headline


def test_a_deleted_suite_fails_a_run_whose_suites_all_pass(here):
    make_skill(here, {"one": {}})
    make_skill(here, {"own": {"prompt": "Own"}}, name="other")
    commit(here)
    shutil.rmtree(here / "other/evals")
    results = run(".", **COMPARE, fail_on_weakened_evals=True)
    assert (results.status, [suite.status for suite in results.suites]) == ("failed", ["passed"])
    with pytest.raises(AssertionError, match="other: suite removed"):
        results.assert_passed()
    assert "<failure" in (here / ".skill-eval/junit.xml").read_text("utf-8")
    shutil.rmtree(here / "guide/evals")
    with pytest.raises(InputError, match=r"(?s)every case was removed.*other: suite removed"):
        run(".", **COMPARE)


def test_a_base_that_does_not_load_is_inconclusive_and_not_a_failure(here):
    commit(write(make_skill(here, {"one": {}}), {"evals/one.yaml": "prompt: [unclosed"}).parent)
    make_skill(here, {"one": {}})
    assert run(**COMPARE, fail_on_weakened_evals=True).status == "inconclusive"


def test_the_flag_needs_a_base_and_the_file_does_not(here, weakened):
    with pytest.raises(InputError, match="Give --base-ref too"):
        run(**ECHO, fail_on_weakened_evals=True)
    write(here, {"eval-config.yaml": "fail-on-weakened-evals: true"})
    results = run(**ECHO)
    assert (results.status, results.eval_changes) == ("passed", None)


def test_a_change_cannot_pass_by_asking_for_a_dry_run(here, weakened, cli):
    write(here, {"eval-config.yaml": "dry-run: true"})
    done = cli("run", *FLAGS, PROTECT)
    assert (done.returncode, "dry-run weakened" in done.stdout) == (1, True)


def test_the_changes_outlast_shards_merge_report_and_regrade(here, weakened, cli):
    run(**COMPARE, shard="1/2", out="one")
    run(**COMPARE, shard="2/2", out="two", fail_on_weakened_evals=True)
    assert cli("merge", "one", "two").returncode == 1
    changes = stored(here)["eval_changes"]
    assert [(each["case"], each["action"]) for each in changes["changes"]] == [("hard", "removed")]
    shutil.rmtree(here / ".git")
    for command in ("report", "regrade"):
        assert cli(command, ".skill-eval").returncode == 1
        assert stored(here)["eval_changes"] == changes


def test_regrade_reports_the_evals_that_it_grades_by(here, weakened, cli):
    run(**COMPARE)
    write(here, {"eval-config.yaml": "pass-threshold: 0"})
    cli("regrade", ".skill-eval")
    assert "guide: pass-threshold weakened: 0.8 → 0" in eval_changes.list_changes(
        skill_eval.read().eval_changes
    )


def test_a_label_that_claims_to_agree_with_the_judge_is_weighed_by_what_it_does(here, serve):
    serve(play("unused"))
    make_skill(here, {"one": {"criteria": ["Says farewell"]}})
    commit(here)
    assert run(**COMPARE).status == "failed"
    (file,) = (here / ".skill-eval").glob("trials/*/*/*.json")
    attempt = Trial.model_validate_json(file.read_bytes()).attempt_id
    label = make_label(attempt=attempt, criterion={"text": "Says farewell"}, judge={"verdict": "pass"})
    write_label(here / "guide/evals", label)
    results = run(**COMPARE, fail_on_weakened_evals=True)
    assert (results.pass_rate, results.status) == (100, "failed")


def test_a_new_description_under_forced_activation_is_not_tested(here):
    make_skill(here, {"one": {}})
    commit(here)
    write(
        here,
        {"guide/SKILL.md": skill_md().replace("questions", "flatbread"), "new/SKILL.md": skill_md("new")},
    )
    results = run(".", **COMPARE, activation="forced", siblings=True)
    assert eval_changes.name_not_tested(results) == (
        "Not tested: triggering, although the description changed; whether a sibling takes the prompts; "
        "new (changed, with no evals)."
    )
    assert "--activation natural" in eval_changes.explain_not_tested(results)[0]


def test_what_a_filter_leaves_out_is_not_tested(here):
    make_skill(here, {"one": {}, "two": {}})
    make_skill(here, {"own": {}}, name="other")
    commit(here)
    write(here, {"other/SKILL.md": skill_md("other", "Edited.")})
    assert eval_changes.summarise(run(".", **COMPARE, case="one")) == (
        "Evals changed by this branch: none. "
        "Not tested: triggering; 1 case not selected; other (changed, and not run)."
    )


def test_only_a_case_that_expects_the_skill_tests_its_triggering(here, serve):
    serve(play("hello"))
    make_skill(here, {"yes": {}, "no": {"expect_skill": False}})
    assert run().not_tested == ()
    assert ("triggering", "not-expected") in [(gap.what, gap.reason) for gap in run(case="no").not_tested]
