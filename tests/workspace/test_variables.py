import os

import pytest

from skill_eval.models.trial_config import TrialConfig
from skill_eval.workspace.variables import redactor_for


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
