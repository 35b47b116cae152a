"""The small parts that the rest stands on."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_eval.agents import tool_rules
from skill_eval.agents.skill_use import is_about_skill, skills_read
from skill_eval.credentials.login import find_credentials
from skill_eval.errors import FatalError, MissingCredentialsError, RateLimitError, TransientError, TrialError
from skill_eval.models import fields as values
from skill_eval.models.transcript import ToolCall, Transcript, Usage
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner import cache
from skill_eval.runner.budget import Budget
from skill_eval.runner.reach import reached_outside
from skill_eval.system import environment, shell, throttle
from skill_eval.system.redaction import Redactor, in_environment, in_passed
from skill_eval.system.scratch import scratch_folder
from skill_eval.workspace.variables import redactor_for
from tests.support import write
from tests.support.runs import wait_until

KEY = "a" * 64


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


@given(st.text(alphabet="ab $()`'\"\\<>|&;#\n-E=", max_size=30))
def test_any_text_parses_into_commands_with_words(text):
    assert all(shell.parse(text).commands)


@pytest.mark.parametrize(
    ("text", "loads", "hidden"),
    [
        ("cd .claude/skills/guide && sed -n 1,80p SKILL.md", True, True),
        ("cat .claude/skills/guide/references/a.md", False, True),
        ("ls .claude/skills/guide/SKILL.md", False, True),
        ("python .claude/skills/guide/scripts/fix.py", False, False),
        ("cat .claude/skills/guide/SKILL.md notes.txt", True, False),
    ],
)
def test_reading_a_skill_is_told_apart_from_working_with_it(text, loads, hidden):
    assert (skills_read(command(text), ["guide"]) == ["guide"], is_about_skill(command(text))) == (
        loads,
        hidden,
    )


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


def test_values_as_people_type_them():
    assert {values.parse_share(text) for text in ("0.75", 75, "75%", " 75 %")} == {0.75}
    assert {values.parse_duration(text) for text in (90, "90", "1m30s", "1.5 min")} == {90}
    assert values.split_tool_rules("Read, Bash(a, b c:*) Edit") == ("Read", "Bash(a, b c:*)", "Edit")
    for parse, text in (
        (values.parse_share, "nan"),
        (values.parse_duration, "0"),
        (values.parse_points, "0.2"),
    ):
        with pytest.raises(ValueError, match="Write"):
            parse(text)


def test_one_unknown_cost_makes_the_total_unknown():
    assert Usage.total([Usage(cost_usd=1), None]).cost_usd == 1
    assert Usage.total([Usage(cost_usd=1), Usage(input_tokens=5)]) == Usage(input_tokens=5)


def test_unknown_tokens_and_none_spent_do_not_add_up_to_zero():
    assert Usage.total([Usage(), Usage.total([])]).tokens is None


def test_a_budget_serves_trials_in_the_order_that_they_came():
    budget, served = Budget(1, threading.Event()), []

    def trial(number):
        with budget.account():
            served.append(number)

    with ThreadPoolExecutor(8) as pool, budget.account():
        for number in range(8):
            pool.submit(trial, number)
            wait_until(lambda number=number: len(budget._waiting) > number)
    assert served == list(range(8))


def test_a_cache_entry_that_is_damaged_or_expired_is_a_miss(tmp_path):
    store, entry, file = cache.Cache(tmp_path), Usage(cost_usd=1), tmp_path / f"{KEY}.zip"
    store.put(KEY, entry, made_at=time.time() - cache.LIFETIME_S - 10)
    assert store.get(KEY, Usage) is None
    store.put(KEY, entry)
    whole = file.read_bytes()
    assert store.get(KEY, Usage) == entry
    for position in range(len(whole)):
        file.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        assert store.get(KEY, Usage) in (None, entry)
    file.write_bytes(whole[:50])
    assert store.get(KEY, Usage) is None


def test_the_cache_drops_its_oldest_entries_and_nothing_else(tmp_path):
    store = cache.Cache(write(tmp_path, {"mine.zip": "x" * 5000}))
    for age, letter in enumerate("abc"):
        store.put(letter * 64, Usage())
        os.utime(tmp_path / f"{letter * 64}.zip", (time.time() - age * 60,) * 2)
    store.prune(capacity_bytes=2 * (tmp_path / f"{KEY}.zip").stat().st_size)
    assert sorted(path.name[0] for path in tmp_path.iterdir()) == ["a", "b", "m"]


def test_writers_of_one_entry_never_show_a_reader_half_of_it(tmp_path):
    store = cache.Cache(tmp_path)

    def write_then_read(number):
        store.put(KEY, Usage(input_tokens=number), [os.urandom(20_000)])
        return store.get(KEY, Usage)

    with ThreadPoolExecutor(4) as pool:
        assert None not in list(pool.map(write_then_read, range(60)))


def test_concurrency_halves_once_for_a_burst_and_recovers():
    limiter = throttle.Throttle(8)
    for _ in range(5):
        limiter.slow_down(0)
    assert limiter.limit == 4
    for _ in range(4 + 5 + 6 + 7 + 20):
        with limiter.slot():
            pass
    assert limiter.limit == 8


@pytest.mark.parametrize(
    ("error", "waits"),
    [(TransientError("x"), [10, 20]), (RateLimitError("x", wait_s=7), [7, 7]), (TrialError("x"), [])],
)
def test_only_transient_faults_are_retried_after_the_stated_wait(error, waits):
    waited = []

    class Recording(threading.Event):
        def wait(self, timeout):
            waited.append(timeout)

    def work():
        raise error

    with pytest.raises(TrialError):
        throttle.Throttle(1, Recording()).retry(work, tries=3, delay_s=10)
    assert waited == waits


def test_secrets_are_known_by_name_and_ordinary_values_stay():
    environ = {
        "MY_TOKEN": "made-up-token",
        "REGION": "eu-west-1",
        "PWD": "some/folder",
        "DB": "pg://u:made-up-pw@h",
    }
    redactor = Redactor(in_environment(environ) | in_passed([environ["REGION"]]))
    assert redactor.text(" ".join(environ.values())) == "[redacted] eu-west-1 some/folder pg://u:[redacted]@h"
    assert redactor.data(b"<made-up-token>") == b"<[redacted]***>"


@pytest.mark.parametrize(
    ("name", "value", "passed", "shown"),
    [
        ("CONN", "s3cr3t-value", True, "[redacted]"),
        ("HEADER", "Bearer abcDEF123456", True, "Bearer [redacted]"),
        ("HOOK", "https://hooks.example.com/T0/B0", True, "[redacted]"),
        ("API", "https://api.example.com:8443", True, None),
        ("ZONE", "us-central1-a", True, None),
        ("GREETING", "Welcome everybody", True, None),
        ("DATA", os.__file__, True, None),
        ("POSTGRES_PASSWORD", "postgres", False, None),
        ("POSTGRES_PASSWORD", "postgres", True, "[redacted]"),
        ("OTHER_TOKEN", "made-up-token", False, "[redacted]"),
    ],
)
def test_a_passed_value_is_masked_under_any_name_unless_it_reads_as_prose(name, value, passed, shown):
    config = TrialConfig(prompt="", passed_env=(name,) if passed else ())
    assert redactor_for([config], {name: value}).text(value) == (shown or value)


def test_a_rate_limit_that_lasts_for_minutes_stops_the_run(monkeypatch):
    limiter, now = throttle.Throttle(1), [0]
    monkeypatch.setattr(throttle, "awake_s", lambda: now[0])

    def refused():
        now[0] += 60
        raise RateLimitError("x")

    def meet(error):
        with pytest.raises(error):
            limiter.retry(refused, tries=1, delay_s=0)

    for _ in range(2):
        limiter.retry(lambda: None, tries=1, delay_s=0)
        for _ in range(4):
            meet(RateLimitError)
    meet(FatalError)


def test_toolchains_in_the_user_s_home_stay_reachable(tmp_path):
    env = environment.general(
        {"HOME": str(write(tmp_path, {".pyenv/version": "3"})), "PATH": "/bin", "OTHER": "x"}
    )
    assert env["PYENV_ROOT"] == str(tmp_path / ".pyenv")
    assert env.keys() == {"PATH", "PYENV_ROOT", "PYTHONUSERBASE", "TERM"}


@pytest.mark.parametrize(
    "environ",
    [
        {
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "AWS_REGION": "r",
            "AWS_ACCESS_KEY_ID": "made-up",
            "ANTHROPIC_MODEL": "m",
        },
        {"CLAUDE_CODE_USE_VERTEX": "1", "CLOUD_ML_REGION": "r", "ANTHROPIC_VERTEX_PROJECT_ID": "p"},
        {
            "CLAUDE_CODE_USE_FOUNDRY": "1",
            "ANTHROPIC_FOUNDRY_RESOURCE": "r",
            "ANTHROPIC_FOUNDRY_API_KEY": "made-up",
        },
        {"CLAUDE_CODE_OAUTH_TOKEN": "made-up"},
    ],
)
def test_each_way_of_paying_gets_its_own_variables_and_no_other(environ):
    assert find_credentials({**environ, "GH_TOKEN": "x", "ANTHROPIC_API_KEY": ""}).env == environ


def test_an_expired_login_says_so(tmp_path):
    write(tmp_path, {".claude/.credentials.json": '{"claudeAiOauth": {"accessToken": "x", "expiresAt": 1}}'})
    with pytest.raises(MissingCredentialsError, match="expired"):
        find_credentials({"HOME": str(tmp_path)})


def test_the_folder_of_a_killed_run_is_removed_and_that_of_a_live_one_is_not():
    with scratch_folder() as live, scratch_folder() as killed:
        owner = killed / "owner"
        owner.write_text(owner.read_text().replace(f"\n{os.getpid()}", "\n99999999"))
        with scratch_folder():
            assert (live.exists(), killed.exists()) == (True, False)
