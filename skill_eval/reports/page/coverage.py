"""`coverage.html`: the lines of `SKILL.md`, with what the trials showed of each rule in the margin."""

from collections import defaultdict
from collections.abc import Sequence

from skill_eval.english import pluralize
from skill_eval.models.coverage import COVERAGE_JSON, Coverage, Rule
from skill_eval.reports import coverage as wording
from skill_eval.reports import figures
from skill_eval.reports.page import view
from skill_eval.reports.page.document import build_document, embed_data
from skill_eval.reports.page.view import View
from skill_eval.reports.tables import Table

_STYLES = ["base.css", "overview.css", "coverage.css", "touch.css"]
_SCRIPTS = ["dom.js", "text.js", "coverage.js"]
_KINDS = {
    "broken": "Broken",
    "unexercised": "Never exercised",
    "unchecked": "No assertion",
    "unknown": "Unknown",
    "tested": "Tested",
}
"""With their labels. A line with several rules takes the colour of the first kind among them."""


def render(coverage: Coverage, lines: Sequence[str]) -> bytes:
    headline = wording.headline(coverage)
    kinds = list(map(_kind_of, coverage.rules))
    files = [[file.path, file.status, wording.describe_file(file)] for file in coverage.files]
    page = {
        "headline": headline,
        "effort": wording.describe_effort(coverage),
        "caveats": list(filter(None, [coverage.rules_error, *coverage.notes])),
        "kinds": [
            {"kind": kind, "label": label, "count": kinds.count(kind)}
            for kind, label in _KINDS.items()
            if kind in kinds
        ],
        "files": view.table(Table("Files", ["File", "Status", "Use"], files, [False] * 3)),
        "sections": view.table(wording.sections_table(coverage)),
        "sectionLines": [section.line for section in coverage.sections],
        "ablation": wording.describe_ablation(coverage),
        "lines": _describe_lines(coverage, lines),
    }
    return build_document(headline, COVERAGE_JSON, _STYLES, _SCRIPTS, [embed_data("coverage", page)])


def _kind_of(rule: Rule) -> str:
    if rule.status == "broken":
        return "broken"
    if rule.status == "not-exercised":
        return "unexercised"
    if rule.tested is None:
        return "unknown"
    return "tested" if rule.tested else "unchecked"


def _describe_lines(coverage: Coverage, lines: Sequence[str]) -> list[View]:
    starting: dict[int, list[View]] = defaultdict(list)
    covering: dict[int, set[str]] = defaultdict(set)
    for rule in coverage.rules:
        starting[rule.line].append(_describe_rule(coverage, rule))
        for number in range(rule.line, rule.last_line + 1):
            covering[number].add(_kind_of(rule))
    sections = {}
    for section in coverage.sections:
        effect = "" if section.effect is None else f", {figures.points(section.effect)} points"
        sections[section.line] = f"Section: {wording.name_verdict(section)}{effect}"
    return [
        {
            "text": line.removesuffix("\n"),
            "kind": next((kind for kind in _KINDS if kind in covering[number]), None),
            "rules": starting[number],
            "section": sections.get(number),
        }
        for number, line in enumerate(lines, 1)
    ]


def _describe_rule(coverage: Coverage, rule: Rule) -> View:
    trials = []
    for each in sorted(rule.observations, key=lambda each: each.followed):
        trials.append(
            {
                "name": wording.name_trial(coverage, each),
                "status": "passed" if each.followed else "failed",
                "reason": each.reason,
                "evidence": each.evidence,
            }
        )
    return {
        "kind": _kind_of(rule),
        "label": _KINDS[_kind_of(rule)],
        "text": rule.text,
        "finding": _describe_finding(rule),
        "assertions": [f"{coverage.suite}/{each.case} {each.id}: {each.text}" for each in rule.noticed_by],
        "trials": trials,
    }


def _describe_finding(rule: Rule) -> str:
    if rule.status == "not-exercised":
        return "No trial brought about the situation that it is for. Add a case that does."
    if rule.status == "unknown":
        return "No trial is known to have exercised it, but not all could be checked against it."
    seen = f"Followed in {pluralize(len(rule.observations), 'trial')}"
    if rule.status == "broken":
        seen = wording.describe_breaches(rule)
    if rule.tested is None:
        return f"{seen}. No assertion is known to notice a breach, but not all trials could be checked against it."
    if rule.tested:
        return f"{seen}. A breach would fail:"
    return f"{seen}. No assertion would notice a breach. Add one to a case that exercises it."
