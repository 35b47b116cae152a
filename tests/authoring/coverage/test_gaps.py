"""The gaps that `init --generate` reads from coverage.json."""

import pytest

from skill_eval.authoring.coverage.gaps import locate_skill, read_gaps
from skill_eval.models.coverage import Coverage, FileCoverage, Rule, RuleObservation
from tests.support import skill_md, write

SEEN = (RuleObservation(case="a", index=0, followed=True),)


def rule(quote, **fields):
    return Rule(text=quote, quote=quote, line=5, last_line=5, **fields)


@pytest.fixture
def out(here):
    body = "Greet first. Sign last. Be brief. Use tabs."
    write(
        here, {"guide/SKILL.md": skill_md(body=body), "guide/a.md": "", "other/SKILL.md": skill_md(body=body)}
    )
    coverage = Coverage(
        skill=locate_skill(here / "guide", here / "out"),
        suite="guide",
        files=[FileCoverage(path=path, status="never", opened_in=0) for path in ("a.md", "deleted.md")],
        rules=[
            rule("Greet first.", status="not-exercised", tested=False),
            rule("Deleted since.", status="not-exercised", tested=False),
            rule("Sign last.", status="followed", observations=SEEN, tested=False),
            rule("Be brief.", status="followed", observations=SEEN, tested=True),
            rule("Use tabs.", status="unknown"),
        ],
    )
    return write(here / "out", {"coverage.json": coverage.model_dump_json()})


def test_gaps_are_what_is_known_to_be_untested_and_is_still_in_the_skill(here, out):
    gaps = read_gaps(here / "guide", out)
    assert [each.quote for each in gaps.unexercised_rules] == ["Greet first."]
    assert [each.quote for each in gaps.unchecked_rules] == ["Sign last."]
    assert gaps.unopened_files == ("a.md",)


def test_another_skills_coverage_gives_no_gaps(here, out):
    assert not read_gaps(here / "other", out)


@pytest.mark.parametrize("content", ["", '{"meta": {"format": 3}, "files": {}}'])
def test_a_file_of_another_program_gives_no_gaps(here, out, content):
    write(out, {"coverage.json": content})
    assert not read_gaps(here / "guide", out)
