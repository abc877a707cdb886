"""A short term on which two models differ, from outcomes whose joint law differs."""

from __future__ import annotations

from collections.abc import Iterator

from pchlogic.kernel import budget
from pchlogic.kernel.diagram import reach
from pchlogic.models.hierarchy.comparison import Clue, Law, differing, excess
from pchlogic.models.inference.worlds import Worlds, worlds_of
from pchlogic.models.scm import Model
from pchlogic.syntax.tree import Compare, Const, Outcome, Prob, Term, conjunction

_LOCAL = 24  # an intervention stays if, without it, the outcome would turn on more variables than this
_LONG_BLOCK = 4096  # or on any more, where a block of noise has more rows than this


def laws(first: Model, second: Model, outcomes: Clue) -> tuple[Law, Law]:
    one, other = (w.law([w.node(outcome) for outcome in outcomes]) for w in map(worlds_of, (first, second)))
    return one, other


def differs(first: Model, second: Model, outcomes: Clue) -> bool:
    return next(differing(*laws(first, second, outcomes)), None) is not None


def separating_term(first: Model, second: Model, clue: Clue) -> Term:
    """A probability that differs, with no conjunct and no intervention that it can do without."""
    local = _LOCAL if all(len(block.masses) <= _LONG_BLOCK for block in first.noise) else 0
    first, second = excess(first, second)
    pair = worlds_of(first), worlds_of(second)
    clue = _fewest(first, second, clue)
    while simpler := next((c for c in _looser(clue, pair, local) if _still_differs(first, second, c)), None):
        clue = _fewest(first, second, simpler)
    domains = [first.domains[outcome.variable] for outcome in clue]
    row = max(
        differing(*laws(first, second, clue)),
        key=lambda row: [domain.index(value) for domain, value in zip(domains, row, strict=True)],
    )
    world = clue[0].settings if all(outcome.settings == clue[0].settings for outcome in clue) else ()
    outcomes = [Outcome(outcome.variable) if world else outcome for outcome in clue]
    tests = (Compare("=", outcome, Const(value)) for outcome, value in zip(outcomes, row, strict=True))
    return Prob(conjunction(tests), None, world)


def _still_differs(first: Model, second: Model, outcomes: Clue) -> bool:
    try:
        return differs(first, second, outcomes)
    except budget.TooLarge:  # a longer term will do
        return False


def _fewest(first: Model, second: Model, clue: Clue) -> Clue:
    clue = tuple(dict.fromkeys(clue))
    laws(first, second, clue)  # the laws of its parts are sums over this one
    for outcome in clue[::-1]:
        rest = tuple(other for other in clue if other != outcome)
        if rest and differs(first, second, rest):
            clue = rest
    return clue


def _looser(clue: Clue, pair: tuple[Worlds, Worlds], local: int) -> Iterator[Clue]:
    """The clue with one intervention less: in all its worlds at once, then in one of several."""
    groups = [clue]
    if len({outcome.settings for outcome in clue}) > 1:
        groups += [(outcome,) for outcome in clue]
    for group in groups:
        for freed in dict.fromkeys(variable for outcome in group for variable, _ in outcome.settings):
            looser = {o: Outcome(o.variable, tuple(s for s in o.settings if s[0] != freed)) for o in group}
            if all(_ancestors(new, pair) <= max(local, _ancestors(old, pair)) for old, new in looser.items()):
                yield tuple(looser.get(outcome, outcome) for outcome in clue)


def _ancestors(outcome: Outcome, pair: tuple[Worlds, Worlds]) -> int:
    fixed = dict(outcome.settings)
    return len(reach([outcome.variable], lambda v: (p for w in pair for p in w.parents[v] if p not in fixed)))
