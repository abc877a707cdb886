"""What the names in a scope stand for. A declared name always wins over a shorthand."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations, groupby
from operator import itemgetter
from typing import Any

from pchlogic.errors import InputError
from pchlogic.syntax.binders import giving_way
from pchlogic.syntax.regimes import Law, Regime
from pchlogic.syntax.surface import Node
from pchlogic.syntax.tree import Domains, Expr, Symbol, TruthValues, Value, named_models, symbol_for


@dataclass
class Names:
    domains: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    parameters: set[str] = field(default_factory=set)
    noise: dict[str, tuple[Value, ...]] = field(default_factory=dict)
    definitions: dict[str, Expr] = field(default_factory=dict)
    quantities: set[str] = field(default_factory=set)  # the definitions that belong inside events
    regimes: dict[str, Regime] = field(default_factory=dict)
    laws: Callable[[Node, Names], Law] | None = field(default=None, compare=False)  # reads a regime's `~`
    ranges: tuple[Any, ...] = ()  # the parameters as they were declared, for `laws`
    treatment: str | None = None  # the variable that Y(1) sets
    # What is known of the causal order: the parents by the graph or the mechanisms, and each `order`.
    parents: dict[str, frozenset[str]] | None = None
    own_parents: dict[str, frozenset[str]] | None = None  # a model's, where its rivals may have others
    orders: tuple[tuple[str, ...], ...] = ()
    # For each definition whose settings go by the causal order, the parents and orders that it was read with.
    read_with: dict[str, Names] = field(default_factory=dict)
    misread: frozenset[str] = frozenset()  # in `M.( )`, those of them that M need not fit
    # The models that a term may name, each with the names of its own block.
    models: Mapping[str, Names] = field(default_factory=dict)
    local: frozenset[str] = frozenset()  # in such names, the definitions that the block itself made
    pinned: frozenset[str] = frozenset()  # in a model, the theory's parameters that a `let` gives a value
    cited: frozenset[str] = frozenset()  # the models that a definition or an assumption names
    borrowed: frozenset[str] = frozenset()  # the variables that only such named models have
    shadowed: frozenset[str] = frozenset()  # lower-case names of variables that one of those has taken
    # Reads `markov(G)`, which takes graph theory.
    properties: Callable[[Node, Names], Expr] | None = field(default=None, compare=False)
    keeps_sums: bool = False  # whether the command takes a sum as it is, however many terms it has
    # What the reading of terms so far has turned on.
    rests_on_graph: bool = False
    rests_on_order: bool = False  # be it known from a graph or from `order`
    ranging: tuple[str, ...] = ()  # the variables whose bare names stood for each of their values
    remarks: list[str] = field(default_factory=list, compare=False)  # on how doubtful spellings were read
    asked: tuple[Expr, ...] = ()  # after `expect`, the terms of the question, whose symbols it may use

    def copy(self) -> Names:
        return Names(**{part: copy.copy(held) for part, held in vars(self).items()})

    def __contains__(self, name: object) -> bool:
        roles = self.domains, self.parameters, self.noise, self.definitions, self.regimes
        return any(name in role for role in roles)

    def remark(self, node: Node, reading: str) -> None:
        self.remarks.append(f"{node.quoted} {reading}.")

    def role(self, name: str) -> str:
        if name in self.domains:
            return "a variable"
        if name in self.noise:
            return "an exogenous variable"
        if name in self.regimes:
            return "a regime"
        return "a parameter" if name in self.parameters else "a definition"

    def claim(self, node: Node) -> str:
        """The name that `node` declares, which must be new."""
        if node.text in self:
            raise node.error(f"`{node.text}` is already {self.role(node.text)}")
        if not node.text or node.text.endswith(("'", "^*")):
            raise node.error(
                f"{node.quoted} cannot be a name: primes and stars mark the symbols of a variable's values"
            )
        return node.text

    def symbol(self, name: str) -> Symbol | None:
        """The symbol spelled `x`, `x'`, `x^*` or `x_1`, or with the variable's own name."""
        stem, marks = marked(name)
        if variable := self._owner(stem):
            hidden = {variable.lower(): (), variable: self.domains[variable]}
            taken = variable.lower() in self or variable.lower() in self.shadowed
            found = symbol_for(variable, hidden if taken else self.domains, marks.count("'"))
            if "*" not in marks:
                return found
            # Y^* is another variable in most schools, and no value of Y.
            return Symbol(variable, name) if marked(found.name)[0] == stem else None
        indexed = re.fullmatch(r"(.+)_[0-9]+", stem)
        if indexed and stem not in self and indexed[1] not in self and (variable := self._owner(indexed[1])):
            return Symbol(variable, name)
        return None

    def _owner(self, stem: str) -> str | None:
        if stem in self:
            return stem if stem in self.domains else None
        owners = [stem.upper()] if stem.upper() in self.domains else self.domains
        matches = [variable for variable in owners if variable.lower() == stem]
        return matches[0] if len(matches) == 1 else None

    def taken(self) -> frozenset[str]:
        """The lower-case spellings of variables that name something else."""
        return self.shadowed.union(lower for v in self.domains if (lower := v.lower()) != v and lower in self)

    def definition(self, name: str) -> Expr:
        """Its symbols as they are spelled here, where more may have been declared than at the `let`."""
        if name in self.misread:
            raise InputError(
                f"the settings in `{name}` go by a graph or an order that this model need not fit; "
                "write the term out here"
            )
        self.rests_on_order |= name in self.read_with
        taken = self.taken()
        return giving_way(self.definitions[name], taken, self.domains) if taken else self.definitions[name]

    def model(self, node: Node) -> Names:
        """The names in `M.( )`: those of the model's block, and the definitions that are in force here."""
        if node.text not in self.models:
            hint = suggestion(node.text, self.models) or "; `models` or a `model` block must come first"
            raise node.error(f"unknown model `{node.text}`{hint}")
        own, inner = self.models[node.text], dict[str, Names]()  # the names that define each word
        for names in (own, self):
            inner |= {name: names for name in names.definitions if name not in inner or name not in own.local}
        inner = {name: names for name, names in inner.items() if name not in own.parameters}
        return replace(
            own,
            parameters=own.parameters | (self.parameters - inner.keys()),
            definitions={name: names.definitions[name] for name, names in inner.items()},
            quantities={name for name, names in inner.items() if name in names.quantities},
            misread=frozenset(
                name
                for name, known in self.read_with.items()
                if own.definitions.get(name) is not self.definitions.get(name)
                and inner.get(name) is self
                and not own._fits(known)
            ),
            ranges=tuple(dict.fromkeys(own.ranges + self.ranges)),
            treatment=own.treatment or (self.treatment if self.treatment in own.domains else None),
            models=self.models,
            properties=self.properties,
            ranging=(),
            remarks=self.remarks,
            shadowed=self.shadowed | self.taken(),
        )

    def named_in(self, node: Node) -> list[str]:
        """The known models that a text names, be it through a definition."""
        found: list[str] = []
        for part in node.walk() if self.models else ():
            match part:
                case Node("OWNER"):
                    found.append(part.text)
                case Node("call", [Node(_, _, "agrees"), group]):
                    found += (item.text for item in group.children[:2])
                case Node("NAME", _, name) if self.cited and name in self.definitions:
                    found += named_models(self.definitions[name])
        return [name for name in dict.fromkeys(found) if name in self.models]

    def widened(self, node: Node) -> Names:
        """With the variables of the models that a text names, so that it can have symbols for them."""
        if not (named := self.named_in(node)):
            return self
        wider = replace(self, domains=dict(self.domains))
        for name in named:
            wider.widen(node.token("NAME", name), self.models[name].domains)
            wider.shadowed |= self.models[name].taken()
        wider.borrowed |= wider.domains.keys() - self.domains.keys()
        return wider

    def widen(self, model: Node, domains: Domains) -> None:
        for variable, domain in domains.items():
            if set(self.domains.setdefault(variable, domain)) != set(domain):
                raise model.error(
                    f"{variable} has other values in {model.text} than elsewhere here; "
                    "a variable of one name has one domain"
                )

    def is_proposition(self, name: str) -> bool:
        return isinstance(self.domains.get(name), TruthValues)

    def add_arrows(self, arrows: Iterable[tuple[str, str]]) -> None:
        self.parents = self.parents or {}
        for child, more in groupby(sorted(arrows, key=itemgetter(1)), itemgetter(1)):
            self.parents[child] = self.parents.get(child, frozenset()).union(map(itemgetter(0), more))

    def by_diagram(self) -> Names:
        """With the parents by which an edge or a path is set."""
        return replace(self, parents=self.own_parents) if self.parents is None else self

    def may_affect(self, cause: str, variable: str) -> bool:
        if any(cause in order and variable in order[: order.index(cause)] for order in self.orders):
            return False
        if self.parents is None:
            return True
        ancestors = [variable]
        for ancestor in ancestors:
            ancestors += self.parents.get(ancestor, frozenset()).difference(ancestors)
        return cause in ancestors

    def _fits(self, known: Names) -> bool:
        """Whether it has no arrow that the other lacks, and none of its variables can break their orders."""
        pairs = (pair for order in known.orders for pair in combinations(order, 2))
        return not any(self.may_affect(later, earlier) for earlier, later in pairs) and (
            known.parents is None
            or (
                self.parents is not None
                and all(
                    causes & self.domains.keys() <= known.parents.get(variable, frozenset())
                    for variable, causes in self.parents.items()
                )
            )
        )

    def variable(self, node: Node) -> str:
        if node.text in self.domains:
            return node.text
        if node.text in self:
            raise node.error(f"`{node.text}` is {self.role(node.text)}, but a variable is needed here")
        raise node.error(f"unknown variable `{node.text}`{self.hint(node.text, self.domains)}")

    def hint(self, word: str, known: Iterable[str]) -> str:
        """To end a message on an unknown word, which may be several that have run together."""
        if "_" in word and self.symbol(joined := word.replace("_", "")):
            return f"; did you mean `{joined}`?"
        names = sorted({*self.domains, *map(str.lower, self.domains)}, key=len, reverse=True)
        piece = f"(?:{'|'.join(map(re.escape, names))})[_0-9']*+"
        is_varied = names and len(set(word.lower())) > 1
        if is_varied and re.fullmatch(f"(?>{piece}|[0-9]+)(?:{piece}|I)++", word):
            return "; several names need `*` or a comma between them"
        return suggestion(word, known)

    def is_value(self, name: str) -> bool:
        return any(name in domain for domain in (*self.domains.values(), *self.noise.values()))

    def unknown(self, node: Node, values: Iterable[Value] = ()) -> Exception:
        known = [*self.domains, *sorted(self.parameters), *self.noise, *self.definitions, *self.regimes]
        hint = self.hint(node.text, [*(value for value in values if isinstance(value, str)), *known])
        return node.error(
            f"unknown name {node.quoted}{hint or '; `var` declares variables and their values'}"
        )


def marked(name: str) -> tuple[str, str]:
    """The stem of a symbol's name, and the primes and the star that follow it."""
    stem = name.removesuffix("^*").rstrip("'")
    return stem, name[len(stem) :]


def suggestion(word: str, known: Iterable[str]) -> str:
    """A "did you mean" to end a message with, or nothing."""
    import difflib

    spelled = {name.lower(): name for name in known if name != word}
    close = difflib.get_close_matches(word.lower()[:100], spelled, n=1, cutoff=0.6)
    return f"; did you mean `{spelled[close[0]]}`?" if close else ""
