import gc
import logging
from contextlib import chdir
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from gen.cli import main
from tests.postgres.server import Server as Postgres
from tests.support import CAPSTONE, RETRIEVAL, need, run, write
from tests.temporal.server import Server

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of whatever modules earlier tests have imported,
# whatever the seed. It has no setting to stop that.
providers._get_local_constants = lambda: providers._local_constants


# `gen` sets this when a test calls it in this process, so let all tests have the same.
gc.set_threshold(200_000)


@pytest.hookimpl(wrapper=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a server or a timer."""
    return (yield) + 1


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """What earlier files left alive is mostly there for good, so the collector skips it."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def quiet():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


@pytest.fixture
def project(tmp_path):
    """A folder with two specs in `specs/`."""
    write(
        tmp_path, {"specs/capstone.yaml": CAPSTONE, "specs/retrieval.yaml": RETRIEVAL}
    )
    return tmp_path


@pytest.fixture
def gen(tmp_path):
    """The command, in the test's folder. An exception that escapes fails the test."""

    def invoke(*args, process=False, **options):
        if process:
            done = run("gen", *args, cwd=tmp_path, **options)
            assert "Traceback" not in done.stderr, done.stderr
            code, out, err = done.returncode, done.stdout, done.stderr
        else:
            with chdir(tmp_path):
                words = [*map(str, args)]
                result = CliRunner().invoke(
                    main, words, catch_exceptions=False, **options
                )
            code, out, err = result.exit_code, result.stdout, result.stderr
        return SimpleNamespace(code=code, out=out, err=err, text=out + err)

    return invoke


@pytest.fixture(scope="session")
def temporal_server(tmp_path_factory):
    with Server(need("temporal"), tmp_path_factory.mktemp("temporal")) as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def url(postgres_server):
    """Of a schema of the test's own, which its first runner makes."""
    return postgres_server.new_url()


@pytest.fixture(params=["sqlite", "postgres"])
def new_place(request):
    """Gives a folder a place for its runs, of each kind in turn. See `processes.place`."""

    def new(folder):
        folder.mkdir(exist_ok=True)
        if request.param == "sqlite":
            return folder / "runs.db"
        url = request.getfixturevalue("postgres_server").new_url()
        write(folder, {"url": url})
        return url

    return new


@pytest.fixture
def where(new_place, tmp_path):
    return new_place(tmp_path)
