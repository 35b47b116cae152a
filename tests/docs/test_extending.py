"""Follows the guides on files and on Python word for word, and runs the examples of the page on plugins."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import skill_eval
from tests.support import ROOT, bash, load_skill, need, play, skill_md, write
from tests.test_plugins import install
from tests.workspace.test_needs import make_wheel

INVOICE_SCRIPT = """
    import greeting, openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Acme", 300, 600, "=SUM(B1:C1)"])
    book.save("invoice.xlsx")
"""


def blocks(page):
    """The language and text of each code block, with the file that it is to be saved as."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(r"(?:Save this as `([^`]+)`:\n\n)?```(\w+)\n(.*?)```", text, re.DOTALL)


def follow(page, run_command):
    printed = ""
    for file, language, block in blocks(page):
        if file:
            write(Path(), {file: block})
        elif language == "sh":
            printed = "".join(run_command(*shlex.split(line)) for line in block.splitlines())
        else:
            assert language == "text"
            for part in block.split("...\n"):
                assert part.strip() in printed


def test_the_guide_on_files_and_packages(here, cli, serve, monkeypatch):
    need("bwrap"), need("socat")
    # The script imports `greeting`, which only `prepare` can supply.
    make_wheel(here / "wheels")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(here / "wheels"))
    files = {"SKILL.md": skill_md("invoice"), "requirements.txt": "greeting", "invoice.py": INVOICE_SCRIPT}
    write(here / "skills/invoice", files)
    serve(play(load_skill("invoice"), bash("python3 .claude/skills/invoice/invoice.py"), "Done"))

    follow("guides/files-and-packages.md", lambda program, *arguments: cli(*arguments).stdout)

    (trial,) = skill_eval.read().suites[0].cases[0].trials
    assert trial.status == "passed"


def test_the_guide_on_python(here, cli, serve, monkeypatch):
    write(here, {"skills/tf-guide/SKILL.md": skill_md("tf-guide")})
    model = serve(play(load_skill("tf-guide"), "Mark it sensitive."))

    def run_module(*arguments):
        subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True)

    def run_command(program, *arguments):
        if program == "pytest":
            run_module(program, *arguments)
            asked = len(model.requests)
            check = here / "word-limit/word_limit.py"
            check.write_text(check.read_text("utf-8") + "# An edit.\n", "utf-8")
            run_module(program, *arguments)
            assert len(model.requests) == asked > 0
        elif program == "pip":
            run_module(program, *arguments, "--no-index", "--no-build-isolation", "--target", "site")
            monkeypatch.setenv("PYTHONPATH", str(here / "site"))
        else:
            model.script = play(load_skill("tf-guide"), "very " * 200 + "sensitive")
            return cli(*arguments).stdout
        return ""

    follow("guides/python.md", run_command)


def test_the_check_the_format_and_the_reporter_of_the_page_on_plugins(here, cli):
    source = "\n".join(block for _, language, block in blocks("plugins.md") if language == "python")
    entry_points = [
        "shouts = mine:Shouts",
        "[skill_eval.formats]\nquiz = mine:find",
        "[skill_eval.reporters]\nstatus = mine:write_status",
    ]
    env = install(here, "checks", "\n".join(entry_points), source)
    files = {
        "guide/SKILL.md": skill_md(),
        "guide/evals/a.yaml": "prompt: Hi\nchecks: [shouts: hey, shouts: {word: ho}]",
        "other/SKILL.md": skill_md("other"),
        "other/evals/quiz.txt": "Greet me|HEY",
    }
    write(here, files)
    done = cli("run", "--agent", "command", "--agent-command", "echo HEY HO", "--export", "status", env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [suite.name for suite in skill_eval.read().suites] == ["guide", "other"]
    assert (here / ".skill-eval/status.txt").read_text("utf-8") == "passed"
