import os

import docx
import pytest

from skill_eval.checks import matching, workspace_files
from skill_eval.checks.files import FileContains, FileExists, FileMatches, Unchanged
from skill_eval.checks.json import JsonSchema, JsonValue
from skill_eval.testing import Say
from tests.support import write
from tests.support.context import added, modified, removed

NAMED = {"type": "object", "required": ["name"], "properties": {"name": {"pattern": "^[a-z]+$"}}}
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")


@pytest.mark.parametrize(
    ("check", "good", "bad", "reason"),
    [
        (FileExists(path="src/*.ts"), {"src/a.ts": ""}, {"src/x/a.ts": ""}, "there is no src/*.ts"),
        (FileExists(path="**/*.ts"), {"a/b/c.ts": ""}, {"a.js": ""}, "there is no **/*.ts"),
        (FileExists(path="./docs/"), {"docs/a": ""}, {"doc": ""}, "there is no ./docs/"),
        (
            FileExists(path="app/[id].tsx"),
            {"app/[id].tsx": ""},
            {"app/x.tsx": ""},
            "there is no app/[id].tsx",
        ),
        (FileExists(path="*.bak", exists=False), {"a": ""}, {"a.bak": ""}, "found a.bak"),
        (FileContains(path="R", texts=("a", "b")), {"R": "a b"}, {"R": "a"}, 'R lacks "b"'),
        (FileContains(path="R", texts=("é\nb",)), {"R": "é\r\nb".encode("utf-16")}, {}, "there is no R"),
        (
            FileContains(path="R", texts=("%PDF",)),
            {"R": b"%PDF\0"},
            {"R/a": "%PDF"},
            "R is a folder, not a file",
        ),
        (
            FileContains(path="*.md", texts=("x",)),
            {"a.md": "", "b.md": "x"},
            {"a.md": "", "b.md": ""},
            'a.md lacks "x", and so for 1 more that fit *.md',
        ),
        (FileMatches(path="R", pattern=r"v\d"), {"R": "v1"}, {"R": "v"}, r"nothing in R matches /v\d/"),
        (FileMatches(path="R", pattern="x", count=0), {"R": "y"}, {}, "there is no R"),
        (
            FileMatches(path="*.md", pattern="x", count=0),
            {"a.md": "", "b.md": ""},
            {"a.md": "", "b.md": "x"},
            "b.md matches /x/ once, expected no match",
        ),
        (
            JsonSchema(path="o", json_schema=NAMED),
            {"o": b'\xef\xbb\xbf{"name": "a"}'},
            {"o": '{"name": "A"}'},
            "o: at $.name, 'A' does not match '^[a-z]+$'",
        ),
        (
            JsonSchema(path="o", json_schema={}),
            {"o": "1"},
            {"o": "NaN"},
            "o is not JSON: NaN is not a JSON value",
        ),
        (
            JsonValue(path="o", at="$.a[-1]['b c']", equals=[1]),
            {"o": '{"a": [0, {"b c": [1.0]}]}'},
            {"o": '{"a": [{"b c": [true]}]}'},
            "$.a[-1]['b c'] in o is [true], expected [1]",
        ),
        (
            JsonValue(path="o", at="a.b", equals=None),
            {"o": '{"a": {"b": null}}'},
            {"o": '{"a": {}}'},
            "o has nothing at a.b: 'b' is not in {}",
        ),
    ],
)
@pytest.mark.parametrize("passes", [True, False])
def test_a_file_check_passes_and_fails_with_a_reason(trial_env, grade, check, good, bad, reason, passes):
    write(trial_env.workspace, good if passes else bad)
    result = grade(check)
    assert result.passed is passes
    assert passes or result.reason == reason


def test_a_document_is_searched_by_its_words_and_then_by_its_bytes(trial_env, grade):
    report = docx.Document()
    report.add_paragraph("Sales rose")
    report.save(trial_env.workspace / "a.docx")
    assert grade(FileContains(path="a.docx", texts=("Sales rose",))).passed is True
    assert grade(FileContains(path="a.docx", texts=("Sales fell",))).passed is False
    assert grade(FileMatches(path="a.docx", pattern="Sales", count=0)).passed is False
    assert grade(FileMatches(path="a.docx", pattern="^PK")).passed is True


def test_unchanged(grade):
    check = Unchanged(paths=("tasks/**", "docs"))
    assert grade(check, changes=[added("tasks.md"), added("docs2/a")]).passed is True
    failure = grade(check, changes=[added("tasks/a/b"), modified("docs/c", "", "x"), removed("tasks/d")])
    assert (failure.passed, failure.reason) == (
        False,
        "the agent added tasks/a/b, modified docs/c and removed tasks/d",
    )


def test_unchanged_sees_a_link_in_the_folders_own_place(grade):
    assert grade(Unchanged(paths=("tasks/**",)), changes=[added("tasks")]).passed is False


def test_unchanged_is_an_error_where_changes_are_not_recorded(grade):
    assert grade(Unchanged(paths=("**",)), config={"ignore": (".git",)}).passed is True
    assert "cannot fail" in grade(Unchanged(paths=(".git/**",)), config={"ignore": (".git",)}).error


def test_a_file_that_was_there_before_is_not_created(grade):
    check = FileExists(path="*.md", created=True)
    assert grade(check, changes=[added("a.md")]).passed is True
    assert grade(check, changes=[modified("a.md", "", "x")]).passed is False


def test_a_missing_file_is_explained_by_what_the_agent_did(grade):
    check = FileExists(path="report.md")
    assert grade(check, changes=[removed("report.md")]).reason == "the agent removed report.md"
    assert grade(check, changes=[added("Report.md")]).reason.endswith("the agent created Report.md")


def test_a_wildcard_is_not_met_by_the_installed_skill_or_a_cache(trial_env, grade):
    write(
        trial_env.workspace,
        {".claude/skills/guide/SKILL.md": "", "node_modules/x/README.md": "", ".git/a.md": ""},
    )
    config = {"ignore": (".git", "node_modules", "/.claude/skills/guide")}
    assert grade(FileExists(path="**/*.md"), config=config).passed is False
    assert grade(FileExists(path="node_modules/**/*.md"), config=config).passed is True
    assert grade(FileExists(path="**/node_modules/*/*.md"), config=config).passed is True


@posix_only
@pytest.mark.parametrize("path", ["file", "f*", "folder/secret", "folder/*", "**/secret"])
def test_a_link_is_not_followed_out_of_the_workspace(trial_env, grade, tmp_path, path):
    outside = write(tmp_path / "outside", {"secret": "hunter2"})
    (trial_env.workspace / "file").symlink_to(outside / "secret")
    (trial_env.workspace / "folder").symlink_to(outside)
    assert grade(FileExists(path=path)).passed is False
    result = grade(FileContains(path=path, texts=("hunter",)))
    assert (result.passed, result.evidence) == (False, "")


@posix_only
def test_a_link_within_the_workspace_is_followed(trial_env, grade):
    (trial_env.workspace / "link").symlink_to(write(trial_env.workspace, {"real": "hello"}) / "real")
    assert grade(FileContains(path="link", texts=("hello",))).passed is True


@posix_only
def test_a_named_pipe_does_not_hang_a_read(trial_env, grade):
    os.mkfifo(trial_env.workspace / "out")
    result = grade(FileContains(path="out", texts=("x",)))
    assert (result.passed, result.reason) == (False, "out is not a regular file")


def test_a_file_that_is_too_big_to_read_is_an_error(trial_env, grade, monkeypatch):
    monkeypatch.setattr(workspace_files, "LARGEST_FILE_BYTES", 3)
    write(trial_env.workspace, {"big": "xxxx"})
    result = grade(FileContains(path="big", texts=("x",)))
    assert (result.passed, result.error_cause) == (None, "harness")


@pytest.mark.parametrize(
    ("check", "message"),
    [
        (FileExists(path="../home"), "outside the workspace"),
        (JsonSchema(json_schema={"type": "objcet"}), "the schema is not valid at $.type"),
        (JsonSchema(json_schema={"pattern": "(a|aa)+$"}), "did not finish"),
        (JsonValue(path="o", at="$.a[", equals=1), "is not a place"),
    ],
)
def test_a_check_that_is_itself_wrong_is_an_error(grade, check, message, monkeypatch):
    monkeypatch.setattr(matching, "PATTERN_TIME_S", 0.05)
    result = grade(check, f'"{"a" * 80}!"')
    assert (result.passed, result.error_cause) == (None, "task")
    assert message in result.error


def test_the_output_is_json_bare_or_in_one_fence(grade):
    check = JsonSchema(json_schema=NAMED)
    assert grade(check, '```json\n{"name": "a"}\n```').passed is True
    assert grade(check, 'Here: {"name": "a"}').passed is False
    assert grade(check, "{}").reason == "the output: at $, 'name' is a required property"


def test_a_remote_reference_is_never_fetched(grade, serve, monkeypatch):
    server, connections = serve(lambda request: Say("")), []
    monkeypatch.setattr(server, "verify_request", lambda *peer: connections.append(peer))
    result = grade(JsonSchema(json_schema={"$ref": f"{server.url}/schema.json"}), "{}")
    assert "Nothing is fetched" in result.error
    assert connections == []
