"""Mock commands. Each is a small `sh` script, so it also runs in a container that has no Python."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from skill_eval.errors import TrialError
from skill_eval.models.trial import MockCall
from skill_eval.models.workspace_config import MockRule

# ASCII's own separators, since an argument may hold any printable character.
_FIELD = "\x1f"
_RECORD = "\x1e"
_UNMATCHED_EXIT = 64
_LARGEST_LOG_BYTES = 2 * 1024 * 1024
_MOST_CALLS = 10_000


def install(mocks: Mapping[str, Sequence[MockRule]], folder: Path, log: Path) -> None:
    folder.mkdir(exist_ok=True)
    for command, rules in mocks.items():
        script = folder / command
        script.write_text(_script(command, rules, log), encoding="utf-8", newline="\n")
        script.chmod(0o755)


def calls(log: Path) -> tuple[MockCall, ...]:
    if not log.is_file():
        return ()
    with log.open("rb") as file:
        content = file.read(_LARGEST_LOG_BYTES + 1)
    if len(content) > _LARGEST_LOG_BYTES or content.count(_RECORD.encode()) > _MOST_CALLS:
        raise TrialError(
            f"The mocks got over {_MOST_CALLS:,} calls or {_LARGEST_LOG_BYTES >> 20} MB of arguments, "
            "which is more than is kept. Look for a loop that calls them."
        )
    text = content.decode("utf-8", "replace")
    found = []
    for record in text.split(_RECORD):
        if _FIELD in record:
            matched, command, *args = record.split(_FIELD)
            found.append(MockCall(matched=matched == "1", command=command, args=tuple(args)))
    return tuple(found)


def _script(command: str, rules: Sequence[MockRule], log: Path) -> str:
    quote = shlex.quote
    no_rule_message = f'skill-eval: no mock rule for {command} matches "%s". Add one under mocks.\\n'
    branches = [
        f"{_pattern(rule.args)}) record 1; printf %s {quote(_as_lines(rule.stdout))}; "
        f"printf %s {quote(_as_lines(rule.stderr))} >&2; exit {rule.exit};;"
        for rule in rules
    ]
    return "\n".join(
        [
            "#!/bin/sh",
            f"call={quote(command)}",
            f'for word in "$@"; do call="$call{_FIELD}$word"; done',
            f"""record() {{ printf '%s{_FIELD}%s{_RECORD}' "$1" "$call" >> {quote(log.as_posix())}; }}""",
            'case "$*" in',
            *branches,
            f'*) record 0; printf {quote(no_rule_message)} "$*" >&2; exit {_UNMATCHED_EXIT};;',
            "esac",
            "",
        ]
    )


def _as_lines(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _pattern(glob: str) -> str:
    """Only `*` and `?` are wild. Brackets are common in arguments, as in a JSON path."""
    return "".join(part if part in ("*", "?") else shlex.quote(part) for part in re.split(r"([*?])", glob))
