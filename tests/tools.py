"""The linters and type checkers, as a user's project would run them: at their defaults."""

import json
import sys
from functools import cache

from tests.sizes import IS_LONG
from tests.support import ROOT, need, run, scratch, succeed

_mypy_cache = cache(scratch)  # mypy checks again each file that has changed or moved


def mypy(folder, *paths):
    return run(
        "mypy",
        "--strict",
        "--config-file=",
        f"--cache-dir={_mypy_cache()}",
        *paths,
        cwd=folder,
        env={"MYPYPATH": str(ROOT)},
    )


def assert_typed(folder, *paths):
    result = mypy(folder, *paths)
    assert result.returncode == 0, result.stdout + result.stderr


def assert_clean(folder, *paths, runtime=IS_LONG):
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
    assert_typed(folder, *paths)
    need("node")
    (folder / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    quiet = {
        "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"
    }  # or it asks the network for updates
    succeed("pyright", "--pythonpath", sys.executable, *files, cwd=folder, env=quiet)
