"""The skills that compete for a prompt under `triggers-only`: today's, and those at the base."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from skill_eval import loading
from skill_eval.loading.claude_plugin import PluginFolder
from skill_eval.models.skill import Plugin, Skill
from skill_eval.models.suite import Catalog, Suite
from skill_eval.runner.base_ref import merge_base
from skill_eval.runner.eval_changes.trees import Trees
from skill_eval.runner.keys import CacheKeys
from skill_eval.settings import Settings
from skill_eval.system import git
from skill_eval.system.files import overlap

_FRONTMATTER = re.compile(r"---[ \t]*\r?\n.*?^---[ \t]*\r?$\n?", re.DOTALL | re.MULTILINE)
_CODEX_POLICY = "agents/openai.yaml"
_LISTED_PARTS = ("agents", "commands")
"""The parts of a plugin that the model is offered beside its skills."""


class Library:
    """The skills that were found, and the neighbours of each."""

    def __init__(self, found: Iterable[Skill]) -> None:
        self._found = tuple(found)
        self._packager = loading.Packager(Suite())
        self._plugins: dict[tuple[Path, str], Plugin] = {}
        self._stubs: dict[Skill, Skill] = {}
        self._plugin_folders: dict[Path | None, PluginFolder | None] = {}

    @cached_property
    def skills(self) -> tuple[Skill, ...]:
        """Each folder once, in an order that does not depend on the paths given."""
        by_folder = {skill.path.resolve(): skill for skill in self._found if skill.path}
        searched = set()
        for skill in self._found:
            if skill.path and (place := (skill.path.parent, self.plugin_root(skill))) not in searched:
                searched.add(place)
                for sibling in self._packager.siblings(skill):
                    assert sibling.path
                    by_folder.setdefault(sibling.path.resolve(), sibling)
        in_code = [skill for skill in self._found if not skill.path]
        return (*(by_folder[folder] for folder in sorted(by_folder)), *in_code)

    def plugin_root(self, skill: Skill) -> Path | None:
        plugin = self._plugin_of(skill)
        return plugin.root if plugin else None

    def in_plugins(self, folders: Iterable[Path]) -> list[Skill]:
        roots = {folder.resolve() for folder in folders}
        return [skill for skill in self.skills if self.plugin_root(skill) in roots] if roots else []

    def around(self, skill: Skill, given: Sequence[Skill] = ()) -> tuple[list[Skill], list[Skill]]:
        """The skills to install beside this one, and those that cannot be, since their name is taken.

        `given` are a variant's own companions, which take the place of the library's.
        """
        replaced = {each.name for each in given}
        own_folder = skill.path.resolve() if skill.path else None
        others = []
        for other in self.skills:
            is_itself = other.path.resolve() == own_folder if other.path else other.name == skill.name
            if not is_itself and other.name not in replaced:
                others.append(other)
        # Of two with one name, the neighbour is the one that this skill's users have.
        others.sort(
            key=lambda other: not (own_folder and other.path and other.path.parent == own_folder.parent)
        )

        taken = {self._full_name(skill), skill.name}
        installed, left_out = [], []
        for other in (*given, *others):
            if self._full_name(other) in taken:
                left_out.append(other)
            else:
                taken.add(self._full_name(other))
                installed.append(other)
        return sorted(installed, key=self._full_name), left_out

    def stub(self, skill: Skill) -> Skill:
        """The skill with only what the model is shown before it chooses.

        So nothing large is copied for each trial, and an edit to its instructions does not end reuse.
        """
        if skill not in self._stubs:
            update: dict[str, object] = {"allowed_tools": (), "plugin": self._plugin_stub(skill)}
            if (text := _frontmatter_alone(skill)) is not None:
                update |= {"path": None, "text": text}
            self._stubs[skill] = skill.model_copy(update=update)
        return self._stubs[skill]

    def digest(self) -> str:
        """Equal for two libraries that offer the model the same."""
        return CacheKeys().hash([self.stub(skill) for skill in self.skills])

    def _plugin_of(self, skill: Skill) -> PluginFolder | None:
        if skill.path not in self._plugin_folders:
            self._plugin_folders[skill.path] = self._packager.plugin_of(skill)
        return self._plugin_folders[skill.path]

    def _full_name(self, skill: Skill) -> str:
        plugin = self.stub(skill).plugin
        return f"{plugin.name}:{skill.name}" if plugin else skill.name

    def _plugin_stub(self, skill: Skill) -> Plugin | None:
        folder = self._plugin_of(skill)
        if not (folder and skill.path):
            return None
        if skill.path.resolve() == folder.root:
            return Plugin(name=folder.name, skills_place="")
        key = (skill.path.resolve().parent, folder.name)
        if key not in self._plugins:
            whole = self._packager.package(skill, {"commands"}).skill.plugin
            assert whole
            listed = [path for part in _LISTED_PARTS for path in (folder.root / part, *folder.paths(part))]
            files = [file for file in whole.files if any(overlap(file.source, path) for path in listed)]
            self._plugins[key] = whole.model_copy(update={"files": tuple(files)})
        return self._plugins[key]


def find_skills(catalog: Catalog) -> list[Skill]:
    """Those with evals and those without, and those of the plugins that its cases load."""
    if catalog.library:
        return list(catalog.library)
    skills = list(catalog.without_suite)
    plugins: dict[Path, None] = {}
    for suite in catalog.suites:
        if suite.skill:
            skills.append(suite.skill)
        for each in (*suite.all_variants, *suite.cases):
            plugins |= dict.fromkeys(each.agent_config.plugins or ())
    for root in plugins:
        skills += map(loading.read_skill, loading.plugin_at(root).skills)
    return skills


def with_distinct_names(own: Skill, companions: Sequence[Skill]) -> tuple[Skill, ...]:
    """Two plugins may each have a skill of one name. Those beside `own` then go by `plugin:skill`."""
    counts = Counter(skill.name for skill in (own, *companions))
    named = []
    for skill in companions:
        if skill.plugin and counts[skill.name] > 1:
            named.append(skill.model_copy(update={"name": f"{skill.plugin.name}:{skill.name}"}))
        else:
            named.append(skill)
    return tuple(named)


def _frontmatter_alone(skill: Skill) -> str | None:
    """None where more than its frontmatter may decide how it is offered."""
    if not skill.description or (skill.path and (skill.path / _CODEX_POLICY).exists()):
        return None
    text = skill.text
    if text is None and skill.path and (file := loading.skill_file(skill.path)):
        text = file.read_bytes().decode("utf-8", "replace")
    found = _FRONTMATTER.match(text or "")
    return found[0] if found else None


class BaseLibrary(Library):
    """The whole library as it was at a commit, with the skills that have been deleted since."""

    def __init__(
        self, today: Library, paths: Sequence[Path], trees: Trees, environ: Mapping[str, str]
    ) -> None:
        self.trees = trees
        self._ignored = git.ignored(trees.top)
        earlier = loading.load(list(filter(None, map(trees.path_at_base, paths))), Settings(), environ)
        super().__init__([*find_skills(earlier), *filter(None, map(self.version_of, today.skills))])
        self._packager.add_export(trees.export, trees.top)

    def version_of(self, skill: Skill) -> Skill | None:
        """None for a skill that is new. One that git does not know of belongs to both sides."""
        name = self.trees.name_of(skill.path) if skill.path else None
        if not (skill.path and name):
            return skill
        folder = self.trees.path_at_base(skill.path)
        if folder and loading.skill_file(folder):
            return loading.read_skill(folder)
        is_ignored = not self._ignored.isdisjoint((Path(name), *Path(name).parents))
        is_in_submodule = git.repository_root(skill.path) != self.trees.top
        return skill if is_ignored or is_in_submodule else None


class Libraries:
    """A run's library and its earlier versions. Each is read once, when it is first needed."""

    def __init__(self, catalog: Catalog, scratch: Path, environ: Mapping[str, str]) -> None:
        self._catalog = catalog
        self._scratch = scratch
        self._environ = environ
        self._bases: dict[tuple[Path | None, str], BaseLibrary] = {}

    @cached_property
    def today(self) -> Library:
        return Library(find_skills(self._catalog))

    def at(self, ref: str, folder: Path) -> BaseLibrary:
        """At the merge base of `ref`, in the repository that holds `folder`. Raises `InputError`."""
        top = git.repository_root(folder)
        if (top, ref) not in self._bases:
            commit = merge_base(top or folder, ref)
            assert top
            export = self._scratch / f"library-{len(self._bases)}"
            export.mkdir()
            trees = Trees(top, commit, export)
            self._bases[top, ref] = BaseLibrary(self.today, self._catalog.paths, trees, self._environ)
        return self._bases[top, ref]
