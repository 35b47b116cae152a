"""Records of a history, written as short strings, and a repository whose agent does what its skill says."""

import json
import sys
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from skill_eval.analysis.drops import with_drops
from skill_eval.analysis.history import build_trends
from skill_eval.models.history import TRIAL
from skill_eval.system.history_files import list_records, new_record_name, read_records, write_record
from tests.support import skill_md, write
from tests.support.runs import make_skill

GOOD, BAD = "++++++++", "++------"
_ATTEMPTS = count()


def sha(number):
    return f"{number + 1:04}abc".ljust(40, "0")


def suite_run(number, outcomes, **fields):
    """The run of commit `number`, with one new trial for each case: + passed, - failed, E had no score."""
    scored = [(case, outcome == "+") for case, outcome in enumerate(outcomes) if outcome != "E"]
    scores = [
        TRIAL.pack(case.to_bytes(4), next(_ATTEMPTS).to_bytes(4), 100 * passed, 1, passed).hex()
        for case, passed in scored
    ]
    time = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=number)).isoformat()
    return {
        **dict.fromkeys(("judge", "partial", "lift", "recall", "false_trigger_rate", "cost_usd")),
        "suite": "guide",
        "started_at": time,
        "commit": sha(number),
        "parent": sha(number - 1),
        "committed_at": time,
        "dirty": False,
        "skill_digest": f"version {number}",
        "cases_digest": "cases",
        "agent": "claude-code",
        "version_digest": "version",
        "model": "model",
        "subject": "with-skill",
        "triggers_only": False,
        "pass_rate": 100 * sum(passed for _, passed in scored) / len(scored) if scored else None,
        "cases": len(outcomes),
        "unscored_cases": outcomes.count("E"),
        "errors": outcomes.count("E"),
        "scores": " ".join(scores),
        **fields,
    }


def series(*outcomes, start=0, **fields):
    return [suite_run(number, each, **fields) for number, each in enumerate(outcomes, start)]


def reusing(earlier, number, **fields):
    same = {name: earlier[name] for name in ("scores", "skill_digest", "pass_rate", "cases")}
    return suite_run(number, "+", **same, **fields)


def trends_of(runs):
    return with_drops(build_trends(runs))


def store(runs, out=".skill-eval"):
    for run in runs:
        write_record(Path(out), new_record_name(), [run])


def recorded(out=".skill-eval"):
    runs, problems = read_records(list_records(Path(out)))
    assert not problems
    return runs


def obedient_skill(root, cases=6):
    """Its agent prints the installed skill, so a case passes while the skill says hello."""
    program = [sys.executable, "-c", "import glob; print(open(glob.glob('.*/skills/*/SKILL.md')[0]).read())"]
    config = json.dumps({"agent": "command", "agent_command": " ".join(map(json.dumps, program))})
    prompts = {str(number): {"prompt": f"Greet guest {number}"} for number in range(cases)}
    return make_skill(root, prompts, body="Say hello.", files={"evals/eval-config.yaml": config})


def rewrite_skill(skill, body):
    write(skill, {"SKILL.md": skill_md(body=body)})
