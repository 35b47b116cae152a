"""Takes the manual's pictures from scripted runs of the demo's skill. Run it with `make pictures`.

It needs git, Chromium and a font with emoji.
"""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from markdown_it import MarkdownIt
from playwright.sync_api import Page, sync_playwright

from skill_eval.reports import markdown
from skill_eval.reports.names import VariantNames
from skill_eval.runner.progress import Silent
from skill_eval.settings import Settings
from skill_eval.testing import demo

DOCS = Path(__file__).absolute().parents[1] / "docs"
SKILL = Path("skills/tf-guide")
COMMENT_STYLE = """
    body { margin: 0; font: 14px/1.5 sans-serif; color: #1f2328 }
    main { padding: 0 20px 8px; border: 1px solid #d1d9e0; border-radius: 6px }
    h2 { padding-bottom: 6px; border-bottom: 1px solid #d1d9e0 }
    table { border-collapse: collapse }
    th, td { padding: 6px 13px; border: 1px solid #d1d9e0 }
    code { padding: 2px 5px; border-radius: 6px; background: #eff1f3; font-size: 85% }
    blockquote { margin: 0; padding: 0 14px; border-left: 4px solid #d1d9e0; color: #59636e }
    details { margin-bottom: 12px }
"""


def take_report(page: Page) -> None:
    output = demo.run(SKILL, demo.BUNDLED_SETTINGS, os.environ, Silent())
    page.set_viewport_size({"width": 1200, "height": 800})
    page.goto((output.out / "report.html").absolute().as_uri() + "#tf-guide/001-new-queues")
    page.screenshot(path=DOCS / "report.png", full_page=True)


def take_comment(page: Page) -> None:
    """Of a pull request that drops the skill's rule about `for_each`."""
    author = ("-c", "user.name=skill-eval", "-c", "user.email=skill-eval@example.com")
    for arguments in (
        ("init", "--initial-branch=main"),
        ("add", "."),
        (*author, "commit", "-m", "Add tf-guide"),
    ):
        subprocess.run(["git", *arguments], check=True, capture_output=True)
    conventions = SKILL / "references/conventions.md"
    lines = conventions.read_text(encoding="utf-8").splitlines(keepends=True)
    conventions.write_text("".join(line for line in lines if "for_each" not in line), encoding="utf-8")
    results = demo.run(SKILL, Settings(base_ref="main", out=Path("comment")), os.environ, Silent()).results
    comment = markdown.render(results, names=VariantNames.for_action(results, pull_request=True))
    page.set_viewport_size({"width": 860, "height": 400})
    page.set_content(
        f"<style>{COMMENT_STYLE}</style><main>{MarkdownIt().enable('table').render(comment)}</main>"
    )
    page.locator("main").screenshot(path=DOCS / "comment.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), sync_playwright() as playwright:
        shutil.copytree(demo.BUNDLED_SKILL, SKILL)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        take_report(browser.new_page(device_scale_factor=1.25, offline=True))
        take_comment(browser.new_page(device_scale_factor=2, offline=True))


if __name__ == "__main__":
    main()
