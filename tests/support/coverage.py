"""A scripted model for the questions of `coverage`, and a way to run the command in this process."""

import json
import re
from pathlib import Path

import pytest

from skill_eval import cli
from skill_eval.testing import answer


def asks_for_rules(request):
    return "rules" in (request.schema or {}).get("properties", {})


def asks_about_trial(request):
    return "exercised" in (request.schema or {}).get("properties", {})


def list_rules(*quotes):
    return answer(rules=[{"line": 0, "quote": quote, "text": quote} for quote in quotes])


def finding(verdict="followed", evidence="", noticed_by=()):
    return {"evidence": evidence, "reason": "It shows.", "verdict": verdict, "noticed_by": list(noticed_by)}


def report_findings(request, findings):
    """`findings` has those of the exercised rules, by their text."""
    listed = re.search(r"<rules>\n(.*?)\n</rules>", request.text, re.DOTALL)[1]
    rules = [json.loads(line) for line in listed.split("\n")]
    return answer(
        exercised=[
            {"id": rule["id"], **findings[rule["rule"]]} for rule in rules if rule["rule"] in findings
        ],
        not_exercised=[rule["id"] for rule in rules if rule["rule"] not in findings],
    )


def reader(rules):
    """A script that lists these quotes as rules, and gives each its finding in every trial. None is not exercised."""

    def script(request):
        if asks_for_rules(request):
            return list_rules(*rules)
        return report_findings(request, {quote: found for quote, found in rules.items() if found})

    return script


def exit_code_of(*arguments):
    with pytest.raises(SystemExit) as ended:
        cli.main([*map(str, arguments), "--retry-delay", "0"])
    return ended.value.code


def stored_coverage(out=".skill-eval"):
    return json.loads(Path(out, "coverage.json").read_text("utf-8"))
