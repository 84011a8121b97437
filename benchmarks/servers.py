"""A throwaway Postgres server on loopback."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from benchmarks.workload import NotMeasured


@contextmanager
def postgres_server() -> Iterator[Any]:
    """The tests' own, but one that waits for the disk, with Postgres's default cache."""
    settings = {"fsync": "on", "shared_buffers": "128MB", "max_connections": 200}
    try:
        with import_module("tests.postgres.server").Server(**settings) as server:
            yield server
    except import_module("pytest").skip.Exception as missing:
        raise NotMeasured(f"it needs Postgres, and {missing}") from None


def new_database(server: Any) -> str:
    name = f"runs_{uuid.uuid4().hex}"
    import_module("tests.postgres.admin").query(server.url, f"CREATE DATABASE {name}")
    return f"{server.url.rpartition('/')[0]}/{name}"
