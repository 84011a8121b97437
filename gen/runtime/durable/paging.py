"""What `list` does alike on every runner."""

import logging
from typing import get_args

from ..contract import Status
from ..values.wording import listing, show


def check_page(status: object, limit: object, after: object) -> None:
    """Refuse arguments of `list` that could only give a misleading page."""
    if status is not None and status not in get_args(Status):
        raise ValueError(f"{show(status)} is none of {listing(get_args(Status))}")
    if not isinstance(limit, int) or limit < 0:
        raise ValueError(f"`limit` is a number of runs, not {show(limit)}")
    if after is not None and not isinstance(after, str):
        raise ValueError(f"`after` is the id of a run, not {show(after)}")


def skip_incompatible(error: Exception) -> None:
    """One run that no longer fits must not hide all the others from `list`."""
    logging.getLogger("gen").warning("left out of the list: %s", error)
