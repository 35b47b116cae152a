"""The input `history-branch`: a step reads the history before its run, and on the default branch adds to it."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from skill_eval import logs
from skill_eval.analysis.history import count_flaky
from skill_eval.errors import SkillEvalError
from skill_eval.github.conclusion import Completed
from skill_eval.github.data_branch import DataBranch, WrongBranchError
from skill_eval.github.event import Event
from skill_eval.github.inputs import ActionInputs
from skill_eval.github.merge_base import git_credentials
from skill_eval.github.workflow_commands import Annotation, WorkflowCommands
from skill_eval.models.history import HISTORY, SuiteRun
from skill_eval.models.run import Run
from skill_eval.runner.history import RUNS_ON_THE_PAGE, case_key
from skill_eval.runner.store import Store
from skill_eval.system.files import write_atomically
from skill_eval.system.git import GitError, git, repository_root
from skill_eval.system.history_files import is_record_name, list_records, read_records

_LOGIN_IN_ADDRESS = re.compile(r"(?<=://)[^/@\s]+@")
_OVER_SSH = re.compile(r"ssh://|[\w.-]+@[\w.-]+:")


class BranchHistory:
    """Whatever goes wrong here is a warning. The history never fails the gate."""

    def __init__(
        self, inputs: ActionInputs, event: Event, environ: Mapping[str, str], workflow: WorkflowCommands
    ) -> None:
        self._inputs = inputs
        self._event = event
        self._environ = environ
        self._workflow = workflow
        self._branch: DataBranch | None = None
        self._runs: list[SuiteRun] = []

    def read(self, out: Path) -> None:
        """Puts the latest records in `out`, where the run's page finds them."""
        with self._warning("read"):
            token = self._inputs.github_token
            credentials = git_credentials(self._event.server_url, token, self._environ) if token else {}
            self._branch = DataBranch(self._find_remote(), self._inputs.history_branch, credentials)
            with self._branch.fetched() as folder:
                records = list_records(folder)
                self._runs, problems = read_records(records)
                for record in records[-RUNS_ON_THE_PAGE:]:
                    if is_record_name(record.name) and not (out / HISTORY).is_symlink():
                        write_atomically(out / HISTORY / record.name, record.read_bytes())
            if problems:
                self._warn("\n".join(problem.replace(f"{folder}/", "") for problem in problems[:5]))

    def complete(self, conclusion: Completed) -> Completed:
        """Adds the run if it is the default branch's. Otherwise marks the cases that are flaky there."""
        if self._branch is None or conclusion.results.interrupted:
            return conclusion
        with self._warning("updated"):
            run = Store(conclusion.output.out).read_run()
            record = conclusion.output.out / HISTORY / (run.history_record or "")
            if not record.is_file():
                return conclusion
            if not self._is_of_default_branch(run):
                self._workflow.log(
                    "history-branch: only a run of the default branch is added, and this is none."
                )
                return replace(conclusion, flaky=self._find_flaky(run, record))
            self._branch.add(record)
            self._workflow.log(f"history-branch: this run was added to {self._inputs.history_branch}.")
        return conclusion

    def _is_of_default_branch(self, run: Run) -> bool:
        event = self._event
        if event.pull_number or self._inputs.pr_number or not event.is_on_default_branch:
            return False
        # A workflow that was started by hand may have checked out anything.
        commits = {suite.checkout.commit for suite in run.suites if suite.checkout}
        return event.name == "push" or not (commits and event.sha) or event.sha in commits

    def _find_flaky(self, run: Run, record: Path) -> dict[tuple[str, str], str]:
        own = {each["suite"]: each for each in read_records([record])[0]}
        branch = self._event.default_branch or "main"
        notes = {}
        for suite in run.suites:
            if suite.name not in own or suite.digests is None:
                continue
            flaky = count_flaky(self._runs, own[suite.name])
            for case in suite.digests.cases:
                if counts := flaky.get(case_key(suite.digests, case)):
                    notes[suite.name, case] = f"flaky on {branch}: passed {counts[0]} of {counts[1]}"
        return notes

    def _find_remote(self) -> str:
        """The checkout's. A job that only merges has none, and the token is of no use over SSH."""
        if root := repository_root(self._inputs.skill_path[0]):
            with contextlib.suppress(GitError):
                remote = git(root, "remote", "get-url", "origin")
                if not _OVER_SSH.match(remote):
                    return remote if "://" in remote else str(root / remote)
        return f"{self._event.server_url}/{self._event.repository}"

    @contextlib.contextmanager
    def _warning(self, done: str) -> Iterator[None]:
        try:
            yield
        except WrongBranchError as error:
            self._branch = None
            self._warn(str(error))
        except (SkillEvalError, OSError) as error:
            self._warn(f"It could not be {done}. The verdict stands. {error}")
        except Exception as bug:
            self._warn(f"It could not be {done}. The verdict stands. {logs.report_bug(bug)}")

    def _warn(self, message: str) -> None:
        text = _LOGIN_IN_ADDRESS.sub(
            "", logs.redact(f"history-branch {self._inputs.history_branch}: {message}")
        )
        self._workflow.annotate(Annotation("warning", text))
