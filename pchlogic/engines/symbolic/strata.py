"""Assumptions that are linear once the law of some observed variables is known, for symbolic bounds.

Ignorability, a monotone instrument and monotone selection (Manski and Pepper 2000) compare laws within
strata. Giving the strata other weights keeps them true. So a model is a law of the strata, and a model in
which all strata are equally likely. In that one the assumptions and the given conditionals are linear. The
cost is that of one polytope with all the variables confounded.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from pchlogic.documents.writer import distribution_text
from pchlogic.engines.symbolic.linearisation import Linearisation
from pchlogic.engines.symbolic.sources import Conditional, Entry, Step
from pchlogic.graphs.distribution import Distribution, Source, ranging
from pchlogic.kernel.polynomials import Poly, scale
from pchlogic.models.scm import Parameter
from pchlogic.models.theory import Assumption, Holds, Order, Positive, Theory
from pchlogic.syntax.ground import closure
from pchlogic.syntax.meaning import value_of
from pchlogic.syntax.outcomes import conjuncts, outcomes_in
from pchlogic.syntax.tree import (
    Assignment,
    Compare,
    Const,
    Expr,
    Independent,
    Joint,
    Mean,
    Outcome,
    Param,
    Prob,
    Symbol,
    Term,
    assignments,
    children,
    conjunction,
    event,
    number,
    probability,
    product,
    rebuild,
    total,
    walk,
)


class Stratified(Linearisation):
    """`term` is the given ground term, with the weight of each stratum as a parameter."""

    def __init__(self, theory: Theory, sources: Sequence[Source], term: Term, names: tuple[str, ...]) -> None:
        self._names, self._strata = names, list(assignments(names, theory.domains))
        self._weights = {stratum: Param(f"weight {stratum}") for stratum in self._strata}
        self.term, said = self._weighted(term), theory.given(sources)
        within = {source: _within(source, names) for source in sources}
        super().__init__(self._evenly(said), list(filter(None, within.values())), [self.term], hidden=False)
        for stratum, weight in self._weights.items():
            self._given[(Conditional(stratum, (), ()),)] = self._given.pop(weight)
        self.c_factors.append((Distribution((), ranging(names)), (Step(()),)))  # each stratum has mass
        for source in (source for source, conditional in within.items() if conditional is None):
            if isinstance(source, Joint) or not Distribution(names).determines(source):
                self.losses.append(f"{distribution_text(source)} was left out")
        if not all(_kept(each, names) for each in said.assumptions):
            self.losses.append("assumptions that do not speak of one stratum at a time were left out")
        own, wide = said.structure, self.theory.diagram
        if own and wide and any(len(own.only_arcs.siblings[v]) < len(wide.siblings[v]) for v in own.nodes):
            self.losses.append("the graph's independences were left out")

    def _evenly(self, theory: Theory) -> Theory:
        """The theory of the models whose strata are equally likely, with the weights as parameters."""
        kept = (each for each in theory.assumptions if _kept(each, self._names))
        assumptions = [
            Holds(self._even(closure(a.formula, theory.domains))) if isinstance(a, Holds) else a for a in kept
        ]
        assumptions += (Holds(Compare("=", p, self._even(p))) for p in map(probability, self._strata))
        weights = (Parameter(w.name, Fraction(0), Fraction(1), (True, True)) for w in self._weights.values())
        parameters = (*theory.parameters, *weights)
        return replace(theory.confounded(), assumptions=tuple(assumptions), parameters=parameters)

    def _form(self, entry: Entry) -> Poly | None:
        (row,) = entry
        joint = super()._form((Conditional(row.given + row.outcomes, (), ()),))
        return joint and scale(joint, len(self._strata))

    def _rows_in(self, node: Expr) -> list[Assignment] | None:
        """The strata whose probability it is, if it speaks of nothing else."""
        own = set(map(Outcome, self._names))
        if not isinstance(node, Prob) or not own.issuperset(outcomes_in(node.event)):
            return None
        rows = ({Outcome(name): value for name, value in stratum} for stratum in self._strata)
        return list(itertools.compress(self._strata, (value_of(node.event, row.__getitem__) for row in rows)))

    def _even(self, node: Expr) -> Expr:
        rows = self._rows_in(node)
        return rebuild(node, self._even) if rows is None else number(Fraction(len(rows), len(self._strata)))

    def _weighted(self, node: Expr) -> Expr:
        if (rows := self._rows_in(node)) is not None:
            return total(self._weights[stratum] for stratum in rows)
        if not isinstance(node, Prob | Mean):
            return rebuild(node, self._weighted)

        def within(stratum: Assignment) -> Term:
            test, inner = event(stratum), children(node)[0]
            return (
                Prob(conjunction([inner, test])) if isinstance(node, Prob) else Mean(product([test, inner]))
            )

        return total(product([w, number(len(self._strata)), within(s)]) for s, w in self._weights.items())


def stratifications(theory: Theory, sources: Sequence[Source]) -> Iterator[tuple[str, ...]]:
    """The variables within whose values some assumption speaks, where a source gives their law."""
    nodes = (node for formula in theory.formulas for node in walk(formula))
    for chosen in dict.fromkeys(names for node in nodes for names in _conditions(node)):
        names = tuple(variable for variable in theory.domains if variable in chosen)
        if any(
            isinstance(source, Distribution) and source.determines(Distribution(names)) for source in sources
        ):
            yield names


def _conditions(node: Expr) -> Iterator[frozenset[str]]:
    """The sets of variables, in the actual world, whose law may change without changing it."""
    groups: list[Sequence[Expr | None]] = []
    match node:
        case Independent(left, right, given):
            groups = [right + given, left + given]
        case Prob(_, given, ()) | Mean(_, given, ()) if given is not None:
            groups = [list(map(_tested, conjuncts(given)))]
    for group in groups:
        plain = [each.variable for each in group if isinstance(each, Outcome) and not each.settings]
        if len(plain) == len(group):
            yield frozenset(plain)


def _tested(test: Expr) -> Expr | None:
    match test:
        case Compare("=", left, Const() | Symbol()):
            return left
    return None


def _kept(statement: Assumption, names: Sequence[str]) -> bool:
    """Whether it stays true when the strata get other positive weights."""

    def stays(node: Expr) -> bool:
        match node:
            case Compare(_, Prob(), Const(0 | 1)):
                return True
            case Prob() | Mean() | Independent():
                return frozenset(names) in _conditions(node)
        return all(map(stays, children(node)))

    return (
        stays(statement.formula) if isinstance(statement, Holds) else isinstance(statement, Order | Positive)
    )


def _within(source: Source, names: tuple[str, ...]) -> Distribution | None:
    """The law of its other outcomes in each stratum, if it is that and perhaps a law of the strata."""
    if not isinstance(source, Distribution) or source.do or any(at is not None for _, at in source.given):
        return None
    rest = tuple(name for name in source.outcomes if name not in names)
    return Distribution(rest, ranging(names)) if rest and {*source.variables} == {*rest, *names} else None
