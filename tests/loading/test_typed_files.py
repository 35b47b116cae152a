"""Files as people type them give what the clean file gives."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skill_eval.errors import InputError
from skill_eval.formats.evals_json import read_case
from skill_eval.loading.documents import json_tree, parse_yaml, read_tree, yaml_tree
from skill_eval.loading.native.context import ParseContext
from skill_eval.loading.schemas import case_schema
from skill_eval.models.document import Document
from tests.support.loading import case_of, cases_of, labels, messages

pytestmark = pytest.mark.usefixtures("here")
CLEAN = "prompt: |\n  Café\n  now\ncriteria:\n  - Says hello\ntimeout: 120\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_encodings_and_line_ends(encoding, line_end):
    assert case_of(CLEAN.replace("\n", line_end).encode(encoding)) == case_of(CLEAN)


@pytest.mark.parametrize("parser", [yaml_tree.PARSER, yaml.BaseLoader])
@pytest.mark.parametrize(
    "sentence",
    [
        "no",
        "1.10",
        "null",
        "Mentions: for_each",
        "Lists these: a: b",
        "Ends with:",
        "command: is shown first",
        'Says: "done"',
        '"Quoted" and then more',
        "`terraform fmt` is run",
        "*Bold* isn't used",
        "!important is absent",
        "[x] is ticked",
        "@mentions nobody",
    ],
)
def test_a_criterion_is_read_as_typed(sentence, parser, monkeypatch):
    monkeypatch.setattr(yaml_tree, "PARSER", parser)
    case = case_of(f"prompt: p\ncriteria:\n  - {sentence}\n  - Last\n")
    assert (labels(case), case.problems) == ([sentence, "Last"], ())
    assert [each.line for each in case.assertions] == [3, 4]


@pytest.mark.parametrize(
    ("typed", "patterns"),
    [("[0-9]", ["[0-9]"]), ("[^a-z_]", ["[^a-z_]"]), ("[A-Z]+", ["[A-Z]+"]), ("[T-1, b]", ["T-1", "b"])],
)
def test_a_character_class_needs_no_quotes(typed, patterns):
    case = case_of(f"prompt: p\nchecks:\n- output_matches: {typed}")
    assert [each.pattern for each in case.assertions] == patterns


def test_a_sentence_with_a_colon_may_run_on():
    case = case_of("prompt: p\ncriteria:\n- Mentions: for_each\n  and why\n- Last")
    assert labels(case) == ["Mentions: for_each and why", "Last"]


def test_colons_in_a_prompt_and_a_rubric():
    case = case_of("""
        prompt: Fix this: it
          breaks
        grading:
          rubric:
            - description: Covers: both
              pass_if: Covers these: a, b
              weight: 2
    """)
    assert case.prompt == "Fix this: it breaks"
    assert labels(case) == ["Covers: both. Passes if: Covers these: a, b"]
    assert case.assertions[0].weight == 2


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ('timeout: "30"', "timeout", 30),
        ("timeout: 2m", "timeout", 120),
        ("expect_skill: No", "expect_skill", False),
        ("required: yes", "required", True),
        ("grading: {pass_threshold: 75}", "pass_threshold", 0.75),
        ("grading: {pass_threshold: 75%}", "pass_threshold", 0.75),
        ("tags: smoke", "tags", ("smoke",)),
        ("allowed-tools: Bash(a, b:*), Read", "allowed_tools", ("Bash(a, b:*)", "Read")),
        ("allowed_tools: [Bash(a, b:*), Read]", "allowed_tools", ("Bash(a, b:*)", "Read")),
        ("allowed_tools: []", "allowed_tools", ()),
        ("env: {V: 1.10, F: no}", "env", {"V": "1.10", "F": "no"}),
        ("id: 007", "id", "007"),
    ],
)
def test_values(line, field, value):
    case = case_of(f"prompt: p\ncriteria: Says hi\n{line}\n")
    assert (getattr(case, field), case.problems) == (value, ())


@pytest.mark.parametrize(
    "text",
    [
        "- {prompt: a, criteria: x}\n- {prompt: b, criteria: y}",
        "prompt: a\ncriteria: x\n---\nprompt: b\ncriteria: y\n---\n",
        "```yaml\n- {prompt: a, criteria: x}\n- {prompt: b, criteria: y}\n```\n",
        "cases:\n- &first {prompt: a, criteria: x}\n- {<<: *first, prompt: b}",
    ],
)
def test_several_cases_in_a_file(text):
    assert [(case.id, case.prompt) for case in cases_of(text)] == [("case-1", "a"), ("case-2", "b")]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("prompt: a\ncriteria: x\nprompt: b", ':3: duplicate key "prompt", first on line 1'),
        ("prompt: a\ncritera: x", ':2: unknown field "critera". Did you mean "criteria"?'),
        ("prompt: a\ncriteria: x\ncolour: red", ':3: warning: unknown field "colour"'),
        ("prompt: a\ncriteria:\n- Cites issue #12", ':3: warning: YAML reads "#12" as a comment'),
        ("prompt: a\nchecks:\n- output_contains: issue #12", ':3: warning: YAML reads "#12" as a comment'),
        ("prompt: a\n  criteria: x", ":2: this is not valid YAML"),
        ("prompt: a\ncriteria:\n\t- x", "Indent with spaces"),
        ("prompt: a\ncriteria: [x, y", "this is not valid YAML"),
        ("prompt: a\nname: caf\xe9".encode("cp1252"), ":2: byte 0xE9 is not UTF-8"),
        (b"\xef\xbb\xbfprompt: a\n\xe9", ":2: byte 0xE9 is not UTF-8. Save the file as UTF-8."),
        ("prompt: \u010a\nname: a".encode("utf-16")[:-1], ":2: byte 0x61 is not UTF-16"),
        ("prompt: a\x07", "U+0007"),
        ("name:\xa0a\nprompt: b", "no-break space"),
        ("prompt: a\nchecks:\n- command: $SKILL_EVAL_CASE_DIR/gone.sh", 'there is no "gone.sh" beside'),
        ("just words", "this is not a case"),
        pytest.param("prompt: " + "[" * 100_000, "nested more than 64", id="deep"),
        pytest.param(BOMB, "more than 500,000 values", id="aliases"),
        pytest.param(b"#" * 5_000_001, "over the limit of 5 MB", id="large"),
    ],
)
def test_faults_name_their_place(content, message):
    assert message in messages(case_of(content).problems)


def test_every_problem_of_a_case_is_reported_at_once():
    case = case_of("prompt: a\ntimeout: soon\nrequired: maybe\nchecks:\n- output_matches: (\n- nope: 1")
    assert [problem.source.line for problem in case.problems] == [2, 3, 5, 6]


def test_json_takes_comments_and_trailing_commas_and_keeps_lines(here):
    (here / "a.json").write_text('{ // why\n"a": [1.10, "x",],\n"b": null,}')
    tree = read_tree(here / "a.json")
    assert (tree.mapping["a"].entries[0].value, tree.mapping["b"].line) == ("1.10", 3)


@pytest.mark.parametrize(("text", "named"), [("\ufeff\ufeff{}", "U\\+FEFF"), ("{}\x1a", "U\\+001A")])
def test_json_names_an_invisible_character(here, text, named):
    (here / "a.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f":1: .*{named} here. Remove it"):
        read_tree(here / "a.json")


def test_toml_keeps_numbers_as_typed(here):
    (here / "a.toml").write_text("v = 1\n\n[t]\nv = 1.10\n")
    node = read_tree(here / "a.toml").mapping["t"].mapping["v"]
    assert node.value == "1.10"


@pytest.mark.parametrize(
    ("message", "shown"),
    [("it is too far.", 'a.toml: in "path": it is too far.'), ('"path" is bad.', 'a.toml: "path" is bad.')],
)
def test_a_problem_in_toml_names_its_key_once(here, message, shown):
    (here / "a.toml").write_text('[t]\npath = ["../a"]\n')
    node = read_tree(here / "a.toml").mapping["t"].mapping["path"].entries[0]
    assert str(node.error(message)) == shown


def test_toml_names_a_no_break_space(here):
    (here / "a.toml").write_text("a = 1\nb =\xa02\n", encoding="utf-8")
    with pytest.raises(InputError, match=r":2: .*no-break space"):
        read_tree(here / "a.toml")


def nested(keys):
    leaves = st.none() | st.booleans() | st.integers(-5, 999) | st.text(max_size=8)
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=8,
    )


@pytest.mark.slow
@given(nested(st.text(max_size=4)))
def test_json_reads_as_the_standard_parser_reads_it(data):
    (root,) = json_tree.parse(Document(Path("a.json"), json.dumps(data, indent=1)))
    assert root.data() == data


@given(st.text("ab:-#[]{}'\"&*!|>, \n\t`", max_size=40))
def test_any_yaml_gives_a_tree_or_a_problem_with_a_line(text):
    try:
        assert parse_yaml(text, Path("a.yaml")).line >= 1
    except InputError as error:
        assert error.problems[0].source.line


FIELDS = st.sampled_from(sorted(case_schema()["$defs"]["case"]["properties"]))
INNER = st.sampled_from(
    ["path", "type", "pattern", "command", "tcp", "tool_used", "json_schema", "text", "run"]
)


@given(st.dictionaries(FIELDS, nested(INNER), min_size=1, max_size=5))
def test_any_value_in_any_field_gives_a_case(data):
    path = Path("/nowhere/evals/a.json")
    (root,) = json_tree.parse(Document(path, json.dumps(data)))
    case = read_case(root, "a", ParseContext(path, None))
    assert case.prompt or not case.is_valid
