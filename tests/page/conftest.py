import pytest

from tests.browser import chromium, new_page


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A window with no network, which must log no error and ask for no other file."""
    with new_page(browser, offline=True, permissions=["clipboard-read", "clipboard-write"]) as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        yield page
        assert page.errors == []
        assert all("index.html" in url or url.startswith(("data:", "blob:")) for url in requested)
