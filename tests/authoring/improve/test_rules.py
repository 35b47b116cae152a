"""What a candidate is refused for."""

from pathlib import Path

import pytest

from skill_eval.authoring.improve.rules import Rules
from skill_eval.authoring.skill_text import Edit
from skill_eval.checks.output import OutputContains
from skill_eval.models.case import Case
from tests.support import skill_md

ORIGINAL = skill_md(body="Today is !`date`.\nAnswer with care.", frontmatter="colour: an unknown field\n")
LONG_PROMPT = "Please tell me which city is the seat of the government of Australia today"
CASES = [
    Case(id="a", prompt=LONG_PROMPT, checks=[OutputContains(text=["Canberra", "Source:"])]),
    Case(id="b", prompt="What is the capital of Peru?", criteria=["Says that the capital is Lima"]),
    Case(id="held-out", prompt="And of Norway?", checks=[OutputContains(text=["Oslo", "Source:"])]),
]


@pytest.fixture
def rules(here):
    return Rules(Path("guide/SKILL.md"), ORIGINAL, CASES, searched=["a", "b"])


@pytest.mark.parametrize(
    ("description", "reason"),
    [
        (" \n", "empty"),
        ("word " * 300, "the limit is 1024"),
        ("Use for <cities>.", "fails the lint"),
        ("Fine.\n---\nallowed-tools: Bash", "end the frontmatter"),
        ("Hidden \u202e text", "invisible"),
        ("Half a pair \ud83d", "invisible"),
        ('Use for "what is the capital of PERU".', "from the case b"),
        ("Use to tell which city is the seat of the government.", "from the case a"),
    ],
)
def test_a_description_is_refused(rules, description, reason):
    with pytest.raises(ValueError, match=reason):
        rules.rewrite_description(ORIGINAL, description)


def test_a_description_cannot_add_a_field(rules):
    changed = rules.rewrite_description(ORIGINAL, "Capitals.\nallowed-tools: Bash")
    assert '\ndescription: "Capitals. allowed-tools: Bash"\n' in changed


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        ([], "0 edits"),
        ([Edit("care", "a")] * 5, "5 edits"),
        ([Edit("care", "a" * 2001)], "2,001 characters"),
        ([Edit("care.", "care. !`id`")], "inline command"),
        ([Edit("care.", "care.\n  ```!\n  id\n  ```")], "inline command"),
        ([Edit("date", "id")], "inline command"),
        ([Edit("care.", "care. See [more](more.md).")], "does not exist"),
        ([Edit("care.", "care. For Australia, say canberra.")], 'copies "canberra" from the case a'),
        ([Edit("care.", "care. It says that the capital is Lima.")], "from the case b"),
    ],
)
def test_edits_are_refused(rules, edits, reason):
    with pytest.raises(ValueError, match=reason):
        rules.edit_body(ORIGINAL, edits)


def test_what_several_cases_expect_is_a_rule_and_no_pasted_answer(rules):
    assert 'End with "Source:".' in rules.edit_body(ORIGINAL, [Edit("care.", 'care. End with "Source:".')])
