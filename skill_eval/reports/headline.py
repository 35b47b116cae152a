"""The one line that says why a run passed or failed, and which skills that is about."""

import re
from collections.abc import Iterator, Sequence

from skill_eval.analysis.misses import newly_failing
from skill_eval.analysis.wording import UNDER_THRESHOLD
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import Results, SuiteResult
from skill_eval.models.suite import BASE
from skill_eval.reports import eval_changes, figures, routing, targets
from skill_eval.reports.names import LOCAL, VariantNames, capitalize
from skill_eval.reports.text import start_of

_MOST_NAMED = 4
_LONGEST_NAME = 60
_LONGEST_REASON = 200


def headline(results: Results, names: VariantNames = LOCAL) -> str:
    """Such as `This PR makes map-style worse: 91% → 58%`. It has no full stop."""
    return ". ".join([_about_gate(results, names), *targets.describe_news(results)])


def result_line(results: Results, names: VariantNames = LOCAL) -> str:
    """The status and the headline, such as `Result: passed for guide: ...`, with the status said once."""
    line = headline(results, names)
    status = "none" if results.interrupted else results.status
    repeated = re.match(rf"(?P<who>[^:;]+?) (?:is |are )?{status}\b", line)
    part = _about_part(results)
    if not repeated:
        return f"Result: {status}. {line}.{part}"
    who = re.sub(r"^(?:All|The) ", lambda word: word[0].lower(), repeated["who"])
    return f"Result: {status} for {who}{line[repeated.end() :]}.{part}"


def _about_part(results: Results) -> str:
    """A pass of some cases must not read as one of them all."""
    totals = results.totals
    if results.status != "passed" or results.interrupted or not 0 < totals.cases_run < totals.cases_found:
        return ""
    return f" Only {totals.cases_run:,} of {totals.cases_found:,} cases ran."


def _about_gate(results: Results, names: VariantNames) -> str:
    if not results.suites:
        return "This shard was dealt no case" if results.shard else "No case was run"
    problems = list(_problems(results.suites, names))
    if results.interrupted:
        problems.insert(0, "The run was interrupted, so it has no verdict")
    weakened = eval_changes.headline(results.eval_changes)
    if problems:
        line = "; ".join(problems)
        return f"{line}; {weakened}" if weakened and weakened not in line else line
    if results.status != "passed":
        # A suite that was deleted has no result of its own.
        return f"The run {'failed' if results.status == 'failed' else 'is inconclusive'}: {weakened}"
    return _passed(results, weakened, names)


def verdict_against_base(suite: SuiteResult) -> str | None:
    return next((each.verdict for each in suite.comparisons if each.against == BASE), None)


def _problems(suites: Sequence[SuiteResult], names: VariantNames) -> Iterator[str]:
    failed = [suite for suite in suites if suite.status == "failed"]
    worse = [suite for suite in failed if verdict_against_base(suite) == "worse"]
    others = [suite for suite in failed if verdict_against_base(suite) != "worse"]
    inconclusive = [suite for suite in suites if suite.status == "inconclusive"]
    if worse:
        yield capitalize(_changed(worse, "worse", names))
    if others and worse:
        yield f"{_named(others)} also failed"
    elif others:
        yield _failed(others, len({suite.own_name for suite in suites}), names)
    if taker := routing.name_taker(failed):
        yield taker
    if len(inconclusive) == 1 and not failed:
        yield f"{_named(inconclusive)} is inconclusive{_reason(inconclusive[0], names)}"
    elif inconclusive:
        yield f"{_named(inconclusive)} {'is' if len(inconclusive) == 1 else 'are'} inconclusive"


def _changed(suites: Sequence[SuiteResult], verdict: str, names: VariantNames) -> str:
    if len(suites) > 1 and any(suite.target for suite in suites):
        return f"{names.change} makes {_named(suites)} {verdict}"
    if len(suites) > 1:
        return f"{names.change} makes {len(suites)} skills {verdict}: {_named(suites)}"
    before = next(variant.pass_rate for variant in suites[0].variants if variant.name == BASE)
    rates = f"{figures.percent(before)} → {figures.percent(suites[0].pass_rate)}"
    return f"{names.change} makes {_named(suites)} {verdict}: {rates}"


def _failed(failed: Sequence[SuiteResult], total: int, names: VariantNames) -> str:
    if len(failed) == 1:
        return f"{_named(failed)} failed{_reason(failed[0], names)}"
    if total > 1:
        counted = f"{len({suite.own_name for suite in failed})} of {total} skills failed"
    else:
        counted = f"{start_of(failed[0].own_name, _LONGEST_NAME)} failed"
    if all(suite.reasons and UNDER_THRESHOLD in suite.reasons[0] for suite in failed):
        return f"{counted}, under the threshold: {_named(failed)}"
    if len({suite.reasons[:1] for suite in failed}) == 1:
        return f"{_named(failed)} failed{_reason(failed[0], names)}"
    return f"{counted}: {_named(failed)}"


def _passed(results: Results, weakened: str, names: VariantNames) -> str:
    own = [suite for suite in results.suites if not suite.trigger_check_of]
    suites = own or results.suites
    opening = f"{_named(suites)} passed"
    if results.targets:
        opening = targets.describe_pass(results)
    elif len(suites) > 2:
        opening = f"All {len(suites)} skills passed"
    if weakened:
        return f"{opening}, but {weakened}"
    # The pooled comparison does not gate, so small losses in many skills can add up in a run that passes.
    if any(each.against == BASE and each.verdict == "worse" for each in results.comparisons):
        return f"{opening}, but {names.change} makes them worse taken together"
    if broken := [suite for suite in suites if newly_failing(suite)]:
        count = sum(len(newly_failing(suite)) for suite in broken)
        place = f" in {_named(broken)}" if len(suites) > 1 else ""
        return f"{opening}, but {pluralize(count, 'assertion')} newly fail{'s' if count == 1 else ''}{place}"
    if better := [suite for suite in suites if verdict_against_base(suite) == "better"]:
        return f"{opening}, and {_changed(better, 'better', names)}"
    if results.targets:
        return opening
    if len(suites) == 1:
        return opening + _reason(suites[0], names)
    lowest = min(suites, key=lambda suite: suite.pass_rate or 0)
    if lowest.pass_rate == 100 and routing.is_trigger_run(results):
        return f"{opening}: every prompt went where it should"
    if lowest.pass_rate == 100:
        return f"{opening}: every assertion held"
    return f"{opening}: the lowest pass rate is {figures.percent(lowest.pass_rate)}, in {_named([lowest])}"


def _named(suites: Sequence[SuiteResult]) -> str:
    return join_names([start_of(suite.name, _LONGEST_NAME) for suite in suites], _MOST_NAMED)


def _reason(suite: SuiteResult, names: VariantNames) -> str:
    """The gate's first reason, as the end of a sentence."""
    if not suite.reasons:
        return ""
    reason = names.reword(suite.reasons[0], suite).removesuffix(".")
    # Only a plain word loses its capital. A variant's name, such as CONTROL, keeps it.
    if not reason.startswith(suite.subject) and not reason[1:2].isupper():
        reason = reason[:1].lower() + reason[1:]
    return f": {start_of(reason, _LONGEST_REASON)}"
