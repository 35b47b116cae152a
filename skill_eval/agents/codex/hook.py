"""The hook through which Codex asks before each tool call.

Codex's own rules are no allow-list, and its output leaves out blocked calls. The hook is a few lines of `sh`
that hand each call over in a file and wait for the verdict, so it also runs in a container with no Python.
"""

import json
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
_EVENTS = ("UserPromptSubmit", "PostToolUse", "PreToolUse")
"""In the order served: a verdict may depend on what the call before it loaded."""

# Codex goes ahead after any exit but 2, and after a hook's time-out. So every other way out exits 2, sooner.
_TIMEOUT_S = 24 * 3600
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
    def __init__(self, codex_home: Path) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="calls-", dir=codex_home))
        self.script = codex_home / "hook.sh"
        self.script.write_bytes(_SCRIPT.encode())
        hooks = {event: [{"hooks": [self._entry(event)]}] for event in _EVENTS}
        (codex_home / "hooks.json").write_text(json.dumps({"hooks": hooks}), encoding="utf-8")

    def serve(self, handle: Callable[[Event], str | None]) -> None:
        """Pass on what the hook has sent. For a call that waits, `handle` returns the reason to refuse it, if any."""
        if (self.folder / _GAVE_UP).exists():
            raise TransientError(
                "A tool call of Codex was refused because the run was suspended for minutes."
            )
        for name in _EVENTS:
            for path in sorted(self.folder.glob(f"*.{name}"), key=lambda path: path.stat().st_mtime_ns):
                event = next(json_objects([_read(path)]), None)
                refusal = handle(event) if event else "skill-eval could not read this call."
                if name == "PreToolUse":
                    write_atomically(path.with_suffix(".verdict"), refusal or _ALLOW)
                path.unlink()

    def _entry(self, event: str) -> dict[str, object]:
        command = shlex.join(["/bin/sh", str(self.script), str(self.folder), event])
        return {"type": "command", "command": f"{command} || exit 2", "timeout": _TIMEOUT_S}


def _read(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(LONGEST_LINE_BYTES).decode("utf-8", "replace")
