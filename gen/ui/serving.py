"""Serving the pages on loopback."""

import secrets
import socket

import uvicorn

from gen.errors import CannotRun
from gen.ui.app import make_app
from gen.ui.guard import Guard
from gen.ui.site import Site

_HOST = "127.0.0.1"


class Server:
    """It listens as soon as it is made, so its address works once it is printed."""

    def __init__(self, site: Site, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((_HOST, port))
        except OSError as error:
            raise CannotRun(f"port {port}: {error.strerror}") from None
        port, token = self._socket.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{_HOST}:{port}/?token={token}"
        app = Guard(make_app(site), token, port, site.read_only)
        config = uvicorn.Config(
            app, log_level="warning", lifespan="off", ws="none", proxy_headers=False
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Until `stop`, or on the main thread until a signal."""
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True
