from pathlib import Path

from tests.support.history import recorded, trends_of


def test_records_of_format_1_open_and_show_their_drop():
    (trend,) = trends_of(recorded(Path(__file__).parent / "history-1"))
    (drop,) = trend.drops
    assert trend.new_trials == (18, 18)
    assert (drop.before, drop.after, drop.skipped_commits) == (100, 38.9, False)
    assert trend.points[drop.first_bad].run["commit"].startswith("6b3c10a")
