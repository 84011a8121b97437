"""Serving the pages on loopback."""

import errno
import os
import secrets
import socket
import threading
from typing import Self

import uvicorn

from gen.errors import CannotRun
from gen.ui.app import make_app
from gen.ui.guard import Guard
from gen.ui.site import Site

_HOST = "127.0.0.1"
_TIME_TO_ANSWER = 2.0  # seconds for the requests under way, once it is told to stop


class Server:
    """It listens as soon as it is made, and answers within a `with` block."""

    def __init__(self, site: Site, port: int = 0) -> None:
        listener = _listen(port)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        self.address = f"http://{_HOST}:{port}/?token={token}"
        config = uvicorn.Config(
            Guard(make_app(site), token, port, site.read_only),
            log_config=None,  # logging is for the user's code to set up
            log_level="error",
            access_log=False,  # which would hold the token
            lifespan="off",
            ws="none",
            proxy_headers=False,
        )
        self._site, self._server = site, uvicorn.Server(config)
        # Off the main thread, uvicorn leaves signals alone, and a slow page delays no exit.
        self._thread = threading.Thread(
            target=self._server.run, args=[[listener]], daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.should_exit = True
        self._thread.join(_TIME_TO_ANSWER)
        self._site.close()


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        why = os.strerror(error.errno or errno.EINVAL).lower()
        raise CannotRun(f"port {port}: {why}; give another --port, or none") from None
    # Or each small answer would wait 40 ms for the browser to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
