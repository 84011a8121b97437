"""The Temporal target does what it did in the release, and replays its histories."""

import pytest

from tests.released.comparing import assert_same, recorded


@pytest.mark.parametrize("case", recorded("use_temporal"))
def test_the_worker_and_the_runner(today, temporal_server, case):
    results = today("use_temporal", temporal_server.address)
    assert_same(results[case], recorded("use_temporal")[case])


@pytest.mark.parametrize("case", recorded("replay"))
def test_a_history_replays(today, case):
    assert_same(today("replay")[case], recorded("replay")[case])
