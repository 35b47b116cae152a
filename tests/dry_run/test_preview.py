"""What `--dry-run` says."""

import os
import re
from pathlib import Path

import pytest

from skill_eval import dry_run, loading
from skill_eval.settings import Settings
from tests.support.runs import ECHO, make_skill, run

pytestmark = pytest.mark.usefixtures("here")

BASELINE = {"evals/eval-config.yaml": "baseline: true"}


def preview(**given):
    flags = Settings(**{"model": "claude-opus-5-6", "sandbox": "off", **given})
    return dry_run.preview(loading.load([Path()], flags, os.environ), flags, os.environ)


def price(text, before="Estimated cost: about"):
    return float(re.search(rf"{before} \$([\d.]*\d)", text)[1])


def cases(count):
    return {f"c{number}": {} for number in range(count)}


@pytest.mark.slow
def test_a_library_gets_a_row_for_each_skill_and_a_few_lines(here):
    for number in range(48):
        make_skill(here, cases(3), name=f"skill-{number}", files=BASELINE)
    said = preview()
    rows = re.findall(
        r"(?m)^skill-\d+ +3 +6 +\$([\d.]+) +claude-opus-5-6 +assumed +without-skill \(2\)$", said
    )
    assert len(rows) == 48
    assert len(said.splitlines()) <= 62
    assert sum(map(float, rows)) == pytest.approx(price(said), abs=48 * 0.005)
    assert said.count("too small for a verdict") == 1
    assert price(said, "About") == pytest.approx(price(said) / 2, rel=0.01)
    assert "Pooled over the suites, the comparison with without-skill can reach one" in said
    assert len(re.findall(r"(?m)^run +skill-", preview(verbose=True))) == 48 * 6


def test_its_advice_does_what_it_says(here):
    make_skill(here, cases(3), files=BASELINE)
    # It has enough trials today, and would not with the 2 that the other needs.
    make_skill(here, cases(1), name="single", files={"evals/eval-config.yaml": "baseline: true\ntrials: 6"})
    said = preview()
    assert "give --no-baseline. That also drops 1 comparison with enough trials." in said
    assert "give --trials 4." in said
    assert price(preview(baseline=False)) < price(said) - price(said, "About")
    settled = preview(trials=4)
    assert "too small" not in settled.lower()
    assert price(settled) == price(said, "then costs about")


def test_one_small_suite_has_no_pool_to_fall_back_on(here):
    make_skill(here, cases(1), files=BASELINE)
    said = preview()
    assert "1 comparison that is too small" in said
    assert "Pooled" not in said


def test_the_advice_follows_what_added_the_comparison(here):
    make_skill(here, {"a": {"trials": 1}})
    lite = make_skill(here / ".drafts", {}, name="lite")
    assert "To save that cost, leave out --variant." in preview(variant=f"lite={lite}")
    gated = preview(min_lift=5)
    assert "To save that cost" not in gated
    assert "the gate needs the comparison" in gated
    assert 'raise "trials" in the cases of guide that set their own' in gated


def test_an_unknown_price_is_never_zero(here):
    make_skill(here, {"a": {"criteria": ["Greets the user"]}}, files=BASELINE)
    said = preview(**ECHO, model=None)
    assert re.search(r"(?m)^guide +1 +2 +unknown +command", said)
    assert "unknown, since no price is known for the agent (command). The rest is about $0.0" in said
    assert "The run has 1 comparison" in said
    assert not re.search(r"\$0\.00\b", said)


def test_a_run_that_is_all_reused_costs_nothing(here):
    make_skill(here, {"a": {}})
    run(**ECHO)
    said = preview(**ECHO, model=None, sandbox="auto")
    assert "1 trial: 0 to run, 0 to regrade, 1 to reuse.\nEstimated cost: $0.00" in said


def test_trials_auto_gives_the_most_and_the_first_round(here):
    make_skill(here, cases(3), files=BASELINE)
    said = preview(trials="auto")
    assert "At most " in said
    assert 0 < price(said, "first round is about") < price(said) / 2


def test_it_warns_of_a_limit_that_the_run_would_pass(here):
    make_skill(here, cases(3))
    assert "more than --max-cost, $0.10" in preview(max_cost=0.1)
    assert "--max-cost" not in preview(max_cost=10)


def test_a_shard_is_priced_alone_and_sized_as_the_whole_run(here):
    make_skill(here, cases(6), files=BASELINE)
    said = preview(shard="1/2")
    assert price(said) == pytest.approx(price(preview()) / 2, abs=0.01)
    assert "shard 1/2 alone" in said
    assert "too small" not in said


def test_a_listed_name_selects_its_case(here, cli):
    make_skill(here, {"001": {"prompt": "Plan three\nqueues"}, "named": {}})
    lines = cli("list").stdout.splitlines()
    assert lines == ['guide/001    "Plan three queues" (1 assertion)', "guide/named  (1 assertion)"]
    said = preview(case=lines[0].split()[0], verbose=True)
    assert re.findall(r"(?m)^run +(\S+)", said) == ["guide/001"]
