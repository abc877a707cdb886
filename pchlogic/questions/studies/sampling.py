"""Random models for `pch cht`. Sample number i depends on the seed and on i alone, so any split agrees."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, TypeAlias

from pchlogic import limits
from pchlogic.documents.loader import load_question
from pchlogic.documents.writer import diagram_text
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.assembly import Law, assemble
from pchlogic.models.hierarchy.response_types import ResponseSpace, narrowed
from pchlogic.models.hierarchy.rivals import changeable
from pchlogic.models.hierarchy.swaps import swaps
from pchlogic.models.question import Bound, Question
from pchlogic.models.scm import Model
from pchlogic.models.theory import Agrees, Theory
from pchlogic.questions.answers import Interval, Options, Verdict
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.tree import Prob, Term, conjunction, event

if TYPE_CHECKING:
    from pchlogic.engines.witnesses.restrictions import Restriction

Family: TypeAlias = Literal["simplex", "chain", "graph"]

_GRID = 40  # masses are multiples of 2^-40


@dataclass(frozen=True)
class Prior:
    """A law over the models of `variables` variables with `values` values each.

    In the `simplex` family each variable may read all earlier ones, and they share one noise. In the `chain`
    each reads the one before it and a noise of its own. A noise ranges over all its response types, or over
    `support` distinct ones drawn uniformly, and its masses are uniform on their simplex. In the family
    `graph`, each confounded component of the diagram has a noise.
    """

    variables: int
    values: int = 2
    support: int | None = None
    family: Family = "simplex"
    graph: Diagram | None = None

    def __post_init__(self) -> None:
        if min(self.variables, self.values, 1 if self.support is None else self.support) < 1:
            raise InputError("the numbers of variables, of values and of types must be at least 1")
        if self.family == "chain" and self.support is not None:
            raise InputError("a support can be given only for the simplex")
        if (self.family == "graph") != (self.graph is not None):
            raise InputError("the family `graph` goes with a graph, and a graph with no other")
        if self.graph is not None:
            listable = all(_fits(space.responses, self.values, self.support) for space in _spaces(self))
        else:
            listable = _listable(self.variables, self.values, self.support, self.family)
        if not listable:
            advice = "ask for fewer variables or values, or for a small support"
            raise InputError(
                f"such a model passes the limit of {limits.SAMPLED_RESPONSES:,} responses: {advice}"
            )
        if self.support is not None and self.support > (types := max(s.count for s in _spaces(self))):
            raise InputError(f"there are only {types:,} response types, so no support has {self.support:,}")

    @property
    def description(self) -> str:
        size = f"{counted(self.variables, 'variable')} with {self.values} values"
        if self.graph is not None:
            kinds = f"at most {self.support:,} randomly drawn" if self.support else "all its"
            hidden = len(_spaces(self)[0].domains) > self.variables
            return (
                f"{size} in `{'; '.join(diagram_text(self.graph).splitlines())}`"
                f"{', with binary latents' * hidden}, each component "
                f"uniform on the simplex of {kinds} response types"
            )
        if self.family == "chain":
            return f"a chain of {size}, each with its own noise, uniform on the simplex of its response types"
        types = f"{self.support:,} randomly drawn" if self.support else f"all {_spaces(self)[0].count:,}"
        return f"uniform on the simplex of {types} response types of {size}, in one causal order"

    @property
    def theory(self) -> Theory:
        """The models among which a rival is sought."""
        if self.graph is None:
            return Theory(_spaces(self)[0].domains)
        return Theory(dict.fromkeys(self.graph.nodes, tuple(range(self.values))), self.graph)

    @property
    def counterfactual(self) -> Term:
        """The chance that the first variable is necessary and sufficient for the last."""
        if min(self.variables, self.values) < 2:
            raise InputError("a counterfactual needs two variables with two values each")
        first, *_, last = self.graph.order if self.graph else self.theory.domains
        return Prob(conjunction(event([(last, value)], [(first, value)]) for value in (1, 0)))


@dataclass(frozen=True)
class Sample:
    """Whether each layer collapses to the one below it; None where that was not decided."""

    l2_to_l1: bool | None
    l3_to_l2: bool | None


def prior_for(
    variables: int | None,
    values: int = 2,
    support: int | None = None,
    family: Family | None = None,
    graph: Sequence[str] = (),
) -> Prior:
    """Without a family or `graph` statements: the simplex, or the chain where that is too large to list."""
    if (variables is None) == (not graph):
        raise InputError("give either a number of variables or a graph")
    if variables is None:
        diagram = load_question("diagram", "", graph=graph).theory.diagram
        assert diagram is not None
        plain = Diagram(diagram.nodes, diagram.arrows, diagram.arcs, diagram.latents)
        return Prior(len(plain.nodes), values, support, family or "graph", plain)
    simplex = (
        support is not None or min(variables, values) < 1 or _listable(variables, values, None, "simplex")
    )
    return Prior(variables, values, support, family or ("simplex" if simplex else "chain"))


def decide(prior: Prior, seed: int, index: int, timeout: float = 60) -> Sample:
    """Draw one model and decide both collapses."""
    if prior.graph is not None:
        from pchlogic.questions.studies.diagram_models import collapses

        model = drawn_model(prior, seed, index)
        return Sample(*(collapses(model, prior.graph, prior.values, layer, timeout) for layer in (2, 3)))
    trivial = not changeable(_spaces(prior)[0].domains)
    for space, weights in _laws(prior, seed, index):
        if any(swaps(space, map(space.numbered, weights))):
            return Sample(trivial, False)
    # Only a simplex comes this far with two variables; fewer arrows may yet allow a swap in another order.
    return Sample(trivial, not any(swaps(*narrowed(space, list(map(space.numbered, weights))))))


def drawn_model(prior: Prior, seed: int, index: int) -> Model:
    laws = [
        Law(
            space.listed,
            [(Fraction(w, 1 << _GRID), space.unit(space.numbered(n))) for n, w in weights.items()],
        )
        for space, weights in _laws(prior, seed, index)
    ]
    space = _spaces(prior)[0]
    model = assemble(space.domains, space.parents, laws, name=f"Sample{index}")
    return model if prior.graph is None else _explicit(prior.graph, prior.values).extend(model)


def width(prior: Prior, seed: int, index: int, timeout: float = 60) -> Fraction | None:
    """The length of the range that the drawn model's L2 leaves to `prior.counterfactual`, if found."""
    from pchlogic.questions.bound import answer_bound

    model = drawn_model(prior, seed, index)
    question = Question(Bound(prior.counterfactual), replace(prior.theory, assumptions=(Agrees(model, 2),)))
    try:
        with budget.within(timeout):
            answer = answer_bound(question, Options(timeout=timeout))
    except budget.GaveUp:
        return None
    match answer:
        case Interval(verdict=Verdict.SHARP, lower=Fraction() as lower, upper=Fraction() as upper):
            return upper - lower
    return None


def binomial_interval(hits: int, trials: int, level: float = 0.95) -> tuple[float, float]:
    """The Clopper-Pearson interval, which covers the true rate with at least this probability."""
    from pchlogic.engines.statistics.binomial import interval

    lower, upper = interval(hits, trials, 1 - Fraction(level), digits=10)
    return float(lower), float(upper)


def _listable(variables: int, values: int, support: int | None, family: Family) -> bool:
    most = limits.SAMPLED_RESPONSES
    depth = min(variables, 2) if family == "chain" else variables
    if variables * values > most or (depth - 1) * math.log(values) > math.log(most):
        return False
    responses = values ** (depth - 1) if family == "chain" else sum(values**k for k in range(depth))
    return _fits(responses, values, support)


def _fits(responses: int, values: int, support: int | None) -> bool:
    most = limits.SAMPLED_RESPONSES
    if support is not None:
        return support * responses <= most and responses <= limits.RESPONSES
    return responses * math.log(values) <= math.log(most) and values**responses * responses <= most


def _explicit(graph: Diagram, values: int) -> Restriction:
    from pchlogic.questions.studies.diagram_models import explicit

    return explicit(graph, values)


@lru_cache(maxsize=8)
def _spaces(prior: Prior) -> list[ResponseSpace]:
    """The groups of variables that share a noise."""
    if prior.graph is not None:
        theory = _explicit(prior.graph, prior.values).theory
        diagram = theory.diagram
        assert diagram is not None
        causes = {name: diagram.parents[name] for name in diagram.order}
        return [ResponseSpace(theory.domains, causes, group) for group in diagram.districts()]
    names = tuple(f"V{number + 1}" for number in range(prior.variables))
    domains = dict.fromkeys(names, tuple(range(prior.values)))
    if prior.family == "simplex":
        return [ResponseSpace(domains, {name: names[:place] for place, name in enumerate(names)}, names)]
    parents = {name: names[max(place - 1, 0) : place] for place, name in enumerate(names)}
    return [ResponseSpace(domains, parents, (name,)) for name in names]


def _laws(prior: Prior, seed: int, index: int) -> Iterator[tuple[ResponseSpace, dict[int, int]]]:
    """For each noise, the numbers of its types of positive mass, with their weights."""
    rng = random.Random(f"{seed}/{index}")
    for space in _spaces(prior):
        count = space.count
        numbers: dict[int, None] = {} if prior.support else dict.fromkeys(range(count))
        while len(numbers) < min(prior.support or count, count):
            numbers[rng.randrange(count)] = None
        # The gaps between sorted uniform points are uniform on the simplex.
        cuts = [0, *sorted(map(rng.getrandbits, itertools.repeat(_GRID, len(numbers) - 1))), 1 << _GRID]
        yield space, {n: b - a for n, a, b in zip(numbers, cuts, cuts[1:], strict=False) if a < b}
