"""A database's URL, which is never shown with its password."""

import re
from urllib.parse import unquote

from ..contract import StorageError

# Wider than what `parse` accepts, since the errors of a file would print the password.
_LIKE_A_URL = re.compile(
    r"\w\w://|^\W*postgres(ql)?:/|^\W*postgres.*:.*@|(^|[?&\s])password\s*=",
    re.IGNORECASE,
)
# Stricter than libpq, which takes the rest of a password with a bare `@` or `/` for a
# host or a port, and then quotes it.
_HOST = r"(\[[^\]@/?]*\]|[^\[:@/?,=&]*)(:\d*)?"
_URL = re.compile(
    r"(?P<scheme>postgres(ql)?://)"
    r"((?P<user>[^:@/?]*)(:(?![^@/]*\?[^@/]*=)[^@/]*)?@)?"
    rf"(?P<place>{_HOST}(,{_HOST})*(/[^@?=&]*)?)"
    r"(\?(?P<query>([\w%]+=[^&=?]*(&|$))*))?"
)
_SECRET = re.compile("password|secret|scram", re.IGNORECASE)
MALFORMED = (
    "the database's URL is malformed, and is not shown in case it holds a password: "
    "write postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, with libpq's names, "
    "and percent-encode each of @ / ? & = % and space within a part (@ is %40)"
)


class Url:
    """As text it has no password. `os.fspath` gives the whole, so a runner takes one."""

    def __init__(self, whole: str, shown: str, for_libpq: str, schema: str) -> None:
        self._whole, self._shown = whole, shown
        self.for_libpq, self.schema = for_libpq, schema

    def __fspath__(self) -> str:
        return self._whole

    def __repr__(self) -> str:
        return self._shown


def is_url(text: str) -> bool:
    return _LIKE_A_URL.search(text) is not None


def parse(text: str) -> Url:
    found = _URL.fullmatch(text)
    is_bare = found and "@" in (found["query"] or "") and "/" not in found["place"]
    if found is None or is_bare or not text.isprintable():
        raise StorageError(MALFORMED)
    pairs = [pair for pair in (found["query"] or "").split("&") if pair]
    named = [(unquote(pair.partition("=")[0]), pair) for pair in pairs]
    schemas = [pair.partition("=")[2] for name, pair in named if name == "schema"]
    user = f"{found['user']}@" if found["user"] else ""
    public = [pair for name, pair in named if not _SECRET.search(name)]
    known = [pair for name, pair in named if name != "schema"]
    return Url(
        text,
        _with_query(found["scheme"] + user + found["place"], public),
        _with_query(text[: found.end("place")], known),
        unquote(schemas[-1]) if schemas else "gen",
    )


def _with_query(base: str, pairs: list[str]) -> str:
    return f"{base}?{'&'.join(pairs)}" if pairs else base
