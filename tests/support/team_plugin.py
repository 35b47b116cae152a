"""A scripted agent for examples/team-plugin. All that it answers comes from what the skills gave it."""

import re

from skill_eval.testing import Say, Use
from tests.support import ROOT, bash, load_skill, quoting_judge

TEAM_PLUGIN = ROOT / "examples" / "team-plugin"
PIP_OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(ROOT / ".venv" / "wheelhouse")}
"""The example's one dependency is among the wheels that `make test` downloads."""


def follow_the_skills(request):
    if request.schema:
        return quoting_judge(request)
    wanted = {
        "on call": "on-call",
        "commit-message": "commit-message",
        "commit message": "commit-message",
        "Write the": "release-notes",
    }
    skill = next((name for words, name in wanted.items() if words in request.prompt), None)
    folder = re.search(r"Base directory for this skill: (\S+)", request.text)
    if not folder:
        is_offered = f"team:{skill}" in request.skills and not request.tool_results
        return load_skill(f"team:{skill}") if is_offered else Say("I would have to guess.")
    return {"on-call": on_call, "commit-message": commit_message, "release-notes": release_notes}[skill](
        request, folder[1]
    )


def on_call(request, folder):
    if not request.tool_results:
        day = re.search(r"\d{4}-\d\d-\d\d", request.prompt)[0]
        return bash(f"python3 {folder}/scripts/who.py evals/files/rota.yaml {day}")
    return Say(request.tool_results[-1])


def commit_message(request, folder):
    if not (types := change_types(request)):
        return read_once(request, f"{folder}/../../shared/change-types.md")
    if "crashed" in request.prompt:
        return Say(f"{types[1][0]}: export an empty table\n\nThe export crashed when there were no rows.")
    changes = {
        "can now": "export CSV",
        "no longer hangs": "answer a wrong password",
        "removed": "remove the feed",
    }
    for (kind, _), (words, subject) in zip(types, changes.items(), strict=False):
        if words in request.prompt:
            return Say(f"{kind}: {subject}")
    return Say(f"{types[3][0]}: rename private variables")


def release_notes(request, folder):
    if not (types := change_types(request)):
        return read_once(request, re.search(r"Read `(\S+)`", request.text)[1])
    version = re.search(r"\d\.\d\.\d", request.prompt)[0]
    today = re.search(r"Today is (\S+)\.", request.text)[1]
    headings = [heading for _, heading in (types[2:3] if "gone" in request.prompt else types[:2])]
    return Say("\n".join([f"## {version} ({today})", *(f"### {heading}" for heading in headings)]))


def change_types(request):
    return re.findall(r"\| `(\w+)` \|.*\| ([\w ]+) \|", "\n".join(request.tool_results))


def read_once(request, path):
    return Use("Read", {"file_path": path}) if request.step < 2 else Say("I could not read the types.")
