"""A tool-using chat agent: limited turns, parallel lookups, an approval for each refund."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from generated import chat_agent
from generated.chat_agent import Command, Message, Refund, State

# The model gives an answer, the orders to look up, or a refund to make.
Reply = str | list[str] | Refund
Model = Callable[[Sequence[Message]], Awaitable[Reply]]


@dataclass
class Nodes:
    model: Model
    orders: Mapping[str, str]
    ledger: dict[str, Refund] = field(default_factory=dict)  # by idempotency key

    async def think(self, state: State) -> chat_agent.ThinkCommand:
        reply = await self.model(state.messages)
        if isinstance(reply, Refund):
            return Command(goto="confirm", update={"refund": reply})
        if isinstance(reply, list):
            return Command(goto="look_up", update={"lookups": reply})
        said = Message(role="assistant", content=reply)
        return Command(goto="listen", update={"messages": [said]})

    def look_up(self, state: State, order: str) -> chat_agent.LookUpUpdate:
        return {
            "messages": _tool(f"{order}: {self.orders.get(order, 'no such order')}")
        }

    def send_refund(self, state: State, key: str) -> chat_agent.SendRefundUpdate:
        if state.refund is None or state.refund.order not in self.orders:
            raise chat_agent.DidNotHappen("there is no such order")
        self.ledger[key] = state.refund
        return {"messages": _tool(f"refunded {state.refund.order}")}

    def denied(self, state: State) -> chat_agent.DeniedUpdate:
        return {"messages": _tool("the refund was denied")}

    def give_up(self, state: State) -> chat_agent.GiveUpUpdate:
        sorry = "I could not work that out. Could you put it another way?"
        return {"messages": [Message(role="assistant", content=sorry)]}


def _tool(content: str) -> list[Message]:
    return [Message(role="tool", content=content)]


def scripted(*replies: Reply) -> Model:
    """A stand-in for a model, which repeats its last reply for ever."""
    queue = list(replies)

    async def model(messages: Sequence[Message]) -> Reply:
        return queue.pop(0) if queue[1:] else queue[0]

    return model


async def send(
    run: chat_agent.Run, nodes: Nodes, event: chat_agent.Event, text: str | None = None
) -> chat_agent.Run:
    values = (
        None if text is None else {"messages": [Message(role="user", content=text)]}
    )
    return await chat_agent.advance_async(chat_agent.step(run, event, values), nodes)


async def main() -> None:
    model = scripted(
        ["A1", "B2"],
        Refund(order="A1", cents=1500),
        Refund(order="B2", cents=900),
        "A1 is refunded. B2 was delivered, so I cannot refund it.",
        ["C3"],
    )
    nodes = Nodes(model, {"A1": "lost in the post", "B2": "delivered"})
    turns: list[tuple[chat_agent.Event, str | None]] = [
        ("say", "Please refund A1 and B2."),
        ("approve", None),
        ("deny", None),
        ("say", "And where is C3?"),
        ("leave", None),
    ]
    run = chat_agent.start()
    for event, text in turns:
        if run.current == "confirm":
            print(f"   person: {event} {run.state.refund}")
        seen, run = len(run.state.messages), await send(run, nodes, event, text)
        for message in run.state.messages[seen:]:
            print(f"{message.role:>9}: {message.content}")
    print(f"{run.status}; refunds made: {list(nodes.ledger.values())}")


if __name__ == "__main__":
    asyncio.run(main())
