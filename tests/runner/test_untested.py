from tests.support import skill_md, write


def test_the_reports_name_each_skill_that_the_run_did_not_test(here, cli):
    files = {f"{name}/SKILL.md": skill_md(name) for name in ("tested", "bare", "foreign")}
    files["tested/evals/a.yaml"] = "prompt: Hi\nchecks: [output_contains: hello]"
    files["foreign/evals/promptfooconfig.yaml"] = "prompts: [x]\nproviders: [echo]"
    write(here, files)
    done = cli("run", "--agent", "command", "--agent-command", "echo hello")
    assert done.returncode == 0
    for report in (done.stdout, (here / ".skill-eval/summary.md").read_text("utf-8")):
        assert "Untested, with no evals: bare." in report
        assert "Untested, with evals that are not read: foreign." in report
