"""Holding what a program reports today to what it reported under the release."""

import json
from functools import cache

from tests.support import DATA

RELEASE = DATA / "release1"


@cache
def recorded(program):
    return json.loads((RELEASE / "results" / f"{program}.json").read_text())


def without_additions(new, old):
    """`new`, without the keys that `old` lacks, at any depth."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [*map(without_additions, new, old)]
    return new


def assert_same(new, old):
    """A case must give the same, but printed JSON and lists of names may gain keys."""
    assert "crashed" not in new, new["crashed"]
    assert new.keys() == old.keys()
    for name, expected in old.items():
        got = new[name]
        if name.startswith(("printed", "offers")):
            got = without_additions(got, expected)
        assert got == expected, name
        # Python takes 1, 1.0 and True as equal, and JSON does not.
        assert json.dumps(got, sort_keys=True) == json.dumps(expected, sort_keys=True)
