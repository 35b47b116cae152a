"""The files that a case puts in the workspace, read before the agent starts so that the judge can be shown them."""

import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.models.assertion import Criterion, join_wording
from skill_eval.models.case import Case
from skill_eval.models.trial import NOT_NAMED, WITHHELD_INPUT, InputFile, Inputs
from skill_eval.system.file_names import is_named
from skill_eval.system.files import walk
from skill_eval.system.globs import is_ignored
from skill_eval.workspace.snapshot import KEPT_PER_FILE, MB, Blobs, store_file
from skill_eval.workspace.withheld_files import WithheldFiles

MOST_LISTED = 1000
NAMED_BYTES = 20 * MB
# Other files are kept only for a criterion that is written later, and go into every cached attempt.
MOST_UNNAMED = 50
UNNAMED_BYTES = MB // 2


@dataclass(frozen=True)
class _Found:
    name: str
    size: int
    is_named: bool


class InputFiles:
    """Held in memory until the agent has finished, since a secret may become known only while it runs."""

    def __init__(self, workspace: Path, ignore: Sequence[str], case: Case, withheld: WithheldFiles) -> None:
        self._workspace = workspace
        self._withheld = withheld
        self._system_prompt = case.agent_config.system_prompt
        self._contents: dict[str, bytes] = {}
        self._not_kept: dict[str, str] = {}
        found = self._scan(ignore, _wording_of_criteria(case))
        found.sort(key=lambda file: (not file.is_named, file.size, file.name))
        self._listed = found[:MOST_LISTED]
        self._unlisted = len(found) - len(self._listed)
        self._read_named([file for file in self._listed if file.is_named])
        self._read_unnamed([file for file in self._listed if not file.is_named])

    def store(self, blobs: Blobs) -> Inputs:
        files = []
        for file in sorted(self._listed, key=lambda file: file.name):
            path = os.fsencode(file.name).decode("utf-8", "replace")
            if file.name in self._contents:
                blob = store_file(path, self._contents[file.name], blobs)
                files.append(InputFile(path=path, size=file.size, blob=blob))
            else:
                files.append(InputFile(path=path, size=file.size, not_kept=self._not_kept[file.name]))
        return Inputs(system_prompt=self._system_prompt, files=tuple(files), unlisted=self._unlisted)

    def _scan(self, ignore: Sequence[str], criteria: str) -> list[_Found]:
        def name_of(path: Path) -> str:
            return path.relative_to(self._workspace).as_posix()

        found = []
        if self._workspace.is_dir() and not self._workspace.is_symlink():
            for path in walk(self._workspace, lambda path: is_ignored(name_of(path), ignore)):
                status, name = path.lstat(), name_of(path)
                if not stat.S_ISDIR(status.st_mode) and name not in self._withheld.added_by_variant:
                    found.append(_Found(name, status.st_size, is_named(name, criteria)))
        return found

    def _read_named(self, files: Sequence[_Found]) -> None:
        bytes_left = NAMED_BYTES
        for file in files:
            if file.size > KEPT_PER_FILE:
                self._not_kept[file.name] = f"it is larger than {KEPT_PER_FILE // MB} MB"
            elif file.size > bytes_left:
                self._not_kept[file.name] = f"the input files pass {NAMED_BYTES // MB} MB in all"
            else:
                bytes_left -= file.size
                self._read(file.name)

    def _read_unnamed(self, files: Sequence[_Found]) -> None:
        bytes_left, files_left = UNNAMED_BYTES, MOST_UNNAMED
        for file in files:
            # A hidden file, such as .env, is the likeliest to hold a secret that we do not know.
            is_hidden = "/." in f"/{file.name}"
            if is_hidden or file.size > bytes_left or not files_left:
                self._not_kept[file.name] = NOT_NAMED
            else:
                bytes_left -= file.size
                files_left -= 1
                self._read(file.name)

    def _read(self, name: str) -> None:
        path = self._workspace / name
        # A link could lead to a private file.
        if path.is_symlink() or not path.is_file():
            self._not_kept[name] = "it is a link, or not a regular file"
            return
        try:
            content = path.read_bytes()
        except OSError as error:
            self._not_kept[name] = f"it could not be read ({error.strerror})"
            return
        if self._withheld.includes(name, content):
            self._not_kept[name] = WITHHELD_INPUT
        else:
            self._contents[name] = content


def _wording_of_criteria(case: Case) -> str:
    """Those of every variant, so that all variants keep the same files."""
    assertions = list(case.assertions)
    for variant in case.variants:
        assertions += variant.assertions or ()
    return join_wording(each for each in assertions if isinstance(each, Criterion))
