"""A real Postgres server on loopback, and a real pooler in front of it."""

import itertools
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.postgres.admin import query, until
from tests.support import missing, need

PASSWORD = "hunter2-sesame"


def program(name):
    """Debian keeps the server's programs off the PATH."""
    places = [*Path("/usr/lib/postgresql").glob("*/bin"), Path("/usr/sbin")]
    found = sorted(place / name for place in places if (place / name).exists())
    return str(found[-1]) if found else need(name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class _Service:
    """A program with a folder and a port. Neither of ours will run as root."""

    def __init__(self):
        self.port, self.process, self._user = free_port(), None, {}
        self.url = f"postgresql://tester:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gen-postgres-"))
        try:
            if os.geteuid() == 0:
                nobody = pwd.getpwnam("nobody")
                self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid}
                shutil.chown(self.folder, **self._user)
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def launch(self, *command):
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                command, cwd=self.folder, stdout=log, stderr=log, **self._user
            )

    def log(self):
        return (self.folder / "log").read_text()

    def start(self):
        def answers():
            assert self.process.poll() is None, self.log()
            with suppress(psycopg.OperationalError):
                return query(self.url, "SELECT 1")
            time.sleep(0.03)

        self.process = self.launch(*self.command())
        until(answers, "the server to start")

    def stop(self):
        """At once, as in a crash."""
        if self.process is not None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()


class Server(_Service):
    def __init__(self, **settings):
        """No test cuts the power, so by default nothing waits for the disk."""
        super().__init__()
        self.pg_dump = program("pg_dump")
        self._names = itertools.count()
        self._settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "fsync": "off",
            "shared_buffers": "32MB",
        } | settings

    def prepare(self):
        options = ("--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust")
        made = self.launch(program("initdb"), *options, "-U", "tester", "data")
        if made.wait():
            missing(f"Postgres cannot be set up here:\n{self.log()}")
        # Only this role's password is checked, since checking one is slow by design.
        rules = "host all careful 127.0.0.1/32 scram-sha-256\n"
        rules += "host all all 127.0.0.1/32 trust\n"
        (self.folder / "data/pg_hba.conf").write_text(rules)

    def command(self):
        settings = (f"--{name}={value}" for name, value in self._settings.items())
        return program("postgres"), "-D", "data", *settings

    def new_url(self):
        """For a schema that is not there yet. Its sessions go by the schema's name."""
        name = f"test{next(self._names)}"
        return f"{self.url}?application_name={name}&schema={name}"


class Pooler(_Service):
    def __init__(self, server, **settings):
        super().__init__()
        self._server, self._settings = server, settings

    def prepare(self):
        settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "any",
        } | self._settings
        lines = [
            "[databases]",
            f"* = host=127.0.0.1 port={self._server.port} user=tester",
        ]
        lines += ["[pgbouncer]", *(f"{key} = {x}" for key, x in settings.items())]
        (self.folder / "pooler.ini").write_text("\n".join(lines))

    def command(self):
        return program("pgbouncer"), "pooler.ini"

    def stop(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    def in_front_of(self, url):
        return url.replace(self._server.url, self.url)
