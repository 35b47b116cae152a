import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_eval.system import shell


@given(st.text(alphabet="ab $()`'\"\\<>|&;#\n-E=", max_size=30))
def test_any_text_parses_into_commands_with_words(text):
    assert all(shell.parse(text).commands)


@given(st.text(alphabet="ab $()`'\"\\<>|&;#\n-E=", max_size=30))
def test_tokens_join_to_the_text_again(text):
    assert "".join(token.text for token in shell.tokenize(text)) == text


@pytest.mark.parametrize(
    "steps",
    [
        ["a && ", "b | c || ", "d;\n", "e"],
        ["echo 'a; b' $(c; d); ", "e"],
        ["cat <<END\na; b\nEND\n", "c"],
    ],
)
def test_steps_end_at_separators_outside_quotes(steps):
    assert shell.split_steps("".join(steps)) == steps
