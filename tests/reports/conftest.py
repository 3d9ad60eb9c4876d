import pytest

from browsers import DESK, started
from tones import tone_data


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    with started(request.param, tmp_path_factory.mktemp("downloads")) as page:
        yield page


@pytest.fixture
def show(browser):
    """Opens a page, which must raise no error and load nothing from a network."""
    browser.faults.clear()
    yield lambda path, size=DESK: browser.open(path, size)
    loaded = browser.value("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert not browser.faults and all(name.startswith(("file:", "data:")) for name in loaded)


@pytest.fixture
def data(tmp_path):
    return tone_data(tmp_path)
