"""What a pull request did to the evals. That costs nothing, so it is said even when no skill is compared."""

from collections.abc import Mapping

from skill_eval.errors import InputError
from skill_eval.github import workflow_files
from skill_eval.github.event import Event
from skill_eval.github.merge_base import AUTO, CommitHistory
from skill_eval.models.eval_changes import EvalChange, EvalChanges
from skill_eval.models.suite import Catalog
from skill_eval.runner.eval_changes import compare_evals
from skill_eval.settings import Settings
from skill_eval.system.git import repository_root


def find_eval_changes(
    catalog: Catalog, flags: Settings, history: CommitHistory, event: Event, environ: Mapping[str, str]
) -> EvalChanges | None:
    is_protected = flags.fail_on_weakened_evals or any(
        suite.settings.fail_on_weakened_evals for suite in catalog.suites
    )
    ref = _choose_ref(catalog, flags, event)
    if ref is None or not (is_protected or repository_root(history.root)):
        return None
    name = (event.base_branch or "the base") if ref == AUTO else ref
    try:
        commit = history.base_commit(ref)
        edits = tuple(workflow_files.compare_steps(history.root, commit, event.workflow_file))
        if any(edit.what == workflow_files.PROTECTION and edit.effect != "none" for edit in edits):
            flags = Settings(fail_on_weakened_evals=True).over(flags)
        found = compare_evals(catalog.paths, commit, flags, environ) or EvalChanges(
            base_ref=name, commit=commit
        )
    except InputError as error:
        cause = str(error).removeprefix("input base-ref: ")
        unread = EvalChange(
            part="suite", action="unread", effect="unknown", detail=cause, protected=is_protected
        )
        return EvalChanges(base_ref=name, changes=(unread,))
    is_protected = (
        is_protected or flags.fail_on_weakened_evals or any(each.protected for each in found.changes)
    )
    edits = tuple(edit.model_copy(update={"protected": is_protected}) for edit in edits)
    return found.model_copy(update={"base_ref": name, "changes": edits + found.changes})


def _choose_ref(catalog: Catalog, flags: Settings, event: Event) -> str | None:
    """A settings file does not choose a pull request's base, since the pull request could edit it."""
    if flags.base_ref:
        return flags.base_ref
    if event.pull_number or event.name == "merge_group" or flags.fail_on_weakened_evals:
        return AUTO
    return next((suite.settings.base_ref for suite in catalog.suites if suite.settings.base_ref), None)
