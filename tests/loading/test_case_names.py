"""`--case` takes a case's name as it is printed."""

from pathlib import Path

import pytest

from skill_eval import Case, Suite, loading
from skill_eval.models.suite import Catalog
from skill_eval.settings import Settings

IDS = {
    "tf-guide": ["1", "2", "sub/3", "tf-tags"],
    "team/tf-guide": ["1"],
    "odd [x]": ["why?", "whys", "a, b", "a", "b", "100%25", "cafe\u0301"],
}
ALL = [f"{suite}/{case}" for suite, cases in IDS.items() for case in cases]
CATALOG = Catalog(
    suites=[
        Suite(
            name=suite, root=Path(), cases=[Case(id=case, name=f"On {case}", prompt="Hi") for case in cases]
        )
        for suite, cases in IDS.items()
    ]
)


def selected(entries):
    flags = Settings(case=entries)
    assert loading.unmatched_selectors(CATALOG, flags) == []
    return [
        f"{suite.name}/{case.id}" for suite in loading.select(CATALOG, flags).suites for case in suite.cases
    ]


@pytest.mark.parametrize("name", ALL)
def test_a_printed_name_selects_that_case_alone(name):
    assert selected(name) == [name]


def test_all_the_names_can_be_given_at_once():
    assert selected(",".join(ALL)) == selected(ALL) == ALL


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        ("tf-guide/*", ALL[:4]),
        ("*/1", ["tf-guide/1", "team/tf-guide/1"]),
        ("tf-guide/[12]", ALL[:2]),
        ("tf-guide/On 2", ["tf-guide/2"]),
        ("odd [x]/why*", ["odd [x]/why?", "odd [x]/whys"]),
        ("odd%20%5Bx%5D/a%2C%20b", ["odd [x]/a, b"]),
        ("odd [x]/caf\u00e9", ALL[-1:]),
        # An id or a name alone, in any suite.
        ("1", ["tf-guide/1", "team/tf-guide/1"]),
        ("On 2", ["tf-guide/2"]),
        ("sub/*", ["tf-guide/sub/3"]),
        ("tf-*", ["tf-guide/tf-tags"]),
    ],
)
def test_globs_and_other_spellings(entry, names):
    assert selected(entry) == names


@pytest.mark.parametrize(
    ("entry", "meant"),
    [
        ("tf-giude/2", "tf-guide/2"),
        ("tf-guide", "tf-guide/*"),
        ("tf-guid", "tf-guide/*"),
        ("tf-gide/*", "tf-guide/*"),
        ("tf-guide/2/with-skill/0", "tf-guide/2"),
        ("tf-guide/2 with-skill #2", "tf-guide/2"),
        ("skills/tf-guide/2", "tf-guide/2"),
    ],
)
def test_a_miss_says_what_may_be_meant(entry, meant):
    (sentence,) = loading.unmatched_selectors(CATALOG, Settings(case=entry))
    assert sentence == f'--case "{entry}" matches no case. Did you mean "{meant}"?'


def test_a_miss_that_is_like_nothing_lists_whole_names():
    (sentence,) = loading.unmatched_selectors(CATALOG, Settings(case="zebra"))
    assert "Choose from tf-guide/1, tf-guide/2, " in sentence
