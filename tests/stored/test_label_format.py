"""A label that a version wrote opens in every later one. The file is never regenerated."""

import shutil
from pathlib import Path

from skill_eval.judge.labels import find_labels


def test_a_label_of_format_1_opens_whole(here):
    shutil.copytree(Path(__file__).with_name("label-1"), here / "evals/labels")
    found = find_labels([here])
    [label] = found.by_path.values()
    assert not found.problems
    assert (label.passed, label.criterion.text, label.judge.verdict) == (True, "Says hello", "fail")
    assert label.judge_input.contains_quote("Hello there, friend")
