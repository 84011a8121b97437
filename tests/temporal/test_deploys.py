"""A run that reaches a newer worker follows its spec, as a saved one does."""

from decimal import Decimal
from types import SimpleNamespace

from tests.support import build, edit
from tests.temporal.serving import Queue, on_a_loop, remote

OLD = """
    state: {total: Decimal, who: str}
    start: add
    on_error: failed
    nodes:
      add: {next: done}
      done: {terminal: success, body: false}
      failed: {terminal: failure, body: false}
"""
NEW = f'\n    version: 2\n    migrate: {{1: "{__name__}:to_cents"}}' + edit(
    OLD,
    *("who: str", "name: {type: str, was: who}"),
    *("start: add", "start: book"),
    *("add: {", "book: {was: add, "),
)


def to_cents(fields):
    return fields | {"total": str(Decimal(fields["total"]) * 100)}


@on_a_loop
async def test_a_body_gets_the_migrated_state_of_an_older_clients_run(temporal_server):
    old, new, seen = build(OLD), build(NEW), []
    queue = await Queue.on(temporal_server, old)
    await queue.runs.start(old.State(total=Decimal(5), who="a"), id="1", advance=False)
    async with queue.worker(SimpleNamespace(book=seen.append), new):
        run = await remote(new).Runner(queue.client, task_queue=queue.name).resume("1")
    assert seen == [new.State(total=Decimal(500), name="a")] == [run.state]
    assert run.visited == ("book", "done")
