"""The prices of `--dry-run`."""

import os
import shutil
from pathlib import Path

import pytest

from skill_eval import loading
from skill_eval.models.estimate import total_usd
from skill_eval.models.transcript import Transcript, Usage
from skill_eval.models.trial import Attempt, Fault, Grade, Trial
from skill_eval.runner.estimate import estimate_cost
from skill_eval.runner.plan import build_plan
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder
from tests.support import write
from tests.support.runs import ECHO, make_skill

pytestmark = pytest.mark.usefixtures("here")

HAIKU, OPUS = "claude-haiku-4-5", "claude-opus-5-6"
JUDGED = {"criteria": ["Greets the user"]}
# Eight steps of 22,000 tokens read, 3,000 written and 500 put out, at $1 a million.
ASSUMED_ON_HAIKU = 8 * (2_200 + 3_750 + 2_500) / 1e6


def planned(then, path=".", **given):
    flags = Settings(**{"model": HAIKU, "judge_model": HAIKU, "sandbox": "off", **given})
    with scratch_folder() as scratch:
        return then(build_plan(loading.load([Path(path)], flags, os.environ), flags, os.environ, scratch))


def estimate(path=".", **given):
    return planned(estimate_cost, path, **given)


def charges(payee="agent", **given):
    """By `SUITE/CASE/VARIANT`, the price and the basis."""
    found = {}
    for trial in estimate(**given).trials:
        for charge in trial.charges:
            if charge.payee == payee:
                found["/".join(trial.id[:3])] = (
                    charge.usd and pytest.approx(charge.usd, rel=0.01),
                    charge.basis,
                )
    return found


def past(
    case="a", usd=0.5, *, suite="guide", variant="with-skill", index=0, turns=1, user_usage=None, **fields
):
    usage = Usage(input_tokens=150_000, output_tokens=10_000, cost_usd=usd)
    transcript = Transcript(model=f"{HAIKU}-20251001", usage=usage, turns=turns)
    attempt = Attempt(id=f"{case}{variant}{index}", transcript=transcript, user_usage=user_usage)
    fields = {"grades": [Grade(id="k1", text="", passed=True)], **fields}
    return Trial(suite=suite, case=case, variant=variant, index=index, attempt=attempt, **fields)


def store(*trials, path=".", scripted=False, **given):
    """As the last run into the default folder."""
    run = planned(lambda plan: plan.run, path, **{"trials": 2, "baseline": True, **given})
    folder = Store(Path(".skill-eval"))
    folder.begin(run.model_copy(update={"scripted": scripted}))
    for trial in trials:
        folder.write_trial(trial)


def test_with_nothing_stored_the_price_follows_the_model_and_the_skills_size(here):
    make_skill(here, {"a": {}})
    large = make_skill(here, {"a": {}, "no": {"expect_skill": False}}, name="large") / "SKILL.md"
    large.write_text(large.read_text("utf-8") + "word" * 10_000, "utf-8")
    # Its 10,000 tokens are written to the cache once, and read seven times.
    assert charges() == {
        "guide/a/with-skill": (ASSUMED_ON_HAIKU, "assumed"),
        "large/a/with-skill": (ASSUMED_ON_HAIKU + 10_000 * (1.25 + 0.7) / 1e6, "assumed"),
        "large/no/with-skill": (ASSUMED_ON_HAIKU, "assumed"),
    }
    assert estimate(model="claude-opus-5").usd == pytest.approx(5 * estimate().usd)


def test_a_skill_that_switches_model_is_priced_on_that_one(here):
    skill = make_skill(here, {"a": {}})
    write(skill, {"SKILL.md": "---\nname: guide\ndescription: Greets.\nmodel: claude-opus-5\n---\nHi.\n"})
    found = charges(baseline=True)
    assert found["guide/a/with-skill"] == (5 * ASSUMED_ON_HAIKU, "assumed")
    assert found["guide/a/without-skill"] == (ASSUMED_ON_HAIKU, "assumed")


def test_a_trial_that_must_end_early_costs_less(here):
    cases = {
        "trigger": {"checks": [], "expect_skill": True},
        "turns": {"max_turns": 2},
        "budget": {"max_budget_usd": 0.01},
    }
    make_skill(here, cases)
    assert charges() == {
        "guide/trigger/with-skill": (ASSUMED_ON_HAIKU / 8, "assumed"),
        "guide/turns/with-skill": (ASSUMED_ON_HAIKU / 4, "assumed"),
        "guide/budget/with-skill": (0.01, "assumed"),
    }


def test_the_nearest_stored_trials_of_its_own_suite_give_the_price(here):
    make_skill(here, {"a": {}, "b": {}, "new": {}, "trigger": {"checks": [], "expect_skill": True}})
    make_skill(here, {"a": {}}, name="other")
    broken = past("b", 0.01, index=1, fault=Fault(message="The API failed."))
    store(past("a", 1), past("a", 2, index=1), past("a", 0.3, variant="without-skill"), past("b", 6), broken)
    found = charges(baseline=True)
    assert found["guide/a/with-skill"] == (1.5, "stored")
    assert found["guide/a/without-skill"] == (0.3, "stored")
    assert found["guide/b/with-skill"] == found["guide/b/without-skill"] == (6, "stored")
    assert found["guide/new/with-skill"] == (3, "stored")
    assert found["guide/trigger/with-skill"][1] == "assumed"
    assert found["other/a/with-skill"] == (ASSUMED_ON_HAIKU, "assumed")


def test_stored_tokens_are_repriced_for_another_model(here):
    make_skill(here, {"a": {}})
    store(past(turns=10))
    assert charges(model=OPUS) == {"guide/a/with-skill": (0.8, "repriced")}
    # No one request was long enough for this model's higher price.
    assert charges(model="claude-haiku-5-5") == {"guide/a/with-skill": (0.02, "repriced")}
    assert estimate(model="claude-unheard-9").usd is None


def test_a_skill_of_the_same_name_elsewhere_lends_no_price(here):
    make_skill(here / "one", {"a": {}})
    make_skill(here / "two", {"a": {}})
    store(past(), path="one")
    assert charges(path="two")["guide/a/with-skill"][1] == "assumed"
    assert {name: basis for name, (_, basis) in charges().items()} == {
        "one/guide/a/with-skill": "stored",
        "two/guide/a/with-skill": "assumed",
    }
    shutil.move("one", "moved")
    assert charges(path="moved")["guide/a/with-skill"] == (0.5, "stored")


def test_a_scripted_run_lends_no_price(here):
    make_skill(here, {"a": {}})
    store(past(), scripted=True)
    assert charges()["guide/a/with-skill"][1] == "assumed"


def test_an_agent_without_a_list_price_is_known_only_by_its_own_trials_on_that_model(here):
    make_skill(here, {"a": {}})
    store(past())
    assert estimate(**ECHO).usd is None
    store(past(agent="command"), **ECHO)
    assert estimate(**ECHO).usd == 0.5
    assert estimate(**ECHO, model="another").usd is None


def test_the_judge_and_the_simulated_user_count(here):
    make_skill(here, {"a": JUDGED | {"user": "A shy customer"}})
    (trial,) = estimate().trials
    assert [charge.payee for charge in trial.charges] == ["agent", "judge", "simulated user"]
    assert all(charge.usd > 0 for charge in trial.charges)
    store(past(judge_usage=Usage(input_tokens=10_000), user_usage=Usage(output_tokens=1_000)))
    assert charges("judge", judge_model=OPUS) == {"guide/a/with-skill": (0.04, "stored")}
    assert charges("simulated user", judge_model=OPUS) == {"guide/a/with-skill": (0.02, "stored")}
    assert estimate(judge_provider="openai", judge_model="local").usd is None


def test_suggestions_count(here):
    make_skill(here, {"a": {}})
    (suite,) = estimate(suggest=True).suites
    assert total_usd(suite.charges) - estimate().usd == pytest.approx(total_usd(suite.extra_charges))
    assert total_usd(suite.extra_charges) > 0


def test_a_trial_of_triggers_is_short_and_reads_no_instructions():
    cases = {"yes": JUDGED, "no": {"expect_skill": False}}
    make_skill(Path(), cases, body="word " * 50_000, frontmatter=f"model: {OPUS}\n")
    step = ASSUMED_ON_HAIKU / 8
    assert charges(triggers_only=True) == {
        "guide/yes/with-skill": (step, "assumed"),
        "guide/no/with-skill": (5 * step, "assumed"),
    }
    assert not charges("judge", triggers_only=True)
