import time

import pytest

from skill_eval.github.api import Api, ApiError
from skill_eval.github.comment import Comment, explain, marker
from skill_eval.github.event import Event
from tests.support import write
from tests.support.github import REFUSAL, TOKEN, MockGitHub

MARKER = "<!-- skill-eval: guide -->"


@pytest.fixture
def waits():
    return []


@pytest.fixture
def publish(github, waits):
    def run(render=lambda limit: "new", token=TOKEN, **options):
        event = Event(repository="o/r", api_url=github.url, graphql_url=f"{github.url}/graphql")
        Comment(Api(event, token, waits.append), 7, "guide").publish(render, **options)

    return run


def bodies(github):
    return [comment["body"] for comment in github.comments]


def answer_once(github, method, reply):
    replies = [reply]
    github.intercept = lambda call: replies.pop() if replies and call.method == method else None


def test_the_second_run_edits_the_first_runs_comment(github, publish):
    publish(lambda limit: "first")
    publish(lambda limit: "second")
    assert bodies(github) == [f"{MARKER}\nsecond"]


def test_the_comment_is_found_on_a_later_page(github, publish):
    for _ in range(250):
        github.add_comment("chat", "someone")
    github.add_comment(f"{MARKER}\nold")
    publish()
    assert bodies(github)[250:] == [f"{MARKER}\nnew"]


@pytest.mark.parametrize("login", ["github-actions[bot]", "evals-app[bot]", "a-person"])
def test_only_the_tokens_own_marked_comment_is_edited(github, publish, login):
    github.login = login
    for other in {"github-actions[bot]", "other-app[bot]", "impostor"} - {login}:
        github.add_comment(f"{MARKER}\nforged", other)
    github.add_comment(f"> {MARKER}\nquoted", login)
    github.add_comment("<!-- skill-eval: guide-two -->\nanother skill", login)
    github.comments.append({"id": len(github.comments) + 1, "body": None, "user": None})
    others = bodies(github)
    github.add_comment(f"{MARKER}\nold", login)
    publish()
    assert bodies(github) == [*others, f"{MARKER}\nnew"]


def test_the_job_token_is_assumed_when_no_call_names_the_identity(github, publish):
    github.add_comment(f"{MARKER}\nold")
    github.intercept = lambda call: REFUSAL if call.path == "/graphql" else None
    publish()
    assert bodies(github) == [f"{MARKER}\nnew"]


def test_only_update_makes_no_comment(github, publish):
    publish(only_update=True)
    assert github.writes == []


@pytest.mark.parametrize(
    ("status", "message", "headers", "wait"),
    [
        (403, "slow down", {"retry-after": 7}, 7),
        (429, "slow down", {"retry-after": 3}, 3),
        (403, "You have exceeded a secondary rate limit", {}, 60),
        (429, "slow down", {"retry-after": "soon"}, 60),
    ],
)
def test_a_rate_limit_is_waited_out(github, publish, waits, status, message, headers, wait):
    answer_once(github, "POST", (status, {"message": message}, headers))
    publish()
    assert (waits, len(github.comments)) == ([wait], 1)


def test_a_spent_quota_is_waited_out_until_it_resets(github, publish, waits):
    headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 100}
    answer_once(github, "GET", (403, {}, headers))
    publish()
    assert 50 < waits[0] <= 101


@pytest.mark.parametrize(("retry_after", "expected_waits"), [(3600, []), (1, [1, 1, 1])])
def test_a_lasting_rate_limit_is_given_up_and_blames_no_permission(
    github, publish, waits, retry_after, expected_waits
):
    github.intercept = lambda call: (403, {"message": "rate limit"}, {"retry-after": retry_after})
    with pytest.raises(ApiError) as caught:
        publish()
    assert waits == expected_waits
    assert "permission" not in explain(caught.value)


def test_a_post_that_broke_after_taking_effect_is_not_doubled(github, publish):
    def break_after_creating(call):
        if call.method == "POST" and not github.comments:
            github.answer(call)
            return 502, {"message": "Server Error"}, {}
        return None

    github.intercept = break_after_creating
    publish()
    assert bodies(github) == [f"{MARKER}\nnew"]


def test_a_comment_deleted_meanwhile_is_made_again(github, publish):
    github.add_comment(f"{MARKER}\nold")
    github.intercept = lambda call: (
        (github.comments.clear(), (404, {}, {}))[1] if call.method == "PATCH" else None
    )
    publish()
    assert bodies(github) == [f"{MARKER}\nnew"]


def test_a_body_that_github_always_refuses_ends_in_an_error(github, publish):
    github.intercept = lambda call: (422, {"message": "locked"}, {}) if call.method == "POST" else None
    with pytest.raises(ApiError, match="422: locked"):
        publish(lambda limit: "x" * limit)
    assert len(github.writes) < 10


def test_the_token_goes_to_no_other_address(github, publish):
    with MockGitHub() as elsewhere:
        github.intercept = lambda call: (200, [], {"Link": f'<{elsewhere.url}/page>; rel="next"'})
        with pytest.raises(ApiError, match="not at GITHUB_API_URL"):
            publish()
        assert elsewhere.calls == []


def test_a_netrc_does_not_replace_the_token(github, publish, tmp_path, monkeypatch):
    write(tmp_path, {"netrc": "default login someone password made-up\n"})
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    publish()
    assert len(github.comments) == 1


def test_a_malformed_token_is_not_quoted(publish):
    with pytest.raises(ApiError) as caught:
        publish(token="made-up\nsecret")
    assert "secret" not in explain(caught.value)


def test_a_name_cannot_close_the_marker():
    assert marker("a --> <b>").count(">") == 1


def test_a_refused_comment_that_cannot_shrink_is_given_up(github, publish):
    github.intercept = lambda call: (422, {"message": "locked"}, {}) if call.method == "POST" else None
    with pytest.raises(ApiError, match="422: locked"):
        publish(lambda limit: "x" * 5000)
    assert len(github.writes) < 10
