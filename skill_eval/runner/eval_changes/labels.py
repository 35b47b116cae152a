"""The labels that a change adds, removes or turns."""

import os
from collections.abc import Iterator

from skill_eval.judge.labels import Label, Subject, read_labels
from skill_eval.models.eval_changes import Action, EvalChange
from skill_eval.models.suite import BASE, WITHOUT_SKILL, Suite
from skill_eval.runner.eval_changes.trees import Trees
from skill_eval.system.label_files import labels_folder


def compare_labels(old: Suite | None, new: Suite, trees: Trees) -> Iterator[EvalChange]:
    before, after = _read(old, trees), _read(new, trees)
    for subject, (file, label) in after.items():
        if subject not in before:
            yield _change(label, file, "added", is_weaker=_overrules(label) and _favours_subject(label))
        elif before[subject][1].verdict != label.verdict:
            yield _change(label, file, "edited", is_weaker=_favours_subject(label))
    for subject, (file, label) in before.items():
        if subject not in after:
            yield _change(label, file, "removed", is_weaker=_overrules(label) and not _favours_subject(label))


def _read(suite: Suite | None, trees: Trees) -> dict[Subject, tuple[str | None, Label]]:
    if suite is None or not os.path.lexists(folder := labels_folder(suite.root)):
        return {}
    found = read_labels([folder]).by_path
    return {label.subject: (trees.name_of(path), label) for path, label in found.items()}


def _overrules(label: Label) -> bool:
    return label.verdict != label.judge.verdict


def _favours_subject(label: Label) -> bool:
    """A failure on the other side of a comparison hides a regression, or makes up a lift."""
    return label.passed != (label.variant in (BASE, WITHOUT_SKILL))


def _change(label: Label, file: str | None, action: Action, *, is_weaker: bool) -> EvalChange:
    judge = "gave no verdict" if label.judge.verdict == "error" else f"said {label.judge.verdict}"
    return EvalChange(
        part="label",
        action=action,
        effect="weaker" if is_weaker else "none",
        case=label.case,
        what=label.criterion.text,
        detail=f"{label.verdict} under {label.variant}, and the judge {judge}",
        file=file,
    )
