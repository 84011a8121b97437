"""Which store a name gives, and that no password is ever shown."""

import logging
import sys
import traceback
from pathlib import Path
from urllib.parse import quote

import pytest

from generated import capstone
from tests.postgres.admin import query
from tests.postgres.server import PASSWORD, free_port
from tests.support import ROOT, capstone_bodies, python_path, run, succeed, write

STATE = capstone.State(question="q")
# Each half of the password is looked for, as libpq quotes whichever it stumbles on.
WRONG = [
    "postgresql://careful:hunter2-sesame@{server}/postgres",
    "postgres://careful@{server}/postgres?password=hunter2-sesame",
    "postgres://careful@{server}/postgres?pass%77ord=hunter2-sesame&sslpassword=sesame",
    "postgresql://tester:hunter2-sesame@{server}/nothing",
    "postgresql://tester:hunter2-sesame@{closed}/postgres",
    "postgresql://tester:hunter2-sesame@{server}/postgres?sslmode=perhaps",
    "postgresql://tester:hunter2-sesame@{server}/postgres?connect_timeout=soon",
    "postgresql://tester:hunter2-sesame@{server}/postgres?colour=red",
    "postgresql://tester:hunter2-sesame@{server}/postgres?schema=",
    "postgresql://tester:hunter2-sesame@{server}/postgres?schema=" + "s" * 64,
    "postgresql://tester:hunter2@sesame@{server}/postgres",
    "postgresql://tester:hunter2/sesame@{server}/postgres",
    "postgresql://tester:12/hunter2?sesame=x@{server}/postgres",
    "postgresql://tester:hunter2%sesame@{server}/postgres",
    "postgresql://tester:hunter2%ffsesame@{server}/postgres",
    "postgresql://tester:hunter2%00sesame@{server}/postgres",
    "postgresql://tester:hunter2\udcffsesame@{server}/postgres",
    "postgresql://tester:hunter2-sesame@[::1/postgres",
    "postgresql://tester:hunter2-sesame/postgres",
    "postgresql://{server}?password=hunter2@sesame",
    "postgresql://{server}/postgres?password=hunter2&sesame",
    "postgresql://{server}/postgres?password=hunter2&sesame=x",
    "postgresql://{server}/postgres?password=hunter2=sesame",
    "postgresql://{server}/postgres&password=hunter2-sesame",
    "postgresql://{server}/postgres?sslmode=prefer?password=hunter2-sesame",
    "postgresql:/tester:hunter2-sesame@{server}/postgres",
    "postgresql//tester:hunter2-sesame@{server}/postgres",
    "postgresql+psycopg://tester:hunter2-sesame@{server}/postgres",
    "POSTGRESQL://tester:hunter2-sesame@{server}/postgres",
    " 'postgresql://tester:hunter2-sesame@{server}/postgres'\n",
    "mysql://tester:hunter2-sesame@{server}/postgres",
    "host=127.0.0.1 user=tester password=hunter2-sesame",
]
ENV = python_path(ROOT)
REAL = "p@ss/w:rd? #%&=é"


@pytest.fixture(scope="module")
def address(postgres_server):
    query(postgres_server.url, f"CREATE ROLE careful SUPERUSER LOGIN PASSWORD '{REAL}'")
    return f"127.0.0.1:{postgres_server.port}"


def assert_secret(text):
    assert text and not [half for half in PASSWORD.split("-") if half in text], text


def runner(where):
    return capstone.Runner(capstone_bodies(capstone), where)


@pytest.mark.parametrize("form", WRONG)
def test_no_error_shows_the_password(form, address, gen, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, "psycopg")
    url = form.format(server=address, closed=f"127.0.0.1:{free_port()}")
    with pytest.raises(capstone.StorageError) as caught:
        runner(url)
    error = caught.value
    while error is not None:  # even a context that a traceback would leave out
        assert_secret("".join(traceback.format_exception(error)) + repr(error))
        error = error.__cause__ or error.__context__
    for words in (["list"], ["backup", "copy.db"]):
        result = gen("runs", *words, "--db", url)
        assert result.code == 2
        assert_secret(result.text + caplog.text)
    assert not list(tmp_path.iterdir())


def test_a_url_that_was_made_a_path_is_not_taken_for_a_file(url):
    with pytest.raises(capstone.StorageError, match="malformed") as caught:
        runner(Path(url))
    assert_secret(str(caught.value))


def test_a_password_may_come_in_any_of_libpqs_ways(address, monkeypatch):
    encoded = quote(REAL, safe="")
    runner(f"postgresql://careful:{encoded}@{address}/postgres").start(STATE, id="1")
    assert runner(f"postgres://careful@{address}/postgres?password={encoded}").get("1")
    plain = f"postgresql://careful@{address}/postgres"
    with pytest.raises(capstone.StorageError, match="no password supplied"):
        runner(plain)
    monkeypatch.setenv("PGPASSWORD", REAL)
    assert runner(plain).get("1").status == "waiting"
    assert query(plain, "SELECT count(*) FROM gen.runs WHERE id = '1'") == [(1,)]


def test_the_commands_take_a_url_and_pass_it_on_without_its_password(project, gen, url):
    nodes = (
        "from tests.support import capstone_bodies\nfrom generated import capstone\n"
    )
    write(project, {"mine.py": f"{nodes}nodes = capstone_bodies(capstone)\n"})
    assert gen("build", "--target", "postgres").code == 0
    shown, db = url.replace(f":{PASSWORD}", ""), ("--db", f"{url}&password={PASSWORD}")

    def command(*words, code=0, process=False):
        result = gen(*words, *db, process=process, **({"env": ENV} if process else {}))
        assert result.code == code, result.text
        assert_secret(result.text)
        return result.text

    assert "no runs have been saved" in command("runs", "list", code=2)
    assert "no runs have been saved" in command("runs", "list", code=2)  # still
    start = ("run", "specs/capstone.yaml", "--set", "question=q", "--id", "1")
    bodies = ("--nodes", "mine:nodes")
    assert f"--db '{shown}'" in command(*start, *bodies, process=True)
    assert f"--db '{shown}'" in command("runs", "show", "1")
    assert "waiting" in command("runs", "list")
    command("runs", "check")
    assert "approval" in command("diagram", "--run", "1")
    assert "is done" in command("runs", "send", "1", "approve", *bodies, process=True)
    assert "pg_dump --schema test" in command("runs", "backup", "copy", code=2)
    assert "Deleted" in command("runs", "delete", "1")
    assert shown in command("runs", "show", "1", code=2)


def test_the_store_comes_with_its_target_and_says_what_it_lacks(project, gen, url):
    def use(*flags):
        code = f"from generated import retrieval as r; r.Runner(None, {url!r}).list()"
        write(project, {"use.py": code})
        result = run(sys.executable, *flags, "use.py", cwd=project)
        return result.stderr.rpartition("StorageError: ")[2]

    assert gen("build").code == 0
    assert "gen build --target postgres" in use()
    assert gen("build", "--target", "postgres").code == 0
    assert 'pip install "psycopg[binary]"' in use("-S")
    on_a_file = "from generated import retrieval as r; r.Runner(None, 'runs.db').list()"
    succeed(sys.executable, "-S", "-c", on_a_file, cwd=project)
    assert (
        gen("build", "specs/capstone.yaml").code == 0
    )  # its neighbour keeps the store
    assert use() == ""
    assert gen("build").code == 0
    assert not (project / "generated/_runtime/postgres").exists()
    write(project, {"pyproject.toml": "[tool.gen]\nrunner = false\n"})
    refused = gen("build", "--target", "postgres")
    assert refused.code == 2 and "`postgres` needs `Runner`" in refused.err
