"""Through the real Claude Code: the gaps planted in examples/release-notes, and the paths of a plugin."""

import re
import shutil

from skill_eval.authoring.coverage.gaps import read_gaps
from skill_eval.testing import Say, Use
from tests.support import ROOT, bash, load_skill, write
from tests.support.coverage import finding, list_rules, reader, stored_coverage
from tests.support.runs import agent_requests, make_skill

READ = "Read references/layout.md before you write."
OPEN = 'Open the notes with the line "What is new".'
CALM = "Never use an exclamation mark."
CVE = "If a change fixes a vulnerability, follow references/security.md and name its CVE."
RULES = {
    READ: finding(evidence="references/layout.md"),
    OPEN: finding(evidence="What is new: a dark mode.", noticed_by=["k1"]),
    CALM: finding(),
    CVE: None,
}


def script(request):
    """An agent that does what the loaded skill says."""
    if request.schema:
        return reader(RULES)(request)
    if request.step == 0:
        return load_skill("release-notes")
    if request.step == 1 and READ in request.text:
        return Use("Read", {"file_path": ".claude/skills/release-notes/references/layout.md"})
    return Say("What is new: a dark mode." if OPEN in request.text else "There is a dark mode.")


def test_the_unread_reference_the_untested_rule_and_the_section_that_matters_are_found(here, serve, cli):
    skill = shutil.copytree(ROOT / "examples/release-notes", here / "release-notes")
    before = {path: path.read_bytes() for path in skill.rglob("*.*")}
    model = serve(script)
    done = cli("coverage", "release-notes", "--ablate", "--budget", "25", "--timeout", "200")
    assert done.returncode == 0, done.stdout + done.stderr

    found = stored_coverage()
    assert {file["path"]: file["opened_in"] for file in found["files"]} == {
        "references/layout.md": 1,
        "references/security.md": 0,
    }
    assert [(rule["line"], rule["status"], rule["tested"]) for rule in found["rules"]] == [
        (9, "followed", False),
        (10, "followed", True),
        (14, "followed", False),
        (18, "not-exercised", False),
    ]
    assert [(each["heading"], each["effect"], each["verdict"]) for each in found["sections"]] == [
        ("Layout", 100, "matters"),
        ("Tone", 0, "not-detected"),
        ("Security fixes", 0, "not-detected"),
    ]
    trimmed = found["ablation"]["trimmed"]
    assert trimmed["removed"] == [12, 16] and trimmed["comparison"]["delta"] == 0
    assert trimmed["tokens_saved"] > 30 and trimmed["largest_loss"] > 0
    assert sum(request.step == 0 for request in agent_requests(model)) == 25

    assert "release-notes: the evals test 1 of 4 rules (25%); trials opened 1 of 2 files" in done.stdout
    assert f"release-notes/SKILL.md:18  {CVE}" in done.stdout
    assert "useless" not in done.stdout
    assert {path: path.read_bytes() for path in skill.rglob("*.*")} == before
    assert read_gaps(skill, here / ".skill-eval").unopened_files == ("references/security.md",)


def test_a_plugins_script_and_a_subagents_reading_are_seen(here, serve, cli):
    root = "${CLAUDE_PLUGIN_ROOT}"
    write(here / "team", {".claude-plugin/plugin.json": '{"name": "team"}', "tools/x.sh": "echo ran"})
    case = {"allowed_tools": ["Read", "Agent", "Bash(sh:*)"]}
    body = f"Script: {root}/tools/x.sh\nNotes: {root}/skills/guide/a.md"
    make_skill(here / "team/skills", {"a": case}, body=body, files={"a.md": "a", "b.md": "b"})

    def delegate(request):
        if request.schema:
            return list_rules()
        if asked := re.search(r"Look at (\S+)", request.prompt):
            return Say("Seen.") if request.step else Use("Read", {"file_path": asked[1]})
        if request.step == 0:
            return load_skill("team:guide")
        paths = dict(re.findall(r"(Script|Notes): (/\S+)", request.text))
        task = {"description": "Look", "prompt": f"Look at {paths['Notes']}", "run_in_background": False}
        return [bash(f"sh {paths['Script']}"), Use("Agent", task), Say("hello")][min(request.step, 3) - 1]

    serve(delegate)
    done = cli("coverage", "team/skills/guide")
    assert done.returncode == 0, done.stdout + done.stderr
    opened = {file["path"]: file["opened_in"] for file in stored_coverage()["files"]}
    assert opened == {"../../tools/x.sh": 1, "a.md": 1, "b.md": 0}
