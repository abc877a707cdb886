"""Whether a model belongs to a theory. Each test is exact, and looks only at units of positive mass."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import assert_never

from . import budget
from .core import Parameter, Row, Term, Value, assignments
from .diagram import Diagram, Edge, linked
from .network import Law, Network
from .premises import samples, statement
from .reals import equal, product, total
from .rejection import require
from .scm import Scm, same_domains
from .theory import Agrees, Data, Holds, Markovian, Order, Positive, Theory
from .valuation import Valuation

MOST_LOOSE = 16  # variables in a component that is no clique; all its subsets are tried


def require_member(model: Scm, theory: Theory, constants: Valuation) -> None:
    """For a model without parameters. `constants` gives those that the theory shares with other models."""
    require_structure(model, theory)
    valuation = Valuation([model], constants.constants)
    for each in theory.parameters:
        valuation.value(Parameter(each.name))
        require(all(map(valuation.truth, each.limits())), f"{each.name} is out of its range")
    for n, assumption in enumerate(theory.assumptions, 1):
        match assumption:
            case Holds(formula):
                kept = valuation.satisfies(formula)
            case Data():
                kept = _has_samples(model, assumption)
            case Agrees(other, layer, variables):
                agreement = Agrees(valuation.concrete(other), layer, variables)
                numbers = Valuation([model], witnessing=True)  # the masses no longer name a constant
                kept = _has_samples(model, agreement) and numbers.truth(statement(agreement))
            case Positive():
                kept = is_positive(model)
            case Markovian() | Order():
                continue
            case _:
                assert_never(assumption)
        require(kept, f"a model breaks assumption {n} of its theory")


def require_structure(model: Scm, theory: Theory) -> None:
    """The domains, the diagram and the order. If the model has parameters, they hold at all their values."""
    require(same_domains(model.domains, theory.domains), "a model has other domains than its theory")
    if theory.diagram is not None:
        for parent, variable in model.arrows:
            allowed = parent in theory.diagram.parents[variable] or not _responds(model, parent, variable)
            require(allowed, f"{variable} responds to {parent}, against the graph")
        _require_independence(model, theory.diagram, theory.single_world)
    if theory.says(Markovian):
        _require_independence(model, Diagram(tuple(model.domains)), theory.single_world)

    def in_order(arrows: Iterable[Edge]) -> bool:
        return Diagram(tuple(model.domains), (*arrows, *theory.precedences)).acyclic

    used = (arrow for arrow in model.arrows if _responds(model, *arrow))
    fits = not theory.says(Order) or in_order(model.arrows) or in_order(used)
    require(fits, "a model has no causal order that fits")


def _responds(model: Scm, parent: str, variable: str) -> bool:
    """Whether some unit's response changes with the parent, while the other parents stay as they are."""
    worlds, network = model.worlds, model.worlds.network
    free = {p: network.uniform(model.domains[p]) for p in model.parents[variable]}
    fixed = {**free, parent: network.constant(model.domains[parent][0])}
    return any(a != b for a, b in network.law([worlds.response(variable, each) for each in (free, fixed)]))


def _require_independence(model: Scm, diagram: Diagram, single_world: bool) -> None:
    """A block of noise that only the children of one latent read is a part of that latent.

    As functions of their parents and of such blocks, any two sets of variables with no arc between them must
    have independent responses. That is plain to see wherever each other block is read by a clique of arcs.
    """
    readers = model.readers
    holders: dict[str, list[set[str]]] = {variable: [] for variable in diagram.nodes}
    for children in (set(children) for _, children in diagram.latents):
        for child in children:
            holders[child].append(children)
    latent = {n for n, group in readers.items() if any(map(group.issubset, holders[min(group)]))}
    near = {variable: {variable, *others} for variable, others in diagram.only_arcs.siblings.items()}
    loose = {v for n, group in readers.items() if n not in latent for v in group if not group <= near[v]}

    def own_blocks(variable: str) -> list[int]:
        return [model.blocks[name] for name in model.reads[variable] if model.blocks[name] not in latent]

    def far(side: Sequence[str], component: Sequence[str]) -> tuple[str, ...]:
        return tuple(variable for variable in component if near[variable].isdisjoint(side))

    def responses(side: Sequence[str], world: Mapping[str, Value]) -> list[int]:
        """To all values of the latents, and of those parents that the world leaves open."""
        nodes = []
        for variable in side:
            parents = {p: (world[p],) if p in world else model.domains[p] for p in model.parents[variable]}
            held = {u: model.support(u) for u in model.reads[variable] if model.blocks[u] in latent}
            nodes += model.worlds.responses(variable, parents, held)
        return nodes

    for component in filter(loose.intersection, linked(model.mechanisms, own_blocks) if loose else ()):
        budget.fit(len(component), MOST_LOOSE, "variables that share noise beyond the arcs")
        for left in (side for n in range(1, len(component)) for side in itertools.combinations(component, n)):
            budget.tick()
            right = far(left, component)
            if left < right and far(right, component) == left:
                causes = dict.fromkeys(p for v in (*left, *right) for p in model.parents[v] if single_world)
                for world in map(dict, assignments(causes, model.domains)):
                    first, second = (responses(side, world) for side in (left, right))
                    confounded = f"{', '.join(left)} and {', '.join(right)} are confounded"
                    require(_independent(model.worlds.network, first, second), confounded)


def _independent(network: Network, first: list[int], second: list[int]) -> bool:
    joint, left, right = map(network.law, (first + second, first, second))
    products = (product([left[row[: len(first)]], right[row[len(first) :]]]) for row in joint)
    return len(joint) == len(left) * len(right) and all(map(equal, joint.values(), products))


def is_positive(model: Scm) -> bool:
    """Whether P(v) > 0 for all v. It has a factor for each group that shares noise (Tian and Pearl 2002a)."""
    worlds, network = model.worlds, model.worlds.network
    readers = {place: set(group) for place, group in model.readers.items()}

    def has_full_support(group: Collection[str], shared: Iterable[str]) -> bool:
        """Whatever the other variables are, and whatever the `shared` noise is."""
        outside = {p: model.domains[p] for v in group for p in model.parents[v] if p not in group}
        ranges = outside, {name: model.support(name) for name in shared}
        nodes, held = ({name: network.uniform(values) for name, values in each.items()} for each in ranges)
        for variable in group:
            nodes[variable] = worlds.response(variable, nodes, held)
        size = math.prod(len(model.domains[v]) for v in nodes) * math.prod(map(len, ranges[1].values()))
        return len(network.weights([*nodes.values(), *held.values()])[0]) == size

    # A variable that can reach every value by noise that no other reads can be seen to last, and set aside.
    left, waiting = dict.fromkeys(model.mechanisms), list(model.mechanisms)
    for variable in filter(left.__contains__, waiting):
        blocks = {name: readers[model.blocks[name]] for name in model.reads[variable]}
        shared = [name for name, group in blocks.items() if len(group) > 1]
        hopeful = len(shared) < len(blocks) or len(model.domains[variable]) == 1
        if hopeful and has_full_support([variable], shared):
            del left[variable]
            for group in blocks.values():
                group.discard(variable)
                waiting += group if len(group) == 1 else ()
    groups = linked(left, lambda v: map(model.blocks.__getitem__, model.reads[v]))
    return all(has_full_support(dict.fromkeys(group), []) for group in groups)


def _has_samples(model: Scm, assumption: Data | Agrees) -> bool:
    law = model.worlds.stratum
    return all(proportional(law(s.outcomes, s.do, s.given), s.masses, 1) for s in samples(assumption))


def proportional(law: Law, other: Mapping[Row, Term], whole: Term) -> bool:
    """Whether a law has mass, and gives each row the share that it has in the other, of this whole."""
    own = total(law.values())
    if law and (law, own) == (other, whole):
        return True
    shares = ((law.get(row, 0), other.get(row, 0)) for row in {**law, **other})
    return bool(law) and all(equal(product([a, whole]), product([b, own])) for a, b in shares)
