import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from skill_eval.models.transcript import ToolCall, Transcript, Usage
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner import cache
from tests.support import write

KEY = "a" * 64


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
    assert (
        cache.reached_outside(Transcript(events=(call,)), TrialConfig(prompt="p", mocks={"gh": ()}))
        == outside
    )
