"""Programs and command lines written against the release give what they gave then."""

import pytest

from tests.released.comparing import assert_same, recorded
from tests.support import need


@pytest.mark.parametrize("case", recorded("use_api"))
def test_the_generated_module(today, case):
    assert_same(today("use_api")[case], recorded("use_api")[case])


@pytest.mark.parametrize("case", recorded("use_commands"))
def test_the_command_line(today, case):
    if case == "pictures":
        need("dot")
    assert_same(today("use_commands")[case], recorded("use_commands")[case])


def test_a_name_may_be_added_but_not_lost_or_changed():
    old = {"offers": {"--db": {}, "step": {"required": ["run"], "version": 1}}}
    step = old["offers"]["step"]
    assert_same({"offers": old["offers"] | {"step": step | {"now": 0}, "-x": {}}}, old)
    for offers in (
        {"step": step},
        {"--db": {}, "step": step | {"required": ["run", "now"]}},
        {"--db": {}, "step": step | {"version": True}},
    ):
        with pytest.raises(AssertionError):
            assert_same({"offers": offers}, old)
    with pytest.raises(AssertionError):
        assert_same({"state": {"a": 1, "b": 2}}, {"state": {"a": 1}})
