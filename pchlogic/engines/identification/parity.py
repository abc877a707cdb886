"""The two models of a hedge, for hedges of any size.

Each variable carries a bit, which is 0 at its first value. Every bit is a sum modulo 2 of parents' bits, of
fair coins on the arcs of a spanning tree, and of biased noise. In both models the coins cancel in the sum of
the roots' bits: in the first over the whole forest, in the second over the roots alone. Setting a node of the
forest therefore uncovers a coin in the first model only, and paths carry that sum to the outcome.

Such models are linear over GF(2), so that their laws are compared by elimination, with no table listed.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from pchlogic import budget, limits
from pchlogic.engines.identification.problem import Problem, Witnesses
from pchlogic.graphs.diagram import Diagram, reach
from pchlogic.graphs.identification.atoms import Hedge, Obstacle, outcomes_read, within
from pchlogic.graphs.identification.kernels import Given
from pchlogic.graphs.identification.masks import members
from pchlogic.graphs.identification.queries import treatments
from pchlogic.models.assembly import fresh
from pchlogic.models.scm import Model, Noise, Real
from pchlogic.models.valuation import evaluate
from pchlogic.syntax.ground import ground
from pchlogic.syntax.meaning import numeric, value_of
from pchlogic.syntax.tree import (
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    If,
    Mean,
    Outcome,
    Prob,
    Term,
    Value,
    children,
    number,
    rebuild,
    variables,
)

_FAIR, _BIASED = Fraction(1, 2), Fraction(1, 4)
_ELIMINATED = 16  # the nodes of a forest that variable elimination is sure to manage


@dataclass(frozen=True)
class Circuit:
    """Each variable's bit is the sum of its inputs, which are noise or earlier variables."""

    domains: Domains
    noise: Mapping[str, Fraction]  # the probability of 1
    inputs: Mapping[str, Sequence[str]]

    def model(self, name: str) -> Model:
        used = {source for sources in self.inputs.values() for source in sources}
        noise = [Noise((u,), {(0,): 1 - p, (1,): p}) for u, p in self.noise.items() if u in used]
        mechanisms: dict[str, Expr] = {}
        for variable, sources in self.inputs.items():
            first, *others = self.domains[variable]
            bit = _xor([self._bit(source) for source in sources])
            other: Expr = Const(others[0])
            if len(others) > 1:
                used.add(die := fresh(f"D_{variable}", self.domains, used))
                noise.append(Noise((die,), dict.fromkeys(zip(others), Fraction(1, len(others)))))
                other = Outcome(die)
            mechanisms[variable] = bit if (first, *others) == (0, 1) else If(bit, other, Const(first))
        return Model(name, self.domains, tuple(noise), mechanisms)

    def relations(self, given: Given) -> list[int] | None:
        """The sums of the source's bits that no fair coin hides, each with the biased noise in it.

        They fix its law, the variables that it sets being fair coins. None if the law is not positive.
        """
        seen = [variable for variable in given.variables if variable in self.inputs]
        shift = len(self.noise) + len(seen)
        forms = self._forms(
            {name: 1 << len(self.noise) + seen.index(name) for name, _ in given.do if name in seen}
        )
        if len(_basis(forms[variable] for variable in seen)) < len(seen):
            return None
        biased = sum(1 << index for index, p in enumerate(self.noise.values()) if p != _FAIR)
        rows = (
            (forms[v] & ~biased) << shift | 1 << len(self.noise) + index | forms[v] & biased
            for index, v in enumerate(seen)
        )
        return [row for row in _basis(rows) if not row >> shift]

    def value(self, term: Term) -> Real:
        """For forests too tangled for variable elimination."""

        def numbers(node: Expr) -> Expr:
            return number(self._mean(node)) if isinstance(node, Prob | Mean) else rebuild(node, numbers)

        return evaluate(Model("", {}, (), {}), numbers(ground(term, self.domains)))

    def _mean(self, atom: Prob | Mean) -> Fraction:
        quantity = Connective("and", (atom.event,)) if isinstance(atom, Prob) else atom.quantity
        outcomes = list(dict.fromkeys(outcomes_read(quantity)))
        forms = []
        for outcome in outcomes:
            if (
                len(self.domains[outcome.variable]) > 2
                and sum(o.variable == outcome.variable for o in outcomes) > 1
            ):
                raise budget.GaveUp("two worlds share the die of one variable")
            if outcome.variable in dict(outcome.settings) or not all(
                isinstance(v, Const) for _, v in outcome.settings
            ):
                raise budget.GaveUp(
                    "the witnesses of a large hedge are evaluated under plain interventions only"
                )
            ones = {
                name: int(v != Const(self.domains[name][0])) << len(self.noise)
                for name, v in outcome.settings
            }
            forms.append(self._forms(ones)[outcome.variable])
        law = {0: Fraction(1)}
        for index, p in enumerate([*self.noise.values(), Fraction(1)]):
            if flip := sum((form >> index & 1) << place for place, form in enumerate(forms)):
                budget.fit(len(law), limits.EXPANSION, "joint values of the outcomes")
                keys = {*law, *(bits ^ flip for bits in law)}
                law = {bits: (1 - p) * law.get(bits, 0) + p * law.get(bits ^ flip, 0) for bits in keys}
        mean = Fraction(0)
        for bits, mass in law.items():
            rows: list[dict[Outcome, Value]] = [{o: self.domains[o.variable][0] for o in outcomes}]
            for outcome in (outcomes[place] for place in members(bits)):
                rows = [
                    {**row, outcome: value} for row in rows for value in self.domains[outcome.variable][1:]
                ]
                budget.fit(len(rows), limits.EXPANSION, "joint values of the outcomes")
            mean += mass * sum(numeric(value_of(quantity, row.__getitem__)) for row in rows) / len(rows)
        return mean

    def _forms(self, forced: Mapping[str, int]) -> dict[str, int]:
        """Each bit as a mask over the noise."""
        forms = {name: 1 << index for index, name in enumerate(self.noise)} | dict(forced)
        for variable, sources in self.inputs.items():
            if variable not in forced:
                forms[variable] = 0
                for source in sources:
                    forms[variable] ^= forms[source]
        return forms

    def _bit(self, name: str) -> Expr:
        domain = self.domains.get(name, (0, 1))
        return Outcome(name) if domain == (0, 1) else Compare("!=", Outcome(name), Const(domain[0]))


def parity_witnesses(problem: Problem, obstacle: Obstacle) -> Witnesses | None:
    for hedge in obstacle.hedges:
        circuits = _circuits(problem, obstacle.atom, hedge)
        if circuits and all(_agree(*circuits, given) for given in problem.givens):
            first, second = circuits[0].model("First"), circuits[1].model("Second")
            models = problem.completed(first), problem.completed(second)
            tangled = sum(p == _FAIR for p in circuits[0].noise.values()) > _ELIMINATED
            valuations = [
                c.value if tangled else partial(evaluate, m) for c, m in zip(circuits, models, strict=True)
            ]
            if difference := problem.difference(*valuations):
                return Witnesses(models, *difference)
    return None


def _agree(first: Circuit, second: Circuit, given: Given) -> bool:
    one, other = first.relations(given), second.relations(given)
    return one is not None and other is not None and len(one) == len(other) == len(_basis(one + other))


def _circuits(problem: Problem, atom: Prob | Mean, hedge: Hedge) -> tuple[Circuit, Circuit] | None:
    diagram, inside, all_roots = problem.diagram, set(hedge.forest), set(hedge.roots)
    outcomes = outcomes_read(within(children(atom)[0], atom.do))
    conditions = outcomes_read(None if atom.given is None else within(atom.given, atom.do))

    # Keep only the part of the hedge that joins one treatment to the roots, by arrows and by arcs.
    child = _tree(hedge.roots, diagram.parents, inside.__contains__)
    treated = set(treatments(atom))
    start = root = next((node for node in child if node in treated), hedge.roots[0])
    while root in child:
        root = child[root]
    partner = _tree([root], diagram.siblings, all_roots.__contains__)
    partner |= _tree([root, *partner], diagram.siblings, inside.__contains__)
    if len(child) + len(all_roots) < len(inside) or len(partner) + 1 < len(inside):
        return None  # the hedge runs through variables that the source does not observe
    forest = reach([start, root], lambda node: (tree[node] for tree in (child, partner) if node in tree))
    roots = [node for node in forest if node in all_roots]
    blocked = treated.union(forest).difference(roots)
    links = _links(diagram, roots, [o.variable for o in outcomes], [o.variable for o in conditions], blocked)
    if links is None:
        return None

    noise: dict[str, Fraction] = {}
    nodes = diagram.sort({*forest, *(node for link in links for node in link), *variables(problem.term)})
    second: dict[str, list[str]] = {node: [] for node in nodes}

    def draw(name: str, p: Fraction) -> str:
        noise[name := fresh(name, problem.domains, noise)] = p
        return name

    for tail, head in links:
        second[head].append(tail)
    for node in nodes:
        if node == root or (second[node] and node not in all_roots.intersection(forest)):
            second[node].append(draw(f"U_{node}", _BIASED))
    first = {node: list(sources) for node, sources in second.items()}
    for node in forest:
        if node != root:
            coin = draw(f"U_{node}_{partner[node]}", _FAIR)
            first[node].append(coin)
            first[partner[node]].append(coin)
            second[node].append(coin)
            (second[partner[node]] if node in all_roots else []).append(coin)
        if node not in all_roots:
            first[child[node]].insert(0, node)
    for node in nodes:
        if not first[node]:
            first[node] = second[node] = [draw(f"U_{node}", _FAIR)]
    return Circuit(problem.domains, noise, first), Circuit(problem.domains, noise, second)


def _links(
    diagram: Diagram,
    roots: Sequence[str],
    outcomes: Sequence[str],
    conditions: Sequence[str],
    blocked: Collection[str],
) -> list[tuple[str, str]] | None:
    """Arrows along which the sum of the roots shows in a sum of conditions and of at least one outcome."""
    seen = [node for node in (*outcomes, *conditions) if node not in blocked]
    ahead = _tree(seen, diagram.parents, lambda node: node not in blocked)
    ahead |= _tree(
        [v for v in outcomes if v not in blocked], diagram.parents, lambda node: node not in blocked
    )
    if not all(node in ahead or node in seen for node in roots):
        return None

    def down(nodes: Iterable[str]) -> list[str]:
        return reach(nodes, lambda node: [ahead[node]] if node in ahead else [])

    carriers = down(roots)
    links = [(node, ahead[node]) for node in carriers if node in ahead]
    # Conditions alone may carry the sum. Then others join them one by one, each through a parent of both.
    trail: dict[str, tuple[str, str] | None] = dict.fromkeys(carriers)
    queue = list(carriers)
    for node in queue:
        if node in outcomes:
            while (step := trail[node]) is not None:
                links.append(step)
                node = step[0] if step[1] == node else step[1]
            return list(dict.fromkeys(links))
        edges = [(p, node) for p in diagram.parents[node]] + [(node, c) for c in diagram.children[node]]
        for edge in edges:
            other = edge[edge[0] == node]
            passes = node not in conditions or edge[1] == node
            if passes and other not in trail and (other in ahead or other in seen):
                trail[other] = edge
                queue.append(other)
    return None


def _tree(
    starts: Sequence[str], neighbours: Mapping[str, Sequence[str]], allowed: Callable[[str], bool]
) -> dict[str, str]:
    """For each other node that can be reached, its neighbour on a shortest way back."""
    back: dict[str, str] = {}
    origin = set(starts)

    def step(node: str) -> list[str]:
        fresh_nodes = [other for other in neighbours[node] if allowed(other) and other not in origin]
        for other in fresh_nodes:
            back.setdefault(other, node)
        return fresh_nodes

    reach(starts, step)
    return back


def _basis(rows: Iterable[int]) -> list[int]:
    """Rows with distinct highest bits that span the same space over GF(2)."""
    pivots: dict[int, int] = {}
    for row in rows:
        budget.tick()
        while row.bit_length() in pivots:
            row ^= pivots[row.bit_length()]
        if row:
            pivots[row.bit_length()] = row
    return list(pivots.values())


def _xor(bits: Sequence[Expr]) -> Expr:
    """Long sums are halved, which keeps them shallow."""
    if len(bits) == 1:
        return bits[0]
    cut = len(bits) - 1 if len(bits) < 8 else len(bits) // 2
    return Connective("xor", (_xor(bits[:cut]), _xor(bits[cut:])))
