"""Runs validation scripts. A script's exit code is ignored: only what it reports counts."""

import os
import re
import sys
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.workspace_files import WorkspaceFiles
from skill_eval.english import join_names
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.formats.comet.validation.events import require_invoked_skills
from skill_eval.formats.comet.validation.report import find_report, read_results
from skill_eval.formats.comet.validation.staging import move_away, stage_files
from skill_eval.models.trial import Part
from skill_eval.system.text import decode_unless_binary, shorten
from skill_eval.system.trial_environment import CommandResult

if TYPE_CHECKING:
    from skill_eval.formats.comet.validation import ValidationScripts

_COMMAND_NOT_FOUND = 127
_SHOWN_CHARACTERS = 1000
_PYTHONS = (("python",), ("python3",), (sys.executable,))
_INTERPRETERS: dict[str, tuple[tuple[str, ...], ...]] = {
    ".js": (("node",),),
    ".mjs": (("node",),),
    ".cjs": (("node",),),
    ".ts": (("npx", "tsx"),),
    ".sh": (("bash",), ("sh",)),
}
"""The commands to try, by suffix. Any other script is Python."""
_NO_PYTEST = re.compile(r"No module named '?pytest\b(?![.-])")
_NOT_INVOKED = re.compile(r"^Did NOT invoke .* skill$", re.MULTILINE)


def run_scripts(check: "ValidationScripts", context: CheckContext) -> CheckResult:
    workspace = WorkspaceFiles(context)
    if not workspace.is_folder("."):
        return CheckResult(False, "the agent removed the workspace itself")
    missing = [path for path in check.artifacts if not any(map(workspace.is_inside, workspace.find(path)))]
    if missing:
        return _summarize(
            [Part(text=f"Artifact not found: {path}", passed=False) for path in missing], context
        )
    parts, timed_out = [], False
    try:
        with stage_files(check, context):
            for script in check.scripts:
                # So that an earlier script's report is not taken for this one's.
                move_away(context.live_trial_env.workspace / check.results_file, context.live_trial_env)
                done = _run(script, check, context)
                parts += _collect_results(script, check, done, context)
                timed_out |= done.exit_code is None
    except OSError as error:
        raise TrialError(f"the validation scripts could not be put in the workspace: {error}") from error
    counted = [part for part in parts if not part.text.startswith(check.discarded)]
    return _summarize(counted, context, timed_out)


def _summarize(parts: list[Part], context: CheckContext, timed_out: bool = False) -> CheckResult:
    failed = [shorten(part.text, _SHOWN_CHARACTERS, context.redactor) for part in parts if not part.passed]
    reason = f"{len(parts) - len(failed)} of {len(parts)} results passed"
    if failed:
        reason += f". Failed: {join_names(failed)}"
    return CheckResult(not failed, reason, parts=tuple(parts), timed_out=timed_out)


def _collect_results(
    script: str, check: "ValidationScripts", done: CommandResult, context: CheckContext
) -> list[Part]:
    if done.signal:
        raise TrialError(
            f"validation/{script} was ended by {done.signal}. Check that the machine has memory to spare"
        )
    workspace = WorkspaceFiles(context)
    written = ""
    if workspace.is_inside(check.results_file) and not workspace.is_folder(check.results_file):
        written = decode_unless_binary(workspace.read(check.results_file)) or ""
    report = find_report(written, done.stdout)
    parts = read_results(report or {})
    if not parts:
        raise BrokenCaseError(_explain_missing_report(script, check, done, context))
    failures = "\n".join(part.text for part in parts if not part.passed)
    context.live_trial_env.disk.read_output(
        f"{failures}\n{done.stderr}",
        failed=bool(failures),
        quotable=[context.config.prompt, context.kept_output],
    )
    if _NO_PYTEST.search(failures):
        raise BrokenCaseError(f"validation/{script} needs pytest. Install it where the task runs")
    if _NOT_INVOKED.search(failures):
        # If the agent cannot show its skills, the script was given an empty list, and its verdict is void.
        require_invoked_skills(context)
    return parts


def _run(script: str, check: "ValidationScripts", context: CheckContext) -> CommandResult:
    """Run it with the first interpreter for its kind that is installed."""
    trial_env = context.live_trial_env
    env = {
        "BENCH_TEST_CONTEXT": check.context_file,
        "BENCH_TEST_RESULTS": check.results_file,
        "PYTHONPATH": os.pathsep.join(
            filter(None, (str(trial_env.workspace), trial_env.env.get("PYTHONPATH")))
        ),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUTF8": "1",
    }
    interpreters = _INTERPRETERS.get(PurePosixPath(script).suffix, _PYTHONS)
    for interpreter in interpreters:
        try:
            done = trial_env.run([*interpreter, f"validation/{script}"], timeout_s=check.timeout, env=env)
        except FileNotFoundError:
            continue
        if done.exit_code != _COMMAND_NOT_FOUND or interpreter[0] not in done.stderr:
            return done
    raise BrokenCaseError(
        f"validation/{script} could not start: {interpreters[0][0]} is not installed. Install it where the task runs"
    )


def _explain_missing_report(
    script: str, check: "ValidationScripts", done: CommandResult, context: CheckContext
) -> str:
    if done.exit_code is None:
        return f"validation/{script} reported nothing in {check.timeout:g} s. Raise its timeout"
    printed = shorten((done.stderr or done.stdout).strip(), _SHOWN_CHARACTERS, context.redactor)
    return (
        f"validation/{script} exited with {done.exit_code} and reported no result. "
        f'Make it write {check.results_file}, as {{"passed": [...], "failed": [...]}}. {printed}'
    ).strip()
