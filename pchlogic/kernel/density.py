"""Regions of a scope that are open, or dense.

The models of one causal order form an irreducible family, as long as the assumptions cut out convex or open
sets. A rational function that is not zero at one of its models is then not zero on a dense set of them.
docs/certificates.md has the argument.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from . import budget
from .claims import Scope
from .core import TRUE, Every, Formula, Mean, Some, defined, walk
from .diagram import Diagram, Edge
from .encoding import Encoder
from .events import leaves
from .frame import Frame, Table, successors
from .polynomials import unknowns
from .premises import Sample, samples, statement
from .product import about, obligation
from .quantities import summands
from .rejection import require
from .scm import Scm
from .shapes import Atom, shape
from .theory import Holds, Markovian, Order, Theory

STRICT = (">", "!=")


def made_of(formula: Formula, relations: Collection[str]) -> bool:
    """Whether it joins, by `and` and `or`, only these relations between rational functions."""
    budget.tick()
    found = shape(formula)
    if isinstance(found, Atom):
        return found.relation in relations
    return all(made_of(part, relations) for part in found.parts)


def require_open(scope: Scope, region: Formula) -> None:
    require(made_of(obligation(scope, defined(region)).goal, STRICT), "the region may not be open")


def require_valued(scope: Scope, formula: Formula) -> None:
    """A quantity with no value at some units would ask that they have no mass, which is not open."""
    for place, theory in scope.theories.items():
        frame = Frame(replace(theory, diagram=None), (), tuple(theory.domains), None)
        said = Every(tuple(each.formula for each in theory.assumptions if isinstance(each, Holds)))
        for node in walk(Every((formula, about(said, place)))):
            if isinstance(node, Mean) and node.model == place:
                for factors in summands(node.quantity):
                    list(leaves(frame, factors))


def require_dense(
    scope: Scope, region: Formula, models: Sequence[Scm], barren: Sequence[Sequence[Edge]]
) -> None:
    """The region holds at some point, and in each of the models. In `barren` orders nothing is defined."""
    require(made_of(obligation(scope, defined(region)).goal, ("!=",)), "the region may be thin")
    if region != TRUE:
        require(len(scope.models) == 1 and not scope.assumptions, "a region is dense only for one model")
        for theory in scope.theories.values():
            require_families(theory)
            covers = [*barren, *(model.arrows for model in models)]
            require(uncovered(theory, covers) is None, "a causal order has no witness")


def ordered(theory: Theory, precedences: Sequence[Edge]) -> Theory:
    return theory.assuming(*map(Order, precedences))


def uncovered(
    theory: Theory, covers: Sequence[Sequence[Edge]], chosen: tuple[Edge, ...] = ()
) -> tuple[Edge, ...] | None:
    """Precedences that go against each of the covers; None if every order of the theory fits one."""
    budget.tick()
    later = successors(theory, (*chosen, *(theory.diagram.arrows if theory.diagram else ())))
    if theory.diagram and any(v in after for v, after in later.items()):  # an `order` runs against it
        return uncovered(replace(theory, diagram=None), covers, chosen)
    possible = [cover for cover in covers if not any(a == b or a in later[b] for a, b in cover)]
    if not possible:
        return chosen
    # Split on an undecided pair of the cover that has fewest. If it has none, it fits all orders from here.
    open_pairs = min(([(a, b) for a, b in cover if b not in later[a]] for cover in possible), key=len)
    for a, b in open_pairs[:1]:
        for pair in ((b, a), (a, b)):
            if (gap := uncovered(theory, possible, (*chosen, pair))) is not None:
                return gap
    return None


def require_families(theory: Theory) -> None:
    """Each assumption is open, or linear in the laws of components whose responses may have any law."""
    rows = (row for each in theory.assumptions for s in samples(each) for row in conditionals(theory, s))
    closed = list(_closed(Every((*map(statement, theory.assumptions), *rows))))
    if not closed:
        return
    require(not theory.single_world, "single worlds leave no assumption but a strict one convex")
    later, keep = successors(theory, ()), tuple(theory.domains)
    chain = sorted(keep, key=lambda variable: -len(later[variable]))
    frame = Frame(theory, (), keep, dict.fromkeys(chain, chain) if theory.says(Markovian) else None)
    for sign in (s for atom in closed for s in Encoder(frame).atom(atom) if s.relation not in STRICT):
        tables = filter(None, map(frame.table, unknowns(sign.poly)))
        require(
            all(len(monomial) < 2 for monomial in sign.poly) and all(_is_free(frame, t) for t in tables),
            "an assumption is neither strict nor linear in the law of a clique",
        )


def conditionals(theory: Theory, sample: Sample) -> Iterator[Formula]:
    """All that the sample says, by the chain rule."""
    order = sample.outcomes if theory.diagram is None else theory.diagram.sort(sample.outcomes)
    for length, variable in enumerate(order):
        for values, value in itertools.product(sample.margin(order[:length]), theory.domains[variable]):
            yield sample.conditional(tuple(zip(order, (*values, value), strict=False)))


def _closed(formula: Formula) -> Iterator[Atom]:
    """The conjuncts that are not open."""
    match found := shape(formula):
        case Every(parts):
            yield from itertools.chain.from_iterable(map(_closed, parts))
        case Some():
            require(made_of(found, STRICT), "an assumption has cases")
        case Atom() if found.relation not in STRICT:
            yield found


def is_clique(diagram: Diagram, group: Sequence[str]) -> bool:
    """Whether the responses of this component may have any joint law."""
    joined = all(b in diagram.only_arcs.siblings[a] for a, b in itertools.combinations(group, 2))
    return joined or any(set(group) <= set(children) for _, children in diagram.latents)


def _is_free(frame: Frame, table: Table) -> bool:
    """Whether the law of its component ranges over a whole simplex."""
    if (diagram := frame.diagram) is None:
        return True
    group = next(district for district in diagram.districts() if table[0][0][0] in district)
    return len(group) == 1 or (is_clique(diagram, group) and not frame.theory.says(Markovian))
