"""Witnesses for an end that no model attains: models whose masses hold the kernel's infinitesimal."""

import graphlib
from collections.abc import Mapping
from fractions import Fraction

from pchlogic.kernel.core import Division, Exogenous, Lookup, Operation, Product, Quantity, Sum, difference
from pchlogic.kernel.diagram import linked
from pchlogic.kernel.reals import SMALL
from pchlogic.kernel.scm import Noise, Scm


def mixture(limit: Scm, inside: Scm) -> Scm:
    """Each group of variables that share noise behaves as in `limit`, but now and then as in `inside`.

    Raises `graphlib.CycleError` if the two have no causal order in common.
    """
    both = {"limit": limit, "inside": inside}
    noise = [
        Noise(tuple(f"{side} {name}" for name in block.names), block.masses)
        for side, model in both.items()
        for block in model.noise
    ]
    mechanisms: dict[str, Quantity] = {}
    for group in linked(
        limit.domains, lambda v: ((side, m.blocks[u]) for side, m in both.items() for u in m.reads[v])
    ):
        noise.append(Noise((coin := f"coin {group[0]}",), {(0,): difference(1, SMALL), (1,): SMALL}))
        for v in group:
            usual, rare = (_marked(model.mechanisms[v], side) for side, model in both.items())
            mechanisms[v] = Operation("if", (Exogenous(coin), rare, usual))
    order = graphlib.TopologicalSorter({v: limit.parents[v] + inside.parents[v] for v in limit.domains})
    values = {
        name: Sum((at, Product((SMALL, difference(inside.values[name], at)))))
        for name, at in limit.values.items()
        if name in inside.values
    }
    return Scm(limit.domains, tuple(noise), {v: mechanisms[v] for v in order.static_order()}, values)


def receding(model: Scm, ray: Mapping[str, Fraction]) -> Scm:
    """With its parameters infinitely far along the ray."""
    values = {name: Sum((at, Division(ray.get(name, 0), SMALL))) for name, at in model.values.items()}
    return Scm(model.domains, model.noise, model.mechanisms, values)


def _marked(mechanism: Quantity, side: str) -> Quantity:
    match mechanism:
        case Exogenous(name):
            return Exogenous(f"{side} {name}")
        case Operation(operator, operands):
            return Operation(operator, tuple(_marked(each, side) for each in operands))
        case Lookup(operands, rows):
            return Lookup(tuple(_marked(each, side) for each in operands), rows)
    return mechanism
