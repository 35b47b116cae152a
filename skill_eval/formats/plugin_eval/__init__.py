"""Cases for `claude plugin eval`."""

from pathlib import Path

from skill_eval.formats.plugin_eval.layout import (
    CASE_FILE,
    MANIFEST_FOLDER,
    PROMPT_FILE,
    PluginRoot,
    find_case_folders,
    find_plugin_and_evals,
    is_case,
)
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.models.suite import Suite


def find(folder: Folder, context: Context) -> Found | None:
    cases = _find_cases(folder)
    if not cases:
        return None
    # Imported late, since every format looks at every folder and few find anything.
    from skill_eval.formats.plugin_eval.suite import read_suites

    groups: dict[tuple[PluginRoot, Path], list[Path]] = {}
    for case in cases:
        groups.setdefault(find_plugin_and_evals(case), []).append(case)
    suites: list[Suite] = []
    claimed = list(cases)
    for (plugin, evals), folders in groups.items():
        suites += read_suites(plugin, evals, folders, context.flags)
        claimed += [evals / "mocks", evals / "results"]
    return Found(suites=tuple(suites), claimed=tuple(claimed))


def _find_cases(folder: Folder) -> list[Path]:
    """Cases are claimed from the plugin's folder, before another format reads `evals` as a skill's own."""
    if {PROMPT_FILE, CASE_FILE} & set(folder.files) and is_case(folder.path):
        return [folder.path]
    if folder.chosen:
        return []
    if "evals" in folder.folders or (folder.path / MANIFEST_FOLDER).is_dir():
        return find_case_folders(PluginRoot.at(folder.path).evals)
    if folder.path.name == "evals" and folder.folders:
        return find_case_folders(folder.path)
    return []
