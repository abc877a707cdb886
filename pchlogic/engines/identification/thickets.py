"""Two models for a factor that several sources all miss: the thicket of Lee, Correa and Bareinboim (2019).

Each source sets a node of the factor's district C, or holds a parent of C at another value, as a selection
node does, or has a hedge for C. Start from fair coins, and take a set of nodes around C that arcs connect. If
each adds to its bit the coins on its arcs in a spanning tree, and the bits of the nodes that hang from it,
then the coins and the bits outside C cancel. So the parity of C has a bias, while none of those nodes is set.
Each node picks at random which of several such sets it serves. They are the unions of the hedges, with the
signs of inclusion and exclusion, so the biases cancel in each source. The query cuts every hedge and leaves
C's own bias, whose sign tells the two models apart. They are positive, and on bits. There are up to 2^k sets
for k hedges, each a few paths long.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.identification.bits import BITS, widened
from pchlogic.engines.identification.parity import Link, links_to_outcomes, tree_from, xor
from pchlogic.engines.identification.problem import Problem, Witnesses
from pchlogic.graphs.identification.atoms import Hedge, Obstacle
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax.outcomes import outcomes_in, under
from pchlogic.syntax.tree import (
    Compare,
    Connective,
    Const,
    Expr,
    If,
    Mean,
    Outcome,
    Prob,
    children,
    conjunction,
    fresh,
    variables,
    walk,
)

_MOST_SETS = 64


@dataclass(frozen=True)
class _Forest:
    """Nodes that hang from the district by arrows, and that arcs tie to it."""

    child: Mapping[str, str]
    partner: Mapping[str, str]

    def joined(self, other: _Forest) -> _Forest:
        """Where both have a node, the first decides, so no cycle arises."""
        return _Forest({**other.child, **self.child}, {**other.partner, **self.partner})


@dataclass(frozen=True)
class _Role:
    """What a node adds up where it serves one set."""

    inputs: Sequence[str]
    sign: int = 0  # of the set's bias, at the one node that differs between the models


_Gates: TypeAlias = dict[str, list[Expr]]  # a node serves no set unless these hold of its parents


def thicket_witnesses(problem: Problem, obstacle: Obstacle) -> Witnesses | None:
    """Margins and conditionals count as the whole laws that they come from."""
    if problem.mixed:
        nodes = problem.diagram.nodes
        whole = (
            replace(g, outcomes=tuple(v for v in nodes if v not in dict(g.do)), given=())
            for g in problem.givens
        )
        problem = replace(problem, givens=tuple(dict.fromkeys(whole)))
        try:
            problem.estimand(obstacle.atom)
        except Obstacle as found:
            return None if found.clash else thicket_witnesses(problem, found)
        except NoEstimand:
            pass
        return None
    return next(filter(None, map(problem.witnesses, _pairs(problem, obstacle))), None)


def _pairs(problem: Problem, obstacle: Obstacle) -> Iterator[tuple[Model, Model]]:
    """A contrast needs a bias that turns on the treatment, and a policy one that turns on what it sets."""
    diagram, atom, district = problem.diagram, obstacle.atom, set(obstacle.district)
    parts = (under(part, atom.do) for part in (children(atom)[0], atom.given) if part)
    asked = {pair for part in parts for o in walk(part) if isinstance(o, Outcome) for pair in o.settings}
    treated = {name for name, value in asked if not isinstance(value, Outcome)}
    if (blinds := _blinds(problem, obstacle, treated, asked)) is None:
        return
    needed, gates, forests = blinds
    tied = tree_from(needed[:1], diagram.siblings, district.__contains__)
    roots = reach(needed, lambda node: [tied[node]] if node in tied else [])
    core = _Forest({}, {node: tied[node] for node in roots if node in tied})
    sets = _unions(core, forests)
    for links in _carriers(problem, atom, roots, treated):
        for more in itertools.chain([[]], _contrasts(problem, roots, links, treated)):
            if roles := _roles(roots, sets, [*links, *more]):
                yield _models(problem, roles, roots[0], gates)


def _contrasts(
    problem: Problem, roots: Sequence[str], links: Sequence[Link], treated: Collection[str]
) -> Iterator[list[Link]]:
    """For each treatment, arrows that add its bit to the parity."""
    ends = list(dict.fromkeys([*roots, *(head for _, _, head in links)]))
    parents = {node: () if node in treated else each for node, each in problem.diagram.parents.items()}
    ahead = tree_from(ends, parents, lambda _: True)
    for start in (node for node in ahead if node in treated):
        way = reach([start], lambda node: [ahead[node]] if node in ahead else [])
        yield [("->", tail, head) for tail, head in itertools.pairwise(way)]


def _blinds(
    problem: Problem, obstacle: Obstacle, treated: Collection[str], asked: Collection[tuple[str, Expr]]
) -> tuple[list[str], _Gates, list[_Forest]] | None:
    """The nodes of the district, the gates and the forests by which no source sees the bias."""
    diagram, district = problem.diagram, obstacle.district
    needed, gates, forests = list[str](), _Gates(), list[_Forest]()
    for given in problem.givens:
        do = dict(given.do)
        held = (
            (parent, node)
            for node in district
            for parent in diagram.parents[node]
            if (value := do.get(parent)) is not None and (parent, Const(value)) not in asked
        )
        hedge = next((each for each in obstacle.hedges if set(each.do) == do.keys()), None)
        if cut := [node for node in district if node in do]:
            needed.append(next((node for node in cut if node in needed), cut[0]))
        elif gate := next((arrow for arrow in held if problem.domains[arrow[0]] == BITS), None):
            needed.append(gate[1])
            gates.setdefault(gate[1], []).append(Compare("!=", Outcome(gate[0]), Const(do[gate[0]] or 0)))
        elif hedge is None or (forest := _forest(diagram, hedge, treated)) is None:
            return None
        elif not any(do.keys().isdisjoint(each.child) for each in forests):
            forests.append(forest)
    ends = (node for each in forests for node in (*each.child.values(), *each.partner.values()))
    return list(dict.fromkeys([*needed, *(node for node in ends if node in district)])), gates, forests


def _forest(diagram: Diagram, hedge: Hedge, treated: Collection[str]) -> _Forest | None:
    """Only the part of the hedge that joins one treatment to the district is needed."""
    inside = set(hedge.forest).__contains__
    child, partner = (tree_from(hedge.roots, links, inside) for links in (diagram.parents, diagram.siblings))
    if (start := next((node for node in child if node in treated), None)) is None:
        return None
    kept = reach([start], lambda node: (tree[node] for tree in (child, partner) if node in tree))
    return _Forest(*({node: tree[node] for node in kept if node in tree} for tree in (child, partner)))


def _unions(core: _Forest, forests: Sequence[_Forest]) -> list[tuple[int, _Forest]]:
    """The product of (1 - F) over the forests, where a product of two is their union."""
    shapes, weights = {frozenset[str](): core}, Counter({frozenset[str](): 1})
    for forest in forests:
        for nodes, weight in list(weights.items()):
            shapes.setdefault(union := nodes.union(forest.child), shapes[nodes].joined(forest))
            weights[union] -= weight
        budget.fit(len(shapes), _MOST_SETS, "unions of hedges")
    return [(weight, shapes[nodes]) for nodes, weight in weights.items() if weight]


def _carriers(
    problem: Problem, atom: Prob | Mean, roots: Sequence[str], treated: set[str]
) -> Iterator[list[Link]]:
    """Edges that bring the parity to the outcome. Under a policy the way may lead through what it sets."""
    policies = {
        (read.variable, name)
        for node in walk(problem.term)
        for name, value in (node.settings if isinstance(node, Outcome) else getattr(node, "do", ()))
        for read in outcomes_in(value)
        if read.variable != name and name in treated
    }
    asked = next((node for node in walk(problem.term) if isinstance(node, Prob | Mean)), atom)
    if policies:
        cut = problem.diagram.mutilated(treated)
        regime = Diagram(cut.nodes, (*cut.arrows, *sorted(policies)), cut.arcs, cut.latents)
        links = links_to_outcomes(regime, asked, roots, treated - {name for _, name in policies})
        yield from [[link for link in links if link[2] not in treated]] if links is not None else []
    links = links_to_outcomes(problem.diagram, atom, roots, treated)
    yield from [links] if links is not None else []


def _roles(
    roots: Sequence[str], sets: Sequence[tuple[int, _Forest]], links: Sequence[Link]
) -> dict[str, list[tuple[Fraction, _Role]]] | None:
    """Each node's roles with their chances. A coin is named by its arc and its set."""
    reads: dict[str, list[str]] = {}
    for kind, tail, head in links:
        for node, source in (
            [(head, tail)] if kind == "->" else [(tail, f"{tail} {head} "), (head, f"{tail} {head} ")]
        ):
            reads.setdefault(node, []).append(source)
    inside = {node for _, forest in sets for node in forest.child}
    if any(kind == "<->" and {a, b} & {*inside, *roots} for kind, a, b in links):
        return None
    # A node that carries the parity cannot also serve a set, so each set it is in comes again with its bias.
    shares, terms = Fraction(1, 2), list[tuple[Fraction, dict[str, list[str]]]]()
    for weight, forest in sets:
        both = [node for node in forest.child if node in reads]
        for carrying in (c for size in range(len(both) + 1) for c in itertools.combinations(both, size)):
            inputs = {node: list(reads.get(node, ())) for node in (*roots, *carrying)}
            inputs |= {node: [] for node in forest.child if node not in carrying}
            for node, child in forest.child.items():
                inputs[child] += [node] * (node not in carrying)
            for node, partner in forest.partner.items():
                for end in (node, partner):
                    inputs[end].append(f"{node} {partner} {len(terms)}")
            terms.append((weight * shares ** len(carrying), inputs))
            budget.fit(len(terms), _MOST_SETS, "unions of hedges")
    roles: dict[str, list[tuple[Fraction, _Role]]] = {
        node: [(shares, _Role(sources))] for node, sources in reads.items() if node not in roots
    }
    served = Counter(node for _, inputs in terms for node in inputs)
    chance = {node: (1 - shares * (node in roles)) / count for node, count in served.items()}
    needs = [abs(weight) / math.prod(chance[v] for v in inputs if v != roots[0]) for weight, inputs in terms]
    for (bias, inputs), need in zip(terms, needs, strict=True):
        for node, sources in inputs.items():
            odd = [source for source, count in Counter(sources).items() if count % 2]
            if node == roots[0]:
                roles.setdefault(node, []).append((need / sum(needs) / 2, _Role(odd, 1 if bias > 0 else -1)))
            else:
                roles.setdefault(node, []).append((chance[node], _Role(odd)))
    return roles


def _models(
    problem: Problem, roles: Mapping[str, Sequence[tuple[Fraction, _Role]]], pivot: str, gates: _Gates
) -> tuple[Model, Model]:
    """With what is left of its chance, a node is a fair coin."""
    domains, noise, names = problem.domains, list[Noise](), dict[str, str]()
    sources = (source for listed in roles.values() for _, role in listed for source in role.inputs)
    gating = (name for tests in gates.values() for name in variables(conjunction(tests)))
    nodes = problem.diagram.sort({*roles, *gating, *(source for source in sources if source in domains)})

    def drawn(key: str, masses: Sequence[Fraction] = (Fraction(1, 2),) * 2) -> Outcome:
        if key not in names:
            names[key] = fresh("_".join(["U", *key.split()]), domains, set(names.values()))
            noise.append(Noise((names[key],), {(value,): mass for value, mass in enumerate(masses)}))
        return Outcome(names[key])

    def mechanism(node: str, flip: int) -> Expr:
        listed = roles.get(node, ())
        options = []
        for _, role in listed:
            bit = xor([Outcome(source) if source in domains else drawn(source) for source in role.inputs])
            options.append(Connective("not", (bit,)) if role.sign == flip else bit)
        masses = [mass for mass, _ in listed]
        if idle := 1 - sum(masses, Fraction(0)):
            options, masses = [*options, drawn(f"{node} ")], [*masses, idle]
        found = options[-1]
        for number, option in enumerate(options[:-1]):
            found = If(Compare("=", drawn(f"{node} role", masses), Const(number)), option, found)
        tests = list(dict.fromkeys(gates.get(node, ())))
        return If(conjunction(tests), found, drawn(f"{node} ")) if tests else found

    first = {node: mechanism(node, -1) for node in nodes}
    second = first | {pivot: mechanism(pivot, 1)}
    bits = dict.fromkeys(nodes, BITS)
    return (
        widened(Model("First", bits, tuple(noise), first), domains),
        widened(Model("Second", bits, tuple(noise), second), domains),
    )
