"""Linear refutations in words: a chain of inequalities, or the testable constraint that data break."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction

from pchlogic import budget
from pchlogic.documents.writer import statement_text
from pchlogic.engines.prover.search import Decision
from pchlogic.engines.system import degree
from pchlogic.graphs.separation import separated
from pchlogic.kernel.certificate import steps
from pchlogic.kernel.core import Parameter
from pchlogic.kernel.encoding import Sign
from pchlogic.kernel.entropy import Shannon
from pchlogic.kernel.frame import Cell, Frame, Table, successors
from pchlogic.kernel.polynomials import Poly, Rational, add, constant, integral, scale, unknowns
from pchlogic.kernel.rules import Fact, Fork, Goal, Prover, Refutation
from pchlogic.kernel.schemas import Triple
from pchlogic.models.schematic import unschematic
from pchlogic.models.theory import Order
from pchlogic.questions.answers import Line
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Formula,
    Outcome,
    Param,
    Prob,
    Relation,
    Term,
    conjunction,
    event,
    number,
    probability,
    product,
    settings,
    total,
)

LONGEST = 24  # probabilities in one line, and lines in one chain, that a reader will still follow
MOST_ROWS = 80  # from which a least contradictory set is sought

_RELATIONS: Mapping[str, Relation] = {"=": "=", "!=": "!=", ">": ">", ">=": ">="}
_ORIGINS = {"row": "the data give", "impossible": "no unit has this, so"}
_VIOLATION_STEPS = 5_000_000  # for finding the constraint that data break


def leaves(refutation: Refutation) -> Iterator[Fact]:
    if isinstance(refutation, Fork):
        yield from leaves(refutation.before)
        yield from leaves(refutation.after)
    else:
        yield refutation


def chain(refutation: Decision, *, identities: bool = True) -> list[Line]:
    """How the first case of a proof goes, if it is an identity or a sum of linear inequalities."""
    if not isinstance(refutation, Fork | Fact):
        return []
    ends = [fact for leaf in leaves(refutation) for fact in steps(leaf) if fact.rule == "absurd"]
    if not ends:
        proofs = [f.arguments[0] for leaf in leaves(refutation) for f in steps(leaf) if f.rule == "entropy"]
        return by_entropies(proofs)
    if all(end.arguments[0].rule == "part" and end.arguments[0].sign.relation == "!=" for end in ends):
        return [
            ("Written in the probabilities of responses, the two sides are the same polynomial.",)
        ] * identities
    frame = ends[0].frame
    parts = _summands(ends[0].arguments[0], 1)
    legible = (degree(f.sign.poly) < 2 and _legible(frame, f.sign.poly) for _, f in parts)
    if not 1 < len(parts) <= LONGEST or not all(legible):
        return []
    count = f"There are {len(ends)} cases to rule out. In the first" if len(ends) > 1 else ""
    heading = ", with ".join(filter(None, [count, orders := _orders(frame)]))
    lines: list[Line] = [(f"{heading}:" if count else f"With {orders}:",)] if heading else []
    unit = 1 / Fraction(integral(scale(parts[-1][1].sign.poly, parts[-1][0]))[0])
    for n, (weight, fact) in enumerate(parts, 1):
        poly = scale(fact.sign.poly, weight * unit)
        said = _formula(Sign(poly, fact.sign.relation), lambda x: _unknown(frame, x))
        if fact.rule != "mean":
            lines.append((f"({n}) {_grounds(fact)} ", said))
        elif (gap := _cases(frame, poly)) is None:
            lines.append((f"({n}) unit by unit, ", said))
        else:
            lines.append((f"({n}) unit by unit, ", said, ", for the sides differ by ", gap))
    return [*lines, ("Added up, these contradict each other.",)]


def by_entropies(proofs: Sequence[Shannon]) -> list[Line]:
    """The first of them, as an inequality among conditional mutual informations."""

    def information(weight: Rational, triple: Triple) -> str:
        a, b, c = (", ".join(text(unschematic(each)) for each in group) for group in triple)
        return f"{weight} " * (weight != 1) + f"I({a}; {b}{f' | {c}' * bool(c)})"

    if not proofs:
        return []
    most = " + ".join(information(*each) for each in proofs[0].premises)
    said = f"{information(1, proofs[0].conclusion)} <= {most}{' = ' * bool(most)}0"
    return [(f"{'In the first case, by' if len(proofs) > 1 else 'By'} Shannon's inequalities, {said}.",)]


def _orders(frame: Frame) -> str:
    """What the case supposes of the causal order, beyond what the theory says."""
    later, stated = frame.later, successors(frame.theory, ())
    pairs = ((a, b) for a in later for b in later if b in later[a] - stated[a])
    links = (Order((a, b)) for a, b in pairs if not any(b in later[between] for between in later[a]))
    return " and ".join(f"`{statement_text(link)}`" for link in links)


def _grounds(fact: Fact) -> str:
    """All that a step rests on, be it only through a value that was put into it."""
    if not fact.given:
        return _ORIGINS.get(_origin(fact).rule, "the assumptions give")
    if not all(isinstance(supposed, Goal) for supposed in fact.given):
        return "this case supposes"
    return "the question supposes" if _origin(fact).rule == "goal" else "the question and the theory give"


def violation(refutation: Decision) -> list[Line]:
    """The constraint on the data that a proof of inconsistency turns on, and by how much it fails."""
    if not isinstance(refutation, Fact) or refutation.rule != "absurd":
        return chain(refutation, identities=False)
    with suppress(budget.GaveUp), budget.within(steps=_VIOLATION_STEPS):
        broken = _broken_equation(refutation) or _broken_inequality(refutation)
        return broken or chain(refutation, identities=False)
    return []


def _broken_equation(end: Fact) -> list[Line]:
    """Two products of conditionals in the data that are the probability of one table."""
    frame, prover = end.frame, Prover(end.frame)
    rows = [
        (fact.says[0].poly, _origin(fact).arguments)
        for fact in steps(end)
        if isinstance(fact.says, tuple) and _origin(fact).rule == "row" and fact.says[0].relation == "="
    ]
    known: dict[int, tuple[list[Term], Fraction]] = {}

    def size(x: int) -> int:
        return len(frame.table(x) or ())

    for poly, (index, stratum, row) in sorted(rows, key=lambda entry: len(entry[1][2])):
        *earlier, x = sorted(unknowns(poly), key=size) or [-1]
        if degree(poly) != 1 or len(poly) > 2 or not all(y in known and size(y) < size(x) for y in earlier):
            continue
        sample = prover.samples(index)[stratum]
        *before, last = ((v, frame.theory.domains[v][value]) for v, value in row)
        given = (*sample.given, *before)
        terms: list[Term] = [probability([last], given, sample.do)]
        value = Fraction(-poly.get((), 0), poly[x,])
        for y in earlier:
            terms, value = [*known[y][0], *terms], -known[y][1] * poly[y,] / poly[x,]
        others, other = known.setdefault(x, (terms, value))
        if other != value:
            gap = number(abs(other - value))
            return [
                ("Every model has ", Compare("=", product(others), product(terms))),
                ("The data give ", number(other), " and ", number(value), ": it fails by ", gap, _about(gap)),
            ]
    return []


def _broken_inequality(end: Fact) -> list[Line]:
    from pchlogic.engines.linear.duality import Linear, is_linear

    frame, prover = end.frame, Prover(end.frame)
    facts = [fact for _, fact in _summands(end.arguments[0], 1) if fact.rule != "mean"]
    if not all(map(is_linear, facts)):
        return []
    for fact in facts[::-1] if len(facts) <= MOST_ROWS else ():
        fewer = [other for other in facts if other is not fact]
        if isinstance(Linear(prover, fewer).solve(), Fact):
            facts = fewer
    proof = Linear(prover, facts).solve()
    assert isinstance(proof, Fact)
    parts = _summands(proof.arguments[0], 1)
    data = add(scale(f.sign.poly, w) for w, f in parts if f.rule != "mean" and _origin(f).rule == "row")
    gap = -Fraction(proof.arguments[0].sign.poly.get((), 0))
    rest = (step for _, fact in parts if _origin(fact).rule != "row" for step in steps(fact))
    if not gap or not unknowns(data) or not _legible(frame, data) or any(s.rule == "row" for s in rest):
        return []
    # The data make their rows 0, while the rest of the proof, without them, keeps those at -gap or below.
    content = integral({monomial: c for monomial, c in data.items() if monomial})[0]
    room = scale(add([data, constant(gap)]), -1 / Fraction(content))
    excess = number(gap / content)
    return [
        ("Every model has ", _formula(Sign(room, ">="), lambda x: _unknown(frame, x, observed=True))),
        ("On the data it fails by ", excess, _about(excess)),
    ]


def _about(value: Const) -> str:
    return f" (about {float(value.value):.3g})" if isinstance(value.value, Fraction) else ""


def _summands(fact: Fact, weight: Rational) -> list[tuple[Rational, Fact]]:
    """The facts, with their weights, of which a fact is a plain sum."""
    terms, restated = fact.arguments if fact.rule == "combine" else ((), True)
    if restated or not all(degree(multiplier) == 0 and len(facts) == 1 for multiplier, facts in terms):
        return [(weight, fact)]
    return [part for multiplier, (inner,) in terms for part in _summands(inner, weight * multiplier[()])]


def _origin(fact: Fact) -> Fact:
    while fact.rule in ("part", "case", "encode", "rewrite"):
        fact = fact.arguments[0]
    return fact


def _legible(frame: Frame, poly: Poly) -> bool:
    return len(poly) <= LONGEST and all(
        isinstance(frame.meanings[x], tuple | Parameter) for x in unknowns(poly)
    )


def _formula(sign: Sign, name: Callable[[int], Term]) -> Formula:
    def side(direction: int) -> Term:
        terms = sorted((m, c * direction) for m, c in sign.poly.items() if c * direction > 0)
        return total(product([*([number(c)] if c != 1 else []), *map(name, m)]) for m, c in terms)

    return Compare(_RELATIONS[sign.relation], side(1), side(-1))


def _unknown(frame: Frame, unknown: int, observed: bool = False) -> Term:
    meaning = frame.meanings[unknown]
    if isinstance(meaning, Parameter):
        return Param(meaning.name)
    assert isinstance(meaning, tuple)
    return _probability(frame, meaning, observed)


def _probability(frame: Frame, table: Table, observed: bool = False) -> Term:
    """In one world where the table allows it, and as a conditional if `observed` and the graph agrees."""
    domains = frame.theory.domains
    values = [(variable, value) for (variable, _), value in table]
    world = {*values, *(pair for (_, setting), _ in table for pair in setting)}
    if frame.diagram is None or len(dict(world)) < len(world) or len(dict(values)) < len(values):
        outcomes = (Outcome(v, settings((p, domains[p][x]) for p, x in setting)) for (v, setting), _ in table)
        tests = zip(outcomes, values, strict=True)
        return Prob(conjunction(Compare("=", outcome, Const(domains[v][x])) for outcome, (v, x) in tests))
    seen, forced = ([(v, domains[v][x]) for v, x in part] for part in (values, sorted(world - set(values))))
    causes = tuple(dict(forced))
    if (
        observed
        and forced
        and separated(frame.diagram.mutilated(out_of=causes), tuple(dict(seen)), causes, ())
    ):
        return Prob(event(seen), event(forced))
    return Prob(event(seen), None, settings(forced))


def _cases(frame: Frame, poly: Poly) -> Term | None:
    """A linear form that no unit makes negative, as a short sum of probabilities with positive weights."""

    def split(
        terms: Sequence[tuple[Mapping[Cell, int], Rational]], path: Table
    ) -> Iterator[tuple[Table, Rational]]:
        if not (cells := [cell for rest, _ in terms for cell in rest]):
            yield tuple(sorted(path)), sum(weight for _, weight in terms)
            return
        cell = max(dict.fromkeys(cells), key=cells.count)
        for value in range(frame.sizes[cell[0]]):
            left = [
                ({c: v for c, v in t.items() if c != cell}, w)
                for t, w in terms
                if t.get(cell, value) == value
            ]
            yield from split(left, (*path, (cell, value)))

    found: dict[tuple[int, ...], Rational] = {}
    whole = [(dict(frame.table(m[0]) or ()) if m else {}, c) for m, c in poly.items()]
    for count, (table, weight) in enumerate(split(whole, ())):
        if count > 8 * LONGEST:
            return None
        if weight:
            found[(frame.unknown(table),) if table else ()] = weight
    short = frame.marginalised(found)
    if not short or len(short) > 4 or len(poly) < 2:
        return None
    said = _formula(Sign(short, ">="), lambda x: _unknown(frame, x))
    assert isinstance(said, Compare)
    return said.left
