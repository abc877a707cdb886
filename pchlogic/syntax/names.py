"""What the names in a scope stand for. A declared name always wins over a shorthand."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from pchlogic.syntax.surface import Node
from pchlogic.syntax.tree import Expr, Symbol, Value, symbol_for


@dataclass
class Names:
    domains: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    parameters: set[str] = field(default_factory=set)
    noise: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    definitions: dict[str, Expr] = field(default_factory=dict)
    quantities: set[str] = field(default_factory=set)  # the definitions that belong inside events

    def copy(self) -> Names:
        return Names(**{part: held.copy() for part, held in vars(self).items()})

    def __contains__(self, name: object) -> bool:
        return (
            name in self.domains or name in self.parameters or name in self.noise or name in self.definitions
        )

    def role(self, name: str) -> str:
        if name in self.domains:
            return "a variable"
        if name in self.noise:
            return "an exogenous variable"
        return "a parameter" if name in self.parameters else "a definition"

    def claim(self, node: Node) -> str:
        """The name that `node` declares, which must be new."""
        if node.text in self:
            raise node.error(f"`{node.text}` is already {self.role(node.text)}")
        if not node.text or node.text.endswith("'"):
            raise node.error(
                f"{node.quoted} cannot be a name: primes mark the symbols of a variable's values"
            )
        return node.text

    def symbol(self, name: str) -> Symbol | None:
        """The symbol spelled `x` or `x'`, or with the variable's own name."""
        stem = name.rstrip("'")
        primes = len(name) - len(stem)
        if stem in self:
            return symbol_for(stem, self, primes) if stem in self.domains else None
        owners = [stem.upper()] if stem.upper() in self.domains else self.domains
        matches = [variable for variable in owners if variable.lower() == stem]
        return symbol_for(matches[0], self, primes) if len(matches) == 1 else None

    def variable(self, node: Node) -> str:
        if node.text in self.domains:
            return node.text
        if node.text in self:
            raise node.error(f"`{node.text}` is {self.role(node.text)}, but a variable is needed here")
        raise node.error(f"unknown variable `{node.text}`{suggestion(node.text, self.domains)}")

    def is_value(self, name: str) -> bool:
        return any(name in domain for domain in (*self.domains.values(), *self.noise.values()))

    def unknown(self, node: Node, values: Iterable[Value] = ()) -> Exception:
        known = [*self.domains, *sorted(self.parameters), *self.noise, *self.definitions]
        hint = suggestion(node.text, [*(value for value in values if isinstance(value, str)), *known])
        return node.error(
            f"unknown name {node.quoted}{hint or '; `var` declares variables and their values'}"
        )


def suggestion(word: str, known: Iterable[str]) -> str:
    """A "did you mean" to end a message with, or nothing."""
    import difflib

    spelled = {name.lower(): name for name in known if name != word}
    close = difflib.get_close_matches(word.lower()[:100], spelled, n=1, cutoff=0.6)
    return f"; did you mean `{spelled[close[0]]}`?" if close else ""
