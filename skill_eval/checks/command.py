"""The check that runs a shell command in the workspace."""

from typing import Annotated, Literal

from pydantic import Field

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.launch_errors import explain_failed_start
from skill_eval.checks.workspace_files import WorkspaceFiles
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.models.file_fields import Choice, Duration, ExitCode, Text, expect
from skill_eval.models.script import Script, ShellCommand
from skill_eval.system.text import shorten
from skill_eval.system.trial_environment import CommandResult
from skill_eval.workspace.case_script import run_script

_SHOWN_CHARACTERS = 2000


class Command(Check):
    """The check runs a shell command in the workspace, and passes if the command exits as expected.

    Example: command: npm test
    Example: command: {run: ./grade.sh, stdin: output, stdout_contains: OK, timeout: 5m}
    """

    needs_workspace = True
    changes_workspace = True

    script: ShellCommand = Field(alias="run", description="Run this command line.")
    exit: Annotated[
        ExitCode | Choice[Literal["nonzero", "any"]], expect('an exit code, "nonzero" or "any"')
    ] = Field(0, description="Expect this exit code. Write a number, `nonzero` or `any`.")
    stdin: Choice[Literal["output"]] | None = Field(
        None, description="Write `output` to give the command the agent's output on standard input."
    )
    stdout_contains: Text | None = Field(None, description="Also require that the command prints this text.")
    timeout: Duration = Field(120, description="Fail if the command takes longer than this time.")

    @property
    def commands(self) -> tuple[Script, ...]:
        return (self.script,)

    def describe(self) -> str:
        ending = "runs" if self.exit == "any" else f"exits {self.exit}"
        printing = f' and prints "{self.stdout_contains}"' if self.stdout_contains else ""
        return f"`{self.script.run}` {ending}{printing}"

    def evaluate(self, context: CheckContext) -> CheckResult:
        if not WorkspaceFiles(context).is_folder("."):
            return CheckResult(False, "the agent removed the workspace itself")
        done = self._run(context)
        printed = "\n".join(filter(None, (done.stdout.strip(), done.stderr.strip())))
        context.live_trial_env.disk.read_output(
            printed,
            failed=bool(done.exit_code),
            quotable=[self.script.run, context.prompt, context.kept_output],
        )
        printed = shorten(printed, _SHOWN_CHARACTERS, context.redactor)
        if done.exit_code is None:
            reason = f"it did not finish in {self.timeout:g} s; `timeout` allows more"
            return CheckResult(False, reason, printed, timed_out=True)
        if done.signal and self.exit != done.exit_code:
            raise TrialError(
                f"`{self.script.run}` was ended by {done.signal}, so it gave no verdict. Check that the machine has "
                f"memory to spare, or write `exit: {done.exit_code}` if that is the ending you expect"
            )
        fault = self._find_fault(done)
        # With `a || b`, or with an exit code that is asked for by number, a failed start may be the very point.
        recovered = done.exit_code == 0 and "||" in self.script.run
        if fault or not (recovered or self.exit in (126, 127)):
            fault = explain_failed_start(self.script.run, done, context) or fault
        return CheckResult(not fault, fault or f"it exited with {done.exit_code}", printed)

    def _run(self, context: CheckContext) -> CommandResult:
        stdin = context.output if self.stdin else ""
        for source in self.script.sources:
            if not source.exists():
                raise BrokenCaseError(f"`{self.script.run}` could not start: {source} does not exist")
        try:
            return run_script(
                self.script,
                context.live_trial_env,
                context.case_dir,
                self.timeout,
                stdin,
                self.stdout_contains or "",
            )
        except OSError as error:
            raise TrialError(f"`{self.script.run}` could not start: {error}") from error

    def _find_fault(self, done: CommandResult) -> str | None:
        is_expected = self.exit in ("any", done.exit_code) or (self.exit == "nonzero" and done.exit_code != 0)
        if not is_expected:
            return f"it exited with {done.exit_code}, expected {self.exit}"
        if self.stdout_contains and not done.found:
            return f'it did not print "{self.stdout_contains}"'
        return None
