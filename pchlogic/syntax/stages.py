"""A term under a long dynamic regime, as a sum over what its policies read.

Nested subscripts double with each stage. But by total probability and consistency, P(y | do(A := g(L))) is
the sum over l of P(y, l | do(A = g(l))) (Robins 1986), whose length is quadratic in the number of stages.
That suits an estimand, which keeps a sum as it is. A witness or a bound would have to write it out.
"""

import itertools
from collections.abc import Sequence
from functools import partial

from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.names import Names
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in, under
from pchlogic.syntax.policies import nested_size
from pchlogic.syntax.regimes import Regime, Varied, is_atomic
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    conjunction,
    product,
    symbol_for,
    walk,
)

LONG = 10_000  # outcomes in the nested subscripts


def by_stages(
    kind: type[Prob | Mean], body: Expr, given: Sequence[Expr], regime: Regime, names: Names
) -> Term | None:
    """None where nested subscripts will do, or where they must."""
    if nested_size(regime, names) <= LONG or not _is_plain(kind, body, given, regime, names):
        return None
    parts = body, *given, *regime.settings.values()
    taken = {node for part in parts for node in walk(part) if isinstance(node, Symbol)}
    bound: list[Symbol] = []

    def fresh(variable: str) -> Symbol:
        spellings = (symbol_for(variable, names.domains, primes) for primes in itertools.count())
        bound.append(next(each for each in spellings if each not in taken and each not in bound))
        return bound[-1]

    weight = [fresh(body.variable)] if isinstance(body, Outcome) and kind is Mean else []
    tests = [Compare("=", body, weight[0])] if weight else conjuncts(body)
    # The value of each variable, in the regime or without the setting of a reader that may affect it.
    values: dict[tuple[str, str | None], Expr] = {}
    for test in (*tests, *conjuncts(conjunction(given))):
        match test:
            case Compare("=", Outcome(variable), value) if is_atomic(value):
                values[variable, None] = value
    stated = set(values)

    def reading(outcome: Outcome, reader: str) -> Expr:
        key = outcome.variable, reader if names.may_affect(reader, outcome.variable) else None
        return values.get(key) or values.setdefault(key, fresh(outcome.variable))

    world = sorted((v, map_outcomes(to, partial(reading, reader=v))) for v, to in regime.settings.items())
    readings = (
        Compare("=", Outcome(variable, tuple(pair for pair in world if pair[0] != unseen)), value)
        for (variable, unseen), value in values.items()
        if (variable, unseen) not in stated
    )
    event = conjunction([*(under(test, tuple(world)) for test in tests), *readings])
    summand = product([*weight, Prob(event, conjunction(given) if given else None)])
    return Bind("sum", tuple(bound), summand) if bound else summand


def _is_plain(
    kind: type[Prob | Mean], body: Expr, given: Sequence[Expr], regime: Regime, names: Names
) -> bool:
    """Whether it is about one world, under policies alone, and given nothing that they can affect."""
    changed = [
        v
        for name, to in regime.settings.items()
        for v in (to.variables if isinstance(to, Varied) else [name])
    ]
    return not (
        regime.paths
        or real_variables(names.domains)
        or (kind is Mean and not isinstance(body, Outcome))
        or any(outcome.settings for outcome in outcomes_in(body, *given, *regime.settings.values()))
        or any(outcomes_in(to) for variable, to in regime.settings.items() if variable not in regime.covered)
        or any(
            names.may_affect(cause, outcome.variable) for cause in changed for outcome in outcomes_in(*given)
        )
    )
