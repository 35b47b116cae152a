"""What every suite gets, whether a format or code made it: unique names and ids, and its private files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from skill_eval.loading.config import Configs
from skill_eval.loading.file_names import CONFIG_FILES, EVAL_FILE
from skill_eval.loading.judge_models import with_judge_warnings
from skill_eval.loading.native.case import NOTHING_TO_GRADE
from skill_eval.loading.skill import read_skill
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.base import Problem
from skill_eval.models.case import Case, Variant
from skill_eval.models.check_types import CHECKS
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import absolute, shown
from skill_eval.models.script import Script
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.settings import Settings
from skill_eval.system.files import overlap

_UNNAMED_SUITE = "cases"


def assemble(found: Sequence[tuple[str, Suite]], flags: Settings, log: Diagnostics) -> tuple[Suite, ...]:
    """`found` pairs each suite with the name of its format. `log` gets the problems that belong to no suite."""
    configs = Configs(flags, log)
    suites = []
    for suite in _join_parts(found):
        with log.catching():
            suites.append(with_judge_warnings(configs.apply(_with_skills_read(suite))))
    return complete_suites(suites)


def complete_suites(suites: Sequence[Suite]) -> tuple[Suite, ...]:
    """Changes nothing in a suite that is complete already."""
    own_files = [_case_files(suite.cases) for suite in suites]
    suites = list(map(_complete_suite, map(_with_skills_read, suites), own_files))
    # Several skills' suites may share one folder.
    cases_by_root: dict[Path, list[Case]] = {}
    files: dict[Path, list[Path]] = {}
    for suite, paths in zip(suites, own_files, strict=True):
        cases_by_root.setdefault(suite.root, []).extend(suite.cases)
        files.setdefault(suite.root, []).extend(paths)
    inputs = {root: _case_inputs(root, cases) for root, cases in cases_by_root.items()}

    completed = []
    for suite, name in zip(suites, _choose_names(suites), strict=True):
        update = {
            "name": name,
            # A loaded suite also knows those of the cases that were not selected.
            "case_files": tuple(dict.fromkeys([*suite.case_files, *files[suite.root]])),
            "case_inputs": tuple(dict.fromkeys(suite.case_inputs + inputs[suite.root])),
        }
        completed.append(suite.model_copy(update=update))
    return tuple(completed)


def unique(names: Sequence[str]) -> list[str]:
    """`names`, with -2, -3... after each repeat. Case is ignored, as some file systems ignore it."""
    taken = {name.casefold() for name in names}
    repeats: Counter[str] = Counter()
    result = []
    for name in names:
        key, free = name.casefold(), name
        repeats[key] += 1
        if repeats[key] > 1:
            while f"{key}-{repeats[key]}" in taken:
                repeats[key] += 1
            free = f"{name}-{repeats[key]}"
            taken.add(free.casefold())
        result.append(free)
    return result


def scripts(case: Case) -> Iterator[Script]:
    yield from case.workspace.setup + case.workspace.teardown
    if case.policy.solution and case.policy.solution.script:
        yield case.policy.solution.script
    for assertion in case.all_assertions:
        yield from assertion.commands


def _join_parts(found: Sequence[tuple[str, Suite]]) -> Iterator[Suite]:
    """A format may give one suite a case at a time."""
    parts: dict[tuple[str, str, Path], list[Suite]] = {}
    for format_name, suite in found:
        parts.setdefault((format_name, suite.name, _home_of(suite)), []).append(suite)
    for same in parts.values():
        # The skill's own folder comes first, so that ids and settings do not depend on where the search began.
        first, *others = sorted(same, key=lambda suite: not suite.root.is_relative_to(_home_of(suite)))
        yield _join(first, others) if others else first


def _join(first: Suite, others: list[Suite]) -> Suite:
    cases = list(first.cases)
    seen = {(case.source, case.id) for case in cases}
    for suite in others:  # Two of the paths given may lead to one case.
        cases += [case for case in suite.cases if not case.id or (case.source, case.id) not in seen]
        seen.update((case.source, case.id) for case in suite.cases)
    parts = (first, *others)
    return first.model_copy(
        update={
            "cases": tuple(cases),
            "variants": tuple({each.name: each for part in parts for each in part.variants}.values()),
            "private": tuple(path for part in parts for path in part.private),
            "problems": tuple(dict.fromkeys(problem for part in parts for problem in part.problems)),
        }
    )


def _home_of(suite: Suite) -> Path:
    return suite.skill.path if suite.skill and suite.skill.path else suite.root


def _choose_names(suites: Sequence[Suite]) -> list[str]:
    """Suites that share a name are told apart by the folders above them, as in `billing/intake`."""
    names = [suite.name for suite in suites]
    for name, count in Counter(names).items():
        if count == 1:
            continue
        above = {index: _folders_above(suite) for index, suite in enumerate(suites) if suite.name == name}
        shared = set.intersection(*map(set, above.values()))
        for index, folders in above.items():
            names[index] = "/".join([*(folder for folder in folders if folder not in shared), name])
    return unique(names)


def _folders_above(suite: Suite) -> tuple[str, ...]:
    home = _home_of(suite)
    return home.parts[:-1] if home.name == suite.name else home.parts


def _with_skills_read(suite: Suite) -> Suite:
    """Fills in each skill that was given as a folder alone, and hides its evals from the agent."""
    private = list(suite.private)

    def read(skill: Skill) -> Skill:
        if not skill.path or skill.model_fields_set != {"name", "path"}:
            return skill
        whole = read_skill(skill.path).model_copy(update={"name": skill.name})
        private.extend(
            path
            for path in skill.path.iterdir()
            if path.name in ("evals", *CONFIG_FILES) or EVAL_FILE.fullmatch(path.name)
        )
        return whole

    def in_variant(variant: Variant) -> Variant:
        skill = read(variant.skill) if variant.skill else None
        return variant.model_copy(update={"skill": skill, "companions": tuple(map(read, variant.companions))})

    def in_case(case: Case) -> Case:
        if not case.variants:
            return case
        return case.model_copy(update={"variants": tuple(map(in_variant, case.variants))})

    update = {
        "skill": read(suite.skill) if suite.skill else None,
        "variants": tuple(map(in_variant, suite.variants)),
        "cases": tuple(map(in_case, suite.cases)),
    }
    return suite.model_copy(update=update | {"private": tuple(private)})


def _complete_suite(suite: Suite, case_files: Sequence[Path]) -> Suite:
    wanted = [case.id or case.name or f"case-{number}" for number, case in enumerate(suite.cases, 1)]
    cases = [_complete_case(case, id, suite) for case, id in zip(suite.cases, unique(wanted), strict=True)]
    update = {
        "name": suite.name or (suite.skill.name if suite.skill else _UNNAMED_SUITE),
        "root": absolute(suite.root),
        "cases": tuple(cases),
        "private": _private_paths(suite, case_files),
        "subject": suite.settings.subject or suite.subject,
    }
    return suite.model_copy(update=update)


def _complete_case(case: Case, identifier: str, suite: Suite) -> Case:
    variants = list(case.variants)
    for index, variant in enumerate(variants):
        if variant.assertions is not None:
            variants[index] = variant.model_copy(
                update={"assertions": _number(variant.assertions, suite.settings)}
            )
    update: dict[str, object] = {
        "id": identifier,
        "name": case.name or identifier,
        "assertions": _number(case.assertions, suite.settings),
        "variants": tuple(variants),
    }
    if case.is_valid:
        faults = [Problem(source=case.source, message=message) for message in _find_faults(case, identifier)]
        update["problems"] = (*case.problems, *faults)
    return case.model_copy(update=update)


def _find_faults(case: Case, identifier: str) -> Iterator[str]:
    """What a parser would have refused, for a case that none has seen."""
    if case.expect_skill is None and not any(each.weight for each in case.all_assertions):
        yield NOTHING_TO_GRADE
    if not (case.prompt.strip() or case.variants):
        yield f'the prompt of "{identifier}" is empty. Write what the user types.'
    workspace = case.workspace
    for path in (*case.copied_paths, *case.agent_folders, *workspace.read_only_dirs, workspace.history):
        if path and not os.path.exists(path):  # noqa: PTH110 (never raises)
            yield f'"{identifier}" names {shown(path).as_posix()}, which does not exist. Create it, or fix the path.'


def _number(assertions: tuple[Assertion, ...], settings: Settings) -> tuple[Assertion, ...]:
    """Grades are filed by id, so two assertions with one id would share a verdict."""
    if settings.profile and not any(each.type == "scorecard" for each in assertions):
        assertions += (CHECKS["scorecard"].model_validate({"profile": settings.profile}),)
    expanded = [part for each in assertions for part in each.expand()]
    counts: Counter[str] = Counter()
    wanted = []
    for each in expanded:
        letter = "c" if isinstance(each, Criterion) else "k"
        counts[letter] += 1
        wanted.append(re.sub(r"[^\w.-]+", "-", each.id).strip("-") or f"{letter}{counts[letter]}")
    return tuple(
        each.model_copy(update={"id": id}) for each, id in zip(expanded, unique(wanted), strict=True)
    )


def _private_paths(suite: Suite, case_files: Sequence[Path]) -> tuple[Path, ...]:
    """The fewest paths that cover the eval's own files. A script that the skill ships is not among them."""
    paths = [*suite.private, *case_files]
    skill = suite.skill.path if suite.skill else None
    for case in suite.cases:
        for script in scripts(case):
            for path in script.sources:
                if not (skill and overlap(path, skill)):
                    paths.append(path)
    return tuple(_outermost(paths))


def _case_files(cases: Iterable[Case]) -> tuple[Path, ...]:
    return tuple(map(absolute, dict.fromkeys(case.source.file for case in cases)))


def _case_inputs(root: Path, cases: Iterable[Case]) -> tuple[Path, ...]:
    paths: list[Path] = []
    for case in cases:
        paths += case.copied_paths
        paths += [path for script in scripts(case) for path in script.sources if path.is_file()]
    return tuple(path for path in dict.fromkeys(paths) if root in path.parents)


def _outermost(paths: Iterable[Path]) -> Iterator[Path]:
    last = "\0"
    for name, path in sorted({str(path) + os.sep: path for path in paths}.items()):
        if not name.startswith(last):
            last = name
            yield path
