"""Which files are read, and what is said of those that are not."""

import os
import sys

import pytest

from gen.langgraph.reading import find_graphs
from tests.support import write

GRAPH = 'from langgraph.graph import StateGraph\né = "é"; StateGraph(dict).add_edge("é", "b")\n'
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and FIFOs")


@pytest.mark.parametrize(
    "data",
    [
        ("\n" + GRAPH).encode("utf-8-sig"),
        ("\n" + GRAPH).replace("\n", "\r\n").encode(),
        ("\n" + GRAPH).replace("\n", "\r").encode(),
        ("# coding: latin-1\n" + GRAPH).encode("latin-1"),
        ("\f# \u2028\n" + GRAPH).encode(),
    ],
)
def test_a_place_is_right_in_any_encoding(tmp_path, data):
    (tmp_path / "g.py").write_bytes(data)
    (graph,) = find_graphs([tmp_path]).graphs
    assert graph.pairs == [("é", "b")]
    assert (*graph.place.span[:2], graph.place.text) == (3, 10, "StateGraph(dict)")


@pytest.mark.parametrize(
    "data, why",
    [
        (b"x = 1\0", "null bytes"),
        (b"x = '\xff'\n", "it does not parse"),
        (b"\n\nx = '\xff'\n", "it is not Python text"),
        (b"# coding: nonsense\n", "unknown encoding"),
        (b"# coding: hex\n", "it is not Python text"),
        (b"x = " + b"[" * 500 + b"]" * 500, "too many nested"),
        (b"x = " + b"-" * 50_000 + b"1", "nested too deeply"),
        (b"#" * 1_000_001, "larger than 1,000,000 bytes"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, data, why):
    (tmp_path / "bad.py").write_bytes(data)
    write(tmp_path, {"g.py": "from bad import x\n" + GRAPH})
    found = find_graphs([tmp_path])
    ((path, reason),) = found.passed_over
    assert path.endswith("bad.py") and why in reason
    assert len(found.graphs) == 1


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="this Python reads it")
@pytest.mark.parametrize("text", ["type A = int", "def f[T](x): pass", 'f"{x["a"]}"'])
def test_newer_syntax_asks_for_a_newer_python(tmp_path, text):
    write(tmp_path, {"g.py": text})
    ((_, why),) = find_graphs([tmp_path]).passed_over
    assert "line 1" in why and "a later Python than 3.11" in why


@posix_only
def test_links_and_pipes_never_hold_it_up(tmp_path):
    write(
        tmp_path,
        {"g.py": "from loop import x\nfrom .pipe import y\nimport up.z\n" + GRAPH},
    )
    (tmp_path / "loop.py").symlink_to("loop.py")
    (tmp_path / "up").symlink_to(tmp_path)
    (tmp_path / "same.py").symlink_to("g.py")
    os.mkfifo(tmp_path / "pipe.py")
    found = find_graphs([tmp_path])
    assert len(found.graphs) == 1
    assert [os.path.basename(x.path) for x in found.passed_over] == [
        "loop.py",
        "pipe.py",
    ]


@pytest.mark.parametrize(
    "mark",
    [
        "pyvenv.cfg",
        "conda-meta/x",
        "lib/python3.12/site-packages/x.py",
        "Lib/site-packages/x.py",
    ],
)
def test_a_virtual_environment_is_skipped(tmp_path, mark):
    write(tmp_path, {f"env/{mark}": "", "env/bin/g.py": GRAPH, "venv/g.py": GRAPH})
    (graph,) = find_graphs([tmp_path]).graphs
    assert graph.place.file.path.parent.name == "venv"
