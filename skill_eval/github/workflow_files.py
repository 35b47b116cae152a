"""What the repository's workflow files say. They are only read, and one that is not valid says nothing."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from skill_eval import loading
from skill_eval.errors import InputError
from skill_eval.models.eval_changes import Effect, EvalChange
from skill_eval.runner.eval_changes.edits import effect_of, pair_up
from skill_eval.runner.eval_changes.outline import WITHOUT_EFFECT
from skill_eval.settings import Settings
from skill_eval.system.git import GitError, files_at, git

FOLDER = ".github/workflows/"
PROTECTION = "fail-on-weakened-evals"

_NOT_SETTINGS = ("skill-path", "changed-only", "merge", "python-packages", "if", "continue-on-error")
"""The other inputs and keys of a step that decide what it tests, and whether that counts."""


@dataclass(frozen=True)
class _Step:
    job: str
    inputs: dict[str, str]


def compare_steps(root: Path, commit: str, name: str) -> Iterator[EvalChange]:
    """How the change edits this action's steps in a workflow. A pull request runs with its own version of it."""
    try:
        today = (root / name).read_bytes()
    except OSError:
        return
    keys: list[Callable[[_Step], Hashable]] = [
        lambda step: tuple(sorted(step.inputs.items())),
        lambda step: (step.job, step.inputs.get("skill-path")),
        lambda step: step.job,
        lambda step: True,
    ]
    pairs, removed, _ = pair_up(_steps(_read_at(root, commit, name)), _steps(_parse(today)), keys)
    for step in removed:
        what = f"the step in the job {step.job}"
        yield EvalChange(part="workflow", action="removed", effect="weaker", what=what, file=name)
    for old, new in pairs:
        for key in {**old.inputs, **new.inputs}:
            before, after = old.inputs.get(key), new.inputs.get(key)
            if before != after:
                yield EvalChange(
                    part="workflow",
                    action="edited",
                    effect=_effect(key, before, after),
                    what=key,
                    before=before or "not set",
                    after=after or "not set",
                    file=name,
                )


def find_review_workflow(root: Path, commit: str) -> str | None:
    """The file name of a workflow that is started by hand with a pull request's number and a commit."""
    for name in sorted(files_at(root, commit)):
        if name.startswith(FOLDER) and name.endswith((".yml", ".yaml")):
            inputs = _at(_read_at(root, commit, name), "on", "workflow_dispatch", "inputs")
            if inputs.keys() >= {"pr-number", "commit"}:
                return name.removeprefix(FOLDER)
    return None


def _effect(key: str, before: str | None, after: str | None) -> Effect:
    name = key.replace("-", "_")
    if key == PROTECTION and (before or "false").lower() == "false" and after and after.lower() != "false":
        return "none"  # Switched on, perhaps by an expression.
    try:
        old, new = (loading.read_settings({name: text}, str) for text in (before, after))
    except InputError:
        return "unknown"  # An expression, or no setting.
    return effect_of(name, getattr(old, name), getattr(new, name))


def _steps(workflow: Any) -> list[_Step]:
    steps = []
    for name, job in _at(workflow, "jobs").items():
        listed = _at(job).get("steps")
        if not isinstance(listed, list):
            continue
        for step in listed:
            given = _at(step, "with")
            if "skill-eval" in str(_at(step).get("uses")) or "skill-path" in given:
                inputs = {key.lower(): str(value).strip() for key, value in (step | given).items()}
                steps.append(
                    _Step(name, {key: text for key, text in inputs.items() if text and _counts(key)})
                )
    return steps


def _counts(key: str) -> bool:
    name = key.replace("-", "_")
    if key in (*_NOT_SETTINGS, "case", "tag"):
        return True
    return name in Settings.model_fields and name not in WITHOUT_EFFECT


def _read_at(root: Path, commit: str, name: str) -> Any:
    try:
        return _parse(git(root, "cat-file", "blob", f"{commit}:{name}"))
    except GitError:
        return None


def _parse(text: str | bytes) -> Any:
    try:
        # Every scalar stays text, as an input does, and `on` does not become true.
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return None


def _at(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping under these keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
