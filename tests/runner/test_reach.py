import pytest

from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.cache import reached_outside


def command(text, **fields):
    return ToolCall(name="Bash", input={"command": text}, **fields)


@pytest.mark.parametrize(
    ("call", "outside"),
    [
        (command("python fix.py 2>/dev/null"), False),
        (command("gh api /repos/a/b"), False),
        (command("curl example.com"), True),
        (command("curl example.com", refused=True), False),
        (command("cat /etc/hosts"), True),
        (command("echo x > /tmp/x"), True),
        (ToolCall(name="WebFetch"), True),
        (ToolCall(name="Read", input={"file_path": "/srv/data.csv"}), True),
    ],
)
def test_what_counts_as_reaching_outside(call, outside):
    assert reached_outside(Transcript(events=(call,)), TrialConfig(prompt="p", mocks={"gh": ()})) == outside
