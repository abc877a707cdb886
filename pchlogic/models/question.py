"""A question: a command, the theory or model that it is put to, and what the user expects."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Literal, TypeAlias

from pchlogic.errors import Span
from pchlogic.graphs.distribution import Distribution, Source
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.scm import Model
from pchlogic.models.theory import Theory
from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.regimes import Drawn
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Expr, Formula, Independent, Joint, Settings, Term, has_collapses

if TYPE_CHECKING:
    from pchlogic.models.populations import Populations


@dataclass(frozen=True)
class Eval:
    term: Term


@dataclass(frozen=True)
class Check:
    formula: Formula


@dataclass(frozen=True)
class Find:
    formula: Formula


@dataclass(frozen=True)
class Generic:
    """`check generic FORMULA`"""

    formula: Formula


@dataclass(frozen=True)
class When:
    formula: Formula


@dataclass(frozen=True)
class Explain:
    expr: Expr


@dataclass(frozen=True)
class Bound:
    term: Term


@dataclass(frozen=True)
class SymbolicBound:
    """`bound TERM from P(...), ...`"""

    term: Term
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class ConfidenceBound:
    """`bound TERM confidence 0.95`"""

    term: Term
    level: Fraction


@dataclass(frozen=True)
class Sensitivity:
    """`bound TERM for d in {0, 0.1}` or `bound TERM for d from 0 to 0.2 step 0.05`"""

    term: Term
    parameter: str
    values: tuple[Fraction, ...]


@dataclass(frozen=True)
class Estimate:
    """`estimate TERM confidence 0.9 by regression`"""

    term: Term
    level: Fraction = Fraction(19, 20)
    method: str | None = None


@dataclass(frozen=True)
class Fit:
    """`fit`: a test of the theory's constraints on its samples."""


@dataclass(frozen=True)
class Constraints:
    """`constraints from P(...), ...`"""

    sources: tuple[Source, ...]


@dataclass(frozen=True)
class Collapse:
    higher: int | Term
    lower: int | tuple[Joint, ...]  # which need not be positive


@dataclass(frozen=True)
class CompareModels:
    first: Model
    second: Model


@dataclass(frozen=True)
class Identify:
    term: Term
    sources: tuple[Source, ...]  # P(V) where the user gave no `from`

    @property
    def distributions(self) -> tuple[Distribution, ...]:
        """The sources that are whole tables of one world."""
        return tuple(source for source in self.sources if isinstance(source, Distribution))

    def by_diagram(self, theory: Theory) -> bool:
        """Whether the calculus of a diagram can take all of it in."""
        return (theory.diagram or theory.like) is not None and self.distributions == self.sources


@dataclass(frozen=True)
class Draw:
    """`diagram`, `diagram do(X) cut(Z)`, `swig do(X)`, `twin do(X)`, `cpdag` or `pag`"""

    kind: Literal["diagram", "swig", "twin", "cpdag", "pag"]
    do: tuple[str, ...] = ()
    cut: tuple[str, ...] = ()  # the arrows out of these are removed
    world: Settings = ()  # of a regime, if it does more than set variables to values


@dataclass(frozen=True)
class Describe:
    kind: Literal["components", "factorization", "independences"]


@dataclass(frozen=True)
class Fits:
    """`markov X -> Y, Z` and its like: how a model's distributions stand to a graph."""

    kind: Literal["markov", "minimal", "faithful", "cbn"]
    diagram: Diagram


@dataclass(frozen=True)
class Separated:
    """`separated Y_x _||_ X | Z`"""

    claim: Independent


@dataclass(frozen=True)
class Equivalent:
    """`equivalent X <- Y, Z`"""

    diagram: Diagram


@dataclass(frozen=True)
class Adjust:
    """`backdoor X to Y` looks for sets; `backdoor {A, B} to Y given {Z}` tests one."""

    kind: Literal["backdoor", "frontdoor", "adjust"]
    treatments: tuple[str, ...]
    outcomes: tuple[str, ...]
    given: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Derive:
    """`derive TERM`, perhaps with `from`, prints a derivation; `derive TERM = TERM = ...` checks one."""

    steps: tuple[Term, ...]
    sources: tuple[Source, ...] = ()  # none for P(V)
    typed: str = field(default="", compare=False)  # the term with the names of its regimes


@dataclass(frozen=True)
class DiscoverBy:
    """`discover by pc` and its kin: a guess at the graph from a sample."""

    method: str


@dataclass(frozen=True)
class Discover:
    """`discover`: the diagrams that have a model in the theory."""


Command: TypeAlias = (
    Eval
    | Check
    | Find
    | Generic
    | When
    | Explain
    | Bound
    | SymbolicBound
    | ConfidenceBound
    | Sensitivity
    | Estimate
    | Fit
    | Constraints
    | Collapse
    | CompareModels
    | Identify
    | Draw
    | Describe
    | Fits
    | Separated
    | Equivalent
    | Adjust
    | Derive
    | Discover
    | DiscoverBy
)
_OnSamples: TypeAlias = Estimate | Fit | DiscoverBy  # their handlers go through a union themselves
# A verdict, a value, a condition, or an interval in which None is an infinite end.
Expectation: TypeAlias = str | Term | tuple[Term | None, Term | None]


@dataclass(frozen=True, eq=False)
class Written:
    """A question with regimes as the user put it, and the roots that the plain one has in their place."""

    text: str
    command: Command
    populations: Mapping[str, Populations] = field(default_factory=dict)  # for each model, by its name
    noise: Mapping[str, Drawn] = field(default_factory=dict)
    experiments: Mapping[Distribution, Joint] = field(default_factory=dict)  # in the place of random policies

    @property
    def roots(self) -> set[str]:
        return {*self.noise, *(root for each in self.populations.values() for root in each.roots)}

    def in_words(self, words: str) -> str:
        """Explanations and refusals quote statements as text, in which a root at 1 is its regime."""
        for root, drawn in self.noise.items():
            whole = drawn.law.words if drawn.law else drawn.name
            words = words.replace(f"{name_text(drawn.name)}={name_text(root)}", whole)
            words = words.replace(name_text(root), name_text(drawn.name))
        for populations in self.populations.values():
            for root, name in populations.roots.items():
                spelled = rf"(?<![\w`]){re.escape(name_text(root))}"
                off = rf"{spelled}=0\b"
                unsaid = rf" \| do\({off}\)(?=[)\]])|do\({off}\), |_\{{{off}\}}|, {off}|{off}, "
                words = re.sub(unsaid, "", words)
                regime = name if populations.nodes[name].inline else name_text(name)
                words = regime.join(re.split(rf"{spelled}=1\b", words))
        return words


@dataclass(frozen=True, eq=False)
class Question:
    """Inside a model, `theory` is the theory around it, extended to the model's variables."""

    command: Command
    theory: Theory
    model: Model | None = None
    expectation: Expectation | None = None
    span: Span | None = field(default=None, repr=False)
    taken: frozenset[str] = frozenset()  # parameters and definitions that are a variable's name in lower case
    written: Written | None = field(default=None, repr=False)

    @property
    def is_real(self) -> bool:
        """Whether it is about models with real variables."""
        if isinstance(self.command, CompareModels):
            return any(real_variables(each.domains) for each in (self.command.first, self.command.second))
        return bool(real_variables(self.theory.domains))

    @property
    def over_union(self) -> bool:
        """Whether its answer turns on the members of a union."""
        command, theory = self.command, self.theory
        if not theory.is_union or isinstance(command, Explain | CompareModels | Discover | _OnSamples):
            return False
        graphical = isinstance(command, Draw | Describe | Separated | Equivalent | Adjust)
        dense = isinstance(command, Generic) and theory.diagram is None  # a member may be thin in another
        if self.is_real and not (graphical or dense):
            return False  # its readings go through the members themselves
        if self.model is not None:
            return isinstance(command, Collapse) or self.has_collapses
        return theory.diagram is None or not (graphical or isinstance(command, Derive))

    @property
    def has_collapses(self) -> bool:
        """Whether `collapses( )` stands in its formula."""
        return isinstance(self.command, Check | Find | Generic | When) and has_collapses(self.command.formula)
