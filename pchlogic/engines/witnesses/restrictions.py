"""Smaller theories whose models become models of the given one. They yield witnesses, and never proofs."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from pchlogic.kernel.core import Comparison, Every, Formula, Product, chance
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.kernel.premises import samples
from pchlogic.kernel.theory import Assumption, Data, Holds, Order, Positive, Theory
from pchlogic.models.assembly import assemble
from pchlogic.models.mechanisms import pruned, substituted
from pchlogic.models.scm import Model, Noise
from pchlogic.models.valuation import joint
from pchlogic.syntax.tree import Outcome, fresh

Latent: TypeAlias = tuple[str, tuple[str, ...]]  # a name, and the children


@dataclass(frozen=True)
class Restriction:
    theory: Theory
    extend: Callable[[Model], Model]


def skeleton(theory: Theory, keep: Sequence[str]) -> Restriction:
    """One shortest path for each edge of the projection on `keep`; a hidden node on one path just copies."""
    diagram = theory.diagram
    assert diagram is not None
    arrows, arcs = _paths(diagram, keep)
    nodes = {*keep, *itertools.chain(*arrows, *arcs)}
    nodes.update(v for a in theory.assumptions if isinstance(a, Order) for v in a.variables)
    latents = diagram.induced(nodes).latents
    thin = Diagram(tuple(v for v in diagram.nodes if v in nodes), tuple(arrows), tuple(arcs), latents)
    origins: dict[str, str] = {}
    for node in thin.order if not (theory.says(Positive) or theory.says(Order)) else ():
        if (
            node not in keep
            and len(thin.parents[node]) == 1 == len(thin.children[node])
            and not thin.siblings[node]
        ):
            origin = origins.get(thin.parents[node][0], thin.parents[node][0])
            if set(theory.domains[origin]) <= set(theory.domains[node]):
                origins[node] = origin
    kept = tuple(v for v in thin.nodes if v not in origins)
    carriers = {v: {origins.get(p, p): Outcome(p) for p in thin.parents[v]} for v in kept}
    small = Diagram(kept, tuple((p, v) for v in kept for p in carriers[v]), thin.arcs, latents)

    def extend(model: Model) -> Model:
        rest = {v: values for v, values in theory.domains.items() if v not in nodes}
        idle = assemble(rest, {}, [], spread=theory.says(Positive))
        mechanisms = {
            v: Outcome(thin.parents[v][0]) if v in origins else substituted(model.mechanisms[v], carriers[v])
            for v in thin.order
        }
        noise = (*model.noise, *idle.noise)
        return replace(
            model, domains=theory.domains, noise=noise, mechanisms={**mechanisms, **idle.mechanisms}
        )

    return Restriction(replace(theory, domains={v: theory.domains[v] for v in kept}, diagram=small), extend)


def _paths(diagram: Diagram, keep: Sequence[str]) -> tuple[dict[Edge, None], dict[Edge, None]]:
    arrows: dict[Edge, None] = {}
    arcs: dict[Edge, None] = {}
    plain = diagram.only_arcs.siblings
    trees = {variable: _tree(diagram, keep, variable) for variable in keep}

    def follow(node: str, target: str) -> None:
        while node != target:
            arrows[node, (node := trees[target][node])] = None

    for target, tree in trees.items():
        for node in tree:
            if node in keep:
                follow(node, target)
    for a, b in itertools.combinations(keep, 2):
        left, right = ({n: None for n in trees[v] if n == v or n not in keep} for v in (a, b))
        links = ((m, n) for m in left for n in (*diagram.siblings[m], m) if n in right)
        for m, n in itertools.islice(links, 1):
            follow(m, a)
            follow(n, b)
            if n in plain[m]:
                arcs[m, n] = None
    return arrows, arcs


def _tree(diagram: Diagram, keep: Sequence[str], target: str) -> Mapping[str, str]:
    """For each node that reaches the target through hidden nodes, its next step; nearest nodes first."""
    steps, queue = {target: target}, [target]
    for node in queue:
        for parent in diagram.parents[node]:
            if parent not in steps:
                steps[parent] = node
                queue += [] if parent in keep else [parent]
    return steps


def separate_causes(diagram: Diagram, *, cliques: bool = False) -> list[Latent]:
    """The latents, and more for cliques that cover the arcs of each district that is no clique.

    With `cliques`, every other district has one too.
    """
    plain = diagram.only_arcs
    siblings = plain.siblings
    groups: list[list[str]] = []
    loose = {
        v
        for group in plain.districts()
        if cliques or min(len(siblings[w]) for w in group) < len(group) - 1
        for v in group
    }
    for a, b in diagram.arcs:
        if a in loose and not any({a, b} <= set(group) for group in groups):
            groups.append(group := [a, b])
            for c in siblings[a]:
                group += [c] if all(c in siblings[member] for member in group) else []
    groups += ([v] for v in diagram.nodes if cliques and not diagram.siblings[v])
    return [*diagram.latents, *((f"U_{''.join(group)}", tuple(group)) for group in groups)]


def equations(assumption: Assumption) -> Iterator[Formula]:
    """What its samples say, without a quotient. Their masses add up to 1, so missing rows need no mention."""
    for sample in samples(assumption):
        condition = chance(sample.given, sample.do) if sample.given else 1
        yield Comparison(">", condition, 0)
        for values, mass in sample.margin(sample.outcomes).items():
            row = chance((*sample.given, *zip(sample.outcomes, values, strict=True)), sample.do)
            yield Comparison("=", row, Product((mass, condition)))


def finite_latents(theory: Theory, latents: Sequence[Latent], size: int) -> Restriction:
    """These latents as variables with `size` values, in place of all latents and the arcs they cover."""
    diagram = theory.diagram
    assert diagram is not None
    names: list[str] = []
    for name, _ in latents:
        names.append(fresh(name, theory.domains, names))
    arrows = tuple((name, child) for name, (_, group) in zip(names, latents, strict=True) for child in group)
    own = [set(group) for latent in latents if latent not in diagram.latents for group in latent[1:]]
    arcs = tuple(arc for arc in diagram.arcs if not any(group.issuperset(arc) for group in own))
    larger = Diagram((*names, *diagram.nodes), (*arrows, *diagram.arrows), arcs)
    domains = {**dict.fromkeys(names, tuple(range(size))), **theory.domains}

    def extend(model: Model) -> Model:
        # The latents are independent roots, so each can be cut off from the noise that made it.
        roots = [Noise((name,), joint(model, [Outcome(name)])) for name in names]
        mechanisms = {v: mechanism for v, mechanism in model.mechanisms.items() if v not in names}
        return pruned(
            replace(model, domains=theory.domains, noise=(*roots, *model.noise), mechanisms=mechanisms)
        )

    # Latents identify nothing, and conditionals would only be longer than the joint masses.
    said = (Holds(Every(tuple(equations(a)))) if isinstance(a, Data) else a for a in theory.assumptions)
    explicit = replace(theory, domains=domains, diagram=larger, assumptions=tuple(said), single_world=False)
    return Restriction(explicit, extend)
