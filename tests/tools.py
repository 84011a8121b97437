"""The linters and type checkers, as a user's project would run them: at their defaults."""

import fcntl
import json
import sys

from tests.sizes import IS_LONG
from tests.support import CACHE, ROOT, need, run, succeed


def mypy(folder, *paths):
    """All share a cache, in turn. mypy checks again a file that has changed or moved."""
    options = ("--strict", "--config-file=", f"--cache-dir={CACHE / 'mypy'}")
    with open(CACHE / "mypy.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return run("mypy", *options, *paths, cwd=folder, env={"MYPYPATH": str(ROOT)})


def assert_typed(folder, *paths):
    result = mypy(folder, *paths)
    assert result.returncode == 0, result.stdout + result.stderr


def assert_clean(folder, *paths, runtime=IS_LONG, with_mypy=True):
    """Copies of the runtime are all alike, so black and pyright need read only one."""
    files = [
        file
        for path in (folder / x for x in paths)
        for file in (path.rglob("*.py") if path.is_dir() else [path])
        if runtime or "_runtime" not in file.parts
    ]
    assert files
    succeed(
        "ruff",
        "check",
        "--isolated",
        "--no-cache",
        "--target-version",
        "py311",
        *paths,
        cwd=folder,
    )
    succeed("black", "--check", "--diff", "--config", "/dev/null", *files, cwd=folder)
    if with_mypy:
        assert_typed(folder, *paths)
    need("node")
    (folder / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    quiet = {
        "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"
    }  # or it asks the network for updates
    succeed("pyright", "--pythonpath", sys.executable, *files, cwd=folder, env=quiet)
