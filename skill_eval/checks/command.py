"""The check that runs a shell command in the workspace."""

from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.cut_output import CutOutputError
from skill_eval.checks.files import WorkspaceFiles
from skill_eval.checks.launch_errors import explain_failed_start
from skill_eval.checks.specs import Command
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.system.text import shorten
from skill_eval.system.trial_environment import Completed
from skill_eval.workspace.case_script import run_script

_SHOWN_CHARACTERS = 2000


def command(check: Command, evidence: CheckContext) -> CheckResult:
    if not WorkspaceFiles(evidence).is_folder("."):
        return CheckResult(False, "the agent removed the workspace itself")
    if check.stdin and evidence.output_cut:
        raise CutOutputError
    done = _run(check, evidence)
    printed = "\n".join(filter(None, (done.stdout.strip(), done.stderr.strip())))
    evidence.live_site.disk.read_output(
        printed,
        failed=bool(done.exit_code),
        quotable=[check.script.run, evidence.spec.prompt, evidence.output],
    )
    printed = shorten(printed, _SHOWN_CHARACTERS, evidence.redactor)
    if done.exit_code is None:
        reason = f"it did not finish in {check.timeout:g} s; `timeout` allows more"
        return CheckResult(False, reason, printed, timed_out=True)
    if done.signal and check.exit != done.exit_code:
        raise TrialError(
            f"`{check.script.run}` was ended by {done.signal}, so it gave no verdict. Check that the machine has "
            f"memory to spare, or write `exit: {done.exit_code}` if that is the ending you expect"
        )
    fault = _fault(check, done)
    # With `a || b`, or with an exit code that is asked for by number, a failed start may be the very point.
    recovered = done.exit_code == 0 and "||" in check.script.run
    if fault or not (recovered or check.exit in (126, 127)):
        fault = explain_failed_start(check.script.run, done, evidence) or fault
    return CheckResult(not fault, fault or f"it exited with {done.exit_code}", printed)


def _run(check: Command, evidence: CheckContext) -> Completed:
    for source in check.script.sources:
        if not source.exists():
            raise BrokenCaseError(f"`{check.script.run}` could not start: {source} does not exist")
    stdin = evidence.output if check.stdin else ""
    try:
        return run_script(
            check.script,
            evidence.live_site,
            evidence.case_dir,
            check.timeout,
            stdin,
            check.stdout_contains or "",
        )
    except OSError as error:
        raise TrialError(f"`{check.script.run}` could not start: {error}") from error


def _fault(check: Command, done: Completed) -> str | None:
    if check.exit not in ("any", done.exit_code) and not (check.exit == "nonzero" and done.exit_code):
        return f"it exited with {done.exit_code}, expected {check.exit}"
    if check.stdout_contains and not done.found:
        return f'it did not print "{check.stdout_contains}"'
    return None
