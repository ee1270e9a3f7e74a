import pytest

from tests.support.browser import chromium


@pytest.fixture
def in_browser():
    """Opens a page in Chromium, and returns what the body of a JavaScript function gives there."""
    with chromium() as browser:

        def run(path, body, fragment=""):
            page = browser.new_page(viewport={"width": 1200, "height": 900})
            page.goto(path.as_uri() + fragment)
            return page.evaluate(f"() => {{ {body} }}")

        yield run
