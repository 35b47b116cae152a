"""Finds the stored trials that `SUITE/CASE[/VARIANT[/INDEX]]` names."""

import difflib
from collections.abc import Sequence
from urllib.parse import unquote

from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.loading.case_names import normalize_name
from skill_eval.models.run import Run
from skill_eval.models.trial import Trial
from skill_eval.reports.trial_names import plain_name

_DEPTHS = (4, 2, 3)
"""How many parts a name is tried as: a trial's own name always means that trial."""


def find_trials(name: str, run: Run, trials: Sequence[Trial]) -> list[Trial]:
    """At least one, in the order of the reports. Raises `InputError`, with what may have been meant.

    A suite's name and a case's id may hold slashes, so `name` is compared whole and never split.
    It may also be written as in the page's links, with each part percent-encoded.
    """
    trials = _in_order(run, trials)
    if not trials:
        raise InputError("The run has no stored trial. Run the evals again.")
    own_names = {suite.name: suite.own_name for suite in run.suites}
    for spelling in dict.fromkeys([name, name.rstrip("/")]):
        parts = tuple(map(unquote, spelling.split("/")))
        for depth in _DEPTHS:
            found = [trial for trial in trials if _is_same(plain_name(*trial.id[:depth]), spelling)]
            found = found or [trial for trial in trials if tuple(map(str, trial.id[:depth])) == parts]
            # Without its target, a name stands for the trials on all of them.
            found = found or [
                trial
                for trial in trials
                if _is_same(plain_name(own_names[trial.suite], *trial.id[1:depth]), spelling)
            ]
            if found:
                return found
    raise InputError(_explain_unknown(name.rstrip("/"), run, trials))


def may_name(name: str, suite: str, case: str) -> bool:
    """Whether `name` starts as the names of this case's trials do. No other case's need be read to find it."""
    own = plain_name(suite, case)
    start = "/".join(name.split("/")[: own.count("/") + 1])
    return _is_same(own, start) or tuple(map(unquote, name.split("/")[:2])) == (suite, case)


def _in_order(run: Run, trials: Sequence[Trial]) -> list[Trial]:
    """Without any that is no part of the run, such as one copied in from another."""
    places: dict[tuple[str, str, str], int] = {}
    for suite in run.suites:
        for case in suite.cases:
            for variant in suite.variants:
                places[suite.name, case.id, variant.name] = len(places)
    own = [trial for trial in trials if trial.id[:3] in places]
    return sorted(own, key=lambda trial: (places[trial.id[:3]], trial.index))


def _is_same(one: str, other: str) -> bool:
    return normalize_name(one) == normalize_name(other)


def _explain_unknown(name: str, run: Run, trials: Sequence[Trial]) -> str:
    opening = f'The run has no trial "{name}".'
    for suite in run.suites:
        if any(plain_name(suite.name, case.id) == name for case in suite.cases):
            return f"{opening} It was interrupted, or that case is in another shard."

    above, _, last = name.rpartition("/")
    indexes = [str(trial.index) for trial in trials if plain_name(*trial.id[:3]) == above]
    if indexes:
        return f"{opening} INDEX counts from 0, and {above} has {join_names(indexes)}."

    cases = list(dict.fromkeys(plain_name(*trial.id[:2]) for trial in trials))
    names = [*cases, *dict.fromkeys(plain_name(*trial.id[:3]) for trial in trials)]
    if last.isdigit():
        names += [plain_name(*trial.id) for trial in trials]
    # The suite's name is easily left out.
    meant = [each for each in names if each.endswith(f"/{name}")]
    meant = meant or difflib.get_close_matches(name, names, n=1, cutoff=0.7)
    if meant:
        return f'{opening} Did you mean "{meant[0]}"?'
    return f"{opening} Give SUITE/CASE, of which it has {join_names(cases, 5)}."
