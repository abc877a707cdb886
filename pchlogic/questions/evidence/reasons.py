"""Linear refutations in words: a chain of inequalities, or the testable constraint that data break."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from pchlogic.engines.prover.search import Decision
from pchlogic.engines.system import degree
from pchlogic.kernel import budget
from pchlogic.kernel.core import denominators
from pchlogic.kernel.encoding import Encoder, Sign
from pchlogic.kernel.entropy import Shannon
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.polynomials import Poly, Rational, add, constant, integral, scale, unknowns
from pchlogic.kernel.rules import Fact, Goal, Prover
from pchlogic.kernel.schemas import Triple
from pchlogic.kernel.shapes import Atom
from pchlogic.models.quotation import quoted
from pchlogic.models.schematic import unschematic
from pchlogic.questions.answers import Line
from pchlogic.questions.evidence.equations import sides_of
from pchlogic.questions.evidence.phrasing import (
    LONGEST,
    legible,
    poly_term,
    sign_formula,
    units_of,
)
from pchlogic.questions.evidence.recording import steps
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    Compare,
    Const,
    Term,
    number,
    probability,
    product,
)

MOST_ROWS = 80  # from which a least contradictory set is sought

_ORIGINS = {"row": "the data give", "impossible": "no unit has this, so"}
_VIOLATION_STEPS = 5_000_000  # for finding the constraint that data break


def added_up(end: Fact, *, last: bool = False) -> tuple[Line, ...]:
    """A contradiction that is a short sum of linear inequalities; else no lines.

    The `last` of several is shown only if it argues about units, and does more than join the others.
    """
    frame = end.frame
    parts = [(w, f) for w, f in _summands(end.arguments[0], 1) if f.sign.poly or f.sign.relation == ">"]
    if len(parts) > LONGEST or not all(
        degree(f.sign.poly) < 2 and legible(frame, f.sign.poly) for _, f in parts
    ):
        return ()
    others = [fact for _, fact in parts if fact.rule != "mean"]
    if last and not 1 < len(others) < len(parts):
        return ()
    if len(others) == 1 and (line := _unit_by_unit(others[0])):
        return (line,)
    if len(parts) < 2:
        return ()
    lines: list[Line] = []
    unit = 1 / Fraction(integral(scale(parts[-1][1].sign.poly, parts[-1][0]))[0] or 1)
    for n, (weight, fact) in enumerate(parts, 1):
        poly = scale(fact.sign.poly, weight * abs(unit))
        said = sign_formula(frame, Sign(poly, fact.sign.relation))
        if said.relation == "=" and isinstance(said.left, Const):
            said = Compare("=", said.right, said.left)
        if fact.rule != "mean":
            lines.append((f"({n}) {_grounds(fact)} ", said))
        elif len(poly) < 2 or (gap := _gap(frame, poly)) is None:
            lines.append((f"({n}) unit by unit, ", said))
        else:
            lines.append((f"({n}) unit by unit, ", said, ", for the sides differ by ", gap))
    return (*lines, ("Added up, these contradict each other.",))


def _unit_by_unit(fact: Fact) -> Line:
    """A strict inequality that no unit helps to meet, as the user wrote it if it divides by nothing."""
    frame, poly, said, source = fact.frame, fact.sign.poly, None, fact
    if fact.sign.relation != ">" or not fact.given:
        return ()
    while source.rule in ("part", "encode") and not isinstance(source.says, Atom):
        source = source.arguments[0]
    if isinstance(atom := source.says, Atom) and atom.relation == ">" and not denominators(atom.term):
        above, below = Encoder(frame).term(atom.term).sides()
        poly, said = scale(above, 1 / Fraction(below[()])), Compare(">", *map(quoted, sides_of(atom.term)))
    elif isinstance(atom, Atom) and atom.relation == ">" and not unknowns(poly):
        return (Compare(">", *map(quoted, sides_of(atom.term))), " cannot hold")
    if not (said or unknowns(poly)) or (gap := _gap(frame, scale(poly, -1))) is None:
        return ()
    said = said or sign_formula(frame, fact.sign)
    if gap == Const(0):
        return (said, " cannot hold")
    return (said, " fails unit by unit, for the right side exceeds the left by ", gap)


def _gap(frame: Frame, poly: Poly) -> Term | None:
    """A linear form that no unit makes negative, as a short sum of probabilities with positive weights."""
    short = units_of(frame, poly)
    fit = short is not None and len(short) <= 4 and frame.nonnegative(short)
    return poly_term(frame, short) if fit and short is not None else None


def by_entropies(proofs: Sequence[Shannon]) -> list[Line]:
    """The first of them, as an inequality among conditional mutual informations."""

    def information(weight: Rational, triple: Triple) -> str:
        a, b, c = (", ".join(text(names[each]) for each in group) for group in triple)
        return f"{weight} " * (weight != 1) + f"I({a}; {b}{f' | {c}' * bool(c)})"

    if not proofs:
        return []
    triples = (proofs[0].conclusion, *(triple for _, triple in proofs[0].premises))
    outcomes = [each for triple in triples for group in triple for each in group]
    names = dict(zip(outcomes, unschematic(*outcomes), strict=True))
    most = " + ".join(information(*each) for each in proofs[0].premises)
    said = f"{information(1, proofs[0].conclusion)} <= {most}{' = ' * bool(most)}0"
    return [(f"{'In the first case, by' if len(proofs) > 1 else 'By'} Shannon's inequalities, {said}.",)]


def _grounds(fact: Fact) -> str:
    """All that a step rests on, be it only through a value that was put into it."""
    if not fact.given:
        return _ORIGINS.get(_origin(fact).rule, "the assumptions give")
    if not all(isinstance(supposed, Goal) for supposed in fact.given):
        return "this case supposes"
    return "the question supposes" if _origin(fact).rule == "goal" else "the question and the theory give"


def violation(refutation: Decision) -> list[Line]:
    """The constraint on the data that a proof of inconsistency turns on, and by how much it fails."""
    if isinstance(refutation, Fact) and refutation.rule == "absurd":
        with suppress(budget.GaveUp), budget.within(steps=_VIOLATION_STEPS):
            return _broken_equation(refutation) or _broken_inequality(refutation)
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
    if not gap or not unknowns(data) or not legible(frame, data) or any(s.rule == "row" for s in rest):
        return []
    # The data make their rows 0, while the rest of the proof, without them, keeps those at -gap or below.
    content = integral({monomial: c for monomial, c in data.items() if monomial})[0]
    room = scale(add([data, constant(gap)]), -1 / Fraction(content))
    excess = number(gap / content)
    return [
        ("Every model has ", sign_formula(frame, Sign(room, ">="), observed=True)),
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
