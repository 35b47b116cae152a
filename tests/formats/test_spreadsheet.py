import pytest

from tests.support import skill_md
from tests.support.loading import cases_of, labels, load, messages

pytestmark = pytest.mark.usefixtures("here")
CLEAN = 'id,should_trigger,prompt\na,true,"Tidy it, ""señor""\nplease"\nb,false,Bake bread\n'


def with_delimiter(delimiter):
    return CLEAN.replace(", ", "\0").replace(",", delimiter).replace("\0", ", ")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        with_delimiter("\t").encode("utf-16"),
        with_delimiter(";"),
        "sep=;\n" + with_delimiter(";"),
        CLEAN.replace("true", "TRUE").replace("false", "FALSE"),
        with_delimiter(";").replace("true", "WAHR").replace("false", "FALSCH"),
        CLEAN.replace("true", "VRAI").replace("false", "FAUX"),
        CLEAN.replace("true", "1").replace("false", "0"),
        CLEAN.replace("id,should_trigger,prompt", "ID, Should Trigger, Prompt,,").replace("bread", "bread,,")
        + ",,,,\n\n",
        'My "prompts,,\n,,\n' + CLEAN.replace("b,false", "# Negatives\nb,false"),
        CLEAN.replace("should_trigger", "expect_trigger"),
    ],
)
def test_a_spreadsheet_gives_the_same_trigger_set(content):
    cases = cases_of(content, "prompts.csv")
    assert [(case.id, case.expect_skill, case.prompt, case.problems) for case in cases] == [
        ("a", True, 'Tidy it, "señor"\nplease', ()),
        ("b", False, "Bake bread", ()),
    ]
    assert {(case.defaults.trials, case.min_pass_share) for case in cases} == {(3, 0.5)}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "prompts.csv:2: byte 0xF1 is not UTF-8. Save the file as UTF-8."),
        (CLEAN + "c,true,Tidy it, please\n", 'prompts.csv:5: "please" is in a column that has no name'),
        (CLEAN + 'c,true,"Tidy it\nd,true,More\n', "prompts.csv:5: this row cannot be read"),
        (CLEAN + "c,maybe,Tidy it\n", 'prompts.csv:5: "should_trigger" is "maybe". Write true or false'),
        (CLEAN + "c,,Tidy it\n", "prompts.csv:5: the case has nothing to grade"),
        (CLEAN + "c,true,\n", 'prompts.csv:5: "prompt" is missing'),
    ],
)
def test_what_is_ambiguous_is_an_error_at_its_line(content, message):
    assert message in messages(cases_of(content, "prompts.csv")[-1].problems)


def test_further_columns_are_fields_of_a_case():
    (case,) = cases_of(
        "prompt,should_trigger,category,expected,owner\np,true,edge,Is kind,me\n", "prompts.csv"
    )
    assert (case.category, labels(case)) == ("edge", ["Is kind"])
    assert 'unknown field "owner"' in messages(case.problems)


def test_a_table_with_no_expectation_stops_nothing():
    files = {
        "prompts.csv": "id,prompt\n1,p\n",
        "sales.csv": "question,expected\na,b\n",
        "a.yaml": "prompt: p\ncriteria: x",
    }
    catalog = load(
        {"guide/SKILL.md": skill_md(), **{f"guide/evals/{name}": text for name, text in files.items()}}
    )
    (warning,) = catalog.all_problems()
    assert ([case.id for case in catalog.suites[0].cases], warning.severity) == (["a"], "warning")
    assert "prompts.csv: warning: no row here is a case" in str(warning)


@pytest.mark.parametrize(("content", "cases"), [(CLEAN, 2), ("act,prompt\nPoet,Write verse\n", 0)])
def test_beside_the_skill_it_is_a_suite_only_with_a_trigger_column(content, cases):
    catalog = load({"guide/SKILL.md": skill_md(), "guide/prompts.csv": content})
    assert (sum(len(suite.cases) for suite in catalog.suites), list(catalog.all_problems())) == (cases, [])
