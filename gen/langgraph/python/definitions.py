"""Making functions and classes from `def`, `lambda` and `class`."""

import ast

from gen.langgraph.python import calls, expressions, statements
from gen.langgraph.python.files import Place
from gen.langgraph.python.trace import Trace
from gen.langgraph.python.values import (
    Arguments,
    Call,
    Class,
    Function,
    Native,
    Operation,
    Partial,
    Scope,
    Value,
    last_name,
)


def function(
    trace: Trace, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
) -> Value:
    spec, scope = node.args, trace.scope
    if isinstance(scope.node, ast.ClassDef) and scope.parent:
        scope = scope.parent  # a method does not see its class's names
    pairs = [
        *zip((spec.posonlyargs + spec.args)[::-1], spec.defaults[::-1], strict=False),
        *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
    ]
    defaults = {
        x.arg: expressions.evaluate(trace, value) for x, value in pairs if value
    }
    if isinstance(node, ast.Lambda):
        return Function("<lambda>", node, scope, defaults)
    made = Function(node.name, node, scope, defaults)
    trace.program.defined.append(made)
    for decorator in reversed(node.decorator_list):
        applied = expressions.evaluate(trace, decorator)
        made = _decorated(trace, made, applied, Place(scope.file, decorator))
    return made


def _decorated(
    trace: Trace, plain: Function, decorator: Value, place: Place
) -> Function:
    """The user's own decorator is followed. A library's is noted, and changes nothing."""
    match decorator:
        case Function() | Partial():
            result = calls.call(trace, decorator, Arguments((plain,)), place)
            if isinstance(result, Function):
                return result
        case Operation("attribute", (Native(), _)):  # `@builder.add_node`
            calls.call(trace, decorator, Arguments((plain,)), place)
            return plain
        case Call(maker, Arguments([Function() as inner])) if (
            last_name(maker) == "wraps"
        ):
            plain.name, plain.wraps = inner.name, inner.wraps or inner
            return plain
    if isinstance(decorator, Call):
        plain.decorator_calls.append(decorator)
        decorator = decorator.function
    plain.decorators.append(decorator)
    return plain


def class_(trace: Trace, node: ast.ClassDef) -> Value:
    scope = Scope(trace.scope.file, node, trace.scope)
    bases, decorators = (
        tuple(_unapplied(expressions.evaluate(trace, x)) for x in parts)
        for parts in (node.bases, node.decorator_list)
    )
    made = Class(node.name, node, scope, bases, decorators)
    defined = trace.program.defined
    with trace.within(scope):
        statements.run(trace, node.body)
    for method in reversed(defined):
        if method.born < made.born:
            break
        if isinstance(method, Function) and method.node in node.body:
            method.owner = made
    defined.append(made)
    return made


def _unapplied(value: Value) -> Value:
    """`Generic` for `Generic[T]`, and `dataclass` for `dataclass(frozen=True)`."""
    match value:
        case Operation("item", (generic, _)):
            return generic
        case Call(function) if last_name(function) == "dataclass":
            return function
    return value
