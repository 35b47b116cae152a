"""The suite file: its evals, grouped by the variants that they compare, and the ranking."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import model_validator

from skill_eval.errors import InputError
from skill_eval.formats.skival.evals import DEFAULT_KEYS, EvalReader, SuiteOptions, read_compare
from skill_eval.loading.documents import read_tree
from skill_eval.loading.format import unreadable
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Many, Number, PositiveCount, Share, Unparsed, Words, find_path
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import InvalidError
from skill_eval.models.suite import Suite
from skill_eval.settings import RankingWeights, Settings


class Weights(FileModel):
    unknown_keys = "error"

    correctness: Number = 0
    cost: Number = 0
    duration: Number = 0
    tokens: Number = 0
    quality: Number = 0

    @model_validator(mode="after")
    def _add_up_to_one(self) -> Self:
        total = sum(weight for _, weight in self)
        if not math.isclose(total, 1):
            raise InvalidError(f"the ranking weights add up to {total:g}. Make them add up to 1.")
        return self


class Ranking(FileModel):
    unknown_keys = "error"

    weights: Weights


class QualityWeight(FileModel):
    """The part of the suite's `compare` that the ranking reads."""

    unknown_keys = "ignore"

    weight: Share = 0.15


class Defaults(FileModel):
    """Each eval parses the other values, as it inherits them."""

    unknown_keys = "error"
    ignored = DEFAULT_KEYS

    judge_model: Words | None = None


class SuiteFile(FileModel):
    unknown_keys = "error"
    ignored = ("title", "description")

    version: Annotated[PositiveCount, InFile.REQUIRED] = 1
    defaults: Unparsed | None = None
    compare: Unparsed | None = None
    ranking: Ranking | None = None
    evals: Many[Unparsed] = ()


def read_suites(path: Path, flags: Settings) -> list[Suite]:
    """A suite compares one list of variants, so a file whose evals name several lists makes several."""
    log = Diagnostics()
    root = read_tree(path)
    file = SuiteFile.parse(root, log) or SuiteFile()
    if not file.evals:
        log.error(root, 'the suite has no evals. List at least one under "evals".')
    defaults = Defaults.parse(file.defaults, log) if file.defaults else None
    if file.compare:
        read_compare(file.compare, log)

    options = SuiteOptions(path, file.defaults, file.compare, defaults.judge_model if defaults else None)
    cases, private = _read_evals(file.evals, options, flags)
    settings = Settings.model_construct(ranking=_read_weights(file, cases, log))
    name = path.parent.name if path.stem.lower() == "suite" else path.stem
    groups = _group_by_variants(cases)
    return [
        Suite(
            name=f"{name}-{group[0].id}" if len(groups) > 1 else name,
            root=path.parent,
            cases=tuple(group),
            variants=next((case.variants for case in group if case.variants), ()),
            settings=settings,
            private=tuple(dict.fromkeys([path, *private])),
            problems=log.problems,
        )
        for group in groups
    ]


def _read_evals(
    entries: Sequence[Node], suite: SuiteOptions, flags: Settings
) -> tuple[list[Case], list[Path]]:
    """The cases, and the files that no agent may see."""
    cases: list[Case] = []
    private: list[Path] = []
    for number, entry in enumerate(entries, 1):
        node = entry
        try:
            if "file" in entry.mapping:
                included = find_path(entry.mapping["file"], "file")
                private.append(included)
                node = read_tree(included)
        except InputError as error:
            cases.append(unreadable(f"eval-{number}", suite.file, error.problems))
            continue
        reader = EvalReader(node, suite, flags)
        cases.append(reader.read(default_id=f"eval-{number}"))
        private += reader.private
    return cases, private


def _read_weights(file: SuiteFile, cases: Sequence[Case], log: Diagnostics) -> RankingWeights:
    """With no `ranking`, comparative judging takes its weight out of the default ones."""
    quality = 0.0
    if any(case.policy.compare for case in cases):
        stated = QualityWeight.parse(file.compare, log) if file.compare else None
        quality = (stated or QualityWeight()).weight
    if file.ranking:
        return RankingWeights(**dict(file.ranking.weights))
    weights = {name: weight * (1 - quality) for name, weight in Settings.model_construct().ranking}
    return RankingWeights(**weights | {"quality": quality})


def _group_by_variants(cases: Sequence[Case]) -> list[list[Case]]:
    """An eval whose variants could not be read stays with the first group."""
    first = next((_variant_names(case) for case in cases if case.variants), ())
    groups: dict[tuple[str, ...], list[Case]] = {first: []}
    for case in cases:
        groups.setdefault(_variant_names(case) or first, []).append(case)
    return list(groups.values())


def _variant_names(case: Case) -> tuple[str, ...]:
    return tuple(variant.name for variant in case.variants)
