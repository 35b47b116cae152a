"""Treatments: the skills and standing instructions that a task runs with. Each becomes a variant."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from skill_eval.formats.comet.layout import Layout
from skill_eval.formats.comet.scorecard_options import ScorecardOptions
from skill_eval.formats.comet.skill_entries import parse_skill_entry
from skill_eval.loading.documents import read_tree
from skill_eval.models.base import Problem
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Many, Text, Unparsed
from skill_eval.models.file_model import FileModel
from skill_eval.models.skill import Skill

CONTROL = "CONTROL"


class TreatmentEntry(FileModel):
    """What a file under `treatments/` has under a treatment's name."""

    ignored = ("description",)

    skills: Many[Unparsed] = ()
    """Each is a `SkillEntry`."""
    claude_md: Text = ""
    noise_tasks: Many[Unparsed] = ()


@dataclass(frozen=True)
class Treatment:
    name: str
    skills: tuple[Skill, ...] = ()
    """The first is the one under test."""
    claude_md: str = ""
    scorecard: ScorecardOptions = field(default_factory=ScorecardOptions)
    scorecard_fields: dict[str, Any] = field(default_factory=dict)
    """Further fields of the `ScorecardCheck`."""
    script_context: dict[str, Any] = field(default_factory=dict)
    """What validation scripts are told about it."""
    is_control: bool = False
    problems: tuple[Problem, ...] = ()


class Treatments:
    """Every treatment of a suite. One is parsed only when it is chosen, so an unused one cannot stop a run."""

    def __init__(self, layout: Layout, log: Diagnostics, extra: Iterable[Treatment] = ()) -> None:
        self._layout = layout
        self._nodes: dict[str, Node] = {}
        for file in sorted(layout.treatments.rglob("*.y*ml")):
            with log.catching():
                self._nodes |= _read_definitions(file)
        self._parsed = {treatment.name: treatment for treatment in extra}
        if CONTROL not in self._nodes:
            self._parsed[CONTROL] = Treatment(CONTROL, is_control=True)

    @property
    def names(self) -> list[str]:
        return list(self._nodes | self._parsed)

    def __getitem__(self, name: str) -> Treatment:
        if name not in self._parsed:
            self._parsed[name] = _parse_treatment(name, self._nodes[name], self._layout)
        return self._parsed[name]

    def match(self, patterns: Sequence[str], at: Node, log: Diagnostics) -> list[Treatment]:
        """Those that `--treatment` chooses."""
        chosen: list[str] = []
        for pattern in patterns:
            found = [name for name in self.names if name == pattern or fnmatchcase(name, pattern)]
            if not found:
                names = ", ".join(self.names)
                log.error(at, f'--treatment "{pattern}" matches nothing. Choose from: {names}.')
            chosen += found
        return [self[name] for name in dict.fromkeys(chosen)]

    def look_up(
        self, nodes: Sequence[Node], log: Diagnostics, *, as_baselines: bool = False
    ) -> list[Treatment]:
        """Those that a file lists. An unknown name is an error only if it leaves nothing to test."""
        listed: dict[str, Node] = {}
        for node in nodes:
            with log.catching():
                listed[node.words] = node
        known = [self[name] for name in listed if name in self.names]
        has_subject = as_baselines or any(not treatment.is_control for treatment in known)
        report = log.warn if has_subject else log.error
        for name, node in listed.items():
            if name not in self.names:
                fix = "Add it under treatments/, or choose others with --treatment."
                report(node, f'the treatment "{name}" is not defined, so it cannot run. {fix}')
        if as_baselines:
            return [replace(treatment, is_control=True) for treatment in known]
        return known


def _read_definitions(file: Path) -> dict[str, Node]:
    tree = read_tree(file)
    if not isinstance(tree.value, dict):
        raise tree.wrong("a mapping from each treatment's name to its fields")
    # A name with an underscore in front only holds YAML anchors.
    return {name: node for name, node in tree.mapping.items() if not name.startswith("_")}


def _parse_treatment(name: str, node: Node, layout: Layout) -> Treatment:
    log = Diagnostics()
    treatment = TreatmentEntry.parse(node, log) or TreatmentEntry()
    scorecard = ScorecardOptions()
    skills: dict[str, Skill] = {}
    for position, skill_node in enumerate(treatment.skills):
        entry = parse_skill_entry(skill_node, log)
        if entry is None:
            continue
        if position == 0:
            scorecard = entry
        with log.catching():
            skill = entry.load(skill_node, layout)
            skills[skill.name] = skill
    if treatment.noise_tasks:
        message = '"noise_tasks" is not supported. Write the extra work into instruction.md.'
        log.error(treatment.noise_tasks[0], message)
    is_empty = not treatment.skills and not treatment.claude_md.strip()
    return Treatment(
        name=name,
        skills=tuple(skills.values()),
        claude_md=treatment.claude_md,
        scorecard=scorecard,
        is_control=is_empty or name.upper() == CONTROL,
        problems=log.problems,
    )
