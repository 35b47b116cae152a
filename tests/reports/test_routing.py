"""Who took whose prompts, in the terminal, the comment and the page."""

import io
from pathlib import Path

from skill_eval.analysis import analyse
from skill_eval.models.run import ConfigRecord, SkillRecord
from skill_eval.models.trial import Fault
from skill_eval.reports import markdown, terminal
from tests.analysis.builders import BASE, WITH, attempt, case, suite, trial, whole_run
from tests.reports.samples import HOSTILE


def routed(name, now, before=None):
    """A suite with one case. Each trial is the skill that it loaded, "" for none, or None if not offered."""

    def chose(skill):
        made = attempt(
            skills_loaded=(skill,) if skill else (), listed={name: "name-only" if skill is None else "whole"}
        )
        fault = Fault(message="It was never fully offered.") if skill is None else None
        return trial("", attempt=made, triggered=skill == name, expected_trigger=True, fault=fault)

    row = {WITH: list(map(chose, now))} | ({BASE: list(map(chose, before))} if before else {})
    settings = {"base_ref": "main"} if before else {}
    record, trials = suite({"ask": row}, [case("ask", 0)], name=name, triggers_only=True, **settings)
    cases = (record.cases[0].model_copy(update={"configs": dict.fromkeys(row, ConfigRecord(skill=0))}),)
    return record.model_copy(update={"cases": cases, "skills": (SkillRecord(name=name),)}), trials


def library():
    steady = [routed(f"skill-{n:02}", [f"skill-{n:02}"] * 8, [f"skill-{n:02}"] * 8) for n in range(47)]
    return [
        *steady,
        routed("maps", ["hiking"] * 6 + ["simplify", ""], ["maps"] * 8),
        routed("routes", ["routes"] * 7 + ["hiking"], ["routes"] * 7 + [""]),
        routed("taxes", ["taxes"] + [None] * 7, ["taxes"] * 8),
    ]


def results_of(*suites):
    return analyse(*whole_run(*suites))


def printed(results):
    stream = io.StringIO()
    terminal.show(results, Path("out"), stream)
    return [" ".join(line.split()) for line in stream.getvalue().splitlines()]


def test_a_skill_that_was_not_always_offered_has_no_recall_and_no_verdict():
    results = results_of(routed("taxes", ["taxes", None]))
    (taxes,) = results.routing.skills

    assert results.status == "inconclusive"
    assert (taxes.recall, taxes.listed, taxes.errors, taxes.none, taxes.taken_by) == (
        None,
        "name-only",
        1,
        0,
        {},
    )


def test_the_terminal_gives_rows_only_to_the_skills_of_fifty_that_need_attention():
    lines = printed(results_of(*library()))

    assert "maps failed 100% (8/8) 0% (0/8) worse hiking 6, simplify 1 1" in lines
    assert "Every prompt of 47 other skills went where it should." in lines
    assert (
        "Taken from other skills: 7 trials by hiking (0 on main) and 1 trial by simplify (0 on main)."
        in lines
    )
    assert any(line.startswith('maps/ask "Go": went to hiking (6/8)') for line in lines)
    assert not any(line.startswith("skill-") for line in lines)
    assert len(lines) < 35


def test_the_comment_leads_with_the_thief():
    comment = markdown.render(results_of(*library()))

    assert comment.startswith("## ❌ This change makes maps worse: 100% → 0%; hiking takes its prompts")
    assert "skill-00" not in comment.partition("<details")[0]


def test_a_library_with_no_miss_is_one_sentence():
    lines = printed(results_of(*library()[:47]))

    assert "Every prompt of all 47 skills went where it should." in lines
    assert "Result: passed for all 47 skills: every prompt went where it should." in lines


def test_the_page_has_a_column_for_each_taker_and_folds_the_skills_with_no_miss(report):
    page = report(*library())
    rows = page.locator(".matrix tbody tr")

    heads = page.locator(".matrix thead th").all_text_contents()
    assert heads == ["Prompts of", "Recall", "Itself", "hiking", "simplify", "No skill", "Errors"]
    assert rows.first.locator("th, td").all_text_contents() == [
        "maps",
        "0%",
        "0 was 8",
        "6 was 0",
        "1 was 0",
        "1 was 0",
        "",
    ]
    assert rows.count() == 3
    page.get_by_text("47 that got all their prompts").click()
    rows.nth(49).wait_for()
    rows.first.get_by_role("link").click()
    page.wait_for_selector("section.suite h2:focus")


def test_a_takers_name_stays_text(report):
    page = report(routed("maps", [HOSTILE]))

    assert "<script>window.hacked=1</script>" in page.locator(".matrix thead").text_content()
    assert page.evaluate("window.hacked") is None
    assert "<script>" not in markdown.render(results_of(routed("maps", [HOSTILE])))
