"""Which of a skill's files a trial opened or ran."""

import os
from pathlib import Path

import pytest

from skill_eval.authoring.coverage.files import list_files, measure_files
from skill_eval.authoring.coverage.plan import plan_coverage
from skill_eval.authoring.coverage.trials import SuiteTrial
from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.models.trial import Attempt
from skill_eval.runner.grading import blank_trial
from skill_eval.settings import Settings
from tests.support import write
from tests.support.runs import ECHO, make_skill

HOME = ".claude/skills/guide"
A, B, RUN = "references/a.md", "references/b.md", "scripts/run.py"
A_TEXT = "A line that only this reference has."
FILES = {A: A_TEXT, B: "b", RUN: "print(1)"}


def sh(command, **fields):
    return ToolCall(name="Bash", input={"command": command}, **fields)


def read(path, **fields):
    return ToolCall(name="Read", input={"file_path": path}, **fields)


def measure(*calls, skill="guide", agent=ECHO, **transcript):
    with plan_coverage(Path(skill), Settings(**agent), os.environ, ablate=False, budget=None) as plan:
        (planned,) = plan.choice.own
        attempt = Attempt(transcript=Transcript(events=calls, **transcript))
        trial = SuiteTrial(
            planned, blank_trial(planned).model_copy(update={"attempt": attempt}), ".claude/skills"
        )
        files = list_files(planned.config.skill, planned.suite, plan.outline)
        return {file.path: file for file in measure_files(files, [trial], plan.outline, None)}


def having(status, files):
    return [path for path, file in files.items() if file.status == status]


@pytest.mark.parametrize(
    ("calls", "opened"),
    [
        ([read(f"{HOME}/{A}")], [A]),
        ([read(f"./{HOME}/scripts/../{A}", by_subagent=True)], [A]),
        ([read(f"/workspace/{HOME}/{A}")], [A]),
        ([read(f"~/workspace/{HOME}/{A}")], [A]),
        ([sh(f"sed -n '1,20p' \"{HOME}/{A}\" | head -5")], [A]),
        ([sh(f"tr a b < {HOME}/{A}")], [A]),
        ([sh(f"cat {HOME}/references/*.md")], [A, B]),
        ([sh(f"cat {HOME}/references/{{a,b}}.md")], [A, B]),
        ([sh(f"grep -A 3 b.md {HOME}/{A}")], [A]),
        ([sh(f"cd {HOME} && grep -rn line .", result=f"./{A}:1:{A_TEXT}")], [A]),
        ([ToolCall(name="Grep", input={"pattern": "x", "path": f"{HOME}/{A}"})], [A]),
        ([ToolCall(name="Grep", input={"pattern": "x", "path": HOME}, result=f"{HOME}/{A}:1:A line")], [A]),
        ([sh(f"cat {HOME}/{A} missing.md", failed=True, result=A_TEXT)], [A]),
        ([sh(f"python3 {HOME}/{RUN} --style={HOME}/{B}")], [B, RUN]),
        ([sh(f"cd {HOME}/scripts; ./run.py")], [RUN]),
        ([sh(f"cd {HOME}"), sh("cd scripts"), sh("uv run run.py")], [RUN]),
        ([sh(f"(cd /tmp && ls); {HOME}/{RUN}")], [RUN]),
        ([sh(f"cd {HOME} && python -m scripts.run")], [RUN]),
        ([sh(f'D="$PWD/{HOME}"; timeout 9 python "${{D}}/{RUN}" "$INPUT"')], [RUN]),
        ([sh(f"bash -lc 'python $CLAUDE_SKILL_DIR/{RUN}'")], [RUN]),
        ([read(f"{HOME}/{A}", refused=True), read(f"{HOME}/{B}", failed=True)], []),
        ([sh(f"cd {HOME}", refused=True), read(A)], []),
        ([sh(f"python {HOME}/{RUN}", failed=True)], []),
        ([sh(f"ls -la {HOME}/{A} {HOME}/scripts; find {HOME} -type f; wc -l {HOME}/{B}")], []),
        ([sh(f"test -f {HOME}/{A} && echo {HOME}/{A}; chmod +x {HOME}/{RUN}")], []),
        ([sh(f"grep -rl line {HOME}", result=f"{HOME}/{A}")], []),
        ([ToolCall(name="Glob", input={"pattern": f"{HOME}/**"}, result=f"{HOME}/{A}")], []),
        ([ToolCall(name="Grep", input={"pattern": "x", "path": HOME}, result=f"{HOME}/{A}")], []),
        ([read(A), read(f".claude/skills/other/{A}"), sh(f"cat docs/{B}; pytest .")], []),
        ([ToolCall(name="Write", input={"file_path": f"{HOME}/{A}"})], []),
    ],
)
def test_what_counts_as_opening(here, calls, opened):
    make_skill(here, {"a": {}}, files=FILES)
    files = measure(*calls)
    assert having("opened", files) == opened
    assert having("unknown", files) == []
    assert [file.opened_in for file in files.values()] == [int(path in opened) for path in files]


@pytest.mark.parametrize(
    ("call", "unknown"),
    [
        (sh(f'for f in {HOME}/references/*; do cat "$f"; done'), [A, B]),
        (sh(f"find {HOME}/references -name '*.md' -exec cat {{}} +"), [A, B]),
        (sh(f"ls {HOME}/references/* | xargs cat"), [A, B]),
        (sh(f"cd {HOME} && python -c 'from scripts.run import main'"), [RUN]),
        (sh(f"python - <<'E'\nprint(open('{HOME}/{A}').read())\nE"), [A]),
        (sh(f"cp -r {HOME}/references ."), [A, B]),
        (sh(f"python {RUN}"), [RUN]),
        (ToolCall(name="Task"), [A, B, RUN]),
    ],
)
def test_a_call_that_cannot_be_followed_leaves_its_files_unknown(here, call, unknown):
    make_skill(here, {"a": {}}, files=FILES)
    files = measure(call)
    assert having("unknown", files) == unknown
    assert all(files[path].opened_in is None and files[path].why_unknown for path in unknown)


def test_an_agent_that_shows_no_tool_calls_leaves_every_file_unknown(here):
    make_skill(here, {"a": {}}, files=FILES)
    assert having("unknown", measure(shows_tool_calls=False)) == [A, B, RUN]


def test_a_failed_try_is_counted_apart(here):
    make_skill(here, {"a": {}}, files=FILES)
    files = measure(read(f"{HOME}/{A}", refused=True), read(f"{HOME}/{B}", failed=True), read(f"{HOME}/{B}"))
    assert [file.failed_in for file in files.values()] == [1, 0, 0]


def test_what_a_script_that_ran_imports_or_reads_is_unknown(here):
    scripts = {
        RUN: '"""Usage: python scripts/run.py. It is not for the unused."""\nfrom lib import helper\n',
        "scripts/lib/__init__.py": "",
        "scripts/lib/helper.py": 'SCHEMAS = HERE / "schemas"\nopen("a.md")',
        "scripts/unused.py": "import lonely",
        "scripts/lonely.py": "",
        "schemas/x.xsd": "",
    }
    make_skill(here, {"a": {}}, files=FILES | scripts)
    assert having("never", measure(sh(f"python {HOME}/{RUN}"))) == [
        B,
        "scripts/lonely.py",
        "scripts/unused.py",
    ]


def test_what_the_skill_uses_as_it_loads_is_unknown(here):
    make_skill(here, {"a": {}}, files=FILES, body=f"State: !`python {RUN}`\nSee @{A} and {B}.")
    assert having("never", measure()) == [B]


def test_files_that_are_not_for_the_agent_are_not_listed(here):
    others = dict.fromkeys(
        ["LICENSE.txt", "README.md", "CHANGELOG.md", ".gitignore", "scripts/requirements.txt"], ""
    )
    make_skill(here, {"a": {}}, files={A: "", **others}, body="Keep to CHANGELOG.md.")
    assert list(measure()) == ["CHANGELOG.md", A]


def test_linked_files_are_found_where_they_are_installed(here):
    write(here, {".git/HEAD": "", "shared/x.md": "", "shared/y.md": ""})
    make_skill(here / "skills", {"a": {}}, body="See [x](../../shared/x.md) and [y](../../shared/y.md).")
    files = measure(read(".claude/shared/x.md"), skill="skills/guide")
    assert {path: file.opened_in for path, file in files.items()} == {
        "../../shared/x.md": 1,
        "../../shared/y.md": 0,
    }


@pytest.mark.parametrize("root", ["${CLAUDE_PLUGIN_ROOT}", "$TRIAL/harness/plugins/team"])
def test_a_plugins_files_are_found_by_its_root(here, root):
    shared = dict.fromkeys(["tools/x.sh", "tools/y.sh", "tools/of-another-skill.sh", "bin/lint"], "")
    write(here / "team", {".claude-plugin/plugin.json": '{"name": "team"}', **shared})
    body = "Run ${CLAUDE_PLUGIN_ROOT}/tools/x.sh, ${CLAUDE_PLUGIN_ROOT}/tools/y.sh and lint."
    make_skill(here / "team/skills", {"a": {}}, files=FILES, body=body)
    calls = [sh(f"sh {root}/tools/x.sh; lint"), read(f"{root}/skills/guide/{A}"), read(f"{HOME}/{B}")]
    files = measure(*calls, skill="team/skills/guide", agent={})
    assert having("opened", files) == ["../../bin/lint", "../../tools/x.sh", A, B]
    assert having("never", files) == ["../../tools/y.sh", RUN]
