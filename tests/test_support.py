"""The tests' own helpers."""

import sys

from tests.support import RETRIEVAL, build, install, passed


def test_installing_many_graphs_keeps_few_modules_but_all_that_were_built():
    kept, verdicts, counts = build(RETRIEVAL), passed(RETRIEVAL), []
    for _ in range(2):
        for _ in range(20):
            install(verdicts)
        counts.append(len(sys.modules))
    assert counts[0] == counts[1] and sys.modules[kept.__name__] is kept
