"""From the action's inputs to a conclusion, through the same runner as the command line."""

from collections.abc import Mapping
from dataclasses import replace

from skill_eval import dry_run, loading, runner
from skill_eval.english import join_names
from skill_eval.errors import InputError, MissingCredentialsError
from skill_eval.github import changes, sandbox, shards
from skill_eval.github.api import Api
from skill_eval.github.conclusion import Completed, Conclusion, NotRun
from skill_eval.github.eval_changes import find_eval_changes
from skill_eval.github.event import Event
from skill_eval.github.inputs import ActionInputs
from skill_eval.github.merge_base import CommitHistory
from skill_eval.github.review_command import review_commands
from skill_eval.github.workflow_commands import Annotation, WorkflowCommands
from skill_eval.models.eval_changes import EvalChanges
from skill_eval.models.suite import Catalog, Suite
from skill_eval.reports.progress import TerminalProgress
from skill_eval.runner.library import Libraries
from skill_eval.runner.plan import NoChoiceError
from skill_eval.runner.trigger_checks import find_trigger_checks
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder


class Evaluation:
    def __init__(
        self, inputs: ActionInputs, event: Event, environ: Mapping[str, str], workflow: WorkflowCommands
    ) -> None:
        self._inputs = inputs
        self._event = replace(event, pull_number=inputs.pr_number or event.pull_number)
        self._workflow = workflow
        self._environ = inputs.trial_environ(environ)
        self._history = CommitHistory(inputs.skill_path[0], event, inputs.github_token, environ)

    def conclude(self, flags: Settings) -> Conclusion:
        if self._inputs.merge:
            return self._merge(flags)
        found = loading.load(self._inputs.skill_path, flags, self._environ)
        eval_changes = find_eval_changes(found, flags, self._history, self._event, self._environ)
        try:
            conclusion = self._evaluate(found, flags, eval_changes)
        except InputError as error:
            conclusion = NotRun.from_error(error)
        if isinstance(conclusion, Completed):
            return conclusion
        conclusion = replace(conclusion, eval_changes=eval_changes)
        return conclusion if flags.shard else conclusion.with_gate()

    def _evaluate(self, found: Catalog, flags: Settings, eval_changes: EvalChanges | None) -> Conclusion:
        catalog = self._changed(found, flags, eval_changes) if self._inputs.changed_only else found
        if self._inputs.compare_triggers and eval_changes:
            checks = self._find_trigger_checks(found, flags, eval_changes)
            catalog = catalog.model_copy(update={"trigger_checks": checks})
        is_untouched = _has_cases(found, flags) and not _has_cases(catalog, flags) and not catalog.errors()
        not_run = NotRun(
            "This pull request touches no skill that has cases to run." + _describe_untested(catalog),
            needs_comment=False,
        )
        if is_untouched and not catalog.trigger_checks:
            return not_run
        try:
            conclusion = self._run(catalog, flags, eval_changes)
        except NoChoiceError:
            if is_untouched or len(catalog.suites) < len(found.suites):
                return not_run
            raise
        return replace(conclusion, problems=tuple(catalog.all_problems()))

    def _find_trigger_checks(
        self, found: Catalog, flags: Settings, eval_changes: EvalChanges
    ) -> tuple[Suite, ...]:
        try:
            return find_trigger_checks(found, flags, eval_changes, self._environ)
        except InputError as error:
            # It may be about a skill that this run does not test, and the report says what was not tested.
            self._workflow.annotate(
                Annotation("warning", f"Triggering is not compared with the base. {error}")
            )
            return ()

    def _changed(self, catalog: Catalog, flags: Settings, eval_changes: EvalChanges | None) -> Catalog:
        number = self._event.pull_number
        if number is None:
            self._workflow.log("changed-only: this is no pull request, so every skill runs.")
            return catalog
        api = Api(self._event, self._inputs.github_token)
        changed = changes.changed_files(self._history, api, number)
        competing = [suite.name for suite in catalog.suites if flags.over(suite.settings).triggers_only]
        if competing and self._has_library_changed(catalog, eval_changes):
            self._workflow.log(
                "changed-only: a skill may take any other's prompts, so all their triggers run."
            )
            return changes.only_touched(catalog, changed, also=competing)
        return changes.only_touched(catalog, changed)

    def _has_library_changed(self, catalog: Catalog, eval_changes: EvalChanges | None) -> bool:
        """Whether the model is offered anything else than at the base. True if that cannot be known."""
        if not (eval_changes and eval_changes.commit):
            return True
        with scratch_folder() as scratch:
            libraries = Libraries(catalog, scratch, self._environ)
            return libraries.today.digest() != libraries.at(eval_changes.commit, catalog.paths[0]).digest()

    def _run(self, catalog: Catalog, flags: Settings, eval_changes: EvalChanges | None) -> Conclusion:
        catalog, flags = self._with_base_commits(catalog, flags)
        may_set_up = sandbox.may_set_up(self._environ)
        if flags.dry_run or any(suite.settings.dry_run for suite in catalog.suites):
            preview = dry_run.preview(catalog, flags, self._environ, assume_sandbox=may_set_up)
            return NotRun("This is a dry run.", preview)
        try:
            if may_set_up:
                sandbox.set_up(catalog, flags, self._environ, self._workflow)
            with TerminalProgress(self._workflow.stream, verbose=flags.verbose) as progress:
                return Completed(
                    runner.run(catalog, flags, self._environ, progress, eval_changes=eval_changes)
                )
        except MissingCredentialsError as error:
            return self._without_key(catalog, flags, error, eval_changes.commit if eval_changes else None)

    def _with_base_commits(self, catalog: Catalog, flags: Settings) -> tuple[Catalog, Settings]:
        """Each `base-ref`, from an input or a file, as a commit that the checkout now holds."""

        def resolved(settings: Settings) -> Settings:
            ref = settings.base_ref
            return Settings(base_ref=self._history.base_commit(ref)).over(settings) if ref else settings

        suites = tuple(
            each.model_copy(update={"settings": resolved(each.settings)}) for each in catalog.suites
        )
        return catalog.model_copy(update={"suites": suites}), resolved(flags)

    def _without_key(
        self, catalog: Catalog, flags: Settings, error: MissingCredentialsError, base: str | None
    ) -> NotRun:
        if not self._event.without_secrets:
            key = "OPENAI_API_KEY" if "OPENAI_API_KEY" in str(error) else "ANTHROPIC_API_KEY"
            name = key.lower().replace("_", "-")
            fix = f"Pass the key from a secret, as in {name}: ${{{{ secrets.{key} }}}}"
            return NotRun("The step has no key for the model.", f"{error}\n{fix}", error.exit_code)
        valid = sum(case.is_valid for suite in catalog.suites for case in suite.cases)
        return NotRun(
            f"A pull request from {self._event.without_secrets} gets no secrets, so there is no API key. "
            f"Valid cases: {valid}. A maintainer can run them after reviewing the commit."
            + _describe_untested(catalog),
            review_commands(self._event, self._inputs, flags, self._history, base),
        )

    def _merge(self, flags: Settings) -> Conclusion:
        folders = self._inputs.merge
        runs = shards.find_runs(folders)
        if not runs and (not_run := shards.why_not_run(folders)):
            return not_run.with_gate()
        try:
            if not runs:
                raise InputError(f"input merge: no shard's results are in {', '.join(map(str, folders))}.")
            return Completed(runner.merge(runs, flags.out))
        except InputError as error:
            fix = "See whether a shard's job failed, and that every shard's artifact is downloaded there."
            return NotRun("The shards could not be merged.", f"{error}\n{fix}", error.exit_code)


def _has_cases(catalog: Catalog, flags: Settings) -> bool:
    return any(suite.cases for suite in loading.select(catalog, flags).suites)


def _describe_untested(catalog: Catalog) -> str:
    sentences = []
    for skills, why in ((catalog.untested, "no evals"), (catalog.unread, "evals that are not read")):
        if skills:
            sentences.append(f" Untested, with {why}: {join_names(skill.name for skill in skills)}.")
    return "".join(sentences)
