import shutil

import pytest

from tests.report.browser import WIDE, wait_until_drawn


@pytest.fixture(scope="module")
def open_page():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)

        def open_file(path, width=WIDE, **options):
            """The page, and a growing list of its errors and of requests for anything else."""
            page, faults = browser.new_page(viewport={"width": width, "height": 800}, **options), []
            page.set_default_timeout(300_000)  # only a fault is to fail a test, and not load
            own = (path.parent.as_uri(), "blob:", "data:")
            page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(path.as_uri())
            wait_until_drawn(page)
            return page, faults

        yield open_file
