"""A distribution under a random policy, as the plain experiment that it amounts to.

Under a policy, P(v) is the chance of x given the policy's inputs times P(v | do(x)) (Correa and Bareinboim
2020). So if the table lists those variables, and each x has a chance at all inputs, either gives the other.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from pchlogic.graphs.distribution import Distribution, fresh_symbol, simplified
from pchlogic.graphs.regimes import Parents, is_model, mechanism
from pchlogic.syntax.any_values import AnyValues, RealValues
from pchlogic.syntax.arithmetic import rational_of
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.mixtures import outcomes
from pchlogic.syntax.outcomes import conjuncts, outcomes_in
from pchlogic.syntax.regimes import draws
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Const,
    Domains,
    Expr,
    Joint,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    assignments,
    children,
    conjunction,
    product,
    symbol_for,
    variables,
    walk,
)


def experiment(source: Joint, domains: Domains, parents: Parents) -> Distribution | None:
    """None unless the two determine each other."""
    policies = _policies(source)
    laws = [drawn.law for policy in policies.values() for drawn in draws(policy)]
    listed = [column.variable for column in source.columns if isinstance(column, Outcome)]
    fixed = [variable for variable, to in source.do if variable not in policies]
    if (
        not policies
        or source.given
        or not is_model(source.do, parents)
        or any(one & other for one, other in itertools.combinations(_laws(policies), 2))
        or not all(law and all(map(rational_of, law.masses.values())) for law in laws)
        or not {*policies, *(o.variable for o in outcomes_in(*policies.values()))} <= {*listed, *fixed}
        or not all(_is_positive(policy, variable, domains) for variable, policy in policies.items())
    ):
        return None
    do = tuple((v, symbol_for(v, domains) if v in policies else to) for v, to in source.do)
    plain = simplified(Joint(tuple(c for c in source.columns if c not in [*map(Outcome, policies)]), (), do))
    return plain if isinstance(plain, Distribution) else None


def under_policy(atom: Prob | Mean, source: Joint, domains: Domains) -> Term:
    """An entry of the source's experiment, by weighting with the inverse of the policy's chances."""
    policies, values = _policies(source), dict(atom.do)
    do = tuple((v, to if v in policies else values[v]) for v, to in source.do)
    inputs = {v: [o.variable for o in outcomes_in(policy)] for v, policy in policies.items()}
    treated = [Compare("=", Outcome(variable), values[variable]) for variable in policies]
    given = conjuncts(atom.given)
    if {name for names in inputs.values() for name in names} <= {*values, *_pins(given)}:
        return type(atom)(children(atom)[0], conjunction([*given, *treated]), do)
    taken = {node for node in walk(atom) if isinstance(node, Symbol)}

    def weighted(tests: Sequence[Expr], quantity: Expr | None = None) -> Term:
        known = _pins(tests) | values
        free = dict.fromkeys(name for names in inputs.values() for name in names if name not in known)
        symbols = {name: fresh_symbol(name, domains, taken) for name in free}
        known |= symbols

        def equations(names: Sequence[str]) -> list[Expr]:
            seen = (name for name in names if name in policies or name not in values)
            return [Compare("=", Outcome(name), known[name]) for name in seen]

        event = conjunction([*tests, *equations(list(free)), *treated])
        above = product([Prob(event, None, do), *([Mean(quantity, event, do)] if quantity else [])])
        chances = (
            Prob(test, conjunction(seen) if (seen := equations(names)) else None, do)
            for test, names in zip(treated, inputs.values(), strict=True)
        )
        term = Apply("/", (above, product(chances)))
        return Bind("sum", tuple(symbols.values()), term) if symbols else term

    top = (
        weighted(given, atom.quantity)
        if isinstance(atom, Mean)
        else weighted([*conjuncts(atom.event), *given])
    )
    return Apply("/", (top, weighted(given))) if given else top


def _policies(source: Joint) -> dict[str, Expr]:
    return {v: mechanism(to) for v, to in source.do if not isinstance(to, Const | Symbol)}


def _laws(policies: dict[str, Expr]) -> list[set[object]]:
    return [{drawn.law for drawn in draws(policy)} for policy in policies.values()]


def _pins(tests: Sequence[Expr]) -> dict[str, Expr]:
    equations = (test for test in tests if isinstance(test, Compare) and test.relation == "=")
    return {
        e.left.variable: e.right
        for e in equations
        if isinstance(e.left, Outcome) and not outcomes_in(e.right)
    }


def _is_positive(policy: Expr, variable: str, domains: Domains) -> bool:
    unlisted = any(
        isinstance(domains[name], AnyValues | RealValues) for name in (variable, *variables(policy))
    )
    if unlisted or any(isinstance(node, Symbol) for node in walk(policy)):
        return False
    options = [option for _, option in outcomes(policy)]
    rows = map(dict, assignments((read.variable for read in outcomes_in(policy)), domains))
    return all(
        {value_of(option, lambda read: row[read.variable]) for option in options} == set(domains[variable])  # noqa: B023
        for row in rows
    )
