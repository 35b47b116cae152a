"""Why a run as a whole may not start. What a single case lacks is found by `running/planner.py`."""

from collections.abc import Sequence

from skill_eval.domain.assertion import Criterion
from skill_eval.domain.prices import usage_at_list_price
from skill_eval.domain.settings import Settings
from skill_eval.domain.suite import Catalog, Suite
from skill_eval.errors import InputError
from skill_eval.pipeline.selection import only, unmatched_selectors
from skill_eval.running.job import Job


def refuse_invalid(catalog: Catalog, flags: Settings) -> None:
    def unskipped(suite: Suite) -> Suite:
        return only(suite, lambda case: case.is_valid) if flags.over(suite.settings).skip_invalid else suite

    if errors := catalog.model_copy(update={"suites": tuple(map(unskipped, catalog.suites))}).errors():
        raise InputError(*errors)


def refuse_unstorable(catalog: Catalog) -> None:
    files = (case.source.file.absolute() for suite in catalog.suites for case in suite.cases)
    for path in (*catalog.paths, *files):
        if (name := str(path).encode("utf-8", "replace").decode()) != str(path):
            raise InputError(f"{name}: this path is not UTF-8. Rename it, or run under a UTF-8 locale.")


def refuse_conflicts(settings: Settings, flags: Settings, jobs: Sequence[Job]) -> None:
    if flags.agent_command and not any(job.spec.agent == "command" for job in jobs):
        raise InputError("--agent-command: no case uses the command agent. Give --agent command too.")
    if settings.shard and any(job.case.trials is None for job in jobs):
        raise InputError(
            "--shard: --trials auto must see every case to know when to stop. Give a number of trials."
        )
    judges = {
        each.judge_model or job.settings.judge_model
        for job in jobs
        for each in job.assertions
        if isinstance(each, Criterion)
    } | {job.spec.user_model for job in jobs if job.spec.user_model}
    for model in sorted(judges) if settings.max_cost else ():
        if usage_at_list_price(model, {"input_tokens": 1}).cost_usd is None:
            raise InputError(
                f'--max-cost: the price of the judge "{model}" is not known. Choose another model.'
            )


def why_nothing(catalog: Catalog, selected: Catalog, flags: Settings) -> str:
    found = sum(len(suite.cases) for suite in catalog.suites)
    if not found:
        places = ", ".join(map(str, catalog.paths)) or "the paths given"
        return f"No eval cases were found in {places}. Put them in a skill's evals folder, or run `skill-eval init`."
    if any(suite.cases for suite in selected.suites):
        return "Nothing to run: no case is valid. `skill-eval validate` shows why."
    filters = " ".join([*(f"--case {glob}" for glob in flags.case), *(f"--tag {tag}" for tag in flags.tag)])
    nothing = (
        f"Nothing to run: {filters or 'the filter'} matches 0 of {found} cases. `skill-eval list` shows them."
    )
    return "\n".join([nothing, *unmatched_selectors(catalog, flags)])
