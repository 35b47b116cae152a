"""Gives the skills of each variant their linked files and their plugin."""

from collections.abc import Collection
from pathlib import Path

from skill_eval.domain.conditions import PluginPart, Skill
from skill_eval.domain.suite import BASE, Case, Suite, Variant
from skill_eval.formats import Packager


def with_skill_files(suite: Suite, packager: Packager) -> tuple[Suite, list[str]]:
    """Also gives the warnings about what the suite's skill refers to and cannot have."""
    parts: set[PluginPart] = {"commands"} if suite.settings.siblings else set()
    own = packager.package(suite.skill, parts) if suite.skill else None
    update = {
        "skill": own.skill if own else None,
        "variants": tuple(_complete(variant, suite, packager, parts) for variant in suite.variants),
        "cases": tuple(_complete_case(case, suite, packager, parts) for case in suite.cases),
    }
    return suite.model_copy(update=update), [str(problem) for problem in (own.problems if own else ())]


def _complete_case(case: Case, suite: Suite, packager: Packager, parts: set[PluginPart]) -> Case:
    """A case that asks for more of the plugin gets its own version of each variant."""
    if not (case.variants or case.plugin_parts or case.plugins):
        return case
    variants = []
    for variant in map(case.under, suite.variants):
        if case.plugins and variant.plugins is None and _own_plugin(case.plugins, suite, packager):
            variants.append(variant.model_copy(update={"plugins": case.plugins}))
        elif case.plugin_parts or variant in case.variants:
            variants.append(variant)
    parts = parts | set(case.plugin_parts)
    return case.model_copy(
        update={"variants": tuple(_complete(each, suite, packager, parts) for each in variants)}
    )


def _complete(variant: Variant, suite: Suite, packager: Packager, parts: set[PluginPart]) -> Variant:
    companions, plugins = variant.companions, variant.plugins
    if suite.skill and (root := _own_plugin(plugins or (), suite, packager, variant.skill)):
        # Loaded as a folder, the whole plugin would bring the skill twice, and into a variant without it.
        plugins = tuple(each for each in plugins or () if each != root)
        others = [each for each in packager.siblings(suite.skill) if packager.plugin_of(each)]
        companions = tuple({each.name: each for each in (*others, *companions)}.values())
        parts = parts | {"hooks", "commands"}

    skill = variant.skill and packager.package(variant.skill, parts).skill
    if skill and suite.skill and skill.name == suite.skill.name and variant.name != BASE:
        # Another version of the skill takes its place in the plugin, so that only the content differs.
        skill = skill.model_copy(
            update={"plugin": skill.plugin or packager.package(suite.skill, parts).skill.plugin}
        )
    companions = tuple(
        _without_links_to(suite.skill, packager.package(each, parts).skill) for each in companions
    )
    return variant.model_copy(update={"skill": skill, "companions": companions, "plugins": plugins})


def _own_plugin(
    plugins: Collection[Path], suite: Suite, packager: Packager, skill: Skill | None = None
) -> Path | None:
    """The one among `plugins` that the skill under test is part of."""
    if not plugins:
        return None
    owners = [packager.plugin_of(each) for each in (skill, suite.skill) if each]
    roots = [owner.root for owner in owners if owner]
    return next((plugin for plugin in plugins if plugin.resolve() in roots), None)


def _without_links_to(tested: Skill | None, companion: Skill) -> Skill:
    """Or a neighbour would carry the skill's files into a variant that is without it."""
    if not (tested and tested.path):
        return companion
    linked = tuple(file for file in companion.linked if not file.source.is_relative_to(tested.path.resolve()))
    return companion.model_copy(update={"linked": linked})
