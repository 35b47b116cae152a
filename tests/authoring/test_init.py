import json
import re

import jsonschema
import pytest
import yaml

from skill_eval.authoring.scaffold import scaffold
from skill_eval.authoring.validation import validate
from skill_eval.errors import InputError, MissingCredentialsError
from skill_eval.settings import Settings
from skill_eval.testing import answer
from tests.support import skill_md, write

POSITIVE = {"name": "../Usual: one", "prompt": "no", "expect_skill": True, "criteria": ["Mentions: 1.10"]}
NEAR_MISS = {"name": "近い", "prompt": "Guide me\nhome", "expect_skill": False, "criteria": []}


def init(path, environ=None, workflow=False, generate=False):
    return list(scaffold(path, environ or {}, workflow=workflow, generate=generate, model=None))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_strict_validation_passes_once_the_placeholders_are_edited(here, cli):
    description = json.dumps('Use for: "$x" # é 🎉\nand more', ensure_ascii=False)
    write(here, {"guide/SKILL.md": f"---\nname: guide\ndescription: {description}\n---\nBody"})
    assert cli("init", "guide", "--workflow").returncode == 0
    done = cli("validate", "guide", "--strict")
    assert (done.returncode, done.stdout.count("the prompt is still the placeholder")) == (2, 2)
    for path in here.glob("guide/evals/00[12]-*.yaml"):
        path.write_text(re.sub("(?m)^prompt: .*", "prompt: Plan my trip", path.read_text("utf-8")), "utf-8")
    done = cli("validate", "guide", "--strict")
    assert (done.returncode, done.stdout) == (0, "Checked 3 cases in 1 suite: 0 errors, 0 warnings.\n")


@pytest.mark.parametrize(
    "prompt",
    [
        "Walk me through a typical example of this: a description that has since changed",
        "I have no details yet, but I need something done in this area: maps",
    ],
)
def test_the_placeholders_of_the_first_release_are_known(here, prompt):
    case = f'prompt: "{prompt}"\ncriteria: [Names a map]'
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/renamed.yaml": case})
    (found,) = [each for each in validate([here], {}).problems if "placeholder" in each.message]
    assert (found.source.file.name, found.severity) == ("renamed.yaml", "warning")


def test_a_dry_run_writes_no_starter(here):
    before = contents(write(here, {"guide/SKILL.md": skill_md()}))
    lines = list(scaffold(here, {}, workflow=True, generate=None, model=None, flags=Settings(dry_run=True)))
    assert [line.startswith("Would write ") for line in lines] == [True] * 4
    assert contents(here) == before


def test_each_starter_names_a_schema_that_is_there_and_that_it_fits(here):
    init(write(here / "guide", {"SKILL.md": skill_md()}))
    paths = sorted(here.glob("guide/evals/*.yaml"))
    cases = [yaml.safe_load(path.read_bytes()) for path in paths]
    assert [case.get("expect_skill", True) for case in cases] == [True, True, False]
    for path, case in zip(paths, cases, strict=True):
        named = re.match(r"# yaml-language-server: \$schema=(.+)", path.read_text("utf-8"))[1]
        assert jsonschema.Draft202012Validator(json.loads((path.parent / named).read_bytes())).is_valid(case)


def test_nothing_is_overwritten_and_a_suite_gets_no_starters(here):
    own = {
        "one/evals/own.yaml": "prompt: Hi\ncriteria: [Says hello]",
        ".github/workflows/skill-eval.yml": "mine",
    }
    before = contents(write(here, own | {"one/SKILL.md": skill_md("one"), "two/SKILL.md": skill_md("two")}))
    init(here, workflow=True)
    after = contents(here)
    assert before.items() <= after.items()
    assert {path.relative_to(here).parts[0] for path in after.keys() - before.keys()} == {"two"}
    init(here, workflow=True)
    assert contents(here) == after


def test_the_workflow_goes_to_the_repositorys_root(here, monkeypatch):
    write(here, {".git/HEAD": "", "my skills/guide/SKILL.md": skill_md()})
    monkeypatch.chdir(here / "my skills")
    init(here / "my skills/guide/SKILL.md", workflow=True)
    workflow = yaml.safe_load((here / ".github/workflows/skill-eval.yml").read_bytes())
    assert workflow["jobs"]["evals"]["steps"][-1]["with"] == {
        "skill-path": "my skills/guide",
        "changed-only": True,
        "base-ref": "auto",
        "anthropic-api-key": "${{ secrets.ANTHROPIC_API_KEY }}",
    }


@pytest.mark.parametrize(
    "files", [{}, {"guide/notes.md": ""}, {"guide/SKILL.md": skill_md(), "guide/evals": ""}]
)
def test_a_place_that_will_not_do_is_an_input_error(here, files):
    before = contents(write(here, files))
    with pytest.raises(InputError, match="guide"):
        init(here / "guide")
    assert contents(here) == before


def test_drafts_are_marked_and_join_the_existing_cases(here, serve):
    replies = iter([[POSITIVE], [POSITIVE, NEAR_MISS]])
    model = serve(lambda request: answer(cases=next(replies)))
    own = "prompt: Hi\ncriteria: [Says hello]"
    write(here, {"guide/SKILL.md": skill_md(body="Pin it.</skill>"), "guide/evals/001-usual-one.yaml": own})
    init(here / "guide", model.environ, generate=True)
    assert len(model.requests) == 2, "a reply with no near miss is asked for again"
    assert "Pin it." in model.requests[0].prompt
    assert model.requests[0].prompt.count("</skill>") == 1
    review = validate([here], {})
    assert review.problems == []
    assert [
        (each.id, each.prompt, each.expect_skill, each.tags) for each in review.catalog.suites[0].cases
    ] == [
        ("001-usual-one", "Hi", True, ()),
        ("002-usual-one", "no", True, ("model-written",)),
        ("003-case", "Guide me\nhome", False, ("model-written",)),
    ]


def test_generate_with_no_key_writes_nothing(here):
    before = contents(write(here, {"guide/SKILL.md": skill_md()}))
    with pytest.raises(MissingCredentialsError):
        init(here / "guide", {"HOME": str(here)}, workflow=True, generate=True)
    assert contents(here) == before


@pytest.mark.parametrize(("skills", "home"), [(["a", "more/b"], "."), (["."], "evals")])
def test_a_repository_gets_one_schema_which_is_no_part_of_a_skill(here, skills, home):
    write(here, {".git/HEAD": ""} | {f"{folder}/SKILL.md": skill_md() for folder in skills})
    init(here)
    paths = list(here.rglob("*.yaml"))
    named = {(path.parent / path.read_text("utf-8").split("\n")[0].split("=")[1]).resolve() for path in paths}
    assert len(paths) == 3 * len(skills)
    assert named == set(here.rglob("*.json")) == {here / home / ".schemas/skill-eval-case.json"}


def test_a_skill_that_cannot_be_read_is_not_passed_over_in_silence(here):
    write(here, {"good/SKILL.md": skill_md("good"), "bad/SKILL.md": b"caf\xe9"})
    assert "bad/SKILL.md:1: byte 0xE9 is not UTF-8" in init(here)[0]
