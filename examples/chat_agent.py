"""A tool-using chat agent: limited turns, and tool calls that run or wait side by side."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from generated import chat_agent, tool_call
from generated.chat_agent import Command, Message, Run, State, ToolCall

# The model streams the tokens of an answer, or the tools to call.
Model = Callable[[Sequence[Message]], AsyncIterator[str | ToolCall]]
ORDERS = {"A1": "lost", "B2": "delivered", "C3": "damaged", "D4": "late"}


@dataclass
class Tools:
    """The bodies of `tool_call`. Each sees the state of its own call."""

    orders: Mapping[str, str]
    ledger: dict[str, tuple[str, int]] = field(default_factory=dict)  # by key

    def look_up(self, call: tool_call.State) -> tool_call.LookUpUpdate:
        return {"messages": _result(call, self.orders.get(call.order, "no such order"))}

    def send_refund(
        self, call: tool_call.State, key: str
    ) -> tool_call.SendRefundUpdate:
        if call.order not in self.orders:
            raise tool_call.DidNotHappen("there is no such order")
        self.ledger[key] = (call.order, call.cents)
        return {"messages": _result(call, f"refunded {call.cents} cents")}

    def report(self, call: tool_call.State) -> tool_call.ReportUpdate:
        return {"messages": _result(call, f"the {call.tool} {call.why_not}")}


def _result(call: tool_call.State, text: str) -> list[tool_call.Message]:
    return [tool_call.Message(role="tool", content=f"{call.order}: {text}")]


@dataclass
class Nodes:
    model: Model
    tools: Tools  # named after the node that calls the graph

    async def think(self, state: State) -> chat_agent.ThinkCommand:
        text, calls = "", []
        async for part in self.model(state.messages):
            if isinstance(part, ToolCall):
                calls.append(part)
            else:
                chat_agent.context().emit(part)
                text += part
        if calls:
            return Command(goto="tools", update={"calls": calls})
        said = Message(role="assistant", content=text)
        return Command(goto="listen", update={"messages": [said]})

    def give_up(self, state: State) -> chat_agent.GiveUpUpdate:
        sorry = "I could not work that out. Could you put it another way?"
        return {"messages": [Message(role="assistant", content=sorry)]}


def scripted(*replies: str | list[ToolCall]) -> Model:
    """A stand-in for a model, which repeats its last reply for ever."""
    queue = list(replies)

    async def model(messages: Sequence[Message]) -> AsyncIterator[str | ToolCall]:
        for part in queue.pop(0) if queue[1:] else queue[0]:
            yield part

    return model


async def parrot(messages: Sequence[Message]) -> AsyncIterator[str | ToolCall]:
    """A stand-in that obeys each `refund A1 1500`, or else repeats the last message."""
    last = messages[-1]
    asked = re.findall(r"refund (\w+) (\d+)", last.content)
    if asked and last.role == "user":
        for order, cents in asked:
            yield ToolCall(tool="refund", order=order, cents=int(cents))
    else:
        for word in re.findall(r"\s*\S+", last.content):
            await asyncio.sleep(0.05)
            yield word


def say(run: Run, text: str, now: datetime) -> Run:
    said = Message(role="user", content=text)
    return chat_agent.step(run, "say", {"messages": [said]}, now=now)


async def main() -> None:
    model = scripted(
        [ToolCall(tool="look_up", order=order) for order in ORDERS],
        [ToolCall(tool="refund", order=order, cents=1500) for order in ORDERS],
        "A1 is refunded in full, and C3 in part.",
        [ToolCall(tool="look_up", order="E5")],
    )
    nodes, now = Nodes(model, Tools(ORDERS)), datetime(2026, 3, 1, 9, tzinfo=UTC)
    shown = 0

    async def go_on(run: Run) -> Run:
        nonlocal shown
        run = await chat_agent.advance_async(run, nodes, now=now)
        for message in run.state.messages[shown:]:
            print(f"{message.role:>9}: {message.content}")
        shown = len(run.state.messages)
        return run

    run = await go_on(say(chat_agent.start(), "Please refund my orders.", now))
    for wait in run.waits:
        print(f"  waiting: {wait.at} for {wait.state.order}, until {wait.due_at:%H:%M}")
    a1, b2, c3, _ = (wait.at for wait in run.waits)

    print("   people: edit and approve C3, reject B2, approve A1, and leave D4")
    run = chat_agent.step(run, "edit", {"cents": 400}, at=c3, now=now)
    run = await go_on(chat_agent.step(run, "approve", at=c3, now=now))
    run = await go_on(chat_agent.step(run, "reject", at=b2, now=now))
    run = await go_on(chat_agent.step(run, "approve", at=a1, now=now))
    now = run.due_at or now
    run = await go_on(chat_agent.tick(run, now))

    run = await go_on(say(run, "And where is E5?", now))
    run = chat_agent.step(run, "leave")
    print(f"{run.status}; refunds made: {list(nodes.tools.ledger.values())}")


if __name__ == "__main__":
    asyncio.run(main())
