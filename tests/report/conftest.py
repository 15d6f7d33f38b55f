import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Open a report, and fail on a console error, a request, a broken figure or a page too wide."""
    context = browser.new_context(viewport={"width": 375, "height": 800}, offline=True)
    problems = []

    def open_page(path):
        page, url = context.new_page(), path.as_uri()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url == url or problems.append(request.url))
        page.goto(url)
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield open_page
    context.close()
    assert not problems
