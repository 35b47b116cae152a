import os

import pytest

from skill_eval.checks.grading import run_checks
from skill_eval.system.trial_environment import TrialEnvironment
from tests.support.context import evidence


@pytest.fixture
def site(tmp_path):
    site = TrialEnvironment(tmp_path / "trial", {"PATH": os.environ["PATH"]})
    yield site
    site.close()


@pytest.fixture
def grade(site):
    """`grade(check, output, ...)` runs one check against the `site`."""
    return lambda check, *output, **rest: run_checks([check], evidence(*output, site=site, **rest))[0]
