"""The conversation that every rival holds."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

Form = Literal["records", "LangChain"]

_SENTENCE = 'It said "yes", and then went on at some length about the weather.\n'
_TEXT = (_SENTENCE * 40)[:2000]


class Chat(NamedTuple):
    """One rival's hold on a conversation in a file."""

    begin: Callable[[int], object]  # saves it, with this many messages
    # Sends the message of this number. Gives the new length, and the text of the reply.
    turn: Callable[[int], tuple[int, str]]


def maker(form: Form, record: Callable[..., Any]) -> Callable[[int], Any]:
    """What makes the message of each number. The even ones are the user's."""
    if form == "records":
        # Not `role`, or `DeltaChannel` would make each dict a LangChain message.
        roles = "user", "assistant"
        return lambda n: record(speaker=roles[n % 2], content=f"{n} {_TEXT}")
    from langchain_core.messages import AIMessage, HumanMessage

    classes = HumanMessage, AIMessage
    return lambda n: classes[n % 2](content=f"{n} {_TEXT}", id=str(n))
