"""Real Chromium and a real JupyterLab, for the tests in this directory."""

import pytest
from jupyterlab_driver import NO_BROWSER, find_chromium, launch_browser, start_jupyterlab


@pytest.fixture(scope="session")
def browser():
    """A Playwright Browser. Open pages with `browser.new_page()`, and close them."""
    if not find_chromium():
        pytest.skip(NO_BROWSER)
    with launch_browser() as running:
        yield running


@pytest.fixture(scope="session")
def lab_server(browser, tmp_path_factory):
    with start_jupyterlab(browser, tmp_path_factory.mktemp("lab")) as running:
        yield running


@pytest.fixture
def lab(lab_server):
    """`lab.run(*cells)` gives the page of a new notebook with those cells running. See jupyterlab_driver."""
    yield lab_server
    lab_server.close_all()
