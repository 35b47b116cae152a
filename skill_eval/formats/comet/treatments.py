"""Treatments: the skills and standing instructions that a task runs with. Each becomes a variant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from skill_eval.formats.comet.layout import Layout
from skill_eval.formats.comet.rubric import Rubric, read_rubric
from skill_eval.formats.comet.skills import read_entry
from skill_eval.loading.reading import Diagnostics, Fields, Node, read, read_tree
from skill_eval.models.base import Problem
from skill_eval.models.config import Skill

CONTROL = "CONTROL"


@dataclass(frozen=True)
class Treatment:
    name: str
    skills: tuple[Skill, ...] = ()
    """The first is the one under test."""
    claude_md: str = ""
    rubric: Rubric = field(default_factory=Rubric)
    scorecard: dict[str, Any] = field(default_factory=dict)
    """Further fields of the scorecard's check."""
    context: dict[str, Any] = field(default_factory=dict)
    """What validation scripts are told about it."""
    is_control: bool = False
    problems: tuple[Problem, ...] = ()


class Library:
    """Every treatment of a suite. One is read only when it is chosen, so an unused one cannot stop a run."""

    def __init__(self, layout: Layout, log: Diagnostics, own: Iterable[Treatment] = ()) -> None:
        self._layout = layout
        self._nodes: dict[str, Node] = {}
        for file in sorted(layout.treatments.rglob("*.y*ml")):
            with log.catching():
                self._nodes |= _definitions(file)
        self._read = {treatment.name: treatment for treatment in own}
        if CONTROL not in self._nodes:
            self._read[CONTROL] = Treatment(CONTROL, is_control=True)

    @property
    def names(self) -> list[str]:
        return list(self._nodes | self._read)

    def __getitem__(self, name: str) -> Treatment:
        if name not in self._read:
            self._read[name] = _read_treatment(name, self._nodes[name], self._layout)
        return self._read[name]

    def matching(self, patterns: Sequence[str], at: Node, log: Diagnostics) -> list[Treatment]:
        """What `--treatment` chooses."""
        chosen: list[str] = []
        for pattern in patterns:
            found = [name for name in self.names if name == pattern or fnmatchcase(name, pattern)]
            if not found:
                log.error(
                    at, f'--treatment "{pattern}" matches nothing. Choose from: {", ".join(self.names)}.'
                )
            chosen += found
        return [self[name] for name in dict.fromkeys(chosen)]

    def named(
        self, nodes: Sequence[Node], log: Diagnostics, *, as_baselines: bool = False
    ) -> list[Treatment]:
        """What a file lists. An unknown name is an error when it leaves nothing to test."""
        names = {read.words(node): node for node in nodes}
        known = [self[name] for name in names if name in self.names]
        is_enough = as_baselines or not all(treatment.is_control for treatment in known)
        for name, node in names.items():
            if name not in self.names:
                message = f'the treatment "{name}" is not defined, so it cannot run. Add it under treatments/'
                (log.warn if is_enough else log.error)(node, f"{message}, or choose others with --treatment.")
        return [replace(treatment, is_control=True) for treatment in known] if as_baselines else known


def _definitions(file: Path) -> dict[str, Node]:
    tree = read_tree(file)
    if not isinstance(tree.value, dict):
        raise read.wrong(tree, "a mapping from each treatment's name to its fields")
    return {name: node for name, node in tree.mapping.items() if not name.startswith("_")}


def _read_treatment(name: str, node: Node, layout: Layout) -> Treatment:
    log = Diagnostics()
    fields = Fields(node, log)
    entries = [Fields(entry, log) for entry in fields.entries("skills")]
    rubrics = [read_rubric(entry) for entry in entries]
    skills: dict[str, Skill] = {}
    for entry in entries:
        with log.catching():
            skill = read_entry(entry, layout)
            skills[skill.name] = skill
            entry.finish()
    for noise in fields.entries("noise_tasks")[:1]:
        log.error(noise, '"noise_tasks" is not supported. Write the extra work into instruction.md.')
    claude_md = fields.get("claude_md", read.text, "")
    fields.skip("description")
    fields.finish()
    return Treatment(
        name=name,
        skills=tuple(skills.values()),
        claude_md=claude_md,
        rubric=rubrics[0] if rubrics else Rubric(),
        is_control=name.upper() == CONTROL or not (entries or claude_md.strip()),
        problems=log.problems,
    )
