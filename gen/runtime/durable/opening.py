"""Choosing the store for a file or a URL. Each is imported when it is first needed."""

import os
from importlib import import_module
from typing import cast

from ..contract import StorageError
from .store import Store
from .urls import is_url, parse

_NO_TARGET = (
    "this code was built without the Postgres store: add `postgres` to `targets` in "
    "[tool.gen], or run `gen build --target postgres`"
)
_NO_DRIVER = 'the Postgres store needs psycopg 3: pip install "psycopg[binary]"'


def open_store(where: str | os.PathLike[str], create: bool = True) -> Store:
    """Postgres for a `postgresql://` or `postgres://` URL, and otherwise a SQLite file.

    Without `create`, a file or a schema with no tables is refused.
    """
    # By name, since an output holds only the stores that it was built for.
    if not is_url(text := os.fsdecode(where)):
        module = import_module("..sqlite.store", __package__)
        return cast(Store, module.SqliteStore(where, create))
    url = parse(text)
    try:
        module = import_module("..postgres.store", __package__)
    except ImportError as error:
        is_ours = ".postgres" in (error.name or "")
        raise StorageError(_NO_TARGET if is_ours else _NO_DRIVER) from error
    return cast(Store, module.PostgresStore(url, create))
