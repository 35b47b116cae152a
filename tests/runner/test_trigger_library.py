"""What `triggers-only` installs, sends, reuses and compares."""

import json
import shutil
from pathlib import Path

import pytest

import skill_eval
from skill_eval import InputError, runner
from tests.support import write
from tests.support.github import commit
from tests.support.library import CHOOSER, MAPS, TAXES, THIEF, chooser, skill  # noqa: F401
from tests.support.runs import run, trials


def triggers(path="skills", **settings):
    return run(path, triggers_only=True, **CHOOSER, **settings)


def routing(results):
    return {each.name: each for each in results.routing.skills}


def test_routing_names_the_taker_and_lists_skills_with_no_evals(here):
    write(here, MAPS | TAXES | THIEF)

    triggers()

    stored = json.loads(Path(".skill-eval/results.json").read_text("utf-8"))["routing"]["skills"]
    found = [(each["name"], each["recall"], each["taken_by"]) for each in stored]
    assert found == [("maps", 0, {"hiking": 2}), ("taxes", 100, {}), ("hiking", None, {})]


def test_one_skill_is_tested_among_its_neighbours_with_the_same_trials(here):
    write(here, MAPS | TAXES | THIEF)
    triggers()

    results = triggers("skills/maps")

    assert routing(results)["maps"].taken_by == {"hiking": 2}
    assert (results.totals.trials, results.totals.reused) == (2, 2)


def test_skills_in_different_folders_compete(here):
    write(here, MAPS | skill("hiking", "Route maps for hikers", folder="other/deep"))

    assert routing(triggers("."))["maps"].taken_by == {"hiking": 2}


def test_of_two_skills_with_one_name_each_is_tested_and_the_other_is_said_to_be_missing(here):
    write(here, MAPS | skill("maps", "Files income taxes", "My income taxes", folder="other"))

    results = triggers(".")

    assert {name: each.recall for name, each in routing(results).items()} == {
        "skills/maps": 100,
        "other/maps": 100,
    }
    assert "skills/maps is not installed, since another skill is named maps." in results.suites[0].notes


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        (skill("taxes", "Files income taxes", body="Other words."), 2),
        (skill("maps", "Draws route maps", body="Other words."), 2),
        ({"skills/taxes/references/rates.md": "New"}, 2),
        (skill("taxes", "Files all taxes"), 0),
        (skill("taxes", "Files income taxes", frontmatter="when_to_use: Always\n"), 0),
        (skill("new", "Anything"), 0),
    ],
)
def test_reuse_ends_when_any_skill_is_offered_differently_and_only_then(here, change, reused):
    write(here, MAPS | TAXES)
    triggers("skills/maps")
    write(here, change)

    assert triggers("skills/maps").totals.reused == reused


def test_a_full_run_neither_reuses_a_trigger_trial_nor_flips_against_it(here):
    write(here, MAPS | THIEF)
    triggers()

    results = run("skills", **CHOOSER)

    assert (results.status, results.totals.reused) == ("passed", 0)
    assert not any(case.previous_status for case in results.suites[0].cases)
    assert routing(results)["maps"].recall == 100


def test_a_forced_run_has_no_routing(here):
    write(here, MAPS)

    assert run("skills", activation="forced", **CHOOSER).routing is None


def test_a_prompt_that_two_skills_expect_is_no_theft(here):
    write(here, MAPS | skill("hiking", "Route maps for hikers", "draw route maps  for hikers"))

    results = triggers(case=["maps/1", "hiking/1"])

    maps = routing(results)["maps"]
    assert (results.status, maps.taken_by, maps.positives, maps.recall) == ("passed", {}, 0, None)
    assert routing(results)["hiking"].recall == 100


def test_the_same_words_about_other_files_are_another_prompt(here):
    case = {"prompt": "Draw route maps for hikers", "files": {"trail.gpx": "x"}}
    write(here, MAPS | skill("hiking", "Route maps for hikers", case))

    assert routing(triggers(case="maps/1"))["maps"].taken_by == {"hiking": 1}


def test_negative_cases_count_false_triggers_and_no_theft(here):
    negatives = [
        {"prompt": prompt, "expect_skill": False} for prompt in ("My income taxes", "Old route maps")
    ]
    write(here, skill("maps", "Draws route maps", *negatives) | TAXES)

    maps = routing(triggers())["maps"]

    assert (maps.negatives, maps.false_triggers, maps.taken_by, maps.recall) == (2, 1, {}, None)


def test_prompts_that_leave_no_choice_are_named_and_not_sent(here):
    by_hand = skill("deploy", "Ships it", "Ship it", frontmatter="disable-model-invocation: true\n")
    write(here, skill("maps", "Draws route maps", "/maps of Rome", "Draw route maps") | by_hand)

    results = triggers()

    assert (results.status, len(trials(results)), results.not_tested) == ("passed", 1, ())
    assert "slash command leaves the model no choice: maps/1." in results.suites[0].notes[0]
    assert results.notes[0].startswith("Not sent, since the skill has disable-model-invocation")


def test_an_agent_that_hides_its_loads_is_refused(here):
    write(here, MAPS)

    with pytest.raises(InputError, match="the command agent cannot show which skill it loads"):
        run("skills", triggers_only=True, agent="command", agent_command="echo hello")


def test_other_formats_give_their_prompts(here):
    def grader(**fields):
        return (
            "---\ntype: tool_used\ntool: Skill\n"
            + "".join(f"{k}: {v}\n" for k, v in fields.items())
            + "---\n"
        )

    files = skill("maps", "Draws route maps") | skill("taxes", "Files income taxes") | THIEF
    files |= {
        ".claude-plugin/plugin.json": '{"name": "kit"}',
        "evals/draw/prompt.md": "Draw route maps for hikers",
        "evals/draw/graders/loads.md": grader(input_match="maps"),
        "evals/chat/prompt.md": "My income taxes",
        "evals/chat/graders/quiet.md": grader(input_match="maps", max=0, min=0),
        "evals/vague/prompt.md": "Help",
        "evals/vague/graders/loads.md": grader(),
        "skills/taxes/evals/trigger_eval.json": '[{"query": "Pay income taxes", "should_trigger": true}]',
    }
    write(here / "kit", files)

    results = triggers("kit", trials=1)

    maps, taxes = routing(results)["maps"], routing(results)["taxes"]
    assert (maps.taken_by, maps.negatives, maps.false_triggers, taxes.recall) == ({"hiking": 1}, 1, 0, 100)
    assert any(note.endswith("is meant: kit/vague.") for suite in results.suites for note in suite.notes)


def test_each_variant_with_a_skill_gets_the_library(here):
    write(here, MAPS | THIEF | skill("maps", "Draw or print route maps for hikers", folder="next"))

    (suite,) = triggers(variant="wider=next/maps", baseline=True, trials=1).suites

    assert {each.name: each.pass_rate for each in suite.variants} == {"with-skill": 0, "wider": 100}


@pytest.mark.slow
def test_a_new_skill_that_steals_makes_an_untouched_one_worse(here):
    commit(write(here, MAPS | TAXES))
    write(here, THIEF)

    results = triggers(base_ref="main", pass_threshold=0)

    maps = routing(results)["maps"]
    assert (maps.base.recall, maps.base.taken_by, maps.recall, maps.taken_by) == (100, {}, 0, {"hiking": 8})
    verdicts = [(suite.status, suite.comparisons[0].verdict) for suite in results.suites]
    assert verdicts == [("failed", "worse"), ("passed", "unclear")]


@pytest.mark.parametrize("path", ["skills", "skills/maps"])
def test_the_base_has_the_skills_that_were_deleted_since(here, path):
    commit(write(here, MAPS | THIEF))
    shutil.rmtree("skills/hiking")

    results = triggers(path, base_ref="main")

    assert routing(results)["maps"].base.taken_by == {"hiking": 8}
    assert results.suites[0].comparisons[0].verdict == "better"


def test_nothing_is_compared_when_the_model_is_offered_the_same(here):
    commit(write(here, MAPS | THIEF | {".gitignore": "hiking/\n"}))
    write(here, skill("maps", "Draws route maps", body="Other words."))

    results = triggers(base_ref="main")

    assert (results.totals.trials, results.suites[0].comparisons) == (2, ())
    assert "No description has changed since main" in results.suites[0].notes[0]


def test_a_new_skill_is_not_compared(here):
    commit(write(here, MAPS))
    write(here, TAXES)

    results = triggers(base_ref="main", trials=1)

    assert [bool(suite.comparisons) for suite in results.suites] == [True, False]


def test_merge_report_and_regrade_give_the_routing_of_one_run(here):
    write(here, MAPS | TAXES | THIEF)
    whole = triggers()
    for number in (1, 2):
        triggers(shard=f"{number}/2", out=f"shards/{number}")

    merged = runner.merge([Path("shards")], Path("merged")).results
    regraded = runner.regrade(Path("merged"), skill_eval.Settings(), {}).results

    assert whole.routing == merged.routing == regraded.routing == skill_eval.read("merged").routing
    assert (regraded.status, regraded.notes) == ("failed", ())


def test_trials_past_the_budget_are_errors_and_no_misses(here):
    write(here, skill("maps", "Draws route maps", *(f"Draw {n} route maps" for n in range(6))))

    maps = routing(triggers(max_cost=0.025, jobs=1))["maps"]

    assert (maps.recall, maps.none, maps.errors + maps.loaded) == (100, 0, 6)
    assert maps.errors >= 3


def test_a_settings_file_does_not_make_it_replace_a_full_runs_export(here):
    write(here, MAPS | {"skills/maps/evals/eval-config.yaml": "export: report"})

    triggers()

    assert not list(here.rglob("REPORT.md"))
