"""`init --generate`: a model drafts cases for each skill, and those that are sound are kept."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path

from skill_eval.authoring.coverage.gaps import read_gaps
from skill_eval.authoring.draft_input import DraftInput, gather_input
from skill_eval.authoring.draft_review import review_draft
from skill_eval.authoring.drafter import Drafter
from skill_eval.authoring.drafts import Draft, DraftQuestion
from skill_eval.authoring.masking import Masker
from skill_eval.authoring.new_cases import (
    RejectedCaseError,
    add_case,
    refuse_unwritable,
    suites_of,
    write_schema,
)
from skill_eval.english import join_names, pluralize
from skill_eval.errors import FatalError, SkillEvalError, TrialError
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Catalog
from skill_eval.reports.figures import dollars
from skill_eval.reports.text import start_of
from skill_eval.settings import Settings

MOST_DRAFTS = 12


def generate_cases(
    skills: Mapping[Path, Skill],
    catalog: Catalog,
    drafter: Drafter,
    flags: Settings,
    environ: Mapping[str, str],
) -> Iterator[str]:
    """Raises `SkillEvalError` at the end if a skill got no case."""
    if not flags.dry_run:
        drafter.check_credentials()
    masker = Masker(environ)
    inputs = {}
    for folder, skill in skills.items():
        refuse_unwritable(folder)
        suites = suites_of(folder, catalog)
        out = flags.over(suites[0].settings).out if suites else flags.out
        inputs[folder] = gather_input(skill, suites, read_gaps(folder, out), masker)
    if flags.dry_run:
        yield from _preview(list(inputs.values()), drafter)
        return

    total, failed = 0, []
    for folder, shown in inputs.items():
        yield f"Drafting cases for {shown.skill.name}, from {shown.summary}."
        yield from (f"  {note}" for note in shown.notes)
        try:
            drafts = DraftQuestion(shown, drafter.model).ask(drafter)
        except FatalError:
            raise
        except TrialError as error:
            drafts = []
            yield f"  {error}"
        kept = yield from _keep_drafts(drafts, folder, shown, drafter.model, environ)
        total += kept
        if not kept:
            failed.append(shown.skill.name)
    yield f"{drafter.model} drafted {pluralize(total, 'case')}{drafter.describe_cost()}."
    if failed:
        raise SkillEvalError(f"No case was drafted for {join_names(failed)}. The lines above say why.")


def _preview(inputs: Sequence[DraftInput], drafter: Drafter) -> Iterator[str]:
    prices = [drafter.highest_price(DraftQuestion(shown, drafter.model).request) for shown in inputs]
    cost = "at a price that is not known"
    if None not in prices:
        cost = f"for at most about {dollars(sum(filter(None, prices)))} without retries"
    yield f"Would make {pluralize(len(inputs), 'call')} to {drafter.model}, {cost}. Nothing was sent or written."
    for shown in inputs:
        yield f"{shown.skill.name}: {shown.summary}."
        yield from (f"  {note}" for note in shown.notes)


def _keep_drafts(
    drafts: Sequence[Draft | str], folder: Path, shown: DraftInput, model: str, environ: Mapping[str, str]
) -> Generator[str, None, int]:
    """Returns how many were kept."""
    cases = list(shown.cases)
    for number, draft in enumerate(drafts[:MOST_DRAFTS], 1):
        if isinstance(draft, str):
            yield f"Left out draft {number}: {draft}."
            continue
        try:
            for case in cases:
                if (case.prompt.split(), case.expect_skill) == (draft.prompt.split(), draft.expect_skill):
                    raise RejectedCaseError(f"{case.id} has the same prompt")
            new, notes = review_draft(draft, shown, model)
            _, case, renames = add_case(folder, new, environ)
        except RejectedCaseError as reason:
            yield f'Left out draft {number}, "{start_of(draft.name, 60)}": {start_of(str(reason), 400)}.'
            continue
        cases.append(case)
        yield f"Wrote {case.source.file}"
        yield from (f"  {note[0].upper()}{note[1:]}." for note in notes)
        yield from renames
        yield from new.describe_held_back()
    if len(drafts) > MOST_DRAFTS:
        yield f"Left out {pluralize(len(drafts) - MOST_DRAFTS, 'draft')} past the first {MOST_DRAFTS}."
    kept = cases[len(shown.cases) :]
    if kept:
        yield from write_schema(folder, kept[0].folder)
    return len(kept)
