"""The names that an expression may use, and their types."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from gen import names
from gen.model.datatypes import Type
from gen.model.graph import Field


class EventValues(NamedTuple):
    """What `event.NAME` can read in the rows of one event."""

    name: str
    values: Mapping[str, Field] | None  # None if `events` does not declare it
    complete: bool = True  # as in `Environment`


class Environment(NamedTuple):
    fields: Mapping[str, Field]
    records: Mapping[str, Mapping[str, Field]] = {}
    # Names that are not fields, such as `item`. One hides a field of the same name.
    variables: Mapping[str, Type] = {}
    # False if some fields could not be read. An unknown name is then not an error.
    complete: bool = True
    # The help for an unknown name, given the known ones and a help to fall back on.
    suggest: Callable[[str, Collection[str], str], str] = names.suggest
    # Whether types are taken as `datatypes.opaque` gives them.
    opaque: bool = False
    event: EventValues | None = None
