"""What the last `coverage` of a skill found untested, for drafting the cases that are missing."""

import os
from dataclasses import dataclass
from pathlib import Path

from skill_eval.loading import skill_file
from skill_eval.models.coverage import COVERAGE_FORMAT, COVERAGE_JSON, Coverage, Rule
from skill_eval.system.text import decode


@dataclass(frozen=True)
class Gaps:
    unexercised_rules: tuple[Rule, ...] = ()
    """No case brings about the situation that they are for."""
    unchecked_rules: tuple[Rule, ...] = ()
    """A case exercises them, and no assertion would notice a breach."""
    unopened_files: tuple[str, ...] = ()
    """From the skill's folder."""

    def __bool__(self) -> bool:
        return bool(self.unexercised_rules or self.unchecked_rules or self.unopened_files)


def read_gaps(skill_folder: Path, out: Path) -> Gaps:
    """Empty unless `out` holds this skill's coverage. Rules and files that the skill has since lost are left out."""
    main = skill_file(skill_folder)
    if main is None:
        return Gaps()
    try:
        coverage = Coverage.model_validate_json((out / COVERAGE_JSON).read_bytes())
        is_same_skill = (out.resolve() / coverage.skill).samefile(skill_folder)
        text = decode(main.read_bytes())
    except (OSError, ValueError):
        return Gaps()
    if coverage.format != COVERAGE_FORMAT or not is_same_skill:
        return Gaps()
    return Gaps(
        tuple(rule for rule in coverage.unexercised_rules if rule.quote in text),
        tuple(rule for rule in coverage.unchecked_rules if rule.quote in text),
        tuple(file.path for file in coverage.unopened_files if (skill_folder / file.path).is_file()),
    )


def locate_skill(skill_folder: Path, out: Path) -> str:
    """The path that `coverage.json` gives. It is relative, so that it holds in another checkout."""
    try:
        return Path(os.path.relpath(skill_folder.resolve(), out.resolve())).as_posix()
    except ValueError:  # On Windows, they may be on different drives.
        return skill_folder.resolve().as_posix()
