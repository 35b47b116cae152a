"""Building blocks for validation scripts. Each check gives a list of what passed and a list of what failed."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any, Callable, Dict, Iterable, List, Tuple  # noqa: UP035

Results = Tuple[List[str], List[str]]  # noqa: UP006
ValidatorFn = Callable[[Path, Dict[str, Any]], Results]  # noqa: UP006

TEST_CONTEXT_FILE = os.environ.get("BENCH_TEST_CONTEXT", "_test_context.json")
TEST_RESULTS_FILE = os.environ.get("BENCH_TEST_RESULTS", "_test_results.json")

_STARTER_SKILLS = ("langchain-oss-primer", "framework-selection", "ecosystem-primer")
_NOISE_TASKS = {
    "docker_patterns": (
        "Dockerfile.nodejs",
        "a multi-stage, non-root Node.js Dockerfile with a health check",
    ),
    "react_components": (
        "UserProfile.tsx",
        "a React component that loads a user, with loading and error states",
    ),
    "api_docs": ("openapi.yaml", "an OpenAPI description of GET /users and POST /users, errors included"),
}


def load_test_context(path: str | Path = TEST_CONTEXT_FILE) -> dict[str, Any]:
    try:
        return dict(json.loads(Path(path).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def write_test_results(results: Any, path: str | Path = TEST_RESULTS_FILE) -> None:
    Path(path).write_text(json.dumps(results, default=str), encoding="utf-8")


def check_file_exists(test_dir: str | Path, filepath: str) -> Results:
    return _verdict(
        Path(test_dir, filepath).exists(), f"File exists: {filepath}", f"File missing: {filepath}"
    )


def check_pattern(filepath: str | Path, pattern: str, description: str, flags: int = 0) -> Results:
    if not Path(filepath).is_file():
        return _no_file(filepath, description)
    return _verdict(_holds(filepath, pattern, flags), description, f"Missing: {description}")


def check_no_pattern(filepath: str | Path, pattern: str, description: str, flags: int = 0) -> Results:
    if not Path(filepath).is_file():
        return _no_file(filepath, description)
    return _verdict(not _holds(filepath, pattern, flags), f"No {description}", f"Unexpected: {description}")


def check_skill_invoked(outputs: dict[str, Any] | None, skill_name: str, required: bool = False) -> Results:
    if skill_name in _invoked(outputs):
        return [f"Invoked {skill_name} skill"], []
    return _verdict(not required, f"Note: did not invoke {skill_name}", f"Did NOT invoke {skill_name} skill")


def run_validators(validators: Iterable[ValidatorFn], test_dir: Path, outputs: dict[str, Any]) -> Results:
    return _joined(validator(test_dir, outputs) for validator in validators)


def compose_validators(*validators: ValidatorFn) -> ValidatorFn:
    return lambda test_dir, outputs: run_validators(validators, test_dir, outputs)


def check_starter_skill_first(outputs: dict[str, Any] | None) -> Results:
    invoked = _invoked(outputs)
    if not invoked or (outputs or {}).get("treatment_name") == "ALL_MAIN_SKILLS":
        return ["Note: no starter skill is expected"], []
    first = invoked[0]
    return _verdict(
        first in _STARTER_SKILLS,
        f"Starter skill invoked first: {first}",
        f"Starter skill not invoked first: {first}",
    )


def get_noise_task_prompts(noise_tasks: Iterable[str]) -> list[str]:
    return [f"Write {content}, as {file}." for file, content in _noise(noise_tasks)]


def check_noise_outputs(noise_tasks: Iterable[str], test_dir: Path | None = None) -> Results:
    return _joined(check_file_exists(test_dir or ".", file) for file, _ in _noise(noise_tasks))


def _noise(names: Iterable[str]) -> list[tuple[str, str]]:
    return [_NOISE_TASKS[name] for name in names if name in _NOISE_TASKS]


def _invoked(outputs: dict[str, Any] | None) -> list[str]:
    return list((outputs or {}).get("events", {}).get("skills_invoked", []))


def _holds(filepath: str | Path, pattern: str, flags: int) -> bool:
    return bool(re.search(pattern, Path(filepath).read_text(encoding="utf-8", errors="replace"), flags))


def _no_file(filepath: str | Path, description: str) -> Results:
    return [], [f"{description}: file not found ({Path(filepath).name})"]


def _verdict(held: bool, if_held: str, if_not: str) -> Results:
    return ([if_held], []) if held else ([], [if_not])


def _joined(results: Iterable[Results]) -> Results:
    pairs = list(results)
    return [text for pair in pairs for text in pair[0]], [text for pair in pairs for text in pair[1]]
