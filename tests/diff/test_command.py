"""`gen diff` in real repositories."""

import json
import shutil
from contextlib import chdir

import pytest
from click.testing import CliRunner

from gen.cli import main
from tests.diff.support import PAY
from tests.diff.test_meaning import AGENT
from tests.support import BIN, commit_all, edit, snapshot, succeed, write

LONGER = edit(PAY, "1h", "2h")
OTHER = edit(PAY, "name: pay", "name: other", "  done:", "  over:", ": done", ": over")


@pytest.fixture
def repo(tmp_path):
    write(tmp_path, {"specs/pay.yaml": PAY})
    commit_all(tmp_path)
    return tmp_path


def graphs(folder, *args):
    """The exit status, and the status of each graph that is reported."""
    with chdir(folder):
        words = ["diff", "--format", "json", *map(str, args)]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code != 2, result.stderr
    found = json.loads(result.stdout)["graphs"]
    return result.exit_code, {x["name"]: x["status"] for x in found}


def test_it_compares_the_working_tree_with_a_ref_and_changes_nothing(repo, gen):
    assert gen("diff").out == "No graph has changed since `HEAD`.\n"
    succeed("git", "tag", "live", cwd=repo)
    write(repo, {"specs/pay.yaml": LONGER})
    before = snapshot(repo)
    result = gen("diff", process=True)
    assert result.code == 1 and "fix: write `version: 2`" in result.out
    assert snapshot(repo) == before
    write(repo, {"specs/pay.yaml": LONGER + "version: 2"})
    commit_all(repo)
    assert graphs(repo) == (0, {})
    for ref in ("live", "HEAD~1", ":/all"):
        assert graphs(repo, ref) == (0, {"pay": "changed"} if ref != ":/all" else {})


def test_json_has_every_note(repo, gen):
    write(repo, {"specs/pay.yaml": LONGER})
    report = json.loads(gen("diff", "--format", "json").out)
    [graph] = report["graphs"]
    assert (report["passed"], graph["saved_runs"]) == (False, "safe")
    assert graph["old"] == {
        "name": "pay",
        "file": "specs/pay.yaml",
        "version": 1,
        "max_steps": 7,
    }
    assert {x["effect"] for x in graph["notes"]} == {"unversioned", "change"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pay.yaml": PAY, "new.yaml": OTHER}, (0, {"other": "added"})),
        ({"deep/er é.yml": PAY}, (0, {"pay": "moved"})),
        ({"pay.yaml": edit(PAY, "name: pay", "name: b")}, (1, {"b": "renamed"})),
        ({"b.yaml": edit(PAY, "name: pay", "")}, (1, {"b": "renamed"})),
        ({"b.yaml": OTHER}, (1, {"pay": "removed", "other": "added"})),
        ({}, (1, {"pay": "removed"})),
        ({"pay.yaml": "a: ["}, (1, {"pay": "changed"})),
    ],
)
def test_graphs_come_go_and_move(repo, files, expected):
    shutil.rmtree(repo / "specs")
    write(repo / "specs", files)
    assert graphs(repo) == graphs(repo, "HEAD", "specs") == expected


def test_paths_pick_graphs_on_either_side(repo):
    write(repo, {"specs/other.yaml": OTHER, ".github/ci.yml": "on: push"})
    commit_all(repo)
    (repo / "specs/other.yaml").unlink()
    (repo / "specs/pay.yaml").rename(repo / "specs/moved.yaml")
    for path in ("specs/moved.yaml", "specs/pay.yaml", repo / "specs/moved.yaml"):
        assert graphs(repo, "HEAD", path) == (0, {"pay": "moved"})
    assert graphs(repo, "specs/moved.yaml") == (0, {"pay": "moved"})
    assert graphs(repo, "HEAD", "specs/other.yaml") == (1, {"other": "removed"})
    assert graphs(repo, "HEAD", ".") == (1, {"pay": "moved", "other": "removed"})
    assert graphs(repo / "specs", "HEAD", "moved.yaml") == (0, {"pay": "moved"})


def test_a_named_spec_brings_the_graphs_that_it_calls(tmp_path):
    write(tmp_path, {"a/chat.yaml": AGENT[0], "a/tool.yaml": AGENT[1]})
    commit_all(tmp_path)
    write(tmp_path, {"a/tool.yaml": AGENT[1].replace("confirm", "check")})
    both = {"chat_agent": "changed", "tool_call": "changed"}
    assert graphs(tmp_path, "HEAD", "a/chat.yaml") == (1, both)


def test_each_project_of_a_monorepo_has_its_own_settings_then_and_now(tmp_path):
    settings = '[tool.gen]\nspecs = "{}"\n'.format
    write(tmp_path / "a", {"pyproject.toml": settings("old"), "old/pay.yaml": PAY})
    write(tmp_path / "b", {"pyproject.toml": settings("x"), "x/pay.yaml": LONGER})
    write(tmp_path / "c", {"pyproject.toml": settings("x"), "x/other.yaml": OTHER})
    commit_all(tmp_path)
    assert graphs(tmp_path) == (0, {})
    (tmp_path / "a/old").rename(tmp_path / "a/new")
    write(tmp_path / "a", {"pyproject.toml": settings("new")})
    for place in (
        (tmp_path,),
        (tmp_path / "a",),
        (tmp_path / "a/new",),
        (tmp_path, "a"),
    ):
        assert graphs(*place) == (0, {"pay": "moved"})
    assert graphs(tmp_path / "b") == (0, {})
    (tmp_path / "c").rename(tmp_path / "d")
    assert graphs(tmp_path) == (0, {"pay": "moved", "other": "moved"})
    shutil.rmtree(tmp_path / "d")
    assert graphs(tmp_path) == (1, {"pay": "moved", "other": "removed"})


@pytest.mark.parametrize("link", ["specs", "specs/pay.yaml"])
def test_links_are_followed_within_the_commit(tmp_path, link):
    write(tmp_path, {"real/specs/pay.yaml": PAY})
    (tmp_path / link).parent.mkdir(exist_ok=True)
    (tmp_path / link).symlink_to("../" * link.count("/") + f"real/{link}")
    commit_all(tmp_path)
    write(tmp_path, {"real/specs/pay.yaml": LONGER})
    assert graphs(tmp_path) == (1, {"pay": "changed"})


def test_a_spec_of_another_repository_is_not_taken_for_new(repo, gen):
    write(repo, {"specs/vendor/other.yaml": OTHER})
    commit_all(repo / "specs/vendor")
    result = gen("diff")
    assert result.code == 2 and "run `gen diff` in its own" in result.err


@pytest.mark.parametrize(
    "ref",
    ["nowhere", "--output=x", "-h", "", "HEAD~9", "^HEAD", "HEAD..HEAD", "HEAD:specs"],
)
def test_a_ref_must_name_one_commit(repo, gen, ref):
    before, result = snapshot(repo), gen("diff", "--", ref)
    assert result.code == 2 and f"`{ref}` is not a commit" in result.err
    assert snapshot(repo) == before


def test_each_lack_is_named(tmp_path, gen):
    def refusal(*args, **options):
        result = gen("diff", *args, **options)
        assert result.code == 2
        return result.err

    write(tmp_path, {"README": ""})
    ceiling = {"GIT_CEILING_DIRECTORIES": str(tmp_path.parent)}
    assert "is in no git checkout" in refusal(env=ceiling)
    assert "git cannot be run" in refusal(env={"PATH": str(BIN)})
    succeed("git", "init", "-q", cwd=tmp_path)
    assert "nothing is committed here yet" in refusal()
    commit_all(tmp_path)
    assert "specs does not exist" in refusal()
    assert "typo does not exist" in refusal("HEAD", "typo")
    write(tmp_path, {"specs/pay.yaml": PAY})
    commit_all(tmp_path)
    succeed("git", "clone", "-q", "--depth=1", tmp_path.as_uri(), tmp_path / "ci")
    assert "this clone is shallow" in refusal("HEAD~1", "ci/specs")
