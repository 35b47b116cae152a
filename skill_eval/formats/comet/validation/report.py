"""Reads what a validation script reported."""

import json
from collections.abc import Iterator
from typing import Any

from skill_eval.models.trial import Part

_STATUSES = dict.fromkeys(("passed", "pass", "ok", "success"), True) | dict.fromkeys(
    ("failed", "fail", "error"), False
)
_KEYS = {"passed", "failed", "checks", "error"}


def find_report(results_file: str, stdout: str) -> dict[str, Any] | None:
    """From the results file, else from the whole output, else from its last line that is one."""
    for text in (results_file, stdout, *reversed(stdout.splitlines())):
        try:
            report = json.loads(text)
        except (ValueError, RecursionError):
            continue
        if isinstance(report, dict) and report.keys() & _KEYS:
            return report
    return None


def parts_of(report: dict[str, Any]) -> list[Part]:
    parts = [*_listed(report, "passed"), *_listed(report, "failed"), *_checks(report.get("checks"))]
    if not parts and report.get("error"):
        return [Part(text=str(report["error"]), passed=False)]
    return parts


def _listed(report: dict[str, Any], key: str) -> list[Part]:
    entries = report.get(key)
    # Some scripts put a count here, beside their `checks`.
    entries = (
        entries if isinstance(entries, list) else [entries] if entries and isinstance(entries, str) else []
    )
    return [Part(text=str(entry), passed=key == "passed") for entry in entries]


def _checks(checks: Any) -> Iterator[Part]:
    for check in checks if isinstance(checks, list) else ():
        if isinstance(check, dict) and (status := str(check.get("status")).strip().lower()) in _STATUSES:
            name = check.get("check") or check.get("name") or "check"
            detail = check.get("message") or check.get("reason") or check.get("error")
            yield Part(text=f"{name}: {detail}" if detail else str(name), passed=_STATUSES[status])
