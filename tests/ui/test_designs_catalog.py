"""The catalog follows the files, and never gives an old verdict as the present one."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gen.checks import check_graph
from gen.errors import CannotRun
from gen.operate.designs import checking, stamps
from gen.operate.designs.catalog import Catalog
from gen.project.specs import load
from tests.support import write

PLAIN = """\
doc: first
start: work
on_error: failed
nodes:
  work: {next: done}
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""
CALLER = PLAIN.replace("{next", "{call: {graph: child}, next")
LOOPING = PLAIN.replace("{next: done}", "{goto: [work, done]}")
PROJECT = "[tool.gen]\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def checked(monkeypatch):
    """The name of each graph, as it is checked."""
    names = []

    def check(facts, findings):
        names.append(facts.graph.name)
        return check_graph(facts, findings)

    monkeypatch.setattr(checking, "check_graph", check)
    return names


def by_key(catalog):
    return {spec.key: spec for spec in catalog.specs(lambda spec: True)}


def catalog_of(files, *paths):
    write(Path(), files)
    return Catalog([*map(Path, paths)])


def standings(catalog):
    return {x.key: x.standing for x in catalog.specs(lambda spec: True)}


def problems(catalog):
    return "\n".join(catalog.contents(lambda spec: True).listing.problems)


def test_it_follows_new_renamed_and_deleted_specs():
    catalog = catalog_of({})
    assert (standings(catalog), problems(catalog)) == ({}, "")
    write(Path("specs"), {"a.yaml": PLAIN, "deep/b.yaml": LOOPING})
    assert standings(catalog) == {"a": "proved", "b": "refused"}
    os.rename("specs/a.yaml", "specs/c.yaml")
    os.remove("specs/deep/b.yaml")
    assert standings(catalog) == {"c": "proved"}


def test_two_saves_of_one_size_in_one_tick_are_both_seen(monkeypatch):
    catalog = catalog_of({"specs/a.yaml": PLAIN})
    frozen, stat = os.stat("specs/a.yaml"), os.stat
    is_spec = Path("specs/a.yaml").__eq__
    monkeypatch.setattr(
        os, "stat", lambda x, **k: frozen if is_spec(x) is True else stat(x, **k)
    )
    for doc in ("first", "later", "again"):
        Path("specs/a.yaml").write_text(PLAIN.replace("first", doc))
        assert catalog.spec("a").verdict.graph.doc == doc


def test_settled_files_are_not_read_until_one_is_replaced(monkeypatch):
    monkeypatch.setattr(stamps, "_COARSEST_TICK", 0)
    catalog = catalog_of(
        {"specs/a.yaml": PLAIN, "new": PLAIN.replace("first", "later")}
    )
    verdict = catalog.spec("a").verdict
    with monkeypatch.context() as patch:
        patch.delattr(checking, "bytes_of")
        assert catalog.spec("a").verdict is verdict
    os.utime("new", ns=(0, os.stat("specs/a.yaml").st_mtime_ns))
    os.replace("new", "specs/a.yaml")
    assert catalog.spec("a").verdict.graph.doc == "later"


def test_only_a_changed_spec_and_its_callers_are_checked_again(checked):
    files = {"child.yaml": PLAIN, "other.yaml": PLAIN, "parent.yaml": CALLER}
    catalog = catalog_of(files, ".")
    other = by_key(catalog)["other"].verdict
    for name, text, affected in [
        ("child.yaml", PLAIN, []),
        ("parent.yaml", CALLER + "\n", ["parent"]),
        ("child.yaml", LOOPING, ["child", "parent"]),
    ]:
        checked.clear()
        Path(name).write_text(text)
        assert by_key(catalog)["other"].verdict is other
        assert checked == affected
    found = [x for spec in catalog.specs(lambda spec: True) for x in spec.findings]
    assert found == load([*map(Path, files)]).findings != []


@pytest.mark.parametrize("text", ["", PLAIN[:45], "nodes: [", PLAIN + "nods: 1", "\0"])
def test_a_broken_spec_keeps_its_last_good_design_and_no_proof(text):
    catalog = catalog_of({"specs/a.yaml": "name: named\n" + PLAIN})
    good = catalog.spec("named").verdict
    os.remove("specs/a.yaml")  # as an editor may, before it writes
    assert catalog.spec("named") is None
    write(Path("specs"), {"a.yaml": text, "never.yaml": text})
    assert {k: x.last_good for k, x in by_key(catalog).items()} == {
        "named": good,
        "never": None,
    }
    assert standings(catalog) == {"named": "broken", "never": "broken"}
    spec = catalog.spec("named")
    assert spec.findings and (spec.verdict, spec.results) == (None, [])


@pytest.mark.parametrize("child", [LOOPING, "nodes: [", PLAIN + "nods: 1"])
def test_the_caller_of_a_faulty_graph_is_not_proved(child):
    files = {"specs/child.yaml": PLAIN, "specs/parent.yaml": CALLER}
    catalog = catalog_of(files, "specs/parent.yaml")
    assert standings(catalog) == {"parent": "proved", "child": "proved"}
    Path("specs/child.yaml").write_text(child)
    assert standings(catalog)["parent"] == "partly proved"
    assert catalog.spec("parent").faulty_callees == ["child"]


def test_a_check_that_fails_costs_only_its_own_spec(monkeypatch):
    def check(facts, findings):
        if facts.graph.name == "a":
            raise CannotRun("the solver did not start")
        return check_graph(facts, findings)

    monkeypatch.setattr(checking, "check_graph", check)
    catalog = catalog_of({"specs/a.yaml": PLAIN, "specs/b.yaml": PLAIN})
    assert standings(catalog) == {"a": "unchecked", "b": "proved"}
    assert catalog.spec("a").failure == "the solver did not start"


def test_many_threads_share_one_check_and_saves_that_were_replaced_get_none(
    monkeypatch,
):
    docs, began, go = [], threading.Event(), threading.Event()

    def check(facts, findings):
        docs.append(facts.graph.doc)
        began.set()
        go.wait()
        return check_graph(facts, findings)

    monkeypatch.setattr(checking, "check_graph", check)
    catalog = catalog_of({"specs/a.yaml": PLAIN})
    with ThreadPoolExecutor(8) as pool:
        try:
            asked = [pool.submit(catalog.of_graph, "a") for _ in range(8)]
            began.wait()
            for doc in ("second", "third"):
                Path("new").write_text(PLAIN.replace("first", doc))
                os.replace("new", "specs/a.yaml")
                assert catalog.spec("a", 0).standing == "checking"
        finally:
            go.set()
    assert {x.result().verdict.graph.doc for x in asked} == {"third"}
    assert docs == ["first", "third"]


def test_equal_names_in_two_projects_are_told_apart():
    files = {"x/pyproject.toml": PROJECT, "y/pyproject.toml": PROJECT}
    catalog = catalog_of(
        files | {"x/specs/a.yaml": PLAIN, "y/specs/b.yaml": PLAIN}, "x", "y"
    )
    assert list(by_key(catalog)) == ["a", "b"]
    Path("y/specs/b.yaml").write_text("name: a\n" + PLAIN)
    assert list(by_key(catalog)) == ["x/specs/a.yaml", "y/specs/b.yaml"]
    assert [catalog.spec(key).path.parts[0] for key in "ab"] == ["x", "y"]
    assert catalog.of_graph("a") is catalog.of_graph("a", Path("runs.db")) is None
    assert catalog.of_graph("a", Path("y/runs.db")).key == "y/specs/b.yaml"


def test_broken_settings_and_a_path_that_vanishes_hide_no_other_spec():
    files = {"x/pyproject.toml": PROJECT, "x/specs/a.yaml": PLAIN, "y/b.yaml": PLAIN}
    catalog = catalog_of(files, "x", "y")
    assert standings(catalog) == {"a": "proved", "b": "proved"}
    write(Path("x"), {"pyproject.toml": "[tool.gen", "specs/a.yaml": LOOPING})
    assert standings(catalog) == {"a": "refused", "b": "proved"}
    assert "x/pyproject.toml cannot be read" in problems(catalog)
    assert standings(Catalog(catalog.paths)) == {"b": "proved"}
    write(Path("x"), {"pyproject.toml": PROJECT})
    os.rename("y", "z")
    assert standings(catalog) == {"a": "refused"}
    assert problems(catalog).startswith("y does not exist")
    os.rename("z", "y")
    assert (len(standings(catalog)), problems(catalog)) == (2, "")


def test_a_spec_that_cannot_be_opened_says_why():
    catalog = catalog_of({"specs/a.yaml": PLAIN})
    os.symlink("nowhere", "specs/link.yaml")
    assert standings(catalog) == {"a": "proved", "link": "broken"}
    assert "No such file" in catalog.spec("link").findings[0].message


def test_it_follows_the_settings():
    catalog = catalog_of({"pyproject.toml": PROJECT, "flows/a.yaml": PLAIN})
    assert (standings(catalog), problems(catalog)) == ({}, "")
    Path("pyproject.toml").write_text(PROJECT + 'specs = ["flows", "more"]')
    assert standings(catalog) == {"a": "proved"}
    assert problems(catalog) == "more does not exist, and pyproject.toml lists it"


def test_other_json_is_passed_over_unless_it_is_named_or_among_the_specs():
    files = dict.fromkeys(["package.json", "named.json", "specs/odd.json"], '{"a": 1}')
    catalog = catalog_of(files | {"a.yaml": PLAIN}, ".", "named.json")
    assert standings(catalog) == {"a": "proved", "named": "broken", "odd": "broken"}
    assert catalog.contents(lambda spec: False).listing.others == 1
