"""A time-out is the agent's only if the API kept answering, and an API error counts wherever it happens."""

import json
import threading
import time

import pytest

from skill_eval.agents import AGENTS
from skill_eval.errors import FatalError, SilentApiError, TrialError
from skill_eval.testing import Fail, Say, Use, responses, server
from tests.agents.stage import Stage, replayed_cursor
from tests.support import bash, load_skill, play, skill_md

LIMIT_S = 2
FORKED = {".claude/skills/guide/SKILL.md": skill_md(frontmatter="context: fork\n")}
SUBAGENTS = {
    "foreground": Use("Agent", {"description": "d", "prompt": "Assist", "run_in_background": False}),
    "background": Use("Agent", {"description": "d", "prompt": "Assist", "run_in_background": True}),
    "forked skill": load_skill(),
    "forked command": None,
}

with_an_api = pytest.mark.parametrize("agent", ["claude-code", "codex"])
with_a_subagent = pytest.mark.parametrize("kind", SUBAGENTS)


@pytest.fixture
def silence():
    """A script, or a step of a reply, that stays silent until the test ends."""
    over = threading.Event()
    yield lambda request=None: over.wait(60) and Fail(400)
    over.set()


@pytest.fixture
def trickle(monkeypatch, silence):
    """`trickle(parts)` makes a reply that says TRICKLE come in that many parts, and then stall."""
    send = server._Handler._send
    item = {"type": "message", "role": "assistant", "content": []}
    openings = {
        "/v1/messages": [
            {
                "type": "message_start",
                "message": {"id": "m", "role": "assistant", "content": [], "usage": {}},
            },
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "x"}},
        ],
        "/v1/responses": [
            {"type": "response.output_item.added", "item": item},
            {"type": "response.output_text.delta", "delta": "x"},
        ],
    }

    def install(parts):
        def send_slowly(handler, status, kind, text, *rest):
            if "TRICKLE" not in text:
                return send(handler, status, kind, text, *rest)
            handler.send_response(200)
            handler.send_header("content-type", kind)
            handler.end_headers()
            handler.wfile.flush()
            *opening, part = openings[handler.path.partition("?")[0]]
            for event in [*opening, *[part] * parts] if parts else []:
                handler.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
                time.sleep(0.1)
            return silence()

        monkeypatch.setattr(server._Handler, "_send", send_slowly)

    return install


def attempt(agent, **config):
    return Stage(AGENTS[agent], **{"timeout": LIMIT_S, "allowed_tools": ("Bash", "Agent"), **config}).run()


def delegate(serve, kind, helper, **config):
    """The agent hands the work to a subagent, whose requests the script `helper` answers."""
    main = play(SUBAGENTS[kind], "done")
    serve(lambda request: (main if SUBAGENTS[kind] and "Help me" in request.prompt else helper)(request))
    return attempt("claude-code", files=FORKED, forced=kind == "forked command", **config)


@with_an_api
@pytest.mark.parametrize("limit_s", [0.01, 1])
def test_an_api_that_never_answers_is_an_error_however_short_the_timeout(serve, silence, agent, limit_s):
    serve(silence)
    with pytest.raises(SilentApiError, match=r"time ran out .* while the API was silent"):
        attempt(agent, timeout=limit_s)


@with_an_api
def test_an_api_that_falls_silent_after_some_work_is_an_error(serve, silence, agent):
    serve(lambda request: silence() if request.step else bash("sleep 1"))
    with pytest.raises(SilentApiError):
        attempt(agent, timeout=3)


@with_an_api
@pytest.mark.parametrize("parts", [0, 3])
def test_a_reply_that_stalls_is_an_error(serve, trickle, agent, parts):
    trickle(parts)
    serve(play("TRICKLE"))
    with pytest.raises(SilentApiError):
        attempt(agent)


@with_an_api
def test_a_reply_that_flows_past_the_deadline_is_the_agents_timeout(serve, trickle, agent):
    trickle(600)
    serve(play("TRICKLE"))
    assert attempt(agent).ending == "timeout"


@with_an_api
def test_an_agent_that_keeps_taking_turns_runs_out_of_its_own_time(serve, agent):
    serve(lambda request: time.sleep(0.7) or bash(f"echo {request.step}"))
    assert attempt(agent, timeout=3).ending == "timeout"


@pytest.mark.slow
def test_a_silent_api_is_an_error_for_cursor(tmp_path):
    with pytest.raises(SilentApiError):
        attempt("cursor", path=replayed_cursor(tmp_path, ["hang"]), timeout=0.5)


@with_a_subagent
def test_an_api_error_in_a_subagent_is_an_error(serve, kind):
    with pytest.raises(FatalError, match="Credit balance"):
        delegate(serve, kind, lambda request: Fail(400, "Your credit balance is too low."), timeout=60)


@with_a_subagent
def test_an_api_that_is_silent_to_a_subagent_is_an_error(serve, silence, kind):
    with pytest.raises(SilentApiError):
        delegate(serve, kind, silence)


@with_a_subagent
def test_time_in_a_subagents_tool_is_the_agents(serve, kind):
    assert delegate(serve, kind, play(bash("python3 -c 'import time; time.sleep(60)'"))).ending == "timeout"


def test_a_subagents_back_off_is_not_on_the_clock(serve):
    replies = iter([Fail(429, retry_after=3), Say("helped")])
    assert delegate(serve, "foreground", lambda request: next(replies)).ending == "completed"


def test_an_api_error_in_a_web_search_is_an_error(serve):
    main = play(Use("WebSearch", {"query": "maps"}), "done")
    serve(lambda request: main(request) if "Help me" in request.prompt else Fail(400, "no search today"))
    with pytest.raises(TrialError, match="no search today"):
        attempt("claude-code", timeout=60, allowed_tools=("WebSearch",))


def test_an_api_error_in_a_subagent_of_codex_is_an_error(serve, monkeypatch):
    call = responses._call

    def namespaced(kind, name, **fields):
        return call(kind, name, **fields) | ({"namespace": "multi_agent_v1"} if name == "spawn_agent" else {})

    monkeypatch.setattr(responses, "_call", namespaced)
    main = play(Use("spawn_agent", {"message": "Assist"}), bash("sleep 30"), "done")
    serve(lambda request: main(request) if "Help me" in request.prompt else Fail(400, "no help today"))
    with pytest.raises(TrialError, match="no help today"):
        attempt("codex", timeout=60, model="scripted")
