"""Adds a case to a skill's evals, whatever their format. It is kept only once the real loader has taken it."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from skill_eval import loading
from skill_eval.authoring.schemas import schema_text
from skill_eval.errors import InputError
from skill_eval.loading.native.writing import to_yaml
from skill_eval.loading.skill import skill_file
from skill_eval.models.case import Case
from skill_eval.models.document import source
from skill_eval.models.suite import Catalog, Suite
from skill_eval.settings import Settings
from skill_eval.system.files import remove_tree
from skill_eval.system.git import repository_root

READ_WORKSPACE = "Read(./**)"
EDIT_WORKSPACE = "Edit(./**)"

_AGENT_CONFIG = frozenset({".claude", ".claude-plugin", ".agents", ".codex", ".cursor", ".git", ".mcp.json"})
_HELD_BACK = "# Not in force. Read each line, and uncomment it to allow it:\n"


class RejectedCaseError(Exception):
    """The case cannot be kept. The message says why, as a clause."""


@dataclass(frozen=True)
class NewCase:
    name: str
    mark: str
    """The comment that says where it came from."""
    fields: dict[str, Any]
    held_back: dict[str, list[str]] = field(default_factory=dict)
    """The entries of `allowed_tools`, `checks` and `setup` that would run a command. They become comments."""
    fixture: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def slug(self) -> str:
        return "-".join(re.findall("[a-z0-9]+", self.name.lower()))[:50].rstrip("-") or "case"

    def as_yaml(self, **added: str) -> str:
        fields = {"name": self.name or self.slug, **added, **self.fields}
        text = f"# {' '.join(''.join(filter(str.isprintable, self.mark)).split())}\n"
        for key, value in fields.items():
            if value != []:
                # PyYAML closes a document that ends in a text with blank lines.
                text += re.sub(r"(?<=\n)\.\.\.\n\Z", "", to_yaml({key: value}))
            if entries := self.held_back.get(key):
                text += _HELD_BACK + ("" if value else f"# {key}:\n")
                label = "command: " if key == "checks" else ""
                text += "".join(f"# - {label}{_on_one_line(entry)}\n" for entry in entries)
        return text

    def describe_held_back(self) -> Iterator[str]:
        labels = {"allowed_tools": "grant", "checks": "check", "setup": "setup"}
        for key, entries in self.held_back.items():
            for entry in entries:
                yield f"  Commented out until you have read it, {labels[key]}: {_on_one_line(entry)}"


def _on_one_line(text: str) -> str:
    """In ASCII, so that nothing in it can end a comment or hide from a reader."""
    return yaml.safe_dump(text, default_style='"', width=float("inf")).strip()


def is_agent_config(path: str) -> bool:
    """Such a file can make the agent or git run a command, as a hook does."""
    return any(part.rstrip(". ").casefold() in _AGENT_CONFIG for part in path.split("/"))


def refuse_unwritable(skill: Path) -> None:
    """So that no draft is paid for that could not be saved."""
    folder = skill / "evals" if os.path.lexists(skill / "evals") else skill
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(
            f"{source(folder)}: cases cannot be written here. Make it a folder that you can write to."
        )


def add_case(skill: Path, new: NewCase, environ: Mapping[str, str]) -> tuple[Suite, Case, list[str]]:
    """The case as it loads, and what it did to the other suites.

    Raises `RejectedCaseError`, and then leaves nothing behind.
    """
    before = loading.discover([skill], Settings(), environ)
    # A skill whose evals are kept elsewhere would lose them to a new evals folder of its own.
    roots = [suite.root for suite in suites_of(skill, before)]
    for folder in dict.fromkeys([skill / "evals", *roots]):
        with contextlib.ExitStack() as undo:
            path = _write(new, folder, skill, undo)
            after = loading.discover([skill], Settings(), environ)
            found = _find_case(path, skill, after)
            if found and _sources(before) <= _sources(after):
                _check_loaded(found[1], new)
                undo.pop_all()
                return *found, _describe_renames(before, after)
    raise RejectedCaseError("it would not load beside the skill's other cases")


def suites_of(skill: Path, catalog: Catalog) -> list[Suite]:
    return [suite for suite in catalog.suites if skill in skills_tested_by(suite)]


def skills_tested_by(suite: Suite) -> list[Path]:
    """Their folders. A suite with no skill of its own tests those of its variants and its plugins."""
    if suite.skill:
        return [suite.skill.path] if suite.skill.path else []
    folders = [variant.skill.path for variant in suite.all_variants if variant.skill and variant.skill.path]
    plugins = [
        plugin for each in (*suite.variants, *suite.cases) for plugin in each.agent_config.plugins or ()
    ]
    for plugin in dict.fromkeys(plugins):
        folders += filter(skill_file, [plugin, *sorted(plugin.glob("skills/*/"))])
    return folders


def _sources(catalog: Catalog) -> set[tuple[Path, int | None]]:
    return {(case.source.file, case.source.line) for suite in catalog.suites for case in suite.cases}


def _describe_renames(before: Catalog, after: Catalog) -> list[str]:
    """A case may start a suite beside one of another format, and two suites cannot share a name."""
    names = {case.source.file: suite.name for suite in after.suites for case in suite.cases}
    notes = []
    for suite in before.suites:
        if suite.cases and (name := names[suite.cases[0].source.file]) not in [
            each.name for each in before.suites
        ]:
            notes.append(f'  It is in a new suite, so the suite "{suite.name}" is now named "{name}".')
    return notes


def _find_case(path: Path, skill: Path, catalog: Catalog) -> tuple[Suite, Case] | None:
    for suite in suites_of(skill, catalog):
        for case in suite.cases:
            if case.source.file.resolve() == path.resolve():
                return suite, case
    return None


def _check_loaded(case: Case, new: NewCase) -> None:
    if case.problems:
        raise RejectedCaseError(f"it does not load: {case.problems[0].message.rstrip('.')}")
    if case.prompt.split() != new.fields["prompt"].split():
        raise RejectedCaseError("its prompt does not load as it was written")


def _write(new: NewCase, folder: Path, skill: Path, undo: contextlib.ExitStack) -> Path:
    stem = f"{_free_number(folder)}-{new.slug}"
    path = folder / f"{stem}.yaml"
    # Elsewhere, the folder may be shared with other skills.
    added = {} if folder.is_relative_to(skill) else {"skill": skill.name}
    try:
        _make_folder(folder, undo)
        if new.fixture:
            added["fixture"] = f"fixtures/{stem}"
            _write_fixture(folder / added["fixture"], new.fixture, undo)
        with path.open("x", encoding="utf-8", errors="replace", newline="\n") as file:
            undo.callback(path.unlink)
            file.write(schema_line(skill, folder) + new.as_yaml(**added))
    except OSError as error:
        place = source(Path(error.filename or path))
        raise InputError(f"{place}: cannot be written: {error.strerror}. Check its folder.") from None
    return path


def _make_folder(folder: Path, undo: contextlib.ExitStack) -> None:
    if not folder.is_dir():
        folder.mkdir()
        undo.callback(folder.rmdir)


def _write_fixture(folder: Path, files: Mapping[str, bytes], undo: contextlib.ExitStack) -> None:
    _make_folder(folder.parent, undo)
    folder.mkdir()
    undo.callback(remove_tree, folder)
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def _free_number(folder: Path) -> str:
    """The first of 001, 002 and so on that no case's file or fixture starts with."""
    taken = {path.name.partition("-")[0] for path in (*folder.glob("*"), *folder.glob("fixtures/*"))}
    return next(number for count in itertools.count(1) if (number := f"{count:03}") not in taken)


def find_path_problem(path: str, others: Sequence[str]) -> str | None:
    """Why no file can be put at this normalized path of a workspace that holds `others`."""
    parts = path.split("/")
    if (
        not path.isprintable()
        or re.match(r"[/~]|[A-Za-z]:", path)
        or "\\" in path
        or {"", ".", ".."} & {*parts}
    ):
        return "is not a path inside the workspace"
    if len(path) > 1024 or any(len(part.encode()) > 255 for part in parts):
        return "has too long a name"
    if is_agent_config(path):
        return "configures the agent or git, and so could run commands"
    folded = f"{path.casefold()}/"
    for other in (f"{each.casefold()}/" for each in others):
        if folded.startswith(other) or other.startswith(folded):
            return "takes the place of another file"
    return None


def schema_line(skill: Path, folder: Path) -> str:
    """The first line of a case in `folder`, for editors."""
    return f"# yaml-language-server: $schema={relative_path(_schema_file(skill, folder), folder)}\n"


def write_schema(skill: Path, folder: Path) -> Iterator[str]:
    path = _schema_file(skill, folder)
    if not path.exists():
        yield create_file(path, schema_text("case"))


def _schema_file(skill: Path, folder: Path) -> Path:
    """Where the schema is copied to, so that it works offline and in every clone.

    One copy serves a repository. If the repository is itself a skill, the copy would be installed with it.
    """
    root = repository_root(skill)
    return (root if root and not skill_file(root) else folder) / ".schemas/skill-eval-case.json"


def relative_path(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()


def create_file(path: Path, text: str, *, dry_run: bool = False) -> str:
    if os.path.lexists(path):
        return f"Kept {source(path)}, which exists."
    if dry_run:
        return f"Would write {source(path)}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", errors="replace", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{source(path)}: cannot be written: {error.strerror}. Check its folder.") from None
    return f"Wrote {source(path)}"
