"""What chat completions servers can answer, in their own words, and what becomes of it."""

import json
import os
import socket

import pytest

from skill_eval.errors import FatalError, InputError, MissingCredentialsError, TrialError
from skill_eval.judge import client
from skill_eval.judge.request import AttachmentRefusedError, Reply, StructuredRequest
from skill_eval.models.transcript import Usage
from skill_eval.settings import Settings
from skill_eval.testing import Fail, Say, chat_completions
from skill_eval.testing.server import OPENAI_KEY

GOOD = '{"entries": [{"id": "a", "why": "}"}, {"id": "b", "why": "</think>"}]}'
REPEATS = GOOD.replace('"b"', '"a"')
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "BBBB"}}


class Entry(Reply):
    id: str
    why: str


class Entries(Reply):
    entries: list[Entry]


def read_ids(reply):
    ids = [entry.id for entry in reply.entries]
    if ids != ["a", "b"]:
        raise ValueError("wrong ids")
    return ids


def connect(model="local", **given):
    settings = Settings(judge_provider="openai", judge_model=model, retry_delay=0, **given)
    return client.connect(os.environ, settings)


def ask(*blocks, text="?", model="local", judge=None, spend=lambda usage: None):
    content = [{"type": "text", "text": text}, *blocks]
    request = StructuredRequest(model, "Judge.", content, Entries, read_ids, ids=["a", "b"])
    return (judge or connect(model)).ask(request, spend)


@pytest.fixture
def reply_with(serve, monkeypatch):
    """Serves a good completion with these fields replaced."""

    def start(**fields):
        write = chat_completions.write
        monkeypatch.setattr(chat_completions, "write", lambda *given: write(*given) | fields)
        return serve(lambda request: Say(GOOD))

    return start


def test_the_request_bounds_the_reply_and_states_its_shape(serve):
    model = serve(lambda request: Say(GOOD))
    assert ask() == ["a", "b"]
    (request,) = model.requests
    system, user = request.body["messages"]
    entries = request.schema["properties"]["entries"]
    assert request.headers["authorization"] == f"Bearer {OPENAI_KEY}" and "x-api-key" not in request.headers
    assert '"required": ["id", "why"]' in system["content"] and user == {"role": "user", "content": "?"}
    assert (entries["minItems"], entries["maxItems"]) == (2, 2)
    assert entries["items"]["properties"] == {
        "id": {"type": "string", "enum": ["a", "b"]},
        "why": {"type": "string", "maxLength": 600},
    }


def test_a_server_of_ones_own_needs_no_key_and_no_proxy(serve, monkeypatch):
    model = serve(lambda request: Say(GOOD))
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_BASE_URL", f" {model.url}/v1/chat/completions/\n")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{closed.getsockname()[1]}")
        ask()
    assert "authorization" not in model.requests[0].headers


@pytest.mark.parametrize(
    ("environ", "error", "message"),
    [
        ({}, MissingCredentialsError, "Set OPENAI_API_KEY"),
        ({"OPENAI_BASE_URL": "localhost:11434"}, InputError, "not an address"),
        ({"OPENAI_BASE_URL": "http://localhost:port/v1"}, InputError, "not an address"),
        ({"OPENAI_API_KEY": "sk-made\nup"}, InputError, "Copy the key again"),
    ],
)
def test_an_unusable_environment_is_refused_with_no_request(environ, error, message):
    with pytest.raises(error, match=message):
        client.check_credentials(environ, Settings(judge_provider="openai"))


@pytest.mark.parametrize(
    "text",
    [
        f"```json\n{GOOD}\n```",
        f"Here is {{my}} answer: {GOOD} I hope it helps.",
        f"<think>Perhaps {REPEATS}</think>\n{GOOD}",
        f"Perhaps {REPEATS}\n</think>\n```\n{GOOD}```",
    ],
)
def test_the_answer_is_found_among_reasoning_and_remarks(text, serve):
    model = serve(lambda request: Say(text))
    assert (ask(), len(model.requests)) == (["a", "b"], 1)


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        (Say(GOOD, "max_tokens"), "cut off", 3),
        (Say(GOOD, "refusal"), "refused", 1),
        (Say(GOOD, "abort"), "discarded", 3),
        (Say(f"<think>{GOOD}</think> I cannot tell."), "not a JSON object", 3),
        (Say(f"<think>{REPEATS.replace('</think>', '')}"), "not a JSON object", 3),
        (Say(""), "not a JSON object", 3),
        (Fail(400, "request (18031 tokens) exceeds the available context size"), "longer context", 1),
        (Fail(503, "Loading model"), "Loading model", 3),
    ],
)
def test_a_spoiled_reply_is_an_error_of_its_trial_alone(reply, message, requests, serve):
    model = serve(lambda request: reply)
    with pytest.raises(TrialError, match=message) as raised:
        ask()
    assert len(model.requests) == requests and not isinstance(raised.value, FatalError)


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Fail(401, f"Incorrect API key provided: {OPENAI_KEY}"), r"\[redacted\]. Check OPENAI_API_KEY"),
        (Fail(429, "You exceeded your current quota"), "Add credit"),
        (Fail(404, "model 'local' not found"), "Check the model's name"),
        (Fail(400, "local is not a valid model ID"), "Check the model's name"),
    ],
)
def test_what_every_trial_would_meet_stops_the_run(failure, message, serve):
    model = serve(lambda request: failure)
    with pytest.raises(FatalError, match=message):
        ask(IMAGE)
    assert len(model.requests) == 1


@pytest.mark.slow
def test_a_server_that_is_not_running_stops_the_run(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(FatalError, match="could not be reached"):
            ask()


@pytest.mark.parametrize(
    ("fields", "message"),
    [({"error": {"code": 402, "message": "No funds"}}, "Add credit"), ({"choices": None}, "not a chat")],
)
def test_a_fault_that_comes_with_status_200_is_a_fault(fields, message, reply_with):
    reply_with(**fields)
    with pytest.raises(TrialError, match=message):
        ask()


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("max_tokens", "Unsupported parameter: 'max_tokens' is not supported with this model."),
        (
            "max_tokens",
            "Maximum context length is 6048 tokens (568 in the messages, 8192 in the completion).",
        ),
        ("maxLength", "Invalid schema for response_format 'reply': 'maxLength' is not permitted."),
        ("response_format", "This response_format type is unavailable now"),
    ],
)
def test_what_a_server_refuses_is_left_out_from_then_on(word, message, serve):
    model = serve(lambda request: Fail(400, message) if word in json.dumps(request.body) else Say(GOOD))
    judge = connect(max_retries=1)
    ask(judge=judge)
    model.requests.clear()
    assert (ask(judge=judge), len(model.requests)) == (["a", "b"], 1)


def test_a_model_that_repeats_an_id_is_held_to_their_order(serve):
    model = serve(lambda request: Say(GOOD if "prefixItems" in json.dumps(request.schema) else REPEATS))
    assert ask(judge=connect(max_retries=1)) == ["a", "b"]
    places = model.requests[-1].schema["properties"]["entries"]["prefixItems"]
    assert [place["properties"]["id"]["enum"] for place in places] == [["a"], ["b"]]


def test_a_server_that_cannot_hold_the_order_is_asked_as_before(serve):
    replies = iter([Say(REPEATS), Fail(400, "Invalid schema: array schema missing items"), Say(GOOD)])
    model = serve(lambda request: next(replies))
    assert ask() == ["a", "b"] and model.requests[2].body == model.requests[0].body


def test_images_and_pdfs_are_sent_in_their_places(serve):
    model = serve(lambda request: Say(GOOD))
    ask(IMAGE, PDF)
    _, image, pdf = model.requests[0].body["messages"][1]["content"]
    assert image["image_url"]["url"] == "data:image/png;base64,AAAA"
    assert pdf["file"]["file_data"] == "data:application/pdf;base64,BBBB"


@pytest.mark.parametrize(
    ("blocks", "failure", "kind"),
    [
        ([IMAGE], Fail(500, "image input is not supported - hint: provide the mmproj"), "image"),
        ([IMAGE], Fail(404, "No endpoints found that support image input"), "image"),
        ([IMAGE, PDF], Fail(400, "invalid message format"), "document"),
    ],
)
def test_a_refused_attachment_is_told_from_an_outage(blocks, failure, kind, serve):
    model = serve(lambda request: failure)
    with pytest.raises(AttachmentRefusedError) as raised:
        ask(*blocks)
    assert (raised.value.kind, len(model.requests)) == (kind, 1)


@pytest.mark.parametrize(
    ("words", "tokens_read", "was_cut"), [(9000, 3000, True), (3500, 4096, True), (3500, 4500, False)]
)
def test_a_prompt_that_the_server_cut_in_silence_gives_no_verdict(words, tokens_read, was_cut, reply_with):
    reply_with(usage={"prompt_tokens": tokens_read})
    if was_cut:
        with pytest.raises(TrialError, match="cut part of it"):
            ask(text="words " * words)
    else:
        assert ask(text="words " * words) == ["a", "b"]


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (None, Usage()),
        ({"prompt_tokens": 0, "completion_tokens": 0}, Usage(input_tokens=0, output_tokens=0)),
        (
            {"prompt_tokens": 90, "prompt_tokens_details": {"cached_tokens": 30}, "cost": 0.25},
            Usage(input_tokens=60, cache_read_tokens=30, cost_usd=0.25),
        ),
        ({"prompt_tokens": 90}, Usage(input_tokens=90)),
    ],
)
def test_a_cost_is_known_only_if_the_server_reports_it(usage, expected, reply_with):
    reply_with(usage=usage)
    spent = []
    ask(model="anthropic/claude-sonnet-5", spend=spent.append)
    assert spent == [expected]
