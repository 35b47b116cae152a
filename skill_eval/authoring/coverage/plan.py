"""What `coverage` is to do, with every refusal made before anything is spent, and what that would cost."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.analysis.screening import allocate
from skill_eval.authoring.coverage.ablation import Design, plan_design
from skill_eval.authoring.coverage.rules import MOST_REPLY_TOKENS
from skill_eval.authoring.coverage.sections import Outline
from skill_eval.authoring.coverage.trials import TrialChoice
from skill_eval.authoring.one_skill import load_one_skill
from skill_eval.english import join_names, pluralize
from skill_eval.errors import InputError
from skill_eval.judge import client
from skill_eval.loading.documents.text import read_text
from skill_eval.models.coverage import COVERAGE_JSON, COVERAGE_PAGE
from skill_eval.models.document import input_error, shown
from skill_eval.models.estimate import Charge, total_usd
from skill_eval.models.suite import Suite
from skill_eval.reports import figures
from skill_eval.runner.assumed_usage import count_tokens
from skill_eval.runner.estimate import estimate_cost
from skill_eval.runner.experiment import check_questions
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder

DEFAULT_BUDGET = 180
"""With `--ablate`. Of ten cases and ten sections, it leaves 120 trials to the screening."""
_LARGEST_SUGGESTED_BUDGET = 20_000
_RECORD_TOKENS = 5_000


@dataclass
class CoveragePlan:
    file: Path
    outline: Outline
    suite: Suite
    choice: TrialChoice
    budget: int | None
    limit: int
    """How many of the suite's own trials may be run."""
    design: Design | None = None
    notes: list[str] = field(default_factory=list)


@contextlib.contextmanager
def plan_coverage(
    path: Path, flags: Settings, environ: Mapping[str, str], *, ablate: bool, budget: int | None
) -> Iterator[CoveragePlan]:
    """Needs no key, and writes nothing. Raises `InputError`."""
    _, file, suite, notes, _ = load_one_skill(path, flags, environ)
    if not suite.cases:
        raise InputError(
            f"{shown(file.parent)}: there is no case to measure with. `skill-eval init` writes the first ones.",
            *notes,
        )
    suite = suite.model_copy(update={"settings": suite.settings.model_copy(update={"triggers_only": False})})
    outline = Outline(read_text(file))
    check_questions(suite.settings.model_copy(update={"dry_run": True}), environ)
    Store(suite.settings.out).check_room_for_files(COVERAGE_JSON, COVERAGE_PAGE)
    with scratch_folder() as scratch:
        choice = TrialChoice(suite, environ, scratch)
        plan = CoveragePlan(file, outline, suite, choice, budget, len(choice.own), notes=notes)
        if ablate:
            _add_ablation(plan, DEFAULT_BUDGET if budget is None else budget)
        elif budget is not None:
            plan.limit = budget
        yield plan


def _add_ablation(plan: CoveragePlan, budget: int) -> None:
    if not plan.outline.sections:
        raise input_error(
            plan.file, None, "it has no text after its frontmatter, so --ablate has nothing to remove."
        )
    if not plan.choice.graded_cases:
        raise InputError("--ablate: no case has an assertion, so no section could change a score. Add one.")
    plan.budget = budget
    plan.limit = _share_of_own_trials(plan, budget)
    plan.design = design = _design_for(plan, budget)
    if design is None:
        least = next(more for more in range(budget, _LARGEST_SUGGESTED_BUDGET) if _design_for(plan, more))
        raise InputError(
            f"--budget: {budget} trials are too few for --ablate to reach a verdict. Give at least {least}."
        )
    sections, cases = len(plan.outline.sections), len(design.cases)
    limits = []
    if len(design.sections) < sections:
        limits.append(f"its {sections} sections are screened in {pluralize(len(design.sections), 'group')}")
    if len(design.screened_cases) < cases:
        limits.append(f"{len(design.screened_cases)} of its {cases} cases are screened")
    if limits:
        enough = _find_full_budget(plan, budget)
        advice = f" --budget {enough} would carry every section and case." if enough else ""
        plan.notes.append(f"Within {budget} trials, {' and '.join(limits)}.{advice}")


def _share_of_own_trials(plan: CoveragePlan, budget: int) -> int:
    """Stored or not, so that a second run has the same design and reuses all of it."""
    return min(len(plan.choice.own), budget // 4)


def _design_for(plan: CoveragePlan, budget: int) -> Design | None:
    return plan_design(plan.outline, plan.choice.graded_cases, budget - _share_of_own_trials(plan, budget))


def _find_full_budget(plan: CoveragePlan, budget: int) -> int | None:
    sections, cases = len(plan.outline.sections), len(plan.choice.graded_cases)
    for more in range(budget - budget % 10 + 10, _LARGEST_SUGGESTED_BUDGET, 10):
        allocation = allocate(more - _share_of_own_trials(plan, more), sections, cases)
        if allocation and (allocation.factors, len(allocation.blocks)) == (sections, cases):
            return more
    return None


def describe_design(design: Design) -> str:
    allocation = design.allocation
    return (
        f"Ablation: {pluralize(allocation.screening_total, 'trial')} screen "
        f"{pluralize(allocation.factors, 'section')} on {pluralize(len(allocation.blocks), 'case')}, "
        f"and up to {allocation.confirming_total} more compare the trimmed skill with the whole."
    )


def preview(plan: CoveragePlan, environ: Mapping[str, str]) -> str:
    trials = plan.choice.within(plan.limit).trials
    to_run = plan.choice.to_run(plan.limit)
    settings = plan.suite.settings
    model = client.judge_model_id(settings.judge_model, environ, settings)
    lines = [
        f"{plan.suite.name}: {pluralize(len(trials), 'trial')}, {len(to_run)} to run and "
        f"{len(trials) - len(to_run)} to reuse.",
        f"Rules: up to {pluralize(1 + len(trials), 'request')} to {model}, one for the skill and one for each trial.",
    ]
    estimates = {trial.id: trial for trial in estimate_cost(plan.choice.plan).trials}
    charges = [charge for planned in to_run for charge in estimates[planned.id].charges]
    charges += _price_questions(plan, len(trials))
    if plan.design:
        lines.append(describe_design(plan.design))
        for planned in plan.choice.own:
            if planned.index == 0:
                charges += estimates[planned.id].fresh_charges * plan.design.count_trials(planned.case.id)
    usd = total_usd(charges)
    if usd is None:
        unpriced = join_names(dict.fromkeys(charge.model for charge in charges if charge.usd is None))
        lines.append(f"Estimated cost: unknown, since there is no list price for {unpriced}.")
    else:
        lines.append(
            f"Estimated cost: about {figures.dollars(usd)} at list price, less what the cache has of it."
        )
    return "\n".join([*lines, *plan.notes])


def _price_questions(plan: CoveragePlan, trials: int) -> list[Charge]:
    """It assumes that the list of rules, and each reply, is a third as long as the skill."""
    settings = plan.suite.settings
    skill = count_tokens(plan.outline.text)
    reply = min(max(skill // 3, 300), MOST_REPLY_TOKENS)
    charges = []
    for question in (skill, *[_RECORD_TOKENS + reply] * trials):
        usd = client.list_price(
            settings.judge_model, {"input_tokens": question, "output_tokens": reply}, settings
        )
        charges.append(Charge("judge", settings.judge_model, usd, "assumed"))
    return charges
