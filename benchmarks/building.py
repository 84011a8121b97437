"""Building a spec for a benchmark, with the real command."""

import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
_scratch = tempfile.TemporaryDirectory()
sys.path.append(_scratch.name)


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="g", dir=_scratch.name))


def command(
    *words: object, cwd: Path = ROOT, **variables: str
) -> subprocess.CompletedProcess[str]:
    program, *rest = map(str, words)
    return subprocess.run(
        [BIN / program, *rest],
        cwd=cwd,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def succeed(*words: object, cwd: Path = ROOT) -> None:
    result = command(*words, cwd=cwd)
    if result.returncode:
        raise AssertionError(result.stdout + result.stderr)


class Refused(Exception):
    """`gen build` found a fault. The text is its first line."""


def build(spec: str, *children: str, checkout: Path = ROOT) -> Any:
    """`checkout` is the folder of the gen that builds it."""
    folder = new_folder()
    for number, text in enumerate((spec, *children)):
        (folder / f"graph{number}.yaml").write_text(text)
    result = command(
        "gen", "build", ".", "-o", ".", cwd=folder, PYTHONPATH=str(checkout)
    )
    if result.returncode:
        raise Refused(result.stdout.split("\n")[0] or result.stderr)
    importlib.invalidate_caches()
    return importlib.import_module(f"{folder.name}.graph0")
