"""Real Chromium, for the tests of report.html."""

import pytest
from playwright.sync_api import sync_playwright

from skill_eval.reports.writing import write_reports
from tests.reports.samples import analysed
from tests.support import need

QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, home = need("chromium"), tmp_path_factory.mktemp("home")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=QUIET.split(), env={"HOME": str(home), "PATH": "/usr/bin:/bin"}
        )


@pytest.fixture
def report(browser, tmp_path):
    """Opens a run's report. Any error, breach of its policy or request for anything else fails the test."""
    page, complaints = browser.new_page(offline=True), []
    page.set_default_timeout(20_000)
    address = (tmp_path / "report.html").as_uri()
    page.on("pageerror", complaints.append)
    page.on("console", complaints.append)
    page.on("request", lambda sent: sent.url.startswith((address, "data:")) or complaints.append(sent.url))

    def open_report(*suites, blobs=None, at="", **run):
        write_reports(*analysed(*suites, **run), (blobs or {}).get, tmp_path)
        page.goto(address + at)
        return page

    yield open_report
    page.close()
    assert not complaints
