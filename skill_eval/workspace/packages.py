"""`prepare: auto`: installs the packages that a skill declares, in a folder of the run's own."""

import contextlib
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.errors import BrokenCaseError
from skill_eval.models.skill import SharedFile
from skill_eval.system import references
from skill_eval.system.files import remove_tree

RunInstaller = Callable[[Sequence[str], Path], None]
"""Runs a program in a folder. Raises `BrokenCaseError` if it fails."""


@dataclass
class Packages:
    python: Path | None = None
    node: dict[str, Path] = field(default_factory=dict)
    """Each `node_modules` folder, by the place of its `package.json`."""

    @property
    def folders(self) -> list[Path]:
        folders = list(self.node.values())
        if self.python:
            folders.insert(0, self.python)
        return folders

    def add_to(self, env: Mapping[str, str]) -> dict[str, str]:
        additions = {
            "PYTHONPATH": [self.python] if self.python else [],
            "NODE_PATH": list(self.node.values()),
            "PATH": [folder / ("bin" if folder == self.python else ".bin") for folder in self.folders],
        }
        result = dict(env)
        for name, folders in additions.items():
            if folders:
                result[name] = os.pathsep.join(filter(None, [*map(str, folders), env.get(name)]))
        return result

    def link_into(self, skill_folder: Path) -> None:
        """Node's `import` ignores NODE_PATH, and looks only in the folders above the script."""
        for place, modules in self.node.items():
            link = Path(os.path.normpath(skill_folder / place)).with_name("node_modules")
            remove_tree(link)
            with contextlib.suppress(OSError):
                link.symlink_to(modules, target_is_directory=True)


def install_packages(
    manifests: Sequence[SharedFile], skill_folder: Path, target: Path, search_path: str, run: RunInstaller
) -> Packages:
    """`skill_folder` is a copy that may be written to. Python's packages go to `target`."""
    packages = Packages()
    for manifest in manifests:
        file = Path(os.path.normpath(skill_folder / manifest.place))
        if file.name == "package.json":
            run(
                [_find_program(("npm",), manifest, search_path), "install", "--no-audit", "--no-fund"],
                file.parent,
            )
            packages.node[manifest.place] = file.with_name("node_modules")
        elif wanted := _python_requirements(file, manifest.source):
            # For the Python that the agent will find, which need not be ours, and need not have pip.
            python = _find_program(("python3", "python"), manifest, search_path)
            pip = [sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check"]
            run(
                [*pip, "install", "--quiet", "--no-user", "--upgrade", "--target", str(target), *wanted],
                file.parent,
            )
            packages.python = target
    return packages


def declares_packages(manifest: Path) -> bool:
    text = references.read_source(manifest)
    if manifest.name == "requirements.txt":
        return re.search(r"(?m)^\s*[^#\s]", text) is not None
    if manifest.name == "package.json":
        is_installed = manifest.with_name("node_modules").is_dir()
        return not is_installed and re.search(r'"dependencies"\s*:\s*\{\s*"', text) is not None
    if manifest.name == "pyproject.toml":
        return re.search(r"(?m)^dependencies\s*=\s*\[\s*[^\s\]]", text) is not None
    return False


def _python_requirements(file: Path, original: Path) -> list[str]:
    """As arguments for pip."""
    if file.name == "requirements.txt":
        return ["--requirement", file.name]
    if file.name != "pyproject.toml":
        return []
    try:
        project = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("project", {})
    except ValueError as error:
        raise BrokenCaseError(f"{original}: it is not valid TOML ({error}). Fix its syntax.") from error
    return [str(each) for each in project.get("dependencies", ())]


def _find_program(names: Sequence[str], manifest: SharedFile, search_path: str) -> str:
    for name in names:
        if found := shutil.which(name, path=search_path):
            return found
    raise BrokenCaseError(f"{manifest.source}: installing its packages needs {names[0]}. Put that on PATH.")
