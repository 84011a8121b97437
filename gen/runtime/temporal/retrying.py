"""Retrying a failed run: its workflow has closed, so a new one starts under its id.

The server cannot be told to start one only if a given one is the latest. A caller that
was slow could then start the same retry after another had finished it, and repeat its
effects. So a small workflow starts it, whose own id names the failure, and is used once.
"""

from temporalio import exceptions, workflow
from temporalio.common import WorkflowIDReusePolicy

from ..machine import restoring, rewinding
from ..machine.documents import children_documents
from ..machine.frames import extend
from ..machine.graph import AnyGraph
from .logbook import page_of, with_page
from .payloads import RETRY, pack_run, unpack_document
from .states import States


def pack_retry(graph: AnyGraph, ended: str, by: str | None) -> str:
    """The new workflow's input. Raises `Refused` if the run cannot be retried."""
    document = unpack_document(ended)
    before, undone = rewinding.rewound(document)
    names = document["visited"]
    frame = restoring.read_root(
        graph, before, extend(None, names[: len(names) - undone])
    )
    notes = {key: document[key] for key in ("was_reset", "doubted", "applied")}
    notes["opening"] = {"kind": "manual_retry", "node": frame.current}
    notes["opening"] |= {"by": by, "undone": undone}
    state = States().encode(graph.schema, frame.state)
    packed = pack_run(graph, frame, state, children_documents(graph, frame), notes)
    return with_page(packed, page_of(document))


@workflow.defn(name=RETRY, sandboxed=False)
class Retry:
    @workflow.run
    async def run(self, graph: str, workflow_id: str, packed: str) -> bool:
        """False if the run has an open workflow, as after a reset."""
        try:
            await workflow.start_child_workflow(
                graph,
                packed,
                id=workflow_id,
                id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                memo=workflow.memo(),
            )
        except exceptions.WorkflowAlreadyStartedError:
            return False
        return True
