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
from typing import TypeAlias

from lark import Token, Tree

from pchlogic import limits
from pchlogic.documents.decoding import read_text
from pchlogic.documents.formats import parse_tree, span_of, subtrees, tokens
from pchlogic.documents.numerals import readings, rounding_error
from pchlogic.errors import InputError, Span
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.inference.elimination import whole_weights
from pchlogic.models.theory import Data, Stratum, Theory
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.tree import Value, number

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_ROW = re.compile(r"\(([^)]*)\)\s*([^;]*);")
_NUMERAL = re.compile(r"0|-?[1-9][0-9]{0,30}|-?(0|[1-9][0-9]{0,30})\.[0-9]{0,30}[1-9]")

_Law: TypeAlias = dict[tuple[Value, ...], Fraction]
# The parents' values (None for the default), the numbers, and where those stand.
_Row: TypeAlias = tuple[tuple[str, ...] | None, str, Span]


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
        listed = subtrees(block)[0]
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
        laws: dict[tuple[str, ...] | None, _Law] = {}
        known: dict[str, tuple[_Law, Fraction]] = {}  # large tables repeat a few rows many times
        for setting, numbers, where in self.entries(block, name, parents, settings):
            budget.tick()
            if setting in laws:
                raise InputError(f"the table of {name} gives this row twice", where)
            laws[setting], miss = known.get(numbers) or known.setdefault(
                numbers, self.law(name, numbers, where)
            )
            if miss:
                self.misses.append((name, miss))
        strata = []
        assignments = itertools.product(
            *([(p, value) for value in self.domains[p].values()] for p in parents)
        )
        for setting, do in zip(settings, assignments, strict=True):
            if (law := laws.get(setting, laws.get(None))) is None:
                row = f"no row for ({', '.join(setting)})" if parents else "no probabilities"
                raise InputError(f"the table of {name} has {row}", self.span(head))
            strata.append(Stratum(do, (), law))
        distribution = Distribution((name,), do=tuple((parent, None) for parent in parents))
        self.tables[name] = Data(distribution, tuple(strata), span=self.span(head))

    def entries(
        self, block: Tree[Token], name: str, parents: Sequence[str], settings: Sequence[tuple[str, ...]]
    ) -> Iterator[_Row]:
        for entry in block.children[2:]:
            if isinstance(entry, Token):
                for row in _ROW.finditer(self.text, entry.start_pos or 0, entry.end_pos or 0):
                    values, where = row[1].replace(",", " ").split(), Span(self.file, self.text, *row.span(2))
                    yield self.setting(name, parents, values, row.start(), where), row[2], where
                continue
            *listed, last = tokens(entry)
            numbers, where = _COMMENT.sub(" ", last), self.span(last)
            if entry.data == "table":
                # The variable's own value changes slowest, and its last parent's fastest.
                every = _numerals(name, numbers, len(self.domains[name]) * len(settings), where)
                yield from ((s, ", ".join(every[i :: len(settings)]), where) for i, s in enumerate(settings))
            elif entry.data == "default":
                yield None, numbers, where
            else:
                start = [*listed, last][0].start_pos or 0
                yield self.setting(name, parents, list(map(_name, listed)), start, where), numbers, where

    def setting(
        self, name: str, parents: Sequence[str], values: Sequence[str], start: int, numbers: Span
    ) -> tuple[str, ...]:
        """The parents' values in the row that begins at `start`."""
        if len(values) != len(parents):
            raise InputError(
                f"a row of {name} needs one value for each of its {len(parents)} parents", numbers
            )
        for parent, value in zip(parents, values, strict=True):
            place = self.text.index(value, start)
            start = place + len(value)
            if value not in self.domains[parent]:
                raise InputError(
                    f"{value} is not a value of {parent}", Span(self.file, self.text, place, start)
                )
        return tuple(values)

    def law(self, name: str, row: str, where: Span) -> tuple[_Law, Fraction]:
        """The masses of a row, and by how much their sum missed 1."""
        numbers = _numerals(name, row, len(self.domains[name]), where)
        masses: _Law = {}
        for value, numeral in zip(self.domains[name].values(), numbers, strict=True):
            if not (found := readings(numeral)) or (sign := found[0].numerator) < 0:
                raise InputError(f"{numeral[:40]} is not a probability", where)
            if sign:
                masses[value,] = found[0]
        weights, scale = whole_weights(masses)
        total = sum(weights.values())
        miss = Fraction(abs(total - scale), scale)
        if miss:
            places = max(len(numeral.partition(".")[2]) for numeral in numbers)
            if not total or miss >= rounding_error(len(numbers), places):
                cause = f"the probabilities {', '.join(numbers)[:80]} of {name} miss 1 by more than rounding"
                raise InputError(cause, where)
            masses = {value: Fraction(weight, total) for value, weight in weights.items()}
        return masses, miss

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


def _numerals(name: str, numbers: str, wanted: int, where: Span) -> list[str]:
    found = numbers.replace(",", " ").split()
    if len(found) != wanted:
        raise InputError(f"{name} needs {wanted} probabilities here, not {len(found)}", where)
    return found


def _name(token: str) -> str:
    return token.strip('"')
