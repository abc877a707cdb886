"""Answers: a verdict, what it rests on, and whatever shows it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypeAlias

from pchlogic.kernel.claims import Premises, Witness
from pchlogic.kernel.claims import Verdict as Verdict
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.kernel.rules import Refutation
from pchlogic.kernel.scm import Scm
from pchlogic.kernel.theory import Theory
from pchlogic.models.question import Question
from pchlogic.models.scm import Model, Real
from pchlogic.syntax.ground import Binding
from pchlogic.syntax.tree import Expr, Formula, Term

Evidence: TypeAlias = Literal["evaluation", "witness", "certificate", "algorithm", "solver", "statistical"]
Line: TypeAlias = tuple[str | Expr, ...]  # words and formulas, which a view sets side by side as they are


@dataclass(frozen=True, kw_only=True)
class Options:
    timeout: float = 60
    fewest_units: bool = False
    verdict_only: bool = False  # nobody will read the answer, so pairs and formulas are not worked on
    without: Collection[str] = ()  # engines to switch off, by their names in `engines/registry.py`
    # Called with the outer and the inner interval while a bound narrows.
    progress: Callable[[tuple[float, float], tuple[float, float]], None] | None = None


@dataclass(frozen=True)
class Grounds:
    """What a search found for the kernel to check, beside the fields of its answer."""

    refutations: tuple[Refutation, ...] = ()
    premises: Premises = Premises()  # noqa: RUF009
    example: Model | None = None  # of the theory, so that the answer is not vacuous
    estimand: Term | None = None  # by which a term collapses
    witnesses: tuple[Witness, ...] = ()  # where they are not the models of the answer
    limits: tuple[Scm, ...] = ()  # for each end that is only approached, a model that tends to it
    wider: Theory | None = None  # with more arcs, which may make the proofs that are still missing easy


@dataclass(frozen=True, kw_only=True)
class Answer:
    """Used as it is by `check`, `find` and the graphical tests, whose verdicts are `holds` and `fails`."""

    verdict: Verdict
    evidence: Evidence | None = None
    models: tuple[Model, ...] = ()
    provisos: tuple[Formula, ...] = ()
    explanation: tuple[Line, ...] = ()
    condition: Formula | None = None  # of `when`, or under which a model with parameters collapses
    equations: tuple[Formula, ...] = ()  # of `collapses`: the higher in terms of the lower
    grounds: Grounds | None = field(default=None, repr=False, compare=False)
    # What was asked in the place of a question with `collapses( )`, and what the evidence is about.
    reading: Question | None = field(default=None, repr=False, compare=False)
    # Over a union: the question about each member, made on demand, with its answer.
    cases: tuple[tuple[Callable[[], Question], Answer], ...] = field(default=(), repr=False, compare=False)
    # As it was found and checked, with a root for each `vary`.
    rooted: Answer | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Unknown(Answer):
    verdict: Verdict = Verdict.UNKNOWN
    reason: str


@dataclass(frozen=True, kw_only=True)
class Inconsistent(Answer):
    verdict: Verdict = Verdict.INCONSISTENT
    conflict: tuple[str, ...]  # statements, as .pch text


@dataclass(frozen=True, kw_only=True)
class Evaluation(Answer):
    value: Real | None  # None where it is undefined


@dataclass(frozen=True, kw_only=True)
class Tabulation(Answer):
    """The answer for each choice of values of the free symbols of an `eval` or a `bound`."""

    rows: tuple[tuple[Binding, Answer], ...]


@dataclass(frozen=True, kw_only=True)
class Separation(Answer):
    """Two models, and a term without free symbols on which they differ."""

    term: Term
    values: tuple[Real, Real]
    at: Mapping[str, Real] = field(default_factory=dict)  # values of the parameters at which they differ


@dataclass(frozen=True, kw_only=True)
class Interval(Answer):
    """An end that is None is infinite."""

    lower: Real | None
    upper: Real | None
    attained: tuple[bool, bool] = (True, True)
    inner: tuple[Real, Real] | None = None  # what `models` reach, where that is not the ends
    confidence: Fraction | None = None


@dataclass(frozen=True, kw_only=True)
class Estimation(Answer):
    """From a sample, in floats: a value, or else only bounds."""

    verdict: Verdict = Verdict.ESTIMATE
    evidence: Evidence | None = "statistical"
    value: float | None
    lower: float
    upper: float
    interval: tuple[float, float]
    confidence: Fraction
    standard_error: float | None = None
    estimand: Term | None = None


@dataclass(frozen=True, kw_only=True)
class Significance(Answer):
    evidence: Evidence | None = "statistical"
    p_value: float
    constraint: Line | None  # the one that fits worst


@dataclass(frozen=True, kw_only=True)
class Envelope(Answer):
    """Symbolic bounds: the largest of `lower` and the least of `upper`."""

    lower: tuple[Term, ...]
    upper: tuple[Term, ...]


@dataclass(frozen=True, kw_only=True)
class Sweep(Answer):
    parameter: str
    rows: tuple[tuple[Fraction, Answer], ...]


DESPITE_ZEROS = ("The data have zeros, but they still fix the value.",)


@dataclass(frozen=True, kw_only=True)
class Identification(Answer):
    estimand: Term
    values: tuple[tuple[Binding, Real | None], ...] = ()  # on the theory's data, if they suffice


@dataclass(frozen=True, kw_only=True)
class Listing(Answer):
    """Constraints, independences, adjustment sets, components, the steps of a derivation and the like."""

    items: Sequence[Line]


@dataclass(frozen=True, kw_only=True)
class Picture(Answer):
    diagram: Diagram
    undirected: tuple[Edge, ...] = ()
    fixed: tuple[Edge, ...] = ()  # in a single-world graph, each split node with its fixed half
    selection: tuple[str, ...] = ()  # the nodes that stand for a regime's other mechanisms


@dataclass(frozen=True, kw_only=True)
class Discovery(Listing, Picture):
    """The diagrams that have a model, and the marks that they share."""
