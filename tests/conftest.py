import pytest
from mock_server import serving


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's own cache."""
    monkeypatch.setenv("CTLS_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("CTLS_API_KEY", raising=False)
    with serving() as server:
        yield server
