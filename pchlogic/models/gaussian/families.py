"""The models of a theory of real variables, as families with free parameters.

A family has the models of one acyclic diagram. Its parameters are a coefficient for each arrow, an intercept
for each variable, and the factors L and D of the errors' covariances L D Lᵀ. An entry of L is free where
there is an arc, and elsewhere is what makes that covariance zero. So the matrices of full rank are exactly
those with a positive D, and the parameters range over a box.

Without a graph there is a family for each causal order of the variables that matter.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial

from pchlogic.errors import InputError
from pchlogic.graphs.cliques import all_siblings
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge, reach
from pchlogic.models.gaussian.charts import Chart
from pchlogic.models.gaussian.functions import ZERO, Field, Number, as_real, inverse
from pchlogic.models.gaussian.systems import System, model_of, replaced
from pchlogic.models.parameters import in_range, inside
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model, Parameter, Real
from pchlogic.models.theory import Markovian, Order, Theory
from pchlogic.syntax.covariances import covariance
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import (
    Apply,
    Compare,
    Const,
    Expr,
    Mean,
    Outcome,
    Param,
    Term,
    conjunction,
    difference,
    fresh,
    settings,
)

_ORDERS = 5040


@dataclass(frozen=True, eq=False)
class Family:
    theory: Theory
    diagram: Diagram  # on the variables that matter
    prefix: str = ""  # of the names of its parameters
    chart: Chart = field(default_factory=dict)  # some parameters in terms of the others

    def name(self, first: str, link: str, second: str = "") -> str:
        """Such as `X->Y`, `X<->Y`, `var Y` and `mean Y`."""
        words = f"{name_text(first)}{link}{name_text(second)}" if second else f"{link} {name_text(first)}"
        return self.prefix + fresh(words, self.own)

    @cached_property
    def own(self) -> dict[str, Parameter]:
        return {each.name: replace(each, name=self.prefix + each.name) for each in self.theory.parameters}

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        return _elimination(self.diagram)

    @cached_property
    def parameters(self) -> list[Parameter]:
        return [
            *self.own.values(),
            *(Parameter(self.name(a, "->", b)) for a, b in self.diagram.arrows),
            *(Parameter(self.name(a, "<->", b)) for a, b in self._arcs()),
            *(Parameter(self.name(v, "var"), Fraction(0)) for v in self.diagram.nodes),
            *(Parameter(self.name(v, "mean")) for v in self.diagram.nodes),
        ]

    def _arcs(self) -> Iterator[Edge]:
        return ((a, b) for a, later in self.columns.items() for b in later if b in self.diagram.siblings[a])

    def system(self, numbers: Field, at: Mapping[str, Real] | None = None) -> System:
        """In its parameters, or at values for them. There a missing variance is 1, and the rest are 0."""

        def term(name: str, default: int = 0) -> Term:
            if at is None:
                return self.chart.get(Param(name), Param(name))
            return real_term(at.get(name, Fraction(default)))

        diagram = self.diagram
        parents = {
            v: {p: numbers.of(term(self.name(p, "->", v))) for p in diagram.parents[v]} for v in diagram.order
        }
        errors: dict[str, dict[str, Number]] = {v: {} for v in diagram.order}
        for v, later in self.columns.items():
            variance, loadings = numbers.of(term(self.name(v, "var"), 1)), {v: numbers.of(Const(1))}
            for w in later:
                free = w in diagram.siblings[v]
                loadings[w] = (
                    numbers.of(term(self.name(v, "<->", w)))
                    if free
                    else -errors[v].get(w, ZERO) * inverse(variance)
                )
            for (a, first), (b, second) in itertools.product(loadings.items(), repeat=2):
                errors[a][b] = errors[a].get(b, ZERO) + first * second * variance
        offsets = {v: {None: numbers.of(term(self.name(v, "mean")))} for v in diagram.order}
        values = {name: term(each.name) for name, each in self.own.items()}
        return System(numbers, parents, offsets, errors, values=values)  # type: ignore[arg-type]

    def model(self, at: Mapping[str, Real], name: str) -> Model:
        values = {own: at[each.name] for own, each in self.own.items()}
        return model_of(self.system(Field(), at), name, tuple(self.theory.domains), values)

    def points(self, rng: random.Random) -> Iterator[dict[str, Real]]:
        """Random values of all its parameters, on several scales, since the chart may need small ones."""
        for scale in (1, 100, 300, 1000) * 3:
            drawn = {each.name: _drawn(each, rng, scale) for each in self.parameters}
            values = {Param(name): real_term(value) for name, value in drawn.items()}
            with suppress(ZeroDivisionError):
                solved = {x.name: as_real(Field().of(replaced(t, values))) for x, t in self.chart.items()}
                at = {**drawn, **solved}
                if all(in_range(at[each.name], each) for each in self.parameters):
                    yield at

    def meanings(self) -> dict[str, Term]:
        """Each parameter as a term about the variables."""
        error = partial(_error, self.diagram)
        found: dict[str, Term] = {each.name: Param(name) for name, each in self.own.items()}
        found |= {
            self.name(a, "->", b): Mean(difference(error(b, a), error(b))) for a, b in self.diagram.arrows
        }
        for group in self.diagram.districts():
            earlier: list[Expr] = []
            for v in (v for v in self.columns if v in group):
                given = conjunction(earlier) if earlier else None
                found[self.name(v, "mean")] = Mean(error(v))
                found[self.name(v, "var")] = variance = covariance(error(v), error(v), given)
                for w in self.columns[v]:
                    found[self.name(v, "<->", w)] = Apply(
                        "/", (covariance(error(v), error(w), given), variance)
                    )
                earlier.append(Compare("=", error(v), Const(0)))
        return found


def _drawn(each: Parameter, rng: random.Random, scale: int) -> Fraction:
    if each.lower is None and each.upper is None:
        return Fraction(rng.randint(1, 99) * (1 if scale == 1 else rng.choice((1, -1))), scale)
    unbounded = scale == 1 and None in (each.lower, each.upper)
    return inside(each, Fraction(rng.randint(1, 99), 1 if unbounded else 100))


def _error(diagram: Diagram, variable: str, cause: str = "") -> Outcome:
    """The variable with its parents set to 0, but for the cause, which is 1."""
    return Outcome(variable, settings((p, int(p == cause)) for p in sorted(diagram.parents[variable])))


def edge_terms(diagram: Diagram) -> Iterator[Term]:
    """The coefficient of each arrow, and the covariance of each arc."""
    error = partial(_error, diagram)
    yield from (Mean(difference(error(b, a), error(b))) for a, b in diagram.arrows)
    yield from (covariance(error(a), error(b)) for a, b in diagram.arcs)


def _elimination(diagram: Diagram) -> dict[str, list[str]]:
    """Each variable with the later ones in its column of L, in an order that adds few, and none if it can."""
    near = {v: dict.fromkeys(diagram.siblings[v]) for v in diagram.order}
    columns: dict[str, list[str]] = {v: [] for v in near if not near[v]}
    near = {v: others for v, others in near.items() if others}

    def missing(v: str) -> int:
        budget.tick(len(near[v]) ** 2 // 4)
        return sum(b not in near[a] for a, b in itertools.combinations(near[v], 2))

    while near:
        first = next((v for v in near if not missing(v)), None) or min(near, key=missing)
        columns[first] = later = list(near.pop(first))
        for v in later:
            near[v] = {w: None for w in (*near[v], *later) if w not in (v, first)}
    return columns


def with_arcs(diagram: Diagram) -> Diagram:
    """With arcs for its latents, where that leaves the same covariances: each column of L is one cause."""
    if not diagram.latents:
        return diagram
    groups = [set(children) for _, children in diagram.latents]
    for first, later in _elimination(diagram).items():
        clique = {first, *later}
        arcs = all_siblings(diagram.only_arcs, clique)
        tied = any(len(clique & group) > 1 for group in groups) or not set(later) <= set(
            diagram.siblings[first]
        )
        if tied and not arcs and not any(clique <= group for group in groups):
            raise InputError(
                "among real variables, latents that overlap in a cycle are not supported; "
                "write each as a variable, or use `<->`"
            )
    pairs = itertools.combinations(diagram.nodes, 2)
    return Diagram(diagram.nodes, diagram.arrows, tuple((a, b) for a, b in pairs if b in diagram.siblings[a]))


def precedences(theory: Theory) -> list[Edge]:
    """Each pair of variables that the `order` statements put in an order."""
    links = (
        pair for a in theory.assumptions if isinstance(a, Order) for pair in itertools.pairwise(a.variables)
    )
    later = Diagram(tuple(theory.domains), tuple(links)).children
    return [(a, b) for a in later for b in reach(later[a], later.__getitem__)]


def diagrams(theory: Theory, named: Sequence[str], causes: Sequence[str]) -> Iterator[Diagram]:
    """Together they have all that the models say of the named variables, when only these causes are set.

    Without a graph, a variable that nothing sets needs no arrow out of it: arcs can stand in for those.
    """
    before, nodes = precedences(theory), tuple(theory.domains)
    if any(a == b for a, b in before):
        return
    if theory.structure is not None:
        whole = with_arcs(theory.structure)
        whole = whole.induced(whole.ancestors(named))
    elif theory.says(Markovian):
        whole = Diagram(nodes, tuple(itertools.permutations(nodes, 2)))
    else:
        nodes = tuple(v for v in nodes if v in named)
        arrows = tuple((a, b) for a in nodes if a in causes for b in nodes if a != b)
        whole = Diagram(nodes, arrows, tuple(itertools.combinations(nodes, 2)))
    kept = set(whole.nodes)
    found = _acyclic_parts(whole, [pair for pair in before if kept.issuperset(pair)])
    # Every normal distribution fits every complete diagram.
    yield from itertools.islice(found, 1 if theory.diagram is None and not causes else None)


def _acyclic_parts(whole: Diagram, before: Sequence[Edge]) -> Iterator[Diagram]:
    """The largest sets of its arrows that some causal order with these precedences allows."""
    against = {(b, a) for a, b in before}
    arrows = tuple(arrow for arrow in whole.arrows if arrow not in against)
    joint = Diagram(whole.nodes, (*arrows, *before))
    if joint.acyclic:
        yield replace(whole, arrows=arrows)
        return
    later = {v: set(reach(joint.children[v], joint.children.__getitem__)) for v in whole.nodes}
    # The first order has the precedences, and the second is as unlike it as can be.
    tangled = [v for v in Diagram(whole.nodes, tuple(before)).order if v in later[v]]
    seen = set()
    for count, order in enumerate(
        itertools.chain([tangled, tangled[::-1]], itertools.permutations(tangled)), -2
    ):
        budget.fit(count, _ORDERS, "causal orders; a `graph` or an `order` would help")
        rank = {v: n for n, v in enumerate(order)}
        if any(rank[a] > rank[b] for a, b in before if a in rank and b in rank):
            continue
        dropped = frozenset((a, b) for a, b in arrows if a in later[b] and rank[a] > rank[b])
        part = replace(whole, arrows=tuple(arrow for arrow in arrows if arrow not in dropped))
        children = Diagram(whole.nodes, (*part.arrows, *before)).children
        kept = set(part.arrows)
        needed = ((b, a) in kept or a in reach([b], children.__getitem__) for a, b in dropped)
        if dropped not in seen and all(needed):
            seen.add(dropped)
            yield part
