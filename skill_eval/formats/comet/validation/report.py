"""Reads what a validation script reported."""

import json
from collections.abc import Iterator
from typing import Any

from skill_eval.models.trial import Part

_PASSING = ("passed", "pass", "ok", "success")
_FAILING = ("failed", "fail", "error")
_KEYS = {"passed", "failed", "checks", "error"}


def find_report(results_file: str, stdout: str) -> dict[str, Any] | None:
    """Try the results file's text, then the whole output, then each line of the output from the last."""
    for text in (results_file, stdout, *reversed(stdout.splitlines())):
        try:
            report = json.loads(text)
        except (ValueError, RecursionError):
            continue
        if isinstance(report, dict) and report.keys() & _KEYS:
            return report
    return None


def read_results(report: dict[str, Any]) -> list[Part]:
    parts = [*_read_list(report, "passed"), *_read_list(report, "failed"), *_read_checks(report)]
    if not parts and report.get("error"):
        return [Part(text=str(report["error"]), passed=False)]
    return parts


def _read_list(report: dict[str, Any], key: str) -> list[Part]:
    entries = report.get(key)
    if entries and isinstance(entries, str):
        entries = [entries]
    if not isinstance(entries, list):  # Some scripts put a count here, beside their `checks`.
        return []
    return [Part(text=str(entry), passed=key == "passed") for entry in entries]


def _read_checks(report: dict[str, Any]) -> Iterator[Part]:
    checks = report.get("checks")
    if not isinstance(checks, list):
        return
    for check in checks:
        if not isinstance(check, dict):
            continue
        status = str(check.get("status")).strip().lower()
        if status not in _PASSING + _FAILING:  # Such as "skipped".
            continue
        name = check.get("check") or check.get("name") or "check"
        detail = check.get("message") or check.get("reason") or check.get("error")
        yield Part(text=f"{name}: {detail}" if detail else str(name), passed=status in _PASSING)
