"""Verma constraints: equalities on P(v) that go beyond independences (Tian and Pearl 2002b).

The kernel of a node's district is identified. Summing out a member with no child in it leaves the kernel of
the rest, where the node depends only on its new district and that district's parents, though the formula
names more. The marginals may be exponentially many, so only `limits.VERMA_MARGINALS` are tried.
"""

from collections.abc import Iterator
from dataclasses import replace

from pchlogic import limits
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.estimands import Algebra, Conditional, Product, divide, free_slots
from pchlogic.graphs.identification.kernels import Plan, Step, regimes
from pchlogic.graphs.identification.masks import closure, image, members
from pchlogic.graphs.identification.spelling import Speller
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.tree import Compare, Domains, Formula, Term, symbol_for


def verma_constraints(diagram: Diagram, domains: Domains) -> Iterator[Formula]:
    """Each says that a term has one value for any two values of a variable. Raises `TooLarge` midway."""
    found: set[object] = set()
    for kernel, idle in _idle_arguments(diagram):
        for node in members(idle):
            key = frozenset(kernel.items()), node
            if key not in found and len(domains[diagram.order[node]]) > 1:
                found.add(key)
                yield Compare("=", *(_spelled(diagram, domains, kernel, node, primes) for primes in (0, 1)))


def _idle_arguments(diagram: Diagram) -> Iterator[tuple[Product, int]]:
    """Conditional kernels, each with the nodes that it names and cannot depend on."""
    (regime,) = regimes(diagram, [Distribution(diagram.nodes)])
    graph, algebra, tried = regime.graph, Algebra(len(diagram.nodes)), 0
    for last in range(len(diagram.nodes)):
        node = 1 << last
        start = closure(graph.siblings, node, 2 * node - 1)
        # A district is `plain` if it is one of an ancestral set, whose constraints are independences.
        pending: list[tuple[int, tuple[Step, ...], bool]] = [(start, (), True)]
        seen = {start}
        for district, earlier, plain in pending:
            parents = image(graph.parents, district)
            if plain and not graph.ancestors(parents) & district:
                continue  # no member causes another, so every marginal is plain too
            for barren in members(district & ~parents & ~node):
                budget.fit(tried := tried + 1, limits.VERMA_MARGINALS, "marginals of kernels")
                rest = district ^ 1 << barren
                smaller = closure(graph.siblings, node, rest)
                step = Step(len(earlier) - 1 if earlier else None, district, rest, 0)
                ancestral = plain and not graph.ancestors(rest) >> barren & 1
                lost = (rest | parents) & ~(smaller | image(graph.parents, smaller))
                if lost and not ancestral:
                    marginal = regime.kernel(Plan([*earlier, replace(step, settled=rest)], (), 0), algebra)
                    kernel = divide(marginal, algebra.sum(node, marginal))
                    if not all(isinstance(factor, Conditional) for factor in kernel):
                        yield kernel, lost & free_slots(kernel)
                if smaller not in seen:
                    seen.add(smaller)
                    pending.append((smaller, (*earlier, step), ancestral))


def _spelled(diagram: Diagram, domains: Domains, kernel: Product, node: int, primes: int) -> Term:
    symbols = {slot: symbol_for(diagram.order[slot], domains) for slot in members(free_slots(kernel))}
    other = symbol_for(diagram.order[node], domains, primes)
    taken = [symbol.name for symbol in (*symbols.values(), symbol_for(diagram.order[node], domains, 1))]
    return Speller(diagram.order, domains, taken, {**symbols, node: other}).term(kernel)
