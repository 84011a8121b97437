"""The address of each view. Names go in the query, where any text is safe."""

from urllib.parse import urlencode


def address(path: str, **query: object) -> str:
    """Leaves out what is None. A run's id may hold a lone surrogate."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, errors='surrogatepass')}" if given else path


def design(key: str, **query: object) -> str:
    return address("/design", graph=key, **query)


def walk(key: str, **query: object) -> str:
    return address("/walk", graph=key, **query)


def runs(**query: object) -> str:
    return address("/runs", **query)


def run(graph: str, id: str, **query: object) -> str:
    return address("/run", graph=graph, id=id, **query)


def run_value(graph: str, id: str, **query: object) -> str:
    return address("/run/value", graph=graph, id=id, **query)
