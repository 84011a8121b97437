"""Random specs, as plain dicts, that are well formed but need not be safe."""

from hypothesis import strategies as st

DATA = ["a", "b"]  # a condition asks of these only whether they are odd
WAIVED = ["unreachable", "no-way-out", "no-failure-path", "missing-approval"]


def specs(tidy=False):
    """`tidy` ones go backwards only to a limited node, so more of them pass."""
    return st.randoms(use_true_random=True).map(
        lambda random: random_spec(random, tidy)
    )


def random_spec(random, tidy, most=6):
    names = [f"n{index}" for index in range(random.randint(2, most))]
    everything = [*names, "won", "lost"]
    limited = [name for name in names if random.random() < 0.45]
    state = {name: {"type": "int", "default": 0} for name in DATA} | {"why": "str"}
    nodes, gates = {}, []

    def chance(share):
        return random.random() < share

    def some(choices):
        return [choice for choice in choices if chance(0.3)]

    def flag(name, kind="bool"):
        state[name] = kind
        return name

    for index, name in enumerate(names):
        ahead = everything[index + 1 :]

        def target(ahead=ahead):
            if chance(0.5):
                return ahead[0]
            return random.choice([*ahead, *limited] if tidy else everything)

        kinds = ["next", "when", "branch", "goto", "goto", "on", "gate", "gate", "step"]
        follows_gate = index and "gate" in nodes[names[index - 1]]
        kind = "step" if follows_gate and chance(0.6) else random.choice(kinds)
        node = {} if kind in ("branch", "on", "gate") else {"writes": some(DATA)}
        if kind == "next":
            node["next"] = target()
        elif kind in ("when", "branch"):
            node["next"] = [
                {"when": "1 // (a % 2) > b % 2", "to": target()},
                {"to": target()},
            ]
            node["body"] = kind == "when"
        elif kind == "goto":
            node["goto"] = sorted({target(), target()})
        elif kind == "step":
            node["next"] = target()
            node["irreversible"] = {
                "guard": flag(f"{name}_done"),
                "approval": gates[-1:] + some(gates[:-1]),
                "idempotent": chance(0.3),
                "reset": some(names),
            }
            if tidy and follows_gate:
                gate = nodes[names[index - 1]]
                gate["on"]["approve"]["to"] = name
                gate["on"]["other"]["to"] = target(everything[index + 1 :])
        else:
            node["on"] = {
                e: {"to": target(), "writes": some(DATA)} for e in ("approve", "other")
            }
            if kind == "gate":
                node["gate"] = {"field": flag(f"{name}_ok")}
                node["gate"] |= {"covers": some(DATA)} if chance(0.5) else {}
                gates.append(f"{name}_ok")
        if "writes" in node and chance(0.3):
            node["retry"] = {"attempts": 2}
        if "on" not in node and chance(0.25):
            node["on_error"] = target()
        if name in limited:
            node["limit"] = {
                "max": random.randint(1, 3),
                "else": random.choice(ahead if tidy or chance(0.5) else everything),
                "counter": flag(f"{name}_count", "int"),
                "reset": some(names[:index] if tidy else sorted({*names} - {name})),
            }
        nodes[name] = node
    nodes["won"] = {"terminal": "success", "body": chance(0.5)}
    nodes["lost"] = {"terminal": "failure", "body": chance(0.5)}
    spec = {"state": state, "start": "n0", "error_field": "why", "nodes": nodes}
    spec["allow"] = dict.fromkeys(WAIVED, "not under test")
    return spec | (
        {"on_error": random.choice([*limited, "lost", "lost"])} if chance(0.8) else {}
    )
