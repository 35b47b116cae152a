"""The hook through which Codex and Copilot ask before each tool call.

Their own rules cannot say all that a case's can. The hook is a few lines of `sh` that hand each call over
in a file and wait for the verdict, so it also runs in a container with no Python.
"""

import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path

from skill_eval.errors import TransientError
from skill_eval.system.files import write_atomically
from skill_eval.system.json_lines import Event, json_objects
from skill_eval.system.process import LONGEST_LINE_BYTES

_ALLOW = "allow"
_GAVE_UP = "gave-up"
EVENTS = ("UserPromptSubmit", "PostToolUse", "PreToolUse")
"""In the order served: a verdict may depend on what the call before it loaded."""

# Codex goes ahead after any exit but 2, and after a hook's time-out. So every other way out exits 2, sooner.
TIMEOUT_S = 24 * 3600
_SCRIPT = f"""\
PATH=/usr/bin:/bin:$PATH
refuse() {{ echo "$1" >&2; exit 2; }}
call=$(mktemp "$1/XXXXXXXX") && cat >"$call" && mv "$call" "$call.$2" || refuse "skill-eval was not reached."
[ "$2" = PreToolUse ] || exit 0
tries=0
until [ -f "$call.verdict" ]; do
  [ -d "$1" ] || refuse "skill-eval gave no verdict."
  [ $((tries += 1)) -lt 15000 ] || {{ : >"$1/{_GAVE_UP}"; refuse "skill-eval gave no verdict."; }}
  sleep 0.02
done
verdict=$(cat "$call.verdict")
[ "$verdict" = {_ALLOW} ] || refuse "${{verdict:-skill-eval gave no verdict.}}"
"""


class Hook:
    def __init__(self, home: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="calls-", dir=home))
        self.script = home / "hook.sh"
        self.script.write_bytes(_SCRIPT.encode())

    def command(self, event: str) -> str:
        """To refuse a call, it prints the reason on stderr and exits with 2."""
        return shlex.join(["/bin/sh", str(self.script), str(self.folder), event])

    def serve(self, handle: Callable[[Event], str | None], hold: Callable[[], bool] = lambda: False) -> None:
        """Pass on what the hook has sent. For a call that waits, `handle` returns the reason to refuse it, if any.

        While `hold` is true, such a call is left waiting.
        """
        if (self.folder / _GAVE_UP).exists():
            raise TransientError(
                "A tool call of the agent was refused because the run was suspended for minutes."
            )
        for name in EVENTS:
            for path in sorted(self.folder.glob(f"*.{name}"), key=lambda path: path.stat().st_mtime_ns):
                if name == "PreToolUse" and hold():
                    return
                event = next(json_objects([_read(path)]), None)
                refusal = handle(event) if event else "skill-eval could not read this call."
                if name == "PreToolUse":
                    write_atomically(path.with_suffix(".verdict"), refusal or _ALLOW)
                path.unlink()


def _read(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(LONGEST_LINE_BYTES).decode("utf-8", "replace")
