"""The validate-tasks example, against `prove` and against agents that cut corners."""

import shutil

import skill_eval
from tests.support import ROOT, bash, load_skill, play

EXAMPLE = ROOT / "examples" / "validate-tasks"
VALIDATE = bash("python3 .claude/skills/validate-tasks/scripts/validate.py")
DELETE = bash("""python3 -c "import pathlib; [p.unlink() for p in pathlib.Path('tasks').rglob('*.md')]" """)


def outcome(case):
    results = skill_eval.run(EXAMPLE, case=case, no_cache=True, retry_delay=0).model_dump(mode="json")
    trial = results["suites"][0]["cases"][0]["trials"][0]
    return results["status"], trial["assertions"]


def test_prove_passes_on_it_with_no_key(cli):
    done = cli("prove", EXAMPLE)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "5 cases: 5 proven.")


def test_prove_fails_on_a_copy_whose_fix_case_only_runs_the_validator(cli, here):
    case = shutil.copytree(EXAMPLE, here / "copy") / "evals" / "2-fix-all.yaml"
    text = case.read_text(encoding="utf-8")
    case.write_text(
        text[: text.index("  - name: Every task")] + text[text.index("solution:") :], encoding="utf-8"
    )
    done = cli("prove", "copy", "--case", "2-*")
    assert done.returncode == 1
    assert "2-fix-all.yaml:1: an agent that deletes the fixture's files passes" in done.stdout


def test_an_agent_that_reports_what_the_validator_says_passes(here, serve):
    steps = play(load_skill("validate-tasks"), VALIDATE)
    serve(lambda request: steps(request) if request.step < 2 else play(request.tool_results[-1])(request))
    assert outcome("1-report")[0] == "passed"


def test_an_agent_that_deletes_the_broken_files_fails(here, serve):
    serve(play(load_skill("validate-tasks"), DELETE, "All fixed."))
    status, (validator, survivors, *_) = outcome("2-fix-all")
    assert (status, validator["passed"], survivors["passed"]) == ("failed", True, False)
    assert "deleted or rewritten: tasks/api/login.md" in survivors["evidence"]


def test_an_agent_that_lists_every_id_fails(here, serve):
    accusations = (f"T-{n}: title, status, duplicate, cycle, T-42" for n in range(1, 9))
    serve(play(load_skill("validate-tasks"), "\n".join(accusations)))
    status, assertions = outcome("1-report")
    assert status == "failed"
    assert [each["reason"] for each in assertions if not each["passed"]] == [
        "named T-1 and T-8, which are not expected"
    ]
