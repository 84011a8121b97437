"""Comparing two specs from a test."""

from gen.diff import Specs, compare
from tests.support import check, edit

PAY = """
name: pay
state:
  cents: {type: int, default: 1}
  payee: {type: str, default: ""}
  ok: bool
  paid: bool
start: draft
on_error: failed
nodes:
  draft:
    writes: [cents]
    limit: {max: 2, else: failed}
    next: ask
  ask:
    gate: {field: ok, covers: [cents]}
    on: {approve: hold, redo: draft}
  hold:
    after: {delay: 1h, to: send}
  send:
    irreversible: {guard: paid, approval: ok}
    next: done
  done: {terminal: success, body: false}
  failed: {terminal: failure, body: false}
"""


def compared(old, new):
    """Each is one spec or a list of them."""
    sides = (check(*[x] if isinstance(x, str) else x) for x in (old, new))
    return compare(*(Specs(*side) for side in sides))


def changed(*pairs, spec=PAY, version=2):
    """The spec against an edit of it, which must pass the checker."""
    [diff] = compared(spec, edit(spec, *pairs) + f"version: {version}\n")
    assert diff.old.passed and diff.new.passed, diff.new.findings
    return diff


def said(diff, effect):
    notes = (note for note in diff.notes if note.effect == effect)
    return "\n".join(f"{note.text} | {note.fix}" for note in notes)
