"""Kinds for classes, and the way through JSON text and back."""

import json

from gen.runtime.classes.imported import Imported


def kind_of(hint):
    return Imported("Mine", hint)


def saved(kind, value):
    return json.dumps(kind.encode(kind.check(value)), allow_nan=False)


def opened(kind, text):
    return kind.check(kind.decode(json.loads(text)))
