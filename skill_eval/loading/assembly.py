"""What every suite gets, whatever its format: its settings, unique names, and its list of private files."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from skill_eval.loading.config import Configs
from skill_eval.loading.native.case import NOTHING_TO_GRADE
from skill_eval.loading.reading import Diagnostics, absolute
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.base import Problem
from skill_eval.models.check_types import CHECKS
from skill_eval.models.fields import Profile
from skill_eval.models.script import Script
from skill_eval.models.suite import Case, Suite
from skill_eval.settings import Settings


def assemble(found: Sequence[tuple[str, Suite]], flags: Settings, log: Diagnostics) -> tuple[Suite, ...]:
    """`found` pairs each suite with the name of its format. `log` gets the problems that belong to no suite."""
    configs = Configs(flags, log)
    suites = [_finish(configs.apply(suite)) for suite in _joined(found)]
    # Several skills' suites may share one folder.
    cases: dict[Path, list[Case]] = {}
    for suite in suites:
        cases.setdefault(suite.root, []).extend(suite.cases)
    owned = {root: _files_of_cases(root, found) for root, found in cases.items()}
    return tuple(
        suite.model_copy(update={"name": name, **owned[suite.root]})
        for suite, name in zip(suites, _names(suites), strict=True)
    )


def unique(names: Sequence[str]) -> list[str]:
    """`names`, with -2, -3... after each repeat. Case is ignored, as some file systems ignore it."""
    given = {name.casefold() for name in names}
    repeats: Counter[str] = Counter()
    result = []
    for name in names:
        key, free = name.casefold(), name
        repeats[key] += 1
        if repeats[key] > 1:
            while (free := f"{name}-{repeats[key]}").casefold() in given:
                repeats[key] += 1
            given.add(free.casefold())
        result.append(free)
    return result


def scripts(case: Case) -> Iterator[Script]:
    yield from case.setup + case.teardown
    if case.solution and case.solution.script:
        yield case.solution.script
    for assertions in (case.assertions, *(variant.assertions or () for variant in case.variants)):
        for assertion in assertions:
            yield from assertion.commands


def _joined(found: Sequence[tuple[str, Suite]]) -> Iterator[Suite]:
    parts: dict[tuple[str, str, Path], list[Suite]] = {}
    for kind, suite in found:
        home = suite.skill.path if suite.skill and suite.skill.path else suite.root
        parts.setdefault((kind, suite.name, home), []).append(suite)
    for first, *others in parts.values():
        yield _join(first, others) if others else first


def _join(first: Suite, others: list[Suite]) -> Suite:
    cases = list(first.cases)
    seen = {(case.source, case.id) for case in cases}
    for suite in others:  # Two of the paths given may lead to one case.
        cases += [case for case in suite.cases if (case.source, case.id) not in seen]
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


def _names(suites: Sequence[Suite]) -> list[str]:
    """Suites that share a name are told apart by the folders above them, as in `billing/intake`."""
    names = [suite.name for suite in suites]
    for name in [name for name, count in Counter(names).items() if count > 1]:
        above = {n: _above(suite) for n, suite in enumerate(suites) if suite.name == name}
        shared = set.intersection(*(set(parts) for parts in above.values()))
        for n, parts in above.items():
            names[n] = "/".join([*(part for part in parts if part not in shared), name])
    return unique(names)


def _above(suite: Suite) -> tuple[str, ...]:
    home = suite.skill.path if suite.skill and suite.skill.path else suite.root
    return home.parts[:-1] if home.name == suite.name else home.parts


def _finish(suite: Suite) -> Suite:
    ids = unique([case.id for case in suite.cases])
    cases = tuple(
        _finish_case(case, id, suite.settings.profile) for case, id in zip(suite.cases, ids, strict=True)
    )
    update = {"cases": cases, "private": _private(suite), "subject": suite.settings.subject or suite.subject}
    return suite.model_copy(update=update)


def _finish_case(case: Case, identifier: str, profile: Profile | None) -> Case:
    variants = tuple(
        own
        if own.assertions is None
        else own.model_copy(update={"assertions": _ready(own.assertions, profile)})
        for own in case.variants
    )
    update: dict[str, object] = {
        "id": identifier,
        "assertions": _ready(case.assertions, profile),
        "variants": variants,
    }
    if case.is_valid and not _grades_something(case):
        update["problems"] = (*case.problems, Problem(source=case.source, message=NOTHING_TO_GRADE))
    return case.model_copy(update=update)


def _grades_something(case: Case) -> bool:
    lists = (case.assertions, *(variant.assertions or () for variant in case.variants))
    return case.expect_skill is not None or any(each.weight for assertions in lists for each in assertions)


def _ready(assertions: tuple[Assertion, ...], profile: Profile | None) -> tuple[Assertion, ...]:
    if profile and not any(each.type == "scorecard" for each in assertions):
        assertions += (CHECKS["scorecard"].model_validate({"profile": profile}),)
    assertions = tuple(part for each in assertions for part in each.expand())
    counts: Counter[str] = Counter()
    wanted = []
    for each in assertions:
        letter = "c" if isinstance(each, Criterion) else "k"
        counts[letter] += 1
        wanted.append(re.sub(r"[^\w.-]+", "-", each.id).strip("-") or f"{letter}{counts[letter]}")
    return tuple(
        each if each.id == id else each.model_copy(update={"id": id})
        for each, id in zip(assertions, unique(wanted), strict=True)
    )


def _private(suite: Suite) -> tuple[Path, ...]:
    """The fewest paths that cover the eval's own files. A script that the skill ships is not among them."""
    files = (absolute(file) for file in dict.fromkeys(case.source.file for case in suite.cases))
    sources = (path for case in suite.cases for script in scripts(case) for path in script.sources)
    skill = suite.skill.path if suite.skill else None
    hidden = (
        path for path in sources if not (skill and (path.is_relative_to(skill) or skill.is_relative_to(path)))
    )
    return tuple(_outermost((*suite.private, *files, *hidden)))


def _files_of_cases(root: Path, cases: Sequence[Case]) -> dict[str, tuple[Path, ...]]:
    inputs: dict[Path | None, None] = {}
    for case in cases:
        inputs |= dict.fromkeys([case.fixture, *(file.origin for file in case.files)])
        inputs |= dict.fromkeys(path for script in scripts(case) for path in script.sources if path.is_file())
    return {
        "case_files": tuple(map(absolute, dict.fromkeys(case.source.file for case in cases))),
        "case_inputs": tuple(path for path in inputs if path and root in path.parents),
    }


def _outermost(paths: Iterable[Path]) -> Iterator[Path]:
    last = "\0"
    for name, path in sorted({str(path) + os.sep: path for path in paths}.items()):
        if not name.startswith(last):
            last = name
            yield path
