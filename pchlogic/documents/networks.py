"""A Bayesian network in BIF, read as the theory of all Markovian models that have its tables.

Each table is taken as the law of its variable under `do` of its parents, not given them. That also fixes the
rows whose parents have probability zero, so every term of the first two layers has one value.
"""

import graphlib
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from lark import Token, Tree

from pchlogic import budget, limits
from pchlogic.documents.decoding import read_text
from pchlogic.documents.formats import parse_tree, span_of, subtrees, tokens
from pchlogic.documents.numerals import readings, rounding_error
from pchlogic.errors import InputError, Span
from pchlogic.graphs.diagram import Diagram
from pchlogic.graphs.distribution import Distribution
from pchlogic.models.theory import Data, Stratum, Theory
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.tree import Value, number

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NUMERAL = re.compile(r"0|-?[1-9][0-9]{0,30}|-?(0|[1-9][0-9]{0,30})\.[0-9]{0,30}[1-9]")


def read_network(path: str | Path) -> Theory:
    text = read_text(Path(path))
    blocks = subtrees(parse_tree("bif", text, str(path)))
    network = _Network(str(path), text)
    for block in blocks:
        if block.data == "variable":
            network.declare(block)
    for block in blocks:
        if block.data == "probability":
            network.tabulate(block)
    return network.theory()


@dataclass
class _Network:
    file: str
    text: str
    declared: dict[str, Token] = field(default_factory=dict)
    domains: dict[str, dict[str, Value]] = field(default_factory=dict)  # each value under its spelling
    tables: dict[str, Data] = field(default_factory=dict)
    misses: list[tuple[str, Fraction]] = field(default_factory=list)  # one for each rescaled row
    rows: int = 0

    def span(self, token: Token) -> Span:
        return span_of(token, self.file, self.text)

    def declare(self, block: Tree[Token]) -> None:
        token, size, *values = tokens(block)
        name = _name(token)
        if name in self.declared:
            raise InputError(f"{name} is declared twice", self.span(token))
        if not name or not name.isprintable():
            raise InputError("a variable's name must be some printable text", self.span(token))
        domain: dict[str, Value] = {}
        for value in values:
            spelling = _name(value)
            if spelling in domain:
                raise InputError(f"{name} has the value {spelling} twice", self.span(value))
            domain[spelling] = number(Fraction(spelling)).value if _NUMERAL.fullmatch(spelling) else spelling
        if size != str(len(domain)) or not domain:
            raise InputError(
                f"{name} is said to have {size} values, but lists {len(domain)}", self.span(size)
            )
        self.declared[name], self.domains[name] = token, domain

    def tabulate(self, block: Tree[Token]) -> None:
        head = block.children[0]
        assert isinstance(head, Token)
        listed, *entries = subtrees(block)
        family = (head, *tokens(listed))
        for token in family:
            if _name(token) not in self.declared:
                raise InputError(f"{_name(token)} is not a declared variable", self.span(token))
        name, *parents = map(_name, family)
        if name in self.tables:
            raise InputError(f"{name} has two tables", self.span(head))
        if len({name, *parents}) < len(family):
            raise InputError(f"the table of {name} names a variable twice", self.span(head))
        self.rows += math.prod(len(self.domains[parent]) for parent in parents)
        if self.rows > limits.EXPANSION:
            raise InputError(f"the tables pass the limit of {limits.EXPANSION:,} rows", self.span(head))

        settings = list(itertools.product(*(self.domains[parent] for parent in parents)))
        laws: dict[tuple[str, ...] | None, dict[tuple[Value, ...], Fraction]] = {}
        for entry in entries:
            for setting, numbers, where in self.entry(entry, name, parents, settings):
                if setting in laws:
                    raise InputError(f"the table of {name} gives this row twice", where)
                laws[setting] = self.law(name, numbers, where)
        strata = []
        for setting in settings:
            if (law := laws.get(setting, laws.get(None))) is None:
                row = f"no row for ({', '.join(setting)})" if parents else "no probabilities"
                raise InputError(f"the table of {name} has {row}", self.span(head))
            do = tuple((p, self.domains[p][value]) for p, value in zip(parents, setting, strict=True))
            strata.append(Stratum(do, (), law))
        distribution = Distribution((name,), do=tuple((parent, None) for parent in parents))
        self.tables[name] = Data(distribution, tuple(strata), span=self.span(head))

    def entry(
        self, entry: Tree[Token], name: str, parents: Sequence[str], settings: Sequence[tuple[str, ...]]
    ) -> Iterator[tuple[tuple[str, ...] | None, list[str], Span]]:
        """The rows that one entry gives: the parents' values (None for the default), and the numbers."""
        *values, last = tokens(entry)
        numbers, where = _COMMENT.sub(" ", last).replace(",", " ").split(), self.span(last)
        wanted = len(self.domains[name]) * (len(settings) if entry.data == "table" else 1)
        if len(numbers) != wanted:
            raise InputError(f"{name} needs {wanted} probabilities here, not {len(numbers)}", where)
        if entry.data == "table":
            # The variable's own value changes slowest, and its last parent's fastest.
            yield from ((setting, numbers[i :: len(settings)], where) for i, setting in enumerate(settings))
        elif entry.data == "default":
            yield None, numbers, where
        elif len(values) != len(parents):
            raise InputError(f"a row of {name} needs one value for each of its {len(parents)} parents", where)
        else:
            for parent, value in zip(parents, values, strict=True):
                if _name(value) not in self.domains[parent]:
                    raise InputError(f"{_name(value)} is not a value of {parent}", self.span(value))
            yield tuple(map(_name, values)), numbers, where

    def law(self, name: str, numbers: Sequence[str], where: Span) -> dict[tuple[Value, ...], Fraction]:
        budget.tick()
        masses = []
        for numeral in numbers:
            if not (found := readings(numeral)) or found[0] < 0:
                raise InputError(f"{numeral[:40]} is not a probability", where)
            masses.append(found[0])
        total = sum(filter(None, masses))
        if total != 1:
            places = max(len(numeral.partition(".")[2]) for numeral in numbers)
            if not total or abs(total - 1) >= rounding_error(len(masses), places):
                cause = f"the probabilities {', '.join(numbers)[:80]} of {name} miss 1 by more than rounding"
                raise InputError(cause, where)
            self.misses.append((name, Fraction(abs(total - 1))))
            masses = [mass / total for mass in masses]
        return {
            (value,): mass for value, mass in zip(self.domains[name].values(), masses, strict=True) if mass
        }

    def theory(self) -> Theory:
        if not self.declared:
            raise InputError("this network has no variables", Span(self.file, self.text, 0, 0))
        for name, token in self.declared.items():
            if name not in self.tables:
                raise InputError(f"{name} has no table of probabilities", self.span(token))
        arrows = ((parent, name) for name in self.declared for parent, _ in self.tables[name].distribution.do)
        diagram = Diagram(tuple(self.declared), tuple(arrows))
        try:
            tables = tuple(self.tables[name] for name in diagram.order)
        except graphlib.CycleError as error:
            cycle = error.args[1]
            raise InputError(
                f"the network has a cycle: {' -> '.join(cycle)}", self.tables[cycle[0]].span
            ) from None
        domains = {name: tuple(domain.values()) for name, domain in self.domains.items()}
        return Theory(domains, diagram, tables, notes=self.notes())

    def notes(self) -> tuple[str, ...]:
        if not self.misses:
            return ()
        names = list(dict.fromkeys(name for name, _ in self.misses))
        worst = float(max(miss for _, miss in self.misses))
        rows = counted(len(self.misses), "row")
        return (
            f"Rescaled {rows} that missed 1 by rounding (by at most {worst:.2g}) "
            f"in {Path(self.file).name}: {', '.join(names[:8])}{' and others' * (len(names) > 8)}.",
        )


def _name(token: str) -> str:
    return token.strip('"')
