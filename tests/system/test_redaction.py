"""No long fragment of a known secret survives masking, however it is cut or spelled."""

import base64
import gzip
import html
import json
import zipfile
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_eval.system.fragments import SHORTEST_FRAGMENT
from skill_eval.system.redaction import MASK, Redactor, in_environment, in_passed
from tests.support import play, write
from tests.support.runs import judge_requests, make_skill

TOKEN = "ghs_Zk81NotReal5Vb7Qx2Lm9Tc4Hy6Pd3Wf0Rj"
PASSWORD = 'p&ss/w"rd 9+Z'
REDACTOR = Redactor([TOKEN, PASSWORD])


@given(st.integers(0, len(TOKEN)), st.integers(0, len(TOKEN)), st.integers(0, 9000), st.sampled_from(" é🙂"))
def test_a_long_fragment_is_masked_wherever_it_was_cut(one, other, place, filler):
    fragment = TOKEN[min(one, other) : max(one, other)]
    expected = MASK if len(fragment) >= SHORTEST_FRAGMENT else fragment
    assert REDACTOR.text(f"{filler * place}{fragment}!") == f"{filler * place}{expected}!"


def test_a_fragment_is_masked_across_the_edge_of_a_chunk():
    for place in range(4080, 4100):
        assert REDACTOR.text(" " * place + TOKEN[8:20]).strip() == MASK


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("secret", [TOKEN, "contraseña-日本-77"])
def test_a_file_stays_valid_in_its_encoding(encoding, secret):
    masked = Redactor([secret]).data(f"key: {secret}!".encode(encoding))
    assert masked.decode(encoding).startswith(f"key: {MASK}*")


def test_wide_output_that_was_read_as_utf8_is_masked():
    assert REDACTOR.text(TOKEN.encode("utf-16-le").decode()) == f"{MASK}\0"


@pytest.mark.parametrize("before", ["", "a", "ab", "user:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("secret", [TOKEN, PASSWORD])
def test_base64_is_masked_at_any_alignment(before, encode, secret):
    head, _, tail = REDACTOR.text(encode(f"{before}{secret}".encode()).decode()).partition(MASK)
    assert len(head + tail.rstrip("=")) <= len(before) * 4 // 3 + 2


@pytest.mark.parametrize(
    "spelling",
    [quote(PASSWORD, safe=""), html.escape(PASSWORD), json.dumps(PASSWORD)[1:-1], PASSWORD.encode().hex()],
)
def test_an_escaped_spelling_is_masked(spelling):
    assert REDACTOR.text(f"<{spelling}>") == f"<{MASK}>"


@pytest.mark.parametrize(
    ("secret", "public"),
    [
        ("sk-ant-api03-Zk81NotReal5Vb7Qx2Lm9", "Keys start with sk-ant-api03-..."),
        ("github_pat_11Zk81NotReal5Vb7Qx2Lm9", "Use a github_pat_11 token"),
        ("https://hooks.example.com/services/Zk81NotReal5", "POST to https://hooks.example.com/services/ID"),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0.Zk81NotReal5", "The header is eyJhbGciOiJIUzI1NiJ9."),
        ("my-production-database-password", "Back up the production-database first"),
        ("Zk81NotReal0000000000000000", "id 00000000000000000000"),
    ],
)
def test_public_text_that_a_secret_shares_is_left_alone(secret, public):
    assert Redactor([secret]).text(f"{public} {secret}") == f"{public} {MASK}"


def test_most_of_a_passphrase_is_masked():
    assert Redactor(["correct-horse-battery-staple"]).text("correct-horse-battery-st") == MASK


def test_a_secret_can_be_added_later():
    redactor = Redactor([TOKEN])
    redactor.add([PASSWORD])
    assert redactor.text(f"{TOKEN} {PASSWORD}") == f"{MASK} {MASK}"


def test_no_fragment_reaches_a_report_the_cache_or_the_judge(here, serve, cli):
    model = serve(play())
    script = """#!/bin/sh
        echo "oops $(echo $MY_TOKEN | cut -c 1-30) $(printf user:$MY_TOKEN | base64)"
        echo $MY_TOKEN | gzip > packed.gz
        echo $MY_TOKEN | iconv -t utf-16 > wide.txt
        touch "named-$MY_TOKEN"
    """
    write(here, {"agent": script})
    checks = [{"output_not_contains": "oops"}, {"command": "echo $MY_TOKEN | cut -c 9- >&2; false"}]
    make_skill(here, {"a": {"checks": checks, "criteria": ["Says oops"]}})
    agent = ["--agent=command", f"--agent-command={here / 'agent'}", "--cache-dir=cache"]
    done = cli("guide", *agent, "--pass-env=MY_TOKEN", env={"MY_TOKEN": TOKEN})

    seen = [(done.stdout + done.stderr + judge_requests(model)[0].text).encode()]
    for path in here.rglob("*"):
        if path.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                seen += map(archive.read, archive.namelist())
        elif path.is_file():
            seen += [path.name.encode(), path.read_bytes()]
    unpacked = [gzip.decompress(each) if each.startswith(b"\x1f\x8b") else each for each in seen]
    everything = b"".join(unpacked).replace(b"\0", b"").decode("utf-8", "replace")
    assert f"named-{MASK}" in everything
    assert TOKEN[10:22] not in everything
    assert base64.b64encode(f"user:{TOKEN}".encode()).decode()[20:32] not in everything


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
