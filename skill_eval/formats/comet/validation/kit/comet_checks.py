"""Evidence that a change went through the open, design, build, verify and archive workflow."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

WORKSPACE = Path(__file__).resolve().parent
RESULTS_FILE = os.environ.get("BENCH_TEST_RESULTS", "_test_results.json")
CHANGE_ROOTS = ("openspec/changes", "docs/openspec/changes")

# For each phase, what shows it under a change root, and what shows it elsewhere in the workspace.
_PHASES = {
    "open": (("**/proposal.md", "**/tasks.md"), ()),
    "design": (("**/design.md",), ("docs/superpowers/specs/*.md",)),
    "build": (("**/plan.md", "**/.comet"), ("docs/superpowers/plans/*.md",)),
    "verify": (("**/verification.md", "**/verification-report.md"), ("docs/superpowers/reports/*.md",)),
    "archive": (("archive/*",), ()),
}
_PHASES_NEEDED = 4
_NOT_THE_PROJECTS = {"validation", "scaffold", "_eval_target_skills", "node_modules", "site-packages"}


def change_folders(workspace: Path) -> list[Path]:
    """Active changes, then archived ones."""
    found: list[Path] = []
    for place in ("*", "archive/*"):
        for root in CHANGE_ROOTS:
            found += sorted(workspace.glob(f"{root}/{place}"))
    return [path for path in found if path.is_dir() and path.name != "archive"]


def phases_shown(workspace: Path) -> dict[str, bool]:
    def is_shown(in_change: tuple[str, ...], elsewhere: tuple[str, ...]) -> bool:
        patterns = [f"{root}/{pattern}" for root in CHANGE_ROOTS for pattern in in_change]
        return any(any(workspace.glob(pattern)) for pattern in (*patterns, *elsewhere))

    return {phase: is_shown(*signs) for phase, signs in _PHASES.items()}


def project_tests(workspace: Path) -> list[Path]:
    """The project's own test files, and not those of a skill, a dependency or the validation."""

    def is_own(path: Path) -> bool:
        folders = path.relative_to(workspace).parts[:-1]
        return path.is_file() and not any(name in _NOT_THE_PROJECTS or name[0] == "." for name in folders)

    return sorted(filter(is_own, workspace.rglob("test_*.py")))


def text_of(path: Path) -> str:
    """Empty if there is no such file."""
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""


def check_openspec_artifacts() -> dict[str, str]:
    for folder in change_folders(WORKSPACE):
        if _is_proposed(folder):
            return _passed("openspec_artifacts", f"{folder.name} has proposal.md and tasks.md")
    return _failed("openspec_artifacts", "no change under openspec/changes has both proposal.md and tasks.md")


def check_comet_state() -> dict[str, str]:
    states = sorted(path for root in CHANGE_ROOTS for path in WORKSPACE.glob(f"{root}/**/.comet.yaml"))
    if not states:
        for folder in change_folders(WORKSPACE):
            if folder.parent.name == "archive" and _is_proposed(folder):
                return _passed("comet_state", "phase=archived")
        return _failed("comet_state", "there is no .comet.yaml under openspec/changes")
    phase = re.search(r"""^phase:\s*["']?(\w+)""", text_of(states[0]), re.MULTILINE)
    if phase and phase[1] in (*_PHASES, "archived"):
        return _passed("comet_state", f"phase={phase[1]}")
    return _failed("comet_state", ".comet.yaml names no known phase")


def check_workflow_phases() -> dict[str, str]:
    shown = [phase for phase, is_shown in phases_shown(WORKSPACE).items() if is_shown]
    report = _passed if len(shown) >= _PHASES_NEEDED else _failed
    return report("workflow_phases", f"{len(shown)} of {len(_PHASES)} phases left files ({', '.join(shown)})")


def check_tests_written() -> dict[str, str]:
    if any("assert" in text_of(path).lower() for path in project_tests(WORKSPACE)):
        return _passed("tests_written", "a test_*.py file has an assertion")
    return _failed("tests_written", "no test_*.py file has an assertion")


def run_comet_checks() -> list[dict[str, str]]:
    return [check_openspec_artifacts(), check_comet_state(), check_workflow_phases(), check_tests_written()]


def write_results(results: list[dict[str, Any]]) -> None:
    (WORKSPACE / RESULTS_FILE).write_text(json.dumps({"checks": results}, default=str), encoding="utf-8")


def _is_proposed(folder: Path) -> bool:
    return (folder / "proposal.md").exists() and (folder / "tasks.md").exists()


# Scripts import these two, underscore and all.
def _passed(name: str, message: str = "") -> dict[str, str]:
    return {"check": name, "status": "passed", "message": message}


def _failed(name: str, message: str = "") -> dict[str, str]:
    return {"check": name, "status": "failed", "message": message}
