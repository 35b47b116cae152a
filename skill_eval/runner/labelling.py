"""`label`: records a person's verdict on one criterion of one stored trial."""

import difflib
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.judge.labels import Label, read_labels
from skill_eval.loading.documents.text import MAX_BYTES
from skill_eval.models.document import shown
from skill_eval.models.run import AssertionRecord, CriterionRecord, Run
from skill_eval.models.spelling import suggest
from skill_eval.models.trial import Grade, Trial
from skill_eval.reports.labels import describe_labelling
from skill_eval.reports.text import clip, one_line
from skill_eval.reports.trial_names import name_arguments, out_option, plain_name
from skill_eval.runner.label_contents import MOST_PICTURE_BYTES, build_label
from skill_eval.runner.output import analyse_stored, publish
from skill_eval.runner.overrides import find_labels_folder, with_current_labels
from skill_eval.runner.store import Store
from skill_eval.runner.trial_lookup import find_trials
from skill_eval.system.files import digest_bytes, write_atomically
from skill_eval.system.label_files import SUFFIX
from skill_eval.workspace.variables import redactor_for

LONGEST_NOTE = 2000

_VERDICTS = {"pass": True, "fail": False, "passed": True, "failed": False}
_JUDGE_SAID = {True: "said pass", False: "said fail", None: "gave no verdict"}


@dataclass(frozen=True)
class _Target:
    """A verdict of the judge that can be labelled."""

    trial: Trial
    grade: Grade
    criterion: CriterionRecord


def label(name: str, assertion: str, verdict: str, note: str, out: Path, environ: Mapping[str, str]) -> str:
    """Writes the label and the reports, and says what changed. Raises `InputError`."""
    passed = _VERDICTS.get(verdict.strip().lower())
    if passed is None:
        raise InputError(f'"{verdict}" is not a verdict. {suggest(verdict, ["pass", "fail"])}')
    if len(note) > LONGEST_NOTE:
        raise InputError(
            f"--note: it has {len(note):,} characters, and the limit is {LONGEST_NOTE:,}. Shorten it."
        )
    store = Store(out)
    with store.reopened():
        run, trials = store.read_run(), store.read_trials()
        targets = _find_targets(assertion, run, find_trials(name, run, trials))
        if len(targets) > 1:
            ending = f"{verdict.strip().lower()}{_note_option(note, environ)}{out_option(out)}"
            raise InputError(_list_choices(name, targets, trials, ending))
        trial, grade, criterion = targets[0].trial, targets[0].grade, targets[0].criterion
        folder = _require_labels_folder(run, trial)
        made = build_label(
            run, trial, grade, criterion, passed=passed, note=note.strip(), store=store, environ=environ
        )
        before = analyse_stored(run, trials)
        path, replaced = _write(made, folder, run)
        try:
            run = with_current_labels(run)
            store.write_run(run)
            after = publish(run, trials, store).results
        except OSError as error:
            raise InputError(
                f"{shown(path)} is saved, but the run in {out} could not be written: {error.strerror}. "
                "Fix that, and use `skill-eval report`."
            ) from error
    lines = describe_labelling(trial.id, grade.id, before, after)
    lines.append(f"{'Replaced' if replaced else 'Saved'} {shown(path)}. Commit it to keep the label.")
    if made.pictures_left_out:
        lines.append(
            f"A label holds {MOST_PICTURE_BYTES // 10**6} MB of pictures, so it leaves out {made.pictures_left_out}. "
            "It overrides the verdict all the same, but `calibrate` cannot use it."
        )
    return "\n".join([*lines, f"Report: {out / 'report.html'}"])


def _find_targets(wanted: str, run: Run, trials: Sequence[Trial]) -> list[_Target]:
    """At least one. Variants may differ in their assertions, so each trial is asked."""
    cases = {(suite.name, case.id): case for suite in run.suites for case in suite.cases}
    targets, refusals = [], []
    for trial in trials:
        assertions = cases[trial.suite, trial.case].assertions_under(trial.variant)
        try:
            targets.append(_find_target(trial, _find_assertion(wanted, assertions, trial)))
        except InputError as refusal:
            refusals.append(refusal)
    if not targets:
        raise refusals[0]
    return targets


def _find_assertion(wanted: str, assertions: Sequence[AssertionRecord], trial: Trial) -> AssertionRecord:
    """By its id, else by its whole text, else by a part of it. A criterion is preferred to a check."""
    case, words = plain_name(trial.suite, trial.case), _simplify(wanted)
    criteria = [each for each in assertions if each.criterion]

    def has_words(assertion: AssertionRecord) -> bool:
        return bool(words) and any(words in text for text in _texts(assertion))

    for found in (
        [each for each in assertions if each.id.casefold() == words],
        [each for each in criteria if words in _texts(each)],
        [each for each in assertions if words in _texts(each)],
        [each for each in criteria if has_words(each)],
        [each for each in assertions if has_words(each)][:1],
    ):
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f'"{wanted}" matches several criteria of {case}. Give one\'s id:', *_list(found))
    if not criteria:
        raise InputError(
            f"{case} has no criteria, and only the judge's verdict on a criterion can be labelled."
        )
    known = [text for each in criteria for text in (each.id, each.label)]
    meant = difflib.get_close_matches(wanted, known, n=1, cutoff=0.5)
    question = f' Did you mean "{meant[0]}"?' if meant else ""
    raise InputError(f'{case} has no criterion "{wanted}".{question} Its criteria are:', *_list(criteria))


def _simplify(text: str) -> str:
    return " ".join(text.split()).casefold()


def _texts(assertion: AssertionRecord) -> list[str]:
    texts = [assertion.label, assertion.criterion.text] if assertion.criterion else [assertion.label]
    return [_simplify(text) for text in texts]


def _list(assertions: Sequence[AssertionRecord]) -> list[str]:
    return [f"  {each.id}  {clip(one_line(each.label), 200)}" for each in assertions]


def _find_target(trial: Trial, assertion: AssertionRecord) -> _Target:
    if assertion.criterion is None:
        raise InputError(
            f'{assertion.id} ("{clip(one_line(assertion.label), 200)}") is a check, and a label overrides only the '
            "judge. A check gives the same result every time, so if it is wrong, fix it in the eval file."
        )
    name = plain_name(*trial.id)
    if trial.attempt and not trial.attempt.transcript.finished:
        raise InputError(
            f"{name} has no verdict to label: the agent did not finish, so the judge was not asked."
        )
    for grade in trial.grades:
        if trial.attempt and grade.id == assertion.id:
            return _Target(trial, grade, assertion.criterion)
    cause = f" {trial.fault.message}" if trial.fault else " Run it again."
    raise InputError(f"{name} has no verdict to label: the trial ended before the judge was asked.{cause}")


def _note_option(note: str, environ: Mapping[str, str]) -> str:
    return f" --note {shlex.quote(redactor_for((), environ).text(note))}" if note else ""


def _list_choices(name: str, targets: Sequence[_Target], trials: Sequence[Trial], ending: str) -> str:
    arguments = name_arguments(trial.id for trial in trials)
    lines = [f'"{name}" has {len(targets)} trials with that criterion. Choose one:']
    for target in targets:
        # Not every shell takes a comment after a command, so each command has a line to itself.
        trial, said = target.trial, _JUDGE_SAID[target.grade.passed]
        lines.append(f"Trial {trial.index + 1} of {one_line(trial.variant)}, where the judge {said}:")
        lines.append(
            f"  skill-eval label {arguments[target.trial.id]} {shlex.quote(target.grade.id)} {ending}"
        )
    return "\n".join(lines)


def _require_labels_folder(run: Run, trial: Trial) -> Path:
    suite = next(each for each in run.suites if each.name == trial.suite)
    folder = find_labels_folder(suite)
    if folder is None:
        raise InputError(
            f"A label is kept with the evals of {suite.name}, and {suite.cases[0].source.file} cannot be found. "
            "Give this command in the folder that the run was started in, or in a checkout of it."
        )
    return folder


def _write(made: Label, folder: Path, run: Run) -> tuple[Path, bool]:
    """The file, and whether it takes the place of an earlier label. Nothing is written if a label is invalid."""
    path = folder / _file_name(made)
    try:
        with_current_labels(run)
    except InputError as error:
        # Labelling again is one way to fix a damaged file.
        if others := [each for each in error.problems if each.source.file != shown(path)]:
            raise InputError(*others) from None
    found = read_labels([folder] if os.path.lexists(folder) else [])
    for existing, each in found.by_path.items():
        if each.subject == made.subject:
            path = existing
    content = made.to_json().encode("utf-8", "replace")
    if len(content) > MAX_BYTES:
        raise InputError(
            f"The label would be over the limit of {MAX_BYTES // 10**6} MB, since the judge's record is so long. "
            "Label a trial with a shorter one."
        )
    replaced = os.path.lexists(path)
    try:
        write_atomically(path, content)
        for copy, original in found.copies.items():
            if original == path:
                copy.unlink()
    except OSError as error:
        raise InputError(
            f"{shown(path)}: it cannot be written ({error}). Fix that, and label again."
        ) from error
    return path, replaced


def _file_name(made: Label) -> str:
    """Short, and in letters that every system takes. The digest tells it from any other."""
    words = [re.sub(r"[^a-z0-9]+", "-", name.lower())[:30].strip("-") for name in (made.case, made.assertion)]
    digest = digest_bytes(ascii(made.subject).encode())[:12]
    return "-".join([*filter(None, words), digest]) + SUFFIX
