"""Small random models. Whatever is not an identity fails in most of them, however large its polynomial."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from pchlogic.engines.witnesses.restrictions import finite_latents, separate_causes
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.kernel import budget
from pchlogic.kernel.core import Assignment, Domains, Value, assignments
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.theory import Markovian, Positive, Theory
from pchlogic.models.assembly import Law, Unit, assemble
from pchlogic.models.scm import Model

GUESSES = 120
MOST_CELLS = 1 << 14
_DRAWS = 5


def guesses(theory: Theory, touched: Sequence[str]) -> Iterator[Model]:
    """Models of the theory's structure, simple ones first. The same ones every time."""
    diagram, extend = theory.diagram, None
    if diagram is not None and (latents := separate_causes(diagram.induced(diagram.ancestors(touched)))):
        explicit = finite_latents(theory, latents, 2)
        diagram, extend, theory = explicit.theory.diagram, explicit.extend, explicit.theory
    rng = random.Random(0)
    for attempt in range(GUESSES):
        graph = diagram.induced(diagram.ancestors(touched)) if diagram else _complete(theory, touched, rng)
        parents = {variable: graph.parents[variable] for variable in graph.order}
        # Full support makes every conditional exist; without it a model is shorter.
        full = theory.says(Positive) or attempt % 3 < 2 or attempt > 20
        laws = [_law(theory.domains, parents, group, attempt, full, rng) for group in graph.districts()]
        model = assemble(theory.domains, parents, laws, spread=theory.says(Positive))
        yield extend(model) if extend else model


def _complete(theory: Theory, touched: Sequence[str], rng: random.Random) -> Diagram:
    order = rng.sample(touched, len(touched))
    return complete_diagram(order, confounded=not theory.says(Markovian), nodes=touched)


def _law(
    domains: Domains,
    parents: Mapping[str, tuple[str, ...]],
    group: tuple[str, ...],
    attempt: int,
    full: bool,
    rng: random.Random,
) -> Law:
    rows = math.prod(len(domains[variable]) for variable in group)
    size = sum(math.prod(len(domains[p]) for p in parents[variable]) for variable in group)
    budget.fit(size * (rows if full else 1), MOST_CELLS, "responses in a random model")
    cells: list[tuple[str, Assignment]] = [
        (variable, setting) for variable in group for setting in assignments(parents[variable], domains)
    ]
    units: list[Unit] = [_lively(domains, cells, rng)]
    if full:
        # Shifting every response of one unit runs through all joint values, whatever the parents.
        shifts = itertools.product(*(range(len(domains[variable])) for variable in group))
        units = [
            {c: _shifted(domains[c[0]], v, shift[group.index(c[0])]) for c, v in units[0].items()}
            for shift in shifts
        ]
    extra = attempt // 8 if full else 1 + attempt // 6
    units += ({cell: rng.choice(domains[cell[0]]) for cell in cells} for _ in range(extra))
    weights = [rng.randint(1, 2 + attempt // 2) for _ in units]
    weights[0] += rows * full  # equal weights would hide every arrow
    return Law(
        group, [(Fraction(weight, sum(weights)), unit) for weight, unit in zip(weights, units, strict=True)]
    )


def _lively(domains: Domains, cells: Sequence[tuple[str, Assignment]], rng: random.Random) -> Unit:
    """Of a few random units, one in which the most arrows have an effect."""

    def effects(unit: Unit) -> int:
        return len(
            {
                (variable, parent)
                for (variable, setting), value in unit.items()
                for n, (parent, _) in enumerate(setting)
                if value != unit[variable, (*setting[:n], (parent, domains[parent][0]), *setting[n + 1 :])]
            }
        )

    count = max(1, min(_DRAWS, 64 // len(cells)))  # a long table heeds all its inputs anyway
    units = [{cell: rng.choice(domains[cell[0]]) for cell in cells} for _ in range(count)]
    return max(units, key=effects) if count > 1 else units[0]


def _shifted(domain: tuple[Value, ...], value: Value, by: int) -> Value:
    return domain[(domain.index(value) + by) % len(domain)]
