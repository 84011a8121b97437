"""Which calls change something outside the graph, so that doing them twice matters."""

import ast
import re

from gen.langgraph.api import api_name, is_call_of
from gen.langgraph.checks.conditions import terms
from gen.langgraph.python.values import (
    Call,
    Const,
    Function,
    Items,
    Operation,
    Setting,
    last_name,
    library_name,
    text_of,
)
from gen.langgraph.tools import invoked, tools_of


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A name that starts with one of these says that it is an effect...
_EFFECT_VERBS = _set(
    "send sendmail charge refund pay withdraw deposit debit publish notify deploy upload "
    "purchase buy sell tweet provision terminate commit"
)
# ...and with one of these, only if it goes on to name something outside.
_CHANGE_VERBS = _set(
    "create insert update delete remove drop write save store persist append add put post "
    "push submit place make issue process execute run book reserve cancel transfer "
    "schedule record register open close grant revoke trigger dispatch email wire ship"
)
_OUTSIDE = _set(
    "email emails mail sms slack webhook notification alert ticket order orders payment "
    "payments charge refund invoice transaction transfer trade money funds booking "
    "reservation flight hotel appointment meeting calendar account user customer record "
    "records row rows table db database file files disk s3 bucket object command shell "
    "job deployment subscription issue pr comment crm inventory stock audit"
)
# Alone, or as a method, these need no noun.
_BARE_VERBS = _set("book reserve transfer ship submit")
_HARMLESS = _set(
    "llm model prompt agent log logs progress status event stream ui state thought update "
    "metrics trace span draft preview summary text body template request id dir directory"
)
_READ_VERBS = _set(
    "get search lookup look fetch list read find query retrieve check load calculate "
    "calculator compute describe count show view"
)
_PROCESSES = re.compile(
    r"subprocess\.(run|call|check_call|check_output|Popen|getoutput)|asyncio\.create_subprocess_\w+"
    r"|os\.(system|popen|remove|unlink|rename|replace|rmdir)|shutil\.(copy\w*|move|rmtree)"
)
_WRITES_FILE = _set("write_text write_bytes unlink to_csv to_excel to_parquet to_sql")
_WRITES_DATA = re.compile(
    r"(insert|update|delete|replace)_(one|many|item)|put_(item|object)|bulk_(write|create)|[lr]push|incr"
)
_WRITES_SQL = re.compile(
    r"\s*(insert\s|update\s|delete\s|merge\s|drop\s|alter\s|truncate\s|create\s)",
    re.IGNORECASE,
)
_SAFE_TO_REPEAT = re.compile(
    r"on conflict|on duplicate|or (ignore|replace)|if (not )?exists", re.IGNORECASE
)
_HTTP_WRITES = ("post", "put", "patch", "delete")
_HTTP_CLIENTS = _set("requests httpx aiohttp client session http api")
_LOOKUPS = re.compile(
    r"search|query|completions|embed|/api/(chat|generate)|graphql", re.IGNORECASE
)


def words(name: str) -> list[str]:
    """`send` and `email`, for `_send_email` or `sendEmail`."""
    return [x.lower() for x in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z0-9]+", name)]


def name_of(call: Call) -> str:
    match call.function:
        case Function(name):
            return name
        case Operation("attribute", (_, name)):
            return text_of(name) or ""
    return (
        last_name(call.function)
        or getattr(call.function, "name", "").rpartition(".")[2]
    )


def callee_text(call: Call) -> str:
    """What is called, as the source spells it."""
    node = call.place.node
    return ast.unparse(node.func) if isinstance(node, ast.Call) else call.place.text


def is_cached(call: Call) -> bool:
    """On resuming, LangGraph gives a `@task` its saved result."""
    decorators = getattr(call.function, "decorators", ())
    return any(
        api_name(x) == "task" or last_name(x) in ("cache", "lru_cache")
        for x in decorators
    )


def effect_of(call: Call, inner: list[Call]) -> str | None:
    """What the call does, in a few words. `inner` are the calls made within it."""
    if any(
        "idempotency" in x.lower() for x in _texts(call) + list(call.arguments.named)
    ):
        return None
    if call.followed:
        return _of_own_function(call, inner)
    if invoked(call) and _runs_a_tool(call):
        return "runs a tool"
    return _of_library(call) or (
        "has an effect" if says_effect(name_of(call), _receiver(call)) else None
    )


def _of_own_function(call: Call, inner: list[Call]) -> str | None:
    """`write_email` may only ask a model for the text, and `create_order` only make a dict."""
    parts = words(name_of(call))
    if not says_effect(name_of(call), _receiver(call)) or any(
        "idempotency" in x for y in inner for x in y.arguments.named
    ):
        return None
    acts = [x for x in inner if name_of(x) == "print" or changes_shared(x)]
    is_a_model_call = any(invoked(x) for x in inner)
    if is_a_model_call or not (acts or parts[0] in _EFFECT_VERBS):
        return None
    return "has an effect"


def says_effect(name: str, receiver: list[str]) -> bool:
    verb, *rest = words(name) or [""]
    if "upsert" in rest or not _HARMLESS.isdisjoint(rest[-1:] or receiver[-1:]):
        return False
    if verb in _EFFECT_VERBS or (verb in _BARE_VERBS and not rest and not receiver):
        return True
    return verb in _CHANGE_VERBS and not _OUTSIDE.isdisjoint(rest or receiver[-2:])


def changes_shared(call: Call) -> bool:
    """Whether it adds to a list or a set that outlives the node."""
    match call.function:
        case Operation("attribute", (Setting() | Items(), name)):
            return text_of(name) in ("append", "extend", "insert", "add")
    return False


def _receiver(call: Call) -> list[str]:
    return words(re.sub(r"\(.*\)", "", callee_text(call)).rpartition(".")[0])


def _texts(call: Call) -> list[str]:
    found = (text_of(x) for value in call.arguments.values for x in terms(value))
    return [x for x in found if x]


def _runs_a_tool(call: Call) -> bool:
    runner = invoked(call)
    if runner and is_call_of(runner, "create_agent", "create_react_agent"):
        return any(
            isinstance(x, Function) and says_effect(x.name, [])
            for x in tools_of(runner)
        )
    if tools := list(tools_of(runner)):
        names = [words(getattr(x, "name", "")) for x in tools]
        return any(_READ_VERBS.isdisjoint(x) for x in names)
    receiver = _receiver(call)
    is_a_model = not {"llm", "model", "chain", "with"}.isdisjoint(receiver) or any(
        text_of(x) == "bind_tools" for x in terms(call.function)
    )
    is_named = not {"tool", "tools"}.isdisjoint(receiver) or says_effect(
        "_".join(receiver), []
    )
    return (
        is_named
        and not is_a_model
        and _READ_VERBS.isdisjoint(
            receiver[1:] if receiver[:1] == ["get"] else receiver
        )
    )


def _of_library(call: Call) -> str | None:
    name, dotted, receiver = name_of(call), library_name(call.function), _receiver(call)
    origin = {x for term in terms(call.function) for x in words(library_name(term))}
    first = call.arguments.get(0, "url", "method")
    texts = [x for term in terms(first) if (x := text_of(term))] if first else []
    if _PROCESSES.fullmatch(dotted):
        return (
            "changes files"
            if dotted.startswith(("os.r", "os.u", "shutil"))
            else "runs a program"
        )
    if name in _WRITES_FILE or (name == "open" and _opens_to_write(call)):
        return "writes a file"
    if name in ("execute", "executemany", "executescript", "exec_driver_sql"):
        is_write = any(map(_WRITES_SQL.match, texts)) and not any(
            map(_SAFE_TO_REPEAT.search, texts)
        )
        return "writes to a database" if is_write else None
    if _WRITES_DATA.fullmatch(name) or (
        name in ("put", "aput", "delete", "adelete") and "store" in receiver
    ):
        return "writes to a store"
    if not _HTTP_CLIENTS.isdisjoint({*receiver, *origin}):
        method = "".join(texts).lower() if name == "request" else name
        if method in _HTTP_WRITES and not any(map(_LOOKUPS.search, texts)):
            return f"makes an HTTP {method.upper()}"
    if "stripe" in origin and name in (
        "create",
        "modify",
        "delete",
        "capture",
        "confirm",
    ):
        return "calls a payment service"
    return None


def _opens_to_write(call: Call) -> bool:
    position = 1 if library_name(call.function) else 0  # `path.open("w")`
    mode = call.arguments.get(position, "mode")
    return isinstance(mode, Const) and bool(
        re.fullmatch(r"[bt]?[wax][bt+]*", str(mode.value))
    )
