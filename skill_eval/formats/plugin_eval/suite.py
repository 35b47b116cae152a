"""A plugin's cases make one suite, which runs with the plugin and without."""

from collections.abc import Iterator
from pathlib import Path

from skill_eval.formats.plugin_eval.case import read_case
from skill_eval.formats.plugin_eval.layout import (
    CASE_FILE,
    MANIFEST_FOLDER,
    PROMPT_FILE,
    Plugin,
    case_folders,
    home,
    is_case,
)
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.loading.reading import source
from skill_eval.models.base import Problem
from skill_eval.models.suite import WITH_SKILL, WITHOUT_SKILL, Suite, Variant
from skill_eval.settings import Settings


def find(folder: Folder, context: Context) -> Found | None:
    cases = _cases_shown(folder)
    if not cases:
        return None
    homes: dict[tuple[Plugin, Path], list[Path]] = {}
    for case in cases:
        homes.setdefault(home(case), []).append(case)
    suites = (suite for key, own in homes.items() for suite in _suites(*key, own, context.flags))
    shared = (evals / name for _, evals in homes for name in ("mocks", "results"))
    return Found(suites=tuple(suites), claimed=(*cases, *shared))


def _cases_shown(folder: Folder) -> list[Path]:
    """Taken from above where that can be, before the folder of evals is read as a skill's own."""
    if {PROMPT_FILE, CASE_FILE} & set(folder.files) and is_case(folder.path):
        return [folder.path]
    if folder.chosen:
        return []
    if "evals" in folder.folders or (folder.path / MANIFEST_FOLDER).is_dir():
        return case_folders(Plugin.at(folder.path).evals)
    return case_folders(folder.path) if folder.path.name == "evals" and folder.folders else []


def _suites(plugin: Plugin, evals: Path, folders: list[Path], flags: Settings) -> Iterator[Suite]:
    cases = [read_case(folder, plugin, evals, flags) for folder in folders]
    settings = Settings.model_construct(pass_threshold=1.0)
    suite = Suite(
        name=plugin.path.name, root=evals, settings=settings, private=(evals,), problems=plugin.problems
    )
    compared = tuple(case for case in cases if plugin.exists or case.variants)
    if compared:
        variants = _variants(next((case.variants[0] for case in compared if case.variants), None), flags)
        yield suite.model_copy(update={"cases": compared, "variants": variants, "subject": WITH_SKILL})
    if alone := tuple(case for case in cases if not (plugin.exists or case.variants)):
        mend = 'Add .claude-plugin/plugin.json, or name the plugin\'s folder under "plugins".'
        message = f"no plugin goes with these cases, so they run with none. {mend}"
        problem = Problem(source=source(evals), message=message, severity="warning")
        name = f"{suite.name}-no-plugin" if compared else suite.name
        yield suite.model_copy(update={"name": name, "cases": alone, "problems": (problem,)})


def _variants(subject: Variant | None, flags: Settings) -> tuple[Variant, ...]:
    baseline = [Variant(name=WITHOUT_SKILL, plugins=())] if flags.given().get("baseline", True) else []
    return (*baseline, subject or Variant(name=WITH_SKILL))
