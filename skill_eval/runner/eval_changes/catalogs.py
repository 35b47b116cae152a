"""Pairs the suites and cases of the base with today's, and lists what happened to each."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval import loading
from skill_eval.models.base import Problem
from skill_eval.models.eval_changes import Action, Effect, EvalChange
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Catalog, Suite
from skill_eval.runner.eval_changes import edits
from skill_eval.runner.eval_changes.labels import compare_labels
from skill_eval.runner.eval_changes.outline import CaseOutline, Outliner
from skill_eval.runner.eval_changes.trees import Trees
from skill_eval.settings import Settings
from skill_eval.workspace.copy import private_paths

_PROMPT_CHARACTERS = 200


@dataclass(eq=False)
class _Side:
    """A suite, at the base or today."""

    suite: Suite
    home: str | None
    """Its skill's folder, or else its own."""
    cases: list[CaseOutline]
    selected: list[set[str]]
    """The ids that its settings select, and those that they select under this run's flags."""
    unpaired: list[CaseOutline] = field(default_factory=list)


class CatalogComparison:
    def __init__(self, base: Catalog, today: Catalog, flags: Settings, trees: Trees) -> None:
        self._base, self._today = base, today
        self._flags = flags
        self._trees = trees
        self._broken_files = {trees.name_of(problem.source.file) for problem in today.errors()}
        self._new = self._sides(today, at_base=False)
        self._old = [side for side in self._sides(base, at_base=True) if side.cases]
        self._partners = dict(_pair_suites(self._old, self._new))
        """By the base's suite, today's."""
        self._earlier = {new: old for old, new in self._partners.items()}

    def list_changes(self) -> list[EvalChange]:
        pairs = {old: _pair_cases(old, new) for old, new in self._partners.items()}
        changes = list(self._find_moves())
        for old in self._old:
            if new := self._partners.get(old):
                changes += self._mark(self._compare_suites(old, new, pairs[old]), old, new)
            elif any(case.file in self._broken_files for case in old.unpaired):
                changes += self._mark(map(self._removed_case, old.unpaired), old)
            elif old.unpaired:
                changes += self._mark([self._removed_suite(old)], old)
        for new in self._new:
            if new not in self._earlier:
                changes += self._mark(self._added_suite(new), new)
        return changes + list(self._find_unread())

    def changed_skills(self) -> list[str]:
        names = [side.suite.name for side in self._new if self._has_changed(side.suite.skill, side.suite)]
        return names + [skill.name for skill in self._today.unread if self._has_changed(skill)]

    def changed_descriptions(self) -> list[str]:
        names = []
        for old, new in self._partners.items():
            if (
                old.suite.skill
                and new.suite.skill
                and _description(old.suite.skill) != _description(new.suite.skill)
            ):
                names.append(new.suite.name)
        return names

    def changed_without_evals(self) -> list[str]:
        return [skill.name for skill in self._today.untested if self._has_changed(skill)]

    def _has_changed(self, skill: Skill | None, suite: Suite | None = None) -> bool:
        if not (skill and skill.path):
            return False
        evals = [skill.path / "evals"]
        if suite:
            evals += private_paths(suite)
        return bool(self._changed_under([skill.path]) - self._changed_under(evals))

    def _changed_under(self, paths: Iterable[Path]) -> set[str]:
        folders = filter(None, map(self._trees.name_of, paths))
        return {name for folder in folders for name in self._trees.names_under(folder)} & self._trees.changed

    def _sides(self, catalog: Catalog, *, at_base: bool) -> list[_Side]:
        selections = [loading.select(catalog, flags).suites for flags in (Settings(), self._flags)]
        sides = []
        for suite, *selected in zip(catalog.suites, *selections, strict=True):
            outliner = Outliner(suite, self._trees, at_base=at_base)
            # A file that could not be read at all loads as one empty case, which is no case of the base.
            read = [case for case in suite.cases if case.is_valid or case.prompt or not at_base]
            cases = [outliner.outline(case) for case in read]
            cases = [each for each in cases if each.file is None or self._trees.is_checked_out(each.file)]
            home = self._trees.name_of((suite.skill and suite.skill.path) or suite.root)
            ids = [{case.id for case in each.cases} for each in selected]
            sides.append(_Side(suite, home, cases, ids, unpaired=cases))
        return sides

    def _find_moves(self) -> Iterator[EvalChange]:
        """Of the cases that are left without a partner in their own suite, those that another suite now has."""
        sides = {case: side for side in (*self._old, *self._new) for case in side.unpaired}
        gone = [case for side in self._old for case in side.unpaired]
        arrived = [case for side in self._new for case in side.unpaired]
        # Within one skill a case may move to another format, and be spelled differently there.
        keys: list[Callable[[CaseOutline], Hashable]] = [
            _content,
            lambda case: (sides[case].home, _prompt(case)),
        ]
        for before, after in edits.pair_up(gone, arrived, keys)[0]:
            old, new = sides[before], sides[after]
            old.unpaired = [case for case in old.unpaired if case is not before]
            new.unpaired = [case for case in new.unpaired if case is not after]
            move = _case_change(after, "moved", "none", f"from {old.suite.name}/{before.case.id}")
            yield from self._mark([move, *self._compare_cases(old, new, [(before, after)])], old, new)

    def _compare_suites(
        self, old: _Side, new: _Side, pairs: Sequence[tuple[CaseOutline, CaseOutline]]
    ) -> Iterator[EvalChange]:
        if old.home != new.home and bool(old.suite.skill) == bool(new.suite.skill):
            yield EvalChange(part="suite", action="moved", effect="none", before=old.home, after=new.home)
        yield from map(self._removed_case, old.unpaired)
        for before, after in pairs:
            # Where ids are positions, removing one case renumbers all that follow it.
            if before.case.id != after.case.id and not (before.case.id + after.case.id).isdecimal():
                yield _case_change(after, "renamed", "none", f"was {before.case.id}")
        yield from self._compare_cases(old, new, pairs)
        yield from (_case_change(each, "added", "none") for each in new.unpaired if each.case.is_valid)
        yield from compare_labels(old.suite, new.suite, self._trees)

    def _compare_cases(
        self, old: _Side, new: _Side, pairs: Sequence[tuple[CaseOutline, CaseOutline]]
    ) -> Iterator[EvalChange]:
        settings: dict[EvalChange, list[CaseOutline]] = {}
        compared = 0
        for base_case, after in pairs:
            before = self._readable(base_case, after, new)
            if reason := _why_skipped(before, after, old, new):
                yield _case_change(after, "skipped", "weaker", reason)
            if not (before.case.is_valid and after.case.is_valid):
                continue
            compared += 1
            for change in (*edits.compare_fields(before, after), *edits.compare_assertions(before, after)):
                yield change.model_copy(update={"case": after.case.id, "file": after.file})
            for change in edits.compare_settings(before, after):
                settings.setdefault(change, []).append(after)
        for change, cases in settings.items():
            if len(cases) == compared and len(pairs) + len(new.unpaired) == len(new.cases):
                yield change
            else:
                yield from (
                    change.model_copy(update={"case": each.case.id, "file": each.file}) for each in cases
                )

    def _readable(self, before: CaseOutline, after: CaseOutline, new: _Side) -> CaseOutline:
        """A case may need a file that git does not hold. If its own file is unchanged, today's reading serves."""
        if before.case.is_valid or before.file != after.file or before.file in self._trees.changed:
            return before
        return Outliner(new.suite, self._trees, at_base=True).outline(after.case)

    def _removed_case(self, case: CaseOutline) -> EvalChange:
        effect: Effect = "weaker" if case.case.is_valid else "unknown"
        if case.file in self._broken_files:
            return _case_change(case, "skipped", effect, "its file does not load")
        return _case_change(case, "removed", effect)

    def _removed_suite(self, old: _Side) -> EvalChange:
        is_skill_gone = old.suite.skill and old.home and not loading.skill_file(self._trees.top / old.home)
        return EvalChange(
            part="suite",
            action="removed",
            effect="weaker",
            cases=len(old.unpaired),
            detail="its skill is gone too" if is_skill_gone else "",
            file=old.home,
        )

    def _added_suite(self, new: _Side) -> Iterator[EvalChange]:
        if new.unpaired:
            yield EvalChange(
                part="suite", action="added", effect="none", cases=len(new.unpaired), file=new.home
            )
        yield from compare_labels(None, new.suite, self._trees)

    def _find_unread(self) -> Iterator[EvalChange]:
        """An error in a file that the change leaves alone hides nothing that the change did."""
        protected = self._is_protected(*self._old, *self._new)
        first_errors: dict[str, Problem] = {}
        for problem in self._base.errors():
            name = self._trees.name_of(problem.source.file)
            if name and self._changed_under([problem.source.file]):
                first_errors.setdefault(name, problem)
        for name, problem in first_errors.items():
            message = problem.message.replace(f"{self._trees.export.as_posix()}/", "")
            yield EvalChange(
                part="suite",
                action="unread",
                effect="unknown",
                detail=message,
                file=name,
                protected=protected,
            )

    def _mark(self, changes: Iterable[EvalChange], *sides: _Side) -> list[EvalChange]:
        """Gives each change the name of the last of `sides`."""
        update = {"suite": sides[-1].suite.name, "protected": self._is_protected(*sides)}
        return [change.model_copy(update=update) for change in changes]

    def _is_protected(self, *sides: _Side) -> bool:
        """The base's settings count too, so that a change cannot switch off its own check. A flag wins."""
        if "fail_on_weakened_evals" in self._flags.given():
            return self._flags.fail_on_weakened_evals
        return any(side.suite.settings.fail_on_weakened_evals for side in sides)


def _pair_suites(old: Sequence[_Side], new: Sequence[_Side]) -> list[tuple[_Side, _Side]]:
    keys: list[Callable[[_Side], Hashable]] = [
        lambda side: (side.home, side.suite.name, side.suite.root.name, frozenset(map(_prompt, side.cases))),
        lambda side: (side.home, side.suite.name),
        lambda side: side.home,
        lambda side: side.suite.name,
    ]
    pairs, gone, arrived = edits.pair_up(old, new, keys)
    # A skill under a new name is known by its prompts.
    for side in gone:
        prompts = set(map(_prompt, side.cases))
        shared = Counter({each: len(prompts.intersection(map(_prompt, each.cases))) for each in arrived})
        for partner, count in shared.most_common(1):
            if count:
                pairs.append((side, partner))
                arrived.remove(partner)
    return pairs


def _pair_cases(old: _Side, new: _Side) -> list[tuple[CaseOutline, CaseOutline]]:
    """Leaves the others in each side's `unpaired`. An id may be a position, so content counts first."""
    keys: list[Callable[[CaseOutline], Hashable]] = [
        lambda each: (each.case.id, _content(each)),
        _content,
        lambda each: (each.case.id, _prompt(each)),
        _prompt,
        lambda each: each.case.name if each.case.name != each.case.id else None,
        lambda each: (each.case.id, _assertions(each)),
        lambda each: None if each.case.id.isdecimal() else each.case.id,
        lambda each: _assertions(each) if len(each.assertions) > 1 else None,
        lambda each: each.case.id,
    ]
    pairs, old.unpaired, new.unpaired = edits.pair_up(old.cases, new.cases, keys)
    order = {case: index for index, case in enumerate(new.cases)}
    return sorted(pairs, key=lambda pair: order[pair[1]])


def _prompt(case: CaseOutline) -> str:
    return case.fields["prompt"].key if case.case.prompt else case.case.id


def _assertions(case: CaseOutline) -> tuple[str, ...]:
    return tuple(sorted(each.definition.key for each in case.assertions))


def _content(case: CaseOutline) -> Hashable:
    return tuple(value.key for value in case.fields.values()), _assertions(case)


def _description(skill: Skill) -> list[str]:
    return skill.description.split()


def _why_skipped(before: CaseOutline, after: CaseOutline, old: _Side, new: _Side) -> str | None:
    if before.case.is_valid and not after.case.is_valid:
        return "it is no longer valid"
    reasons = ("the settings no longer select it", "this run's filter no longer selects it")
    for was, now, reason in zip(old.selected, new.selected, reasons, strict=True):
        if before.case.id in was and after.case.id not in now:
            return reason
    return None


def _case_change(case: CaseOutline, action: Action, effect: Effect, detail: str = "") -> EvalChange:
    return EvalChange(
        part="case",
        action=action,
        effect=effect,
        case=case.case.id,
        what=case.case.prompt[:_PROMPT_CHARACTERS],
        detail=detail,
        file=case.file,
    )
