"""`improve` on a copy of examples/team-plugin, with the real Claude Code and a scripted model."""

import shutil
import subprocess

import pytest

from skill_eval.testing import Say
from tests.support.descriptions import choose_by_description
from tests.support.improving import descriptions, edits, is_writer, stored_improvement, writer_requests
from tests.support.runs import agent_requests
from tests.support.team_plugin import TEAM_PLUGIN, follow_the_skills

SKILL = "team-plugin/skills/commit-message"
GOOD = "Writes a commit message in the team's form. Use when asked to write or reword a commit message."
THIEF = "Write a commit message, release notes or a changelog entry."
RULE = (
    "2. Write the subject as `type: what the commit does`, in the imperative and in at most 60 characters.\n"
)
FIRST_RULE = "1. Pick the type"


@pytest.fixture
def skill_md(here):
    shutil.copytree(TEAM_PLUGIN, here / "team-plugin")
    return here / SKILL / "SKILL.md"


def plant(file, old, new):
    """Returns the bytes from before."""
    before = file.read_bytes()
    assert old.encode() in before
    file.write_bytes(before.replace(old.encode(), new.encode()))
    return before


def test_it_repairs_a_bad_description_and_passes_over_a_thief(cli, serve, skill_md):
    intact = plant(skill_md, GOOD, "Helps with git.")
    model = serve(
        lambda request: descriptions(THIEF, GOOD) if is_writer(request) else choose_by_description(request)
    )

    done = cli("improve", SKILL, "--budget", 56, "--apply")

    assert done.returncode == 0, done.stdout + done.stderr
    assert skill_md.read_bytes() == intact
    found = stored_improvement()
    assert (found["verdict"], found["skill"], found["applied"]) == ("better", SKILL, True)
    assert found["candidates"][0]["status"] != "winner"
    assert found["trials"] == len([each for each in agent_requests(model) if each.step == 0]) <= 56
    assert f"+description: {GOOD}" in done.stdout
    seen = "".join(request.text for request in writer_requests(model))
    marks = {
        "1-repair": "export button",
        "4-add": "as CSV.",
        "5-drop": "I removed",
        "6-reword": "fixed stuff",
    }
    assert [case for case, mark in marks.items() if mark in seen] == [
        case for case in marks if case not in found["held_out"]
    ]


def test_it_repairs_a_missing_rule(cli, serve, skill_md):
    plant(skill_md, RULE, "")
    planted = skill_md.read_bytes()

    def script(request):
        if is_writer(request):
            line = "3. After a blank line"
            return edits({FIRST_RULE: "1. With care, pick the type"}, {line: RULE + line})
        reply = follow_the_skills(request)
        if isinstance(reply, Say) and not request.schema and "`type: what" not in request.text:
            return Say(reply.text.partition(": ")[2])
        return reply

    model = serve(script)

    done = cli("improve", SKILL, "--body", "--budget", 28)

    assert done.returncode == 0, done.stdout + done.stderr
    assert skill_md.read_bytes() == planted
    assert "git apply .skill-eval/improve.patch" in done.stdout
    subprocess.run(["git", "apply", ".skill-eval/improve.patch"], check=True)
    assert skill_md.read_bytes() == (TEAM_PLUGIN / "skills/commit-message/SKILL.md").read_bytes()
    assert "assistant: " in writer_requests(model)[0].text
    assert "nothing in the output matches" in writer_requests(model)[0].text


def test_a_cost_limit_shrinks_the_search_and_leaves_money_to_confirm(cli, serve, skill_md):
    plant(skill_md, GOOD, "Helps with git.")
    serve(lambda request: descriptions(GOOD) if is_writer(request) else choose_by_description(request))

    done = cli("improve", SKILL, "--max-cost", 0.4)

    found = stored_improvement()
    assert (done.returncode, found["errors"]) == (0, 0), done.stdout
    assert 0.1 < found["cost_usd"] <= 0.4
