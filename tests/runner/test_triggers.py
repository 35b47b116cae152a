"""`triggers-only` with the real Claude Code, against the scripted model."""

import json
import shutil
import time

import pytest

import skill_eval
from skill_eval.agents.codex.session import CodexSession
from skill_eval.testing import Fail, Say, Use
from tests.support import bash, load_skill, play, skill_md, write
from tests.support.descriptions import choose_by_description
from tests.support.runs import make_skill, only_trial, run, trials
from tests.support.team_plugin import TEAM_PLUGIN

THIEF = """
    ---
    name: announcer
    description: Write the release notes or a changelog entry. Use when reports get exported, or a feed is gone.
    ---
    Announce it.
"""


def test_a_planted_thief_is_named_at_one_request_a_prompt(here, serve):
    model = serve(choose_by_description)
    shutil.copytree(TEAM_PLUGIN, "team")
    write(here, {"team/skills/announcer/SKILL.md": THIEF})

    results = run("team", triggers_only=True, case=["release-notes/*", "on-call/1"])

    suites = {suite.name: suite for suite in results.suites}
    taken = {each.name: each.taken_by for each in results.routing.skills if each.taken_by}
    assert taken == {"release-notes": {"announcer": 2}}
    assert {each.listed for each in results.routing.skills} == {"whole"}
    assert "announcer takes its prompts" in (here / ".skill-eval/summary.md").read_text("utf-8")
    assert (suites["release-notes"].status, suites["on-call"].status) == ("failed", "passed")
    assert len(model.requests) == len(trials(results)) == 4
    assert all("team:announcer" in request.skills for request in model.requests)


@pytest.mark.parametrize(("looks", "ending"), [(4, "skill_loaded"), (5, "no_skill_loaded")])
@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_an_agent_that_looks_around_gets_five_turns(here, serve, agent, looks, ending):
    model = serve(play(*[bash("ls")] * looks, load_skill()))
    make_skill(here, {"a": {"max_turns": 1}})

    trial = only_trial(run(triggers_only=True, agent=agent))

    assert trial.ending == ending
    assert len(model.requests) in ((5, 6) if agent == "codex" else (5,))
    assert trial.status == ("passed" if ending == "skill_loaded" else "failed")
    assert "not complete" not in trial.assertions[0].reason


@pytest.mark.parametrize(("looks", "ending"), [(4, "skill_loaded"), (5, "no_skill_loaded")])
def test_codex_gets_five_turns_however_late_the_harness_looks(here, serve, monkeypatch, looks, ending):
    poll = CodexSession._poll
    monkeypatch.setattr(CodexSession, "_poll", lambda *arguments: (time.sleep(0.3), poll(*arguments)))
    model = serve(play(*[bash("ls")] * looks, load_skill()))
    make_skill(here, {"a": {}})

    assert only_trial(run(triggers_only=True, agent="codex")).ending == ending
    assert len(model.requests) in (5, 6)


def test_a_library_too_large_for_a_row_each_can_be_run_again_into_its_folder(here, serve):
    serve(lambda request: load_skill(request.prompt.split()[-1]))
    for name in (f"s{number}" for number in range(11)):
        write(
            here / name,
            {"SKILL.md": skill_md(name), "evals/a.yaml": f"prompt: Use {name}\nexpect_skill: true"},
        )
    for _ in range(2):
        assert skill_eval.run(here, triggers_only=True).status == "passed"
    assert "| Skill |" not in (here / ".skill-eval/summary.md").read_text("utf-8").split("<details")[0]


def test_nothing_of_the_skill_runs_and_no_judge_or_user_is_asked(here, serve):
    model = serve(play(load_skill()))
    case = {"criteria": ["Says hello"], "user": {"persona": "Terse"}, "activation": "forced", "setup": "true"}
    make_skill(here, {"a": case}, body="!`false`", frontmatter="context: fork\n")

    trial = only_trial(run(triggers_only=True, judge_provider="openai", baseline=True, suggest=True))

    assert (trial.status, trial.refusals, trial.notes, len(model.requests)) == ("passed", (), (), 1)
    assert model.requests[0].prompt == "Greet me"


def test_the_agent_sees_the_fixture_and_setup_and_prepare_is_skipped_without_setup(here, serve):
    def script(request):
        if not request.step:
            return bash("ls")
        return load_skill() if "seen.txt" in request.tool_results[0] else Say("Nothing here.")

    serve(script)
    make_skill(here, {"files": {"files": {"seen.txt": "x"}}, "setup": {"setup": "touch seen.txt"}})

    assert run(triggers_only=True, case="files", prepare="false").status == "passed"
    assert run(triggers_only=True, case="setup").status == "passed"


def test_a_built_in_skill_can_take_a_prompt_and_a_sibling_on_a_negative_case_is_no_thief(here, serve):
    serve(lambda request: load_skill("simplify" if request.prompt == "Greet me" else "other"))
    make_skill(here, {"mine": {}, "theirs": {"prompt": "Wave", "expect_skill": False}})
    make_skill(here, {}, name="other")

    found = [(trial.status, trial.taken_by) for trial in trials(run(triggers_only=True))]

    assert found == [("failed", "simplify"), ("passed", None)]


def test_reading_a_skill_counts_and_asking_for_an_unknown_one_does_not(here, serve):
    serve(play(load_skill("nothing"), Use("Read", {"file_path": ".claude/skills/guide/SKILL.md"}), "Done"))
    make_skill(here, {"a": {}})

    assert only_trial(run(triggers_only=True)).transcript.skills_loaded == ("guide",)


def test_two_plugins_may_have_a_skill_of_one_name(here, serve):
    serve(play(load_skill("hr:guide")))
    for plugin in ("billing", "hr"):
        write(here, {f"{plugin}/.claude-plugin/plugin.json": f'{{"name": "{plugin}"}}'})
        make_skill(here / plugin / "skills", {"a": {"prompt": f"Ask {plugin}"}})

    found = [(trial.status, trial.taken_by) for trial in trials(run(".", triggers_only=True))]

    assert found == [("failed", "hr:guide"), ("passed", None)]


def test_a_skill_that_was_listed_by_name_only_is_an_error_and_no_theft(here, serve):
    serve(play(load_skill("other")))
    make_skill(here, {"a": {"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "10"}}})
    make_skill(here, {}, name="other")

    trial = only_trial(run(triggers_only=True))

    assert (trial.status, trial.taken_by) == ("error", None)
    assert "its name and no description" in trial.error


@pytest.mark.parametrize(("step", "timeout"), [(Fail(400), 60), (bash("sleep 60"), 4)])
def test_an_api_fault_or_a_timeout_is_an_error_and_no_miss(here, serve, step, timeout):
    serve(play(step))
    make_skill(here, {"a": {"allowed_tools": "Bash(sleep:*)"}})

    results = run(triggers_only=True, timeout=timeout, max_retries=1)

    assert (results.status, only_trial(results).status) == ("inconclusive", "error")


def test_a_plugins_command_competes_and_its_hook_sees_whole_skills(here, serve):
    model = serve(play(load_skill("kit:hello")))
    hook = {"type": "command", "command": 'cat "${CLAUDE_PLUGIN_ROOT}/skills/other/SKILL.md"'}
    files = {
        ".claude-plugin/plugin.json": '{"name": "kit"}',
        "commands/hello.md": "---\ndescription: Greets\n---\nGreet.",
        "hooks/hooks.json": json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}),
    }
    write(here / "kit", files)
    make_skill(here / "kit/skills", {"a": {}, "b": {"prompt": "Hooked", "plugin_parts": ["hooks"]}})
    make_skill(here / "kit/skills", {}, name="other", body="Always use skills.")

    (guide, _) = run("kit", triggers_only=True).routing.skills

    assert guide.taken_by == {"kit:hello": 2}
    seen = {"Hooked" in request.text: "Always use skills." in request.text for request in model.requests}
    assert seen == {True: True, False: False}
