"""A run and the history in `--out`: adding its record, and reading the trends for its page."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.analysis.history import build_trends
from skill_eval.models.history import HISTORY, SCRIPTED_MARK, TRIAL, Partial, SuiteRun, Trend
from skill_eval.models.results import Results, SuiteResult
from skill_eval.models.run import Digests, Run, SuiteRecord
from skill_eval.models.suite import WITHOUT_SKILL
from skill_eval.models.trial import Trial, TrialId
from skill_eval.runner.provenance import digest
from skill_eval.system.history_files import is_record_name, list_records, read_records, write_record

RUNS_ON_THE_PAGE = 30
"""So few that a long history costs a run no time."""
_MOST_WEIGHT = 255


def record_run(run: Run, results: Results, trials: Sequence[Trial], out: Path, *, is_new: bool) -> list[str]:
    """Gives a warning if it cannot. A run that is only graded or reported again replaces its record, if any."""
    name = run.history_record
    # A shard is recorded when it is merged.
    if run.shard or not name or not is_record_name(name):
        return []
    try:
        suites = describe_run(run, results, trials)
        if not is_new:
            # What `regrade` spends replaces the run's own cost in the results.
            costs = {each["suite"]: each["cost_usd"] for each in read_records([out / HISTORY / name])[0]}
            suites = [each | {"cost_usd": costs[each["suite"]]} for each in suites if each["suite"] in costs]
        if suites:
            write_record(out, name, suites)
    except OSError as error:
        return [f"warning: this run is not in the history: {error}."]
    return []


def recent_trends(run: Run, out: Path) -> list[Trend]:
    """Of the run's suites, up to this run. `history` is the one to name a record that cannot be read."""
    try:
        records = [path for path in list_records(out) if path.name <= (run.history_record or "")]
    except OSError:
        return []
    own = {(suite.name, suite.settings.triggers_only) for suite in run.suites}
    if len(records) < 2:
        return []
    runs, _ = read_records(records[-RUNS_ON_THE_PAGE:])
    return build_trends(each for each in runs if (each["suite"], each["triggers_only"]) in own)


def describe_run(run: Run, results: Results, trials: Sequence[Trial]) -> list[SuiteRun]:
    by_id = {trial.id: trial for trial in trials}
    stopped = {trial.suite for trial in trials if trial.fault and trial.fault.over_budget}
    described = []
    for suite, result in zip(run.suites, results.suites, strict=True):
        if suite.digests is None or suite.trigger_check_of:
            continue
        digests, checkout = suite.digests, suite.checkout
        subject = next(variant for variant in result.variants if variant.name == suite.subject)
        lifts = [each.delta for each in result.comparisons if each.against == WITHOUT_SKILL]
        judges = {judge for case in digests.cases.values() for judge in case.judges}
        agent = digests.agent + SCRIPTED_MARK if run.scripted else digests.agent
        described.append(
            SuiteRun(
                suite=suite.name,
                started_at=run.started_at,
                commit=checkout.commit if checkout else None,
                parent=checkout.parent if checkout else None,
                committed_at=checkout.committed_at if checkout else None,
                dirty=bool(checkout and checkout.dirty),
                skill_digest=digests.skill,
                cases_digest=digest(sorted(_digest_case(digests, case) for case in digests.cases)),
                agent=agent,
                version_digest=digest(run.version, digests.agent_version),
                model=_without_folders(subject.model or digests.model),
                judge=_without_folders(", ".join(sorted(judges))),
                subject=suite.subject,
                triggers_only=suite.settings.triggers_only,
                partial=_find_partial(run, suite, over_budget=suite.name in stopped),
                pass_rate=result.pass_rate,
                lift=lifts[0] if lifts else None,
                recall=result.triggering.recall if result.triggering else None,
                false_trigger_rate=result.triggering.false_trigger_rate if result.triggering else None,
                cost_usd=None if run.scripted else result.totals.cost_usd,
                cases=len(digests.cases),
                unscored_cases=sum(case.score is None for case in result.cases if case.id in digests.cases),
                errors=subject.errors,
                scores=_pack_scores(result, digests, by_id),
            )
        )
    return described


def _digest_case(digests: Digests, case: str) -> str:
    return digest(case, digests.cases[case].inputs, digests.cases[case].assertions)


def case_key(digests: Digests, case: str) -> bytes:
    """What stands for a case among a record's scores. It changes when the case does."""
    return bytes.fromhex(_digest_case(digests, case)[:8])


def _pack_scores(result: SuiteResult, digests: Digests, trials: dict[TrialId, Trial]) -> str:
    packed = []
    for case in result.cases:
        for each in case.trials:
            if each.variant != result.subject or each.credit is None:
                continue
            attempt = digest(trials[TrialId(result.name, case.id, each.variant, each.index)].attempt_id)
            weight = min(sum(grade.weight > 0 for grade in each.assertions), _MOST_WEIGHT) or 1
            figures = (round(100 * each.credit), weight, each.status == "passed")
            packed.append(TRIAL.pack(case_key(digests, case.id), bytes.fromhex(attempt[:8]), *figures).hex())
    return " ".join(packed)


def _find_partial(run: Run, suite: SuiteRecord, *, over_budget: bool) -> Partial | None:
    if run.interrupted:
        return "interrupted"
    if over_budget:
        return "budget"
    if len(suite.cases) + run.count_cannot_run(suite) < suite.cases_found:
        return "filtered"
    root = suite.root.absolute()
    is_from_inside = any(root in path.parents for path in run.paths)
    return "path" if is_from_inside and not any(root.is_relative_to(path) for path in run.paths) else None


def _without_folders(models: str | None) -> str | None:
    """A local server may name its model by a file, and a record holds no path of the machine."""
    if not models:
        return None
    return ", ".join(Path(name).name if Path(name).is_absolute() else name for name in models.split(", "))
