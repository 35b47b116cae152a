"""The listing of `triggers --dry-run`, observed from the real agent programs."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from skill_eval import loading
from skill_eval.dry_run import preview
from skill_eval.dry_run.listing import observe_library
from skill_eval.settings import Settings
from skill_eval.testing import Say
from tests.support import write
from tests.support.runs import leftovers, run, stored_trials

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.slow]

SMALL_WINDOW = "claude-sonnet-4-5"
BUDGET = "SLASH_COMMAND_TOOL_CHAR_BUDGET"
CASE = {"prompt": "Greet me", "expect_skill": True}


def text_of(length):
    return ("word " * length)[: length - 1] + "."


def add_skill(name, description, frontmatter="", root="skills", **files):
    head = f"name: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n{frontmatter}"
    return write(Path(root, name), {"SKILL.md": f"---\n{head}---\nAnswer.\n", **files})


def add_library(lengths, root="skills", letter="s"):
    for number, length in enumerate(lengths):
        add_skill(f"{letter}{number:03}", text_of(length), root=root)


def add_case(skill="s000", **fields):
    write(Path("skills", skill), {"evals/a.yaml": json.dumps(CASE | fields)})


def load(given):
    flags = Settings(**{"triggers_only": True, "model": SMALL_WINDOW, "sandbox": "off", **given})
    return loading.load([Path()], flags, os.environ), flags, os.environ


def said(**given):
    return preview(*load(given))


def observed(**given):
    (observation,) = observe_library(*load(given))
    assert observation.listing, observation.error
    return observation.listing


def states(listing):
    return {entry.skill: (entry.listed, entry.cause) for entry in listing.entries}


def advised_limit(text):
    return int(re.search(r"To fit, shorten .* to ([\d,]+) characters", text)[1].replace(",", ""))


def test_a_library_with_no_evals_and_no_key_is_observed(cli):
    add_library([400] * 10)
    done = cli("triggers", "skills", "--dry-run", "--model", SMALL_WINDOW)
    assert done.returncode == 0, done.stderr
    assert re.match(
        rf"claude-code sends {SMALL_WINDOW} the whole description of \d of 10 skills\.", done.stdout
    )
    assert re.search(r"(?m)^s009 +name only +0 of 400 +over the budget$", done.stdout)
    assert f"{BUDGET} raises the budget, but that only hides the problem" in done.stdout
    assert "There are no evals" in done.stdout
    assert not leftovers() and not Path(".skill-eval").exists()


@pytest.mark.parametrize("lengths", [[400] * 10, [1400, 1400, 100], [3000, 900, 900]])
def test_the_advised_limit_fits_and_a_higher_one_does_not(lengths):
    add_library(lengths)
    limit = advised_limit(said())
    add_library([min(length, limit) for length in lengths])
    assert "whole description of all" in said()
    add_library([min(length, limit + 100) for length in lengths])
    assert "over its budget" in said()


def test_the_advice_holds_for_plugins_and_wide_characters():
    def add(length):
        for plugin in ("one", "two"):
            write(Path(plugin), {".claude-plugin/plugin.json": json.dumps({"name": plugin})})
            for name in ("same", plugin):
                add_skill(name, "漢" * (length // 2), root=f"{plugin}/skills")

    add(800)
    add(advised_limit(said()))
    assert "whole description of all 4 skills" in said()


def test_every_suite_is_sent_the_same_listing_of_several_plugins(serve):
    for plugin in ("one", "two"):
        write(Path(plugin), {".claude-plugin/plugin.json": json.dumps({"name": plugin})})
        add_library([400] * 3, root=f"{plugin}/skills", letter=plugin)
        write(Path(plugin, "skills", f"{plugin}000"), {"evals/a.yaml": json.dumps(CASE)})
    assert "Whole: one000, one001" in said(case="two000/a")
    model = serve(lambda request: Say("Hello."))
    run(".", triggers_only=True, model=SMALL_WINDOW, sandbox="off")
    first, second = (re.findall(r"(?m)^- \w+:(\w+): ", request.text) for request in model.requests)
    assert first == second and first[0] == "one000" and len(first) < 6


def test_the_budget_is_the_one_that_claude_code_has(monkeypatch):
    add_library([1500] * 4)
    monkeypatch.setenv(BUDGET, "9876")
    assert 9850 <= observed(pass_env=BUDGET).budget <= 9876
    assert observed().budget < 9000
    assert f"Your {BUDGET} does not reach trials" in said()


def test_a_library_whose_names_fill_the_budget_is_not_told_to_shorten():
    add_library([80] * 300)
    text = said()
    assert "0 of 300 skills" in text and "Shortening is not enough" in text and "budget of about" not in text


def test_each_reason_not_to_be_whole_is_told_apart():
    add_skill("long", text_of(2000))
    add_skill("trailing", "Use for notes, lists…")
    add_skill("bullets", "Use for:\n- manual: work\n- more " + text_of(50), "when_to_use: Always.\n")
    add_skill("hand", "Use by hand.", "disable-model-invocation: true\n")
    add_skill("init", "Also the name of a built-in.", "disable-model-invocation: true\n")
    add_skill("python", "Use for Python.", "paths: ['*.py']\n")
    listing = observed(model="claude-opus-5-6")
    assert states(listing) == {
        "bullets": ("whole", None),
        "hand": ("absent", "user-only"),
        "init": ("absent", "user-only"),
        "long": ("cut", "length"),
        "python": ("absent", "paths"),
        "trailing": ("whole", None),
    }
    assert listing.entries[0].length > 80 and listing.entries[3].length == 2000 and not listing.over


def test_a_skill_with_no_description_is_pointed_out():
    add_skill("bare", "")
    assert "Add a description to bare." in said()


def test_it_is_what_a_real_run_is_sent(serve):
    add_library([400] * 10)
    expected = {entry.skill: entry.listed for entry in observed().entries}
    add_case()
    model = serve(lambda request: Say("Hello."))
    run("skills", triggers_only=True, model=SMALL_WINDOW, sandbox="off")
    sent = dict(re.findall(r"(?m)^- (s\d{3})(.*)", model.requests[0].text))
    assert {name: "whole" if text else "name-only" for name, text in sent.items()} == expected
    assert set(expected.values()) == {"whole", "name-only"}


@pytest.mark.parametrize("place", ["variable", "user settings", "repository config"])
def test_the_model_is_chosen_as_in_a_real_run(place, monkeypatch):
    add_library([400] * 10)
    assert not observed(model=None).over
    if place == "variable":
        monkeypatch.setenv("ANTHROPIC_MODEL", SMALL_WINDOW)
    elif place == "user settings":
        write(Path.home(), {".claude/settings.json": json.dumps({"model": SMALL_WINDOW})})
    else:
        write(Path(), {"eval-config.yaml": f"model: {SMALL_WINDOW}\nbase-ref: main\n"})
    flags = Settings(triggers_only=True)
    assert "over its budget" in preview(loading.load([Path()], flags, os.environ), flags, os.environ)


def test_a_real_run_records_the_same_for_a_description_with_a_list_or_an_ellipsis(serve):
    add_skill("bullets", "Use for:\n- " + text_of(2000))
    add_skill("trailing", "Use for notes, lists…")
    add_case("bullets")
    serve(lambda request: Say("Hello."))
    run("skills", triggers_only=True, model="claude-opus-5-6", sandbox="off")
    assert stored_trials()[0]["attempt"]["transcript"]["listed"] == {"bullets": "cut", "trailing": "whole"}


def test_a_real_run_of_codex_records_what_was_listed(serve):
    add_library([50, 2000])
    add_case()
    serve(lambda request: Say("Hello."))
    run("skills", triggers_only=True, agent="codex", sandbox="off")
    assert stored_trials()[0]["attempt"]["transcript"]["listed"] == {"s000": "whole", "s001": "cut"}


def test_suites_with_other_settings_are_observed_apart():
    add_library([400] * 10)
    add_case("s000")
    add_case("s001", env={"UNRELATED": "1"}, files={"a.txt": "a"})
    add_case("s002", files={".claude/settings.json": json.dumps({"skillListingBudgetFraction": 0.1})})
    add_case("s003", env={BUDGET: "100000"})
    text = said()
    assert re.match(r"For s000 and s001:\n.* of \d of 10 skills", text)
    assert re.search(r"For s002:\n.* all 10 skills", text)
    assert re.search(r"For s003:\n.* all 10 skills", text) and f"{BUDGET} sets the budget here" in text
    assert "4 trials: 4 to run" in text


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
@pytest.mark.parametrize(
    "login", ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK"]
)
def test_the_users_endpoint_and_helpers_are_left_alone(agent, login, serve, monkeypatch, here):
    users = serve(lambda request: Say("Paid for."))
    connections = []
    monkeypatch.setattr(users, "verify_request", lambda *request: connections.append(request))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    for name in ("HTTP_PROXY", "https_proxy", "ANTHROPIC_BEDROCK_BASE_URL"):
        monkeypatch.setenv(name, users.url)
    monkeypatch.setenv(login, "1")
    monkeypatch.setenv("CLAUDE_CODE_SKIP_BEDROCK_AUTH", "1")
    mark = f"touch {here}/ran"
    if login == "CLAUDE_CODE_USE_BEDROCK":
        write(Path.home(), {".claude/settings.json": json.dumps({"apiKeyHelper": mark})})
    add_library([50])
    add_case(env={"ANTHROPIC_BASE_URL": users.url, "HTTP_PROXY": users.url}, setup=[mark], teardown=[mark])
    text = said(agent=agent, model=None, pass_env="ANTHROPIC_BASE_URL,OPENAI_API_KEY", prepare=mark)
    assert "the whole description of s000." in text
    assert not connections and not (here / "ran").exists()


def test_no_hook_server_or_endpoint_of_a_case_is_used(serve, here):
    users = serve(lambda request: Say("Paid for."))
    mark = f"touch {here}/ran"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": mark}]}]}}
    servers = {"mcpServers": {"db": {"command": "touch", "args": [f"{here}/ran"]}}}
    settings = json.dumps({**hooks, "apiKeyHelper": mark, "env": users.environ})
    plugin = {".claude-plugin/plugin.json": '{"name": "kit"}', "hooks/hooks.json": json.dumps(hooks)}
    write(
        Path(), {**plugin, ".mcp.json": json.dumps(servers), "skills/s000/evals/home/settings.json": settings}
    )
    add_library([50])
    add_case(
        plugin_parts=["hooks", "mcp_servers"],
        mcp_config=servers,
        config_dir="home",
        files={".claude/settings.json": settings},
    )
    assert "the whole description of s000." in said()
    assert not users.requests and not (here / "ran").exists()


def test_codex_cuts_every_description_and_the_advice_fits():
    add_library([*range(400, 490), *[50] * 10])
    listing = observed(agent="codex", model=None)
    assert [entry.listed for entry in listing.entries] == ["cut"] * 90 + ["whole"] * 10
    add_library([advised_limit(said(agent="codex", model=None))] * 90)
    assert "whole description of all 100 skills" in said(agent="codex", model=None)


def test_codex_tells_its_reasons_apart():
    add_skill("long", text_of(2000))
    add_skill("lines", "Use for:\n  two lines...")
    add_skill("empty", "")
    add_skill("hand", "By hand.", **{"agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n"})
    assert states(observed(agent="codex", model=None)) == {
        "empty": ("absent", "no-description"),
        "hand": ("absent", "user-only"),
        "lines": ("whole", None),
        "long": ("cut", "length"),
    }


def test_an_agent_that_cannot_be_observed_is_named():
    add_library([50])
    assert "the command agent lists cannot be observed" in said(agent="command", agent_command="echo")


def test_a_failed_observation_still_gives_the_plan(here):
    add_library([50])
    add_case()
    broken = write(here, {"broken": f"#!{sys.executable}\nraise SystemExit('no such option')\n"}) / "broken"
    broken.chmod(0o755)
    text = said(agent_path=broken)
    assert text.startswith("What claude-code lists was not observed") and "no such option" in text
    assert "1 trial: 1 to run" in text


def test_the_dry_run_of_an_ordinary_run_starts_no_agent():
    add_library([50])
    add_case()
    assert said(triggers_only=False).startswith("Suite")
