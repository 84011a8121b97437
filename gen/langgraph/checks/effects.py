"""Which calls change something outside the graph, so that making them twice matters."""

import ast
import re

from gen.langgraph.api import AGENTS, api_name, is_call_of
from gen.langgraph.checks.conditions import terms
from gen.langgraph.checks.effect_names import (
    EFFECT_VERBS,
    says_effect,
    says_reading,
    starts_with_a_change,
    word_set,
    words,
)
from gen.langgraph.checks.reporting import is_within
from gen.langgraph.model import definition
from gen.langgraph.python.trace import Store
from gen.langgraph.python.values import (
    Call,
    External,
    Function,
    Items,
    Key,
    Native,
    Operation,
    Setting,
    Unknown,
    Value,
    last_name,
    library_name,
    text_of,
)
from gen.langgraph.tools import RUNS, invoked, tools_of

BY_NAME = "has an effect"

_PROGRAMS = re.compile(
    r"subprocess\.(run|call|check_call|check_output|Popen|getoutput)"
    r"|asyncio\.create_subprocess_\w+|os\.(system|popen)"
)
_MOVES_FILES = re.compile(
    r"os\.(remove|unlink|rename|replace|rmdir)|shutil\.(copy\w*|move|rmtree)"
)
_WRITES_FILE = word_set("write_text write_bytes unlink to_csv to_excel to_parquet")
_RUNS_SQL = word_set("execute executemany executescript exec_driver_sql")
_SQL_WRITE = re.compile(
    r"\s*(insert|update|delete|merge|drop|alter|truncate|create)\s", re.IGNORECASE
)
_SAFE_SQL = re.compile(
    r"on conflict|on duplicate|or (ignore|replace)|if (not )?exists", re.IGNORECASE
)
_WRITES_DATA = re.compile(
    r"(insert|update|delete|replace)_(one|many|item)|put_(item|object)"
    r"|bulk_(write|create)|[lr]push|incr|to_sql"
)
_HTTP_WRITES = ("post", "put", "patch", "delete")
_HTTP_CLIENTS = word_set("requests httpx aiohttp client session http api")
_ONLY_ASKS = re.compile(
    r"search|query|completions|embed|/api/(chat|generate)", re.IGNORECASE
)
_OF_CONTAINERS = word_set("append extend insert add update remove")
_DATABASES = word_set("db database table collection crm")
_RECORDS = word_set("sent outbox emails charged charges payments orders effects")
_TOOLS = word_set("tool tools")
_MODELS = word_set("llm model chain with agent")


def name_of(call: Call) -> str:
    match call.function:
        case Function(name) | External(name) | Unknown(name) | Setting(name):
            return name.rpartition(".")[2]
        case Operation("attribute", (_, attribute)):
            return text_of(attribute) or ""
    return ""


def callee_text(call: Call) -> str:
    """What is called, as the source spells it."""
    node = call.place.node
    return ast.unparse(node.func) if isinstance(node, ast.Call) else call.place.text


def owner_text(call: Call) -> str:
    """Whose method is called, without the arguments of any calls that lead to it."""
    return re.sub(r"\(.*\)", "", callee_text(call)).rpartition(".")[0]


def is_safe_to_repeat(call: Call) -> bool:
    """On resuming, LangGraph gives a `@task` its saved result, and an upsert changes nothing."""
    decorators = getattr(call.function, "decorators", ())
    if any(api_name(x) == "task" or last_name(x).endswith("cache") for x in decorators):
        return True
    headers = getattr(call.arguments.named.get("headers"), "entries", ())
    names = [name_of(call), *call.arguments.named, *map(str, headers)]
    return any(
        re.search("idempoten|upsert|get_or_create", x, re.IGNORECASE) for x in names
    )


def effect_of(call: Call, inner: list[Call], stores: list[Store]) -> str | None:
    """What the call does, in a few words. `inner` are the calls made within it."""
    name, owner = name_of(call), owner_text(call)
    if _is_from_a_table_of_tools(call):
        return None if says_reading(name) else "runs a tool"
    if call.followed:
        return BY_NAME if _is_named_for_its_effect(call, inner, stores) else None
    if name in RUNS and _is_an_acting_tool(invoked(call) or call.function, owner):
        return "runs a tool"
    if _adds_to_shared(call) and not _RECORDS.isdisjoint(words(owner)):
        return "changes something that outlives the node"
    if name in _OF_CONTAINERS:
        is_of_the_state = any(isinstance(x, Key) for x in terms(call.function))
        is_stored = not (_DATABASES.isdisjoint(words(owner)) or is_of_the_state)
        return "writes to a database" if is_stored else None
    return _of_a_library(call) or (BY_NAME if says_effect(name, owner) else None)


def changes_something(call: Call) -> bool:
    """Enough to bear out the name of the function that makes the call."""
    name = name_of(call)
    if name in _OF_CONTAINERS:
        return _adds_to_shared(call)
    return not call.followed and (
        starts_with_a_change(name) or bool(_of_a_library(call))
    )


def _adds_to_shared(call: Call) -> bool:
    """Whether it adds to a list or a set that outlives the node."""
    match call.function:
        case Operation("attribute", (Setting() | Items(), name)):
            return text_of(name) in ("append", "extend", "insert", "add")
    return False


def _is_from_a_table_of_tools(call: Call) -> bool:
    """`tools[name](...)`."""
    table, _, rest = callee_text(call).partition("[")
    return rest.endswith("]") and not _TOOLS.isdisjoint(words(table))


def _is_named_for_its_effect(
    call: Call, inner: list[Call], stores: list[Store]
) -> bool:
    """`write_email` may only ask a model for the text, and `create_order` only make a dict."""
    name = name_of(call)
    if not says_effect(name, owner_text(call)):
        return False
    if any(is_safe_to_repeat(x) or name_of(x) in (*RUNS, *_RUNS_SQL) for x in inner):
        return False  # those calls speak for themselves
    function = definition(call.function, call.place)
    acts = any(name_of(x) == "print" or changes_something(x) for x in inner)
    acts |= any(is_within(x.place, function) for x in stores)
    may_act = any(not (x.followed or _only_works_out(x)) for x in inner)
    return acts or (may_act and words(name)[0] in EFFECT_VERBS)


def _only_works_out(call: Call) -> bool:
    is_built_in = library_name(call.function).startswith("builtins.")
    return name_of(call) != "open" and (is_built_in or hasattr(str, name_of(call)))


def _is_an_acting_tool(runner: Value, spelling: str) -> bool:
    """A graph or an agent that has finished is not run again on resuming."""
    if isinstance(runner, Native) or is_call_of(runner, *AGENTS):
        return False
    if tools := list(tools_of(runner)):
        names = (
            name_of(x) if isinstance(x, Call) else getattr(x, "name", "") for x in tools
        )
        return not all(map(says_reading, names))
    parts = words(spelling.partition("[")[0])
    if not _MODELS.isdisjoint(parts) or "bind_tools" in map(text_of, terms(runner)):
        return False
    if not _TOOLS.isdisjoint(parts):
        return not says_reading(spelling.replace("get_tool", "").removesuffix(".get"))
    return says_effect(spelling.rpartition(".")[2])


def _of_a_library(call: Call) -> str | None:
    name, dotted = name_of(call), library_name(call.function)
    owners = set(words(owner_text(call)))
    owners |= {x for term in terms(call.function) for x in words(library_name(term))}
    first = call.arguments.get(0, "url", "method")
    texts = [text for x in terms(first) if (text := text_of(x))] if first else []
    if _PROGRAMS.fullmatch(dotted):
        return "runs a program"
    if _MOVES_FILES.fullmatch(dotted) or name in _WRITES_FILE or _opens_to_write(call):
        return "changes a file"
    if name in _RUNS_SQL and any(map(_SQL_WRITE.match, texts)):
        return None if any(map(_SAFE_SQL.search, texts)) else "writes to a database"
    if _WRITES_DATA.fullmatch(name):
        return "writes to a database"
    if name in ("put", "aput", "delete", "adelete") and "store" in owners:
        return "writes to a store"
    method = "".join(texts).lower() if name == "request" else name
    if method in _HTTP_WRITES and not _HTTP_CLIENTS.isdisjoint(owners):
        is_a_question = any(map(_ONLY_ASKS.search, texts))
        return None if is_a_question else f"makes an HTTP {method.upper()}"
    if name == "urlopen" and call.arguments.get(1, "data"):
        return "makes an HTTP POST"
    if name in ("chat_postMessage", "chat_postEphemeral"):
        return "posts a message"
    if "stripe" in owners and name in ("create", "modify", "capture", "confirm"):
        return "calls a payment service"
    return None


def _opens_to_write(call: Call) -> bool:
    position = 1 if library_name(call.function) else 0  # `path.open("w")`
    mode = text_of(call.arguments.get(position, "mode")) or ""
    return name_of(call) == "open" and bool(re.fullmatch(r"[bt]?[wax][bt+]*", mode))
