"""Running the commands that `gen check` prints, and holding them to their findings."""

import json
import shlex

from gen.project.specs import load


def entered(verdict, example):
    """The nodes that an example enters, worked out from its edges alone."""
    names = [verdict.graph.start]
    for step in example[1:]:
        if step.kind == "limit":
            names.pop()
        edge = step.edge is not None and verdict.facts.edges[step.node][step.edge]
        names += [edge.to.name] if edge and not edge.stays else []
    return names


def replays(gen, folder, spec):
    """Each finding that has a command, as JSON, with what the command gave."""
    report = json.loads(gen("check", "--format", "json", "--", spec).out)
    project = load([folder / spec])
    for printed, finding in zip(report["findings"], project.findings, strict=True):
        if not finding.example:
            continue
        words = shlex.split(printed["command"])
        assert words[:2] == ["gen", "run"] and "\n" not in printed["command"]
        result = gen(*words[1:], "--json")
        assert (result.code, result.err) == (0, ""), printed["command"]
        walk, path = json.loads(result.out), entered(project.asked[0], finding.example)
        # A run that a limit has just turned away cannot stop before it enters a node.
        is_limited = project.asked[0].graph.nodes[path[-1]].limit is not None
        walked = (
            walk["path"][: len(path) - 1] + path[-1:] if is_limited else walk["path"]
        )
        assert walked == path, printed["command"]
        if finding.user_rule:
            broken = {each["rule"]: each for each in walk["broken"]}
            assert finding.user_rule in broken, printed["command"]
        yield printed, walk
