"""The agent's bodies. Each tells the driver when it is entered and left."""

from types import SimpleNamespace

from tests.stateful.views import plain


def make_bodies(module, design, reach):
    """`reach` reports a point to the driver, and gives what the body should do there."""

    def body(node):
        def call(state, key=None):
            for moment in ("entered", "leaving"):
                for order in reach("body", moment, node, plain(state), key):
                    if order == "decline":
                        raise module.DidNotHappen("declined")
                    raise TimeoutError("no answer")
            return key and {"outcome": key}

        return call

    agent, tool = (
        {name: body(name) for name, node in graph.nodes.items() if "writes" in node}
        for graph in design.graphs
    )
    return SimpleNamespace(**agent, tools=SimpleNamespace(**tool))
