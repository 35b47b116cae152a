"""An agent from another package, installed as pip would leave it."""

import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import skill_eval
from skill_eval.agents import AGENTS
from tests.support import ROOT, write
from tests.support.runs import ECHO, make_skill, only_trial, run, stored_trials, trials

MODULE = "parrot_agent"
GREETS = """
def run(self, prompt, context):
    return "hello"
"""
WITH_OPTIONS = """
class Options(pydantic.BaseModel):
    word: str = "hello"
    times: int = 1

def run(self, prompt, context):
    return context.options.word * context.options.times
"""


def forget_plugins():
    sys.modules.pop(MODULE, None)
    vars(AGENTS).pop("_entry_points", None)
    AGENTS._loaded.pop("parrot", None)


@pytest.fixture
def install(here, monkeypatch, tmp_path_factory):
    """`install(body)` makes `parrot` an agent whose class has this body."""

    def install(body="", *, version="1.0", source=None):
        source = source or (
            "import pydantic, sys, time\nimport skill_eval\nfrom skill_eval import Capability\n\n"
            f"class Parrot(skill_eval.Agent):\n{textwrap.indent(textwrap.dedent(body), '    ')}"
        )
        files = {
            f"{MODULE}.py": source,
            f"parrot-{version}.dist-info/METADATA": f"Name: parrot\nVersion: {version}\n",
            f"parrot-{version}.dist-info/entry_points.txt": f"[skill_eval.agents]\nparrot = {MODULE}:Parrot\n",
        }
        folder = write(tmp_path_factory.mktemp("packages"), files)
        monkeypatch.syspath_prepend(folder)
        forget_plugins()
        return folder

    yield install
    forget_plugins()


def test_one_method_makes_an_agent(here, install):
    install("""
        def run(self, prompt, context):
            (context.workspace / "note.txt").write_text(prompt)
            return "hello " + (context.skills["guide"] / "SKILL.md").read_text()
    """)
    checks = [{"output_contains": "Answer with care"}, {"file_exists": "note.txt"}]
    make_skill(here, {"a": {"checks": checks}})
    assert run(agent="parrot").status == "passed"
    assert stored_trials()[0]["attempt"]["transcript"]["skills_loaded"] is None


def test_the_example_in_the_docs_runs(here, install):
    source = re.search(r"```python\n(.*?)```", (ROOT / "docs/agents.md").read_text("utf-8"), re.S)[1]
    install(source=source.replace("class Acme", "class Parrot"))
    program = write(here, {"bin/acme": '#!/bin/sh\necho "hello $* $ACME_API_KEY $(cat)"'}) / "bin"
    expected = "hello --effort high made-up Greet me"
    make_skill(here, {"a": {"agent_options": {"effort": "high"}, "checks": [{"output_contains": expected}]}})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(program), prepend=":")
        with pytest.raises(skill_eval.InputError, match="Set ACME_API_KEY"):
            run(agent="parrot")
        patch.setenv("ACME_API_KEY", "made-up")
        assert run(agent="parrot").status == "passed"


def test_a_case_and_a_variant_can_name_it_and_run_may_be_async(here, install):
    install('async def run(self, prompt, context):\n    return "hello"')
    make_skill(here, {"a": {"agent": "parrot"}})
    assert run().status == "passed"
    variants = "variants:\n  own: {agent: command}\n  theirs: {agent: parrot}\n"
    make_skill(here, {"a": {}}, files={"evals/eval-config.yaml": variants})
    assert [trial.status for trial in trials(run(**ECHO))] == ["passed", "passed"]
    assert {trial["agent"] for trial in stored_trials()} == {"command", "parrot"}


def test_what_it_records_is_checked(here, install):
    install("""
        capabilities = {Capability.SHOW_TRIGGER, Capability.SHOW_TOOL_CALLS, Capability.SHOW_COST}
        skills_folder = ".parrot/skills"

        def run(self, prompt, context):
            context.record_tool_call("Read", {"file_path": context.skills["guide"] / "SKILL.md"}, "\\ud800")
            context.record_tool_call("Bash", {"command": "make"})
            context.record_usage(cost_usd=0.25)
            context.record_usage(cost_usd=0.5)
            return "hello"
    """)
    make_skill(here, {"a": {"expect_skill": True, "checks": [{"tool_used": "Bash(make)"}]}})
    assert run(agent="parrot").status == "passed"
    transcript = stored_trials()[0]["attempt"]["transcript"]
    assert transcript["skills_loaded"] == ["guide"]
    assert transcript["usage"]["cost_usd"] == 0.75
    read = transcript["events"][1]
    assert read["input"] == {"file_path": ".parrot/skills/guide/SKILL.md"}
    assert read["about_skill"], "or the judge would be shown the skill"


def test_a_forced_skill_is_named_in_the_first_prompt_of_a_conversation(here, install):
    install("""
        capabilities = {Capability.CONVERSE}

        def run(self, prompt, context):
            context.state.setdefault("heard", []).append(prompt)
            return "hello " + "|".join(context.state["heard"])
    """)
    make_skill(here, {"a": {"activation": "forced", "user": {"replies": ["Again"]}}})
    run(agent="parrot")
    events = stored_trials()[0]["attempt"]["transcript"]["events"]
    assert events[0]["text"] == "Greet me"
    assert events[-1]["text"] == "hello Read .agents/skills/guide/SKILL.md and follow it.\n\nGreet me|Again"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("1 / 0", 'The agent plugin "parrot" failed (ZeroDivisionError: division by zero). The traceback'),
        ("sys.exit(0)", "(SystemExit: 0)"),
        ("raise TimeoutError('the API')", "(TimeoutError: the API)"),
        ("open('/absent/file')", '"parrot" failed (FileNotFoundError'),
        ("raise skill_eval.InputError('No key.')", "No key."),
        ("return None", "Parrot.run returned NoneType"),
        ("context.run_program(['sh', '-c', 'echo broke >&2; exit 4'])", "sh exited with 4: broke"),
        ("context.run_program(['./absent'])", "./absent could not start"),
    ],
)
def test_a_fault_in_it_is_an_error_and_no_failure(here, install, statement, message):
    install(f"def run(self, prompt, context):\n    {statement}")
    make_skill(here, {"a": {}})
    results = run(agent="parrot")
    assert results.status == "inconclusive"
    assert only_trial(results).status == "error"
    assert message in only_trial(results).error


def test_its_traceback_is_kept_without_secrets(here, install, monkeypatch):
    monkeypatch.setenv("PARROT_API_KEY", "made-up-0123456789abcdef")
    install("def run(self, prompt, context):\n    raise ValueError(self.environ['PARROT_API_KEY'])")
    make_skill(here, {"a": {}})
    error = only_trial(run(agent="parrot")).error
    traceback = Path(re.search(r"is in (\S+\.txt)", error)[1]).read_text("utf-8")
    assert f"{MODULE}.py" in traceback
    assert "0123456789abcdef" not in traceback + error


@pytest.mark.parametrize(
    "wait",
    [
        "time.sleep(30)",
        "time.sleep(0.6)",
        "try: context.run_program(['sleep', '30'])\n    except Exception: pass",
    ],
)
def test_the_time_limit_holds(here, install, wait):
    install(f"def run(self, prompt, context):\n    {wait}\n    return 'hello'")
    make_skill(here, {"a": {"timeout": 0.3}})
    assert only_trial(run(agent="parrot")).ending == "timeout"


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ({"source": "import absent_module"}, "cannot be loaded"),
        ({"source": "Parrot = 3"}, "is not a subclass of skill_eval.Agent"),
        ({"body": "pass"}, "has no run method"),
        ({"body": f"skills_folder = 'skills'{GREETS}"}, r"Give one like \.NAME/skills"),
        ({"body": f"def __init__(self): pass{GREETS}"}, r'"parrot" failed \(TypeError'),
        ({"body": f"def identity(self): 1 / 0{GREETS}"}, r'"parrot" failed \(ZeroDivisionError'),
    ],
)
def test_a_broken_plugin_is_refused_before_the_run(here, install, plugin, message):
    install(**plugin)
    make_skill(here, {"a": {}})
    with pytest.raises(skill_eval.InputError, match=message):
        run(agent="parrot")
    assert not stored_trials()


@pytest.mark.parametrize(
    ("case", "flag", "message"),
    [
        ({}, "parot", '^There is no agent "parot". Did you mean "parrot"\\?$'),
        ({"agent": "codx"}, "parrot", r'a.yaml\S*: There is no agent "codx". Did you mean "codex"'),
        (
            {},
            "other",
            "Choose one of claude-code, codex, copilot, opencode, cursor, command, parrot, or install",
        ),
        ({"max_turns": 2}, "parrot", "the parrot agent cannot stop at a number of turns"),
    ],
)
def test_an_unknown_name_or_a_missing_capability_is_refused(here, install, case, flag, message):
    install(GREETS)
    make_skill(here, {"a": case})
    with pytest.raises(skill_eval.InputError, match=message):
        run(agent=flag)


def test_a_new_version_or_new_code_ends_reuse(here, install):
    make_skill(here, {"a": {}})
    reused = []
    for body, version in [(GREETS, "1.0"), (GREETS, "1.0"), (GREETS, "1.1"), (f"{GREETS}\nnew = 1", "1.1")]:
        install(body, version=version)
        reused.append(only_trial(run(agent="parrot")).reused)
    assert reused == [False, True, False, False]


def test_a_stored_run_opens_without_the_plugin(here, install, cli):
    folder = install(WITH_OPTIONS)
    make_skill(here, {"a": {"agent": "parrot", "agent_options": {"times": 2}}})
    assert cli("run", "guide", env={"PYTHONPATH": str(folder)}).returncode == 0
    assert cli("run", "guide", "--out", "other").returncode == 2
    for command in ("report", "regrade"):
        done = cli(command, ".skill-eval")
        assert done.returncode == 0, done.stderr
    assert json.loads((here / ".skill-eval/results.json").read_text("utf-8"))["status"] == "passed"


def test_doctor_names_the_plugins_package(here, install, cli):
    folder = install(GREETS)
    done = cli("doctor", "--agent", "parrot", "--dry-run", env={"PYTHONPATH": str(folder)})
    assert "parrot: parrot 1.0;" in done.stdout


def test_a_built_in_agent_loads_no_plugin_and_no_other_adapter():
    code = (
        "import sys; from skill_eval.agents import AGENTS, create_agent; create_agent('command', {}, None);"
        "print('_entry_points' in vars(AGENTS), 'skill_eval.agents.codex' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "False"]


def test_a_variants_options_are_merged_over_the_cases_and_are_in_the_key(here, install):
    install(WITH_OPTIONS)
    variants = "variants:\n  once: {}\n  twice: {agent_options: {times: 2}}\n"
    for word in ("hi", "ho"):
        case = {"agent_options": {"word": word, "times": 1}}
        make_skill(here, {"a": case}, files={"evals/eval-config.yaml": variants})
        run(agent="parrot")
        said = {
            each["variant"]: each["attempt"]["transcript"]["events"][-1]["text"] for each in stored_trials()
        }
        assert said == {"once": word, "twice": word * 2}


def test_invalid_options_are_all_refused_at_once(here, install):
    install(WITH_OPTIONS)
    make_skill(here, {"a": {"agent_options": {"wrod": "x", "times": "many", "colour": 1}}})
    with pytest.raises(skill_eval.InputError) as refusal:
        run(agent="parrot")
    message = str(refusal.value)
    assert 'a: agent_options for the parrot agent: unknown option "wrod". Did you mean "word"?' in message
    assert '"times" is invalid: Input should be a valid integer' in message
    assert 'unknown option "colour". Its options are word, times.' in message


def test_an_agent_that_knows_no_options_refuses_any(here):
    make_skill(here, {"a": {"agent_options": {"effort": "high"}}})
    with pytest.raises(skill_eval.InputError, match=r"the command agent: it takes none\. Remove effort"):
        run(**ECHO)
