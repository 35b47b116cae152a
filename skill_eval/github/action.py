"""One use of the action: evaluate, then set the outputs, the summary, the annotations and the comment."""

import contextlib
import logging
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

from skill_eval import logs
from skill_eval.errors import EXIT_INTERRUPTED, InputError, SkillEvalError
from skill_eval.github import comment, shards
from skill_eval.github.annotations import limit_annotations
from skill_eval.github.api import Api, ApiError
from skill_eval.github.conclusion import Completed, Conclusion, NotRun
from skill_eval.github.evaluation import Evaluation
from skill_eval.github.event import Event
from skill_eval.github.inputs import ActionInputs, find_secrets, read_flags
from skill_eval.github.setup import prepare
from skill_eval.github.workflow_commands import SUMMARY_BYTES, Annotation, WorkflowCommands
from skill_eval.reports import terminal
from skill_eval.settings import Settings
from skill_eval.system.redaction import Redactor


def main(arguments: Sequence[str], environ: Mapping[str, str]) -> int:
    """With the argument `prepare`, only set the outputs that later steps need. With none, run the evals."""
    workflow = WorkflowCommands(environ, sys.stdout)
    # The log masks the secrets in the process's environment by itself, and the inputs are no longer there.
    redactor = Redactor(find_secrets(environ))
    logs.mask_with(redactor)
    with logs.log_to(workflow.log, _log_level(environ)), logs.keep_tracebacks_in("the job's log"):
        try:
            if list(arguments) != ["prepare"]:
                return _Step(environ, workflow).run()
            with contextlib.suppress(InputError):  # The main step meets it too, and reports it in full.
                workflow.set_outputs(prepare(ActionInputs.read(environ), read_flags(environ), environ))
            return 0
        except Exception as bug:  # Left alone it would exit with 1, which says that the skill failed.
            workflow.annotate(Annotation("error", logs.report_bug(bug)))
            return SkillEvalError.exit_code


def _log_level(environ: Mapping[str, str]) -> int:
    """GitHub sets RUNNER_DEBUG when a job is run again with "Enable debug logging"."""
    with contextlib.suppress(InputError):  # The step meets it too, and reports it in full.
        if environ.get("RUNNER_DEBUG") == "1" or read_flags(environ).debug:
            return logging.DEBUG
    return logging.ERROR


class _Step:
    def __init__(self, environ: Mapping[str, str], workflow: WorkflowCommands) -> None:
        self._environ = environ
        self._workflow = workflow
        self._event = Event.read(environ)
        # These are used to report the error if the real ones are invalid.
        self._inputs = ActionInputs(post_comment=False)
        self._flags = Settings()

    @property
    def _name(self) -> str:
        """A workflow may test one path both ways, and each step needs a comment of its own."""
        if self._flags.triggers_only and not self._inputs.skill_name:
            return f"{self._inputs.name} (triggers)"
        return self._inputs.name

    def run(self) -> int:
        conclusion = self._conclude()
        if isinstance(conclusion, Completed) and (self._inputs.pr_number or self._event.pull_number):
            conclusion = replace(conclusion, pull_request=True)
        self._log(conclusion)
        self._workflow.set_outputs(conclusion.outputs | {"upload": self._folder_to_upload(conclusion)})
        self._workflow.summarise(self._markdown(conclusion, SUMMARY_BYTES))
        if self._flags.shard:
            return self._end_shard(conclusion)
        self._annotate(conclusion)
        self._comment(conclusion)
        return conclusion.exit_code

    def _conclude(self) -> Conclusion:
        try:
            self._inputs = ActionInputs.read(self._environ)
            self._flags = read_flags(self._environ)
            return self._evaluate()
        except SkillEvalError as error:
            return NotRun.from_error(error)
        except KeyboardInterrupt:
            return NotRun("The run was cancelled.", exit_code=EXIT_INTERRUPTED)
        except Exception as bug:  # Caught here too, so that the outputs and the comment say so.
            return NotRun.from_error(SkillEvalError(logs.report_bug(bug)))

    def _evaluate(self) -> Conclusion:
        evaluation = Evaluation(self._inputs, self._event, self._environ, self._workflow)
        if not self._inputs.history_branch or self._flags.shard or self._flags.dry_run:
            return evaluation.conclude(self._flags)
        from skill_eval.github.branch_history import BranchHistory

        history = BranchHistory(self._inputs, self._event, self._environ, self._workflow)
        history.read(self._flags.out)
        conclusion = evaluation.conclude(self._flags)
        return history.complete(conclusion) if isinstance(conclusion, Completed) else conclusion

    def _log(self, conclusion: Conclusion) -> None:
        if isinstance(conclusion, Completed):
            for message in conclusion.output.messages:
                self._workflow.log(message)
            terminal.show(
                conclusion.results,
                conclusion.output.out,
                self._workflow.stream,
                verbose=self._flags.verbose,
                names=conclusion.names,
            )
        else:
            self._workflow.log(conclusion.text)

    def _folder_to_upload(self, conclusion: Conclusion) -> str:
        if isinstance(conclusion, Completed):
            is_wanted = self._inputs.upload_viewer or self._flags.shard
            return str(conclusion.output.out.absolute()) if is_wanted else ""
        if self._flags.shard and not conclusion.exit_code:
            return str(shards.record_not_run(conclusion, self._environ))
        return ""

    def _markdown(self, conclusion: Conclusion, limit: int) -> str:
        artifact_url = self._event.artifacts_url if self._inputs.upload_viewer else None
        return conclusion.markdown(self._name, limit, artifact_url)

    def _end_shard(self, conclusion: Conclusion) -> int:
        """A part of the cases has no verdict: the step that merges the shards comments and gates."""
        if isinstance(conclusion, Completed) and not conclusion.results.interrupted:
            message = f"Shard {self._flags.shard} is done. The step that merges the shards gives the verdict."
            self._workflow.annotate(Annotation("notice", message))
            return 0
        self._annotate(conclusion)
        return conclusion.exit_code

    def _annotate(self, conclusion: Conclusion) -> None:
        for annotation in limit_annotations(conclusion.annotations):
            self._workflow.annotate(annotation)
        if conclusion.verdict:
            self._workflow.annotate(conclusion.verdict)

    def _comment(self, conclusion: Conclusion) -> None:
        number = self._inputs.pr_number or self._event.pull_number
        if not number or not self._inputs.post_comment:
            return
        # A run is mostly cancelled for a newer one, whose comment this must not replace.
        if conclusion.exit_code == EXIT_INTERRUPTED:
            return
        try:
            if not self._inputs.github_token:
                raise ApiError("The input github-token is empty")
            api = Api(self._event, self._inputs.github_token)
            comment.Comment(api, number, self._name).publish(
                lambda limit: self._markdown(conclusion, limit),
                only_update=isinstance(conclusion, NotRun) and not conclusion.needs_comment,
            )
        except ApiError as error:
            self._workflow.annotate(Annotation("warning", comment.explain(error)))
