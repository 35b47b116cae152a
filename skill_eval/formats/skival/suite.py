"""The suite file: its evals, grouped by the variants that they compare, and the ranking."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.formats.skival.evals import DEFAULT_KEYS, Eval, read_compare
from skill_eval.loading.format import Context, Folder, Found, unreadable
from skill_eval.loading.reading import Diagnostics, Fields, Node, existing, mentions, read, read_tree
from skill_eval.models.base import Problem
from skill_eval.models.suite import Case, Suite
from skill_eval.settings import RankingWeights, Settings

_SUITE_FILE = re.compile(r"(?i).*(suite|skival|eval|bench).*\.ya?ml")
_YAML_FILE = re.compile(r"(?i).*\.ya?ml")
_EVALS = re.compile(rb"""evals["']?\s*:""")
_OWN_KEYS = re.compile(rb"""(?m)\b(verify|treatments|runner_config)["']?\s*:|^ {0,4}- +file\s*:""")
_USUAL_KEYS = re.compile(_OWN_KEYS.pattern + rb"|\b(variants|matrix):|^evals:\s*(\[\s*\]|\Z)")
_QUALITY_WEIGHT = 0.15


def find(folder: Folder, context: Context) -> Found | None:
    named = _YAML_FILE if folder.chosen or folder.path.name == "evals" else _SUITE_FILE
    candidates = (folder.path / name for name in folder.files if named.fullmatch(name))
    files = list(filter(_is_suite, candidates))
    if not files:
        return None
    suites: list[Suite] = []
    log = Diagnostics()
    for path in files:
        with log.catching():
            suites += _SuiteFile(path, context.flags).suites()
    included = (path for suite in suites for path in suite.private if _YAML_FILE.fullmatch(path.name))
    return Found(suites=tuple(suites), claimed=(*files, *included), problems=log.problems)


def _is_suite(path: Path) -> bool:
    """Under skival's usual name it is known with no verify step too, so that the lack is reported."""
    return mentions(path, _EVALS, _USUAL_KEYS if path.stem == "suite" else _OWN_KEYS)


class _SuiteFile:
    def __init__(self, path: Path, flags: Settings) -> None:
        self.path, self.flags = path, flags
        self.top = Fields(read_tree(path), Diagnostics())
        self.private = [path]

    def suites(self) -> list[Suite]:
        """A suite compares one list of variants, so a file whose evals name several lists makes several."""
        cases = [self._case(entry, place) for place, entry in enumerate(self.top.entries("evals"), 1)]
        settings = Settings.model_construct(ranking=self._weights(any(case.compare for case in cases)))
        problems = self._problems(cases)
        groups = _grouped(cases)
        name = self.path.parent.name if self.path.stem.lower() == "suite" else self.path.stem
        return [
            Suite(
                name=f"{name}-{group[0].id}" if len(groups) > 1 else name,
                root=self.path.parent,
                cases=tuple(group),
                variants=next((case.variants for case in group if case.variants), ()),
                settings=settings,
                private=tuple(dict.fromkeys(self.private)),
                problems=problems,
            )
            for group in groups
        ]

    def _case(self, entry: Node, place: int) -> Case:
        try:
            node = self._included(entry)
        except InputError as error:
            return unreadable(f"eval-{place}", self.path, error.problems)
        reader = Eval(Fields(node, Diagnostics()), self.top, self.flags)
        case = reader.case(f"eval-{place}")
        self.private += reader.private
        return case

    def _included(self, entry: Node) -> Node:
        if "file" not in entry.mapping:
            return entry
        path = existing("file")(entry.mapping["file"])
        self.private.append(path)
        return read_tree(path)

    def _weights(self, compares: bool) -> RankingWeights:
        quality = self.top.section("compare").get("weight", read.share, _QUALITY_WEIGHT) if compares else 0
        usual = {name: weight * (1 - quality) for name, weight in Settings.model_construct().ranking}
        given = _ranking(self.top.section("ranking")) if "ranking" in self.top else None
        return RankingWeights(**(given or usual | {"quality": quality}))

    def _problems(self, cases: Sequence[Case]) -> tuple[Problem, ...]:
        top = self.top
        top.need("version", read.integer(1), 1)
        if not cases:
            top.log.error(top.node, 'the suite has no evals. List at least one under "evals".')
        read_compare(top.section("compare"))
        defaults = top.section("defaults")
        defaults.skip(*DEFAULT_KEYS, "judge_model")
        defaults.finish("error")
        top.skip("title", "description")
        top.finish("error")
        return top.log.problems


def _ranking(ranking: Fields) -> dict[str, float]:
    given = ranking.section("weights")
    weights = {name: given.get(name, read.number, 0.0) for name in RankingWeights.model_fields}
    given.finish("error")
    ranking.finish("error")
    total = sum(weights.values())
    if math.isclose(total, 1):
        return weights
    given.log.error(given.node, f"the ranking weights add up to {total:g}. Make them add up to 1.")
    return {}


def _grouped(cases: Sequence[Case]) -> list[list[Case]]:
    """An eval whose variants could not be read stays with the first group."""
    names = [tuple(variant.name for variant in case.variants) for case in cases]
    first = next(filter(None, names), ())
    groups: dict[tuple[str, ...], list[Case]] = {first: []}
    for own, case in zip(names, cases, strict=True):
        groups.setdefault(own or first, []).append(case)
    return list(groups.values())
