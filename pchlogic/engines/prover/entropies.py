"""Implications among independences, by a linear program over entropies (Yeung 1997).

For n outcomes it has 2^n unknowns and about n^2 2^(n-3) of Shannon's elemental inequalities. It finds every
implication that those give, from the independences that are stated and those that the diagram shows.
"""

from __future__ import annotations

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from pchlogic.engines.system import parts_of
from pchlogic.engines.tasks import NotApplicable
from pchlogic.kernel import budget, core
from pchlogic.kernel.entropy import Shannon, information, written_out
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.rules import Fact, Prover
from pchlogic.kernel.schemas import Form, Triple, independence, outcome
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.kernel.sums import Sums
from pchlogic.kernel.theory import Holds, Theory
from pchlogic.models.elaboration import remembered

MOST_OUTCOMES = 8  # that the independences tell apart
MOST_FROM_THE_DIAGRAM = 6  # outcomes among which each independence is tried
MOST_CASES = 200
MANY_DENIALS = 4


def implication(theory: Theory, stated: Sequence[Triple], conclusion: Triple) -> Shannon | None:
    """The premises are among those stated, or hold by the diagram."""
    # The program grows fast, so the nearest premises are tried alone first.
    selections = dict.fromkeys(_relevant(stated, conclusion, most) for most in (4, 6, MOST_OUTCOMES))
    return next(filter(None, (_among(theory, each, conclusion) for each in selections)), None)


def worth_trying(denied: Collection[Triple], holding: Collection[Triple], *, splitting: bool) -> list[Triple]:
    """Of many denials, as faithfulness has, few matter: so they wait while the goal has cases to split."""
    evident = [triple for triple in denied if any(_weakens(triple, known) for known in holding)]
    return evident or ([] if splitting and len(denied) > MANY_DENIALS else list(denied))


def _weakens(triple: Triple, known: Triple) -> bool:
    """Whether it follows from the known one by symmetry, decomposition and weak union."""
    (a, b, c), (x, y, z) = (map(set, each) for each in (triple, known))
    return ((a <= x and b <= y) or (a <= y and b <= x)) and z <= c <= x | y | z


def _among(theory: Theory, stated: Sequence[Triple], conclusion: Triple) -> Shannon | None:
    blocks = _blocks([conclusion, *stated])
    elemental = list(_elemental(blocks))
    found = _combination(stated, conclusion, elemental) if stated else None
    if found is None and theory.diagram and theory.diagram.acyclic and len(blocks) <= MOST_FROM_THE_DIAGRAM:
        shown = remembered(lambda: _shown_by(theory), theory, _shown_by)
        # The second kind says that two outcomes are one, since the diagram makes a setting idle.
        twins = ((a, a, b) for a, b in itertools.permutations(blocks, 2) if a[0].parts[0] == b[0].parts[0])
        tried = (*(triple for triple in elemental if triple[0] != triple[1]), *twins)
        if given := list(filter(shown, tried)):
            found = _combination([*stated, *given], conclusion, elemental)
    return found


def _shown_by(theory: Theory) -> Callable[[Triple], bool]:
    sums = Sums(theory, {})
    return functools.cache(lambda triple: sums.identical(independence(triple)))


def _blocks(triples: Sequence[Triple]) -> list[tuple[Form, ...]]:
    """The groups of outcomes that always stand together, each of which counts as one."""
    groups = [group for triple in triples for group in triple]
    places: dict[tuple[bool, ...], list[Form]] = {}
    for each in dict.fromkeys(itertools.chain(*groups)):
        places.setdefault(tuple(each in group for group in groups), []).append(each)
    return list(map(tuple, places.values()))


def _relevant(stated: Sequence[Triple], conclusion: Triple, most: int) -> tuple[Triple, ...]:
    """As many premises as make for so many outcomes at most, the nearest first."""
    taken, left = [conclusion], list(dict.fromkeys(stated))
    while left:
        budget.tick(10 * len(left))
        seen = {each for triple in taken for group in triple for each in group}
        left.remove(nearest := min(left, key=lambda t: len(set(itertools.chain(*t)) ^ seen)))
        if len(_blocks([*taken, nearest])) <= most:
            taken.append(nearest)
    return tuple(taken[1:])


def _elemental(blocks: Sequence[tuple[Form, ...]]) -> Iterator[Triple]:
    """I(A; B | C) for single A and B, and H(A | the others), which is I(A; A | the others)."""
    for a, b in itertools.combinations_with_replacement(blocks, 2):
        others = [block for block in blocks if block not in (a, b)]
        for size in [len(others)] if a == b else range(len(others) + 1):
            yield from ((a, b, sum(given, ())) for given in itertools.combinations(others, size))


def _combination(
    premises: Sequence[Triple], conclusion: Triple, elemental: Sequence[Triple]
) -> Shannon | None:
    from pchlogic.engines.lp.program import Optimum, Program, Row

    numbers: dict[frozenset[Form], int] = {}

    def linear(triple: Triple, sign: int = 1) -> dict[int, int]:
        found: Counter[int] = Counter()
        for group, weight in information(triple):
            if group:
                found[numbers.setdefault(group, len(numbers))] += sign * weight
        return {unknown: weight for unknown, weight in found.items() if weight}

    # An information that is at most 0 is 0, so every multiplier has a sign.
    rows = [*(Row(linear(t, -1), 0) for t in premises), *(Row(linear(t), 0) for t in elemental)]
    best = Program((), {}, rows).minimise(linear(conclusion, -1))
    if not isinstance(best, Optimum):
        return None
    weighted = list(zip(best.multipliers, [*premises, *elemental], strict=True))
    used, slack = weighted[: len(premises)], weighted[len(premises) :]
    return Shannon(conclusion, tuple(e for e in used if e[0]), tuple(e for e in slack if e[0]))


# At fixed domains


def denies_independence(theory: Theory, goal: core.Formula) -> bool:
    """A quick test, by form, of whether `refutation` has a chance."""

    def equations(formula: core.Formula) -> Iterator[Triple]:
        if isinstance(formula, core.Comparison):
            yield from filter(None, [_triple(formula.left, formula.right)] if formula.relation == "=" else [])
        else:
            for part in core.children(formula):
                yield from equations(part)  # type: ignore[arg-type]

    said = (each.formula for each in theory.assumptions if isinstance(each, Holds))
    found = equations(core.Every((goal, *said)))
    return (first := next(equations(goal), None)) is not None and any(other != first for other in found)


def refutation(theory: Theory, goal: core.Formula) -> Fact:
    """By Shannon's inequalities alone, in each case of the goal. Else it raises `NotApplicable`."""
    prover = Prover(Frame(theory, (), (), None))
    said = (prover.assumption(n) for n, each in enumerate(theory.assumptions) if isinstance(each, Holds))
    return _refuted(prover, [prover.goal(goal), *said], [], itertools.count(), set())


def _refuted(
    prover: Prover,
    new: list[Fact],
    known: list[tuple[Fact, Triple, bool]],
    cases: Iterator[int],
    failed: set[Any],
) -> Fact:
    known, disjunctions = list(known), []
    for fact in new:
        if found := _recognised(fact, prover.frame.theory):
            known.append((fact, *found))
        elif isinstance(fact.says, core.Every):
            new += [prover.part(fact, n) for n in range(len(fact.says.parts))]
        elif isinstance(fact.says, core.Some):
            disjunctions.append(fact)
    holding = {triple: fact for fact, triple, truth in known if truth}
    denied = {triple: fact for fact, triple, truth in known if not truth}
    for triple in worth_trying(denied, holding, splitting=any(fact.given for fact in disjunctions)):
        if (name := (triple, *holding)) not in failed:
            if proof := implication(prover.frame.theory, list(holding), triple):
                premises = [holding[t] for _, t in proof.premises if t in holding]
                return prover.entropy(proof, denied[triple], premises)
            failed.add(name)
    # The goal's own disjunctions come first, and an empty one needs no case.
    split = min(disjunctions, key=lambda fact: (bool(parts_of(fact)), not fact.given), default=None)
    if split is None or next(cases) > MOST_CASES:
        raise NotApplicable
    others = [fact for fact in disjunctions if fact is not split]
    each_case = (prover.case(split, n) for n in range(len(parts_of(split))))
    return prover.cases(
        split, [_refuted(prover, [case, *others], known, cases, failed) for case in each_case]
    )


def _recognised(fact: Fact, theory: Theory) -> tuple[Triple, bool] | None:
    """The independence that it states or denies."""
    match fact.says:
        case (
            core.Every((core.Comparison("=", left, right), *_))
            | core.Some((core.Not(core.Comparison("=", left, right)), *_))
            | Atom(core.Sum((left, core.Product((-1, right)))), "=" | "!=")
        ) if triple := _triple(left, right):
            formula = written_out(triple, theory.domains)
            return next(
                ((triple, truth) for truth in (True, False) if shape(formula, truth) == fact.says), None
            )
    return None


def _triple(left: core.Term, right: core.Term) -> Triple | None:
    """The independence of which P(a, b, c) P(c) = P(a, c) P(b, c) would be one equation."""
    match right:
        case core.Product((core.Mean() as ac, core.Mean() as bc)):
            c = _outcomes(left.parts[1]) if isinstance(left, core.Product) and len(left.parts) == 2 else ()
            first, second = _outcomes(ac), _outcomes(bc)
            if first and second and c is not None:
                return first[: len(first) - len(c)], second[: len(second) - len(c)], c
    return None


def _outcomes(term: core.Term) -> tuple[Form, ...] | None:
    """Those that a probability tests, if they are set to values alone."""
    if not (isinstance(term, core.Mean) and isinstance(event := term.quantity, core.Operation)):
        return None
    found = []
    for test in event.operands if event.operator == "and" else [event]:
        match test:
            case core.Operation("=", (core.Outcome(variable, world), _)):
                values = [(v, to) for v, to in world.settings if v != variable and isinstance(to, core.Value)]
                if len(values) == len(world.settings):
                    found.append(outcome(variable, values))
                    continue
        return None
    return tuple(found)
