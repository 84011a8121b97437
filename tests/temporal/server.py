"""A real Temporal server on loopback."""

import socket
import subprocess
import time

from tests.support import run


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, program, folder, **config):
        self.program, self.folder, self.config = program, folder, config
        self.port = _free_port()
        self.address = f"127.0.0.1:{self.port}"

    def start(self):
        config = {"frontend.enableServerVersionCheck": "false", **self.config}
        command = [
            self.program,
            "server",
            "start-dev",
            "--headless",
            "--ip",
            "127.0.0.1",
        ]
        command += ["--port", str(self.port), "--db-filename", str(self.folder / "db")]
        command += ["--sqlite-pragma", "journal_mode=WAL"]
        for key, value in config.items():
            command += ["--dynamic-config-value", f"{key}={value}"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + 60
        ready = ("workflow", "count", "--address", self.address)
        while run(self.program, *ready).returncode:
            alive = self.process.poll() is None and time.monotonic() < deadline
            assert alive, (self.folder / "log").read_text()
            time.sleep(0.2)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
