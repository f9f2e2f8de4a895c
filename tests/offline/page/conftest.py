"""One browser for all tests of the page."""

import pytest

from support.browser import chromium


@pytest.fixture(scope="session")
def running_browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(running_browser):
    running_browser.emulate()
    return running_browser
