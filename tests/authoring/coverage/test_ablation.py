"""`coverage --ablate`, with an agent that prints the SKILL.md which it was given."""

import shlex
from pathlib import Path

import pytest

from benchmarks import simulate_ablation
from skill_eval.testing import answer
from tests.support.coverage import exit_code_of, stored_coverage
from tests.support.runs import make_skill

THREE = "## A\nfiller\n## B\nhello\n## C\n```\n# not a heading\n```"


@pytest.fixture
def ablate(here, serve):
    """Gives the exit code, and how many times the agent has been started."""
    serve(lambda request: answer(rules=[]))
    starts = here / "starts"

    def run(budget):
        script = f"echo >> {shlex.quote(str(starts))}; cat .*/skills/guide/SKILL.md"
        agent = [
            "--agent",
            "command",
            "--agent-command",
            shlex.join(["sh", "-c", script]),
            "--sandbox",
            "off",
        ]
        code = exit_code_of("coverage", "guide", "--ablate", "--budget", budget, *agent)
        return code, len(starts.read_text("utf-8"))

    return run


def verdicts():
    return {section["heading"]: section["verdict"] for section in stored_coverage()["sections"]}


def test_every_trial_is_its_own_and_a_second_run_reuses_them_all(here, ablate):
    make_skill(here, {"a": {}, "same-prompt": {}}, body=THREE)
    assert ablate(26) == (0, 26)
    assert verdicts() == {"A": "not-detected", "B": "matters", "C": "not-detected"}
    first = stored_coverage()["sections"]
    assert ablate(26) == (0, 26)
    assert stored_coverage()["sections"] == first


def test_a_section_that_hurts_is_trimmed(here, ablate, capsys):
    make_skill(here, {"a": {"checks": [{"output_not_contains": "hello"}]}}, body="Say hello.")
    assert ablate(17) == (0, 17)
    found = stored_coverage()
    assert [(each["effect"], each["verdict"]) for each in found["sections"]] == [(-100, "matters")]
    assert found["ablation"]["trimmed"]["largest_loss"] == 0
    assert "matters: it hurts" in capsys.readouterr().out


def test_with_one_section_that_helps_nothing_is_trimmed(here, ablate, capsys):
    make_skill(here, {"a": {}}, body="Say hello.")
    assert ablate(17) == (0, 9)
    assert "nothing to trim" in capsys.readouterr().out


def test_sections_that_back_each_other_up_show_in_the_fresh_comparison(here, ablate, capsys):
    make_skill(here, {"a": {}}, body="## A\nhello\n## B\nhello\n## C\nhello")
    ablate(25)
    assert set(verdicts().values()) == {"not-detected"}
    assert stored_coverage()["ablation"]["trimmed"]["largest_loss"] == 100
    assert "the trimmed skill is worse than the whole skill" in capsys.readouterr().out


def test_more_sections_than_the_budget_can_carry_are_screened_in_groups(here, ablate):
    body = "".join(f"## S{number}\n{'hello' if number == 17 else 'other'}\n" for number in range(30))
    make_skill(here, {"a": {}}, body=body)
    code, starts = ablate(30)
    found = stored_coverage()
    assert code == 0 and starts <= 30
    assert sum(len(section["headings"]) for section in found["sections"]) == 30
    (group,) = [section for section in found["sections"] if section["verdict"] == "matters"]
    assert "S17" in group["headings"]
    assert "its 30 sections are screened in 3 groups. --budget" in found["notes"][0]


def test_errors_are_never_scored(here, ablate):
    make_skill(here, {"a": {"setup": "grep -q filler .*/skills/guide/SKILL.md"}}, body=THREE)
    assert ablate(41)[0] == 3
    found = stored_coverage()
    assert verdicts() == {"A": None, "B": "matters", "C": "not-detected"}
    assert found["sections"][0]["effect"] is None and found["ablation"]["scored"] == 12
    assert found["ablation"]["trimmed"]["removed"] == [9]
    assert Path(".skill-eval/coverage.html").exists()


@pytest.mark.slow
def test_the_simulation_finds_real_effects_and_few_false_ones():
    real = simulate_ablation.Scenario(sections=3, cases=2, budget=64, gain=0.35)
    seen = simulate_ablation.simulate_scenario(real, runs=30, seed=1)
    assert seen.found > 0.7 and simulate_ablation.is_sound(seen, runs=30)
