import json
from pathlib import Path

import jsonschema
import pytest

from skill_eval.loading import discover
from skill_eval.settings import Settings
from tests.support import skill_md, write

PLUGIN = {".claude-plugin/plugin.json": '{"name": "tools"}', "skills/guide/SKILL.md": skill_md()}


def page(body="", **frontmatter):
    return f"---\n{json.dumps(frontmatter)}\n---\n{body}\n"


def folder(name, files=None):
    usual = {"prompt.md": "Help", "graders/done.md": page(type="regex", pattern="done")}
    return {f"{name}/{path}": text for path, text in (usual | (files or {})).items() if text is not None}


def load(path="kit", **flags):
    return discover([Path(path)], Settings(**flags), {})


@pytest.fixture
def case(here):
    """The case `kit/evals/one`, with these files laid over a minimal one."""

    def case(files, **flags):
        write(here / "kit", PLUGIN | folder("evals/one", files))
        return load(**flags).suites[0].cases[0]

    return case


def test_cases_at_any_depth_make_one_suite_with_and_without_the_plugin(here):
    not_cases = folder("evals/results/old") | folder("evals/a/fixture")
    write(here / "kit", PLUGIN | folder("evals/a") | folder("evals/group/b") | not_cases)
    catalog = load(".")
    [suite] = catalog.suites
    assert [case.id for case in suite.cases] == ["a", "b"]
    assert [(each.name, each.plugins) for each in suite.variants] == [
        ("without-skill", ()),
        ("with-skill", (here / "kit",)),
    ]
    assert suite.private == (here / "kit/evals",) and suite.settings.pass_threshold == 1
    assert not catalog.untested and not list(catalog.all_problems())


@pytest.mark.parametrize("path", ["evals", "evals/group", "evals/group/b", "evals/group/b/prompt.md"])
def test_a_path_inside_the_plugin_still_loads_the_plugin(here, path):
    write(here / "kit", PLUGIN | folder("evals/group/b"))
    [suite] = load(f"kit/{path}").suites
    assert (suite.name, suite.variants[-1].plugins, len(suite.cases)) == ("kit", (here / "kit",), 1)


def test_the_manifest_can_move_the_evals(here):
    manifest = {".claude-plugin/plugin.json": '{"name": "tools", "experimental": {"evals": "qa/cases"}}'}
    write(here / "kit", manifest | folder("qa/cases/a"))
    assert load().suites[0].private == (here / "kit/qa/cases",)


def test_a_skills_folder_is_a_plugin_too(here):
    write(here / "kit", {"SKILL.md": skill_md(), **folder("evals/a", {"case.yaml": "schema_version: '1.0'"})})
    catalog = load()
    assert [suite.variants[-1].plugins for suite in catalog.suites] == [(here / "kit",)]
    assert not list(catalog.all_problems())


def test_cases_with_no_plugin_run_apart_and_are_not_compared(here):
    named = folder("evals/b", {"prompt.md": page("Help", plugins=["../../../other"])})
    write(here, {"other/SKILL.md": skill_md()})
    write(here / "kit", folder("evals/a") | named)
    compared, alone = load().suites
    assert (compared.cases[0].id, compared.variants[-1].plugins) == ("b", (here / "other",))
    assert (alone.cases[0].id, alone.variants) == ("a", ())
    assert "warning: no plugin goes with these cases" in str(alone.problems[0])


def test_the_baseline_can_be_turned_off(here):
    write(here / "kit", PLUGIN | folder("evals/a"))
    assert [each.name for each in load(baseline=False).suites[0].variants] == ["with-skill"]


def test_the_defaults_are_the_originals(case):
    loaded = case({})
    assert (loaded.max_turns, loaded.defaults.trials, loaded.defaults.timeout) == (10, 3, 300)


def test_frontmatter_wins_over_the_case_file(case, here):
    execution = {"prompt": "Old", "max_turns": 4, "timeout_seconds": 9, "append_system_prompt": "Be brief"}
    context = {"add_dirs": ["data"], "history_file": "past.jsonl"}
    graders = [{"name": "first", "type": "file_exists", "path": "*.md"}]
    settings = {"name": "Named", "runs": 2, "execution": execution, "context": context, "graders": graders}
    files = {"case.yaml": json.dumps(settings), "prompt.md": page("New", max_turns=6, tags=["smoke"])}
    loaded = case(files | {"data/a": "", "past.jsonl": ""})
    assert (loaded.id, loaded.prompt, loaded.max_turns, loaded.timeout, loaded.trials) == (
        "Named",
        "New",
        6,
        9,
        2,
    )
    assert (loaded.tags, loaded.system_prompt, loaded.problems) == (("smoke",), "Be brief", ())
    assert (loaded.read_only_dirs[0].name, loaded.history.name) == ("data", "past.jsonl")
    assert [each.label for each in loaded.assertions] == [
        "first: *.md is created",
        "done: The output matches /done/",
    ]
    assert case({**files}, trials=1).trials is None


@pytest.mark.parametrize(
    ("grader", "expected"),
    [
        (
            page("a$", type="regex", match="count:2", target="trace"),
            {"pattern": r"a\Z", "count": 2, "target": "trace"},
        ),
        (
            page("a", type="regex", match="not_contains", target="files"),
            {"count": 0, "target": "created_paths"},
        ),
        (
            page("a", type="regex", target={"source": "file", "path": "./x"}),
            {"type": "file_matches", "path": "x"},
        ),
        (page(type="tool_used", tool="Read", min=2, max=3, weight=2), {"min": 2, "max": 3, "weight": 2}),
        (page(type="tool_used", tool="Read", max=0), {"type": "tool_not_used", "compared": True}),
        (page(type="tool_used", tool="Skill"), {"compared": False}),
        (page(type="tool_used", tool="Skill", arm="both"), {"compared": True}),
        (page(type="file_exists", path="a", exists=False), {"exists": False, "created": True}),
        (page(type="tool_order", before="Read", after="Edit"), {"tool_names": ("Read", "Edit")}),
        (page("Is kind", type="llm", arm="with-only"), {"text": "Is kind", "compared": False}),
        (
            page(type="tool_order", before="Read", after={"tool": "Edit", "input_match": "x"}),
            {"name": "done: Tools are used in the order Read, Edit with /x/"},
        ),
    ],
)
def test_graders(case, grader, expected):
    loaded = case({"graders/done.md": grader})
    assert loaded.is_valid and {name: getattr(loaded.assertions[0], name) for name in expected} == expected


def test_a_baseline_grader_shows_the_judge_what_the_reference_said(case):
    events = [{"type": "system", "tools": ["Read"]}, {"type": "assistant", "message": {"content": "Use v2"}}]
    grader = page("Names a version", type="baseline", baseline_file="ref.jsonl")
    [criterion] = case(
        {"graders/done.md": grader, "ref.jsonl": "\n".join(map(json.dumps, events))}
    ).assertions
    assert criterion.text.endswith("Names a version")
    assert criterion.context == 'The reference run:\nassistant: "Use v2"'


def test_a_shell_and_the_web_are_withheld_until_granted(case):
    assert {"Bash", "WebFetch"} <= set(case({}).disallowed_tools)
    assert "Bash" not in case({}, allowed_tools="Bash(ls:*)").disallowed_tools
    listed = case({"prompt.md": page("Help", allowed_tools=["Read", "Write", "Bash", "WebFetch"])})
    assert (listed.allowed_tools, listed.wants_shell) == (("WebFetch",), True)
    assert not {"Bash", "WebFetch"} & set(listed.disallowed_tools)


def test_a_scaffolds_sources_are_what_it_can_copy_and_no_grader(case, here):
    files = {
        "case.yaml": "context: {scaffold_script: s.sh}",
        "s.sh": "cp ../lib/* .",
        "../lib/a": "",
        "seed": "",
    }
    [script] = case(files).setup
    assert [path.name for path in script.sources] == ["lib", "s.sh", "seed"]


def test_the_nearest_mock_wins_and_takes_the_name_of_the_plugins_own_server(case):
    listing = {"tools": [{"name": "get", "description": "Gets", "inputSchema": {"type": "object"}}]}
    files = {
        "../../.mcp.json": '{"mcpServers": {"db": {"command": "db"}}}',
        "../mocks/db/get.md": "far",
        "../mocks/db/_tools.json": json.dumps(listing),
        "../mocks/mail/send.md": page("full", error=True),
        "mocks/db/get.md": "{{file:rows/{input.id}.json}}",
        "mocks/db/rows/7.json": "seven",
    }
    get, send = case(files).mcp_mocks
    assert (get.server, get.with_plugin, get.description) == ("plugin_tools_db", True, "Gets")
    assert (get.files, get.input_schema) == ({"rows/7.json": "seven"}, {"type": "object"})
    assert (send.server, send.with_plugin, send.result, send.error) == ("mail", False, "full", True)


@pytest.mark.parametrize(
    ("expect", "holds"),
    [
        ({"id": 7, "n": "3", "to.name": "/^a/i", "tags.0": ["x", "y"], "to": "object"}, True),
        ({"to": {"name": "Ann"}}, True),
        ({"id": "number"}, False),
        ({"gone": "string"}, False),
        ({"to.name": "/^a/"}, False),
        ({"tags.1": "string"}, False),
    ],
)
def test_a_mocks_expectation_is_a_check_on_its_input(case, expect, holds):
    [tool] = case({"mocks/db/get.md": page("ok", expect=expect)}).assertions[-1].tools
    call = {"id": "7", "n": 3, "to": {"name": "Ann"}, "tags": ["x"]}
    assert tool.rule == "mcp__db__get"
    assert jsonschema.Draft202012Validator(tool.input_breaks).is_valid(call) is holds


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"graders/done.md": None}, "the case has no graders"),
        ({"graders/done.md": page(type="script")}, "one of: regex, tool_used"),
        ({"graders/other.md": page("a", typ="regex")}, 'Did you mean "type"?'),
        ({"graders/done.md": page(type="tool_order", before="Read")}, '"after" is missing'),
        ({"graders/done.md": page("(", type="regex")}, "is not a regular expression"),
        ({"graders/done.md": page("a", type="regex", flags="x")}, "not a JavaScript flag"),
        ({"graders/done.md": page("a", type="regex", match="some")}, "count:N"),
        ({"graders/done.md": page(type="tool_used", tool="Read", min=3, max=2)}, "no count is from 3 to 2"),
        ({"graders/done.md": page("a", type="baseline", baseline_file="gone")}, "there is no file"),
        ({"graders/done.md": "---\ntype: llm"}, "never ends"),
        ({"prompt.md": page(max_turns=3)}, '"prompt" is missing'),
        ({"prompt.md": page("Help", max_turn=3)}, 'Did you mean "max_turns"?'),
        ({"prompt.md": page("Help", artifact_publish=True)}, "is not supported"),
        ({"case.yaml": "schema_version: '2.0'"}, "Versions 1.x"),
        ({"case.yaml": "graders: [{"}, "not valid YAML"),
        ({"case.yaml": "context: {add_dirs: ['.']}"}, "could show the agent its graders"),
        ({"case.yaml": "context: {scaffold_script: gone.sh}"}, "there is no file"),
        ({"mocks/db/get.md": page("Play a database", type="agent")}, "a mock that a model plays"),
        ({"mocks/db/get.md": "{{file:gone.json}}"}, 'no file matches "gone.json"'),
    ],
)
def test_a_fault_is_a_problem_of_its_case_alone(here, files, message):
    write(here / "kit", PLUGIN | folder("evals/bad", files) | folder("evals/good"))
    bad, good = load().suites[0].cases
    assert good.is_valid and not bad.is_valid and message in str(bad.problems[0])


@pytest.mark.parametrize("manifest", ['{"name": ', '{"experimental": {"evals": "../evals"}}'])
def test_a_broken_manifest_is_reported_and_hides_no_case(here, manifest):
    write(here / "kit", {".claude-plugin/plugin.json": manifest, **folder("evals/a")})
    [suite] = load().suites
    assert [case.id for case in suite.cases] == ["a"]
    assert str(suite.problems[0]).startswith("kit/.claude-plugin/plugin.json:1: ")
