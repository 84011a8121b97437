"""The user's own types and reducer."""

from dataclasses import dataclass
from enum import Enum

from pydantic import BaseModel


@dataclass(frozen=True)
class Address:
    street: str
    floors: tuple[int, ...] = ()


class Tier(Enum):
    PLAIN = 1
    GOLD = 2


class Customer(BaseModel):
    name: str
    emails: list[str]


class Coupon:
    def __init__(self, code):
        self.code = code

    def __eq__(self, other):
        return isinstance(other, Coupon) and self.code == other.code

    def __repr__(self):
        return f"Coupon({self.code!r})"


def dump_coupon(coupon):
    return {"code": coupon.code}


def load_coupon(data):
    return Coupon(data["code"])


def union(old, new):
    return sorted({*old, *new})
