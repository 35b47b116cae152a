"""What must hold of any trials at all."""

from hypothesis import given
from hypothesis import strategies as st

from skill_eval.analysis import analyse
from skill_eval.models.results import Results
from skill_eval.models.run import Run
from tests.analysis.builders import (
    BASE,
    WITH,
    WITHOUT,
    attempt,
    case,
    missed_trigger,
    result,
    suite,
    trial,
    whole_run,
)

SIZES = {"a": 1, "b": 2, "c": 3}
CASES = [case(name, size) for name, size in SIZES.items()]


def marks(size):
    return st.text("+-", min_size=size, max_size=size)


def cell(size):
    timeouts = marks(size).map(lambda held: trial(held, attempt=attempt(ending="timeout")))
    return st.lists(
        st.one_of(marks(size), marks(size).map(missed_trigger), timeouts, st.just("E")), max_size=4
    )


def tables(*variants):
    rows = {name: st.tuples(*[cell(size)] * len(variants)) for name, size in SIZES.items()}
    by_variant = {
        name: row.map(lambda cells: dict(zip(variants, cells, strict=True))) for name, row in rows.items()
    }
    return st.fixed_dictionaries(by_variant)


gates = st.fixed_dictionaries(
    {"pass_threshold": st.integers(0, 100), "gate": st.sampled_from(["rate", "cases"])}
)


@given(st.lists(st.text("+-", min_size=1, max_size=9), min_size=1, max_size=9))
def test_with_one_trial_and_no_weights_the_pass_rate_is_passed_over_total(cases):
    found, every = result({str(number): held for number, held in enumerate(cases)}), "".join(cases)
    assert (found.passed, found.total) == (every.count("+"), len(every))
    assert abs(found.pass_rate - 100 * found.passed / found.total) <= 0.05 + 1e-9


@given(tables(WITH), gates)
def test_an_errored_trial_changes_no_score_and_no_status(table, gate):
    def figures(rows):
        found = result(rows, *CASES, **gate)
        return found.status, found.pass_rate, found.passed, found.total, [each.status for each in found.cases]

    assert figures({name: ["E", *row[WITH]] for name, row in table.items()}) == figures(table)


@given(tables(WITH), gates)
def test_the_status_is_what_all_failing_and_all_passing_unscored_cases_agree_on(table, gate):
    def supposing(mark):
        scored = {name: [each for each in row[WITH] if each != "E"] for name, row in table.items()}
        return result(
            {name: each or [mark * SIZES[name]] for name, each in scored.items()}, *CASES, **gate
        ).status

    found = result(table, *CASES, **gate)
    is_decided = supposing("-") == supposing("+") and found.pass_rate is not None
    assert found.status == (supposing("-") if is_decided else "inconclusive")


@given(tables(WITH, BASE, WITHOUT), st.sampled_from([4, "auto"]), st.randoms(use_true_random=True))
def test_results_depend_on_neither_the_order_of_trials_nor_their_storing(table, count, chance):
    run, trials = whole_run(suite(table, CASES, trials=count, min_lift=10))
    results = analyse(run, trials)
    chance.shuffle(trials)
    assert analyse(Run.model_validate_json(run.model_dump_json()), trials) == results
    assert Results.model_validate_json(results.model_dump_json()) == results


@given(tables(WITH, BASE))
def test_swapping_the_variants_mirrors_the_comparison(table):
    one, other = (result(table, *CASES, subject=subject).comparisons[0] for subject in (WITH, BASE))
    assert (one.p_value, one.cases) == (other.p_value, other.cases)
    if one.cases:
        assert (one.delta, one.low, one.high) == (-other.delta, -other.high, -other.low)
        assert -100 <= one.low <= one.delta <= one.high <= 100


@given(st.lists(st.lists(marks(1), min_size=1, max_size=6), min_size=1, max_size=4))
def test_pass_at_k_rises_with_k_and_pass_all_k_falls(cases):
    (variant,) = result({str(number): trials for number, trials in enumerate(cases)}).variants
    any_of, all_of = list(variant.pass_at_k.values()), list(variant.pass_all_k.values())
    assert any_of == sorted(any_of)
    assert all_of == sorted(all_of, reverse=True)
