"""The tests' own helpers."""

import sys

from hypothesis import given
from hypothesis import strategies as st

from tests.support import (
    CAPSTONE,
    RETRIEVAL,
    build,
    edit,
    install,
    passed,
    succeed,
    write,
)


def test_installing_many_graphs_keeps_few_modules_but_all_that_were_built():
    kept, verdicts, counts = build(RETRIEVAL), passed(RETRIEVAL), []
    for _ in range(2):
        for _ in range(20):
            install(verdicts)
        counts.append(len(sys.modules))
    assert counts[0] == counts[1] and sys.modules[kept.__name__] is kept


def test_what_hypothesis_draws_does_not_depend_on_what_is_imported():
    drawn = []

    @given(st.lists(st.text(), min_size=10))
    def draw(texts):
        drawn[-1].append(texts)

    for number in range(2):
        build(edit(CAPSTONE, 'default: ""', f"default: never seen before {number}"))
        drawn.append([])
        draw()
    assert drawn[0] == drawn[1]


def test_shared_bytecode_is_never_stale_and_names_the_file_that_is_run(tmp_path):
    for name, digit in ("a", 1), ("b", 1), ("b", 2):
        write(tmp_path, {f"{name}.py": f"f = lambda: {digit}"})
        code = f"from {name} import f; print(f(), f.__code__.co_filename)"
        printed = succeed(sys.executable, "-B", "-c", code, cwd=tmp_path)
        assert printed == f"{digit} {tmp_path / name}.py\n"
