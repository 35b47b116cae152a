"""Whether a skill is still needed on a model."""

import io

import pytest

from benchmarks import simulate_lift
from skill_eval.analysis import analyse, needs_more_trials
from skill_eval.reports import markdown, targets, terminal
from skill_eval.reports.headline import headline
from skill_eval.reports.names import LOCAL
from tests.analysis.builders import (
    WITH,
    WITHOUT,
    alike,
    attempt,
    case,
    missed_trigger,
    suite,
    trial,
    whole_run,
)

PASSES, FAILS = ["+"] * 10, ["-"] * 10
LOADED = trial(triggered=True, expected_trigger=True)


def row(subject, against=PASSES):
    return {WITH: subject, WITHOUT: against}


def on(target, table, name="guide", record=None, **options):
    return suite(table, name=f"{name}@{target}", run={"target": target, **(record or {})}, **options)


def analysed(*suites):
    return analyse(*whole_run(*suites, targets=tuple(dict.fromkeys(each.target for each, _ in suites))))


def lift(table, **options):
    return analysed(on("new", table, **options)).targets[0].skills[0].lift


@pytest.mark.parametrize(
    ("table", "finding"),
    [
        (alike(4, row(PASSES)), "no-longer-needed"),
        (alike(4, row([LOADED] * 10)), "no-longer-needed"),
        (alike(3, row(PASSES)), "too-few-trials"),
        (alike(4, row(PASSES, FAILS)), "helps"),
        (alike(40, row(PASSES)) | {"rare": row(PASSES, FAILS)}, "helps"),
        (alike(4, row(FAILS)), "hurts"),
        (alike(4, row(FAILS, FAILS)), "fails-either-way"),
        (alike(9, row([missed_trigger()] * 10)), "never-loaded"),
        (alike(9, row([missed_trigger()] * 6 + [LOADED] * 4)), "rarely-loaded"),
        (alike(4, row([missed_trigger()] * 4 + [LOADED] * 6)), "too-few-trials"),
        (alike(4, row(["E"] * 10)), "errors"),
        (alike(20, row(PASSES)) | {"lost": row(PASSES, ["E"] * 10)}, "errors"),
        (alike(9, row(PASSES, ["+"] * 9 + ["E"])), "errors"),
        (alike(9, row(PASSES)) | {"one": row(PASSES, ["+"] * 9 + ["E"])}, "no-longer-needed"),
        (
            alike(9, row(PASSES)) | {"slow": row([trial(attempt=attempt(ending="timeout"))] + ["+"] * 9)},
            "timeouts",
        ),
        (
            alike(9, row([trial(attempt=attempt(model="a"))] * 10, [trial(attempt=attempt(model="b"))] * 10)),
            "not-compared",
        ),
    ],
)
def test_findings(table, finding):
    assert lift(table).finding == finding


def test_a_skill_that_always_fails_is_not_unneeded_under_a_threshold_of_zero():
    assert lift(alike(4, row(FAILS, FAILS)), pass_threshold=0).finding == "fails-either-way"


def test_part_of_a_suite_cannot_show_that_the_skill_is_unneeded():
    table = alike(4, row(PASSES))
    assert lift(table, record={"cases_found": 5}).finding == "no-lift-in-these-cases"
    live = case("live", left_out=(WITHOUT,))
    assert lift(table | {"live": row(PASSES, [])}, cases=[live]).finding == "no-lift-in-these-cases"


@pytest.mark.parametrize("cases", [1, 3, 8])
def test_the_trials_asked_for_are_the_fewest_that_settle_it(cases):
    def with_trials(count):
        return lift(alike(cases, row(["+"] * count, ["+"] * count)))

    needed = with_trials(2).trials_needed
    assert with_trials(needed).finding == "no-longer-needed"
    assert with_trials(needed - 1).finding == "too-few-trials"


@pytest.mark.parametrize(("cases", "done", "goes_on"), [(5, 6, True), (2, 6, False), (20, 3, False)])
def test_auto_goes_on_while_a_small_lift_could_still_be_shown(cases, done, goes_on):
    run, trials = whole_run(on("new", alike(cases, row(["+"] * done, ["+"] * done)), trials="auto"))
    assert bool(needs_more_trials(run, trials, done)) == goes_on


@pytest.mark.slow
def test_a_short_simulation_keeps_the_error_rate_at_the_ceiling():
    needed, unneeded = simulate_lift.ceiling(3, 11, 0.1), simulate_lift.ceiling(3, 11, 0)
    assert simulate_lift.is_sound(needed, simulate_lift.count_findings(needed, runs=200, seed=1))
    always = simulate_lift.count_findings(unneeded, runs=20, seed=1)
    assert always == {"no-longer-needed": 20}
    assert not simulate_lift.is_sound(needed, always)


def test_a_run_with_no_targets_says_nothing_of_them():
    results = analyse(*whole_run(suite(alike(4, row(PASSES)))))
    assert results.targets == ()
    assert [*targets.describe(results), *targets.describe_news(results)] == []


def test_the_headline_counts_skills_and_not_their_suites():
    failing = [on(model, alike(1, row(["-"], ["-"]))) for model in ("old", "new")]
    assert headline(analysed(*failing)) == "guide failed, under the threshold: guide@old and guide@new"
    assert headline(analysed(*failing, on("old", alike(1, row(["+"], ["+"])), "maps"))).startswith(
        "1 of 2 skills failed"
    )


def test_pooling_never_mixes_models():
    def table(model, marks):
        ran = attempt(model=model)
        return alike(2, row([trial(attempt=ran)] * 2, [trial(marks, attempt=ran)] * 2))

    suites = [on("old", table("old", "-"), name) for name in "ab"] + [
        on("new", table("new", "+"), name) for name in "ab"
    ]
    results = analysed(*suites, on("new", table("pinned", "-"), "c"))
    assert [(each.model, each.delta, each.suites, each.left_out_suites) for each in results.comparisons] == [
        ("old", 100, ("a@old", "b@old"), ()),
        ("new", 0, ("a@new", "b@new"), ("c@new",)),
    ]


@pytest.mark.slow
def test_fifty_skills_on_four_models_are_one_table_and_a_few_sentences():
    tables = [alike(4, row(PASSES, FAILS)), alike(4, row(PASSES)), alike(2, row(PASSES))]
    models = ["opus", "sonnet", "haiku", "fable"]
    results = analysed(
        *(on(model, tables[(n + m) % 3], f"skill-{n}") for n in range(50) for m, model in enumerate(models))
    )
    printed = io.StringIO()
    terminal.show(results, None, printed)
    lines = printed.getvalue().splitlines()
    assert sum(line.startswith("skill-") for line in lines) == 50
    assert len(lines) < 70
    assert lines[-1].startswith(
        "Result: passed for all 50 skills on opus, sonnet, haiku and fable. No longer needed"
    )
    assert len(lines[-1]) < 200
    assert markdown.render(results, limit=65_000).count("\n| skill-") == 50
    narrow = targets.table(results, LOCAL, two_lines=True)
    assert narrow.rows[0][:2] == ["skill-0", "100%, helps"]
    assert narrow.rows[1][:3] == ["", "+100 (+75 to +100), 0 tokens", "0 (-8 to +8), 0 tokens"]
