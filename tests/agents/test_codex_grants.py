import pytest

from skill_eval.agents.codex.calls import normalise
from skill_eval.agents.grants import Grants
from skill_eval.agents.tool_rules import describe
from skill_eval.models.trial_config import TrialConfig
from tests.support import write

SKILL = ".agents/skills/guide/SKILL.md"


def patch(*lines):
    return "\n".join(["apply_patch <<'EOF'", "*** Begin Patch", *lines, "*** End Patch", "EOF"])


@pytest.fixture
def runs(tmp_path):
    workspace = write(tmp_path, {"outside.txt": "x", "workspace/notes.txt": "x"}) / "workspace"
    (workspace / "link").symlink_to(tmp_path)

    def decide(command, allow="", deny="", mode=None):
        rules = {"allowed_tools": filter(None, allow.split(",")), "disallowed_tools": filter(None, [deny])}
        grants = Grants(
            TrialConfig(prompt="", permission_mode=mode, **rules), workspace, reads_with_shell=True
        )
        return not any(
            grants.decide(call).refused for call in normalise("Bash", {"command": command}, workspace)
        )

    return decide


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("ls -la && cat notes.txt | head -n 5", {}),
        ("grep -r '/api/v1' . 2>/dev/null", {}),
        ("git status --short", {}),
        ("echo $HOME", {}),
        ("cat ../outside.txt", {"allow": "Read"}),
        ("kubectl get pods | wc -l", {"allow": "Bash(kubectl get:*)"}),
        ("kubectl get pods > pods.txt", {"allow": "Bash(kubectl get:*),Edit(./**)"}),
        ("make > ../log", {"allow": "Bash"}),
        ("mkdir -p a && touch a/b", {"mode": "acceptEdits"}),
        ("make", {"mode": "bypassPermissions"}),
        (patch("*** Add File: src/a", "+x"), {"allow": "Edit(src/**)"}),
        (patch("*** Update File: notes.txt", "@@", "-x", "+y"), {"allow": "Write"}),
        (f"sed -n '1,200p' {SKILL}", {"deny": "Bash"}),
        (f"cat {SKILL}", {"deny": "Read"}),
        ("cat notes.txt", {"deny": "Bash"}),
    ],
)
def test_allowed(runs, command, rules):
    assert runs(command, **rules)


@pytest.mark.parametrize(
    ("command", "rules"),
    [
        ("make", {}),
        ("git push", {}),
        ("git diff --output=a", {}),
        ("sed -i s/x/y/ notes.txt", {}),
        ("find . -delete", {}),
        ("echo x > notes.txt", {}),
        ("echo $(make)", {}),
        ("echo 'unclosed", {}),
        ("cat ../outside.txt", {}),
        ("cat link/outside.txt", {}),
        ("cat $HOME/a ~/b", {}),
        ("cat ../outside.txt", {"allow": "Read(./**)"}),
        ("kubectl get pods; kubectl delete pod a", {"allow": "Bash(kubectl get:*)"}),
        ("kubectl get pods > pods.txt", {"allow": "Bash(kubectl get:*)"}),
        ("touch ../a", {"mode": "acceptEdits"}),
        ("make", {"allow": "Bash", "mode": "plan"}),
        ("sudo rm -rf a", {"mode": "bypassPermissions", "deny": "Bash(rm:*)"}),
        ("ls", {"deny": "Bash"}),
        ("cd . && head -n 1 notes.txt", {"deny": "Read(notes.txt)"}),
        (f"cat {SKILL} secrets", {"deny": "Read(secrets)"}),
        ("echo x > notes.txt", {"allow": "Bash", "deny": "Edit(*.txt)"}),
        (patch("*** Add File: a", "+x"), {"allow": "Bash"}),
        (patch("*** Add File: ../a", "+x"), {"mode": "acceptEdits"}),
        (patch("*** Add File: ../a", "+x"), {"allow": "Edit(./**)"}),
        (patch("*** Add File: src/a", "+x", "*** Delete File: notes.txt"), {"allow": "Edit(src/**)"}),
        (patch("*** Update File: src/a", "*** Move to: b", "@@", "+x"), {"allow": "Edit(src/**)"}),
        (patch("*** Add File: a", "+x") + "\nmake", {"mode": "acceptEdits"}),
    ],
)
def test_refused(runs, command, rules):
    assert not runs(command, **rules)


def test_one_patch_is_one_call_for_each_file(tmp_path):
    command = "cd src && " + patch(
        "*** Add File: a", "+x", f"*** Update File: {tmp_path}/b", "@@", " k", "-o", "+n"
    )
    added, updated = normalise("Bash", {"command": command}, tmp_path)
    assert (describe(added), added.input["content"]) == ("Write(src/a)", "x\n")
    assert updated.input == {"file_path": "b", "old_string": "k\no\n", "new_string": "k\nn\n"}
