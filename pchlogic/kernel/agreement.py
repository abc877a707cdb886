"""Whether two models over the same domains agree on a layer, or on a distribution.

Group the variables so that no two groups share noise in either model. Every probability is then a polynomial
in the laws of each group's responses to the variables outside it (Tian and Pearl 2002a), so only groups that
differ are compared. If the models have parameters, a yes holds at all their values.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from .core import Exogenous, Outcome, Rational, Row, Term, Value
from .diagram import linked
from .membership import is_positive, proportional
from .network import Network
from .reals import equal, product, quotient, total
from .scm import Noise, Scm, Worlds
from .theory import Distribution

_FEW = 64  # rows of P(V) that are quicker to list than to factorise
_LISTED = 1 << 14  # two laws with so few rows are compared row by row

View: TypeAlias = Callable[[Worlds], list[int]]  # the nodes whose joint law is compared


def agree(first: Scm, second: Scm, layer: int) -> bool:
    first, second = _without_common_mass(first, second)
    pair = _Pair(first, second)
    return all(pair.agrees_on(group, layer) for group in _changed_groups(first, second))


def agree_on(first: Scm, second: Scm, source: Distribution) -> bool:
    """Whether the distribution is positive in each stratum, and the same in both models."""
    size = math.prod(len(first.domains[variable]) for variable in source.outcomes)
    if size > _FEW and not source.given and sorted(source.variables) == sorted(first.domains):
        first, second = (_randomised(model, source) if source.do else model for model in (first, second))
        return is_positive(first) and agree(first, second, 1)
    for setting, given in source.strata(first.domains):
        one, other = (model.worlds.stratum(source.outcomes, setting, given) for model in (first, second))
        if not (len(one) == len(other) == size and proportional(one, other, total(other.values()))):
            return False
    return True


def _randomised(model: Scm, source: Distribution) -> Scm:
    """With a fair die for each variable that is set. Its law is that of all the strata, equally weighted."""
    domains = {v: tuple(x for x in model.domains[v] if at in (None, x)) for v, at in source.do}
    longer = "U" * (1 + max(map(len, model.blocks), default=0))  # so that each die has a new name
    dice = (Noise((longer + v,), {(x,): Fraction(1, len(xs)) for x in xs}) for v, xs in domains.items())
    mechanisms = {**model.mechanisms, **{v: Exogenous(longer + v) for v in domains}}
    return Scm({**model.domains, **domains}, (*model.noise, *dice), mechanisms, model.values)


def _without_common_mass(first: Scm, second: Scm) -> tuple[Scm, Scm]:
    """Every probability is linear in one law of noise. If nothing else differs, its equal rows cancel."""
    alike = [block.names for block in first.noise] == [block.names for block in second.noise]
    if not alike or (first.domains, first.mechanisms) != (second.domains, second.mechanisms):
        return first, second
    places = [n for n, block in enumerate(first.noise) if block != second.noise[n]]
    if len(places) != 1:
        return first, second
    (n,) = places
    one, other = first.noise[n].masses, second.noise[n].masses
    rows = [row for row in {**one, **other} if one.get(row, 0) is not other.get(row, 0)]
    share = total(one.get(row, 0) for row in rows)
    if not (isinstance(share, Rational) and share > 0):
        return first, second

    def rest(model: Scm, masses: Mapping[Row, Term]) -> Scm:
        block = replace(model.noise[n], masses={row: quotient(masses.get(row, 0), share) for row in rows})
        return replace(model, noise=(*model.noise[:n], block, *model.noise[n + 1 :]))

    return rest(first, one), rest(second, other)


def _changed_groups(first: Scm, second: Scm) -> Iterator[list[str]]:
    def blocks(variable: str) -> list[tuple[int, int]]:
        return [
            (side, m.blocks[name]) for side, m in enumerate((first, second)) for name in m.reads[variable]
        ]

    def making(model: Scm, variable: str) -> tuple[object, ...]:
        laws = (model.noise[model.blocks[name]] for name in model.reads[variable])
        return model.domains[variable], model.mechanisms[variable], *laws

    for group in linked(first.mechanisms, blocks):
        if any(making(first, variable) != making(second, variable) for variable in group):
            yield group


class _Pair:
    """Two independent draws of the noise of each model, in one network."""

    def __init__(self, first: Scm, second: Scm) -> None:
        self.network, self.domains = Network(), first.domains
        self.first, self.second = (
            [Worlds(model, self.network) for _ in range(2)] for model in (first, second)
        )
        self.parents = {
            v: list(dict.fromkeys([*first.parents[v], *second.parents[v]])) for v in first.domains
        }

    def agrees_on(self, group: Sequence[str], layer: int) -> bool:
        if layer == 3:
            parents = {v: {p: self.domains[p] for p in self.parents[v]} for v in group}
            return self._same(lambda w: [n for v in group for n in w.responses(v, parents[v], {})], [], 0)
        members, read = set(group), dict.fromkeys(p for v in group for p in self.parents[v])
        outside = [parent for parent in read if parent not in members]
        # On L2, each member that another reads is at random left alone (None) or set to one of its values.
        options: dict[str, Sequence[Value | None]] = {v: self.domains[v] for v in outside}
        options |= {v: (None, *self.domains[v]) for v in group if layer == 2 and v in read}
        settings = {v: self.network.uniform(values) for v, values in options.items()}
        size = math.prod(len(self.domains[v]) for v in group)

        def under_settings(worlds: Worlds) -> list[int]:
            nodes = {v: settings[v] for v in outside}
            for variable in sorted(group, key=worlds.model.rank.__getitem__):
                nodes[variable] = worlds.response(variable, nodes)
                if variable in settings:
                    nodes[variable] = self.network.gate(_overridden, [nodes[variable], settings[variable]])
            return [nodes[variable] for variable in group]

        if self._same(under_settings, list(settings.values()), size * math.prod(map(len, options.values()))):
            return True
        # On L1 it is enough that the group and its parents have the same law. For then the models have one
        # support, and the two Kullback-Leibler divergences between them add up to 0.
        family = [Outcome(variable) for variable in (*outside, *group)]
        size *= math.prod(len(self.domains[v]) for v in outside)
        return layer == 1 and self._same(lambda worlds: list(map(worlds.node, family)), [], size)

    def _same(self, view: View, settings: list[int], size: int) -> bool:
        """Whether the view has one law in both models, under every value of the settings."""
        if size <= _LISTED:
            one, other = (self.network.law([*settings, *view(w[0])]) for w in (self.first, self.second))
            return all(equal(one.get(row, 0), other.get(row, 0)) for row in {**one, **other})
        # The sum of (p - q)^2 over all rows is pp - 2pq + qq, and each part is the chance that two draws
        # coincide.
        (a, b), (c, d) = ([view(worlds) for worlds in draws] for draws in (self.first, self.second))
        rank = {node: n for n, node in enumerate(self.network.ancestors(reversed(a)))}
        order = sorted(range(len(a)), key=lambda n: rank[a[n]])

        def coincide(left: list[int], right: list[int]) -> Term:
            tests = [(self.network.gate(_coincide, [left[n], right[n]]), True) for n in order]
            return self.network.law([], tests).get((), 0)

        return equal(total([coincide(a, b), coincide(c, d)]), product([2, coincide(a, c)]))


def _overridden(row: tuple[Value, Value | None]) -> Value:
    return row[0] if row[1] is None else row[1]


def _coincide(row: Row) -> bool:
    return row[0] == row[1]
