"""What is repeated is said once, and nothing else is lost."""

import json
import os
from pathlib import Path

import pytest

from skill_eval import loading, runner
from skill_eval.cli import main
from skill_eval.models.base import Problem, Source
from skill_eval.reports.folding import fold_notes, fold_problems
from skill_eval.runner.progress import Silent
from skill_eval.settings import Settings
from tests.support.runs import ECHO, make_skill

HINT = "`skill-eval validate --verbose` shows every warning at its place."


def problem(line, message, severity="warning"):
    return Problem(source=Source(file=Path("a.json"), line=line), message=message, severity=severity)


def test_a_repeated_warning_stands_at_its_first_place_with_a_count():
    problems = [
        problem(1, "first"),
        *(problem(line, 'unknown "x"') for line in range(2, 42)),
        problem(50, "last"),
    ]
    assert fold_problems(problems) == [
        "a.json:1: warning: first",
        'a.json:2: warning: unknown "x"',
        "  40 times in all: also at a.json:3, a.json:4, a.json:5 and 36 more",
        "a.json:50: warning: last",
        HINT,
    ]
    assert fold_problems(problems, verbose=True) == list(map(str, problems))


@pytest.mark.parametrize(("severity", "count"), [("error", 40), ("warning", 2)])
def test_errors_and_a_pair_of_warnings_are_not_folded(severity, count):
    problems = [problem(line, "same", severity) for line in range(1, count + 1)]
    assert fold_problems(problems) == list(map(str, problems))


def test_a_rare_warning_is_not_hidden_by_a_common_one_of_its_kind():
    problems = [*(problem(line, 'unknown "x"') for line in range(1, 30)), problem(30, 'unknown "y"')]
    assert 'a.json:30: warning: unknown "y"' in fold_problems(problems)


def test_many_wordings_of_one_kind_are_folded_and_named():
    problems = [problem(line, f'"f{line}.md" is missing. See "docs".') for line in range(1, 21)]
    first, others, _ = fold_problems(problems)
    assert first == str(problems[0])
    assert others.startswith('  20 times in all: also for "f2.md", "f3.md", ')
    assert '"f7.md" and 13 more, at a.json:2, ' in others


def test_notes_that_differ_only_in_the_suite_are_said_once():
    names = ["it", "a", "team/c", "d", "e", "f"]
    notes = {
        name: ["There is no shell.", f"{name.split('/')[-1]} is new, so it is a first."] for name in names
    }
    notes["d"] += ["Once loaded, d grants itself Bash.", "Packages are missing."]
    assert fold_notes(notes) == [
        "There is no shell.",
        "it is new, so it is a first. The same goes for a, team/c, d and 2 more.",
        "Once loaded, d grants itself Bash.",
        "Packages are missing. This concerns d.",
    ]
    assert fold_notes(notes, verbose=True)[1].endswith("a, team/c, d, e and f.")


def test_warnings_among_the_notes_are_folded_by_their_message():
    notes = {name: [f"{name}/SKILL.md:{line}: warning: No plugin." for line in (3, 9)] for name in "abc"}
    assert fold_notes(notes) == [
        "a/SKILL.md:3: warning: No plugin. "
        "(6 times in all: also at a/SKILL.md:9, b/SKILL.md:3, b/SKILL.md:9 and 2 more)"
    ]
    assert fold_notes(notes, verbose=True) == [note for own in notes.values() for note in own]


@pytest.fixture
def repeating(here):
    make_skill(here, {f"c{number}": {"colour": "red"} for number in range(6)})


def said(capsys, *arguments):
    with pytest.raises(SystemExit):
        main(list(arguments))
    printed = capsys.readouterr()
    return printed.out + printed.err


@pytest.mark.usefixtures("repeating")
def test_the_commands_fold_unless_asked_for_all(capsys):
    folded = said(capsys, "validate")
    assert (folded.count('"colour"'), "0 errors, 7 warnings" in folded) == (1, True)
    assert said(capsys, "validate", "--verbose").count('"colour"') == 6
    assert said(capsys, "list").count('"colour"') == 1
    assert [len(case["problems"]) for case in json.loads(said(capsys, "list", "--json"))] == [1] * 6


@pytest.mark.usefixtures("repeating")
@pytest.mark.parametrize(("verbose", "times"), [(False, 1), (True, 6)])
def test_a_run_folds_its_opening_warnings(verbose, times):
    notes = []
    progress = Silent()
    progress.note = notes.append
    flags = Settings(**ECHO, verbose=verbose)
    runner.run(loading.load([Path()], flags, os.environ), flags, os.environ, progress)
    assert sum('"colour"' in note for note in notes) == times
