"""Types and reducers that the specs of these tests import."""

import uuid

from pydantic import BaseModel


class Item(BaseModel):
    number: int
    name: str


def stamped(old, new):
    return [*old, *(f"{text} {uuid.uuid4()}" for text in new)]


def longest(old, new):
    return max(old, new, key=len)
