"""Checks one step of a derivation.

Factors of the two sides are paired by a guess. Each pair that a rule relates is rewritten to a common form,
and the step is accepted if the sides then have one normal form. Every rewriting is an equality in all
positive models of the diagram in which its terms are defined, so a bad guess can only lose a step, never
admit one. A few pairings are tried, each at the cost of two normal forms.
"""

import itertools
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from pchlogic.graphs.calculus.normal_form import Normaliser
from pchlogic.graphs.calculus.probabilities import (
    Probability,
    bound_in,
    distinct_in,
    equation,
    is_value,
    joint_values,
    probs_in,
    symbols_in,
    unnested,
    with_probs,
    without_means,
)
from pchlogic.graphs.calculus.rewritings import Rewriter, Rewriting
from pchlogic.graphs.calculus.rules import Use
from pchlogic.graphs.calculus.worlds import Worlds
from pchlogic.graphs.distribution import fresh_symbol
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.any_values import AnyValues
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.outcomes import map_outcomes, outcomes_in, under
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Domains,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    difference,
    product,
    rebuild,
)

# Guesses at which factor became which. Only factors about the same variables compete, so people need few.
_PAIRINGS = 24

_Pairing: TypeAlias = tuple[tuple[int, int], ...]
_Key: TypeAlias = Callable[[Probability], Hashable]


@dataclass(frozen=True)
class Ruling:
    """`forbidden`: the step is one of a rule that does not apply. `unclear`: neither that nor licensed."""

    status: str  # `licensed`, `forbidden` or `unclear`
    uses: tuple[Use, ...] = ()  # those that license it, or those that fail
    law: str | None = None  # what it takes beside the rules


@dataclass(frozen=True)
class Calculus:
    diagram: Diagram
    domains: Domains
    single_world: bool = False
    binary: frozenset[str] = frozenset()  # the variables that are known to have just two values

    def judge(self, before: Term, after: Term) -> Ruling:
        taken = symbols_in(before, after)
        before, after = (without_means(term, self.domains, taken) for term in (before, after))
        rulings = []
        for guessed, sides in self._readings(before, after):
            bound = bound_in(*sides)
            rewriter = Rewriter(self.diagram, self.domains, self.single_world, sides, bound)
            ruling = _judge(rewriter, *sides)
            # Bound symbols were taken as renamed. Now they are taken as they stand, to tell x from x'.
            if ruling.status != "licensed" and bound:
                exact = _judge(replace(rewriter, blurred=frozenset()), *sides)
                ruling = exact if exact.status == "licensed" else ruling
            if ruling.status == "licensed":
                return replace(ruling, law=ruling.law or "probability algebra") if guessed else ruling
            rulings.append(replace(ruling, status="unclear") if guessed else ruling)
        return next((ruling for ruling in rulings if ruling.uses), rulings[0])

    def complements(self, prob: Prob, distinct: Collection[Symbol]) -> Iterator[tuple[Prob, Prob]]:
        """P(y_x, x') is P(y_x) less P(y_x, x), if x and x' are the two values of X."""
        factor = Probability.of(prob)
        for claim in factor.claims:
            if (fact := equation(claim)) is None or (variable := fact[0].variable) not in self.binary:
                continue
            rest = tuple(other for other in factor.claims if other != claim)
            settings = {dict(outcome.settings).get(variable) for outcome in outcomes_in(*rest)}
            if len(values := list(filter(None, settings))) == 1 and is_value(values[0]):
                symbols = (*free_symbols(fact[1]), *free_symbols(values[0]))
                if any(isinstance(self.domains[symbol.variable], AnyValues) for symbol in symbols):
                    continue
                pairs = joint_values([fact[1], values[0]], self.domains, distinct)
                if all(pair == set(self.domains[variable]) for pair in pairs):
                    opposite = Compare("=", fact[0], values[0])
                    yield replace(factor, claims=rest).prob, replace(factor, claims=(*rest, opposite)).prob

    def without_irrelevant(self, term: Term) -> Term:
        """Without the settings that cannot reach their variables."""
        if isinstance(term, Prob | Mean):
            name = Worlds(self.diagram).name
            return rebuild(replace(term, do=()), lambda part: map_outcomes(under(part, term.do), name))
        return rebuild(term, self.without_irrelevant)

    def _readings(self, before: Term, after: Term) -> Iterator[tuple[bool, tuple[Term, Term]]]:
        """The step as it is, and then after a guess at the algebra in it, which can forbid nothing."""
        yield False, (before, after)
        if opened := self._opened(before, after):
            yield True, opened
        if (sides := self._complemented(before, after)) != (before, after):
            yield True, sides
        taken = symbols_in(before, after)
        first, second = (
            with_probs(term, (unnested(prob, self.domains, taken, self.binary) for prob in probs_in(term)))
            for term in (before, after)
        )
        if (first, second) != (before, after):
            yield True, (first, second)
            if opened := self._opened(first, second):
                yield True, opened

    def _complemented(self, before: Term, after: Term) -> tuple[Term, Term]:
        """With each probability whose complement stands in the step written by means of that."""
        distinct = distinct_in(before, after)
        present = {Probability.of(prob).events for side in (before, after) for prob in probs_in(side)}

        def written(prob: Prob) -> Term:
            found = (p for p in self.complements(prob, distinct) if Probability.of(p[1]).events in present)
            return difference(*pair) if (pair := next(found, None)) else prob

        first, second = (with_probs(side, map(written, probs_in(side))) for side in (before, after))
        return first, second

    def _opened(self, before: Term, after: Term) -> tuple[Term, Term] | None:
        """Where one factor stands for several of the other side, write out its sum and chain rule."""
        left, right = ([Probability.of(prob) for prob in probs_in(side)] for side in (before, after))
        rewriter = Rewriter(self.diagram, self.domains, self.single_world, (), bound_in(before, after))
        for own, other, term in [(left, right, before), (right, left, after)]:
            changed = _unmatched(own, other, rewriter.outline)
            parts = [other[index] for index in _unmatched(other, own, rewriter.outline)]
            if len(changed) == 1 and len(parts) > 1:
                pieces: list[Term] = list(probs_in(term))
                pieces[changed[0]] = self._chained(own[changed[0]], parts, symbols_in(term))
                opened = with_probs(term, iter(pieces))
                return (opened, after) if term is before else (before, opened)
        return None

    def _chained(self, whole: Probability, parts: Sequence[Probability], taken: frozenset[Symbol]) -> Term:
        """An equal of `whole`, with a factor for each of the parts in causal order."""
        world = max((outcome.settings for outcome in outcomes_in(*whole.claims)), key=len, default=())
        claims, given, factors = list(whole.claims), whole.given, []
        symbols: list[Symbol] = []
        for subject in sorted(
            map(_subject, parts), key=lambda nodes: sorted(self.diagram.rank[v] for v in nodes)
        ):
            events = [claim for claim in claims if _subject(Probability((claim,))) <= subject]
            for variable in self.diagram.sort(subject - _subject(Probability((*claims, *given)))):
                symbols.append(fresh_symbol(variable, self.domains, taken))
                events.append(Compare("=", Outcome(variable, world), symbols[-1]))
            claims = [claim for claim in claims if claim not in events]
            factors += [Probability(tuple(events), given).prob] if events else []
            given += tuple(events)
        factors += [Probability(tuple(claims), given).prob] if claims else []
        return Bind("sum", tuple(symbols), product(factors))


def _judge(rewriter: Rewriter, before: Term, after: Term) -> Ruling:
    probs = probs_in(before), probs_in(after)
    left, right = ([Probability.of(prob) for prob in side] for side in probs)
    rewritings: dict[tuple[int, int], Rewriting | None] = {}

    def sides(chosen: Mapping[tuple[int, int], Rewriting]) -> tuple[Term, Term]:
        first, second = list(probs[0]), list(probs[1])
        for (i, j), rewriting in chosen.items():
            first[i], second[j] = rewriting.forms
        return with_probs(before, iter(first)), with_probs(after, iter(second))

    def licensed(normal: Normaliser, chosen: Mapping[tuple[int, int], Rewriting]) -> Ruling:
        uses = dict.fromkeys(step for rewriting in chosen.values() for step in rewriting.uses)
        laws = {law for rewriting in chosen.values() for law in rewriting.laws}
        if normal is not plain:
            laws.update(rewriter.laws(lambda normal: _balanced(normal, *sides(chosen))))
        law = " and ".join(sorted(laws, reverse=True))
        return Ruling("licensed", tuple(uses), law or (None if uses else "probability algebra"))

    ruling, plain = Ruling("unclear"), Normaliser(lambda events: events)
    for normal in (plain, rewriter.normaliser):
        if _balanced(normal, before, after):
            return licensed(normal, {})
        for pairing in itertools.islice(_pairings(left, right, rewriter.outline), _PAIRINGS):
            for i, j in pairing:
                if (i, j) not in rewritings:
                    rewritings[i, j] = rewriter.rewriting(left[i], right[j])
            meant = {pair: rewriting for pair in pairing if (rewriting := rewritings[pair])}
            sound = {pair: rewriting for pair, rewriting in meant.items() if rewriting.licensed}
            if sound and _balanced(normal, *sides(sound)):
                return licensed(normal, sound)
            if not ruling.uses and len(sound) < len(meant) and _balanced(normal, *sides(meant)):
                faulty = [rewriting for rewriting in meant.values() if not rewriting.licensed]
                status = "forbidden" if all(rewriting.single for rewriting in faulty) else "unclear"
                failed = (step for rewriting in faulty for step in rewriting.uses if step.obstacle)
                ruling = Ruling(status, tuple(dict.fromkeys(failed)))
    return ruling


def _balanced(normal: Normaliser, first: Term, second: Term) -> bool:
    return normal(first) == normal(second)


def _pairings(left: Sequence[Probability], right: Sequence[Probability], outline: _Key) -> Iterator[_Pairing]:
    """First by position, then each way to pair the factors that only one side has."""
    if list(map(_subject, left)) == list(map(_subject, right)):
        yield tuple((i, i) for i in range(len(left)) if outline(left[i]) != outline(right[i]))
    groups: dict[Hashable, tuple[list[int], list[int]]] = {}
    for side, (own, other) in enumerate([(left, right), (right, left)]):
        for index in _unmatched(own, other, outline):
            groups.setdefault(_subject(own[index]), ([], []))[side].append(index)
    options = [list(itertools.islice(_matchings(*group), _PAIRINGS)) for group in groups.values()]
    for choice in itertools.product(*options):
        yield tuple(itertools.chain(*choice))


def _subject(factor: Probability) -> frozenset[str]:
    return frozenset(outcome.variable for outcome in outcomes_in(*factor.claims))


def _unmatched(own: Sequence[Probability], other: Sequence[Probability], outline: _Key) -> list[int]:
    """The places of the factors that have no like on the other side, where an exact like is taken first."""
    places, rest = list(range(len(own))), list(other)
    keys: list[_Key] = [lambda factor: factor.events, outline]
    for key in keys:
        likes: dict[Hashable, list[Probability]] = {}
        for factor in rest:
            likes.setdefault(key(factor), []).append(factor)
        places = [i for i in places if not ((found := likes.get(key(own[i]))) and found.pop())]
        rest = [factor for group in likes.values() for factor in group]
    return places


def _matchings(left: Sequence[int], right: Sequence[int]) -> Iterator[_Pairing]:
    if len(left) <= len(right):
        return (tuple(zip(left, picks, strict=True)) for picks in itertools.permutations(right, len(left)))
    return (tuple(zip(picks, right, strict=True)) for picks in itertools.permutations(left, len(right)))
