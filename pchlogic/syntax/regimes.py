"""What a regime is made of, and the two leaves that it leaves in a tree.

A regime is written out as it is read: a policy or a path becomes nested subscripts (`policies.py`). What
stays is fresh noise, which `mixtures.py` sums out, and the setting of a selection node, for which
`models/populations.py` adds a root to the theory.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import (
    Agreement,
    Collapses,
    Const,
    Expr,
    Joint,
    Param,
    Symbol,
    Term,
    Value,
    variables,
    walk,
)

Path: TypeAlias = tuple[str, ...]


@dataclass(eq=False)
class Law:
    """The joint law of some noise. Each object is one draw for each unit."""

    names: tuple[str, ...]
    masses: Mapping[tuple[Value, ...], Term]
    # Its regime as it is written, which is printed in the place of the settings of these variables.
    words: str = ""
    sets: tuple[str, ...] = ()

    @property
    def parts(self) -> list[Drawn]:
        columns = zip(self.names, zip(*self.masses, strict=True), strict=True)
        return [Drawn(name, tuple(dict.fromkeys(values)), self) for name, values in columns]


@dataclass(frozen=True, slots=True)
class Drawn(Param):
    """The value of noise, which no intervention changes. Without a law, it is the written model's own."""

    values: tuple[Value, ...]
    law: Law | None = None


@dataclass(frozen=True, slots=True)
class Varied(Const):
    """The value 1 of a selection node, at which these variables have their other mechanisms."""

    name: str  # of its regime, or `vary X` for one that stands inline
    variables: tuple[str, ...]

    @property
    def inline(self) -> bool:
        return self.name == f"vary {self.variables[0]}"


@dataclass
class Regime:
    """Its right sides are as they were written, and not yet read in each other's world."""

    settings: dict[str, Expr] = field(default_factory=dict)
    covered: set[str] = field(default_factory=set)  # the settings that read the world of the others
    paths: dict[Path, Expr] = field(default_factory=dict)

    @property
    def policies(self) -> dict[str, Expr]:
        """The new mechanisms that read variables."""
        return {v: value for v, value in self.settings.items() if v in self.covered and outcomes_in(value)}


def is_atomic(value: Expr) -> bool:
    """Whether a setting is a plain value."""
    return type(value) in (Const, Symbol)


def leaves(expr: Expr) -> Iterator[Drawn | Varied]:
    """Also those in the distributions of `agrees` and `collapses`."""
    for node in walk(expr):
        if isinstance(node, Drawn | Varied):
            yield node
        elif isinstance(node, Agreement | Collapses):
            listed: int | tuple[Joint, ...] = node.on if isinstance(node, Agreement) else node.lower
            for joint in () if isinstance(listed, int) else listed:
                yield from leaves(joint.carrier)


def model_variables(expr: Expr) -> list[str]:
    """Those that are read, set or varied."""
    nodes = {leaf.name: leaf.variables for leaf in leaves(expr) if isinstance(leaf, Varied)}
    return [variable for name in variables(expr) for variable in nodes.get(name, [name])]


def draws(*exprs: Expr) -> list[Drawn]:
    return list({leaf: None for expr in exprs for leaf in leaves(expr) if isinstance(leaf, Drawn)})
