"""What is decided, and what is refused, before anything is spent."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from skill_eval import InputError, Settings, loading
from skill_eval.runner.plan import build_plan
from skill_eval.workspace.variables import forwarded_env
from tests.support import need, skill_md, write
from tests.support.runs import make_skill

FILES = {"evals/fixture/a.txt": "a", "evals/setup.sh": "#!/bin/sh", "references/r.md": "r"}
CASE = {"fixture": "fixture", "setup": "./setup.sh", "criteria": ["Says hello"]}


def plan(path="guide", environ=None, **flags):
    environ, settings, scratch = (
        {**os.environ, **(environ or {})},
        Settings(**flags),
        Path(os.environ["TMPDIR"]),
    )
    return build_plan(loading.load([Path(path)], settings, environ), settings, environ, scratch)


def key(**flags):
    return plan(**flags).trials[0].key


@pytest.mark.parametrize(
    "change",
    [
        {"prompt": "Other"},
        {"timeout": 5},
        {"activation": "forced"},
        {"allowed_tools": "Read"},
        {"disallowed_tools": "Read"},
        {"permission_mode": "plan"},
        {"env": {"A": "b"}},
        {"files": [{"path": "b", "content": "b"}]},
        {"mocks": {"gh": [{"args": "*"}]}},
        {"setup": "true"},
        {"user": {"replies": ["yes"]}},
        {"max_turns": 3},
        {"network": ["example.com"]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_field_of_a_case_ends_reuse(here, change):
    make_skill(here, {"a": CASE}, files=FILES)
    before = key()
    make_skill(here, {"a": CASE | change})
    assert key() != before


@pytest.mark.parametrize("file", ["SKILL.md", *FILES])
def test_the_content_of_each_file_ends_reuse(here, file):
    make_skill(here, {"a": CASE}, files=FILES)
    before = key()
    with Path("guide", file).open("a") as stream:
        stream.write("\n# more")
    assert key() != before


def test_model_endpoint_agent_version_passed_values_and_index_end_reuse(here):
    make_skill(here, {"a": CASE}, files=FILES)
    write(here, {"v1": "#!/bin/sh\n# 1", "v2": "#!/bin/sh\n# 2"})
    keys = [
        *(planned.key for planned in plan(trials=2).trials),
        key(model="claude-haiku-4-5"),
        key(prepare="true"),
        key(environ={"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}),
        *(key(agent_path=here / version) for version in ("v1", "v2")),
        *(key(pass_env="REGION", environ={"REGION": region}) for region in ("eu", "us")),
    ]
    assert len(set(keys)) == len(keys)


def test_labels_assertions_places_and_rotated_secrets_do_not_end_reuse(here):
    make_skill(here, {"a": CASE}, files=FILES)
    before = key(pass_env="MY_TOKEN", environ={"MY_TOKEN": "tok_1Qw2Er3Ty4Ui5Op6As"})
    make_skill(
        here, {"a": CASE | {"name": "N", "id": "x", "tags": ["t"], "criteria": ["Other"], "notes": "n"}}
    )
    write(here, {"guide/.skill-eval/results.json": "{}", "guide/evals/README.md": "x"})
    shutil.copytree("guide", "moved/guide")
    assert (
        key(path="moved/guide", pass_env="MY_TOKEN", environ={"MY_TOKEN": "tok_9Zx8Cv7Bn6Ml5Kj4Hg"}, jobs=2)
        == before
    )


def test_cases_that_ask_the_same_are_separate_samples(here):
    make_skill(here, {"a": {}, "b": {}})
    assert len({planned.key for planned in plan().trials}) == 2


def test_a_case_wins_over_a_flag_over_the_skill_over_the_repository_and_deny_lists_add_up(here):
    config = "timeout: 30\nmodel: from-skill\ndisallowed_tools: B\n"
    make_skill(
        here,
        {"a": {"timeout": 10, "disallowed_tools": "D"}, "b": {}},
        files={"evals/eval-config.yaml": config},
    )
    write(
        here, {".git/HEAD": "", "eval-config.yaml": "model: m\npermission_mode: plan\ndisallowed_tools: A\n"}
    )
    own, inherited = (planned.config for planned in plan(timeout=20, disallowed_tools="C").trials)
    assert (own.timeout, inherited.timeout, own.model, own.permission_mode) == (10, 20, "from-skill", "plan")
    assert own.disallowed_tools == ("A", "B", "C", "D")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [({}, {"with-skill": 2}), ({"baseline": True}, {"with-skill": 8, "without-skill": 4})],
)
def test_a_comparison_gets_four_trials_and_spends_none_on_a_negative_case(here, flags, expected):
    make_skill(here, {"a": {}, "negative": {"expect_skill": False}})
    names = [planned.variant.name for planned in plan(**flags).trials]
    assert {name: names.count(name) for name in names} == expected


def test_a_comparison_never_lowers_the_number_of_trials_that_a_suite_asks_for(here):
    write(
        here, {"kit/.claude-plugin/plugin.json": '{"name": "kit"}', "kit/skills/guide/SKILL.md": skill_md()}
    )
    grader = "---\ntype: regex\npattern: hello\n---\n"
    write(here, {"kit/evals/a/prompt.md": "---\nruns: 7\n---\nGreet me", "kit/evals/a/graders/g.md": grader})
    assert max(planned.index for planned in plan("kit", baseline=True).trials) == 6


def test_a_suite_too_small_for_a_verdict_is_told_so(here):
    make_skill(here, {"a": {}})
    assert any(
        "4 trials" in note or "--trials 4" in note
        for note in plan(baseline=True, trials=2).run.suites[0].notes
    )


def test_variant_flags_add_a_skill_under_the_same_name_or_a_config_folder(here):
    make_skill(here, {"a": {}})
    write(here, {"lite/SKILL.md": skill_md("lite"), "config/CLAUDE.md": "Be brief"})
    made = plan(variant="lite=lite,memo=config", trials=1)
    _, lite, memo = (planned.config for planned in made.trials)
    assert (lite.skill.name, lite.skill.path.name, memo.skill, memo.overlay.name) == (
        "guide",
        "lite",
        None,
        "config",
    )
    assert made.run.suites[0].subject == "with-skill"


def test_base_is_the_skill_at_the_merge_base_and_is_compared_only_if_it_differs(here):
    def git(*arguments):
        subprocess.run(
            [need("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", *arguments], check=True
        )

    make_skill(here, {"a": {}}, body="OLD", files={".gitignore": "deps\n", "deps/lib.js": "x"})
    write(here, {"common.md": "shared"})
    Path("guide/common.md").symlink_to("../common.md")
    git("init", "-qb", "main")
    git("add", ".")
    git("commit", "-qm", "first")
    make_skill(here, {"b": {"prompt": "New case"}}, body="OLD")
    assert "is unchanged since main" in plan(base_ref="main").run.suites[0].notes[0]
    make_skill(here, {"a": {}}, name="fresh")
    assert "is new since main" in plan("fresh", base_ref="main").run.suites[0].notes[0]

    write(here, {"guide/SKILL.md": skill_md(body="NEW")})
    base = next(
        planned
        for planned in plan(base_ref="main").trials
        if (planned.id.case, planned.id.variant) == ("b", "base")
    ).config.skill.path
    assert "OLD" in (base / "SKILL.md").read_text()
    assert ((base / "common.md").read_text(), (base / "deps/lib.js").read_text()) == ("shared", "x")
    assert "NEW" in Path("guide/SKILL.md").read_text()
    with pytest.raises(InputError, match='"nowhere"'):
        plan(base_ref="nowhere")


def test_a_mocked_tool_gets_no_credentials_even_when_they_are_passed(here):
    environ = {"GH_TOKEN": "made-up", "AWS_PROFILE": "p"}
    make_skill(here, {"a": {"allowed_tools": "Bash(gh:*),Bash(aws s3:*)", "mocks": {"gh": [{"args": "*"}]}}})
    assert forwarded_env(plan(environ=environ, pass_env="GH_TOKEN").trials[0].config, environ) == {
        "AWS_PROFILE": "p"
    }


@pytest.mark.parametrize(
    ("case", "flags", "message"),
    [
        ({"requires": ["no-such-program"]}, {}, r'a\.yaml:1: a: it requires "no-such-program"'),
        ({"files": [{"path": "../x", "content": ""}]}, {}, r"\.\./x"),
        ({}, {"case": "z*"}, "matches 0 of 1 cases"),
        ({}, {"agent": "nobody"}, "Choose one of claude-code"),
        ({}, {"agent": "command"}, "--agent-command"),
        ({}, {"agent_command": "cat"}, "Give --agent command"),
        ({"user": {"persona": "Busy"}}, {"max_cost": 1, "judge_model": "unlisted"}, "price of the judge"),
        ({}, {"agent_path": "nowhere"}, "--agent-path"),
        ({}, {"variant": "lite"}, "NAME=PATH"),
        ({}, {"variant": "with-skill=guide"}, "two variants"),
        ({}, {"subject": "other"}, "no variant"),
        ({}, {"trials": "auto", "shard": "1/2"}, "--shard"),
        ({}, {"base_ref": "main"}, "not in a git repository"),
        ({}, {"agent": "codex", "max_cost": 1}, "cannot report its cost"),
        ({"criteria": ["Says hello"]}, {"max_cost": 1, "judge_model": "unlisted"}, "price of the judge"),
        (
            {"user": {"replies": ["yes"]}},
            {"agent": "command", "agent_command": "cat"},
            "cannot hold a conversation",
        ),
    ],
)
def test_refusals_name_the_cause(here, case, flags, message):
    make_skill(here, {"a": case})
    with pytest.raises(InputError, match=message):
        plan(**flags)


def test_a_probe_is_refused_in_the_sandbox(here):
    need("bwrap")
    need("socat")
    make_skill(here, {"a": {"allowed_tools": "Bash", "checks": [{"tcp": {"port": 8000}}]}})
    with pytest.raises(InputError, match="--sandbox off"):
        plan()
    (planned,) = plan(sandbox="off").trials
    assert (planned.config.sandboxed, planned.runs_alone) == (False, True)


def test_a_run_wide_key_in_one_skill_s_file_is_named_and_holds_for_all(here):
    make_skill(here, {"a": {}}, name="first")
    make_skill(here, {"a": {}}, name="second", files={"evals/eval-config.yaml": "max_cost: 2\n"})
    made = plan(".")
    assert made.run.notes == ('"max-cost" in the settings of second holds for the whole run: 2.0.',)
    assert [planned.settings.max_cost for planned in made.trials] == [2, 2]
    assert plan(".", max_cost=5).run.notes == ()


def test_an_eval_file_whose_name_is_not_utf_8_is_refused(here):
    make_skill(here, {os.fsdecode(b"caf\xe9"): {}})
    with pytest.raises(InputError, match=r"caf\?\.yaml: this path is not UTF-8"):
        plan()


def test_all_problems_come_at_once_and_invalid_cases_can_be_skipped(here):
    make_skill(here, {"a": {"critera": ["x"]}, "b": {"timeout": "soon"}, "c": {}})
    with pytest.raises(InputError) as refused:
        plan()
    assert [problem.source.file.name for problem in refused.value.problems] == ["a.yaml", "b.yaml"]
    assert str(refused.value).endswith("add --skip-invalid.")
    made = plan(skip_invalid=True)
    assert [planned.case.id for planned in made.trials] == ["c"]
    assert [case.id for case in made.run.suites[0].skipped] == ["a", "b"]
