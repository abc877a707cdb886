"""Problems, verdicts and proofs. obligations.py and acceptance.py say what each verdict requires."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from .core import TRUE, Formula, Term
from .diagram import Edge
from .rejection import require
from .rules import Refutation
from .schemas import Schema
from .scm import Scm
from .sizes import Step
from .theory import Distribution, Range, Source, Theory


class Verdict(enum.StrEnum):
    VALID = "valid"
    INVALID = "invalid"
    SAT = "sat"
    UNSAT = "unsat"
    INCONSISTENT = "inconsistent"
    VALUE = "value"
    CONDITION = "condition"
    UNDEFINED = "undefined"
    SHARP = "sharp"
    OUTER = "outer"
    COLLAPSES = "collapses"
    SEPARATES = "separates"
    IDENTIFIABLE = "identifiable"
    UNIDENTIFIABLE = "unidentifiable"
    HOLDS = "holds"
    FAILS = "fails"
    ESTIMATE = "estimate"  # of statistics, of which the kernel accepts no claim
    NONE = "none"
    L1 = "L1"
    L2 = "L2"
    L3 = "L3"
    UNKNOWN = "unknown"

    def __repr__(self) -> str:
        return repr(self.value)


LAYERS = (Verdict.NONE, Verdict.L1, Verdict.L2, Verdict.L3)


@dataclass(frozen=True)
class Scope:
    """What a problem ranges over: a model of each theory, each written model itself, and the constants."""

    models: tuple[Theory | Scm, ...]
    constants: tuple[Range, ...] = ()
    assumptions: tuple[Formula, ...] = ()  # only tuples in which these hold count

    def __post_init__(self) -> None:
        require(self.theories or not self.assumptions, "assumptions need a theory")
        for diagram in (each.diagram for each in self.theories.values() if each.diagram):
            require(diagram.acyclic, "a diagram has a cycle")
            names = (*diagram.nodes, *(name for name, _ in diagram.latents))
            require(len(set(names)) == len(names), "a latent has the name of another, or of a variable")

    @property
    def theories(self) -> dict[int, Theory]:
        return {n: each for n, each in enumerate(self.models) if isinstance(each, Theory)}

    @property
    def settled(self) -> bool:
        """Whether nothing varies, so that evaluation decides everything."""
        return not (self.theories or self.constants)


@dataclass(frozen=True)
class Check:
    scope: Scope
    formula: Formula


@dataclass(frozen=True)
class Find:
    scope: Scope
    formula: Formula


@dataclass(frozen=True)
class Generic:
    """Whether the formula is true on a dense set of the points at which it is defined."""

    scope: Scope
    formula: Formula


@dataclass(frozen=True)
class When:
    """The result is a term that is not zero exactly where the formula is true."""

    scope: Scope
    formula: Formula


@dataclass(frozen=True)
class Eval:
    scope: Scope
    term: Term


@dataclass(frozen=True)
class Bound:
    """Over the models that meet the conditions. The ends are numbers, or terms that the sources determine.

    Such a term is claimed wherever it is defined, as it must be where each `Distribution` is positive.
    """

    scope: Scope
    term: Term
    conditions: tuple[Formula, ...] = ()
    sources: tuple[Source, ...] = ()


@dataclass(frozen=True)
class Collapse:
    """Whether agreeing on `lower` makes two models of the theory agree on `higher`.

    Each is a layer, or else terms and sources. Only models in which each `Distribution` is positive
    count. The scope is the theory, or the theory and then the one model that its models are compared with.
    """

    scope: Scope
    higher: int | tuple[Term, ...]
    lower: int | tuple[Source, ...]

    def __post_init__(self) -> None:
        require(
            list(self.scope.theories) == [0] and len(self.scope.models) <= 2, "a collapse needs one theory"
        )
        require(not self.scope.assumptions, "a collapse has no assumptions but its theory's")
        require(all(n in (1, 2, 3) for n in (self.higher, self.lower) if isinstance(n, int)), "no such layer")
        positive = not isinstance(self.lower, int) and any(isinstance(s, Distribution) for s in self.lower)
        require(self.model is None or not positive, "a model's collapse presupposes no positivity")

    @property
    def theory(self) -> Theory:
        return self.scope.theories[0]

    @property
    def model(self) -> Scm | None:
        return next((each for each in self.scope.models if isinstance(each, Scm)), None)

    @property
    def terms(self) -> tuple[Term, ...]:
        return () if isinstance(self.higher, int) else self.higher


@dataclass(frozen=True)
class Compare:
    """The highest layer on which the two written models of the scope agree."""

    scope: Scope


@dataclass(frozen=True)
class AnySize:
    """A question about the one theory of the scope, with any larger domain 0..k-1 for each `open` variable.

    The models must also meet the `assumptions`. A `collapse` asks whether the layer fixes the left side of
    each equation in `asked`, for all values of the symbols that are bound around it.
    """

    scope: Scope
    open: tuple[str, ...]
    assumptions: tuple[Schema, ...]
    command: Literal["check", "find", "collapse"]
    asked: tuple[Schema, ...]
    layer: int = 1


Problem: TypeAlias = Check | Find | Generic | When | Eval | Bound | Collapse | Compare | AnySize


@dataclass(frozen=True)
class Claim:
    """`results` are the value, the two ends (None if infinite), the estimands or the term that separates."""

    problem: Problem
    verdict: Verdict
    results: tuple[Term | None, ...] = ()


@dataclass(frozen=True)
class Witness:
    """A model for each theory of a scope, in order, and a number for each constant."""

    models: tuple[Scm, ...] = ()
    constants: Mapping[str, Term] = field(default_factory=dict)


@dataclass(frozen=True)
class Reweighting:
    """A model whose masses are terms about another one, and in new constants that are not negative.

    Each limit says that the sum of these `unknowns`, with its weights, is at most its term.
    """

    model: Scm
    unknowns: tuple[str, ...]
    limits: tuple[tuple[tuple[int, ...], Term], ...]


@dataclass(frozen=True)
class Premises:
    """The choices that fix the goals, such as what a proof uses of agreement. Any choice is sound."""

    shared: tuple[Term, ...] = ()  # terms on which two models agree
    positive: tuple[Term, ...] = ()  # terms that are positive
    seen: tuple[str, ...] = ()  # the variables on which a rival agrees with the written model
    steps: tuple[Step, ...] = ()  # the tableau of a proof for every size
    estimands: tuple[Schema, ...] = ()  # by which the terms collapse at every size
    lemmas: tuple[Formula, ...] = ()  # that a bound's conditions imply, and the proofs of its ends use
    reweightings: tuple[Reweighting, ...] = ()  # that attain the two ends of a bound
    region: Formula = TRUE  # a dense set on which a formula holds, or an open one on which it fails
    barren: tuple[tuple[Edge, ...], ...] = ()  # precedences that no model of the theory has


@dataclass(frozen=True)
class Proof:
    witnesses: tuple[Witness, ...] = ()
    refutations: tuple[Refutation, ...] = ()  # one for each obligation
    premises: Premises = Premises()
