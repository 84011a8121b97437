"""Stand-ins for a model, a mail server and a bank."""

from itertools import count

from langchain_core.language_models import FakeListChatModel, GenericFakeChatModel
from langchain_core.messages import AIMessage

effects = []


def send_email(to, text):
    effects.append(f"email {to}")


def transfer(account):
    effects.append(f"transfer {account}")


def model_that_says(*replies):
    return FakeListChatModel(responses=list(replies))


def model_that_calls(tool, *arguments):
    """Every reply calls the tool once with each of the arguments."""

    def reply(turn):
        calls = [
            {"name": tool.name, "args": args, "id": f"{turn}.{number}"}
            for number, args in enumerate(arguments)
        ]
        return AIMessage("", tool_calls=calls)

    return GenericFakeChatModel(messages=map(reply, count()))
