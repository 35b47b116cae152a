"""`pytest --quick`: only the tests that start no agent, browser, container or second skill-eval process.

Nobody has to mark such a test. Most are deselected by the fixtures that they use, and the rest are skipped
at the moment when they would start one. `@pytest.mark.slow` is for a test that is slow for another reason.
"""

import re
import subprocess

import pytest

from skill_eval.runner.trial_runner import TrialRunner
from skill_eval.testing import ScriptedModel

SLOW_FIXTURES = {"serve", "cli", "browser", "npm_agents"}
# A program, or a Python module or script that starts one. Some are started through a wrapper, such as `unshare`.
SLOW_COMMAND = re.compile(
    r"(^|[ /])(act|claude|codex|docker|npm|podman)( |$)| -m (skill_eval|pip) |import cli|entrypoint\.py"
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run only the tests that start no agent.")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by --quick")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("quick"):
        return
    quick, slow = [], []
    for item in items:
        if is_slow(item):
            slow.append(item)
        else:
            quick.append(item)
    config.hook.pytest_deselected(items=slow)
    items[:] = quick


def is_slow(item):
    if item.get_closest_marker("slow") or SLOW_FIXTURES.intersection(item.fixturenames):
        return True
    # A skip on another thread would leave such a test waiting for an agent that never starts.
    return "wait_until" in item.function.__code__.co_names


@pytest.fixture(scope="session", autouse=True)
def skip_what_turns_out_slow(request):
    def skip(*arguments, **keywords):
        pytest.skip("it is not a quick test")

    start_process = subprocess.Popen._execute_child

    def start_unless_slow(process, command, *arguments):
        words = command if isinstance(command, list | tuple) else [command]
        if SLOW_COMMAND.search(" ".join(map(str, words))):
            skip()
        return start_process(process, command, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("quick"):
            patch.setattr(ScriptedModel, "__init__", skip)
            patch.setattr(TrialRunner, "__init__", skip)
            patch.setattr(subprocess.Popen, "_execute_child", start_unless_slow)
        yield
