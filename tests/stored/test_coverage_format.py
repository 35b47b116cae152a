"""A coverage.json that a version wrote opens in every later one. The file is never regenerated."""

import shutil
from pathlib import Path

from skill_eval.authoring.coverage.gaps import read_gaps
from skill_eval.runner.store import Store
from tests.support import ROOT


def test_coverage_of_format_1_gives_its_gaps_and_may_be_replaced(here):
    out = shutil.copytree(Path(__file__).with_name("coverage-1"), here / "out")
    skill = shutil.copytree(ROOT / "examples/release-notes", here / "release-notes")
    gaps = read_gaps(skill, out)
    assert [rule.line for rule in (*gaps.unexercised_rules, *gaps.unchecked_rules)] == [18, 9, 14]
    assert gaps.unopened_files == ("references/security.md",)
    Store(out).check_room_for_files("coverage.json")
