"""A structural causal model: independent blocks of noise, and a mechanism for each variable."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from pchlogic.kernel import scm as core
from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.tree import Domains, Quantity, Value

if TYPE_CHECKING:
    import sympy

T = TypeVar("T")
# A rational is always a Fraction; sympy holds algebraic numbers and functions of parameters.
Real: TypeAlias = "Fraction | sympy.Expr"


@dataclass(frozen=True)
class Parameter:
    """A real parameter in an interval; an end that is None is infinite."""

    name: str
    lower: Fraction | None = None
    upper: Fraction | None = None
    closed: tuple[bool, bool] = (False, False)


@dataclass(frozen=True, eq=False)
class Noise:
    """The joint law of some exogenous variables. Rows of mass zero still count as inputs of mechanisms."""

    names: tuple[str, ...]
    masses: Mapping[tuple[Value, ...], Real]
    divisors: tuple[Real, ...] = ()  # what the masses were written to divide by, even if it cancels

    @cached_property
    def rational(self) -> core.Noise | None:
        """As the kernel holds it, if all its masses are rational. Each model with this block shares that."""
        block = core.Noise(self.names, self.masses)
        return block if block.rational else None

    def values(self, name: str) -> tuple[Value, ...]:
        """Those of one of its variables, in order of appearance."""
        place = self.names.index(name)
        return tuple(dict.fromkeys(row[place] for row in self.masses))

    @staticmethod
    def die(name: str, values: Sequence[Value]) -> Noise:
        """One variable, uniform on these values."""
        return Noise((name,), dict.fromkeys(zip(values), Fraction(1, len(values))))


@dataclass(frozen=True, eq=False, kw_only=True)
class Normal(Noise):
    """Jointly normal noise, which has no masses."""

    masses: Mapping[tuple[Value, ...], Real] = field(default_factory=dict)
    means: tuple[Real, ...]
    covariance: tuple[tuple[Real, ...], ...]
    pivots: tuple[Real, ...] = ()  # none may be negative, for the covariances to be those of a law

    def values(self, name: str) -> tuple[Value, ...]:
        return REAL

    def arguments(self, write: Callable[[Real], T], listed: Callable[[list[T]], T]) -> list[T]:
        """Those of `normal( )`: two numbers, or for several variables a list and a list of lists."""
        if len(self.names) == 1:
            return [write(self.means[0]), write(self.covariance[0][0])]
        means, *rows = (listed(list(map(write, row))) for row in (self.means, *self.covariance))
        return [means, listed(rows)]


@dataclass(frozen=True, eq=False)
class Model:
    """Each mechanism reads only noise and earlier keys of `mechanisms`, and stays in its domain."""

    name: str
    domains: Domains
    noise: tuple[Noise, ...]
    mechanisms: Mapping[str, Quantity]
    parameters: tuple[Parameter, ...] = ()
    values: Mapping[str, Real] = field(default_factory=dict)  # of its theory's parameters, in a witness
    regimes: Mapping[str, Mapping[str, Quantity]] = field(
        default_factory=dict
    )  # the mechanisms of each `vary`
