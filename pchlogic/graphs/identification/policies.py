"""An intervention that is computed from outcomes, such as a shift, as a sum of plain ones.

By total probability P(Y_{X=f(W)} = y) is the sum over w of P(Y_{X=f(w)} = y, W = w). The summand is
identified once, with a symbol in the place of f(w), so the estimand does not grow with the domains. Under a
back door it is the extended g-formula (Richardson and Robins 2013).
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Container

from pchlogic.graphs.identification.atoms import pin
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.outcomes import conjuncts, map_outcomes, outcomes_in, under
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    children,
    conjunction,
    product,
    rebuild,
    symbol_for,
)


def by_readings(
    atom: Prob | Mean,
    diagram: Diagram,
    domains: Domains,
    taken: Container[str],
    identified: Callable[[Term], Term],
) -> Term | None:
    """The estimand, or None if no setting is computed, or if this way gives none."""
    read: dict[Outcome, Symbol] = {}
    pinned: dict[Outcome, Expr] = {}  # by the condition
    computed: dict[tuple[str, Expr], Symbol] = {}

    def symbol(variable: str) -> Symbol:
        spellings = (symbol_for(variable, domains, primes) for primes in itertools.count())
        used = {each.name for each in (*read.values(), *computed.values())}
        return next(each for each in spellings if each.name not in taken and each.name not in used)

    def reading(outcome: Outcome) -> Expr:
        if (outcome := plain(outcome)) in pinned:
            return pinned[outcome]
        return read.get(outcome) or read.setdefault(outcome, symbol(outcome.variable))

    def plain(outcome: Outcome) -> Outcome:
        world = []
        for variable, value in outcome.settings:
            if isinstance(value, Const | Symbol):
                world.append((variable, value))
            elif variable in diagram.ancestors([outcome.variable]):
                key = variable, map_outcomes(value, reading)
                world.append((variable, computed.get(key) or computed.setdefault(key, symbol(variable))))
        return Outcome(outcome.variable, tuple(world))

    parts = [under(part, atom.do) for part in (children(atom)[0], *conjuncts(atom.given))]
    if all(isinstance(to, Const | Symbol | Outcome) for o in outcomes_in(*parts) for _, to in o.settings):
        return None
    given = [map_outcomes(part, plain) for part in parts[1:]]
    if computed:
        return None
    pinned.update(filter(None, (pin(test, domains) for test in given)))
    body = map_outcomes(parts[0], plain)
    tests = [Compare("=", outcome, value) for outcome, value in read.items()]
    condition = conjunction(given) if given else None
    if isinstance(atom, Prob):
        summand: Term = Prob(conjunction([body, *tests]), condition)
    elif not tests:
        summand = Mean(body, condition)
    else:
        names = [outcome.variable for outcome in read]
        if len(set(names)) < len(names) or any(o.variable in names for o in outcomes_in(*given)):
            return None  # some readings may be impossible, and nothing can be conditioned on those
        summand = product([Prob(conjunction(tests), condition), Mean(body, conjunction([*tests, *given]))])
    formulas = {own: value for (_, value), own in computed.items()}

    def restored(node: Expr) -> Expr:
        return formulas.get(node, node) if isinstance(node, Symbol) else rebuild(node, restored)

    # The symbols are bound while the summand is identified, since they need not differ as free ones do.
    symbols = (*read.values(), *formulas)
    try:
        found = identified(Bind("sum", symbols, summand) if symbols else summand)
    except NoEstimand:
        return None  # the sum may be identified although its terms are not
    found = restored(found.body) if symbols and isinstance(found, Bind) else found
    return Bind("sum", tuple(read.values()), found) if read else found
