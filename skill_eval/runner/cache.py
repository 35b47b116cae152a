"""Keeps attempts and grades between runs, and decides which of them a run may reuse."""

import contextlib
import io
import logging
import posixpath
import re
import time
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import platformdirs

from skill_eval.agents import tool_rules
from skill_eval.models.assertion import Criterion, join_wording
from skill_eval.models.base import FORMAT, FrozenModel
from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.models.trial import NOT_NAMED, Trial
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.fairness import find_fault
from skill_eval.runner.grading import GradedAttempt
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.settings import Settings
from skill_eval.system import shell
from skill_eval.system.file_names import is_named
from skill_eval.system.files import write_atomically
from skill_eval.system.redaction import is_secret_name
from skill_eval.workspace.snapshot import Blobs

_logger = logging.getLogger(__name__)

Model = TypeVar("Model", bound=FrozenModel)

LIFETIME_S = 14 * 24 * 3600
"""Models change behind their names, so an old attempt says little about a new one."""
CAPACITY_BYTES = 1024**3

_OUTSIDE_PATH = re.compile(r"/(?!dev/|usr/|bin/)[\w.-]+/|[A-Za-z]:[\\/]|\.\./\.\./")
_PRINTERS = ("echo", "printf")
_RECORD = "entry.json"
_DAMAGED_ENTRY_ERRORS = (
    OSError,
    EOFError,
    KeyError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Cache:
    folder: Path | None
    """None keeps nothing."""

    @classmethod
    def open(cls, settings: Settings) -> "Cache":
        if settings.no_cache:
            return cls(None)
        return cls((settings.cache_dir or platformdirs.user_cache_path("skill-eval")) / f"v{FORMAT}")

    def get(self, key: str, kind: type[Model], blobs: Blobs | None = None) -> Model | None:
        """Its files go into `blobs`. An entry that is expired or damaged is a miss."""
        if not self.folder:
            return None
        try:
            with zipfile.ZipFile(self.folder / f"{key}.zip") as archive:
                if time.time() - float(archive.comment) > LIFETIME_S:
                    return None
                entry = kind.model_validate_json(archive.read(_RECORD))
                for name in archive.namelist():
                    if name != _RECORD and blobs:
                        blobs.put(archive.read(name))
                return entry
        except _DAMAGED_ENTRY_ERRORS:
            return None

    def put(
        self, key: str, entry: FrozenModel, files: Iterable[bytes] = (), made_at: float | None = None
    ) -> None:
        """Raises `OSError`."""
        if not self.folder:
            return
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = f"{made_at or time.time():.0f}".encode()
            archive.writestr(_RECORD, entry.model_dump_json())
            for number, content in enumerate(files):
                archive.writestr(str(number), content)
        write_atomically(self.folder / f"{key}.zip", buffer.getvalue())

    def prune(self, capacity_bytes: int = CAPACITY_BYTES) -> None:
        """Drop what has expired, then the oldest until the rest fits. Another run may be doing the same."""
        if not self.folder:
            return
        entries = []
        for pattern in (
            "?" * 64 + ".zip",
            ".*.partial",
        ):  # Only our own files, in case the folder has others.
            for path in self.folder.glob(pattern):
                with contextlib.suppress(OSError):
                    status = path.stat()
                    entries.append((status.st_mtime, status.st_size, path))
        for written_at, size, path in sorted(entries, reverse=True):
            capacity_bytes -= size
            if capacity_bytes < 0 or time.time() - written_at > LIFETIME_S:
                with contextlib.suppress(OSError):
                    path.unlink()


class TrialCache:
    def __init__(self, cache: Cache, resumed: Iterable[Trial] = (), settled: Iterable[Trial] = ()) -> None:
        """The attempts of `settled` are reused even if they timed out or met a fault."""
        self.cache = cache
        self._resumed = {trial.attempt_key: trial for trial in resumed}
        self._settled = {trial.attempt_key: trial for trial in settled}

    def find(self, planned: PlannedTrial, blobs: Blobs | None = None) -> GradedAttempt | None:
        """An attempt with which the trial can be finished without an agent. Its files go into `blobs`."""
        candidates = [self.cache.get(planned.key, GradedAttempt, blobs)]
        if planned.key in self._resumed:
            candidates.append(GradedAttempt.of(self._resumed[planned.key]))
        usable = [each for each in candidates if each and _is_reusable(planned, each)]
        if planned.key in self._settled:
            usable += filter(None, [GradedAttempt.of(self._settled[planned.key])])
        for candidate in usable:
            graded = candidate.without_timeouts()
            if graded.is_reusable_for(planned) and not _lacks_a_named_input(planned, graded):
                _logger.debug("%s: cache hit, key %.12s", planned.label, planned.key)
                return _with_system_prompt(planned, graded)
        reason = "its stored attempt cannot be reused" if any(candidates) else "nothing is stored"
        _logger.debug("%s: cache miss, key %.12s: %s", planned.label, planned.key, reason)
        return None

    def keep(self, planned: PlannedTrial, graded: GradedAttempt, blobs: Blobs) -> None:
        """Raises `OSError`."""
        if not _is_reusable(planned, graded):
            _logger.debug("%s: not cached: it timed out or met a fault", planned.label)
            return
        if reached_outside(graded.attempt.transcript, planned.config):
            _logger.debug("%s: not cached: it used something outside its workspace", planned.label)
            return
        files = []
        for digest in sorted(graded.attempt.blobs):
            content = blobs.get(digest)
            if content is None:
                _logger.debug("%s: not cached: one of its files is missing", planned.label)
                return
            files.append(content)
        self.cache.put(planned.key, graded.without_timeouts(), files, graded.made_at)


def _is_reusable(planned: PlannedTrial, graded: GradedAttempt) -> bool:
    """False after a time-out or a fault of the machine, since a new attempt might go differently."""
    return graded.attempt.transcript.ending != "timeout" and not find_fault(planned, graded.attempt)


def _lacks_a_named_input(planned: PlannedTrial, graded: GradedAttempt) -> bool:
    """Whether a new criterion names an input file that only a new attempt would keep."""
    inputs = graded.attempt.inputs
    criteria = [each for each in graded.missing(planned) if isinstance(each, Criterion)]
    wording = join_wording(criteria)
    files = inputs.files if inputs and criteria else ()
    return any(file.not_kept == NOT_NAMED and is_named(file.path, wording) for file in files)


def _with_system_prompt(planned: PlannedTrial, graded: GradedAttempt) -> GradedAttempt:
    """The key covers the system prompt that the agent got, but not whether it was the case's or a variant's."""
    if graded.attempt.inputs is None:
        return graded
    inputs = graded.attempt.inputs.model_copy(
        update={"system_prompt": planned.case.agent_config.system_prompt}
    )
    return graded.model_copy(update={"attempt": graded.attempt.model_copy(update={"inputs": inputs})})


def reached_outside(transcript: Transcript, config: TrialConfig) -> bool:
    """Whether the attempt depended on something outside its workspace, which no key can cover.

    It is judged from the tool calls, whose paths inside the workspace are already relative.
    """
    return any(_call_reaches_outside(call, config) for call in transcript.tool_calls if not call.refused)


def _call_reaches_outside(call: ToolCall, config: TrialConfig) -> bool:
    if call.name.startswith("mcp__"):
        return not any(call.name == f"mcp__{mock.server}__{mock.tool}" for mock in config.mcp_mocks)
    if call.name in ("WebFetch", "WebSearch"):
        return True
    if call.name == "Bash":
        return _command_reaches_outside(tool_rules.subject(call), config)
    return _OUTSIDE_PATH.match(tool_rules.subject(call)) is not None


def _command_reaches_outside(command: str, config: TrialConfig) -> bool:
    line = shell.parse(command)
    if any(map(_OUTSIDE_PATH.match, line.written)):
        return True
    has_access = config.live_tools or config.network or any(map(is_secret_name, config.passed_env))
    for words in line.commands:
        if words[0] in config.mocks or words[0] in _PRINTERS:
            continue
        # A script may use credentials or an open host without naming either.
        if has_access and not tool_rules.is_read_only(words):
            return True
        if any(map(_OUTSIDE_PATH.match, words)):
            return True
        text = " ".join([posixpath.basename(words[0]), *words[1:]])
        if not config.sandboxed and (tool_rules.uses_network(text) or "://" in text):
            return True
    return False
