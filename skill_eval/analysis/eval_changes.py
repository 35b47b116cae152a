"""What the changes to the evals mean for the gate."""

from collections.abc import Iterable, Sequence

from skill_eval.models.eval_changes import EvalChange, EvalChanges
from skill_eval.models.gate import GateResult
from skill_eval.models.run import Run
from skill_eval.models.trial import Trial


def check_eval_changes(changes: Iterable[EvalChange]) -> list[GateResult]:
    """The worst first. Evals that could not be read are no finding about the change, so they fail nothing."""
    blocking = [change for change in changes if change.blocks]
    read = [change for change in blocking if change.action != "unread"]
    results = []
    if read:
        verb = "were" if any(change.effect == "weaker" for change in read) else "may have been"
        results.append(GateResult("failed", f"The evals {verb} weakened, and fail-on-weakened-evals is set."))
    if len(read) < len(blocking):
        sentence = "The base's evals could not all be read, so fail-on-weakened-evals cannot be checked."
        results.append(GateResult("inconclusive", sentence))
    return results


def with_label_effects(run: Run, trials: Sequence[Trial]) -> EvalChanges | None:
    """A label's file says what the judge once said. The trials show which verdicts it overrules today."""
    if run.eval_changes is None:
        return None
    subjects = {suite.name: suite.subject for suite in run.suites}
    own_names = {suite.name: suite.own_name for suite in run.suites}
    favourable = set()
    for trial in trials:
        for grade in trial.grades:
            # A failure under another variant favours the subject as much as a pass under it does.
            if (
                grade.label
                and grade.label.changed
                and grade.passed == (trial.variant == subjects.get(trial.suite))
            ):
                favourable.add((own_names.get(trial.suite), _file_name(grade.label.file)))
    changes = []
    for change in run.eval_changes.changes:
        is_new_label = change.part == "label" and change.action != "removed"
        if is_new_label and change.effect == "none" and (change.suite, _file_name(change.file)) in favourable:
            changes.append(change.model_copy(update={"effect": "weaker", "detail": "it overrules the judge"}))
        else:
            changes.append(change)
    return run.eval_changes.model_copy(update={"changes": tuple(changes)})


def _file_name(path: str | None) -> str:
    return (path or "").rpartition("/")[2]
