"""The layer: L1 without interventions, L2 if it can be stated one world at a time, else L3.

The layer goes by form. P(y_x | x) is L3, although consistency makes it equal to an L1 term.
"""

from collections.abc import Iterator

from pchlogic.syntax.tree import (
    Agreement,
    Apply,
    Bind,
    Expr,
    Independent,
    Mean,
    Outcome,
    Prob,
    Settings,
    Symbol,
    children,
    walk,
)


def layer(expr: Expr) -> int:
    match expr:
        case Prob(body, given, do) | Mean(body, given, do):
            condition = [] if given is None else [given]
            # An expectation is linear, so each of its summands may have a world of its own.
            parts = _summands(body) if isinstance(expr, Mean) else [body]
            return max(_joint_layer([part, *condition], do) for part in parts)
        case Independent() | Outcome():
            return _joint_layer([expr], ())
        case Agreement(_, _, on):
            return on if isinstance(on, int) else max(layer(joint.carrier) for joint in on)
    return max(map(layer, children(expr)), default=1)


def _summands(quantity: Expr) -> Iterator[Expr]:
    varying = [child for child in children(quantity) if _varies(child)]
    match quantity:
        case Apply("+" | "neg") | Bind("sum") if varying:
            pass
        case Apply("*") if len(varying) == 1:
            pass
        case Apply("/", (_, divisor)) if varying and not _varies(divisor):
            pass
        case _:
            yield quantity
            return
    for child in varying:
        yield from _summands(child)


def _varies(quantity: Expr) -> bool:
    return any(isinstance(node, Outcome) for node in walk(quantity))


def _joint_layer(quantities: list[Expr], do: Settings) -> int:
    """The layer of the joint law of some quantities."""
    nodes = [node for quantity in quantities for node in walk(quantity)]
    worlds = {frozenset(dict(do + node.settings).items()) for node in nodes if isinstance(node, Outcome)}
    bound = {symbol for node in nodes if isinstance(node, Bind) for symbol in node.symbols}
    values = [part for world in worlds for _, value in world for part in walk(value)]
    if len(worlds) > 1 or any(
        isinstance(v, Outcome) or (isinstance(v, Symbol) and v in bound) for v in values
    ):
        return 3
    return 2 if values else 1
