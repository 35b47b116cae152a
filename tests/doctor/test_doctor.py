"""`skill-eval doctor`."""

import os
from pathlib import Path

import pytest

from skill_eval.cli import main
from skill_eval.testing import Fail
from skill_eval.testing.server import KEY
from tests.support import play, write
from tests.support.runs import agent_requests, judge_requests, leftovers, make_skill


class Report:
    def __init__(self, code, text):
        self.code, self.text = code, text
        *lines, _, self.answer = text.splitlines()
        self.status = {line.split()[1]: line.split()[0] for line in lines}
        self.line = {line.split()[1]: line for line in lines}


@pytest.fixture
def doctor(here, capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["doctor", *arguments])
        printed = capsys.readouterr()
        assert not printed.err
        return Report(stopped.value.code, printed.out)

    return call


@pytest.fixture
def model(here, serve):
    make_skill(here, {"a": {"criteria": ["Says hello"]}})
    return serve(play("ready"))


def test_a_sound_set_up_is_ready_after_one_trial_and_one_verdict(doctor, model):
    report = doctor()
    assert report.code == 0
    assert report.answer.startswith("Ready.")
    assert {report.status[each] for each in ("agent", "login", "model", "skills", "trial", "judge")} == {"ok"}
    assert f"ANTHROPIC_API_KEY, sent to {model.url}" in report.line["login"]
    assert model.requests[0].body["model"] in report.line["model"]
    assert (len(agent_requests(model)), len(judge_requests(model))) == (1, 1)


def test_it_leaves_no_file_behind(doctor, model, here):
    write(here, {"guide/evals/eval-config.yaml": "out: results\ncache-dir: kept\n"})
    before = set(here.rglob("*"))
    doctor()
    assert set(here.rglob("*")) == before
    assert not list(Path(os.environ["HOME"]).iterdir())
    assert not leftovers()


def test_a_dry_run_makes_no_request(doctor, model):
    report = doctor("--dry-run")
    assert (report.code, report.status["trial"], report.status["judge"]) == (0, "skip", "skip")
    assert not model.requests


def test_a_dry_run_does_not_use_up_a_workload_identity(doctor, model, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    for name in ("FEDERATION_RULE_ID", "ORGANIZATION_ID", "IDENTITY_TOKEN"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", "made-up")
    # The scripted model refuses an exchange.
    assert doctor("--dry-run").status["login"] == "ok"
    assert doctor().status["login"] == "FAIL"


def test_no_login_is_a_failure_and_the_free_checks_still_run(doctor):
    report = doctor()
    assert (report.code, report.status["login"], report.status["model"]) == (2, "FAIL", "ok")
    assert "set ANTHROPIC_API_KEY" in report.line["login"]
    assert report.answer.startswith("Not ready.")


def test_a_login_from_settings_json_names_that_file(doctor, model):
    write(Path(os.environ["HOME"]), {".claude/settings.json": '{"apiKeyHelper": "echo made-up-helper-key"}'})
    report = doctor("--dry-run")
    assert "apiKeyHelper in ~/.claude/settings.json" in report.line["login"]
    assert "made-up-helper-key" not in report.text


def test_no_secret_is_printed_even_when_the_api_repeats_it(doctor, model, monkeypatch):
    address = model.url.replace("//", "//ann:pw1@")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", address)
    model.script = lambda request: Fail(400, f"{KEY} is no good at {address}")
    report = doctor()
    assert report.code == 3
    assert "is no good" in report.line["judge"]
    assert KEY not in report.text
    assert "pw1" not in report.text


def test_a_judge_that_fails_is_told_apart_from_the_agent(doctor, model):
    model.script = play("ready", judge=lambda request: Fail(404))
    report = doctor()
    assert (report.code, report.status["trial"], report.status["judge"]) == (3, "ok", "FAIL")
    assert "--judge-model" in report.line["judge"]


def test_flags_and_the_skills_settings_choose_the_models(doctor, model, here):
    write(here, {"guide/evals/eval-config.yaml": "judge-model: claude-haiku-4-5\n"})
    doctor("--model", "sonnet")
    assert [request.body["model"] for request in model.requests] == ["claude-sonnet-5-6", "claude-haiku-4-5"]


def test_max_cost_holds_back_the_judge(doctor, model):
    report = doctor("--max-cost", "0.008")
    assert "--max-cost" in report.line["judge"]
    assert not judge_requests(model)


def test_a_trial_that_max_cost_ends_is_no_failure(doctor, model):
    report = doctor("--max-cost", "0.0001")
    assert (report.code, report.status["trial"]) == (0, "skip")
    assert "--max-cost held back" in report.answer


def test_what_a_run_would_refuse_is_a_failure(doctor, model, here):
    make_skill(here, {"a": {"requires": ["no-such-program"]}})
    report = doctor("--dry-run")
    assert (report.code, report.status["skills"]) == (2, "FAIL")
    assert "no-such-program" in report.line["skills"]


def test_what_a_skill_cannot_get_is_a_warning(doctor, model, here):
    make_skill(here, {"a": {}}, files={"requirements.txt": "tomli\n"})
    report = doctor("--dry-run")
    assert (report.code, report.status["skills"]) == (0, "warn")
    assert "prepare: auto" in report.line["skills"]


def test_many_problems_are_cut_short(doctor, model, here):
    make_skill(here, {f"c{number}": {"requires": ["no-such-program"]} for number in range(30)})
    assert "There are 20 more" in doctor("--dry-run").line["skills"]


def test_a_path_that_does_not_exist_is_a_failure(doctor, model):
    assert doctor("nowhere", "--dry-run").code == 2


@pytest.mark.parametrize(("sandbox", "status"), [("auto", "warn"), ("on", "FAIL"), ("off", "skip")])
def test_missing_programs_come_with_their_fix(sandbox, status, doctor, model, here, monkeypatch):
    monkeypatch.setenv("PATH", str(here))
    report = doctor("--dry-run", "--sandbox", sandbox)
    assert report.status["sandbox"] == status
    assert ("apt-get install" in report.line["sandbox"]) == (sandbox != "off")
    assert "Install git" in report.line["git"]


def test_it_tries_codex(doctor, model):
    pytest.importorskip("codex_cli_bin")
    report = doctor("--agent", "codex")
    assert (report.code, report.status["trial"], report.status["judge"]) == (0, "ok", "ok")
    assert "OPENAI_API_KEY" in report.line["login"]


@pytest.mark.parametrize(("case", "code"), [({}, 0), ({"criteria": ["Says hello"]}, 2)])
def test_another_agent_needs_claude_only_for_criteria(case, code, doctor, here):
    make_skill(here, {"a": case})
    report = doctor("--agent", "command", "--agent-command", "echo ready")
    assert (report.code, report.status["trial"]) == (code, "ok")


def test_an_agent_that_says_nothing_fails_the_trial(doctor):
    report = doctor("--agent", "command", "--agent-command", "true")
    assert (report.code, report.status["trial"]) == (3, "FAIL")
