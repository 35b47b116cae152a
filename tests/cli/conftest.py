import pytest

from skill_eval import cli


@pytest.fixture
def call(here, capsys):
    """`call("show", code=2)` runs a command in this process, checks its exit code, and gives what it printed."""

    def call(*words, code=0):
        with pytest.raises(SystemExit) as stopped:
            cli.main(list(map(str, words)))
        printed = capsys.readouterr()
        assert stopped.value.code == code, printed
        return printed.out + printed.err

    return call
