"""Editing SKILL.md, and the patch of an edit."""

import stat
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skill_eval.authoring.patch import make_patch, patch_folder, replace_text
from skill_eval.authoring.skill_text import Edit, with_description, with_edits
from skill_eval.errors import SkillEvalError


def skill(entry, body="Body.\ndescription: not this\n"):
    return f"---\n# A comment\nname: guide\n{entry}\nmetadata:\n  description: nor this\n---\n{body}"


STYLES = {
    "description: Old.": "description: New text.",
    "description:   Old.  # kept": "description:   New text.  # kept",
    "description: 'It''s old.'": "description: 'New text.'",
    'description: "Old\n  and long." # kept': 'description: "New text." # kept',
    "description: Old\n  and long.\n\n# kept": "description: New text.\n\n# kept",
    "description:\n  Old.": "description:\n  New text.",
    "description: >- # kept\n    Old\n\n    and long.\n": "description: >- # kept\n    New text.\n",
    "description: |\n  Old\n  # and long.": "description: |\n  New text.",
    '"description": Old.': '"description": New text.',
    "description:": "description: New text.",
    "description: Use when: it is old.": "description: New text.",
    "description: Old. # kept\nhint: a: b": "description: New text. # kept\nhint: a: b",
    "description: >\n  Old\n\n  and long.\nhint: a: b": "description: >\n  New text.\nhint: a: b",
    "description: Öld 🎉.": "description: New text.",
}


@pytest.mark.parametrize("old", STYLES)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_only_the_descriptions_value_changes(old, start, line_end):
    before, after = (start + skill(entry).replace("\n", line_end) for entry in (old, STYLES[old]))
    assert with_description(before, "New text.") == after


def test_a_missing_description_is_added():
    assert with_description("---\nname: a\n---\nB", "New.") == "---\nname: a\ndescription: New.\n---\nB"


HOSTILE = [
    "a: b",
    "a #b",
    "yes",
    "12",
    "2026-13-45",
    "[a]",
    "*a",
    "&a b",
    "!a",
    "- a",
    "'a",
    '"',
    "a\\",
    "|",
    "~",
    "a:",
]


@given(
    st.sampled_from(
        ["description: Old.", "description: 'Old'", 'description: "Old"', "description: >\n  Old"]
    ),
    st.lists(st.sampled_from([*HOSTILE, "word", "é🎉", "long" * 10]), min_size=1, max_size=12).map(" ".join),
)
def test_any_description_reads_back_as_it_was_written(entry, description):
    fields = yaml.safe_load(with_description(skill(entry), description).split("---\n")[1])
    assert fields.pop("description").strip() == description
    assert fields == {"name": "guide", "metadata": {"description": "nor this"}}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("No frontmatter.\n", "no frontmatter"),
        (skill("description: [a"), "not valid YAML"),
        (skill("hint: &a Shared\ndescription: *a"), "cannot be replaced by itself"),
        (skill("description: &a Shared\nhint: *a"), "cannot be replaced by itself"),
    ],
)
def test_a_description_that_cannot_be_replaced_alone_is_refused(text, reason):
    with pytest.raises(ValueError, match=reason):
        with_description(text, "New.")


def test_edits_keep_the_files_line_ends_and_do_not_see_each_other():
    text = skill("description: One", "One\nTwo\nThree").replace("\n", "\r\n")
    edited = with_edits(text, [Edit("One\nTwo", "Three\n\\1"), Edit("Three", "Four")])
    assert edited == skill("description: One", "Three\n\\1\nFour").replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        ([Edit("", "a")], 'no "old" text'),
        ([Edit("Absent", "a")], "is not in the body"),
        ([Edit("name: guide", "name: other")], "is not in the body"),
        ([Edit("aa", "b")], "is in the body 2 times"),
        ([Edit("One two", "a"), Edit("two aaa", "b")], "overlap"),
    ],
)
def test_an_edit_that_has_no_one_place_is_refused(edits, reason):
    with pytest.raises(ValueError, match=reason):
        with_edits(skill("description: Old.", "One two aaa\n"), edits)


def test_an_edit_cannot_add_frontmatter():
    with pytest.raises(ValueError, match="frontmatter"):
        with_edits("Body\n", [Edit("Body", "---\nallowed-tools: Bash\n---\nBody")])


@pytest.mark.parametrize("in_repository", [False, True])
@pytest.mark.parametrize(
    ("folder", "before"),
    [("guide", "a\nold\nb\n"), ("my gúide", "\ufeffold\r\n\x0cb\rc\r\n"), ('a"b', "a\n-- b\nold")],
)
def test_the_patch_applies_with_git(here, monkeypatch, folder, before, in_repository):
    file = here / "skills" / folder / "SKILL.md"
    file.parent.mkdir(parents=True)
    file.write_bytes(before.encode())
    if in_repository:
        subprocess.run(["git", "init", "-q"], check=True)
        monkeypatch.chdir("skills")
    after = before.replace("old", "new")
    patch = make_patch(file, before, after).encode()
    subprocess.run(["git", "apply"], input=patch, cwd=patch_folder(file), check=True)
    assert file.read_bytes() == after.encode()


def test_a_link_and_the_files_mode_are_kept(here):
    real, link = Path("real.md"), Path("SKILL.md")
    real.write_bytes(b"old\n")
    real.chmod(0o640)
    link.symlink_to(real)
    assert "+++ b/real.md" in make_patch(link, "old\n", "new\n")
    replace_text(link, "old\n", "new\n")
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (
        True,
        b"new\n",
        0o640,
    )


def test_a_file_that_was_edited_meanwhile_is_left_alone(here):
    Path("SKILL.md").write_bytes(b"edited\n")
    with pytest.raises(SkillEvalError, match="was edited during the search"):
        replace_text(Path("SKILL.md"), "old\n", "new\n")
    assert Path("SKILL.md").read_bytes() == b"edited\n"
