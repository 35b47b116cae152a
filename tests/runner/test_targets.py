"""`--models` and `--agents`, from the settings to the reports."""

import re
import subprocess
from pathlib import Path

import pytest

import skill_eval
from skill_eval import runner
from skill_eval.errors import InputError
from skill_eval.runner.store import Store
from skill_eval.runner.trial_lookup import find_trials
from skill_eval.testing import Fail, Say
from tests.support import load_skill, play, write
from tests.support.runs import agent_requests, make_skill, run, trials

AGENT = """
    #!/bin/sh
    case "$SKILL_EVAL_MODEL" in
      new*) echo hello ;;
      broken) echo goodbye ;;
      *) if [ -n "$SKILL_EVAL_SKILL_DIR" ]; then echo hello; else echo goodbye; fi ;;
    esac
"""
"""A model whose name starts with `new` knows the answer, and most others need the skill."""
QUICK = {"trials": 1, "baseline": False}


@pytest.fixture
def agent(here):
    write(here, {"agent.sh": AGENT})
    return {"agent": "command", "agent_command": "./agent.sh"}


def findings(results):
    return {
        (skill.name, target.name): skill.lift and skill.lift.finding
        for target in results.targets
        for skill in target.skills
    }


def names(results):
    return [suite.name for suite in results.suites]


def config(text):
    return {"evals/eval-config.yaml": text}


@pytest.mark.slow
def test_a_skill_helps_on_one_model_and_is_no_longer_needed_on_the_next(here, agent):
    make_skill(here, {"a": {}, "b": {}, "c": {}})
    results = run(models="old,new", trials=11, **agent)
    assert findings(results) == {("guide", "old"): "helps", ("guide", "new"): "no-longer-needed"}
    assert [(each.model, each.target, each.delta) for each in results.comparisons] == [
        ("old", "old", 100),
        ("new", "new", 0),
    ]
    assert (results.status, results.totals.cases_run, results.totals.cases_found) == ("passed", 3, 3)
    assert "100%, no longer needed: 0 (-9.7 to +9.7)" in Path(".skill-eval/summary.md").read_text("utf-8")
    assert skill_eval.read(".skill-eval").targets == results.targets


def test_a_model_that_has_run_is_reused(here, agent):
    make_skill(here, {"a": {}})
    run(model="old", baseline=True, **agent)
    results = run(models=["old", "new", "old"], **agent)
    assert [(suite.name, suite.totals.trials, suite.totals.reused) for suite in results.suites] == [
        ("guide@old", 8, 8),
        ("guide@new", 8, 0),
    ]


def test_the_gate_holds_on_every_model(here, agent):
    make_skill(here, {"a": {}})
    results = run(models="old,broken", **QUICK, **agent)
    assert [suite.status for suite in results.suites] == ["passed", "failed"]
    assert results.status == "failed"
    assert findings(results) == {("guide", "old"): None, ("guide", "broken"): None}


def test_any_name_of_a_model_pastes_back_and_gives_portable_files(here, agent):
    make_skill(here, {"a": {}, "b": {}})
    models = ["arn:aws:bedrock/x.y:0", "arn/aws/bedrock/x.y/0", "opus[1m]"]
    run(models=models, **QUICK, **agent)
    store = Store(Path(".skill-eval"))
    stored = store.read_run(), store.read_trials()
    assert all(re.fullmatch(r"[\w./-]+", path.as_posix()) for path in store.folder.rglob("*"))
    assert len(find_trials("guide/a", *stored)) == 3
    for model in models:
        (trial,) = find_trials(f"guide@{model}/a/with-skill/0", *stored)
        assert trial.attempt.transcript.model == model
        again = run(models=models, case=f"guide@{model}/a", **QUICK, **agent)
        assert [(suite.name, len(suite.cases)) for suite in again.suites] == [(f"guide@{model}", 1)]
        assert not again.notes
    from_a_comment = "guide@\N{ZERO WIDTH SPACE}opus[1m]/a"
    assert len(find_trials(from_a_comment, *stored)) == 1
    assert names(run(models=models, case=from_a_comment, **QUICK, **agent)) == ["guide@opus[1m]"]
    assert len(run(models=models, case="guide/a", **QUICK, **agent).suites) == 3


@pytest.mark.parametrize(
    ("file", "flags", "expected"),
    [
        ("models: [old, new]", {}, {"guide@old": "old", "guide@new": "new"}),
        ("models: [old, new]", {"model": "new"}, {"guide": "new"}),
        ("model: old", {"models": "new"}, {"guide@new": "new"}),
        ("models: old", {"agents": "command = new"}, {"guide@command=new": "new"}),
        ("agents: [codex, claude-code]", {}, {"guide": None}),
    ],
)
def test_a_flag_replaces_what_a_file_says_to_run_on(here, agent, file, flags, expected):
    make_skill(here, {"a": {}}, files=config(file))
    results = run(**flags, **QUICK, **agent)
    assert {suite.name: suite.variants[0].model for suite in results.suites} == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"models": "a,b", "model": "a"}, "--model and --models are both given"),
        ({"models": "a,b", "agents": "codex"}, "models and agents are both set"),
        ({"models": "opus sonnet"}, "Separate the models with commas"),
        ({"agents": "codex="}, "is not AGENT or AGENT=MODEL"),
        ({"agents": "codx,command"}, 'Did you mean "codex"'),
        ({"agents": "codex,command", "model": "opus"}, "no entry of agents would use it"),
        ({"agents": "codex,command", "agent_path": "x"}, "say with --agent"),
        ({"agents": "command", "agent_command": "true", "max_cost": 1}, "cannot report its cost"),
    ],
)
def test_contradictions_are_refused(here, flags, message):
    make_skill(here, {"a": {}})
    with pytest.raises(InputError, match=message):
        run(**flags)


def test_models_replaces_that_of_a_case_and_drops_variants_that_only_vary_it(here, agent):
    variants = """
        variants:
          - {name: none, skill: none}
          - {name: small, model: broken}
          - {name: large, model: old}
        subject: small
    """
    make_skill(here, {"a": {"model": "broken"}}, files=config(variants))
    (suite,) = (results := run(models="new", trials=1, **agent)).suites
    assert [(each.name, each.model) for each in suite.variants] == [("none", "new"), ("small", "new")]
    assert findings(results) == {("guide", "new"): "too-few-trials"}
    assert '"models" replaces the model or agent of these variants: small and large.' in suite.notes
    assert any("replaces the model that cases of guide name: a" in note for note in suite.notes)


def test_variants_that_are_named_after_their_agents_give_way(here, agent):
    make_skill(
        here, {"a": {}}, files=config("variants: {one: {agent: claude-code}, two: {agent: codex, model: x}}")
    )
    (suite,) = run(agents="command=old", agent_command="./agent.sh").suites
    assert [(each.name, each.model, each.pass_rate) for each in suite.variants] == [
        ("with-skill", "old", 100)
    ]


def test_a_model_that_was_meant_for_one_agent_is_not_given_to_another(here, agent):
    make_skill(
        here,
        {"a": {"model": "opus"}, "b": {"agent": "command", "model": "new"}},
        files=config("model: haiku"),
    )
    results = run(agents="command", agent_command="./agent.sh")
    assert [trial.model for trial in trials(results)] == [None, "new"]


def test_a_skill_that_names_its_own_model_is_said_to(here, cli):
    make_skill(here, {"a": {}}, frontmatter="model: haiku\n")
    printed = cli("run", "guide", "--models", "opus,sonnet", "--dry-run").stdout
    assert printed.count("guide names its own model, haiku") == 1
    assert '"no longer needed": guide. To show a lift under 10 points takes at least 32 trials' in printed
    assert "16 trials: 16 to run" in printed and "Estimated cost: about $" in printed


@pytest.mark.slow
def test_each_model_is_compared_with_the_base(here, agent):
    make_skill(here, {"a": {}})
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add"]):
        subprocess.run([*git, *arguments], check=True)
    with Path("guide/SKILL.md").open("a", encoding="utf-8") as skill:
        skill.write("More.\n")
    results = run(models="old,new", base_ref="HEAD", trials=1, **agent)
    assert [(each.against, each.model) for each in results.comparisons] == [
        ("without-skill", "old"),
        ("base", "old"),
        ("without-skill", "new"),
        ("base", "new"),
    ]
    assert {gap.what for gap in results.not_tested} == {"triggering"}


@pytest.mark.slow
def test_shards_merge_into_the_same_table_and_regrade_reads_todays_cases(here, agent):
    make_skill(here, {"a": {}, "b": {}})
    whole = run(models="old,new", **agent)
    for number in (1, 2, 3):
        run(models="old,new", shard=f"{number}/3", out=f"shards/{number}", **agent)
    assert runner.merge([Path("shards")], Path("merged")).results.targets == whole.targets

    make_skill(here, {"a": {"checks": [{"output_contains": "goodbye"}]}, "b": {}})
    regraded = runner.regrade(Path("merged"), skill_eval.Settings(), {}).results
    assert [(suite.name, suite.pass_rate) for suite in regraded.suites] == [
        ("guide@old", 50),
        ("guide@new", 50),
    ]
    assert not regraded.notes
    assert runner.report(Path("merged")).results.targets == regraded.targets


def test_a_case_that_one_agent_cannot_run_is_named_and_not_scored(here, serve, agent):
    serve(play(load_skill(), "hello"))
    make_skill(here / "skills", {"a": {}, "b": {"max_turns": 5}})
    make_skill(here / "skills", {"a": {"agent": "command"}}, name="maps")
    results = run("skills", agents="claude-code=sonnet,command=old", agent_command="./agent.sh")
    assert (results.status, results.pass_rate) == ("passed", 100)
    assert names(results) == ["guide@claude-code=sonnet", "guide@command=old", "maps@command=old"]
    assert {trial.model for trial in trials(results)} == {"claude-sonnet-5-6", "old"}
    assert not [gap for gap in results.not_tested if gap.what == "cases"]
    summary = Path(".skill-eval/summary.md").read_text("utf-8")
    assert re.search(r"\| guide \| 100%: \S+ s, \S+ tokens, \$\S+ \| 100%, 1 case not run: \S+ s \|", summary)
    assert "| maps | cannot run | 100%: " in summary
    assert "guide/b (the command agent cannot stop at a number of turns" in summary
    assert "Some cases cannot run on claude-code=sonnet and command=old" in summary.splitlines()[0]


@pytest.mark.slow
def test_models_passes_over_a_case_for_another_agent_unless_that_leaves_nothing(here, agent):
    make_skill(here, {"a": {}, "b": {"agent": "codex"}})
    (target,) = run(models="new", **QUICK, **agent).targets
    assert target.skills[0].cannot_run == {"b": "it names its own agent, codex"}
    with pytest.raises(InputError, match="guide/b cannot run on new"):
        run(models="new", case="b", **agent)


def test_a_case_that_no_agent_can_run_is_refused(here, agent):
    make_skill(here, {"a": {}, "b": {"max_turns": 5}})
    with pytest.raises(InputError, match="guide/b cannot run on command=new: the command agent cannot stop"):
        run(agents="command=old,command=new", **agent)


def test_on_claude_code_a_skill_that_never_loads_and_an_unknown_model_read_as_what_they_are(here, serve):
    def script(request):
        model = request.body["model"]
        if model == "claude-nope":
            return Fail(404, "model: claude-nope")
        if "opus" in model and "guide" in request.skills and request.step == 0:
            return load_skill()
        return Say("hello")

    served = serve(script)
    make_skill(here, {"a": {}})
    results = run(models="opus,sonnet,claude-nope", trials=1, max_cost=5)
    assert list(findings(results).values()) == ["too-few-trials", "never-loaded", "errors"]
    assert results.targets[0].skills[0].lift.tokens_delta > 0
    assert results.suites[2].status == "inconclusive"

    del served.requests[:]
    routed = run(models="opus,sonnet", triggers_only=True)
    assert [(each.name, each.recall) for each in routed.routing.skills] == [
        ("guide@opus", 100),
        ("guide@sonnet", 0),
    ]
    assert {len(suite.variants) for suite in routed.suites} == {1}
    assert len({request.body["model"] for request in agent_requests(served)}) == 2
