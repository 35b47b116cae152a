"""Gives a suite all of its variants: its own, and those that the settings add."""

from collections.abc import Callable, Collection, Mapping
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

_DEFAULT_VARIANT = "default"


def with_variants(suite: Suite, scratch: Path) -> tuple[Suite, list[str]]:
    """The suite with `variants`, `subject` and each case's `left_out` set, and notes for the reader."""
    suite = with_subject(suite)
    packager = loading.Packager(suite, written_paths(suite))
    notes: list[str] = []
    if any(suite.settings_for(case).baseline for case in suite.cases) or _lacks_baseline_for_lift(suite):
        suite = _with_baseline(suite)
    if suite.settings.base_ref:
        base = BaseCheckout(suite, _subject(suite), suite.settings.base_ref, scratch, packager)
        if reason := base.reason_not_to_compare:
            notes.append(reason)
        else:
            suite = _with_derived(suite, BASE, base.variant_at_base)
            suite = suite.model_copy(update={"private": base.private})
    if suite.settings.siblings and suite.skill:
        suite = _with_siblings(suite, packager.siblings(suite.skill))
    suite, warnings = with_skill_files(suite, packager)
    notes += warnings
    names = [variant.name for variant in suite.variants]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f'{suite.name}: two variants are named "{name}". Rename one.')
    return _map_cases(suite, lambda case: _skip_uninformative_variants(suite, case)), notes


def with_own_skill_only(suite: Suite) -> Suite:
    """The suite with one variant, `with-skill`: its subject, or else the first that installs its own skill."""
    suite = with_subject(suite)
    for chosen in (_subject(suite), *suite.variants):
        if _installs_own_skill(chosen, suite):
            return _with_only(suite, chosen, {WITH_SKILL: None})
    raise InputError(
        f"{suite.name}: none of its variants installs the skill's own SKILL.md. Add one that does."
    )


def with_versions(suite: Suite, versions: Mapping[str, str | None]) -> Suite:
    """The suite with one variant for each text of `SKILL.md`, by name. The first is the subject."""
    suite = with_own_skill_only(suite)
    return _with_only(suite, _subject(suite), versions)


def _installs_own_skill(variant: Variant, suite: Suite) -> bool:
    own, installed = suite.skill, variant.skill
    return bool(own and installed and installed.path == own.path and installed.text is None)


def _with_only(suite: Suite, chosen: Variant, versions: Mapping[str, str | None]) -> Suite:
    def versions_of(variant: Variant) -> tuple[Variant, ...]:
        derived = []
        for name, text in versions.items():
            skill = variant.skill
            if skill and _installs_own_skill(variant, suite):
                skill = skill.model_copy(update={"text": text})
            derived.append(variant.model_copy(update={"name": name, "skill": skill}))
        return tuple(derived)

    def with_own(case: Case) -> Case:
        own = case.under(chosen)
        return case.model_copy(update={"variants": () if own is chosen else versions_of(own)})

    settings = suite.settings.model_copy(update={"variant": (), "treatment": (), "subject": None})
    update = {"variants": versions_of(chosen), "subject": next(iter(versions)), "settings": settings}
    return _map_cases(suite, with_own).model_copy(update=update)


def _subject(suite: Suite) -> Variant:
    return next(variant for variant in suite.variants if variant.name == suite.subject)


def _map_cases(suite: Suite, change: Callable[[Case], Case]) -> Suite:
    return suite.model_copy(update={"cases": tuple(map(change, suite.cases))})


def with_subject(suite: Suite) -> Suite:
    """Adds the variants of `--variant`, and chooses the subject: the variant under test."""
    own = _selected_variants(suite)
    added = tuple(_parse_variant_flag(entry, suite) for entry in suite.settings.variant)
    if not own and (suite.skill or len(added) < 2):
        own = (Variant(name=WITH_SKILL if suite.skill else _DEFAULT_VARIANT, skill=suite.skill),)
    names = [variant.name for variant in own + added]
    declared = [variant.name for variant in own] if suite.skill or suite.variants else names
    if suite.settings.subject:
        subject = suite.settings.subject
    elif suite.subject and suite.subject in names:
        subject = suite.subject
    elif WITH_SKILL in declared:
        subject = WITH_SKILL
    else:
        # Of several variants, the first is the control.
        subject = declared[1] if len(declared) > 1 else declared[0]
    if subject not in names:
        raise InputError(
            f'{suite.name}: the subject "{subject}" is no variant. Choose one of {", ".join(names)}.'
        )
    return suite.model_copy(update={"variants": own + added, "subject": subject})


def _selected_variants(suite: Suite) -> tuple[Variant, ...]:
    globs = suite.settings.treatment
    if not globs:
        return suite.variants
    chosen = tuple(each for each in suite.variants if any(fnmatchcase(each.name, glob) for glob in globs))
    if suite.variants and not chosen:
        known = ", ".join(variant.name for variant in suite.variants)
        raise InputError(f"--treatment: {suite.name} has no variant {', '.join(globs)}. Choose from {known}.")
    return chosen


def _parse_variant_flag(entry: str, suite: Suite) -> Variant:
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
    """Adds the subject without its skill, unless the suite already has such a variant under any name."""
    bare = _without_skill(_subject(suite))
    for variant in suite.variants:
        if variant.name == WITHOUT_SKILL or variant == bare.model_copy(update={"name": variant.name}):
            return suite
    is_for_every_case = _lacks_baseline_for_lift(suite)
    suite = _with_derived(suite, WITHOUT_SKILL, _without_skill)

    def skip_unless_wanted(case: Case) -> Case:
        if is_for_every_case or suite.settings_for(case).baseline:
            return case
        return case.model_copy(update={"left_out": (WITHOUT_SKILL,)})

    return _map_cases(suite, skip_unless_wanted)


def _with_derived(suite: Suite, name: str, derive: Callable[[Variant], Variant]) -> Suite:
    """Adds a variant that is the subject in all but what `derive` changes, in each case's own version too."""

    def derived(variant: Variant) -> Variant:
        return derive(variant).model_copy(update={"name": name})

    def with_own(case: Case) -> Case:
        own = tuple(derived(variant) for variant in case.variants if variant.name == suite.subject)
        return case.model_copy(update={"variants": case.variants + own})

    return _map_cases(suite, with_own).model_copy(
        update={"variants": (*suite.variants, derived(_subject(suite)))}
    )


def _with_siblings(suite: Suite, siblings: tuple[Skill, ...]) -> Suite:
    def add_siblings(variants: tuple[Variant, ...]) -> tuple[Variant, ...]:
        return tuple(each.model_copy(update={"companions": each.companions + siblings}) for each in variants)

    suite = _map_cases(suite, lambda case: case.model_copy(update={"variants": add_siblings(case.variants)}))
    return suite.model_copy(update={"variants": add_siblings(suite.variants)})


def _skip_uninformative_variants(suite: Suite, case: Case) -> Case:
    """Where there is no skill, a case about the skill's trigger would cost money and show nothing."""
    if not (case.is_negative or case.is_trigger_only):
        return case
    left_out = list(case.policy.left_out)
    others = [case.under(variant) for variant in suite.variants if variant.name != suite.subject]
    for variant in others:
        if variant.is_bare or (case.is_trigger_only and not variant.skill):
            left_out.append(variant.name)
    return case.model_copy(update={"left_out": tuple(dict.fromkeys(left_out))})


def with_skill_files(suite: Suite, packager: Packager) -> tuple[Suite, list[str]]:
    """Gives each skill its linked files and its plugin. Also returns warnings about files that are withheld."""
    parts: set[PluginPart] = {"commands"} if suite.settings.siblings else set()
    own = packager.package(suite.skill, parts) if suite.skill else None
    update = {
        "skill": own.skill if own else None,
        "variants": tuple(_package_variant(variant, suite, packager, parts) for variant in suite.variants),
        "cases": tuple(_package_case(case, suite, packager, parts) for case in suite.cases),
    }
    problems = own.problems if own else ()
    return suite.model_copy(update=update), [str(problem) for problem in problems]


def _package_case(case: Case, suite: Suite, packager: Packager, parts: set[PluginPart]) -> Case:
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
        update={"variants": tuple(_package_variant(each, suite, packager, parts) for each in variants)}
    )


def _package_variant(variant: Variant, suite: Suite, packager: Packager, parts: set[PluginPart]) -> Variant:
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
    """Otherwise a companion would carry the tested skill's files into a variant that lacks the skill."""
    if not (tested and tested.path):
        return companion
    linked = tuple(file for file in companion.linked if not file.source.is_relative_to(tested.path.resolve()))
    return companion.model_copy(update={"linked": linked})
