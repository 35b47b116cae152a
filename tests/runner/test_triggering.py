"""Whether the skill was loaded, as the real Claude Code shows it."""

import pytest

from skill_eval.testing import Say, Use
from tests.support import bash, load_skill, play
from tests.support.runs import agent_requests, make_skill, only_trial, run, trials

SKILL_FILE = ".claude/skills/guide/SKILL.md"


@pytest.mark.parametrize(
    "steps",
    [
        [bash("ls"), Use("Read", {"file_path": "notes.txt"}), load_skill()],
        [Use("Read", {"file_path": SKILL_FILE})],
        [bash(f"cat {SKILL_FILE}")],
    ],
    ids=["after other work", "by Read", "by cat"],
)
def test_a_load_at_any_point_is_a_trigger(here, serve, steps):
    serve(play(*steps, "hello"))
    make_skill(here, {"a": {"files": [{"path": "notes.txt", "content": "x"}]}})
    trial = only_trial(run())
    assert (trial.triggered, trial.status) == (True, "passed")


def test_a_right_answer_without_the_skill_fails_and_the_body_is_never_pasted(here, serve):
    model = serve(play(load_skill("no-such-skill"), "hello"))
    make_skill(here, {"a": {"notes": "FOR-AUTHORS"}}, body="THE-BODY")
    results = run()
    trial = only_trial(results)
    assert (trial.triggered, trial.status, trial.score, trial.cause) == (False, "failed", 1, "workflow")
    assert (results.status, results.suites[0].pass_rate) == ("failed", 0)
    assert "guide" in model.requests[0].skills
    assert not any(
        word in str(request.body) for request in model.requests for word in ("THE-BODY", "FOR-AUTHORS")
    )


def test_a_load_in_a_negative_case_fails_it_and_forcing_spares_that_case(here, serve):
    model = serve(play(load_skill(), "hello"))
    make_skill(here, {"a": {"expect_skill": False}}, body="THE-BODY")
    trial = only_trial(run(activation="forced"))
    assert (trial.triggered, trial.status) == (True, "failed")
    assert "THE-BODY" not in model.requests[0].text


def test_a_skill_that_the_cli_does_not_list_is_an_error(here, serve):
    serve(play("hello"))
    make_skill(here, {"a": {}, "b": {"expect_skill": False}}, name="My Skill")
    results = run("My Skill")
    assert (results.status, results.suites[0].pass_rate) == ("inconclusive", None)
    assert all("missing from Claude Code's own list" in trial.error for trial in trials(results))


def test_a_skill_with_grants_of_its_own_loads_and_reads_its_references(here, serve):
    model = serve(
        play(load_skill(), Use("Read", {"file_path": ".claude/skills/guide/references/rules.md"}), "hello")
    )
    files = {"references/rules.md": "RULE-ONE"}
    make_skill(
        here, {"a": {"allowed_tools": "Read"}}, frontmatter="allowed-tools: Bash(git log:*)\n", files=files
    )
    results = run()
    assert only_trial(results).status == "passed"
    assert "RULE-ONE" in model.requests[-1].tool_results[-1]
    assert any("Bash(git log:*)" in note for note in results.suites[0].notes)


@pytest.mark.parametrize(
    ("frontmatter", "activation"),
    [("", "forced"), ("user-invocable: false\n", "forced"), ("disable-model-invocation: true\n", "natural")],
)
def test_forcing_loads_the_skill_for_the_agent(here, serve, frontmatter, activation):
    model = serve(play("hello"))
    make_skill(here, {"a": {}}, body="THE-BODY", frontmatter=frontmatter)
    trial = only_trial(run(activation=activation))
    assert (trial.triggered, trial.status) == (True, "passed")
    assert "THE-BODY" in model.requests[0].text
    assert "Greet me" in model.requests[0].text


def test_a_slash_command_in_the_prompt_is_a_trigger(here, serve):
    serve(play("hello"))
    make_skill(here, {"a": {"prompt": "/guide greet me"}})
    assert only_trial(run()).triggered


def test_a_prompt_that_never_reaches_the_model_is_an_error(here, serve):
    serve(play("hello"))
    make_skill(here, {"a": {"prompt": "/guide hello"}}, frontmatter="user-invocable: false\n")
    assert "without asking the model" in only_trial(run()).error


def test_a_trigger_only_case_stops_once_the_skill_loads(here, serve):
    model = serve(play(load_skill(), *[bash("sleep 0.2")] * 20, "hello"))
    make_skill(here, {"a": {"checks": [], "expect_skill": True}})
    trial = only_trial(run(allowed_tools="Bash(sleep:*)"))
    assert (trial.status, trial.ending) == ("passed", "skill_loaded")
    assert trial.cost_usd > 0
    assert len(model.requests) < 20


def test_a_forked_skill_has_triggered_before_its_work_is_done(here, serve):
    serve(lambda request: bash("ls") if "FORKED" in request.text else load_skill())
    make_skill(
        here,
        {"a": {"checks": [], "expect_skill": True, "timeout": 20}},
        frontmatter="context: fork\n",
        body="FORKED",
    )
    trial = only_trial(run())
    assert (trial.status, trial.ending) == ("passed", "skill_loaded")


def test_a_sibling_that_takes_the_prompt_is_named(here, serve):
    serve(play(load_skill("rival"), "hello"))
    make_skill(here, {"a": {}})
    make_skill(here, {}, name="rival")
    assert only_trial(run(siblings=True)).taken_by == "rival"


def test_the_answer_is_the_one_given_after_a_background_subagent_ends(here, serve):
    def script(request):
        if "SUBTASK" in request.prompt:
            return Say("hello from below") if request.step else bash("sleep 0.5")
        if not request.tool_results:
            return Use(
                "Agent", {"description": "look", "prompt": "SUBTASK", "subagent_type": "general-purpose"}
            )
        return Say("hello" if "from below" in request.text else "still waiting")

    model = serve(script)
    make_skill(here, {"a": {"expect_skill": False, "allowed_tools": "Bash(sleep:*)"}})
    assert only_trial(run()).status == "passed"
    assert any("SUBTASK" in request.prompt for request in agent_requests(model))
