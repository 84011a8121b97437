"""Checking, building and importing specs from a test."""

import atexit
import importlib
import itertools
import os
import re
import shutil
import subprocess
import sys
import tempfile
import textwrap
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from gen.checks import check_all
from gen.emit import graph_files, shared_files
from gen.project.settings import TARGETS
from gen.spec.reader import read_spec
from tests.resident import Resident
from tests.startup import sitecustomize

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
CAPSTONE = (ROOT / "specs" / "capstone.yaml").read_text()
RETRIEVAL = (ROOT / "specs" / "retrieval.yaml").read_text()
BIN = Path(sys.executable).parent
_numbers = itertools.count()
_installed = []


def scratch():
    """A folder that lasts as long as this process."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def python_path(*folders):
    """The environment of a process that imports from these folders."""
    startup = Path(sitecustomize.__file__).parent
    return {"PYTHONPATH": os.pathsep.join(map(str, (*folders, startup)))}


if "GEN_TESTS_CACHE" not in os.environ:  # in the session's first process
    os.environ["GEN_TESTS_CACHE"] = str(scratch())
    os.environ |= python_path(*filter(None, [os.environ.get("PYTHONPATH")]))
    sitecustomize.share_bytecode(os.environ["GEN_TESTS_CACHE"])
CACHE = Path(os.environ["GEN_TESTS_CACHE"])
ENV = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
ENV["PIP_COMPILE"] = "no"  # most of what pip installs is never imported


def edit(text, *pairs):
    """The text with each old part, which must be in it, replaced by the new."""
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


def check(*specs, file="graph.yaml"):
    """The verdict on each spec that is a graph at all, and all the findings."""
    read = []
    for number, spec in enumerate(specs):
        data = spec if isinstance(spec, bytes) else textwrap.dedent(spec).encode()
        read.append(read_spec(f"child{number}.yaml" if number else file, data))
    graphs = [pair for pair in read if pair[0] is not None]
    verdicts = check_all(graphs, len(graphs) == len(read))
    unread = [f for graph, findings in read if graph is None for f in findings]
    findings = unread + [f for verdict in verdicts for f in verdict.findings]
    assert all(finding.message and finding.help for finding in findings)
    return verdicts, findings


def rules(*specs, **options):
    return [finding.rule for finding in check(*specs, **options)[1]]


def only_finding(*specs, errors=False, **options):
    findings = [f for f in check(*specs, **options)[1] if f.is_error or not errors]
    assert len(findings) == 1, [(f.rule, f.message) for f in findings]
    return findings[0]


def passed(*specs, **options):
    verdicts, findings = check(*specs, **options)
    assert not [(f.rule, f.message) for f in findings if f.is_error]
    return verdicts


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def snapshot(folder):
    """The bytes of each file below the folder, less Python's caches."""
    files = (
        p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def commit_all(folder):
    git = (need("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "all"]):
        succeed(*git, *arguments, cwd=folder)


@cache
def _home():
    """A folder on the import path, with one copy of the runtime for all to link to."""
    home = scratch()
    shared = shared_files({"runner", "classes", *TARGETS})
    write(home, {name: text for name, text in shared.items() if "/" in name})
    sys.path.insert(0, str(home))
    return home


def _package(files):
    """The name of a new package that has these files and the runtime."""
    package = _home() / f"built{next(_numbers)}"
    write(package, {"__init__.py": ""} | files)
    (package / "_runtime").symlink_to(_home() / "_runtime")
    importlib.invalidate_caches()
    return package.name


@cache
def build(*specs):
    """The first graph's module, in a package with a runtime of its own."""
    verdicts = passed(*specs)
    package = _package(graph_files(verdicts, ["temporal"], runner=True))
    return importlib.import_module(f"{package}.{verdicts[0].graph.name}")


@cache
def _imported_runtime():
    """The modules of one runtime, by their names within a package."""
    package = _package({})
    paths = (x for x in shared_files({"runner", "classes"}) if "/" in x)
    names = [re.sub(r"(/__init__)?\.py$", "", x).replace("/", ".") for x in paths]
    return {name: importlib.import_module(f"{package}.{name}") for name in names}


def install(verdicts):
    """The first graph's module, for fuzzing.

    All share one imported runtime, and only the latest few packages stay importable.
    """
    package = _package(graph_files(verdicts, (), runner=True))
    sys.modules.update({f"{package}.{k}": x for k, x in _imported_runtime().items()})
    _installed.append(package)
    if len(_installed) > 16:
        _uninstall(_installed.pop(0))
    return importlib.import_module(f"{package}.{verdicts[0].graph.name}")


def _uninstall(package):
    for name in [name for name in sys.modules if name.startswith(f"{package}.")]:
        del sys.modules[name]
    sys.modules.pop(package, None)
    sys.path_importer_cache.pop(str(_home() / package), None)
    shutil.rmtree(_home() / package)


_GEN = Resident(sys.executable, "-P", ROOT / "tests/forking_gen.py", env=ENV)


def fork_gen(command, cwd, input="", errors_to="err"):
    """Runs `gen` in a fork of a process that has imported it, which is much quicker."""
    with tempfile.TemporaryDirectory() as folder:
        streams = {"in": input, "out": "", "err": ""}
        write(Path(folder), streams)
        paths = [f"{folder}/{name}" for name in ("in", "out", errors_to)]
        code = _GEN.ask([command, os.path.abspath(cwd or "."), paths])
        out, err = (Path(folder, name).read_text("utf-8") for name in ("out", "err"))
    return subprocess.CompletedProcess(command, code, out, err)


def run(*command, cwd=None, env=None, input="", **options):
    """A plain `gen` is forked. `test_installed.py` starts each command from nothing."""
    command = [*map(str, command)]
    if command[0] == "gen" and not (env or options or _GEN.is_busy):
        return fork_gen(command, cwd, input)
    return subprocess.run(
        command,
        cwd=cwd,
        env=ENV | (env or {}),
        input=input,
        encoding="utf-8",
        capture_output=True,
        check=False,
        timeout=600,
        **options,
    )


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def need(program):
    """The path of an outside program. Without it a test skips, except in CI."""
    path = shutil.which(program, path=f"{ROOT / '.tools/bin'}{os.pathsep}{ENV['PATH']}")
    if path is None:
        missing(f"`{program}` is not installed")
    return path


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def nothing(*args):
    return None


def fail(*args):
    raise RuntimeError("boom")


def capstone_bodies(module, **changed):
    """Bodies that take the capstone straight to its gate, and record what is called."""
    calls = []
    bodies = {
        "research": lambda state: {"findings": ["fact"]},
        "draft": lambda state: {"draft": f"draft {state.attempts}"},
        "review": lambda state: module.Command(goto="approval"),
        "publish": nothing,
        "handle_error": nothing,
    } | changed

    def recorded(name, body):
        def call(state, *rest):
            calls.append((name, *rest))
            return body(state, *rest)

        return call

    def keys():
        return [call[1] for call in calls if call[0] == "publish"]

    wrapped = {name: recorded(name, body) for name, body in bodies.items()}
    return SimpleNamespace(**wrapped, calls=calls, keys=keys)


class Clock:
    """A clock that moves only when it is told to."""

    START = datetime(2030, 1, 1, tzinfo=UTC)

    def __init__(self):
        self.now = self.START

    def __call__(self):
        return self.now

    def pass_(self, **span):
        self.now += timedelta(**span)
