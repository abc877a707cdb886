"""From a theory and a goal to signs of polynomials, with identified probabilities put in as numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from pchlogic.engines.system import System, atom_of, degree
from pchlogic.graphs.independences import blanket
from pchlogic.kernel import budget
from pchlogic.kernel.core import Every, Mean, Operation, Product, Sum
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.frame import Frame, Setting
from pchlogic.kernel.polynomials import Factor, constant, lone, unknowns
from pchlogic.kernel.premises import Sample
from pchlogic.kernel.quantities import is_event
from pchlogic.kernel.reals import quotient
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import Fact, Prover
from pchlogic.kernel.shapes import Atom
from pchlogic.kernel.theory import Positive

MOST_POSITIVE = 1 << 13  # assignments whose positivity is spelled out


@dataclass(frozen=True)
class Premises:
    """The signs so far, those of them that the encoder knows, and the disjunctions still to be split."""

    system: System
    known: tuple[Fact, ...]
    knowledge: Fact
    pending: tuple[Fact, ...] = ()
    # The atoms whose cleared denominators left non-linear signs, each with those signs.
    quotients: Mapping[Fact, Sequence[Fact]] = field(default_factory=dict)

    @property
    def encoder(self) -> Encoder:
        assert isinstance(self.knowledge.says, Encoder)
        return self.knowledge.says

    def knowing(self, facts: Sequence[Fact]) -> Premises:
        if not facts:
            return self
        known = (*self.known, *facts)
        knowledge = self.system.prover.knowledge(known, False)
        return replace(self, system=self.system.plus(facts), known=known, knowledge=knowledge)

    def encode(self, atom: Fact, naming: bool = False) -> list[Fact]:
        prover = self.system.prover
        encoded = prover.encode(atom, prover.knowledge(self.known, True) if naming else self.knowledge)
        assert isinstance(encoded.says, tuple)
        return [prover.part(encoded, n) for n in range(len(encoded.says))]

    def stating(self, atoms: Sequence[Fact], naming: bool = False) -> Premises:
        """With the atoms. Values come first, then factors that are not zero: both simplify the others."""
        if not atoms:
            return self
        signs = {atom: self.encode(atom, naming) for atom in atoms if atom_of(atom).relation == "="}
        state = self
        while values := _values(state, itertools.chain(*signs.values())):
            state = state.knowing(list(values.values()))
            for atom, (main, *others) in signs.items():
                if any(degree(fact.sign.poly) > 1 for fact in signs[atom]):
                    signs[atom] = state.encode(atom, naming)
                elif equations := [(lone(x), values[x]) for x in unknowns(main.sign.poly) if x in values]:
                    signs[atom] = [state.system.prover.rewrite(main, equations), *others]
        signs.update((atom, state.encode(atom, naming)) for atom in atoms if atom not in signs)
        non_linear = [
            a for a in atoms if atom_of(a).relation in ("=", ">=") and degree(signs[a][0].sign.poly) > 1
        ]
        if non_linear:
            facts = itertools.chain(state.system.signs, *signs.values())
            nonzero = [f for f in facts if f.sign.relation in (">", "!=") and state._is_factor(f)]
            state = state.knowing([fact for fact in nonzero if fact not in state.known])
            signs.update((atom, state._as_null(atom, *state.encode(atom, naming))) for atom in non_linear)
        products = {
            a: [f for f in facts if degree(f.sign.poly) > 1] for a, facts in signs.items() if not naming
        }
        quotients = {
            **state.quotients,
            **{a: facts for a, facts in products.items() if facts and state.divisors(a)},
        }
        return replace(state, system=state.system.plus(itertools.chain(*signs.values())), quotients=quotients)

    def _as_null(self, atom: Fact, main: Fact, *others: Fact) -> list[Fact]:
        """That an event is sure, as that its complement is null: a sum of products that must each be 0."""
        match atom_of(atom):
            case Atom(Sum((Mean(event, 0), Product((-1, 1)))), "=") if (
                is_event(event) and () in main.sign.poly
            ):
                null = self.encoder.term(Mean(Operation("not", (event,)), 0)).sides()[0]
                with suppress(Rejected):  # if known values went into either side
                    weight = constant(1 / Fraction(main.sign.poly[()]))
                    main = self.system.prover.combine([(weight, [main])], null)
        return [main, *others]

    def _is_factor(self, fact: Fact) -> bool:
        """Whether it is worth knowing as a factor, and will not itself be encoded again."""
        poly = fact.sign.poly
        return bool(unknowns(poly)) and (fact.sign.relation == "!=" or self.system.frame.nonnegative(poly))

    def divisors(self, atom: Fact) -> dict[Factor, int]:
        try:
            powers = self.encoder.term(atom_of(atom).term).powers
        except ZeroDivisionError:
            return {}
        return {factor: -power for factor, power in powers.items() if power < 0}

    def unsigned(self, atom: Fact) -> Fact | None:
        """That a divisor of an inequality is not zero, where its sign is still open."""
        if atom_of(atom).relation not in (">", ">="):
            return None
        open_ = [
            dict(f) for f, power in self.divisors(atom).items() if power % 2 and not self.encoder.direction(f)
        ]
        facts = (*self.system.signs, *self.encode(atom)) if open_ else ()
        return next((fact for fact in facts if fact.sign.relation == "!=" and fact.sign.poly in open_), None)

    def signed(self, nonzero: Fact, side: Fact) -> Premises:
        """With the sign of a divisor settled, which lowers the degree of its inequalities."""
        atoms = list(self.quotients)
        return self._without(atoms, nonzero).knowing([side]).stating(atoms)

    def named(self) -> Premises:
        """With an unknown for each quotient, where clearing several denominators would raise the degree."""
        several = [
            atom
            for atom, facts in self.quotients.items()
            if len(self.divisors(atom)) > 1 and any(degree(fact.sign.poly) > 2 for fact in facts)
        ]
        return self._without(several).stating(several, naming=True)

    def all_named(self) -> Premises:
        """With an unknown for every quotient, which makes a comparison of conditional means linear."""
        return self._without(atoms := list(self.quotients)).stating(atoms, naming=True)

    def _without(self, atoms: Sequence[Fact], *more: Fact) -> Premises:
        # What the encoder knows stays, since it would not state that again.
        facts = {*more, *(fact for atom in atoms for fact in self.quotients[atom] if fact not in self.known)}
        signs = tuple(fact for fact in self.system.signs if fact not in facts)
        quotients = {atom: signs for atom, signs in self.quotients.items() if atom not in atoms}
        return replace(self, system=replace(self.system, signs=signs), quotients=quotients)


def unfold(prover: Prover, facts: Iterable[Fact]) -> tuple[list[Fact], list[Fact]]:
    """The atoms and the disjunctions whose conjunction the facts are."""
    atoms, disjunctions = [], []
    stack = list(facts)[::-1]
    while stack:
        budget.tick(50)
        fact = stack.pop()
        if isinstance(fact.says, Every):
            stack += (prover.part(fact, n) for n in reversed(range(len(fact.says.parts))))
        elif isinstance(fact.says, Atom):
            atoms.append(fact)
        else:
            disjunctions.append(fact)
    return atoms, disjunctions


def assumed(prover: Prover) -> Iterator[list[Fact]]:
    """What the theory says, but for positivity. Tables go first, in causal order, to simplify the next."""
    frame, indices = prover.frame, range(len(prover.frame.theory.assumptions))
    rank = {} if frame.diagram is None else frame.diagram.rank

    def depth(index: int) -> int:
        return max((rank.get(v, 0) for sample in prover.samples(index) for v in sample.outcomes), default=0)

    for index in sorted(filter(prover.samples, indices), key=depth):
        # A wrong order shows soonest where most is set, so such samples come first.
        strata = sorted(enumerate(prover.samples(index)), key=lambda entry: -len(entry[1].do))
        for _, alike in itertools.groupby(strata, key=lambda entry: len(entry[1].do)):
            rows = [(stratum, row) for stratum, sample in alike for row in _rows(frame, sample)]
            yield [
                _cited(prover, prover.row(index, stratum, row), first=len(row) == 1) for stratum, row in rows
            ]
    yield [prover.ranges(), *map(prover.assumption, indices)]


def _cited(prover: Prover, row: Fact, *, first: bool) -> Fact:
    """That a later row's condition has positive probability follows from the rows before it."""
    return row if first or not isinstance(row.says, Every) else prover.part(row, 0)


def positivity(prover: Prover) -> list[Fact]:
    frame = prover.frame
    if not frame.theory.says(Positive):
        return []
    diagram, groups = frame.diagram, [frame.keep]
    if diagram is not None:
        # P(v) is a product of one factor for each district, which only the district and its parents move.
        groups = [(*group, *(p for v in group for p in diagram.parents[v])) for group in diagram.districts()]
    rows: dict[Setting, None] = {}
    for group in groups:
        options = [[(v, n) for n in range(size if v in group else 1)] for v, size in frame.sizes.items()]
        budget.fit(len(rows) + math.prod(map(len, options)), MOST_POSITIVE, "positive probabilities")
        rows.update(dict.fromkeys(itertools.product(*options)))
    return unfold(prover, map(prover.positive, rows))[0]


def _values(state: Premises, facts: Iterable[Fact]) -> dict[int, Fact]:
    """The equations that fix one more probability."""
    found = {}
    for fact in facts:
        if fact.sign.relation == "=" and degree(poly := fact.sign.poly) == 1 and len(poly.keys() - {()}) == 1:
            (unknown,) = unknowns(poly)
            if unknown not in state.encoder.values and state.system.frame.table(unknown):
                found[unknown] = fact
    return found


def _rows(frame: Frame, sample: Sample) -> Iterator[Setting]:
    """A sample as conditionals in causal order. By Tian's factorisation each speaks of one district alone."""
    domains = frame.theory.domains
    order = sample.outcomes if frame.diagram is None else frame.diagram.sort(sample.outcomes)
    margins = [sample.margin(order[:n]) for n in reversed(range(len(order) + 1))][::-1]
    for n, variable in enumerate(order):
        read = _blanket(frame, sample, order[: n + 1])
        seen = set()
        for values, mass in margins[n].items():
            budget.tick()
            for position, value in enumerate(domains[variable]):
                joint = margins[n + 1].get((*values, value), 0)
                share = quotient(joint, mass) if sample.rational else values
                # Rows that the diagram makes equal are cited once, unless the data tell them apart.
                if (entry := (position, share, *(values[i] for i in read))) not in seen:
                    seen.add(entry)
                    before = ((v, domains[v].index(each)) for v, each in zip(order, values, strict=False))
                    yield (*before, (variable, position))


def _blanket(frame: Frame, sample: Sample, prefix: tuple[str, ...]) -> list[int]:
    """The places of the earlier variables on which the conditional of the last one can depend."""
    if frame.diagram is None or len(prefix) < 3:
        return list(range(len(prefix) - 1))
    diagram = frame.diagram.mutilated(dict(sample.do))
    seen = {*prefix, *dict(sample.given)}
    ancestors = set(diagram.ancestors(seen)) - set(dict(sample.do))
    if ancestors - seen or prefix[-1] in diagram.ancestors(dict(sample.given)):
        return list(range(len(prefix) - 1))
    near = blanket(diagram, prefix[-1], seen)
    return [i for i, variable in enumerate(prefix[:-1]) if variable in near]
