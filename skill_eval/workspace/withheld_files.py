"""Tells which files in a workspace are the skill's or the variant's, and so no input to show to the judge."""

import re
from functools import cached_property
from pathlib import Path, PurePath

from skill_eval.agents.skill_use import AGENT_SKILLS_FOLDER
from skill_eval.models.suite import Suite
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.files import walk
from skill_eval.workspace.copy import InputCopies


class WithheldFiles:
    def __init__(self, suite: Suite, config: TrialConfig, workspace: Path, copies: InputCopies) -> None:
        self._config = config
        self._copies = copies
        # The suite's skill counts in every variant, so that they all withhold the same.
        self._skills = [*config.skills, *filter(None, [suite.skill])]
        self._of_variant: set[str] = set()
        places = [(path, workspace) for path in config.linked_paths if path.is_relative_to(workspace)]
        if config.overlay:
            overlay = copies.copy_of(config.overlay)
            places.append((overlay, overlay))
        for place, root in places:
            self._of_variant.update(path.relative_to(root).as_posix() for path in _files_under(place))
        self.added_by_variant = {name for name in self._of_variant if not self._is_in_case(name)}
        """Even their names would tell the variant."""

    def includes(self, name: str, content: bytes) -> bool:
        if name in self._of_variant:
            return True
        installed = re.search(rf"(?:^|/){AGENT_SKILLS_FOLDER}/([^/]+)/", name)
        if installed and any(skill.name == installed[1] for skill in self._skills):
            return True
        # A fixture or a setup script may have put a copy anywhere.
        same_size = self._skill_files.get(len(content), ()) if content else ()
        return any(path.read_bytes() == content for path in same_size)

    @cached_property
    def _skill_files(self) -> dict[int, list[Path]]:
        """By size."""
        by_size: dict[int, list[Path]] = {}
        for folder in {self._copies.copy_of(skill.path) for skill in self._skills if skill.path}:
            for path in _files_under(folder):
                by_size.setdefault(path.stat().st_size, []).append(path)
        return by_size

    def _is_in_case(self, name: str) -> bool:
        fixture = self._config.fixture
        if fixture and (self._copies.copy_of(fixture, "fixture") / name).is_file():
            return True
        return any(PurePath(name) == PurePath(file.path) for file in self._config.files)


def _files_under(root: Path) -> list[Path]:
    """`root` may be a file itself."""
    paths = walk(root) if root.is_dir() else [root]
    return [path for path in paths if path.is_file()]
