"""Every log here was written by a packaged program. Some tests then damage or extend a copy."""

import base64
import json
import os

import pytest

from skill_eval import loading
from skill_eval.agents import conversation_log
from skill_eval.agents.conversation_log import Turn
from skill_eval.authoring.complaints import find_bad_turn
from skill_eval.authoring.scaffold import scaffold
from skill_eval.authoring.validation import validate
from skill_eval.errors import InputError
from skill_eval.settings import Settings
from skill_eval.testing import Fail, Use, answer, verdicts
from tests.authoring.recorded_logs import follow, record_claude_code, record_codex, record_interruption
from tests.support import bash, load_skill, play, skill_md, write
from tests.support.runs import only_trial, run

pytestmark = pytest.mark.slow

TOKEN = "ghp_" + "a1B2" * 9
PICTURE = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
LINES = [f"line {number}\n" for number in range(1, 21)]
PROJECT = {
    "sales.csv": "item,sold\n\n1\ttea\n",
    "docs/notes.md": "café\n",
    "config.yaml": f"url: x\nauth: {TOKEN}\n",
    ".env": "DB_PASSWORD=swordfishes\n",
    **dict.fromkeys(("pieces.txt", "start.txt", "middle.txt"), "".join(LINES)),
    "later.txt": "later\n",
    "delegated.txt": "for a subagent\n",
    "logo.png": PICTURE,
    **dict.fromkeys(("CLAUDE.md", "AGENTS.md"), "INJECTED"),
    **dict.fromkeys((".claude/skills/guide/SKILL.md", ".agents/skills/guide/SKILL.md"), skill_md()),
    ".agents/skills/guide/rules.md": "Sort it.",
}
COMPLAINT = "No, the rows should have been sorted"
both_programs = pytest.mark.parametrize("log", ["claude_code_log", "codex_log"], indirect=True)


def record(root, recorder, mention, read_part, more_steps, between):
    project = write(root / "project", PROJECT)
    write(root, {"elsewhere.txt": "outside\n"})

    def read(name):
        return Use("Read", {"file_path": os.path.normpath(project / name)})

    first = [
        *map(read, ("sales.csv", "config.yaml", ".env", "../elsewhere.txt", ".agents/skills/guide/rules.md")),
        bash("cd docs && cat -n notes.md"),
        *(read_part(project / "pieces.txt", *part) for part in ((1, 8), (9, 50))),
        read_part(project / "start.txt", 1, 2),
        read_part(project / "middle.txt", 5, 2),
        *more_steps(read),
        "Which format?",
    ]
    second = [
        Use(
            "Edit", {"file_path": str(project / "sales.csv"), "old_string": "item,sold", "new_string": "a,b"}
        ),
        Use("Write", {"file_path": str(project / "report.md"), "content": "Report\n"}),
        *map(read, ("sales.csv", "report.md")),
        bash("git --version"),
        "Here is the report.",
    ]
    turns = {
        "Sum up": first,
        "Markdown": second,
        "sorted": [read("later.txt"), "Sorry."],
        "Thanks": ["Welcome."],
        "DELEGATED": [read("delegated.txt"), "Seen."],
    }
    request = f"{mention} Sum up {project}/sales.csv, logging in with swordfishes"
    prompts = [request, "Markdown, please", *between, COMPLAINT, "Thanks!"]
    log = recorder(project, root / "home", follow(turns), prompts)
    write(project, {"docs/notes.md": "changed since"})
    return log


@pytest.fixture(scope="module")
def claude_code_log(tmp_path_factory):
    def read_part(path, first, count):
        return Use("Read", {"file_path": str(path), "offset": first, "limit": count})

    def more_steps(read):
        task = {"description": "Look", "prompt": "DELEGATED", "run_in_background": False}
        return [read("logo.png"), Use("Agent", task)]

    return record(
        tmp_path_factory.mktemp("log"), record_claude_code, "/guide", read_part, more_steps, ["/compact"]
    )


@pytest.fixture(scope="module")
def codex_log(tmp_path_factory):
    def read_part(path, first, count):
        return bash(f"nl -ba {path.name} | sed -n '{first},{first + count - 1}p'")

    def more_steps(read):
        return [bash("cat logo.png delegated.txt")]

    return record(tmp_path_factory.mktemp("log"), record_codex, "$guide", read_part, more_steps, [])


@pytest.fixture
def log(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def skill(here):
    return write(here / "guide", {"SKILL.md": skill_md()})


def init(skill, log, turn=None, generate=None, **flags):
    options = {"workflow": False, "generate": generate, "model": None, "flags": Settings(**flags)}
    return "\n".join(scaffold(skill, os.environ, log=log, turn=turn, **options))


def only_case(skill):
    (suite,) = loading.discover([skill], Settings(), {}).suites
    (case,) = suite.cases
    return case


def fixture_of(case):
    folder = case.workspace.fixture
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def copy_log(log, folder, change):
    rows = [json.loads(line) for line in log.read_bytes().splitlines()]
    return write(folder, {"copy.jsonl": "\n".join(map(json.dumps, change(rows))).encode()}) / "copy.jsonl"


@both_programs
def test_a_case_from_a_log_needs_no_key_and_validates_and_runs(log, skill, cli, serve):
    done = cli("init", "guide", "--from-log", log)
    assert done.returncode == 0, done.stderr
    assert "Took turn 2 of 4" in done.stdout and "There is no key" in done.stdout
    assert cli("validate", "guide").returncode == 0

    def judge(request):
        assert COMPLAINT in "".join(request.criteria.values())
        return verdicts(request, lambda criterion: "Sorted it.")

    model = serve(play(load_skill(), Use("Read", {"file_path": "sales.csv"}), "Sorted it.", judge=judge))
    assert only_trial(run()).status == "passed"
    last = [request for request in model.requests if not request.schema][-1]
    assert "item,sold" in last.text and "Markdown, please" in last.said[-1]


@both_programs
def test_what_was_typed_is_kept_up_to_the_bad_turn(log, skill):
    said = init(skill, log)
    case = only_case(skill)
    assert case.prompt[0] in "/$" and case.prompt[1:] == "guide Sum up sales.csv, logging in with [redacted]"
    assert case.user.replies == ("Markdown, please",)
    assert case.agent_config.allowed_tools == ("Read(./**)", "Edit(./**)")
    assert 'Commented out until you have read it, grant: "Bash(git:*)"' in said
    assert "had not loaded" not in said
    written = b"".join(path.read_bytes() for path in skill.rglob("*") if path.is_file()) + said.encode()
    for text in ("swordfishes", TOKEN, "INJECTED"):
        assert text.encode() not in written


@both_programs
def test_files_are_as_the_agent_found_them_and_the_rest_is_named(log, skill):
    said = init(skill, log)
    expected = {
        "sales.csv": PROJECT["sales.csv"].encode(),
        "docs/notes.md": "café\n".encode(),
        "config.yaml": b"url: x\nauth: [redacted]\n",
        "pieces.txt": "".join(LINES).encode(),
        "start.txt": b"line 1\nline 2\n",
    }
    if ".claude" in log.parts:
        expected |= {"logo.png": PICTURE, "delegated.txt": b"for a subagent\n"}
    else:
        assert "(the log does not hold it as it was): logo.png and delegated.txt" in said
    assert fixture_of(only_case(skill)) == expected
    for line in (
        "config.yaml (1 secret masked)",
        "start.txt (only the first 2 lines",
        "(it may hold secrets): .env",
        "(outside the project): /",
        "(part of a skill): .agents/skills/guide/rules.md",
        "(read only in part): middle.txt",
        "(written by the agent itself): report.md",
        "(read only after the turn that went wrong): later.txt",
    ):
        assert line in said


@both_programs
def test_another_turn_can_be_chosen(log, skill):
    init(skill, log, turn=1)
    case = only_case(skill)
    assert (case.user, case.agent_config.allowed_tools) == (None, ("Read(./**)",))
    for turn in (0, 5):
        with pytest.raises(InputError, match="has 4 turns"):
            init(skill, log, turn=turn)


def test_with_no_complaint_the_criterion_is_a_placeholder_that_validate_finds(codex_log, skill):
    assert "No complaint follows" in init(skill, codex_log, turn=3)
    review = validate([skill], {})
    assert review.errors == 0
    assert any("criterion is still the placeholder" in problem.message for problem in review.problems)


def test_with_a_key_a_model_words_the_criterion(codex_log, skill, serve):
    model = serve(lambda request: answer(criterion="The rows are sorted"))
    init(skill, codex_log)
    case = only_case(skill)
    assert (case.assertions[0].text, case.tags) == ("The rows are sorted", ("from-log", "model-written"))
    (sent,) = (request.prompt for request in model.requests)
    assert COMPLAINT in sent and "Here is the report." in sent and "swordfishes" not in sent


@pytest.mark.parametrize(("options", "calls"), [({}, 1), ({"generate": False}, 0), ({"max_cost": 0.001}, 0)])
def test_without_the_models_answer_the_complaint_is_quoted(codex_log, skill, serve, options, calls):
    model = serve(lambda request: Fail(400))
    init(skill, codex_log, **options)
    assert COMPLAINT in only_case(skill).assertions[0].text and len(model.requests) == calls


def test_a_dry_run_sends_and_writes_nothing(codex_log, skill, serve):
    model = serve(lambda request: Fail(400))
    assert "Would copy 5 files" in init(skill, codex_log, dry_run=True)
    assert model.requests == [] and not (skill / "evals").exists()


def test_a_second_case_replaces_nothing(codex_log, skill):
    write(skill, {"evals/fixtures/001-markdown-please/sales.csv": "mine"})
    init(skill, codex_log)
    assert only_case(skill).id == "002-markdown-please"
    assert (skill / "evals/fixtures/001-markdown-please/sales.csv").read_bytes() == b"mine"


def test_an_interruption_marks_the_bad_turn_and_a_picture_is_reported(here, skill):
    picture = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(PICTURE).decode()}
    first = [{"type": "image", "source": picture}, {"type": "text", "text": "Deploy this"}]
    script = follow({"Deploy": [bash("sleep 20"), "Done."], "staging": ["Fine."]})
    project = write(here / "project", {"a": ""})
    said = init(skill, record_interruption(project, here / "home", script, first, "To staging"))
    case = only_case(skill)
    assert case.prompt == "Deploy this" and '"To staging"' in case.assertions[0].text
    assert "Left out 1 pasted picture" in said and "had not loaded guide" in said


def test_a_picture_given_to_codex_is_reported(here, skill):
    project = write(here / "project", {"logo.png": PICTURE})
    log = record_codex(project, here / "home", play("A dot."), [["Name this", "--image", "logo.png"]])
    assert "Left out 1 pasted picture" in init(skill, log)
    assert only_case(skill).prompt == "Name this"


@both_programs
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_that_was_saved_again_cut_off_and_given_unknown_rows(log, here, skill, encoding):
    odd = ['{"type": "new-kind", "payload": 1}', '{"type": "user", "message": 1}', '{"type": "event_msg"}']
    lines = [*odd, *log.read_text("utf-8").splitlines()]
    write(here, {"copy.jsonl": "\r\n".join(lines)[:-20].encode(encoding)})
    said = init(skill, here / "copy.jsonl")
    assert (
        "Took turn 2 of 4" in said
        and f"Skipped 1 line of copy.jsonl as cut off or damaged, from line {len(lines)}" in said
    )


def test_added_text_and_a_rewound_turn_are_left_out(claude_code_log, here, skill):
    def retype(rows):
        second = next(
            row for row in rows if row.get("message") == {"role": "user", "content": "Markdown, please"}
        )
        text = (
            "<system-reminder>added</system-reminder>\nAs <b>HTML</b>\n<ide_selection>added</ide_selection>"
        )
        return [*rows, second | {"uuid": "new", "message": {"role": "user", "content": text}}]

    said = init(skill, copy_log(claude_code_log, here, retype), turn=2)
    assert only_case(skill).user.replies == ("As <b>HTML</b>",)
    assert "was rewound" in said and "A subagent's log is not beside this one" in said


def test_a_log_that_begins_with_a_summary_says_so(claude_code_log, here, skill):
    def cut(rows):
        return rows[
            next(index for index, row in enumerate(rows) if row.get("subtype") == "compact_boundary") :
        ]

    assert "begins with a summary" in init(skill, copy_log(claude_code_log, here, cut))
    assert only_case(skill).prompt == COMPLAINT


def test_a_log_that_ends_before_any_answer_gives_its_request(claude_code_log, here, skill):
    def cut(rows):
        return rows[: next(index for index, row in enumerate(rows) if row["type"] == "assistant")]

    assert "Took the only turn" in init(skill, copy_log(claude_code_log, here, cut))
    assert only_case(skill).prompt.startswith("/guide Sum up")


@pytest.mark.parametrize(
    "command", ["cat *.md", "cat $FILE", "cat a | grep x", "cat a; echo x", "tail -n 1 a", "head -c 2 a"]
)
def test_output_that_may_not_be_the_file_is_not_taken_for_it(command):
    _, read = conversation_log.read_command(command, "/project", "x\n")
    assert read.content is None


def test_trimmed_blank_lines_are_not_taken_for_the_end_of_a_file():
    _, read = conversation_log.read_command("head -n 3 a", "/project", "x\n", is_trimmed=True)
    assert (read.content, read.reaches_end) == ("x\n", False)


def test_a_subagents_log_is_refused(claude_code_log, skill):
    with pytest.raises(InputError, match="a subagent's log"):
        init(skill, next(claude_code_log.parent.glob("*/subagents/agent-*.jsonl")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "there is no such file"),
        (b"", "it is empty"),
        (PICTURE, "no conversation of Claude Code or Codex"),
        (b'{"role": "user", "content": "Hi"}\n[1]\n', "no conversation of Claude Code or Codex"),
        (b'{"type": "session_meta", "payload": {}}', "nobody typed a request"),
        (b" " * 2_000, "the log is over"),
    ],
)
def test_a_file_that_is_no_log_is_refused(here, skill, monkeypatch, content, message):
    monkeypatch.setattr(conversation_log, "LARGEST_LOG_BYTES", 1_000)
    if content is not None:
        write(here, {"log.jsonl": content})
    with pytest.raises(InputError, match=f"log.jsonl: .*{message}"):
        init(skill, here / "log.jsonl")
    assert not (skill / "evals").exists()


def test_a_folder_of_skills_is_refused(here):
    write(here, {"other/SKILL.md": skill_md("other")})
    with pytest.raises(InputError, match="Name the one skill"):
        init(here, here / "log.jsonl")


@pytest.mark.parametrize(
    ("typed", "number"),
    [
        (["Do it"], 1),
        (["Do it", "Thanks, looks good!"], 1),
        (["Do it", "That is wrong", "Still wrong", "Now the tests"], 1),
        (["Do it", "Wrong file", "Now the tests", "You forgot one", "ok"], 3),
        (["Do it?", "No", "Add a title", "不对，标题太长了", "thanks"], 3),  # noqa: RUF001
    ],
)
def test_which_turn_went_wrong(typed, number):
    assert find_bad_turn([Turn(text, reply=text, has_response=True) for text in typed]) == number
