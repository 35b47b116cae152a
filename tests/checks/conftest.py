import os

import pytest

from skill_eval.checks.grading import run_checks
from skill_eval.system.trial_environment import TrialEnvironment
from tests.support.context import make_context


@pytest.fixture
def trial_env(tmp_path):
    trial_env = TrialEnvironment(tmp_path / "trial", {"PATH": os.environ["PATH"]})
    yield trial_env
    trial_env.close()


@pytest.fixture
def grade(trial_env):
    """`grade(check, output, ...)` runs one check against the `trial_env`."""
    return lambda check, *output, **rest: run_checks(
        [check], make_context(*output, trial_env=trial_env, **rest)
    )[0]
