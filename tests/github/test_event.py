import pytest

from skill_eval.github.event import Event
from tests.support.github import pull_request

PUSH = {"before": "a" * 40, "repository": {"default_branch": "main"}}


@pytest.mark.parametrize(
    ("payload", "env", "whose"),
    [
        (pull_request(), {}, None),
        (pull_request("O/R"), {}, None),
        (pull_request("visitor/r"), {}, "a fork"),
        (pull_request("visitor/r"), {"GITHUB_EVENT_NAME": "pull_request_target"}, None),
        (pull_request(), {"GITHUB_ACTOR": "dependabot[bot]"}, "Dependabot"),
        ({"pull_request": {"head": {"repo": {"full_name": "o/r", "fork": True}}}}, {}, None),
        (PUSH, {"GITHUB_EVENT_NAME": "push"}, None),
    ],
)
def test_who_gets_no_secrets(step_environ, payload, env, whose):
    assert Event.read(step_environ(payload, env)).without_secrets == whose


@pytest.mark.parametrize(
    ("payload", "ref", "number"),
    [
        (pull_request(), "refs/heads/main", 7),
        ({}, "refs/pull/9/merge", 9),
        ({"issue": {"number": 3, "pull_request": {"url": "x"}}}, "", 3),
        ({"issue": {"number": 3}}, "", None),
        ([], "refs/heads/main", None),
    ],
)
def test_the_pull_requests_number(step_environ, payload, ref, number):
    assert Event.read(step_environ(payload, {"GITHUB_REF": ref})).pull_number == number


@pytest.mark.parametrize(
    ("payload", "ref", "base"),
    [
        (pull_request(base_sha="b" * 40), "refs/pull/7/merge", "b" * 40),
        ({"merge_group": {"base_sha": "c" * 40}}, "refs/heads/queue", "c" * 40),
        (PUSH, "refs/heads/main", "a" * 40),
        (PUSH, "refs/heads/topic", "main"),
        (PUSH | {"before": "0" * 40}, "refs/heads/main", "main"),
    ],
)
def test_each_events_base(step_environ, payload, ref, base):
    assert Event.read(step_environ(payload, {"GITHUB_REF": ref})).base == base


def test_no_variables_make_an_event_with_no_pull_request():
    event = Event.read({})
    assert (event.pull_number, event.artifacts_url) == (None, None)
