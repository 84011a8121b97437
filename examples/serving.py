"""The chat agent behind FastAPI. Requests save what people say, and a worker does the rest."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager
from typing import Annotated, Any, Literal

import uvicorn
from fastapi import Body, Depends, FastAPI, Header, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.sse import EventSourceResponse, ServerSentEvent
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.trace import Tracer
from pydantic import BaseModel

from examples.chat_agent import ORDERS, Nodes, Tools, parrot
from generated import chat_agent as chat

Json = dict[str, Any]
User = Annotated[str, Header(alias="X-User")]  # taken on trust
Text = Annotated[str, Body(embed=True, min_length=1)]
STATUSES: dict[type[Exception], int] = {
    chat.UnknownRun: 404,
    chat.RunExists: 409,
    chat.IncompatibleRun: 409,
    ValueError: 400,  # such as a retry of a run that has not failed
    chat.Busy: 423,  # send it again
    chat.StorageError: 503,
}


class Answer(BaseModel):
    event: Literal["approve", "edit", "reject", "leave"]
    values: Json = {}
    at: str
    version: int  # as the inbox showed it, so that a stale answer is refused


def pick(value: object, names: str) -> Json:
    return {name: getattr(value, name) for name in names.split()}


def show(run: chat.Run) -> Json:
    if run.rejected:
        raise HTTPException(409, run.rejected.reason)
    waits = [pick(wait, "at status events covered due_at") for wait in run.waits]
    return pick(run, "id status version error") | {"waits": waits}


def create_app(nodes: chat.AsyncNodes, where: str, tracer: Tracer) -> FastAPI:
    streams: dict[str, list[asyncio.Queue[chat.Record]]] = {}  # by the run's id

    def observe(record: chat.Record) -> None:
        for queue in streams.get(record.run_id, ()):
            queue.put_nowait(record)

    def span(context: chat.Context) -> AbstractContextManager[object]:
        labels: Json = {"run": context.run_id, "attempt": context.attempt}
        labels["place"] = context.place or context.node
        return tracer.start_as_current_span(context.node, attributes=labels)

    runs = chat.AsyncRunner(nodes, where, observe=observe, around=span)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with asyncio.TaskGroup() as tasks:
            worker = tasks.create_task(runs.work(concurrency=100))
            yield
            worker.cancel()  # it drains, and the group waits for that

    async def refuse(request: Request, error: Exception) -> JSONResponse:
        status = next(n for kind, n in STATUSES.items() if isinstance(error, kind))
        return JSONResponse({"detail": str(error)}, status)

    app = FastAPI(lifespan=lifespan, exception_handlers=dict.fromkeys(STATUSES, refuse))

    @app.post("/chats/{id}", status_code=201)
    async def start(id: str) -> Json:
        return show(await runs.start(chat.State(), id=id))

    @app.get("/chats/{id}")
    async def get(id: str) -> Json:
        run = await runs.get(id)
        return show(run) | {"messages": run.state.messages}

    @app.post("/chats/{id}/say", status_code=202)
    async def say(id: str, text: Text, by: User) -> Json:
        values = {"messages": [chat.Message(role="user", content=text)]}
        return show(await runs.send(id, "say", values, by=by, advance=False))

    @app.get(
        "/chats/{id}/stream",
        response_class=EventSourceResponse,
        dependencies=[Depends(get)],
    )
    async def stream(id: str) -> AsyncIterator[ServerSentEvent]:
        queue: asyncio.Queue[chat.Record] = asyncio.Queue()
        streams.setdefault(id, []).append(queue)
        try:
            yield ServerSentEvent(event="chat", data=await get(id))
            while True:
                record = await queue.get()
                data = record.data if record.kind == "emit" else record.as_dict()
                yield ServerSentEvent(event=record.kind, data=data)
        finally:
            streams[id].remove(queue)
            if not streams[id]:
                del streams[id]

    @app.get("/inbox")
    async def inbox(after: str | None = None) -> list[Json]:
        return [show(run) for run in await runs.list(node="tools", after=after)]

    @app.post("/chats/{id}/answer", status_code=202)
    async def answer(id: str, to: Answer, by: User) -> Json:
        event = chat.AnyEvent(to.event)
        run = await runs.send(
            id, event, to.values, at=to.at, version=to.version, by=by, advance=False
        )
        return show(run)

    @app.post("/chats/{id}/cancel", status_code=202)
    async def cancel(id: str, by: User) -> Json:
        return show(await runs.cancel(id, by=by, advance=False))

    @app.post("/chats/{id}/retry", status_code=202)
    async def retry(id: str, by: User) -> Json:
        return show(await runs.retry(id, by=by, advance=False))

    @app.get("/chats/{id}/history")
    async def history(id: str, after: int | None = None) -> list[Json]:
        return [record.as_dict() for record in await runs.history(id, after=after)]

    return app


def serve(app: FastAPI, port: int = 8000) -> None:
    # An open stream never ends by itself, so shutting down must cut it.
    uvicorn.run(app, host="127.0.0.1", port=port, timeout_graceful_shutdown=1)


if __name__ == "__main__":
    spans = TracerProvider()
    spans.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter()))
    nodes = Nodes(parrot, Tools(ORDERS))
    serve(create_app(nodes, "chats.db", spans.get_tracer("chat_agent")))
