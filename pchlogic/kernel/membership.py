"""Whether a model belongs to a theory. Each test is exact, and looks only at units of positive mass."""

from __future__ import annotations

import graphlib
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import assert_never

from . import budget
from .core import Assignment, Outcome, Parameter, Row, Term, Value, assignments, do
from .diagram import Diagram, linked
from .network import Law
from .premises import Sample, samples, statement
from .reals import equal, product, total
from .rejection import require
from .scm import Scm
from .theory import Agrees, Data, Holds, Markovian, Order, Positive, Theory
from .valuation import Valuation

MOST_RESPONSES = 50_000  # of one variable, whose joint law is listed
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
                kept = _has_laws(model, samples(assumption))
            case Agrees(other, layer, variables):
                agreement = Agrees(valuation.concrete(other), layer, variables)
                kept = _has_laws(model, samples(agreement)) and valuation.truth(statement(agreement))
            case Positive():
                kept = is_positive(model)
            case Markovian() | Order():
                continue
            case _:
                assert_never(assumption)
        require(kept, f"a model breaks assumption {n} of its theory")


def require_structure(model: Scm, theory: Theory) -> None:
    """The domains, the diagram and the order. If the model has parameters, they hold at all their values."""
    same = {v: set(d) for v, d in model.domains.items()} == {v: set(d) for v, d in theory.domains.items()}
    require(same, "a model has other variables or values than its theory")
    if theory.diagram is not None:
        for variable, parents in model.parents.items():
            for parent in (p for p in parents if p not in theory.diagram.parents[variable]):
                require(
                    not responds(model, variable, parent),
                    f"{variable} responds to {parent}, against the graph",
                )
        _require_independence(model, theory.diagram, theory.single_world)
    if theory.says(Markovian):
        _require_independence(model, Diagram(tuple(model.domains)), theory.single_world)
    if theory.says(Order):
        arrows = [(p, v) for v, parents in model.parents.items() for p in parents]
        if not _acyclic(model, [*arrows, *theory.precedences]):
            used = [(p, v) for p, v in arrows if responds(model, v, p)]
            require(_acyclic(model, [*used, *theory.precedences]), "a model has no causal order that fits")


def _acyclic(model: Scm, arrows: Sequence[tuple[str, str]]) -> bool:
    try:
        return Diagram(tuple(model.domains), tuple(arrows)).order is not None
    except graphlib.CycleError:
        return False


def responds(model: Scm, variable: str, parent: str) -> bool:
    """Whether some unit's response changes with the parent, while the other parents stay as they are."""
    worlds, network = model.worlds, model.worlds.network
    free = {p: network.uniform(model.domains[p]) for p in model.parents[variable]}
    fixed = {**free, parent: network.constant(model.domains[parent][0])}
    return any(
        a != b for a, b in network.law([worlds.response(variable, free), worlds.response(variable, fixed)])
    )


def _require_independence(model: Scm, diagram: Diagram, single_world: bool) -> None:
    """A block of noise that only the children of one latent read is a part of that latent.

    As functions of their parents and of such blocks, any two sets of variables with no arc between them must
    have independent responses. That is plain to see wherever each other block is read by a clique of arcs.
    """
    readers = model.readers
    latent = {n for n, group in readers.items() if any(group.issubset(c) for _, c in diagram.latents)}
    near = {variable: {variable, *others} for variable, others in diagram.only_arcs.siblings.items()}
    loose = {v for n, group in readers.items() if n not in latent for v in group if not group <= near[v]}

    def own_blocks(variable: str) -> list[int]:
        return [model.blocks[name] for name in model.reads[variable] if model.blocks[name] not in latent]

    def far(side: Sequence[str], component: Sequence[str]) -> tuple[str, ...]:
        return tuple(variable for variable in component if near[variable].isdisjoint(side))

    for component in filter(loose.intersection, linked(model.mechanisms, own_blocks) if loose else ()):
        budget.fit(len(component), MOST_LOOSE, "variables that share noise beyond the arcs")
        for left in (side for n in range(1, len(component)) for side in itertools.combinations(component, n)):
            budget.tick()
            right = far(left, component)
            if left < right and far(right, component) == left:
                causes = dict.fromkeys(p for v in (*left, *right) for p in model.parents[v] if single_world)
                for world in map(dict, assignments(causes, model.domains)):
                    first, second = (_responses(model, side, world, latent) for side in (left, right))
                    law = model.worlds.network.law([*first, *second])
                    require(
                        _independent(law, len(first)),
                        f"{', '.join(left)} and {', '.join(right)} are confounded",
                    )


def _responses(
    model: Scm, variables: Iterable[str], world: Mapping[str, Value], latent: set[int]
) -> list[int]:
    """Their responses to all values of the latents, and of those parents that the world leaves open."""
    nodes, constant = [], model.worlds.network.constant
    for variable in variables:
        parents = {p: (world[p],) if p in world else model.domains[p] for p in model.parents[variable]}
        held = {name: _support(model, name) for name in model.reads[variable] if model.blocks[name] in latent}
        budget.fit(math.prod(map(len, [*parents.values(), *held.values()])), MOST_RESPONSES, "responses")
        for settings in itertools.product(assignments(parents, parents), assignments(held, held)):
            inputs, noise = ({name: constant(value) for name, value in setting} for setting in settings)
            nodes.append(model.worlds.response(variable, inputs, noise))
    return nodes


def _support(model: Scm, name: str) -> tuple[Value, ...]:
    return tuple(value for (value,) in model.worlds.network.law([model.worlds.noise(name)]))


def _independent(law: Law, split: int) -> bool:
    swapped = {row[split:] + row[:split]: mass for row, mass in law.items()}
    left, right = grouped(law, split), grouped(swapped, len(next(iter(law))) - split)
    if len(left) * len(right) != len(law):
        return False
    first, second = ({row: total(part.values()) for row, part in side.items()} for side in (left, right))
    return all(equal(mass, product([first[row[:split]], second[row[split:]]])) for row, mass in law.items())


def is_positive(model: Scm) -> bool:
    """Whether P(v) > 0 for all v. It has a factor for each group that shares noise (Tian and Pearl 2002a)."""
    worlds, network = model.worlds, model.worlds.network
    readers = {place: set(group) for place, group in model.readers.items()}

    def has_full_support(group: Sequence[str], shared: Iterable[str]) -> bool:
        """Whatever the other variables are, and whatever the `shared` noise is."""
        outside = dict.fromkeys(p for v in group for p in model.parents[v] if p not in group)
        ranges = [*(model.domains[p] for p in outside), *(_support(model, name) for name in shared)]
        free = [network.uniform(values) for values in ranges]
        nodes, held = (
            dict(zip(outside, free, strict=False)),
            dict(zip(shared, free[len(outside) :], strict=True)),
        )
        for variable in group:
            nodes[variable] = worlds.response(variable, nodes, held)
        size = math.prod(map(len, [*ranges, *(model.domains[v] for v in group)]))
        return len(network.law([*free, *(nodes[v] for v in group)])) == size

    # A variable that can reach every value by noise that no other reads can be seen to last, and set aside.
    left, waiting = dict.fromkeys(model.mechanisms), list(model.mechanisms)
    for variable in filter(left.__contains__, waiting):
        blocks = {name: readers[model.blocks[name]] for name in model.reads[variable]}
        shared = [name for name, group in blocks.items() if len(group) > 1]
        if has_full_support([variable], shared):
            del left[variable]
            for group in blocks.values():
                group.discard(variable)
                waiting += group if len(group) == 1 else ()
    groups = linked(left, lambda v: map(model.blocks.__getitem__, model.reads[v]))
    return all(has_full_support(group, []) for group in groups)


def _has_laws(model: Scm, wanted: Iterable[Sample]) -> bool:
    laws = Conditionals(model)
    return all(proportional(laws(s.outcomes, s.do, s.given), s.masses, 1) for s in wanted)


class Conditionals:
    """The masses of the rows of some outcomes, jointly with a condition and under an intervention."""

    def __init__(self, model: Scm) -> None:
        self._model = model
        self._known: dict[tuple[object, ...], dict[Row, Law]] = {}

    def __call__(self, outcomes: tuple[str, ...], setting: Assignment, given: Assignment) -> Law:
        budget.tick()
        names = (*(name for name, _ in given), *outcomes)
        if (key := (names, len(given), setting)) not in self._known:
            world = do(setting)
            self._known[key] = grouped(self._model.worlds.law([Outcome(v, world) for v in names]), len(given))
        return self._known[key].get(tuple(value for _, value in given), {})


def grouped(law: Law, split: int) -> dict[Row, Law]:
    groups: dict[Row, Law] = {}
    for row, mass in law.items():
        groups.setdefault(row[:split], {})[row[split:]] = mass
    return groups


def proportional(law: Law, other: Mapping[Row, Term], whole: Term) -> bool:
    """Whether a law has mass, and gives each row the share that it has in the other, of this whole."""
    own = total(law.values())
    shares = ((law.get(row, 0), other.get(row, 0)) for row in {**law, **other})
    return bool(law) and all(equal(product([a, whole]), product([b, own])) for a, b in shares)
