import pytest

from tests.support import need
from tests.temporal.server import Server


@pytest.fixture(scope="package")
def impatient_server(tmp_path_factory):
    """One whose histories may hold 200 events, not 51,200."""
    limits = {
        "limit.historyCount.suggestContinueAsNew": 40,
        "limit.historyCount.error": 200,
    }
    with Server(
        need("temporal"), tmp_path_factory.mktemp("impatient"), **limits
    ) as server:
        yield server
