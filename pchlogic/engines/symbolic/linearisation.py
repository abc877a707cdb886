"""A theory and some given distributions, as separate polytopes in the probabilities of response tables.

The corners of each polytope are response types, as in Balke and Pearl (1997), so they are exponentially many
in the responses that it links. Whatever is not linear is left out, which only lets more models in. Each such
loss is recorded, since it turns sharp bounds into outer ones.
"""

import graphlib
import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pchlogic.documents.writer import distribution_text
from pchlogic.engines.lp.blocks import Block
from pchlogic.engines.prover import framing
from pchlogic.engines.symbolic.polytope import Generator, Polytope
from pchlogic.engines.symbolic.sources import (
    CFactor,
    Entry,
    Selected,
    Step,
    c_factors,
    entries,
    joined,
    joint_entries,
    selections,
)
from pchlogic.engines.system import cells_of, numbered
from pchlogic.graphs.distribution import Distribution, Source, plain_views
from pchlogic.kernel import budget
from pchlogic.kernel.core import Every, Formula, Parameter
from pchlogic.kernel.density import conditionals
from pchlogic.kernel.diagram import Diagram, linked
from pchlogic.kernel.encoding import Encoder, Sign
from pchlogic.kernel.frame import Cell, Frame, Table, successors
from pchlogic.kernel.polynomials import Poly, unknowns
from pchlogic.kernel.premises import ranges, samples, statement
from pchlogic.kernel.recursiveness import completion
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.models.elaboration import core_term, core_theory
from pchlogic.models.theory import Markovian, Positive, Theory
from pchlogic.syntax.ground import ground
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Joint, Param, Term, product, variables

_UNITS = 50_000  # of one part; the hull of more is out of reach


@dataclass(eq=False)
class Part:
    """Unknowns that share no cell, assumption or given entry with any other."""

    frame: Frame
    unknowns: list[int]
    rows: list[Sign] = field(default_factory=list)
    given: dict[Entry | Param, Poly] = field(default_factory=dict)

    @cached_property
    def tables(self) -> dict[int, Table]:
        return {x: table for x in self.unknowns if (table := self.frame.table(x))}

    @cached_property
    def cells(self) -> list[Cell]:
        return cells_of(self.frame, self.unknowns)

    @cached_property
    def kinds(self) -> dict[tuple[int, ...], tuple[int, ...]]:
        """For each set of the tables that a unit can lie in, by their places: such values of the cells."""
        sizes, events = numbered(self.frame, self.unknowns)
        block = Block(sizes, list(events.values()))
        if self.frame.diagram is None:
            units = [tuple(value for _, value in unit) for unit in self._possible]
        else:
            units = block.listed(_UNITS) or []
            budget.fit(len(units) or _UNITS + 1, _UNITS, "kinds of unit")
        return {tuple(block.holding(unit)): unit for unit in units}

    @cached_property
    def polytope(self) -> Polytope:
        keys = list(self.tables)
        corners: list[Generator] = [{(): 1} | {(keys[index],): 1 for index in kind} for kind in self.kinds]
        free = [x for x in self.unknowns if x not in self.tables]
        return Polytope(corners, free, self.rows, list(self.given.values()))

    @cached_property
    def loss(self) -> str | None:
        """Why some point of the polytope may belong to no model."""
        frame = self.frame
        if frame.diagram is None:
            return None if self._one_order() else "no one causal order covers all the others"
        names = list(dict.fromkeys(variable for variable, _ in self.cells))
        shared = [set(names) & set(group) for _, group in frame.diagram.latents]
        if max(map(len, shared), default=0) in (0, 1, len(names)) and all(map(self._linked, self._blocks())):
            return None
        return f"independences among the responses of {', '.join(map(name_text, names))} were left out"

    def swaps(self) -> Iterator[list[int]]:
        """The permutations of the constant and the given entries that exchange two values of a variable."""
        places: dict[Entry | Param, int] = {key: place for place, key in enumerate([(), *self.given])}
        for variable in self.frame.keep:
            for a, b in itertools.combinations(self.frame.theory.domains[variable], 2):
                trade = {(variable, a): (variable, b), (variable, b): (variable, a)}
                images = [k if isinstance(k, Param) else tuple(c.renamed(trade) for c in k) for k in places]
                if all(image in places for image in images):
                    yield [places[image] for image in images]

    def _blocks(self) -> Iterator[list[Cell]]:
        blocks = linked(self.tables.values(), lambda table: (cell for cell, _ in table))
        return (sorted({cell for table in tables for cell, _ in table}) for tables in blocks)

    def _linked(self, cells: Sequence[Cell]) -> bool:
        """Whether the diagram lets these cells have any joint law."""
        pairs = itertools.combinations(cells, 2)
        return all(a[0] == b[0] or len(self.frame.pieces(((a, 0), (b, 0)))) == 1 for a, b in pairs)

    @cached_property
    def _possible(self) -> list[Table]:
        """Without a diagram: the values that one unit can give the cells, in some causal order."""
        frame = self.frame
        units: list[Table] = [()]
        for cell in self.cells:
            longer = ((*unit, (cell, value)) for unit in units for value in range(frame.sizes[cell[0]]))
            units = [unit for unit in longer if completion(unit, frame.sizes, frame.later) is not None]
            budget.fit(len(units), _UNITS, "kinds of unit")
        return units

    def _one_order(self) -> bool:
        """Variables that nothing sets can come as late as they may, so only the others need an order."""
        frame = self.frame
        moved = sorted({variable for _, world in self.cells for variable, _ in world})
        orders = (
            successors(frame.theory, list(itertools.pairwise(p))) for p in itertools.permutations(moved)
        )
        return len(moved) < 2 or any(
            all(completion(unit, frame.sizes, later) is not None for unit in self._possible)
            for later in orders
            if not any(variable in later[variable] for variable in moved)
        )


class Linearisation:
    """With `hidden`, the unmentioned ancestors of what is mentioned are kept, and not projected away."""

    def __init__(self, theory: Theory, sources: Sequence[Source], terms: Sequence[Term], hidden: bool):
        self.theory, self.sources = theory, sources
        self.losses: list[str] = []
        self.hides = False  # whether a variable that matters was projected away
        self.c_factors: list[tuple[Distribution, CFactor]] = []
        said = theory.given(sources)
        self.ignores_tables = len(said.assumptions) < len(theory.assumptions)
        self._core = core_theory(said)
        statements = [ranges(self._core), *map(statement, self._core.assumptions)]
        tables = [sample for each in self._core.assumptions for sample in samples(each)]
        rows = [row for sample in tables for row in conditionals(self._core, sample)]
        premises = [*statements, *rows]
        named = framing.variables(*premises).union(*map(variables, terms))
        for source in sources:
            named.update(variables(source.carrier) if isinstance(source, Joint) else source.variables)
        if hidden and theory.structure is not None:
            named.update(theory.structure.ancestors(named))
        self.frame = self._frame([variable for variable in theory.domains if variable in named])
        self.encoder = Encoder(self.frame)
        self._rows: list[Sign] = []
        self._given: dict[Entry | Param, Poly] = {}
        for parameter in (Param(parameter.name) for parameter in theory.parameters):
            self._given[parameter] = {(self.frame.unknown(Parameter(parameter.name)),): 1}
        self.omitted: list[Source] = []  # those of which something is not linear
        self._give_all(sources)
        self.losses += (f"what is not linear in {distribution_text(s)} was left out" for s in self.omitted)
        # Whether an open set was closed. That moves no bound, but lets in distributions on its edge.
        self.closed = theory.says(Positive) or any(sample.given for sample in tables)
        linear = self._assume_all(statements)
        closed = self.closed  # each row of a table is conditional on what the earlier ones make positive
        linear, self.closed = self._assume_all(rows) and linear, closed
        if not linear:
            self.losses.append("assumptions that are not linear were left out")

    def parts(self, polys: Sequence[Poly] = ()) -> dict[int, Part]:
        """The part of each unknown, those of `polys` included."""
        frame = self.frame
        forms = [*self._given.values(), *(row.poly for row in self._rows)]
        result = {}
        for members in tied(frame, (x for poly in [*forms, *polys] for x in unknowns(poly)), forms):
            part = Part(frame, sorted(members))
            result.update(dict.fromkeys(part.unknowns, part))
        for entry, form in self._given.items():
            for x in unknowns(form)[:1]:
                result[x].given[entry] = form
        for row in self._rows:
            for x in unknowns(row.poly)[:1]:
                result[x].rows.append(row)
        return result

    def _frame(self, keep: Sequence[str]) -> Frame:
        theory = self.theory
        frame = Frame(self._core, (), keep, None)
        if frame.diagram is None and theory.says(Markovian):
            chain = sorted(theory.domains, key=lambda variable: -len(frame.later[variable]))
            if all(b in frame.later[a] for a, b in itertools.pairwise(chain)):
                frame = Frame(self._core, (), chain, dict.fromkeys(chain, chain))
            else:
                self.losses.append("`assume markovian` was left out, since the causal order is not fixed")
        elif frame.diagram is not None and theory.structure is not None:
            if _edges(frame.diagram) != _edges(_realisable(theory, theory.structure, keep)):
                self.hides = True
                self.losses.append("the domains of the variables that are not mentioned were left out")
            ordered = tuple((v, other) for v in theory.domains for other in sorted(frame.later[v]))
            try:
                _ = Diagram(theory.structure.nodes, theory.structure.arrows + ordered).order
            except graphlib.CycleError:
                self.losses.append("an `order` that runs against the graph was left out")
        return frame

    def _give_all(self, sources: Sequence[Source]) -> None:
        plain = [source for source in sources if isinstance(source, Distribution)]
        joints = [source for source in sources if isinstance(source, Joint)]
        parts = {source: self._give_part(source, plain) for source in joints}
        rest = [view for source in joints if not parts[source] for view in self._give_joint(source, plain)]
        self._give(list(dict.fromkeys(plain + rest)), [part for part in parts.values() if part])

    def _give_part(self, source: Source, others: Sequence[Distribution]) -> Selected | None:
        """Take it in as a selected sample of known size, if that is linear."""
        domains = self.theory.domains
        for part in selections(source, others):
            table = part.table(self.frame.diagram, others)
            forms = {entry: self._form(entry) for entry in part.entries(table, domains)}
            if None not in forms.values():
                self._given.update((entry, form) for entry, form in forms.items() if form is not None)
                defined = [table, part.sample] if isinstance(source, Distribution) else [table]
                self.c_factors += ((each, (Step(each.outcomes),)) for each in defined)  # for their provisos
                return part
        return None

    def _give_joint(self, source: Joint, others: Sequence[Distribution]) -> list[Distribution]:
        """Take in its linear entries. If those are not all, its margins in one world may still be linear."""
        forms = {entry: self._form(entry) for entry in joint_entries(source, others, self.theory.domains)}
        self._given.update((entry, form) for entry, form in forms.items() if form is not None)
        if None not in forms.values():
            return []
        self.omitted.append(source)
        return list(plain_views(source))

    def _give(self, sources: Sequence[Distribution], parts: list[Selected]) -> None:
        """Take in the linear factors of the sources, if need be each with a law of its conditions."""
        forms: dict[Distribution, dict[Entry, Poly | None]] = {}
        whole: list[Distribution] = []
        for source in sources:
            tried: dict[Distribution, dict[Entry, Poly | None]] = {}
            for version in (source, *joined(source, sources)):
                tried[version] = {
                    entry: self._form(entry)
                    for factor in c_factors(self.frame.diagram, version)
                    for entry in entries(version, factor, self.theory.domains)
                }
                if None not in tried[version].values():
                    whole.append(version)
                    break
            else:
                if part := self._give_part(source, sources):
                    parts.append(part)
                    continue
            forms |= tried
        # A part of a table holds its own size, and so the whole law of a selection that has two values.
        domains = self.theory.domains
        sizes = [part.size for part in parts if math.prod(len(domains[v]) for v, _ in part.selection) == 2]
        for source, found in forms.items():
            if any(other.determines(source) for other in (*sizes, *(w for w in whole if w != source))):
                whole = [other for other in whole if other != source]
                continue
            self.c_factors += ((source, factor) for factor in c_factors(self.frame.diagram, source))
            self._given.update((entry, form) for entry, form in found.items() if form is not None)
            if source not in whole:
                self.omitted.append(source)

    def _form(self, entry: Entry) -> Poly | None:
        term = ground(product(conditional.term for conditional in entry), self.theory.domains)
        try:
            above, below = self.encoder.term(core_term(term)).sides()
        except ZeroDivisionError:  # its condition holds in no model
            return None
        return above if below == {(): 1} and self._linear(above) else None

    def _assume_all(self, formulas: Iterable[Formula]) -> bool:
        taken = [self._assume(formula) for formula in formulas]
        return all(taken)

    def _assume(self, formula: Formula) -> bool:
        """Take in what is linear, and tell whether that is all."""
        match shape(formula):
            case Every(parts):
                return self._assume_all(parts)
            case Atom() as atom:
                encoded = self.encoder.atom(atom)
                self.closed |= any(sign.relation in (">", "!=") and unknowns(sign.poly) for sign in encoded)
                signs = [
                    sign
                    for sign in encoded
                    if sign.relation != "!="
                    and (sign.relation == "=" or not self.frame.nonnegative(sign.poly))
                ]
                self._rows += (sign for sign in signs if self._linear(sign.poly))
                return all(self._linear(sign.poly) for sign in signs)
        return False

    def _linear(self, poly: Poly) -> bool:
        meanings = (self.frame.meanings[x] for x in unknowns(poly))
        return all(len(m) < 2 for m in poly) and all(isinstance(x, tuple | Parameter) for x in meanings)


def tied(frame: Frame, among: Iterable[int], forms: Sequence[Poly]) -> list[list[int]]:
    """These unknowns and those of the forms, grouped by the forms and the cells that they share."""
    holders: dict[int, list[Hashable]] = {x: [] for x in among}
    for index, form in enumerate(forms):
        for x in unknowns(form):
            holders.setdefault(x, []).append(index)
    for x, held in holders.items():  # without a diagram, all the tables share one causal order
        held += (cell if frame.diagram else None for cell, _ in frame.table(x) or ())
    return linked(holders, holders.__getitem__)


def _realisable(theory: Theory, diagram: Diagram, keep: Sequence[str]) -> Diagram:
    """The edges among `keep` that can be had if each other variable is constant, or encodes its parents."""
    passing = set(keep)
    for variable in () if theory.says(Positive) else diagram.order:
        sizes = [len(theory.domains[parent]) for parent in diagram.parents[variable] if parent in passing]
        if sizes and math.prod(sizes) <= len(theory.domains[variable]):
            passing.add(variable)
    return replace(diagram.induced(keep), arrows=diagram.induced(passing).projection(keep).arrows)


def _edges(diagram: Diagram) -> object:
    latents = {frozenset(group) for _, group in diagram.latents if len(group) > 1}
    return set(diagram.arrows), set(map(frozenset, diagram.arcs)), latents
