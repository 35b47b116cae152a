from skill_eval.system import environment
from tests.support import write


def test_toolchains_in_the_user_s_home_stay_reachable(tmp_path):
    env = environment.general(
        {"HOME": str(write(tmp_path, {".pyenv/version": "3"})), "PATH": "/bin", "OTHER": "x"}
    )
    assert env["PYENV_ROOT"] == str(tmp_path / ".pyenv")
    assert env.keys() == {"PATH", "PYENV_ROOT", "PYTHONUSERBASE", "TERM"}
