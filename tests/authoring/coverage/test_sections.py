"""Dividing SKILL.md at its headings, and leaving sections out."""

import pytest

from skill_eval.authoring.coverage.sections import NO_HEADING, Outline

HEAD = "---\nname: guide\n# a comment\n---\n"


def headings(body):
    return [section.headings[0] for section in Outline(HEAD + body).sections]


@pytest.mark.parametrize(
    "hiding",
    [
        "```sh\n# no\n```",
        "~~~\n# no\n```\n# no\n~~~",
        "````md\n```\n# no\n```\n# no\n````",
        "1. ```sh\n   # no\n   ```",
        "- Run:\n    ```\n# no\n    ```",
        "```\n```python\n# no\n```",
        "<!--\n# no\n-->",
        "    # no",
        "#no",
        "```inline``` code",
        "\n---\n",
        "- item\n---",
    ],
)
def test_only_real_headings_divide(hiding):
    assert headings(f"## A\n{hiding}\n## B ##\ntext") == ["A", "B"]


def test_underlined_headings_divide():
    assert headings("One\n===\ntext\n\nTwo\n---\ntext\n") == ["One", "Two"]


def test_a_title_is_a_section_only_with_text_of_its_own():
    assert headings("# T\n\n## A\na\n## Always use tabs\n## B\nb") == ["A", "Always use tabs", "B"]
    assert headings("first\n# T\nintro\n## A\na") == [NO_HEADING, "T", "A"]
    assert headings("only text") == [NO_HEADING]
    assert headings("\n") == Outline(HEAD.rstrip()).sections == []


def test_a_heading_stays_while_one_of_its_subsections_does():
    outline = Outline(HEAD + "# T\n## A\na\n### A1\na1\n## B\n### B1\nb1\n## C\nc\n")
    a, a1, b1, c = outline.sections
    assert outline.without([]) == outline.text
    assert outline.without([a, b1]) == HEAD + "# T\n## A\n### A1\na1\n## C\nc\n"
    assert outline.without([a, a1, c]) == HEAD + "# T\n## B\n### B1\nb1\n"
    assert outline.without(outline.sections) == HEAD


def test_subsections_are_merged_first_and_no_text_is_lost():
    outline = Outline(HEAD + "## A\na\n## B\n### B1\nb1\n### B2\n" + "long " * 99 + "\n## C\nc\n")
    assert [each.headings for each in outline.merge_into(3)] == [("A",), ("B1", "B2"), ("C",)]
    for count in (1, 2, 3, 4):
        merged = outline.merge_into(count)
        assert len(merged) == count and outline.without(merged) == HEAD
