"""`triggers-only`: gives each case of a suite the whole library to choose from, under each variant."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from skill_eval import loading
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.models.case import Case, Variant
from skill_eval.models.document import shown
from skill_eval.models.skill import PluginPart, Skill
from skill_eval.models.suite import BASE, Catalog, Suite
from skill_eval.runner import trigger_cases
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.library import BaseLibrary, Libraries, Library, with_distinct_names
from skill_eval.runner.resolve import resolve_agent
from skill_eval.runner.variants import with_subject
from skill_eval.workspace.copy import private_paths, written_paths

_MOST_NAMED = 3
_SWITCHED_OFF = {"baseline": False, "min_lift": None, "suggest": False}


class TriggerSuites:
    def __init__(
        self, catalog: Catalog, libraries: Libraries, shows_trigger: Callable[[str, Suite], bool]
    ) -> None:
        """`shows_trigger` tells whether the agent of that name can show which skill it loads."""
        self._catalog = catalog
        self._libraries = libraries
        self._shows_trigger = shows_trigger

    def plan(self, suite: Suite) -> tuple[Suite, list[str]]:
        """As `with_variants` does for other suites. A case that cannot show a choice is left out, with a note."""
        suite = self._with_skill_variants(suite)
        library = self._libraries.today
        installer = _Installer(suite, library)
        cases = []
        left_out: dict[str, list[str]] = defaultdict(list)
        for case in suite.cases:
            variants = [self._with_owner(case, case.under(variant)) for variant in suite.variants]
            subject = next(variant for variant in variants if variant.name == suite.subject)
            if reason := self._reason_to_leave_out(suite, case, subject):
                left_out[reason].append(f"{suite.name}/{case.id}")
                continue
            assert subject.skill
            usable = [each for each in variants if not self._reason_to_leave_out(suite, case, each)]
            update = {
                "variants": tuple(
                    each.model_copy(update={"plugins": _plugins_of(case, each)}) for each in usable
                ),
                "left_out": tuple(each.name for each in variants if each not in usable),
                "shared_with": self._others_with_prompt(case, subject),
            }
            cases.append(
                trigger_cases.as_trigger_case(case, library.stub(subject.skill)).model_copy(update=update)
            )

        notes = [
            f"Not sent, since {reason}: {join_names(ids, _MOST_NAMED)}." for reason, ids in left_out.items()
        ]
        notes += _notes_on_shared_prompts(suite.name, cases)
        suite = suite.model_copy(update={"cases": tuple(cases)})
        planned = [installer.install(case, case.variants) for case in cases]
        if suite.settings.base_ref and cases:
            suite, planned, note = self._with_base(suite, planned, suite.settings.base_ref)
            notes += filter(None, [note])
            if note and suite.trigger_check_of:
                planned = []  # It is run only to be compared.
        return suite.model_copy(update={"cases": tuple(planned)}), [*notes, *installer.notes]

    def _with_skill_variants(self, suite: Suite) -> Suite:
        """Without the variants that install no skill, and the settings and rules that are about answers."""
        suite = with_subject(suite)
        variants = []
        for variant in suite.variants:
            if any(self._with_owner(case, case.under(variant)).skill for case in suite.cases):
                variants.append(variant)
        variants = variants or list(suite.variants)
        if suite.trigger_check_of:
            variants = [variant for variant in variants if variant.name == suite.subject] or variants[:1]
        names = [variant.name for variant in variants]
        given = suite.settings.given().keys() & _SWITCHED_OFF.keys()
        update = {
            "variants": tuple(variants),
            "subject": suite.subject if suite.subject in names else names[0],
            "gates": (),
            "settings": suite.settings.model_copy(update={name: _SWITCHED_OFF[name] for name in given}),
        }
        return suite.model_copy(update=update)

    def _with_owner(self, case: Case, variant: Variant) -> Variant:
        """A variant that loads a whole plugin names no skill, so the case has to."""
        plugins = _plugins_of(case, variant)
        if variant.skill or not plugins:
            return variant
        library = self._libraries.today
        skills = library.in_plugins(plugins)
        stubs = [library.stub(skill) for skill in skills]
        owner = trigger_cases.find_owner(case, stubs)
        return variant.model_copy(update={"skill": skills[stubs.index(owner)]}) if owner else variant

    def _reason_to_leave_out(self, suite: Suite, case: Case, variant: Variant) -> str | None:
        if not variant.skill:
            if _plugins_of(case, variant):
                return "no check on the Skill tool says which one skill of the plugin is meant"
            return "no skill is under test"
        if not variant.skill.model_invocable:
            return "the skill has disable-model-invocation, so the model cannot choose it"
        if trigger_cases.starts_with_command(variant.prompt or case.prompt):
            return "a prompt that starts with a slash command leaves the model no choice"
        agent = resolve_agent(suite, case, variant).agent or suite.settings.agent
        if not self._shows_trigger(agent, suite):
            return f"the {agent} agent cannot show which skill it loads"
        return None

    @cached_property
    def _skills_by_question(self) -> dict[str, list[tuple[Case, Skill]]]:
        found = defaultdict(list)
        for suite in (*self._catalog.suites, *self._catalog.trigger_checks):
            for case in suite.cases:
                if suite.skill and trigger_cases.expects_load(case, suite.skill):
                    found[_words(case.prompt)].append((case, suite.skill))
        return found

    def _others_with_prompt(self, case: Case, subject: Variant) -> tuple[str, ...]:
        """The other skills that expect to be loaded for the same prompt, with the same files."""
        assert subject.skill
        if not trigger_cases.expects_load(case, subject.skill):
            return ()
        names = []
        for other, skill in self._skills_by_question.get(_words(case.prompt), ()):
            if skill.name != subject.skill.name and _same_inputs(case, other):
                names.append(skill.name)
        return tuple(dict.fromkeys(names))

    def _with_base(self, suite: Suite, planned: list[Case], ref: str) -> tuple[Suite, list[Case], str | None]:
        """Adds the subject among the library as it was, unless the model would be offered just the same."""
        library = self._libraries.at(
            ref, suite.skill.path if suite.skill and suite.skill.path else suite.root
        )
        installer = _Installer(suite, library)
        subject = next(variant for variant in suite.variants if variant.name == suite.subject)
        keys = CacheKeys(private_paths(suite))
        compared, has_changed = [], False
        for case, installed in zip(suite.cases, planned, strict=True):
            earlier = _at_base(case.under(subject), library)
            if earlier and earlier.skill and earlier.skill.model_invocable:
                (base,) = installer.install(case, [earlier]).variants
                today = installed.under(subject)
                has_changed |= keys.hash(base.skill, base.companions) != keys.hash(
                    today.skill, today.companions
                )
                compared.append(installed.model_copy(update={"variants": (*installed.variants, base)}))
            else:
                compared.append(installed.model_copy(update={"left_out": (*case.policy.left_out, BASE)}))
        if all(BASE in case.policy.left_out for case in compared):
            return suite, planned, f"{suite.name} is new since {ref}, so it is not compared with it."
        if not has_changed:
            return (
                suite,
                planned,
                f"No description has changed since {ref}, so {suite.name} is not compared with it.",
            )
        if any(variant.name == BASE for variant in suite.variants):
            raise InputError(f'{suite.name}: two variants are named "{BASE}". Rename one.')
        variants = (*suite.variants, subject.model_copy(update={"name": BASE}))
        return suite.model_copy(update={"variants": variants}), compared, None


class _Installer:
    """Puts one version of the library into a suite's variants."""

    def __init__(self, suite: Suite, library: Library) -> None:
        self._library = library
        self._packager = loading.Packager(suite, written_paths(suite))
        if isinstance(library, BaseLibrary):
            self._packager.add_export(library.trees.export, library.trees.top)
        self._around: dict[tuple[Skill, ...], list[Skill]] = {}
        self.notes: dict[str, None] = {}

    def install(self, case: Case, variants: Sequence[Variant]) -> Case:
        return case.model_copy(update={"variants": tuple(self._install(case, each) for each in variants)})

    def _install(self, case: Case, variant: Variant) -> Variant:
        assert variant.skill
        library, own_root = self._library, self._library.plugin_root(variant.skill)
        parts: set[PluginPart] = {"commands", *case.workspace.plugin_parts}
        other_plugins = []
        for folder in _plugins_of(case, variant):
            if folder.resolve() == own_root:
                if loading.plugin_at(folder).has_hooks:
                    parts.add("hooks")
            elif not library.in_plugins([folder]):
                other_plugins.append(folder)
        # A hook or a server may read any file of its plugin, and setup any file of the skill.
        whole_plugin = own_root if parts != {"commands"} else None

        def as_installed(skill: Skill) -> Skill:
            is_in_whole_plugin = whole_plugin and library.plugin_root(skill) == whole_plugin
            if is_in_whole_plugin or (skill is variant.skill and case.workspace.setup):
                return self._packager.package(skill, parts).skill
            return library.stub(skill)

        skill = as_installed(variant.skill)
        companions = [as_installed(each) for each in self._others(variant.skill, variant.companions)]
        update = {
            "skill": skill,
            "companions": with_distinct_names(skill, companions),
            "plugins": tuple(other_plugins),
            "assertions": None,
            "max_turns": None,
            "max_budget_usd": None,
        }
        return variant.model_copy(update=update)

    def _others(self, skill: Skill, given: tuple[Skill, ...]) -> list[Skill]:
        if (skill, *given) not in self._around:
            self._around[skill, *given], left_out = self._library.around(skill, given)
            for other in left_out:
                place = shown(other.path).as_posix() if other.path else other.name
                self.notes[f"{place} is not installed, since another skill is named {other.name}."] = None
        return self._around[skill, *given]


def _plugins_of(case: Case, variant: Variant) -> tuple[Path, ...]:
    own = variant.agent_config.plugins
    return own if own is not None else case.agent_config.plugins or ()


def _at_base(variant: Variant, library: BaseLibrary) -> Variant | None:
    """None if its skill is new."""
    assert variant.skill
    skill = library.version_of(variant.skill)
    if skill is None:
        return None
    update = {
        "name": BASE,
        "skill": skill,
        "companions": tuple(filter(None, map(library.version_of, variant.companions))),
        "plugins": tuple(
            library.trees.path_at_base(each) or each for each in variant.agent_config.plugins or ()
        ),
    }
    return variant.model_copy(update=update)


def _words(prompt: str) -> str:
    return " ".join(prompt.casefold().split())


def _same_inputs(one: Case, other: Case) -> bool:
    keys = CacheKeys()
    hashes = {keys.hash(each.workspace.fixture, each.workspace.files) for each in (one, other)}
    return len(hashes) == 1


def _notes_on_shared_prompts(suite: str, cases: Sequence[Case]) -> Iterator[str]:
    for case in cases:
        if others := case.policy.shared_with:
            yield f"{suite}/{case.id} is also a prompt of {join_names(others)}, so a load of either passes."
