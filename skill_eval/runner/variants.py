"""Gives a suite all of its variants: its own, and those that the settings add."""

from collections.abc import Callable, Collection
from fnmatch import fnmatchcase
from pathlib import Path

from skill_eval import loading
from skill_eval.errors import InputError
from skill_eval.loading import Packager
from skill_eval.models.case import Case, Variant
from skill_eval.models.skill import PluginPart, Skill
from skill_eval.models.suite import BASE, WITH_SKILL, WITHOUT_SKILL, Suite
from skill_eval.runner.base_ref import BaseCheckout
from skill_eval.workspace.copy import written_paths

_NO_SKILL_NAMED = "default"


def with_variants(suite: Suite, scratch: Path) -> tuple[Suite, list[str]]:
    """The suite with `variants`, `subject` and each case's `left_out` set, and notes for the reader."""
    suite = _with_subject(suite)
    packager = loading.Packager(suite, written_paths(suite))
    notes: list[str] = []
    if any(suite.settings_for(case).baseline for case in suite.cases) or _lacks_baseline_for_lift(suite):
        suite = _with_baseline(suite)
    if suite.settings.base_ref:
        base = BaseCheckout(suite, _subject(suite), suite.settings.base_ref, scratch, packager)
        notes += filter(None, [base.reason_not_to_compare])
        if not notes:
            suite = _with_derived(suite, BASE, base.variant_at_base).model_copy(
                update={"private": base.private}
            )
    if suite.settings.siblings and suite.skill:
        suite = _with_siblings(suite, packager.siblings(suite.skill))
    suite, warnings = with_skill_files(suite, packager)
    notes += warnings
    names = [variant.name for variant in suite.variants]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f'{suite.name}: two variants are named "{twice}". Rename one.')
    return _with_cases(suite, lambda case: _leaving_out(suite, case)), notes


def _subject(suite: Suite) -> Variant:
    return next(variant for variant in suite.variants if variant.name == suite.subject)


def _with_cases(suite: Suite, change: Callable[[Case], Case]) -> Suite:
    return suite.model_copy(update={"cases": tuple(map(change, suite.cases))})


def _with_subject(suite: Suite) -> Suite:
    own, added = _treatments(suite), tuple(_from_flag(entry, suite) for entry in suite.settings.variant)
    if not own and (suite.skill or len(added) < 2):
        own = (Variant(name=WITH_SKILL if suite.skill else _NO_SKILL_NAMED, skill=suite.skill),)
    names = [variant.name for variant in own + added]
    declared = [variant.name for variant in own] if suite.skill or suite.variants else names
    usual = WITH_SKILL if WITH_SKILL in declared else declared[:2][-1]
    subject = suite.settings.subject or (suite.subject if suite.subject in names else usual)
    if subject not in names:
        raise InputError(
            f'{suite.name}: the subject "{subject}" is no variant. Choose one of {", ".join(names)}.'
        )
    return suite.model_copy(update={"variants": own + added, "subject": subject})


def _treatments(suite: Suite) -> tuple[Variant, ...]:
    globs = suite.settings.treatment
    chosen = tuple(
        each for each in suite.variants if not globs or any(fnmatchcase(each.name, g) for g in globs)
    )
    if suite.variants and not chosen:
        known = ", ".join(variant.name for variant in suite.variants)
        raise InputError(f"--treatment: {suite.name} has no variant {', '.join(globs)}. Choose from {known}.")
    return chosen


def _from_flag(entry: str, suite: Suite) -> Variant:
    name, _, path = (part.strip() for part in entry.partition("="))
    if not (name and path):
        raise InputError(f'--variant: "{entry}" is not NAME=PATH. Write it like lite=skills/lite.')
    variant = loading.read_variant(name, Path(path).expanduser())
    if variant.skill and suite.skill:
        # The agent sees the name, so under another the variants would differ in more than their content.
        return variant.model_copy(
            update={"skill": variant.skill.model_copy(update={"name": suite.skill.name})}
        )
    return variant


def _lacks_baseline_for_lift(suite: Suite) -> bool:
    return suite.settings.min_lift is not None and len(suite.variants) == 1


def _without_skill(variant: Variant) -> Variant:
    has_plugins = variant.agent_config.plugins is not None
    return variant.model_copy(update={"skill": None, "plugins": () if has_plugins else None})


def _with_baseline(suite: Suite) -> Suite:
    subject = _subject(suite)
    bare = _without_skill(subject)
    declared = (
        v.name == WITHOUT_SKILL or v == bare.model_copy(update={"name": v.name}) for v in suite.variants
    )
    if any(declared):
        return suite
    by_format = not _lacks_baseline_for_lift(suite)
    suite = _with_derived(suite, WITHOUT_SKILL, _without_skill)
    return _with_cases(
        suite,
        lambda case: (
            case.model_copy(update={"left_out": (WITHOUT_SKILL,)})
            if by_format and not suite.settings_for(case).baseline
            else case
        ),
    )


def _with_derived(suite: Suite, name: str, derive: Callable[[Variant], Variant]) -> Suite:
    """Adds a variant that is the subject in all but what `derive` changes, in each case's own version too."""

    def derived(variant: Variant) -> Variant:
        return derive(variant).model_copy(update={"name": name})

    def with_own(case: Case) -> Case:
        own = tuple(derived(variant) for variant in case.variants if variant.name == suite.subject)
        return case.model_copy(update={"variants": case.variants + own})

    return _with_cases(suite, with_own).model_copy(
        update={"variants": (*suite.variants, derived(_subject(suite)))}
    )


def _with_siblings(suite: Suite, siblings: tuple[Skill, ...]) -> Suite:
    def joined(variants: tuple[Variant, ...]) -> tuple[Variant, ...]:
        return tuple(each.model_copy(update={"companions": each.companions + siblings}) for each in variants)

    suite = _with_cases(suite, lambda case: case.model_copy(update={"variants": joined(case.variants)}))
    return suite.model_copy(update={"variants": joined(suite.variants)})


def _leaving_out(suite: Suite, case: Case) -> Case:
    """Where there is no skill, a case about the skill's trigger would cost money and show nothing."""
    if not (case.is_negative or case.is_trigger_only):
        return case
    others = [case.under(variant) for variant in suite.variants if variant.name != suite.subject]
    idle = [v.name for v in others if v.is_bare or (case.is_trigger_only and not v.skill)]
    return case.model_copy(update={"left_out": tuple(dict.fromkeys([*case.policy.left_out, *idle]))})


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
    if not (case.variants or case.workspace.plugin_parts or case.agent_config.plugins):
        return case
    variants = []
    for variant in map(case.under, suite.variants):
        if (
            case.agent_config.plugins
            and variant.agent_config.plugins is None
            and _own_plugin(case.agent_config.plugins, suite, packager)
        ):
            variants.append(variant.model_copy(update={"plugins": case.agent_config.plugins}))
        elif case.workspace.plugin_parts or variant in case.variants:
            variants.append(variant)
    parts = parts | set(case.workspace.plugin_parts)
    return case.model_copy(
        update={"variants": tuple(_complete(each, suite, packager, parts) for each in variants)}
    )


def _complete(variant: Variant, suite: Suite, packager: Packager, parts: set[PluginPart]) -> Variant:
    companions, plugins = variant.companions, variant.agent_config.plugins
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
