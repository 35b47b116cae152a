"""A plugin's cases make one suite, which runs with the plugin and without."""

from pathlib import Path

from skill_eval.formats.plugin_eval.case import read_case
from skill_eval.formats.plugin_eval.layout import PluginRoot
from skill_eval.models.base import Problem
from skill_eval.models.case import Case, Variant
from skill_eval.models.document import source
from skill_eval.models.suite import WITH_SKILL, WITHOUT_SKILL, Suite
from skill_eval.settings import Settings


def read_suites(plugin: PluginRoot, evals: Path, folders: list[Path], flags: Settings) -> list[Suite]:
    """Cases with no plugin have nothing to be compared with, so they make a suite of their own."""
    compared: list[Case] = []
    alone: list[Case] = []
    for folder in folders:
        case = read_case(folder, plugin, evals, flags)
        if plugin.exists or case.variants:
            compared.append(case)
        else:
            alone.append(case)

    settings = Settings.model_construct(pass_threshold=1.0)
    common = Suite(
        name=plugin.path.name, root=evals, settings=settings, private=(evals,), problems=plugin.problems
    )
    suites = []
    if compared:
        variants = _variants(compared, flags)
        suites.append(
            common.model_copy(update={"cases": tuple(compared), "variants": variants, "subject": WITH_SKILL})
        )
    if alone:
        fix = 'Add .claude-plugin/plugin.json, or name the plugin\'s folder under "plugins".'
        message = f"no plugin goes with these cases, so they run with none. {fix}"
        warning = Problem(source=source(evals), message=message, severity="warning")
        name = f"{common.name}-no-plugin" if compared else common.name
        suites.append(common.model_copy(update={"name": name, "cases": tuple(alone), "problems": (warning,)}))
    return suites


def _variants(cases: list[Case], flags: Settings) -> tuple[Variant, ...]:
    subject = next((case.variants[0] for case in cases if case.variants), Variant(name=WITH_SKILL))
    if flags.given().get("baseline", True):
        return (Variant(name=WITHOUT_SKILL, plugins=()), subject)
    return (subject,)
