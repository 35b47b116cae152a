import subprocess
from pathlib import Path

import pytest
import yaml

from skill_eval.loading import discover
from skill_eval.models.script import CASE_DIR
from skill_eval.settings import Settings
from tests.support import write

EVAL = {"id": "e", "prompt": "Go", "verify": [{"type": "agent_exits_ok"}], "variants": [{"name": "plain"}]}


@pytest.fixture
def load(here):
    """Loads `bench/suite.yaml`, with each eval laid over a minimal one."""
    write(here, {"bench/work/in.txt": "in", "bench/a.md": "---\nname: a\n---\nA", "bench/b.md": "B"})

    def load(*evals, flags=None, **top):
        entries = [each if "file" in each else EVAL | each for each in evals]
        write(here, {"bench/suite.yaml": yaml.safe_dump({"version": 1, "evals": entries, **top})})
        return discover([Path("bench")], Settings(**flags or {}), {})

    return load


@pytest.fixture
def case(load):
    def case(fields, **top):
        catalog = load(fields, **top)
        assert not [str(each) for each in catalog.all_problems() if each.severity == "error"]
        return catalog.suites[0].cases[0]

    return case


def test_a_variant_wins_over_its_eval_and_that_over_the_defaults(case):
    defaults = {
        "model": "m1",
        "samples": 5,
        "timeout": 9,
        "judge_model": "j",
        "runner_config": {"max_turns": 3},
    }
    own = {"name": "own", "model": "m3", "prompt": "Own", "runner_config": {"allowed_tools": ["Read"]}}
    shared = {"allowed_tools": ["Read", "Grep"], "max_budget_usd": 2}
    loaded = case(
        {"samples": 2, "runner_config": shared, "variants": [{"name": "plain"}, own]}, defaults=defaults
    )
    assert (loaded.trials, loaded.timeout, loaded.defaults.judge_model) == (2, 9, "j")
    assert [(v.model, v.prompt, v.max_turns, v.max_budget_usd, v.only_tools) for v in loaded.variants] == [
        ("m1", "Go", 3, 2, ("Read", "Grep")),
        ("m3", "Own", 3, 2, ("Read",)),
    ]


def test_a_field_is_inherited_and_overridden_in_any_spelling(case):
    own = {"name": "own", "model": "m2", "runner_config": {"maxTurns": 4}}
    loaded = case({"Model": "m1", "runner-config": {"max_turns": 3}, "variants": [{"name": "plain"}, own]})
    assert [(each.model, each.max_turns) for each in loaded.variants] == [("m1", 3), ("m2", 4)]


def test_variables_that_differ_in_case_stay_apart(case, here):
    write(here, {"bench/p.md": "{{n}} {{N}} {{prompt_file}}"})
    variants = [{"name": "plain", "vars": {"N": 2, "prompt": 0}}]
    fields = {"prompt": None, "prompt_file": "p.md", "vars": {"n": 1, "prompt_file": 3}, "variants": variants}
    assert case(fields).prompt == "1 2 3"


def test_the_flags_for_trials_and_time_win_over_the_file(case):
    loaded = case({"samples": 5, "timeout": 9}, flags={"trials": 1, "timeout": 30})
    assert (loaded.trials, loaded.timeout) == (None, None)


def test_skills_join_the_system_prompt_and_the_baseline_cannot_read_them(load, here):
    [suite] = load({"variants": [{"name": "plain"}, {"name": "both", "skills": ["a.md", "b.md"]}]}).suites
    assert [each.system_prompt for each in suite.variants] == [None, "---\nname: a\n---\nA\n\nB"]
    assert suite.cases[0].expect_skill is None and suite.cases[0].fixture == here / "bench"
    assert {here / "bench" / name for name in ("a.md", "b.md", "suite.yaml")} == set(suite.private)


def test_a_matrix_multiplies_with_the_last_dimension_fastest(case):
    first = [{"label": "x", "model": "m", "skills": ["a.md"], "env": {"A": 1}}, {"label": "y"}]
    second = [{"label": "1", "model": "n", "skills": ["b.md"], "env": {"B": "no"}}, {"label": "2"}]
    dimensions = [{"name": "first", "values": first}, {"name": "second", "values": second}]
    variants = case({"variants": None, "matrix": {"dimensions": dimensions}}).variants
    assert [(each.name, each.model) for each in variants] == [
        ("x_1", "n"),
        ("x_2", "m"),
        ("y_1", "n"),
        ("y_2", None),
    ]
    assert variants[0].system_prompt.endswith("A\n\nB") and variants[0].agent_env == {"A": "1", "B": "no"}


def test_an_included_eval_finds_its_prompt_beside_it_and_the_rest_beside_the_suite(case, here):
    variants = [{"name": "a"}, {"name": "b", "vars": {"n": 2}}, {"name": "c", "prompt": "Keep {{n}}"}]
    own = {"prompt": None, "prompt_file": "p.md", "vars": {"n": 1}, "dir": "work", "variants": variants}
    write(here, {"bench/evals/one.yaml": yaml.safe_dump(EVAL | own), "bench/evals/p.md": "Count {{ n }}\n"})
    loaded = case({"file": "evals/one.yaml"})
    assert [each.prompt for each in loaded.variants] == ["Count 1", "Count 2", "Keep {{n}}"]
    assert (loaded.prompt, loaded.fixture) == ("Count 1", here / "bench/work")


def test_evals_that_compare_other_variants_make_another_suite(load):
    suites = load({"id": "a"}, {"id": "b", "variants": [{"name": "x"}, {"name": "y"}]}, {"id": "c"}).suites
    assert [(each.name, [case.id for case in each.cases]) for each in suites] == [
        ("bench-a", ["a", "c"]),
        ("bench-b", ["b"]),
    ]


def test_every_kind_of_step_is_an_assertion(case):
    steps = [
        {"type": "agent_exits_ok"},
        {"type": "check", "run": "make", "name": "builds"},
        {"type": "check_output", "run": "grep -q 42"},
        {"type": "output_contains", "values": [42, "no"]},
        {"type": "command", "run": "./app", "stdout_contains": "up"},
        {"type": "command", "run": "./app", "exits": 2},
        {"type": "file_contains", "path": "${SKIVAL_WORK_DIR}/a", "contains": "x"},
        {"type": "file_contains", "path": "b", "exists": False},
        {"type": "file_contains", "path": "c"},
        {"type": "http_check", "url": "http://localhost:1/", "method": "post", "status": 201},
        {"type": "tcp_check", "host": "localhost", "port": 1},
        {"type": "tool_not_used", "tools": ["Bash(rm:*)", "Skill"]},
        {"type": "judge", "criteria": ["Is short", "Is right"], "model": "j"},
    ]
    loaded = case({"verify": steps})
    assert [each.label for each in loaded.assertions] == [
        "The agent exits with 0",
        "builds: `make` exits 0",
        "`grep -q 42` exits 0",
        'The output contains "42", "no"',
        '`./app` runs and prints "up"',
        "`./app` exits 2",
        'a contains "x"',
        "b does not exist",
        "c exists",
        "POST http://localhost:1/ answers 201",
        "localhost:1 accepts a connection",
        "Bash or Skill is not used",
        "Is short",
        "Is right",
    ]
    assert (
        loaded.assertions[2].stdin == "output" and loaded.assertions[-1].judge_model == "j" and loaded.serial
    )


@pytest.mark.parametrize(
    ("kind", "run", "isolate", "printed"),
    [
        ("check", "cat ${SKIVAL_WORK_DIR}/in.txt", False, "copy"),
        ("check", "cd / && cat $SKIVAL_WORK_DIR/in.txt", False, "copy"),
        ("check", 'cat "${SKIVAL_SUITE_DIR}/b.md"', False, "B"),
        ("check", "cat '${SKIVAL_SUITE_DIR}/b.md'", False, "B"),
        ("check", "cat ${SKIVAL_SUITE_DIR}/work/in.txt", False, "copy"),
        ("check", "cat ${SKIVAL_SUITE_DIR}/work/in.txt", True, "in"),
        ("check", "cat ../b.md", False, "B"),
        ("check", "mkdir sub && cd sub && cat ../in.txt", False, "copy"),
        ("check_output", "./show.sh ${SKIVAL_WORK_DIR}/in.txt", False, "copy"),
        ("check_output", "show.sh in.txt", True, "copy"),
        ("check_output", "cd . && cat in.txt", True, "copy"),
    ],
)
def test_a_command_finds_from_the_copy_what_it_found_in_the_folder(case, here, kind, run, isolate, printed):
    write(here, {"bench/show.sh": '#!/bin/sh\ncat "$1"', "a copy/in.txt": "copy"})
    [check] = case({"dir": "work", "isolate": isolate, "verify": [{"type": kind, "run": run}]}).assertions
    suite_dir = (here / "bench").rename(here / "moved bench")
    command = ["sh", "-c", check.script.run]
    done = subprocess.run(
        command, cwd=here / "a copy", env={CASE_DIR: suite_dir}, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == (printed, "")


def test_a_script_beside_the_suite_is_private_and_a_file_of_the_fixture_is_not(load, here):
    step = {"type": "check", "run": "diff ${SKIVAL_SUITE_DIR}/work/in.txt ../b.md"}
    [suite] = load({"dir": "work", "isolate": True, "verify": [step]}).suites
    assert suite.cases[0].assertions[0].script.sources == (here / "bench/b.md",)


def test_hooks_run_around_each_trial_and_one_at_a_time(case):
    loaded = case({"setup": {"before": "up", "reset": "git checkout main", "after": "down"}})
    assert [each.run for each in loaded.setup + loaded.teardown] == ["up", "git checkout main", "down"]
    assert loaded.serial


def test_a_fresh_copy_needs_no_git_to_restore_it(case):
    loaded = case({"setup": {"reset": "git checkout -- . && git clean -fdx"}})
    assert not loaded.setup and not loaded.serial


@pytest.mark.parametrize(
    ("listed", "offered", "granted", "shell"),
    [
        ([], (), None, False),
        (["default"], None, None, True),
        (["Read", "Write", "Bash"], ("Read", "Write", "Bash"), None, True),
        (
            ["Bash(git:*)", "Bash(ls:*)", "mcp__db__get"],
            ("Bash",),
            ("Bash(git:*)", "Bash(ls:*)", "mcp__db__get"),
            False,
        ),
    ],
)
def test_an_allow_list_is_exclusive(case, listed, offered, granted, shell):
    [variant] = case({"runner_config": {"allowed_tools": listed, "disallowed_tools": ["Skill"]}}).variants
    assert (variant.only_tools, variant.allowed_tools, variant.wants_shell) == (offered, granted, shell)
    assert variant.disallowed_tools == ("Skill",)


def test_with_no_allow_list_the_agent_has_the_file_tools_and_what_the_flag_adds(case):
    assert {"Write", "Bash"} & set(case({}).variants[0].only_tools) == {"Write"}
    assert "Bash" in case({}, flags={"allowed_tools": "Bash"}).variants[0].only_tools


@pytest.mark.parametrize("given", ["mcp.json", '{"mcpServers": {"db": {"command": "db"}}}'])
def test_configured_mcp_servers_are_granted(case, here, given):
    write(here, {"bench/work/mcp.json": '{"mcpServers": {"db": {"command": "db"}}}'})
    [variant] = case({"dir": "work", "runner_config": {"mcp_config": given}}).variants
    assert (variant.mcp_config, variant.allowed_tools) == (
        {"mcpServers": {"db": {"command": "db"}}},
        ("mcp__db",),
    )


def test_the_exec_runner_finds_a_program_above_its_folder(case, here):
    [variant] = case(
        {"dir": "work", "runner": "exec", "runner_config": {"command": ["cat", "../b.md"]}}
    ).variants
    assert (variant.agent, variant.program.argv) == ("command", ("cat", str(here / "bench/b.md")))
    assert variant.program.sources == (here / "bench/b.md",)


@pytest.mark.parametrize(
    ("top", "weights"),
    [
        ({}, [0.6, 0.28, 0.12, 0, 0]),
        ({"compare": {"criteria": ["x"]}}, [0.51, 0.238, 0.102, 0, 0.15]),
        ({"compare": {"criteria": ["x"], "weight": 0.5}}, [0.3, 0.14, 0.06, 0, 0.5]),
        ({"compare": {"enabled": False, "weight": 0.5}}, [0.6, 0.28, 0.12, 0, 0]),
        ({"ranking": {"weights": {"correctness": 0.7, "tokens": 0.3}}}, [0.7, 0, 0, 0.3, 0]),
    ],
)
def test_ranking_weights(load, top, weights):
    [suite] = load({}, **top).suites
    assert [weight for _, weight in suite.settings.ranking] == pytest.approx(weights) and not suite.problems


def test_an_eval_overrides_comparison_field_by_field(load):
    evals = [
        {"id": "a", "compare": {"max_chars": -1}},
        {"id": "b", "compare": {"enabled": False}},
        {"id": "c"},
    ]
    a, b, c = load(*evals, compare={"criteria": ["Clear"], "model": "j"}).suites[0].cases
    assert (a.compare.criteria, a.compare.model, a.compare.max_chars) == (("Clear",), "j", None)
    assert (b.compare, c.compare.max_chars) == (None, 4000)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"treatments": {"control": {"name": "a"}}}, 'old schema. Rewrite "treatments" as a "variants" list'),
        ({"file": "gone.yaml"}, "there is no file at bench/gone.yaml"),
        ({"sample": 2}, 'Did you mean "samples"?'),
        ({"verify": []}, "nothing is verified"),
        ({"verify": [*EVAL["verify"], {"typ": "check", "run": "make"}]}, 'Did you mean "type"?'),
        ({"verify": [{"type": "tcp_check", "host": "a"}]}, '"port" is missing'),
        ({"verify": [{"type": "output_contains"}]}, '"values" is missing'),
        ({"verify": [{"type": "check", "run": "make", "values": ["x"]}]}, 'unknown field "values"'),
        ({"verify": [{"type": "output_contains", "values": []}]}, "is an empty list"),
        ({"verify": [{"type": "check_output", "run": "./gone.sh"}]}, "there is no file at bench/gone.sh"),
        ({"verify": [{"type": "file_contains", "path": "${HOME}/a"}]}, "holds a variable"),
        ({"variants": []}, "has no variants"),
        ({"variants": [{"name": "a"}, {"name": "a"}]}, 'two variants are named "a"'),
        ({"variants": [{"name": "a", "skill": "gone.md"}]}, "there is no file at bench/gone.md"),
        ({"variants": [{"name": "a", "skill": "a.md", "skills": ["b.md"]}]}, "both given"),
        ({"matrix": {"dimensions": []}}, '"variants" and "matrix" are both given'),
        ({"Matrix": {"dimensions": []}}, '"variants" and "matrix" are both given'),
        ({"colour": "red"}, "matrix, model, name, parallel, prompt, prompt_file,"),
        ({"prompt": None}, 'variant "plain" has no prompt'),
        ({"prompt": None, "prompt_file": "p.md", "vars": {"a": 1}}, "uses {{b}}, which has no value"),
        ({"runner": "ollama"}, 'the runner "ollama" is not supported'),
        ({"runner": "exec", "runner_config": {"command": "python agent.py"}}, "as a list"),
        ({"runner": "exec", "runner_config": {"command": ["a"], "prompt_via": "arg-file"}}, "{prompt_file}"),
        ({"retry": {"max_attempts": 3, "on": "all"}}, "keeps the best of several attempts"),
    ],
)
def test_a_fault_is_a_problem_of_its_eval_alone(load, here, fields, message):
    write(here, {"bench/p.md": "{{a}} {{b}}"})
    cases = [case for suite in load(fields, {"id": "good"}).suites for case in suite.cases]
    assert [case.is_valid for case in cases] == [False, True]
    assert message in "\n".join(map(str, cases[0].problems))


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ({"ranking": {"weights": {"cost": 0.5}}}, "add up to 0.5"),
        ({"defaults": {"dir": "work"}}, 'unknown field "dir"'),
        ({"compare": {"model": "j"}}, '"criteria" is missing'),
        ({"defaults": {"judge_model": ""}}, '"judge_model" is empty'),
        ({"version": None}, '"version" is missing'),
    ],
)
def test_a_fault_at_the_top_is_a_problem_of_the_suite(load, top, message):
    assert message in str(load({}, **top).suites[0].problems[0])


def test_a_suite_in_a_skills_evals_is_not_read_as_its_own_cases(here):
    suite = "version: 1\nevals:\n  - file: one.yaml\n"
    write(
        here,
        {
            "guide/SKILL.md": "x",
            "guide/evals/suite.yaml": suite,
            "guide/evals/one.yaml": yaml.safe_dump(EVAL),
        },
    )
    catalog = discover([here], Settings(), {})
    assert [case.id for each in catalog.suites for case in each.cases] == ["e"]
    assert not list(catalog.all_problems())
