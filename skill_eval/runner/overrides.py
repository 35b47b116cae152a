"""Puts labels in place of the judge's verdicts. Stored trials and the cache keep the judge's own."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.judge.labels import read_labels
from skill_eval.loading.discovery import discover
from skill_eval.loading.skill import skill_file
from skill_eval.models.base import Problem
from skill_eval.models.document import shown
from skill_eval.models.run import CaseRecord, LabelRecord, Run, SuiteRecord
from skill_eval.models.suite import Suite
from skill_eval.models.trial import Grade, GradeLabel, Trial
from skill_eval.runner.grading import describe_uncounted_error, find_grading_faults
from skill_eval.settings import Settings
from skill_eval.system.label_files import labels_folder


def find_labels_folder(suite: SuiteRecord) -> Path | None:
    """None if the suite's evals are not on this machine."""
    # The root of a suite whose one file is beside SKILL.md need not exist.
    if os.path.isdir(suite.root) or skill_file(suite.root.parent):  # noqa: PTH112 (never raises)
        return labels_folder(suite.root)
    found = find_suite(suite)
    return labels_folder(found.root) if found else None


def find_suite(suite: SuiteRecord) -> Suite | None:
    """The suite as its files are on this machine, with whatever problems they have."""
    # A run that was downloaded from CI names its eval files from the top of the checkout.
    places = [*(case.source.file for case in suite.cases[:1]), suite.root]
    found = discover(list(filter(os.path.exists, places))[:1], Settings(), {}).suites
    return found[0] if found else None


def with_current_labels(run: Run, *, needs_folder: bool = False) -> Run:
    """The run with the labels as their files are now. A suite that is not on this machine keeps those it has.

    With `needs_folder`, so does one that has no folder of labels. Raises `InputError` for an invalid label.
    """
    suites = []
    errors: list[Problem] = []
    for suite in run.suites:
        folder = find_labels_folder(suite)
        if folder is None or (needs_folder and not os.path.lexists(folder)):
            suites.append(suite)
            continue
        found = read_labels([folder] if os.path.lexists(folder) else [])
        errors += found.errors
        records = [
            LabelRecord(
                file=shown(path).as_posix(),
                attempt=label.attempt,
                criterion=label.criterion,
                passed=label.passed,
                note=label.note,
            )
            for path, label in found.by_path.items()
        ]
        suites.append(suite.model_copy(update={"labels": tuple(records)}))
    if errors:
        raise InputError(*dict.fromkeys(errors))
    return run.model_copy(update={"suites": tuple(suites)})


def apply_labels(run: Run, trials: Iterable[Trial]) -> tuple[Run, list[Trial]]:
    """The trials as they are scored, and the run with a note on each label that has lost its criterion."""
    overrides = Overrides(run)
    labelled = [overrides.apply(trial) for trial in trials]
    suites = []
    for suite in run.suites:
        notes = _describe_unused(suite, labelled) if suite.labels else []
        suites.append(suite.model_copy(update={"notes": (*suite.notes, *notes)}))
    return run.model_copy(update={"suites": tuple(suites)}), labelled


class Overrides:
    def __init__(self, run: Run) -> None:
        self._cases: dict[tuple[str, str], CaseRecord] = {}
        self._labels: dict[tuple[str, str | None, tuple[str, str | None]], LabelRecord] = {}
        """By suite, attempt and wording."""
        for suite in run.suites:
            for label in suite.labels:
                self._labels[suite.name, label.attempt, label.criterion.wording] = label
            if suite.labels:
                self._cases |= {(suite.name, case.id): case for case in suite.cases}

    def apply(self, trial: Trial) -> Trial:
        case = self._cases.get((trial.suite, trial.case))
        if case is None or trial.attempt is None or not trial.attempt.transcript.finished:
            return trial
        attempt_id = trial.attempt_id
        criteria = {each.id: each.criterion for each in case.assertions_under(trial.variant)}
        grades, outdated_notes = [], set()
        for grade in trial.grades:
            criterion = criteria.get(grade.id)
            if criterion and (label := self._labels.get((trial.suite, attempt_id, criterion.wording))):
                grades.append(_override(grade, label, scaled=criterion.scaled))
                outdated_notes.add(describe_uncounted_error(grade))
            else:
                grades.append(grade)

        # A fault that followed from the verdicts is worked out again. Any other stands.
        config = case.configs.get(trial.variant)
        default_shell = config is not None and config.default_shell
        fault = trial.fault
        if fault is None or fault in find_grading_faults(trial.grades, trial.attempt, default_shell):
            fault = next(find_grading_faults(grades, trial.attempt, default_shell), None)
        if not outdated_notes:
            return trial
        notes = tuple(note for note in trial.notes if note not in outdated_notes)
        return trial.model_copy(update={"grades": tuple(grades), "fault": fault, "notes": notes})


def _override(grade: Grade, label: LabelRecord, *, scaled: bool) -> Grade:
    score = float(label.passed) if scaled else None
    mark = GradeLabel(
        file=label.file,
        note=label.note,
        changed=(grade.passed, grade.score) != (label.passed, score),
        judge_passed=grade.passed,
        judge_score=grade.score,
        judge_reason=grade.error or grade.reason,
        judge_evidence=grade.evidence,
    )
    verdict = {"passed": label.passed, "score": score, "error": None, "error_cause": None}
    # The judge's reason and quote are for its own verdict, so no report may give them for this one.
    grounds = {"reason": _describe(mark, label.passed), "evidence": "", "verified": True}
    return grade.model_copy(update={**verdict, **grounds, "label": mark})


def _describe(mark: GradeLabel, passed: bool) -> str:
    judge = {True: "said pass", False: "said fail", None: "gave no verdict"}[mark.judge_passed]
    if mark.judge_score is not None:
        judge = f"gave {mark.judge_score:.2f}"
    sentence = (
        f"Labelled {'pass' if passed else 'fail'}, {'where' if mark.changed else 'and'} the judge {judge}."
    )
    return f"{sentence} Note: {mark.note}" if mark.note else sentence


def _describe_unused(suite: SuiteRecord, trials: Sequence[Trial]) -> list[str]:
    """A label of an attempt that is not in the run is there for `calibrate`, and needs no word."""
    attempts: set[str] = set()
    used: set[str] = set()
    for trial in trials:
        if trial.suite == suite.name:
            attempts.add(trial.attempt_id)
            used.update(grade.label.file for grade in trial.grades if grade.label)
    notes = []
    for label in suite.labels:
        if label.attempt in attempts and label.file not in used:
            notes.append(
                f"{label.file} is not applied, since no criterion with its wording was judged on that attempt."
            )
    return notes
