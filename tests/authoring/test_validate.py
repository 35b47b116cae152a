from pathlib import Path

import pytest
import yaml

from skill_eval.authoring.skill_lint import lint_skill
from skill_eval.authoring.validation import validate
from skill_eval.errors import InputError
from tests.support import ROOT, skill_md, write

CASE = "prompt: Greet me\ncriteria: [Says hello]\n"
SOUND = {
    "guide/SKILL.md": skill_md(),
    "guide/evals/a.yaml": CASE,
    "guide/evals/b.yaml": CASE,
    "guide/evals/c.yaml": "prompt: What is 2 + 2?\nexpect_skill: false\n",
}


def head(*lines):
    return "\n".join(["---", *lines, "---", "Body"])


def messages(here, files, path="guide"):
    write(here, SOUND | files)
    return [str(problem) for problem in validate([Path(path)], {}).problems]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("Body alone", 1, "does not start with frontmatter"),
        ("---\nname: guide\n", 1, "does not start with frontmatter"),
        ("\ufeff" + skill_md(), 1, "byte order mark"),
        (skill_md(frontmatter="allowed-tools: {Bash: git}\n"), 4, "one line of text"),
        (head("name: guide"), 1, 'no "description"'),
        (head("description: Guides"), 1, 'no "name"'),
        (head("name: guide", "description:"), 3, "empty"),
        (head("name: [guide]", "description: Guides"), 2, "not text"),
        (head("name: other", "description: Guides"), 2, "differs from its folder"),
        (head("name: guide", "description: " + "é" * 1025), 3, "1025 characters"),
        (head("name: guide", "description: Use when: asked"), 3, "not valid YAML"),
        (head("name: guide", "name: guide", "description: Guides"), 3, "duplicate key"),
        (skill_md(frontmatter=f"compatibility: {'x' * 501}\n"), 4, "limit is 500"),
        (skill_md(frontmatter="metadata: text\n"), 4, "not a mapping"),
        (skill_md(frontmatter="metadata: {tags: [a]}\n"), 4, "only text"),
        (skill_md(frontmatter="version: 1\n"), 4, 'under "metadata"'),
        (skill_md(frontmatter="allowed_tools: Read\n"), 4, 'Did you mean "allowed-tools"'),
        (skill_md(body="line\n" * 500), None, "advises 500"),
        (skill_md(body="```\ncode\n```\nSee [it](references/gone.md#part)."), 8, '"references/gone.md"'),
        (skill_md(body="[it]: gone.md"), 5, '"gone.md"'),
        (skill_md(body="Read `references/gone.md`."), 5, '"references/gone.md"'),
        (skill_md(body=f"![it]({'x' * 300}.png)"), 5, "does not exist"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_each_fault_of_a_skill_is_one_warning_on_its_line(here, text, line, words):
    (problem,) = lint_skill(write(here / "guide", {"SKILL.md": text, "references/here.md": ""}))
    assert (problem.severity, problem.source.line) == ("warning", line)
    assert words in problem.message


@pytest.mark.parametrize(
    ("name", "valid"),
    [("pdf-2", True), ("größe", True), ("a" * 64, True)]
    + [(name, False) for name in ("Guide", "-a", "a-", "a--b", "a_b", "a" * 65)],
)
def test_names(here, name, valid):
    assert (lint_skill(write(here / name, {"SKILL.md": skill_md(name)})) == []) == valid


@pytest.mark.parametrize(
    "text",
    [
        skill_md(frontmatter="disable-model-invocation: true\nlicense: MIT\nmetadata: {version: 1.0}\n"),
        skill_md().replace("\n", "\r\n"),
        skill_md(body='[a](references/my%20file.md "title") [b](<references/my file.md>) [c](references/)'),
        skill_md(body="[a](https://example.invalid/x.md) [b](#part) [c](mailto:a@example.invalid) [d](url)"),
        skill_md(body="[a]({baseDir}/x.md) [b](/docs/x.md) `[c](gone.md)` <!-- [d](gone.md) -->"),
        skill_md(body="````md\n```\n[a](gone.md)\n```\n[b](gone.md)\n````"),
        skill_md(body="Run the project's `scripts/build.sh`.\n\n[^1]: a.b\n[note]: see e.g. this"),
    ],
)
def test_no_false_alarm_on_a_skill(here, text):
    assert lint_skill(write(here / "guide", {"SKILL.md": text, "references/my file.md": ""})) == []


@pytest.mark.parametrize(
    ("case", "words"),
    [
        (
            "prompt: Hi\ncriteria:\n  - Says hello\n  - Output is good",
            ':4: warning: "Output is good" is too vague',
        ),
        ("prompt: Hi\ncriteria: [The response is helpful and high-quality.]", "too vague"),
        ("prompt: Is T-1 broken?\nchecks: [output_contains: T-1]", "gives away"),
        ("prompt: Is T-1 broken?\nchecks: [output_set: {pattern: T-., equals: T-1}]", "gives away"),
        ("prompt: The port is wrong. Why?\ncriteria: [Says that the port is wrong]", "gives away"),
        ("prompt: Do it with for_each\ncriteria: [Mentions for_each]", "gives away"),
        (CASE + "permission_mode: bypassPermissions", "allowed_tools"),
    ],
)
def test_each_weak_case_is_one_warning(here, case, words):
    (message,) = messages(here, {"guide/evals/a.yaml": case})
    assert words in message


@pytest.mark.parametrize(
    "case",
    [
        "prompt: Hi\ncriteria: [Output is valid JSON, Uses the correct region, 回答包含问候]",
        "prompt: Is T-1 or T-10 broken?\nchecks: [output_contains: [T-1, T-4]]",
        "prompt: Is T-10 broken?\nchecks: [output_contains: T-1]",
        "prompt: Create a bucket named logs\ncriteria: [Creates a bucket named logs]",
    ],
)
def test_no_false_alarm_on_a_case(here, case):
    assert messages(here, {"guide/evals/a.yaml": case}) == []


def test_a_small_suite_with_no_negative_case(here):
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": CASE})
    few, negative = (problem.message for problem in validate([here], {}).problems)
    assert "too few cases" in few
    assert "no negative case" in negative
    assert validate([here / "guide/evals/a.yaml"], {}).problems == []


@pytest.mark.parametrize(
    "files",
    [
        {"guide/evals/eval-config.yaml": "activation: forced"},
        {"guide/SKILL.md": skill_md(frontmatter="disable-model-invocation: true\n")},
    ],
)
def test_a_suite_that_does_not_test_triggering_needs_no_negative_case(here, files):
    assert messages(here, {"guide/evals/c.yaml": CASE} | files) == []


def test_a_skill_with_no_evals_is_pointed_to_init(here):
    (message,) = messages(here, {"bare/SKILL.md": skill_md("bare")}, path=".")
    assert "skill-eval init bare" in message


def test_an_unreadable_skill_hides_no_other_problem(here):
    found = messages(here, {"bad/SKILL.md": b"caf\xe9", "guide/evals/a.yaml": "critera: [x]"}, path=".")
    assert [sum(words in each for each in found) for words in ("UTF-8", "critera")] == [1, 1]


def test_nothing_found_is_an_error(here):
    with pytest.raises(InputError):
        validate([here], {})


def test_the_hook_fails_on_errors_and_with_strict_on_warnings(here, cli):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text("utf-8"))
    arguments = hook["entry"].split()[1:]
    write(here, SOUND | {"guide/SKILL.md": skill_md("other")})
    assert [cli(*arguments, *flags).returncode for flags in ([], ["--strict"])] == [0, 2]
    write(
        here, {"guide/evals/a.yaml": CASE + "timeout: soon", "guide/evals/b.yaml": CASE + "required: maybe"}
    )
    done = cli(*arguments)
    assert done.returncode == 2
    assert "2 errors, 1 warning" in done.stdout


def test_naming_skill_md_judges_the_whole_suite(here):
    (message,) = messages(here, {"guide/evals/c.yaml": CASE}, "guide/SKILL.md")
    assert "no negative case" in message
