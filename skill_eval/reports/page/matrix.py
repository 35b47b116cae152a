"""The page's matrix of who took whose prompts: a row for each skill, and a column for each choice."""

import math
from collections import Counter

from skill_eval.models.results import Results
from skill_eval.models.routing import Choices, SkillRouting
from skill_eval.models.suite import BASE
from skill_eval.reports import figures, routing
from skill_eval.reports.names import LOCAL
from skill_eval.reports.page.view import View, link_to, section

_TITLE = "Who took whose prompts"
_SHADES = 4
_ALWAYS_SHOWN = 10


def matrix_section(results: Results) -> View:
    """Only a skill that took a prompt gets a column, so that a large library still fits."""
    skills = [skill for skill in routing.worst_first(results) if skill.positives or skill.errors]
    taken: Counter[str] = Counter()
    for skill in skills:
        taken.update(skill.taken_by)
        taken.update(dict.fromkeys(skill.base.taken_by if skill.base else (), 0))
    if not skills or not (taken or any(suite.triggers_only for suite in results.suites)):
        return section(_TITLE, "matrix", [])

    takers = [name for name, _ in taken.most_common()]
    is_large = len(skills) > _ALWAYS_SHOWN
    folded = [skill for skill in skills if is_large and routing.is_clean(skill)]
    caption = (
        "Each row has one skill's prompts, and each cell counts the trials that loaded its column's skill."
    )
    for suite in results.suites:
        if any(each.against == BASE for each in suite.comparisons):
            caption += f" “Was” is the count on {LOCAL.of(BASE, suite)}, where it differs."
            break
    view = {
        "caption": caption,
        "columns": ["Itself", *takers, "No skill"],
        "hasErrors": any(skill.errors for skill in skills),
        "rows": [_row(skill, takers) for skill in skills if skill not in folded],
        "folded": [_row(skill, takers) for skill in folded],
        "foldTitle": f"{len(folded):,} that got all their prompts",
    }
    return section(_TITLE, "matrix", [view])


def _row(skill: SkillRouting, takers: list[str]) -> View:
    counts = _counts(skill, takers)
    earlier = _counts(skill.base, takers) if skill.base and skill.base.positives else counts
    cells = []
    for count, was in zip(counts, earlier, strict=True):
        cell = {
            "text": f"{count:,}" if count or was else "",
            "was": f"was {was:,}" if was != count else "",
            "shade": math.ceil(_SHADES * count / skill.positives) if count else 0,
        }
        cells.append(cell)
    recall = figures.percent(skill.recall)
    return {
        "skill": link_to(skill.name, skill.suites[0]),
        "recall": recall,
        "cells": cells,
        "errors": str(skill.errors or ""),
    }


def _counts(choices: Choices, takers: list[str]) -> list[int]:
    return [choices.loaded, *(choices.taken_by.get(name, 0) for name in takers), choices.none]
