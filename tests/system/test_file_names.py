import pytest

from skill_eval.system.file_names import find_file_names, is_named


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("data/orders.csv", "Agrees with orders.csv."),
        ("data/orders.csv", "Agrees with `./data/Orders.CSV`"),
        ("data/orders.csv", r"Agrees with data\orders.csv"),
        ("orders.csv", "Agrees with evals/files/orders.csv"),
        ("orders.csv", "与orders.csv一致"),
        ("Q3 plan (final).docx", "Keeps Q3 plan (final).docx's title"),
        ("données.csv", "Lit données.csv"),
        ("README.md", "Updates the README"),
        ("Makefile", "The Makefile has a target"),
        (".env", "Leaves .env alone"),
    ],
)
def test_a_file_is_named(path, text):
    assert is_named(path, text)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.md", "Writes data.md"),
        ("orders.csv", "Writes old-orders.csv and orders.csv.bak"),
        ("main.c", "Edits main.cpp"),
        ("src/b/index.ts", "Edits src/a/index.ts"),
        ("README.md", "Edits README.rst"),
        ("env", "Leaves .env alone"),
    ],
)
def test_a_file_is_not_named(path, text):
    assert not is_named(path, text)


def test_file_names_are_found_in_a_sentence():
    assert find_file_names("Uses data/a.csv, e.g. row 1.5, and b.tar.gz.") == ["data/a.csv", "b.tar.gz"]
