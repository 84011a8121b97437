"""Runs that the release saved open whole, and go on as they did under the release."""

import pytest

from tests.released.comparing import assert_same, recorded


@pytest.mark.parametrize("case", recorded("open_saved"))
@pytest.mark.parametrize("driver", ["sync", "async"])
def test_a_saved_run(today, driver, case):
    assert_same(today("open_saved", driver)[case], recorded("open_saved")[case])
