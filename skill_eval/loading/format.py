"""What a suite format is. `discovery` walks the paths once and shows each folder to each format in turn."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from skill_eval import logs
from skill_eval.errors import InputError
from skill_eval.models.base import Problem
from skill_eval.models.case import Case
from skill_eval.models.document import input_error, source
from skill_eval.models.suite import Suite
from skill_eval.plugins import Registry
from skill_eval.settings import Settings


@dataclass(frozen=True)
class Folder:
    """One folder of the walk, less what is already claimed. Names are sorted and `path` is absolute."""

    path: Path
    files: tuple[str, ...]
    folders: tuple[str, ...]
    chosen: str | None = None
    """The one file that the user named. `files` then holds it alone, and `folders` is empty."""


@dataclass(frozen=True)
class Context:
    flags: Settings
    environ: Mapping[str, str]
    claimed: set[str] = field(default_factory=set)
    """The paths that formats have taken so far, and the folders that their cases copy."""


@dataclass(frozen=True)
class Found:
    """What a format made of a folder.

    Suites of one format with the same name and root are joined, so a format whose cases are folders may
    answer one case at a time. Discovery also makes names and ids unique, numbers assertions that have no
    id, lays flags and `eval-config.yaml` over `Suite.settings`, and never searches a case's fixture.
    """

    suites: tuple[Suite, ...] = ()
    claimed: tuple[Path, ...] = ()
    """Files and folders that no format is shown again. The folder itself may be one."""
    reserved: tuple[Path, ...] = ()
    """Folders that only other formats are shown. Skills inside them are fixtures."""
    problems: tuple[Problem, ...] = ()
    """Those that belong to no suite."""
    skills: tuple[Path, ...] = ()
    """The folders of the skills whose own evals these files are, whether or not they could be read.

    Such a skill is not said to have no evals, and a search that starts at it finds these files too.
    """


class Format(Protocol):
    def __call__(self, folder: Folder, context: Context, /) -> Found | None:
        """The suites that `folder` defines, or None. An `InputError` becomes a problem of the catalog.

        The walk starts at the path given and only goes down, so a format that is shown a case's own folder
        or file looks upward for the rest of its suite.
        """


FORMATS: Registry[Format] = Registry("skill_eval.formats", {})
FALLBACKS = ("evals-folder", "unrecognized")
"""They take whatever is left, so every other format is asked first, a plugin's too."""


def specific_formats() -> list[str]:
    return [name for name in FORMATS if name not in FALLBACKS]


def ask_format(name: str, folder: Folder, context: Context) -> Found | None:
    """Raises only an `InputError` that names a place, whatever a plugin does."""
    if name in FORMATS.built_in:
        return FORMATS[name](folder, context)
    try:
        found = FORMATS[name](folder, context)
        if found is not None and not isinstance(found, Found):
            raise TypeError(f"it gave {type(found).__name__}, and not skill_eval.Found or None")
    except InputError as error:
        raise error if error.problems else input_error(folder.path, None, str(error)) from None
    except Exception as error:  # Another package's code may raise anything.
        message = f'the plugin format "{name}" broke: {error!r}. {logs.save_traceback(error)}'
        raise input_error(folder.path, None, message) from None
    return found


def unreadable(name: str, path: Path, problems: tuple[Problem, ...]) -> Case:
    """Stands for a case whose file cannot be parsed, so that it is listed and skipped like any invalid one."""
    return Case(id=name, name=name, source=source(path), prompt="", expect_skill=None, problems=problems)
