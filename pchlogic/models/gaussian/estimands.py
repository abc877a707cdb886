"""Estimands in means and covariances.

At each unit, Y under a setting of S is Y plus the effect of each member of S times the change in it. So a
term is a function of means, covariances and effects, and only the effects need a formula. Each is sought as

- a regression coefficient, by the back-door and single-door criteria (Pearl 2000, section 5.3);
- a sum over the arrows into the outcome, or out of the cause, which gives the front door;
- the ratio of a conditional instrument (van der Zander, Textor and Liśkiewicz 2015);
- an entry of a linear system whose instruments are variables less their known parents. That takes in
  instrumental sets (Brito and Pearl 2002), the half-trek criterion (Foygel, Draisma and Drton 2012) and its
  edgewise form (Weihs and others 2018).

The first two are always defined, and the others outside the zeros of a polynomial.
"""

from __future__ import annotations

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import TypeAlias

from pchlogic.errors import InputError
from pchlogic.graphs.adjustment import minimal_separators
from pchlogic.graphs.separation import separated
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge, reach
from pchlogic.models.gaussian.families import Family
from pchlogic.models.gaussian.functions import (
    ONE,
    ZERO,
    Field,
    Matrix,
    Number,
    as_term,
    conditioned,
    echelon,
    is_rational,
)
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.systems import Form, System, combined
from pchlogic.models.theory import Theory
from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.covariances import as_covariance, covariance
from pchlogic.syntax.sorts import check_size
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    OWN,
    Apply,
    Compare,
    Const,
    Expr,
    Mean,
    Outcome,
    Param,
    Symbol,
    Term,
    Value,
    conjunction,
    fresh,
    product,
    rebuild,
    total,
    variables,
    walk,
)

_INSTRUMENTS = 24  # of the variables nearest to a cause, which are tried as its conditional instrument

# A cause, an outcome, and the other variables that are held fixed.
Effect: TypeAlias = tuple[str, str, frozenset[str]]
Source: TypeAlias = dict[str, Edge | None]  # a variable, and its parents, each with the arrow that weighs it
Values: TypeAlias = Mapping[str, Value | None]


class Atoms:
    """Terms as the unknowns of a field."""

    def __init__(self) -> None:
        self.numbers, self.terms = Field(), dict[Expr, Expr | Effect]()
        self._names: dict[Expr | Effect, Param] = {}

    def __call__(self, term: Expr | Effect) -> Number:
        if isinstance(term, Const):
            return self.numbers.of(term)
        name = self._names.setdefault(term, Param(f" {len(self._names)}"))
        self.terms[name] = term
        return self.numbers.atom(name)

    def written(self, expr: Expr, effects: Callable[[Effect], Term] | None = None) -> Term:
        if not isinstance(expr, Param):
            return rebuild(expr, lambda part: self.written(part, effects))
        found = self.terms.get(expr, expr)
        assert effects or not isinstance(found, tuple)
        return effects(found) if isinstance(found, tuple) else found  # type: ignore[misc]


def cancelled(term: Term) -> Term:
    """In lowest terms as a function of its means and covariances, if that is shorter."""
    atoms = Atoms()

    def named(part: Expr) -> Expr:
        return as_term(atoms(part)) if isinstance(part, Mean) or as_covariance(part) else rebuild(part, named)

    with suppress(InputError, ZeroDivisionError):  # unless it has cases
        return min(term, atoms.written(as_term(atoms.numbers.of(named(term)))), key=lambda t: len(text(t)))
    return term


def partial(first: str, second: str, given: Sequence[str] = (), at: Values | None = None) -> Term:
    """Their covariance given some variables, which does not depend on the values of those."""
    tests = [Compare("=", Outcome(name), Const((at or {}).get(name) or 0)) for name in given]
    return covariance(Outcome(first), Outcome(second), conjunction(tests) if tests else None)


def ratio(instrument: str, cause: str, outcome: str, given: Sequence[str], at: Values | None = None) -> Term:
    """With the cause as its own instrument, a regression coefficient."""
    return Apply("/", (partial(instrument, outcome, given, at), partial(instrument, cause, given, at)))


@dataclass(frozen=True, eq=False, kw_only=True)
class _Observed(System):
    """Its errors are the variables themselves, less their means."""

    atoms: Atoms
    graph: Diagram | None

    def response(self, outcome: Outcome) -> Form:
        variable, world = outcome.variable, dict(outcome.settings)
        if variable in world:
            return self.form(world[variable])
        parts = [(ONE, {variable: ONE, **self.offsets[variable]})]
        reaching = self.graph.mutilated(into=world).ancestors([variable]) if self.graph else world
        causes = frozenset(world).intersection(reaching)
        for cause in (name for name in world if name in causes):
            size = self.atoms((cause, variable, causes - {cause}))
            parts += [(size, self.form(world[cause])), (-size, self.form(Outcome(cause)))]
        return combined(parts)

    def has_full_rank(self, forms: Sequence[Form]) -> bool:
        """The effects are taken as unrelated, so the rank of a condition must not turn on them."""
        weights = [[c for key, c in form.items() if isinstance(key, str)] for form in forms]
        if not (full := super().has_full_rank(forms)) and not is_rational(weights):
            raise NoFormula
        return full


class NoFormula(Exception):
    """An effect that the term needs has none."""


def in_effects(
    term: Term, graph: Diagram | None, formula: Callable[[Effect], Term | None], *, centred: bool = False
) -> Term | None:
    """The term in means, covariances and these formulas. The graph says which effects are zero.

    With `centred` the means are taken for 0, which may change the value.
    """
    atoms, names = Atoms(), variables(term)
    errors = {
        a: {b: atoms(partial(min(a, b, key=names.index), max(a, b, key=names.index))) for b in names}
        for a in names
    }
    offsets: dict[str, Form] = {v: {} if centred else {None: atoms(Mean(Outcome(v)))} for v in names}
    system = _Observed(atoms.numbers, {v: {} for v in names}, offsets, errors, atoms=atoms, graph=graph)
    symbols = {Param(node.name): node for node in walk(term) if isinstance(node, Symbol)}
    try:
        found = Moments(atoms.numbers, {OWN: system}, dict.fromkeys(names, REAL)).plain(term)
    except NoFormula:
        return None
    with suppress(InputError, ZeroDivisionError):  # so that effects cancel, unless it has cases
        found = as_term(atoms.numbers.of(found))
    atoms.terms |= symbols.items()

    def needed(effect: Effect) -> Term:
        if (known := formula(effect)) is None:
            raise NoFormula
        return known

    try:
        check_size(found := atoms.written(found, needed))
    except NoFormula:
        return None
    except InputError:
        raise budget.TooLarge("an estimand was found, but it is too long to write out") from None
    return found


class Effects:
    """The formulas that a diagram gives. With `instruments`, also those that may be undefined."""

    def __init__(self, diagram: Diagram, *, instruments: bool) -> None:
        self._diagram, self._instruments = diagram, instruments
        self.by_sample = False  # whether a formula rests on a rank that was seen only at a random model
        self._known: dict[tuple[Effect, bool], Term | None] = {}

    def __call__(self, effect: Effect) -> Term | None:
        return self._formula(effect, False) or (self._formula(effect, True) if self._instruments else None)

    def _formula(self, effect: Effect, instruments: bool) -> Term | None:
        if (effect, instruments) not in self._known:
            self._known[effect, instruments] = next(filter(None, self._formulas(effect, instruments)), None)
        return self._known[effect, instruments]

    def _formulas(self, effect: Effect, instruments: bool) -> Iterator[Term | None]:
        cause, outcome, held = effect
        budget.tick(10 * (len(self._diagram.nodes) + len(self._diagram.arrows)))
        cut = self._diagram.mutilated(into={cause, *held})
        between = set(cut.descendants([cause])) & set(cut.ancestors([outcome])) - {cause}
        if not between:
            yield Const(int(cause == outcome))
        yield self._formula(effect, False) if instruments else self._ratio(cause, outcome, between, False)
        if instruments:
            yield self._ratio(cause, outcome, between, True)
        if between == {outcome}:
            yield self._system.get((cause, outcome)) if instruments else None
            return
        into = (
            ((cause, p, held), self._direct(p, outcome))
            for p in cut.parents[outcome]
            if p in between | {cause}
        )
        out = ((self._direct(cause, c), (c, outcome, held)) for c in cut.children[cause] if c in between)
        for paths in (into, out):
            summands = []
            for steps in paths:
                factors = [self._formula(step, instruments) for step in steps if step[0] != step[1]]
                if None in factors:
                    break
                summands.append(product(filter(None, factors)))
            else:
                yield total(summands)

    def _direct(self, parent: str, child: str) -> Effect:
        return parent, child, frozenset(self._diagram.parents[child]) - {parent}

    def _ratio(self, cause: str, outcome: str, between: set[str], instruments: bool) -> Term | None:
        """An instrument is separated from the outcome less the effect, a node of a larger diagram."""
        diagram, rest = self._diagram, fresh("rest", self._diagram.nodes)
        members = diagram.sort(between)
        parents = {p: None for v in members for p in diagram.parents[v] if p not in between and p != cause}
        siblings = {s: None for v in members for s in (v, *diagram.siblings[v])}
        larger = Diagram(
            (*diagram.nodes, rest),
            (*diagram.arrows, *((p, rest) for p in parents)),
            (*diagram.arcs, *((s, rest) for s in siblings)),
        )
        around = reach([cause], lambda v: (*diagram.parents[v], *diagram.siblings[v], *diagram.children[v]))
        near = [v for v in around if v not in siblings and v not in parents][:_INSTRUMENTS]
        found = []
        for source in near if instruments else [cause] * (cause not in siblings):
            budget.tick(5 * (len(diagram.nodes) + len(diagram.arrows)))
            sets = minimal_separators(larger, (rest,), (source,), (cause, outcome), ())
            given = next(sets, None)
            if given is not None and (source == cause or not separated(diagram, [source], [cause], given)):
                found.append((source, given))
                if not given:
                    break
        best = min(found, key=lambda pair: len(pair[1]), default=None)
        return best and ratio(best[0], cause, outcome, best[1])

    @functools.cached_property
    def _sample(self) -> System:
        return random_system(self._diagram, random.Random(0), 10**9)

    @functools.cached_property
    def _system(self) -> dict[Edge, Term]:
        """The coefficients that linear systems give, one variable at a time, until there are no more."""
        diagram = self._diagram
        known = {
            edge: found for edge in diagram.arrows if (found := self._formula(self._direct(*edge), False))
        }
        while True:
            count = len(known)
            for variable in diagram.order:
                unknown = [p for p in diagram.parents[variable] if (p, variable) not in known]
                for parent in unknown:
                    if found := self._ratio(parent, variable, {variable}, True):
                        known[parent, variable] = found
                if any((p, variable) not in known for p in unknown):
                    known |= self._solved(variable, known)
            if len(known) == count:
                return known

    def _solved(self, variable: str, known: dict[Edge, Term]) -> dict[Edge, Term]:
        """A source is a variable less its known parents, if that is uncorrelated with this one's error."""
        diagram, sample = self._diagram, self._sample
        tied = {variable, *diagram.siblings[variable]}
        reached = set(diagram.descendants(tied))
        controls = [p for p in diagram.parents[variable] if p not in reached]
        unknown = [p for p in diagram.parents[variable] if p in reached and (p, variable) not in known]

        def less(node: str, parents: Iterable[str]) -> Source:
            return {node: None, **{p: (p, node) for p in parents if p not in controls}}

        sources = [less(v, ()) for v in diagram.order if v not in reached and v not in controls]
        for v in (v for v in diagram.order if v in reached - tied):
            needed = [p for p in diagram.parents[v] if p in reached]
            sources += [less(v, needed)] * all((p, v) in known for p in needed)
        sources.sort(
            key=lambda source: (len(source), not set(diagram.children[next(iter(source))]) & {*unknown})
        )
        target = less(variable, (p for p in diagram.parents[variable] if (p, variable) in known))
        if not unknown:  # what is left is a regression on the controls
            rest = less(variable, diagram.parents[variable])
            left = (p for p in controls if (p, variable) not in known)
            return {
                (p, variable): self._cramer([{p: None}], [p], rest, [c for c in controls if c != p], known)
                for p in left
            }
        names = [*controls, *(v for v in diagram.order if v not in controls)]
        sigma = conditioned([[sample.observed[1][a][b] for b in names] for a in names], len(controls))[0]
        place = {v: n for n, v in enumerate(names[len(controls) :])}
        seen = [
            [
                sum(
                    (
                        (-sample.parents[e[1]][e[0]] if e else ONE) * sigma[place[v]][place[p]]
                        for v, e in s.items()
                    ),
                    ZERO,
                )
                for s in sources
            ]
            for p in unknown
        ]
        found = {}
        for n, parent in enumerate(unknown):
            rows, basis = echelon([[*row, ONE * (k == n)] for k, row in enumerate(seen)], len(sources))
            if any(row[-1] for row in rows[len(basis) :]):
                continue
            chosen = [source for source, row in zip(basis, rows, strict=False) if row[-1]]
            square = [[row[source] for row in seen] for source in chosen]
            order = [n, *(k for k in range(len(unknown)) if k != n)]
            columns = [
                unknown[order[k]] for k in echelon([[row[k] for k in order] for row in square], len(order))[1]
            ]
            self.by_sample |= len(columns) < len(unknown)
            found[parent, variable] = self._cramer(
                [sources[k] for k in chosen], columns, target, controls, known
            )
        return found

    def _cramer(
        self,
        sources: Sequence[Source],
        columns: Sequence[str],
        target: Source,
        controls: Sequence[str],
        known: dict[Edge, Term],
    ) -> Term:
        """The coefficient of the first column."""
        atoms = Atoms()

        def weight(edge: Edge | None) -> Number:
            return -atoms(known[edge]) if edge else ONE

        def cov(first: Source, second: Source) -> Number:
            found = ZERO
            for a, b in itertools.product(first, second):
                early, late = sorted((a, b), key=self._diagram.rank.__getitem__)
                found += weight(first[a]) * weight(second[b]) * atoms(partial(early, late, controls))
            return found

        rows: Matrix = [[*(cov(s, {p: None}) for p in columns), cov(s, target)] for s in sources]
        return atoms.written(as_term(echelon(rows, len(columns))[0][0][-1]))


def random_system(
    diagram: Diagram, rng: random.Random, size: int, *, intercepts: bool = False, signed: bool = False
) -> System:
    """With whole parameters from 1 to `size`; if `signed`, half of those that may be are negative."""
    family = Family(Theory({}), diagram)
    zero = {family.name(v, "mean") for v in diagram.nodes if not intercepts}
    at = {each.name: Fraction(rng.randint(1, size)) for each in family.parameters if each.name not in zero}
    free = [each.name for each in family.parameters if signed and each.lower is None and each.name in at]
    at |= {name: at[name] * rng.choice((1, -1)) for name in free}
    return family.system(Field(), at)
