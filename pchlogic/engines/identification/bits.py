"""Models of bits, widened to the declared domains.

A variable's bit is 0 at its first value. Where it is 1, a fair die picks among the others, and no child can
tell which. So two models that are positive and agree as bits are positive and agree when they are widened.
"""

from dataclasses import replace

from pchlogic.engines.identification.problem import Problem
from pchlogic.graphs.distribution import Conditions
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.tree import Compare, Const, Domains, Expr, If, Outcome, fresh, rebuild

BITS = (0, 1)


def narrowed(problem: Problem) -> Problem:
    """The diagram and the sources, on bits. The term still speaks of the declared values."""

    def bits(pairs: Conditions) -> Conditions:
        return tuple((name, v if v is None else int(v != problem.domains[name][0])) for name, v in pairs)

    givens = tuple(replace(given, given=bits(given.given), do=bits(given.do)) for given in problem.givens)
    theory = replace(problem.theory, domains=dict.fromkeys(problem.domains, BITS))
    return replace(problem, theory=theory, givens=givens)


def widened(model: Model, domains: Domains) -> Model:
    def reading_bits(node: Expr) -> Expr:
        if isinstance(node, Outcome) and domains.get(node.variable, BITS) != BITS:
            return Compare("!=", node, Const(domains[node.variable][0]))
        return rebuild(node, reading_bits)

    noise, taken = list(model.noise), {name for block in model.noise for name in block.names}
    mechanisms = {}
    for variable, mechanism in model.mechanisms.items():
        first, *others = domains[variable]
        other: Expr = Const(others[0])
        if len(others) > 1:
            taken.add(die := fresh(f"Level_{variable}", domains, taken))
            noise.append(Noise.die(die, others))
            other = Outcome(die)
        bit = reading_bits(mechanism)
        mechanisms[variable] = bit if domains[variable] == BITS else If(bit, other, Const(first))
    return Model(
        model.name, {variable: domains[variable] for variable in mechanisms}, tuple(noise), mechanisms
    )
