"""Finding and reading label files."""

import json

import pytest

from skill_eval.judge.labels import find_labels
from tests.support.labels import make_label, write_label


def messages(found):
    return [str(problem) for problem in found.problems]


def test_a_label_survives_its_file_and_has_a_line_for_each_line_of_the_record(tmp_path):
    label = make_label(note="Größe ✓")
    path = write_label(tmp_path / "evals", label)
    found = find_labels([tmp_path])
    assert (found.by_path, found.problems) == ({path: label}, ())
    assert '          "Use for_each.",' in path.read_text("utf-8").split("\n")
    assert label.to_criterion().text == "Recommends for_each"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_label_that_an_editor_saved_again_reads_the_same(tmp_path, encoding):
    label = make_label(note="Größe")
    path = write_label(tmp_path / "evals", label)
    path.write_bytes(label.to_json().replace("\n", "\r\n").encode(encoding))
    assert find_labels([tmp_path]).by_path == {path: label}


VERDICT = '  "verdict": "pass",\n'


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda text: text[:200], "it is not valid JSON"),
        (lambda text: "", "it is not valid JSON"),
        (lambda text: "[]", 'it has no "format" number'),
        (lambda text: "[" * 100_000, "this label is damaged"),
        (
            lambda text: text.replace('"format": 1', '"format": 2'),
            "has format 2, and this version reads up to 1",
        ),
        (
            lambda text: text.replace('"pass"', '"yes"'),
            ':3: the label\'s "verdict" is "yes". Write "pass" or',
        ),
        (
            lambda text: text.replace('"note"', '"nots"'),
            ':4: this label has the unknown field "nots". Did you',
        ),
        (lambda text: text.replace(VERDICT, ""), '"verdict" is missing'),
        (lambda text: text.replace(VERDICT, VERDICT * 2), '"verdict" is given twice'),
        (lambda text: text.replace('"type": "text"', '"type": "url"'), "a block must be lines of text"),
        (lambda text: text.replace('"Recommends for_each"', '" "'), '"criterion" is invalid'),
        (
            lambda text: text.replace(VERDICT, f"<<<<<<< HEAD\n{VERDICT}=======\n{VERDICT}>>>>>>> b\n"),
            ":3: this label has a merge conflict",
        ),
    ],
)
def test_a_bad_label_is_a_problem_with_its_path(tmp_path, edit, expected):
    good = write_label(tmp_path / "evals", make_label(attempt="other"), "good")
    path = write_label(tmp_path / "evals", make_label())
    path.write_text(edit(path.read_text("utf-8")), "utf-8")
    found = find_labels([tmp_path])
    [message] = messages(found)
    assert message.startswith(path.as_posix())
    assert expected in message
    assert list(found.by_path) == [good]


def test_two_labels_of_one_verdict_count_once_and_must_agree(tmp_path):
    first = write_label(tmp_path / "evals", make_label(), "a")
    write_label(tmp_path / "evals", make_label(), "b")
    write_label(tmp_path / "evals", make_label(verdict="fail"), "c")
    found = find_labels([tmp_path, first])
    assert list(found.by_path) == [first]
    assert [problem.severity for problem in found.problems] == ["warning", "error"]
    assert "contradicts" in messages(found)[1]


def test_a_renamed_label_is_read_and_other_files_are_not(tmp_path):
    path = write_label(tmp_path / "evals", make_label())
    renamed = path.rename(path.with_name("mine.json"))
    path.with_name("colours.json").write_text(json.dumps({"bug": "red"}), "utf-8")
    found = find_labels([tmp_path])
    assert (list(found.by_path), found.problems) == ([renamed], ())


def test_a_skill_or_an_eval_file_leads_to_labels_outside_it(tmp_path):
    skill, evals = tmp_path / "skills" / "tf", tmp_path / "evals" / "tf"
    skill.mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: tf\ndescription: Terraform.\n---\nHi.", "utf-8")
    path = write_label(evals, make_label())
    (evals / "one.yaml").write_text("prompt: Hi\ncriteria: [Greets]\n", "utf-8")
    for given in (skill, evals / "one.yaml", path.parent, path):
        assert list(find_labels([given]).by_path) == [path]


def test_a_missing_path_is_a_problem(tmp_path):
    assert "No such file" in messages(find_labels([tmp_path / "gone"]))[0]
