"""Which packages of the runtime an output folder gets, and keeps."""

import shutil
import sys

import pytest

from gen.emit import runtime
from tests.support import ROOT, run, succeed, write


@pytest.fixture
def nested(monkeypatch, tmp_path_factory):
    """The runtime, with a deeper package inside an optional one."""
    source = tmp_path_factory.mktemp("source") / "runtime"
    shutil.copytree(ROOT / "gen/runtime", source)
    write(source, {"temporal/__init__.py": "", "temporal/deep/probe.py": "x = 1\n"})
    monkeypatch.setattr(runtime, "_SOURCE", source)


def test_a_package_comes_and_goes_with_its_target(nested, project, gen):
    probe = (sys.executable, "-c", "import generated._runtime.temporal.deep.probe")
    assert gen("build", "--target", "temporal").out.count("_runtime/") == 1
    succeed(*probe, cwd=project, env={"PYTHONDONTWRITEBYTECODE": ""})
    drift = gen("build", "--check").out
    assert "orphaned: generated/_runtime/temporal/deep/probe.py" in drift
    assert gen("build").code == gen("build", "--check").code == 0
    assert not (project / "generated/_runtime/temporal").exists()
    assert "'generated._runtime.temporal'" in run(*probe, cwd=project).stderr
