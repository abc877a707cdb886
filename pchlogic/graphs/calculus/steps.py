"""Checks one step of a derivation.

Factors of the two sides are paired by a guess. Each pair that a rule relates is rewritten to a common form,
and the step is accepted if the sides then have one normal form. Every rewriting is an equality in all
positive models of the diagram, so a bad guess can only lose a step, never admit one. A few
pairings are tried, each at the cost of two normal forms.
"""

import itertools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from pchlogic.graphs.calculus.normal_form import Events, Normaliser
from pchlogic.graphs.calculus.probabilities import (
    Effect,
    Probability,
    equation,
    probs_in,
    unnested,
    with_probs,
    without_means,
)
from pchlogic.graphs.calculus.rules import Use, rewrites, route, use
from pchlogic.graphs.parallel_worlds import obstacle, relevant
from pchlogic.kernel.diagram import Diagram
from pchlogic.syntax.outcomes import map_outcomes, outcomes_in, under
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Const,
    Domains,
    Expr,
    Independent,
    Outcome,
    Prob,
    Symbol,
    Term,
    product,
)

# Guesses at which factor became which. Only factors about the same variables compete, so people need few.
_PAIRINGS = 24

_Pairing: TypeAlias = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Ruling:
    """`forbidden`: the step is one of a rule that does not apply. `unclear`: neither that nor licensed."""

    status: str  # `licensed`, `forbidden` or `unclear`
    uses: tuple[Use, ...] = ()  # those that license it, or those that fail
    law: str | None = None  # what it takes beside the rules


@dataclass(frozen=True)
class _Rewriting:
    """What two paired factors become, and by which rules."""

    forms: tuple[Prob, Prob]
    uses: tuple[Use, ...]
    single: bool = True  # no other order of rules could be meant

    @property
    def licensed(self) -> bool:
        return all(step.obstacle is None for step in self.uses)


@dataclass(frozen=True)
class Calculus:
    diagram: Diagram
    domains: Domains
    single_world: bool = False

    def judge(self, before: Term, after: Term) -> Ruling:
        sides = _flat(before), _flat(after)
        ruling = self._judge(*sides)
        if ruling.status == "licensed" or not (opened := self._opened(*sides)):
            return ruling
        # Which chain rule was meant is a guess, so a failure here forbids nothing.
        second = self._judge(*opened)
        if second.status == "licensed":
            return replace(second, law=second.law or "probability algebra")
        return Ruling("unclear", second.uses) if ruling.status == "unclear" and second.uses else ruling

    def _judge(self, before: Term, after: Term) -> Ruling:
        probs = probs_in(before), probs_in(after)
        left, right = ([Probability.of(prob) for prob in side] for side in probs)
        rewritings: dict[tuple[int, int], _Rewriting | None] = {}

        def balanced(normal: Normaliser, chosen: Mapping[tuple[int, int], _Rewriting]) -> bool:
            first, second = list(probs[0]), list(probs[1])
            for (i, j), rewriting in chosen.items():
                first[i], second[j] = rewriting.forms
            return normal(with_probs(before, iter(first))) == normal(with_probs(after, iter(second)))

        ruling = Ruling("unclear")
        for law, restate in self._laws():
            normal = Normaliser(restate)
            if balanced(normal, {}):
                return Ruling("licensed", law=law or "probability algebra")
            for pairing in itertools.islice(self._pairings(left, right), _PAIRINGS):
                for i, j in pairing:
                    if (i, j) not in rewritings:
                        rewritings[i, j] = self._rewriting(left[i], right[j])
                meant = {pair: rewriting for pair in pairing if (rewriting := rewritings[pair])}
                sound = {pair: rewriting for pair, rewriting in meant.items() if rewriting.licensed}
                if sound and balanced(normal, sound):
                    uses = dict.fromkeys(step for rewriting in sound.values() for step in rewriting.uses)
                    return Ruling("licensed", tuple(uses), law)
                if not ruling.uses and len(sound) < len(meant) and balanced(normal, meant):
                    faulty = [rewriting for rewriting in meant.values() if not rewriting.licensed]
                    status = "forbidden" if all(rewriting.single for rewriting in faulty) else "unclear"
                    ruling = Ruling(status, tuple(dict.fromkeys(step for r in faulty for step in r.uses)))
        return ruling

    def _laws(self) -> list[tuple[str | None, Callable[[Events], Events]]]:
        def minimal(events: Events) -> Events:
            return frozenset(map_outcomes(e, lambda o: under(relevant(self.diagram, o), ())) for e in events)

        def consistent(events: Events) -> Events:
            """Drop each setting that gives a variable the value that it is known to take anyway."""
            facts = minimal(events)

            def freed(outcome: Outcome) -> Outcome:
                world = dict(outcome.settings)
                for variable in self.diagram.sort(world):
                    natural = Outcome(variable, tuple(pair for pair in world.items() if pair[0] != variable))
                    if Compare("=", under(relevant(self.diagram, natural), ()), world[variable]) in facts:
                        del world[variable]
                return Outcome(outcome.variable, tuple(world.items()))

            restated = frozenset(map_outcomes(event, freed) for event in events)
            return events if restated == events else consistent(restated)

        return [
            (None, lambda events: events),
            ("consistency", consistent),
            ("consistency and causal irrelevance", lambda events: consistent(minimal(events))),
        ]

    def _pairings(self, left: Sequence[Probability], right: Sequence[Probability]) -> Iterator[_Pairing]:
        """First by position, then each way to pair the factors that only one side has."""
        if list(map(_subject, left)) == list(map(_subject, right)):
            yield tuple((i, i) for i in range(len(left)) if _outline(left[i]) != _outline(right[i]))
        groups: dict[Hashable, tuple[list[int], list[int]]] = {}
        for side, (own, other) in enumerate([(left, right), (right, left)]):
            for index in _unmatched(own, other):
                groups.setdefault(_subject(own[index]), ([], []))[side].append(index)
        options = [list(itertools.islice(_matchings(*group), _PAIRINGS)) for group in groups.values()]
        for choice in itertools.product(*options):
            yield tuple(itertools.chain(*choice))

    def _rewriting(self, first: Probability, second: Probability) -> _Rewriting | None:
        source, target = Effect.of(self.diagram, first), Effect.of(self.diagram, second)
        if source and target:
            return None if source.shape == target.shape else self._by_rules(source, target)
        if found := self._without_conditions(first, second):
            return _Rewriting((found[0], second.prob), (found[1],))
        if found := self._without_conditions(second, first):
            return _Rewriting((first.prob, found[0]), (found[1],))
        return None

    def _by_rules(self, source: Effect, target: Effect) -> _Rewriting:
        options = rewrites(source.shape, target.shape)
        if (found := route(self.diagram, source.shape, target.shape)) is not None:
            uses = tuple(step for _, step in found)
        else:
            shape = source.shape
            while True:  # as far as the first rewrite that fails
                following = rewrites(shape, target.shape)[0]
                step = use(self.diagram, shape, following)
                if step.obstacle is not None:
                    break
                shape = following
            uses = (step,)
        # The rules hold for all values, so neither factor depends on a variable that the other lacks.
        common = min(target, source, key=lambda effect: len(effect.values))
        unshared = {v: Const(self.domains[v][0]) for v in source.values.keys() ^ target.values.keys()}
        first, second = (
            Effect(effect.claims, common.shape, {**effect.values, **unshared}).prob(self.diagram)
            for effect in (source, target)
        )
        return _Rewriting((first, second), uses, single=len(options) == 1)

    def _without_conditions(self, longer: Probability, shorter: Probability) -> tuple[Prob, Use] | None:
        """The potential-outcome rule: a condition that is independent of the claims may go."""

        def topic(event: Expr) -> Hashable:
            return tuple(_label(relevant(self.diagram, outcome)) for outcome in outcomes_in(event))

        wanted = set(map(topic, shorter.given))
        kept = tuple(event for event in longer.given if topic(event) in wanted)
        dropped = [event for event in longer.given if event not in kept]
        if not dropped or len(kept) != len(shorter.given) or not all(map(equation, kept)):
            return None
        claim = Independent(outcomes_in(*longer.claims), outcomes_in(*dropped), outcomes_in(*kept))
        blocked = obstacle(self.diagram, claim, single_world=self.single_world)
        return Probability(longer.claims, kept).prob, Use("independence", claim, obstacle=blocked)

    def _opened(self, before: Term, after: Term) -> tuple[Term, Term] | None:
        """Where one factor stands for several of the other side, write out its sum and chain rule."""
        left, right = ([Probability.of(prob) for prob in probs_in(side)] for side in (before, after))
        for own, other, term in [(left, right, before), (right, left, after)]:
            changed, parts = _unmatched(own, other), [other[index] for index in _unmatched(other, own)]
            if len(changed) == 1 and len(parts) > 1:
                pieces: list[Term] = list(probs_in(term))
                pieces[changed[0]] = self._chained(own[changed[0]], parts)
                opened = with_probs(term, iter(pieces))
                return (opened, after) if term is before else (before, opened)
        return None

    def _chained(self, whole: Probability, parts: Sequence[Probability]) -> Term:
        """An equal of `whole`, with a factor for each of the parts in causal order."""
        effect = Effect.of(self.diagram, whole)
        world = tuple((v, effect.values[v]) for v in sorted(effect.shape.done)) if effect else ()
        claims, given, symbols, factors = list(whole.claims), whole.given, [], []
        for subject in sorted(
            map(_subject, parts), key=lambda nodes: sorted(self.diagram.rank[v] for v in nodes)
        ):
            events = [claim for claim in claims if _subject(Probability((claim,))) <= subject]
            for variable in self.diagram.sort(subject - _subject(Probability((*claims, *given)))):
                symbols.append(Symbol(variable, "chained value"))
                events.append(Compare("=", Outcome(variable, world), symbols[-1]))
            claims = [claim for claim in claims if claim not in events]
            factors += [Probability(tuple(events), given).prob] if events else []
            given += tuple(events)
        factors += [Probability(tuple(claims), given).prob] if claims else []
        return Bind("sum", tuple(symbols), product(factors))


def _flat(term: Term) -> Term:
    term = without_means(term, lambda variable: Symbol(variable, "averaged value"))
    return with_probs(term, map(unnested, probs_in(term)))


def _subject(factor: Probability) -> frozenset[str]:
    return frozenset(outcome.variable for outcome in outcomes_in(*factor.claims))


def _label(outcome: Outcome) -> Hashable:
    return outcome.variable, frozenset(variable for variable, _ in outcome.settings)


def _outline(factor: Probability) -> Hashable:
    """A factor without its values, which renaming may change."""
    return tuple(frozenset(map(_label, outcomes_in(*events))) for events in (factor.claims, factor.given))


def _unmatched(own: Sequence[Probability], other: Sequence[Probability]) -> list[int]:
    """The places of the factors that have no like on the other side, where an exact like is taken first."""
    places, rest = list(range(len(own))), list(other)
    keys: list[Callable[[Probability], Hashable]] = [
        lambda f: (frozenset(f.claims), frozenset(f.given)),
        _outline,
    ]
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
