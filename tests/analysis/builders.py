"""Builds a planned suite and its trials from a short notation.

A trial is a word with one mark for each assertion, `+` for held and `-` for missed, or `E` for an error.
`{"a": {"with-skill": "++ +- E"}}` is three trials of a case with two assertions.
"""

from pathlib import Path

from skill_eval.analysis import analyse
from skill_eval.models.assertion import Criterion
from skill_eval.models.base import Source
from skill_eval.models.case import Case, Variant
from skill_eval.models.run import Run
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.models.transcript import ToolCall, Transcript, Usage
from skill_eval.models.trial import Attempt, Fault, Grade, Trial
from skill_eval.runner.records import record_suite
from skill_eval.settings import Settings

WITH, WITHOUT, BASE = "with-skill", "without-skill", "base"


def case(name="a", assertions=1, **fields):
    criteria = tuple(Criterion(id=f"c{n}", text=f"Says {n}") for n in range(1, assertions + 1))
    return Case(
        id=name,
        name=name,
        source=Source(file=Path(f"{name}.yaml")),
        prompt="Go",
        assertions=criteria,
        **fields,
    )


def grade(number, passed, **fields):
    return Grade(id=f"c{number}", text=f"Says {number}", passed=passed, **fields)


def attempt(cost=0.01, seconds=1.0, tokens=100, **transcript):
    return Attempt(
        transcript=Transcript(usage=Usage(cost_usd=cost, input_tokens=tokens), **transcript),
        duration_s=seconds,
    )


def refused(command="terraform fmt", **fields):
    fields = {"allow_with": f"Bash({command}:*)", **fields}
    return attempt(events=(ToolCall(name="Bash", input={"command": command}, refused=True, **fields),))


def trial(marks="+", **fields):
    """Its suite, case, variant and index are filled in by `suite`."""
    place = {"suite": "guide", "case": "a", "variant": WITH, "index": 0}
    if marks == "E":
        return Trial(**place, **{"fault": Fault(message="The API is down."), **fields})
    grades = tuple(grade(number, mark == "+") for number, mark in enumerate(marks, 1))
    return Trial(**place, **{"attempt": attempt(), "grades": grades, **fields})


def missed_trigger(marks="+", **fields):
    return trial(marks, triggered=False, expected_trigger=True, **fields)


def suite(table, cases=(), name="guide", subject=WITH, rules=None, run=None, **settings):
    """A `SuiteRecord` and its trials. A case's entry is its variants' trials, or only the subject's."""
    table = {key: row if isinstance(row, dict) else {subject: row} for key, row in table.items()}
    trials = [
        (trial(each) if isinstance(each, str) else each).model_copy(
            update={"suite": name, "case": key, "variant": variant, "index": index}
        )
        for key, row in table.items()
        for variant, cell in row.items()
        for index, each in enumerate(cell.split() if isinstance(cell, str) else cell)
    ]
    sizes = {key: max([1, *(len(each.grades) for each in trials if each.case == key)]) for key in table}
    given = {each.id: each for each in cases}
    names = dict.fromkeys(variant for row in table.values() for variant in row) or [subject]
    planned = Suite(
        name=name,
        root=Path("evals"),
        cases=tuple(given.get(key) or case(key, sizes[key]) for key in table),
        variants=tuple(
            Variant(name=each, skill=None if each == WITHOUT else Skill(name=name)) for each in names
        ),
        subject=subject,
        settings=Settings(**settings),
        gates=(rules,) if rules else (),
    )
    return record_suite(planned, {}, len(table)).model_copy(update=run or {}), trials


def whole_run(*suites, **fields):
    return Run(suites=tuple(each for each, _ in suites), **fields), [
        each for _, trials in suites for each in trials
    ]


def result(table, *cases, **options):
    return analyse(*whole_run(suite(table, cases, **options))).suites[0]


def alike(count, row):
    return {f"case{number}": row for number in range(count)}


def versus(subject, against, name=BASE):
    return {WITH: subject, name: against}
