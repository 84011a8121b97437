import json
import shutil
import sys
from functools import cache

import pytest

from tests.released.comparing import RELEASE
from tests.support import succeed


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A copy of the release's project, built with today's gen."""
    folder = tmp_path_factory.mktemp("released") / "release1"
    shutil.copytree(RELEASE, folder)
    succeed("gen", "build", cwd=folder / "project")
    return folder / "project"


@pytest.fixture(scope="session")
def today(built):
    """What one of the project's programs reports now. Each runs once."""

    @cache
    def results(program, *arguments):
        path = built.parent / "today.json"
        succeed(sys.executable, f"{program}.py", path, *arguments, cwd=built)
        return json.loads(path.read_text())

    return results
