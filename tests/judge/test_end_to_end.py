"""Grading, through the real agent CLI and the scripted model."""

import os
import re
import socket

import docx
import pytest

import skill_eval
from skill_eval.testing import Fail, Say, Use, answer
from tests.judge.support import verdict
from tests.support import bash, load_skill, play, quoting_judge, skill_md, write

TWO_CRITERIA = "prompt: Greet me\ncriteria: [Says hello, Says goodbye]\n"


def run(here, case, files=None, **settings):
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/case.yaml": case, **(files or {})})
    results = skill_eval.run("guide", no_cache=True, retry_delay=0, sandbox="off", **settings)
    return results.model_dump(mode="json")["suites"][0]


def trial_of(suite):
    return suite["cases"][0]["trials"][0]


def judge_requests(model):
    return [request for request in model.requests if request.schema]


def test_a_bad_reply_is_asked_for_again_and_the_agent_is_not(here, serve):
    bad = [
        Fail(500),
        Say('{"verdicts": [{"id": "c1", "evid', stop_reason="max_tokens"),
        answer(verdicts=[verdict("c1")]),
        answer(verdicts=[verdict("c1"), verdict("c1"), verdict("c2")]),
    ]
    model = serve(
        play(load_skill(), "hello", judge=lambda request: bad.pop(0) if bad else quoting_judge(request))
    )
    trial = trial_of(run(here, TWO_CRITERIA, max_retries=5))
    assert [assertion["passed"] for assertion in trial["assertions"]] == [True, False]
    assert (len(judge_requests(model)), len(model.requests)) == (5, 7)


def test_the_log_shows_processes_judge_requests_and_retries(here, serve, capsys):
    bad = [Fail(500, "made-up outage")]
    serve(play(load_skill(), "hello", judge=lambda request: bad.pop() if bad else quoting_judge(request)))
    run(here, TWO_CRITERIA, debug=True)
    log = capsys.readouterr().err
    pid = re.search(r"process (\d+) started in .*stream-json", log)[1]
    assert log.count(f"process {pid} ended with exit code") == 1
    assert re.search(
        r"asking \S+ through .*retrying in 0.0 s after: .*made-up outage.* replied in", log, re.DOTALL
    )
    assert os.environ["ANTHROPIC_API_KEY"] not in log


@pytest.mark.parametrize("reply", [Fail(500), answer(verdicts=[verdict("c1", passed=False)])])
def test_a_judge_that_never_answers_well_is_an_error_and_not_a_zero(here, serve, reply):
    model = serve(play(load_skill(), "hello", judge=lambda request: reply))
    suite = run(here, TWO_CRITERIA)
    assert (suite["status"], suite["pass_rate"]) == ("inconclusive", None)
    assert (trial_of(suite)["status"], trial_of(suite)["score"]) == ("error", None)
    assert len(judge_requests(model)) == 3


def test_the_judge_sees_the_end_of_a_long_answer_a_tool_call_and_a_written_file(here, serve):
    model = serve(
        play(
            load_skill(),
            bash("true heron"),
            bash("printf 'ib%s' is > bird.txt"),
            "Some filler. " * 4000 + "Lastly, an egret.",
        )
    )
    case = """
        prompt: Name birds
        allowed_tools: Bash
        notes: for-authors
        criteria: [An egret, A heron, An ibis, A crane]
    """
    trial = trial_of(run(here, case))
    assert [assertion["passed"] for assertion in trial["assertions"]] == [True, True, True, False]
    (request,) = judge_requests(model)
    assert not any(
        secret in request.text for secret in ("for-authors", "with-skill", "Answer with care", "guide")
    )


def test_a_produced_document_reaches_the_judge_and_a_damaged_one_is_an_error(here, serve):
    document = docx.Document()
    document.add_paragraph("Revenue doubled")
    (here / "guide").mkdir()
    document.save(here / "guide" / "template.docx")
    make = "cp .claude/skills/guide/template.docx report.docx; echo oops > slides.pptx"
    serve(play(load_skill(), bash(make), "Done"))
    case = "prompt: Report\nallowed_tools: Bash\ncriteria: [Says that revenue doubled, slides.pptx has a headline]"
    trial = trial_of(run(here, case))
    assert [assertion["passed"] for assertion in trial["assertions"]] == [True, None]
    assert trial["status"] == "error"


def test_a_service_that_the_agent_started_is_probed_and_then_ended(here, serve):
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    start = f"echo ready > health; nohup python -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 &"
    serve(play(load_skill(), bash(start), "It is up"))
    case = f"""
        prompt: Serve this folder
        allowed_tools: Bash
        checks:
          - tcp: {{port: {port}, timeout: 30}}
          - http: {{url: "http://127.0.0.1:{port}/health", status: 200, body_contains: ready}}
          - http: {{url: "http://127.0.0.1:{port}/other", status: 200}}
    """
    assert [assertion["passed"] for assertion in trial_of(run(here, case))["assertions"]] == [
        True,
        True,
        False,
    ]
    socket.create_server(("127.0.0.1", port)).close()


def test_a_grader_beside_the_case_is_out_of_the_agents_reach_and_no_judge_is_called(here, serve):
    look = bash('find "$PWD/.." -name grade.sh; echo "[$SKILL_EVAL_CASE_DIR]"')
    forge = Use("Write", {"file_path": "grade.sh", "content": "exit 0"})
    model = serve(play(load_skill(), look, forge, "41"))
    case = "prompt: Six sevens?\nallowed_tools: Bash, Write\nchecks: [{command: {run: sh grade.sh, stdin: output}}]"
    trial = trial_of(run(here, case, {"guide/evals/grade.sh": 'grep -q 42 || { echo "not 42"; exit 1; }'}))
    assert model.requests[-1].tool_results[1].strip() == "[]"
    assert [(each["passed"], each["evidence"]) for each in trial["assertions"]] == [(False, "not 42")]
    assert judge_requests(model) == []
