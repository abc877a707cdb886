"""Settings whose right sides read variables, as in do(A=1, B=L), written out as nested subscripts.

Each right side is read in the world of all the other settings, so this one is _{A=1, B=L_{A=1}}.
"""

import graphlib
from collections.abc import Container, Mapping

from pchlogic.errors import InputError
from pchlogic.syntax import sorts
from pchlogic.syntax.binders import apart
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.names import Names
from pchlogic.syntax.outcomes import outcomes_in, under
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Expr, Outcome, Settings, walk


def moved(quantity: Expr, world: Settings) -> Expr:
    """Read in that world, whose symbols no binder captures. The variables' own subscripts win."""
    sorts.check_size(quantity)
    return under(apart(quantity, [symbol for _, value in world for symbol in free_symbols(value)]), world)


def nested(settings: Mapping[str, Expr], covered: Container[str], names: Names) -> Settings:
    """The same settings with every right side read in the enclosing world; the `covered` ones were not."""
    policies = [variable for variable in settings if variable in covered and outcomes_in(settings[variable])]
    fixed = [variable for variable in settings if variable not in policies]
    needs = {
        variable: [
            other for other in policies if other != variable and _reads(settings[variable], other, names)
        ]
        for variable in policies
    }
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(name_text, error.args[1]))
        hint = "; a `graph` or an `order` can rule that out" if names.parents is None else ""
        raise InputError(
            f"these settings can form a cycle, since each may affect what the next reads: {cycle}{hint}"
        ) from None
    names.rests_on_graph |= len(policies) > 1 and names.parents is not None
    found = dict(settings)
    for variable in order:
        found[variable] = moved(
            found[variable], tuple((other, found[other]) for other in fixed + needs[variable])
        )
        sorts.check_size(found[variable])
    return tuple(found.items())


def _reads(value: Expr, cause: str, names: Names) -> bool:
    """Whether setting the cause can change the value."""
    outcomes = (node for node in walk(value) if isinstance(node, Outcome))
    return any(cause not in dict(o.settings) and names.may_affect(cause, o.variable) for o in outcomes)
