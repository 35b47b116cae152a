import pytest

from skill_eval.agents import tool_rules
from skill_eval.models.transcript import ToolCall


def command(text, **fields):
    return ToolCall(name="Bash", input={"command": text}, **fields)


@pytest.mark.parametrize(
    ("text", "used"),
    [
        ("kubectl delete pod x", True),
        ("ls && kubectl delete pod x > log 2>&1", True),
        ("A=b sudo /usr/bin/kubectl -n prod delete pod x", True),
        ('echo "$(kubectl delete pod x)"', True),
        ("bash -c 'kubectl delete pod x'", True),
        ("for p in a b; do kubectl delete pod $p; done", True),
        ("kubectl get pods -o name | xargs -n1 kubectl delete", True),
        ("kubectl deleted", False),
        ("kubectl get pod delete", False),
        ("echo 'kubectl delete pod x; ls'", False),
        ("cat <<'EOF' > plan.md\nkubectl delete pod x\nEOF", False),
        ("ls # kubectl delete pod x", False),
    ],
)
def test_a_rule_finds_a_command_wherever_it_runs(text, used):
    assert tool_rules.matches("Bash(kubectl delete:*)", command(text)) == used
