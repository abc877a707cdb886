"""A whole question as SMT-LIB, for a solver to decide with no help from the other engines."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pchlogic.engines import structure
from pchlogic.engines.prover.framing import LONG_CHAIN, Footprint
from pchlogic.engines.prover.premises import MOST_POSITIVE
from pchlogic.engines.solver.semialgebraic import MOST_KINDS, units
from pchlogic.engines.solver.smtlib import Script, applied, polynomial, sign_text
from pchlogic.engines.system import Unordered, term_of
from pchlogic.engines.witnesses.restrictions import equations
from pchlogic.kernel import budget
from pchlogic.kernel.core import (
    Comparison,
    Every,
    Formula,
    Parameter,
    Some,
    Term,
    assignments,
    chance,
)
from pchlogic.kernel.diagram import Edge, linked
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Cell, Frame, Quotient, Table
from pchlogic.kernel.premises import ranges, statement
from pchlogic.kernel.shapes import shape
from pchlogic.kernel.theory import Markovian, Positive, Theory
from pchlogic.models.quotation import quoted
from pchlogic.syntax.text import text

MOST_ORDERS = 720


def transcribe(theory: Theory, goal: Formula) -> str | None:
    """Assertions that can be met exactly if a model of the theory satisfies the goal, where such exist."""
    footprint = Footprint(theory, goal)
    if not _describable(theory, footprint.variables):
        return None
    script, cases = Transcript(), []
    for n, frame in enumerate(frames(footprint, footprint.variables), 1):
        script.enter(frame, f"f{n}_")
        claim = script.claim(Every((goal, *premises(frame))))
        blocks = linked(script.tables, lambda x: (cell for cell, _ in script.tables[x]))
        for b, block in enumerate(blocks):
            _all_kinds(script, block, f"f{n}_b{b}_u")
        script.remark("The theory and the goal:")
        script.lines.append(f"(define-fun f{n} () Bool {claim})")
        cases.append(f"f{n}")
    script.require(applied("or", cases, "false"))
    return str(script)


def frames(footprint: Footprint, variables: Sequence[str]) -> Iterator[Frame]:
    """Frames with diagrams and without hidden variables, which together cover all models."""
    theory, count = footprint.theory, itertools.count(1)
    keep = variables
    if theory.diagram is not None:
        keep = theory.diagram.ancestors(variables) if theory.diagram.acyclic else theory.diagram.nodes
    waiting: list[tuple[Edge, ...]] = [()]
    while waiting:
        budget.tick()
        precedences = waiting.pop()
        try:
            frame = Frame(theory, precedences, *footprint.layout(precedences, keep, chained=True))
        except Unordered as need:
            waiting += [(*precedences, pair) for pair in ((need.pair[1], need.pair[0]), need.pair)]
        else:
            budget.fit(next(count), MOST_ORDERS, "causal orders")
            if not any(variable in later for variable, later in frame.later.items()):
                yield frame


def premises(frame: Frame) -> Iterator[Formula]:
    """All that the theory says beside its structure."""
    theory = frame.theory
    yield ranges(theory)
    for assumption in theory.assumptions:
        yield statement(assumption)
        yield from equations(assumption)
    if theory.says(Positive):
        budget.fit(math.prod(frame.sizes.values()), MOST_POSITIVE, "positive probabilities")
        rows = assignments(frame.keep, theory.domains)
        yield from (Comparison(">", chance(row), 0) for row in rows if row)


class Transcript(Script):
    """A script in which each table of the current frame is a real, which the caller ties to units."""

    def __init__(self) -> None:
        super().__init__(self._leaf)
        self.parameters: dict[Parameter, str] = {}

    def enter(self, frame: Frame, prefix: str) -> None:
        self.frame, self._prefix = frame, prefix
        self.tables: dict[int, Table] = {}
        assert frame.diagram is not None
        arrows = ", ".join(f"{tail} -> {head}" for tail, head in frame.diagram.arrows)
        self.remark(f"Models in which mechanisms read at most along: {arrows or 'no arrow'}")

    def claim(self, formula: Formula) -> str:
        """The formula with its denominators cleared, so it must hold its provisos as conjuncts."""
        match shape(formula):
            case Every(parts):
                return applied("and", map(self.claim, parts), "true")
            case Some(parts):
                return applied("or", map(self.claim, parts), "false")
            case atom:
                return applied("and", (sign_text(sign, self.name) for sign in Encoder(self.frame).atom(atom)))

    def name(self, unknown: int) -> str:
        table = self.frame.meanings[unknown]
        if not isinstance(table, tuple):
            assert not isinstance(table, Quotient)
            return self.term(table)
        name = f"{self._prefix}t{unknown}"
        if unknown not in self.tables:
            self.tables[unknown] = table
            self.remark(text(quoted(term_of(self.frame, unknown))))
            self.declare(name)
        return name

    def independences(self, cells: Sequence[Cell]) -> list[int]:
        """Assert what the diagram says of the joint law of these cells; the tables that this names."""
        frame, named = self.frame, []
        if structure.free(frame, cells):
            return []
        budget.fit(math.prod(frame.sizes[v] for v, _ in cells), structure.MOST_LISTED, "independences")
        for table in structure.partial_tables(frame, sorted(cells), 1):
            if len(pieces := frame.pieces(table)) > 1:
                whole, *parts = map(frame.unknown, [table, *pieces])
                self.require(f"(= {self.name(whole)} {applied('*', map(self.name, parts))})")
                named += [whole, *parts]
        return named

    def simplex(self, prefix: str, count: int) -> list[str]:
        masses = [self.declare(f"{prefix}{n}") for n in range(count)]
        self.require(f"(and (= 1.0 {applied('+', masses)}) {' '.join(f'(>= {m} 0.0)' for m in masses)})")
        return masses

    def _leaf(self, leaf: Term) -> str:
        if not isinstance(leaf, Parameter):
            return polynomial(Encoder(self.frame).term(leaf).sides()[0], self.name)
        if leaf not in self.parameters:
            self.remark(f"The parameter {leaf.name}")
            self.parameters[leaf] = self.declare(f"a{len(self.parameters)}")
        return self.parameters[leaf]


def _all_kinds(script: Transcript, block: Sequence[int], prefix: str) -> None:
    """Tie the tables to the masses of all the kinds of unit that they tell apart."""
    cells = list({cell: None for x in block for cell, _ in script.tables[x]})
    block = list(dict.fromkeys([*block, *script.independences(cells)]))
    kinds = units(script.frame, block, set())
    budget.fit(len(kinds), MOST_KINDS, "kinds of unit for the solver")
    script.remark("The masses of the kinds of unit in one independent block:")
    masses = script.simplex(prefix, len(kinds))
    for x in block:
        budget.tick()
        inside = (mass for mass, (_, tables) in zip(masses, kinds, strict=True) if x in tables)
        script.require(f"(= {script.name(x)} {applied('+', inside, '0.0')})")


def _describable(theory: Theory, touched: Sequence[str]) -> bool:
    """Whether frames say all that the structure does. They cannot say that two latents are independent."""
    diagram = theory.diagram
    if diagram is None:
        return not theory.says(Markovian) or len(theory.domains) <= LONG_CHAIN
    diagram = diagram.induced(diagram.ancestors(touched)) if diagram.acyclic else replace(diagram, arrows=())
    arcs = diagram.only_arcs.siblings
    return all(
        any(set(district) <= set(group) for _, group in diagram.latents)
        or all(set(diagram.siblings[v]) == set(arcs[v]) for v in district)
        for district in diagram.districts()
    )
