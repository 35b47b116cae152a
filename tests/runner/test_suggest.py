"""`--suggest`."""

from skill_eval.testing import answer
from tests.support.runs import make_skill


def test_it_sees_the_agents_reply_prints_what_it_found_and_points_to_improve(here, cli, serve):
    suggestions = [
        {"text": "Tell it to greet.", "trials": ["a/with-skill/0"]},
        {"text": "This rests on nothing.", "trials": ["z/with-skill/0"]},
    ]
    model = serve(lambda request: answer(suggestions=suggestions))
    make_skill(here, {"a": {}})

    done = cli("run", "guide", "--suggest", "--agent", "command", "--agent-command", "echo farewell")

    assert '"agent_reply": "farewell' in model.requests[0].text
    assert "guide: Tell it to greet. (Seen in a/with-skill/0.)" in done.stdout
    assert "rests on nothing" not in done.stdout
    assert "skill-eval improve" in done.stdout
