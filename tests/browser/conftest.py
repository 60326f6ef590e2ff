import os

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.driver import Visitor, chromium_path, launch, serving


@pytest.fixture(scope="package")
def browser():
    if not chromium_path():
        reason = "no Chromium found: put chromium on PATH, or its path in QRC_CHROMIUM"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture(scope="package")
def server(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def visit(browser, request):
    """``visit(query)`` opens the dashboard; ``visit(url=...)`` anything else.

    The test fails on a script error, an outside request or a traceback in the server's log.
    """
    visitors, logs = [], []

    def open_page(query="", url=None, **options):
        if url is None:
            server = request.getfixturevalue("server")
            logs.append((server.log, len(server.log.read_text())))
            url = f"{server.url}?{query}"
        visitors.append(Visitor(browser, url, **options))
        return visitors[-1]

    yield open_page
    problems = [problem for visitor in visitors for problem in visitor.problems]
    tails = [log.read_text()[start:] for log, start in logs]
    for visitor in visitors:
        visitor.close()
    assert not problems
    assert not any("Traceback" in tail for tail in tails), tails[0]
