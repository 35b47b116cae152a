import random

import numpy as np
import pytest

from benchmarks.simulate_history import Scenario, observe
from skill_eval.analysis.change_points import Scan, Series
from skill_eval.analysis.history import count_flaky
from skill_eval.analysis.significance import p_value
from skill_eval.analysis.statistics import Samples
from skill_eval.reports.history import describe_drop, headline
from tests.support.history import BAD, GOOD, reusing, series, sha, suite_run, trends_of


def only_drop(runs):
    (trend,) = trends_of(runs)
    (drop,) = trend.drops
    return drop, describe_drop(trend, drop), headline([trend])


def test_a_drop_is_named_by_its_first_commit():
    drop, sentence, answer = only_drop(series(*[GOOD] * 17, *[BAD] * 13))
    assert (drop.last_good, drop.first_bad, drop.last_bad) == (16, 17, 29)
    assert answer == "guide dropped at 0018abc: 100% → 25%"
    assert "The skill changed there" in sentence
    assert sentence.endswith("It has not recovered.")


@pytest.mark.parametrize(
    "outcomes",
    [
        [GOOD] * 30,
        [BAD] * 15 + [GOOD] * 15,
        [GOOD] * 29 + ["+++++++-"],
        ["+-+-+-+-", "-+-+-+-+"] * 15,
        [GOOD] * 15 + ["EEEEEEEE"] * 15,
        ["++++----"] * 15 + ["EEEE----"] * 15,
    ],
    ids=["steady", "a rise", "one failure", "noise", "errors", "errors in the cases that pass"],
)
def test_no_drop_is_made_up(outcomes):
    assert trends_of(series(*outcomes))[0].drops == ()


def test_an_error_is_a_gap_that_widens_the_range():
    runs = series(*[GOOD] * 9, "EEEEEEEE", *[BAD] * 9, "++-----E")
    assert [point.rate for point in trends_of(runs)[0].points[8:]] == [100, None, *[25] * 9, None]
    assert only_drop(runs)[2] == "guide dropped in 0009abc..0011abc: 100% → 25%"


def test_running_a_skipped_commit_later_narrows_the_range():
    runs = series(*[GOOD] * 9) + series(*[BAD] * 9, start=10)
    assert "Run the others to narrow it" in only_drop(runs)[1]
    late = suite_run(9, BAD, started_at="2027-01-01T00:00:00+00:00")
    assert "at 0010abc" in only_drop([*runs, late])[2]


def test_noise_leaves_a_range_of_commits_in_doubt():
    runs = series(*[GOOD, "+++++++-"] * 7, "+++++---", *[BAD, "+++-----"] * 7)
    drop, sentence, _ = only_drop(runs)
    assert (drop.after_run, drop.until_run) == (13, 15)
    assert "anywhere in 0014abc..0016abc" in sentence


def test_a_short_drop_in_a_long_history_is_found_with_its_recovery():
    drop, sentence, answer = only_drop(series(*[GOOD] * 200, BAD, BAD, *[GOOD] * 200))
    assert (drop.first_bad, drop.last_bad, drop.recovered) == (200, 201, 202)
    assert sentence.endswith("It recovered at 0203abc.")
    assert answer == "No drop remains in guide: 1 drop recovered"


def test_a_partial_recovery_is_none():
    assert only_drop(series(*[GOOD] * 10, *["--------"] * 10, *["+++++---"] * 10))[0].is_open


def test_a_revert_recovers_with_reused_trials_until_it_is_taken_back():
    runs = series(*[GOOD] * 5, *[BAD] * 5)
    runs.append(reusing(runs[4], 10))
    assert only_drop(runs)[0].recovered == 10
    assert only_drop([*runs, reusing(runs[9], 11)])[0].is_open


def test_a_reused_trial_counts_once():
    good, bad = suite_run(0, "++++"), suite_run(15, "----")
    runs = [good, *(reusing(good, n) for n in range(1, 15)), bad, *(reusing(bad, n) for n in range(16, 30))]
    assert sum(trends_of(runs)[0].new_trials) == 8
    drop, sentence, answer = only_drop(runs)
    assert drop.p_value is None
    assert "at 0016abc, where the skill changed, but there are too few trials" in sentence
    assert "dropped" not in answer


def test_a_reused_trial_has_the_grade_that_it_got_last():
    runs = series(*[GOOD] * 20, "--------")
    corrected = reusing(runs[-1], 21)
    corrected["scores"] = " ".join(trial[:16] + "640101" for trial in corrected["scores"].split())
    assert trends_of(runs)[0].drops
    assert not trends_of([*runs, corrected])[0].drops


@pytest.mark.parametrize(("field", "change"), [("model", "model"), ("judge", "judge"), ("agent", "agent")])
def test_runs_with_another_model_are_marked_and_not_compared(field, change):
    (trend,) = trends_of(series(*[GOOD] * 15) + series(*[BAD] * 15, start=15, **{field: "other"}))
    assert {index: point.changes for index, point in enumerate(trend.points) if point.changes} == {
        15: (change,)
    }
    assert trend.drops == ()


def test_two_models_that_take_turns_are_each_tested():
    runs = [suite_run(n, BAD if n % 2 and n > 14 else GOOD, model=str(n % 2)) for n in range(31)]
    drop, _, _ = only_drop(runs)
    assert (drop.last_good, drop.first_bad, drop.is_open) == (13, 15, True)


@pytest.mark.parametrize("field", ["cases_digest", "version_digest"])
def test_a_fall_where_more_than_the_skill_changed_is_not_blamed_on_it(field):
    _, sentence, answer = only_drop(series(*[GOOD] * 15) + series(*[BAD] * 15, start=15, **{field: "new"}))
    assert "not put down to the skill" in sentence
    assert "dropped" not in answer


def test_harder_new_cases_are_no_drop_and_hide_none():
    runs = series(*[GOOD] * 10) + series(GOOD + "----", start=10, cases_digest="more")
    assert trends_of(runs)[0].drops == ()
    drop, _, _ = only_drop(runs + series(*[BAD + "----"] * 5, start=11, cases_digest="more"))
    assert (drop.first_bad, drop.changes) == (11, ())


def test_a_drop_under_a_former_model_is_not_said_to_last():
    drop, _, answer = only_drop(series(*[GOOD] * 9, *[BAD] * 9) + series(GOOD, start=18, model="new"))
    assert (drop.recovered, drop.is_open) == (None, False)
    assert "dropped" not in answer


def test_a_drop_with_the_same_skill_says_so():
    assert "The skill did not change" in only_drop(series(*[GOOD] * 9, *[BAD] * 9, skill_digest="same"))[1]


def test_an_edit_that_was_run_first_is_named_by_its_commit_once_it_has_one():
    edit = suite_run(9, "--------", commit=sha(8), dirty=True)
    runs = [*series(*[GOOD] * 9), edit]
    assert "with uncommitted changes to 0009abc" in only_drop(runs)[2]
    assert "at 0010abc" in only_drop([*runs, reusing(edit, 9)])[2]


@pytest.mark.parametrize("partial", ["filtered", "budget", "interrupted", "path"])
def test_a_partial_run_is_neither_plotted_nor_tested(partial):
    (trend,) = trends_of(series(*[GOOD] * 15) + series(*["----"] * 15, start=15, partial=partial))
    assert (trend.drops, trend.points[-1].rate, trend.latest) == ((), None, trend.points[14])


def test_a_file_that_holds_every_case_is_a_whole_run():
    assert [point.rate for point in trends_of(series(GOOD, BAD, partial="path"))[0].points] == [100, 25]


def test_the_skills_of_a_library_share_one_error_rate():
    runs = series("+++++++", "-------")
    others = [run for number in range(49) for run in series(GOOD, GOOD, suite=f"other-{number}")]
    assert trends_of(runs)[0].drops[0].p_value == pytest.approx(2 / 2**7, rel=0.6)
    assert trends_of(runs + others)[0].drops[0].p_value is None


@pytest.mark.parametrize(("rate", "fall", "after"), [(0.6, 0.3, 10), (0.97, 0.3, 2), (0.9, 0.5, 1)])
def test_the_tail_is_close_to_the_exact_permutation_tests(rate, fall, after, monkeypatch):
    monkeypatch.setattr(Scan, "_dispersion", lambda *arguments: (1, 0))
    generator, runs, cases = random.Random(3), 20, 12
    chances = [rate - fall * (run >= runs - after) for run in range(runs)]
    scores = np.array([[generator.random() < chance for _ in range(cases)] for chance in chances], float)
    exact = p_value([Samples(tuple(case[-after:]), tuple(case[:-after])) for case in scores.T])
    whole = Series(np.full(runs, cases), np.tile(range(cases), runs), scores.ravel(), np.ones(runs * cases))
    assert exact < 0.05
    assert exact / 2 < Scan(whole).p_value(runs - after, runs) < exact * 10


@pytest.mark.slow
def test_noisy_histories_raise_few_alarms_and_a_planted_drop_is_found():
    assert sum(observe(Scenario(), str(seed)).false_alarm for seed in range(100)) <= 2
    assert all(observe(Scenario(fall=0.3), str(seed)).found for seed in range(20))


def test_a_case_is_flaky_if_it_keeps_flipping_but_not_if_it_broke_and_was_fixed():
    runs = series("+++", "--+", "+++", "-++", "+++")
    assert count_flaky(runs, runs[0]) == {bytes(4): (3, 5)}
    assert count_flaky(runs, runs[0] | {"model": "other"}) == {}


def test_one_version_that_passes_and_fails_a_case_makes_it_flaky():
    runs = series("++", "+-", skill_digest="same")
    assert count_flaky([*runs, reusing(runs[1], 2)], runs[0]) == {(1).to_bytes(4): (1, 2)}
