"""Gives a suite all of its variants: its own, and those that the settings add."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from skill_eval import formats
from skill_eval.domain.conditions import Skill
from skill_eval.domain.suite import BASE, WITH_SKILL, WITHOUT_SKILL, Case, Suite, Variant
from skill_eval.errors import InputError
from skill_eval.pipeline.base import Base
from skill_eval.pipeline.skill_files import with_skill_files
from skill_eval.running.sources import written_paths

_NO_SKILL_NAMED = "default"


def with_variants(suite: Suite, scratch: Path) -> tuple[Suite, list[str]]:
    """The suite with `variants`, `subject` and each case's `left_out` set, and notes for the reader."""
    suite = _with_subject(suite)
    packager = formats.Packager(suite, written_paths(suite))
    notes: list[str] = []
    if any(suite.settings_for(case).baseline for case in suite.cases) or _lacks_baseline_for_lift(suite):
        suite = _with_baseline(suite)
    if suite.settings.base_ref:
        base = Base(suite, _subject(suite), suite.settings.base_ref, scratch, packager)
        notes += filter(None, [base.reason_not_to_compare])
        if not notes:
            suite = _with_derived(suite, BASE, base.rewound).model_copy(update={"private": base.private})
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
    variant = formats.read_variant(name, Path(path).expanduser())
    if variant.skill and suite.skill:
        # The agent sees the name, so under another the variants would differ in more than their content.
        return variant.model_copy(
            update={"skill": variant.skill.model_copy(update={"name": suite.skill.name})}
        )
    return variant


def _lacks_baseline_for_lift(suite: Suite) -> bool:
    return suite.settings.min_lift is not None and len(suite.variants) == 1


def _without_skill(variant: Variant) -> Variant:
    return variant.model_copy(update={"skill": None, "plugins": () if variant.plugins else variant.plugins})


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
    return case.model_copy(update={"left_out": tuple(dict.fromkeys([*case.left_out, *idle]))})
