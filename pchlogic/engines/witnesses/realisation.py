"""From a point to a model: couple its laws, find a causal order if the frame has none, and name the noise."""

import graphlib
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic.engines.structure import coupled, free
from pchlogic.engines.system import Law, Point, Unordered
from pchlogic.kernel import budget
from pchlogic.kernel.core import Parameter
from pchlogic.kernel.diagram import Diagram, linked
from pchlogic.kernel.frame import Cell, Frame, Setting, Table
from pchlogic.kernel.recursiveness import completion
from pchlogic.kernel.theory import Positive
from pchlogic.models import assembly
from pchlogic.models.scm import Model

MOST_UNITS = 100_000


def realise(point: Point) -> Model:
    """A model with the point's probabilities. Where the frame is a relaxation, it may miss the theory."""
    if point.model is not None:
        return point.model
    frame, theory = point.frame, point.frame.theory
    if frame.diagram is None:
        parents, law = _ordered(frame, coupled(point.laws))
        laws = [_named(frame, law)] if parents else []
    else:
        parents = {variable: frame.diagram.parents[variable] for variable in frame.diagram.order}
        laws = _grouped(frame, frame.diagram, point.laws)
    model = assembly.assemble(theory.domains, parents, laws, spread=theory.says(Positive))
    names = {parameter.name for parameter in theory.parameters}
    names.update(m.name for x in point.reals if isinstance(m := frame.meanings[x], Parameter))
    return replace(
        model, values={name: point.value(frame.unknown(Parameter(name))) for name in sorted(names)}
    )


def _grouped(frame: Frame, diagram: Diagram, laws: Sequence[Law]) -> list[assembly.Law]:
    """One law for each set of variables that the laws link, and one for each latent."""
    arcs = diagram.only_arcs.siblings
    groups: dict[str | int, list[Law]] = {}
    for n, group in enumerate(linked(laws, lambda law: (variable for variable, _ in law[0][1]))):
        names = {variable for law in group for variable, _ in law[0][1]}
        own = all(b in arcs[a] for a, b in itertools.combinations(names, 2))
        latent = next((name for name, children in diagram.latents if names <= set(children)), n)
        groups.setdefault(n if own else latent, []).extend(group)
    result = []
    for name, group in groups.items():
        shared = free(frame, (cell for law in group for cell in law[0][1]))
        if not shared and frame.theory.single_world:
            group.append(_rest(frame, diagram, group))
        law = _named(frame, coupled(group) if shared else _product(group))
        result.append(replace(law, name=name if isinstance(name, str) else None, shared=shared))
    return result


def _rest(frame: Frame, diagram: Diagram, laws: Sequence[Law]) -> Law:
    """The other cells of their variables, held constant so that no world's independence rests on chance."""
    present = {cell: None for law in laws for cell in law[0][1]}
    cells = (
        (variable, setting)
        for variable in dict.fromkeys(variable for variable, _ in present)
        for setting in itertools.product(
            *([(p, v) for v in range(frame.sizes[p])] for p in diagram.parents[variable])
        )
    )
    return [(Fraction(1), {cell: 0 for cell in cells if cell not in present})]


def _product(laws: Sequence[Law]) -> Law:
    joint = laws[0]
    for law in laws[1:]:
        budget.fit(len(joint) * len(law), MOST_UNITS, "units in a witness")
        joint = [(p * q, {**mine, **yours}) for p, mine in joint for q, yours in law]
    return joint


def _named(frame: Frame, law: Law) -> assembly.Law:
    domains = frame.theory.domains
    cells = {
        cell: (cell[0], tuple((p, domains[p][v]) for p, v in cell[1])) for _, unit in law for cell in unit
    }
    units = [(mass, {cells[cell]: domains[cell[0]][v] for cell, v in unit.items()}) for mass, unit in law]
    present = {variable for variable, _ in cells}
    return assembly.Law(tuple(variable for variable in domains if variable in present), units)


def _ordered(frame: Frame, law: Law) -> tuple[dict[str, tuple[str, ...]], Law]:
    """Parents in one order that serves every unit, and the units as responses to those parents."""
    cells = list(law[0][1])
    tables = [tuple(sorted(unit.items())) for _, unit in law]
    forced = {name for _, world in cells for name, _ in world}
    names = [v for v in frame.keep if v in forced or any(v == variable for variable, _ in cells)]
    chain = [v for v in names if v in forced or frame.later[v]]
    later = {v: {*frame.later[v], *(w for w in names if v in chain and w not in chain)} for v in names}

    def extended(first: str, second: str) -> dict[str, set[str]] | None:
        after = {second, *later[second]}
        new = {v: rest | after if v == first or first in rest else rest for v, rest in later.items()}
        return new if all(completion(table, frame.sizes, new) is not None for table in tables) else None

    pairs = [(a, b) for a, b in itertools.combinations(chain, 2) if b not in later[a] and a not in later[b]]
    # Pairs that some unit insists on come first: they are the ones worth a case distinction.
    pairs.sort(key=lambda pair: bool(extended(*pair) and extended(*reversed(pair))))
    for a, b in pairs:
        if b not in later[a] and a not in later[b]:
            if (new := extended(a, b) or extended(b, a)) is None:
                raise Unordered(pairs[0])
            later = new
    order = list(
        graphlib.TopologicalSorter({v: [w for w in names if v in later[w]] for v in names}).static_order()
    )
    parents = {v: tuple(p for p in order[:n] if p in forced) for n, v in enumerate(order)}
    return parents, [
        (mass, _responses(frame, parents, later, t)) for (mass, _), t in zip(law, tables, strict=True)
    ]


def _responses(
    frame: Frame, parents: Mapping[str, tuple[str, ...]], later: Mapping[str, set[str]], table: Table
) -> dict[Cell, int]:
    wanted = dict((*(completion(table, frame.sizes, later) or ()), *table))
    worlds: dict[Setting, dict[str, int]] = {world: dict(world) for (_, world), _ in table}
    responses: dict[Cell, int] = {}
    for variable, inputs in parents.items():
        calls = {
            w: (variable, tuple((p, v[p]) for p in inputs)) for w, v in worlds.items() if variable not in v
        }
        responses.update((cell, wanted[variable, w]) for w, cell in calls.items() if (variable, w) in wanted)
        for world, cell in calls.items():
            worlds[world][variable] = responses.setdefault(cell, 0)
    return responses
