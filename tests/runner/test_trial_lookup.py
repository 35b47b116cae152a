"""`SUITE/CASE[/VARIANT/INDEX]`."""

import shlex

import pytest

from skill_eval import InputError
from skill_eval.models.run import Run
from skill_eval.reports.trial_names import name_arguments
from skill_eval.runner.trial_lookup import find_trials
from tests.analysis.builders import WITH, WITHOUT, suite


def stored(*suites):
    return Run(suites=tuple(record for record, _ in suites)), [each for _, own in suites for each in own]


def find(name, *suites):
    return [tuple(trial.id) for trial in find_trials(name, *stored(*suites))]


def test_a_name_may_stop_at_the_case_or_the_variant():
    both = suite({"a": {WITH: "+ -", WITHOUT: "- -"}})
    assert len(find("guide/a", both)) == 4
    assert find("guide/a/with-skill/", both) == [("guide", "a", WITH, 0), ("guide", "a", WITH, 1)]
    assert find("guide/a/without-skill/1", both) == [("guide", "a", WITHOUT, 1)]


def test_an_accent_matches_however_it_is_composed():
    assert len(find("guide/caf\u00e9", suite({"cafe\u0301": "+"}))) == 1


def test_every_trial_has_an_argument_that_names_it_alone():
    ids = ["b/c", "x", "x/with-skill/0", "it's $(1)", "two\nlines", "::error::", "50%2F", "日本 語", "a  b"]
    suites = [
        suite(dict.fromkeys(ids, "+"), name="a"),
        suite({"c": "+"}, name="a/b"),
        suite({"c": "+"}, name="-n"),
    ]
    for trial_id, argument in name_arguments(trial.id for trial in stored(*suites)[1]).items():
        [name] = shlex.split(argument)
        assert name.isprintable() and not name.startswith("-")
        assert find(name, *suites) == [trial_id]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("guide/tagz", 'Did you mean "guide/tags"'),
        ("tags", 'Did you mean "guide/tags"'),
        ("guide/tags/with-skil/1", 'Did you mean "guide/tags/with-skill/1"'),
        ("guide/tags/with-skill/2", "INDEX counts from 0, and guide/tags/with-skill has 0 and 1"),
        ("", "Give SUITE/CASE, of which it has guide/tags"),
    ],
)
def test_an_unknown_name_says_what_may_be_meant(name, message):
    with pytest.raises(InputError, match=message):
        find(name, suite({"tags": "+ +"}))
