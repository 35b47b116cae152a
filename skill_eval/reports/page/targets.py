"""The page's table of `--models` and `--agents`, in which each cell leads to its suite."""

from skill_eval.models.results import Results
from skill_eval.reports import targets
from skill_eval.reports.names import LOCAL
from skill_eval.reports.page.view import View
from skill_eval.reports.trial_names import link


def describe(results: Results) -> View | None:
    if not results.targets:
        return None
    titles, cells = targets.lay_out(results, LOCAL)
    return {
        "title": "Skills",
        "columns": ["Skill", *titles],
        "rows": [[skill, *map(_cell, row)] for skill, row in cells.items()],
        "numeric": [],
    }


def _cell(cell: targets.Cell) -> View:
    view: View = {"summary": cell.summary, "figures": cell.figures}
    if cell.suite:
        view |= {"status": cell.suite.status, "link": link(cell.suite.name)}
    return view
