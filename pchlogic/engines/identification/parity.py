"""The two models of a hedge, for hedges of any size, after the construction of Shpitser and Pearl (2006).

Each variable carries a bit: a sum modulo 2 of parents' bits, of fair coins on the arcs of a spanning tree,
and of biased noise. In both models the coins cancel in the sum of the roots' bits: in the first over the
whole forest, in the second over the roots alone. Setting a node of the forest therefore uncovers a coin in
the first model only, and paths carry that sum to the outcome.

Such models are linear over GF(2), so their laws are compared by Gaussian elimination, in polynomial time.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from pchlogic.engines.identification.bits import BITS, widened
from pchlogic.engines.identification.problem import Problem, Witnesses
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.atoms import Hedge, Obstacle
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.identification.queries import treatments
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import (
    Compare,
    Connective,
    Const,
    Domains,
    Expr,
    Mean,
    Outcome,
    Prob,
    children,
    fresh,
    variables,
)

FAIR, BIASED = Fraction(1, 2), Fraction(1, 4)
_ELIMINATED = 16  # noises, of a model that is as quickly evaluated whole

Link = tuple[str, str, str]  # `->` or `<->`, and the two ends


@dataclass(frozen=True)
class Circuit:
    """Each variable's bit is the sum of its inputs, which are noise or earlier variables."""

    domains: Domains
    noise: Mapping[str, Fraction]  # the probability of 1
    inputs: Mapping[str, Sequence[str]]

    def model(self, name: str) -> Model:
        used = {source for sources in self.inputs.values() for source in sources}
        noise = [Noise((u,), {(0,): 1 - p, (1,): p}) for u, p in self.noise.items() if u in used]
        mechanisms = {variable: xor(list(map(Outcome, sources))) for variable, sources in self.inputs.items()}
        return widened(Model(name, dict.fromkeys(mechanisms, BITS), tuple(noise), mechanisms), self.domains)

    def relations(self, given: Distribution) -> list[int] | None:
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
        biased = sum(1 << index for index, p in enumerate(self.noise.values()) if p != FAIR)
        rows = (
            (forms[v] & ~biased) << shift | 1 << len(self.noise) + index | forms[v] & biased
            for index, v in enumerate(seen)
        )
        return [row for row in _basis(rows) if not row >> shift]

    def among(self, kept: Collection[str]) -> Circuit:
        """The circuit of these variables alone, with the sums of the others written out, and few coins."""
        places = {variable: 1 << place for place, variable in enumerate(kept)}
        readers: dict[str, int] = defaultdict(int)  # for each input, the kept variables whose sums hold it
        for variable in reversed(list(self.inputs)):
            mask = places.get(variable) or readers.pop(variable, 0)
            for source in self.inputs[variable]:
                readers[source] ^= mask
        # Noise with the same readers adds up to one bit, whose bias 1 - 2p is the product of theirs.
        biases: dict[int, Fraction] = {}
        for name in (name for name in self.noise if name in readers):
            mask = readers.pop(name)
            biases[mask] = biases.get(mask, 1) * (1 - 2 * self.noise[name])
        # Fair coins spread the bits evenly over the span of their masks, and so does a basis of it.
        coins = _basis(mask for mask, bias in biases.items() if not bias)
        draws = [*((mask, FAIR) for mask in coins), *((m, (1 - b) / 2) for m, b in biases.items() if b)]
        noise = {}
        for name, (mask, p) in zip(self.noise, draws, strict=False):
            readers[name], noise[name] = mask, p
        inputs = {
            v: [s for s, mask in readers.items() if mask & places[v]] for v in self.inputs if v in places
        }
        return Circuit(self.domains, noise, inputs)

    def _forms(self, forced: Mapping[str, int]) -> dict[str, int]:
        """Each bit as a mask over the noise."""
        forms = {name: 1 << index for index, name in enumerate(self.noise)} | dict(forced)
        for variable, sources in self.inputs.items():
            if variable not in forced:
                forms[variable] = 0
                for source in sources:
                    forms[variable] ^= forms[source]
        return forms


def parity_witnesses(problem: Problem, obstacle: Obstacle) -> Witnesses | None:
    for (atom, hedge), direct in itertools.product(_hedges(problem, obstacle), (False, True)):
        circuits = _circuits(problem, atom, hedge, direct)
        if circuits and all(agree(*circuits, given) for given in problem.givens):
            # Cancelling the coins first keeps variable elimination narrow, however tangled the forest is.
            large = len(circuits[0].noise) > _ELIMINATED
            valued = [c.among(variables(problem.term)).model("") for c in circuits if large]
            if found := problem.witnesses((circuits[0].model("First"), circuits[1].model("Second")), valued):
                return found
    return None


def responsive(problem: Problem) -> Circuit:
    """A positive model in which a treatment has an effect, along one path to a variable of the term."""
    treated = treatments(problem.term)
    ends = [name for name in variables(problem.term) if name not in treated]
    ahead = tree_from(ends, problem.diagram.parents, lambda _: True)
    start = [node for node in ahead if node in treated][:1]
    way = reach(start, lambda node: [ahead[node]] if node in ahead else [])
    coins = {node: fresh(f"U_{node}", problem.domains) for node in way}
    inputs = {node: [*way[:n][-1:], coins[node]] for n, node in enumerate(way)}
    return Circuit(problem.domains, dict.fromkeys(coins.values(), BIASED), inputs)


def _hedges(problem: Problem, obstacle: Obstacle) -> Iterator[tuple[Prob | Mean, Hedge]]:
    """Where worlds clash, one outcome may have a hedge of its own, which no small domain can undo."""
    atom = obstacle.atom
    yield from ((atom, hedge) for hedge in obstacle.hedges)
    for outcome in outcomes_in(children(atom)[0]) if obstacle.clash else ():
        if outcome.settings:
            alone = Prob(Compare("=", outcome, Const(problem.domains[outcome.variable][0])), None, atom.do)
            try:
                problem.estimand(alone)
            except Obstacle as own:
                yield from ((alone, hedge) for hedge in own.hedges)
            except NoEstimand:
                continue


def agree(first: Circuit, second: Circuit, given: Distribution) -> bool:
    one, other = first.relations(given), second.relations(given)
    return one is not None and other is not None and len(one) == len(other) == len(_basis(one + other))


def _circuits(
    problem: Problem, atom: Prob | Mean, hedge: Hedge, direct: bool
) -> tuple[Circuit, Circuit] | None:
    """With `direct` both add the treatment to the sum, so that a contrast of its values differs too."""
    diagram, inside, rooted, treated = (
        problem.diagram,
        set(hedge.forest),
        set(hedge.roots),
        set(treatments(atom)),
    )
    child = tree_from(hedge.roots, diagram.parents, inside.__contains__)
    start = root = next((node for node in child if node in treated), hedge.roots[0])
    while root in child:
        root = child[root]
    partner = tree_from([root], diagram.siblings, rooted.__contains__)
    partner |= tree_from([root, *partner], diagram.siblings, inside.__contains__)
    if len(child) + len(rooted) < len(inside) or len(partner) + 1 < len(inside):
        return None  # the hedge runs through variables that the source does not observe
    # Only the part of the hedge that joins one treatment to the roots, by arrows and by arcs, is needed.
    forest = reach([start, root], lambda node: (tree[node] for tree in (child, partner) if node in tree))
    roots = [node for node in forest if node in rooted]
    links = links_to_outcomes(diagram, atom, roots, treated.union(forest).difference(roots))
    if links is None:
        return None

    noise: dict[str, Fraction] = {}
    nodes = diagram.sort({*forest, *(node for _, *ends in links for node in ends), *variables(problem.term)})
    second: dict[str, list[str]] = {node: [] for node in nodes}

    def draw(p: Fraction, *readers: str) -> str:
        noise[name := fresh("_".join(("U", *readers)), problem.domains, noise)] = p
        return name

    for kind, tail, head in links:
        second[head].append(tail if kind == "->" else draw(FAIR, tail, head))
        second[tail] += second[head][-1:] if kind == "<->" else []
    for node in dict.fromkeys([root, *(node for node in nodes if second[node] and node not in roots)]):
        second[node].append(draw(BIASED, node))
    first = {node: list(sources) for node, sources in second.items()}
    for node in (node for node in forest if node != root):
        coin = draw(FAIR, node, partner[node])
        for sources in (first[node], first[partner[node]], second[node]):
            sources.append(coin)
        if node in rooted:
            second[partner[node]].append(coin)
        else:
            first[child[node]].insert(0, node)
    for inputs in (first, second) if direct and child.get(start) == root else ():
        inputs[root] = (
            [n for n in inputs[root] if n != start] if start in inputs[root] else [start, *inputs[root]]
        )
    for node in (node for node in nodes if not first[node]):
        first[node] = second[node] = [draw(FAIR, node)]
    return Circuit(problem.domains, noise, first), Circuit(problem.domains, noise, second)


def links_to_outcomes(
    diagram: Diagram, atom: Prob | Mean, roots: Sequence[str], blocked: Collection[str]
) -> list[Link] | None:
    """Edges along which the sum of the roots shows in a sum of conditions and of at least one outcome."""
    outcomes, conditions = (
        [o.variable for o in outcomes_in(part) if o.variable not in blocked]
        for part in (children(atom)[0], atom.given)
    )
    seen = {*outcomes, *conditions}

    def passable(node: str) -> bool:
        return node not in blocked and node not in seen

    ahead = tree_from(conditions, diagram.parents, passable) | tree_from(outcomes, diagram.parents, passable)
    if not all(node in ahead or node in seen for node in roots):
        return None
    carriers = reach(roots, lambda node: [ahead[node]] if node in ahead else [])
    links = [("->", node, ahead[node]) for node in carriers if node in ahead]

    # The sum may reach conditions only. A walk that is open given them then ties it to an outcome.
    trail: dict[tuple[str, bool], tuple[tuple[str, bool], Link] | None]
    trail = dict.fromkeys((node, node in conditions) for node in carriers)
    for state in (queue := list(trail)):
        node, pointed_at = state
        if node in outcomes:
            while step := trail[state]:
                state, link = step
                links.append(link)
            return list(dict.fromkeys(links))
        exits = [] if node in conditions else [((c, True), ("->", node, c)) for c in diagram.children[node]]
        if pointed_at == (node in conditions):
            exits += [((parent, False), ("->", parent, node)) for parent in diagram.parents[node]]
            exits += [((other, True), ("<->", node, other)) for other in diagram.siblings[node]]
        for following, link in exits:
            if following not in trail and (following[0] in ahead or following[0] in seen):
                trail[following] = state, link
                queue.append(following)
    return None


def tree_from(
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


def xor(bits: Sequence[Expr]) -> Expr:
    """Long sums are halved, which keeps them shallow."""
    if len(bits) < 2:
        return bits[0] if bits else Const(0)
    cut = len(bits) - 1 if len(bits) < 8 else len(bits) // 2
    return Connective("xor", (xor(bits[:cut]), xor(bits[cut:])))
