"""`run --watch`, driven through edits as a user would make them."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import skill_eval
from skill_eval.reports.watch import WAITING
from skill_eval.runner.store import Store
from skill_eval.testing import Say, Use, verdicts
from tests.support import skill_md, write
from tests.support.runs import agent_requests, judge_requests, leftovers, make_skill, wait_until

pytestmark = pytest.mark.slow

FAILS = {"checks": [{"output_contains": "goodbye"}]}
INVALID = "Fix that and save"


class Watching:
    def __init__(self, process, log):
        self.process, self._log, self._read = process, log, 0

    def until(self, marker=WAITING):
        """What it printed since the last call, up to `marker`."""
        wait_until(lambda: marker in self.rest() or self.process.poll() is not None)
        text, found, _ = self.rest().partition(marker)
        assert found, text
        self._read += len(text + found)
        return text

    def rest(self):
        return self._log.read_text("utf-8")[self._read :]

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(60) == 130
        assert "Traceback" not in self._log.read_text("utf-8")
        return self.rest()


@pytest.fixture
def watch(here):
    with contextlib.ExitStack() as stack:

        def start(*arguments, log="watch.log"):
            command = [sys.executable, "-m", "skill_eval", "run", "--watch", *arguments]
            file = stack.enter_context(Path(log).open("wb"))
            process = stack.enter_context(subprocess.Popen(command, stdout=file, stderr=file))
            stack.callback(process.kill)
            return Watching(process, Path(log))

        yield start


@pytest.fixture
def calls(tmp_path_factory):
    """A file with a line for each start of the agent."""
    return write(tmp_path_factory.mktemp("agent"), {"calls": ""}) / "calls"


def agent(calls, then="echo hello"):
    return "--agent=command", f"--agent-command=sh -c 'echo x >> {calls}; {then}'"


def count(calls):
    return len(calls.read_text().splitlines())


def test_each_edit_reruns_only_what_it_affects(here, watch, calls):
    guide = make_skill(here, {"a": {}, "b": FAILS, "c": FAILS})
    watching = watch(*agent(calls), "--no-cache")
    assert "Result: failed" in watching.until()

    make_skill(here, {"b": {}})
    text = watching.until()
    assert "guide/evals/b.yaml" in text
    assert "Flipped\n  guide/b: failed → passed\n" in text
    assert "Still failing: guide/c." in text
    assert count(calls) == 3

    write(guide, {"evals/d.yaml": "prompt: [half"})
    assert "d.yaml:1" in watching.until(INVALID)
    make_skill(here, {"d": {**FAILS, "prompt": "Leave"}})
    text = watching.until()
    assert "guide/d: new, failed" in text
    assert 'The output contains "goodbye"' in text
    assert count(calls) == 4

    (guide / "evals/c.yaml").unlink()
    assert "guide/c: failed → removed" in watching.until()
    write(guide, {"SKILL.md": skill_md("guide", body="Be brief.")})
    assert "3 new attempts, 0 reused" in watching.until()

    make_skill(here / "new", {"a": {}}, name="other").parent.rename(here / "more")
    watching.until("other/a: new, passed")
    watching.until()
    assert "Stopped watching." in watching.stop()
    assert skill_eval.read().totals.cases_run == 4
    assert leftovers() == []


def test_a_save_through_a_temporary_file_names_only_the_saved_file(here, watch, calls):
    guide = make_skill(here, {"a": {}})
    watching = watch("guide", *agent(calls))
    watching.until()
    write(guide, {"evals/sedA1b2C3": "prompt: Greet me\nchecks: [output_contains: goodbye]\n"})
    (guide / "evals/sedA1b2C3").replace(guide / "evals/a.yaml")
    assert " Changed: guide/evals/a.yaml\n" in watching.until()


@pytest.mark.parametrize("out", [".skill-eval", "guide/evals", "."])
def test_our_output_and_editors_files_never_set_it_off(here, watch, calls, out):
    guide = make_skill(here, {"a": {}})
    options = ("--export=report,evals-results", f"--out={out}", "--cache-dir=guide/cache")
    watching = watch(*agent(calls), *options)
    watching.until()
    names = (".SKILL.md.swp", "SKILL.md~", "4913", "evals/.a.yaml.swp", "evals/#a.yaml#", ".git/index")
    write(guide, dict.fromkeys(names, "x"))
    (guide / "evals/.#a.yaml").symlink_to("someone@host.1")
    time.sleep(0.5)
    write(guide, {"evals/a.yaml": "prompt: Greet me\nchecks: [output_contains: goodbye]\n"})
    text = watching.until()
    assert " Changed: guide/evals/a.yaml\n" in text
    assert count(calls) == 1
    time.sleep(1)
    assert watching.stop().lstrip().startswith("Stopped watching.")


def test_on_several_models_a_rerun_shows_the_findings_of_the_edited_skill(here, watch, calls, cli):
    make_skill(here, {"a": FAILS})
    make_skill(here, {"a": {}}, name="other")
    watching = watch(*agent(calls), "--models=old,new", "--trials=1")
    watching.until()
    assert re.search(r"latest .* 2 of 2 +1\b", cli("show", "--runs").stdout)

    make_skill(here, {"a": {}})
    text = watching.until()
    assert "  guide@old/a: failed → passed\n  guide@new/a: failed → passed\n" in text
    assert re.search(r"\nSkill +old +new\nguide +100%, too few trials.* 100%, too few trials", text)
    assert "\nother " not in text
    assert count(calls) == 8
    watching.stop()


def test_files_outside_the_skill_are_watched(here, watch, calls):
    subprocess.run(["git", "init", "-q"], check=True)
    write(here, {"shared/style.md": "1", "library/terms.md": "1", "projects/app/main.py": "1"})
    cases = {"a": {"fixture": "../../projects/app"}}
    guide = make_skill(here, cases, body="See [the style](../shared/style.md).")
    (guide / "terms.md").symlink_to(here / "library/terms.md")
    watching = watch("guide", *agent(calls))
    watching.until()
    for name in ("shared/style.md", "library/terms.md", "projects/app/main.py", "shared/style.md"):
        # As most editors save: a new file takes the old one's place.
        before = count(calls)
        write(here, {"saving": f"{before + 1}"})
        (here / "saving").replace(name)
        assert f"Changed: {name}" in watching.until()
        assert count(calls) == before + 1
    write(here, {"eval-config.yaml": "trials: 2\n"})
    assert "1 new attempt, 1 reused" in watching.until()

    # As a checkout of another branch may.
    shutil.copytree(guide, "copy", symlinks=True)
    shutil.rmtree(guide)
    watching.until(INVALID)
    Path("copy").rename(guide)
    watching.until()
    make_skill(here, {"b": {}}, body="See [the style](../shared/style.md).")
    watching.until("guide/b: new, passed")


def test_an_edit_during_a_run_gets_a_run_of_its_own_and_ctrl_c_ends_one(here, watch, calls):
    make_skill(here, {"a": {}})
    go = calls.with_name("go")
    watching = watch(*agent(calls, f"until rm {go}; do sleep 0.05; done 2> /dev/null; echo hello"))
    wait_until(lambda: count(calls))
    make_skill(here, {"a": FAILS})
    go.touch()
    assert "Result: passed" in watching.until()
    assert "guide/a: passed → failed" in watching.until()

    make_skill(here, {"a": {"prompt": "Wait"}})
    wait_until(lambda: count(calls) == 2)
    assert "The run was interrupted" in watching.stop()
    assert leftovers() == []


def test_a_timeout_is_not_paid_for_again_and_an_error_is_tried_again_on_saving(here, watch, calls):
    ready = calls.with_name("ready")
    make_skill(here, {"slow": {"timeout": 0.3}, "a": {"setup": f"test -d {ready}", "timeout": 0.3}})
    watching = watch(*agent(calls, "sleep 30"), "--max-retries=0")
    assert "Errors, not scored" in watching.until()
    ready.mkdir()
    os.utime(here / "guide/evals/a.yaml")
    assert "guide/a: error → failed" in watching.until()
    assert count(calls) == 2
    os.utime(here / "guide/evals/a.yaml")
    watching.until("The change to guide/evals/a.yaml affects no trial.")


def test_it_waits_while_another_command_uses_the_folder(here, watch, calls):
    make_skill(here, {"a": {}})
    watching = watch(*agent(calls))
    watching.until()
    with Store(here / ".skill-eval").locked():
        make_skill(here, {"a": FAILS})
        watching.until("Waiting for another skill-eval")
    assert "guide/a: passed → failed" in watching.until()


def test_a_script_that_writes_into_the_skill_does_not_run_for_ever(here, watch, calls):
    guide = make_skill(here, {"a": {}})
    watching = watch(*agent(calls, f"cp {calls} {guide}/log-$$; echo hello"))
    watching.until("changes whenever the evals run")
    time.sleep(0.5)
    assert count(calls) == 3
    watching.stop()


def test_a_reporter_that_writes_into_the_skill_does_not_set_it_off(here, watch, calls, monkeypatch):
    make_skill(here, {"a": {}})
    plugin = {
        "badge.py": "import time\ndef write(results, out):\n    open('guide/badge', 'w').write(str(time.time()))",
        "badge-1.dist-info/METADATA": "Name: badge\nVersion: 1\n",
        "badge-1.dist-info/entry_points.txt": "[skill_eval.reporters]\nbadge = badge:write\n",
    }
    monkeypatch.setenv("PYTHONPATH", str(write(calls.parent, plugin)))
    watching = watch(*agent(calls), "--export=badge")
    assert "Exported badge" in watching.until()
    time.sleep(1)
    assert watching.stop().lstrip().startswith("Stopped watching.")


def test_one_budget_holds_for_all_runs_and_an_edited_criterion_asks_only_the_judge(here, serve, watch):
    def reply(request):
        if request.criteria:
            return verdicts(request, lambda criterion: "hello" if "hello" in criterion else None)
        return Say("hello") if request.step else Use("Skill", {"skill": "guide"})

    model = serve(reply)
    make_skill(here, {"a": {"criteria": ["Says goodbye"]}})
    watching = watch("--max-cost=0.05")
    watching.until()
    first = skill_eval.read().totals.cost_usd

    make_skill(here, {"a": {"criteria": ["Says hello"]}})
    text = watching.until()
    second = skill_eval.read().totals.cost_usd
    assert "guide/a: failed → passed" in text
    assert f"on this run and ${first + second:.3f} in all, of --max-cost $0.050." in text
    assert (len(agent_requests(model)), len(judge_requests(model))) == (2, 2)

    for number in range(10):
        make_skill(here, {"a": {"prompt": f"Greet me {number} times"}})
        watching.until("Spent ")
        wait_until(lambda: "atching" in watching.rest())
        if "Stopped watching, since --max-cost was reached" in watching.rest():
            break
    assert watching.process.wait(60) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "no such file or folder"),
        (["--dry-run"], "dry-run says not to"),
        (["--case=nothing"], "matches 0 of 1 cases"),
        ([], "ANTHROPIC_API_KEY"),
    ],
)
def test_what_no_edit_can_fix_ends_it_at_once(here, call, words, message):
    make_skill(here, {"a": {}})
    assert message in call("run", "--watch", *words, code=2)
