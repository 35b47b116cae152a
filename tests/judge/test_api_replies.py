"""What the API can answer besides a clean reply, and what each answer costs."""

import json
import os
import socket

import pytest

from skill_eval.agents.api_errors import api_fault
from skill_eval.agents.prices import usage_at_list_price
from skill_eval.errors import FatalError, RateLimitError, TrialError
from skill_eval.judge import client
from skill_eval.judge.request import Reply, StructuredRequest
from skill_eval.settings import Settings
from skill_eval.testing import Fail, Say, messages
from tests.support import play
from tests.support.runs import ECHO, judge_requests, make_skill, run

SPEND_CAP = "You have reached your API usage limits: your organization has crossed its monthly threshold."
RETENTION = "In order to access this model, your organization must have data retention enabled."
MANY = {f"c{number}": {"criteria": ["Says hello"]} for number in range(8)}


class Answer(Reply):
    verdict: int | str


def ask(spend=lambda usage: None, **given):
    settings = Settings(retry_delay=0, **given)
    question = StructuredRequest(
        settings.judge_model, "Judge.", [{"type": "text", "text": "?"}], Answer, dict
    )
    return client.connect(os.environ, settings).ask(question, spend)


@pytest.mark.parametrize(
    ("stop_reason", "message", "requests"),
    [
        ("schema_enforcement_failed", "discarded", 3),
        ("max_tokens", "cut off", 3),
        ("refusal", "refused", 1),
        ("model_context_window_exceeded", "too long", 1),
    ],
)
def test_a_reply_that_did_not_end_naturally_is_no_verdict(stop_reason, message, requests, serve):
    model = serve(lambda request: Say('{"verdict": 1}', stop_reason))
    with pytest.raises(TrialError, match=message):
        ask()
    assert len(model.requests) == requests


def test_the_last_text_block_is_the_reply(serve, monkeypatch):
    write = messages.write

    def with_remark(request, reply):
        message = write(request, reply)
        return message | {"content": [{"type": "text", "text": '{"draft": 0}'}, *message["content"]]}

    monkeypatch.setattr(messages, "write", with_remark)
    serve(lambda request: Say('{"verdict": 1}'))
    assert ask() == {"verdict": 1}


def test_a_reply_in_a_code_fence_is_read(serve):
    serve(lambda request: Say('Here it is:\n```json\n{\n"verdict": "```"\n}\n```\nDone.'))
    assert ask() == {"verdict": "```"}


def test_the_first_request_states_the_schema_for_a_server_that_ignores_output_config(serve):
    model = serve(lambda request: Say('{"verdict": 1}'))
    ask()
    (request,) = model.requests
    assert json.dumps(request.body["output_config"]["format"]["schema"]) in request.body["system"]


def test_a_plain_key_needs_no_claude_code_for_the_judge(serve, tmp_path):
    serve(lambda request: Say('{"verdict": 1}'))
    assert ask(agent_path=tmp_path / "missing") == {"verdict": 1}


@pytest.mark.parametrize(
    ("given", "asked"),
    [
        ({}, "team-sonnet"),
        ({"judge_model": "sonnet"}, "team-sonnet"),
        ({"judge_model": "claude-sonnet-5-6"}, "claude-sonnet-5-6"),
    ],
)
def test_the_judge_follows_a_pinned_name_and_keeps_its_price(given, asked, serve, monkeypatch):
    model, spent = serve(lambda request: Say('{"verdict": 1}')), []
    monkeypatch.setenv("ANTHROPIC_DEFAULT_SONNET_MODEL", "team-sonnet")
    ask(spent.append, **given)
    assert model.requests[0].body["model"] == asked
    assert spent[0].cost_usd == pytest.approx(0.003)


@pytest.mark.parametrize(("status", "requests"), [(404, 1), (500, 5)])
def test_a_judge_that_never_answers_stops_the_run(status, requests, here, serve):
    model = serve(lambda request: Fail(status))
    make_skill(here, MANY)
    results = run(**ECHO, jobs=1, max_retries=1)
    assert len(model.requests) == requests
    assert any("--judge-model" in note for note in results.notes)


@pytest.mark.slow
def test_a_judge_that_cannot_be_reached_stops_the_run(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        with pytest.raises(FatalError, match="could not be reached"):
            ask()


def test_a_judge_that_has_answered_does_not_stop_the_run(here, serve):
    model = serve(lambda request: Fail(404) if len(model.requests) > 1 else play()(request))
    make_skill(here, MANY)
    run(**ECHO, jobs=1)
    assert len(model.requests) == len(MANY)


def test_a_spend_cap_stops_the_judge_at_once(here, serve):
    model = serve(lambda request: Fail(429, SPEND_CAP))
    make_skill(here, MANY)
    run(**ECHO, jobs=1)
    assert len(judge_requests(model)) == 1


@pytest.mark.parametrize(
    ("failure", "fix"), [(Fail(400, SPEND_CAP), "Raise the limit"), (Fail(400, RETENTION), "--model")]
)
def test_a_fault_of_the_account_stops_the_agents_once(failure, fix, here, serve):
    model = serve(lambda request: failure)
    make_skill(here, {"a": {"prompt": "First"}, "b": {"prompt": "Second"}})
    results = run(jobs=1)
    assert not any("Second" in request.said for request in model.requests)
    assert any(failure.message[:40] in note and fix in note for note in results.notes)


@pytest.mark.parametrize(
    ("detail", "kind"),
    [
        (f"API Error: Request rejected (429) · {SPEND_CAP}", FatalError),
        ("You've hit your 5-hour limit · resets 12:37pm (UTC)", FatalError),
        ("You've hit your weekly limit · resets Monday", FatalError),
        ("Server is temporarily limiting requests (not your usage limit)", RateLimitError),
        ("This request would exceed your rate limit of 50 requests per minute", RateLimitError),
    ],
)
def test_a_plans_limit_is_told_from_a_rate_limit(detail, kind):
    assert type(api_fault(429, detail, "the login")) is kind


@pytest.mark.parametrize(
    ("model", "kind", "tokens", "usd"),
    [
        ("claude-opus-5", "cache_read_input", 50_000, 0.025),
        ("claude-opus-5-6", "cache_read_input", 50_000, 0.01),
        ("sonnet", "cache_read_input", 50_000, 0.005),
        ("fable", "cache_read_input", 50_000, 0.01),
        ("haiku", "input", 100_000, 0.01),
        ("haiku", "input", 200_000, 0.1),
        ("eu.anthropic.claude-sonnet-4-5-20250929-v1:0", "input", 10_000, 0.03),
        ("claude-opus-5-20260724", "input", 10_000, 0.05),
        ("claude-opus-5-10", "input", 10_000, None),
        ("team-sonnet", "input", 10_000, None),
    ],
)
def test_list_prices(model, kind, tokens, usd):
    assert usage_at_list_price(model, {f"{kind}_tokens": tokens}).cost_usd == pytest.approx(usd)
