"""Whether a confounded component has a model with given tables, where its arcs join cliques at hubs.

A hub has an arc to every other node. The responses of the cliques that are left are independent, and those of
the hubs may depend on them in any way. All those cliques but the largest are *leaves*. Once their laws are
chosen, the question is a linear program, in which the hubs read the responses of the leaves.

Those laws are searched by branch and reduce (Ryoo and Sahinidis 1996), in exact arithmetic. What a law in a
box can give is a mixture of what its corners can, so one linear program rules the box out or narrows it. The
search need not end where the tables lie on the rim of what is possible. The corners of a box are
exponentially many in the response types of the leaves.
"""

from __future__ import annotations

import itertools
import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import TypeAlias

from pchlogic.engines.lp.cone import Cone
from pchlogic.engines.lp.program import Event, Optimum, Program, Row
from pchlogic.engines.lp.rationals import Rational, primitive
from pchlogic.graphs.cliques import all_siblings
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, linked
from pchlogic.models.laws import Law
from pchlogic.syntax.tree import Domains, Value, assignments

_TYPES = 8  # of one leaf
_CORNERS = 150  # of one box
_GRID = 16  # the least number of steps across a narrowed side, to which its ends are rounded

_Responses: TypeAlias = Mapping[tuple[str, tuple[Value, ...]], Value]  # by node and values of its parents
_Masses: TypeAlias = tuple[Fraction, ...]  # of the types of one leaf
_Side: TypeAlias = tuple[Fraction, Fraction]
_Box: TypeAlias = Mapping[tuple[int, tuple[int, ...]], _Side]  # by leaf, and indicator of some of its types


def cliques_at_hubs(diagram: Diagram, domains: Domains) -> Sequence[Sequence[str]] | None:
    """The largest comes last. None if the arcs have another shape, or a leaf has too many types."""

    def bits(group: Sequence[str]) -> float:
        return sum(
            math.log2(len(domains[v])) * math.prod(len(domains[p]) for p in diagram.parents[v]) for v in group
        )

    siblings = diagram.siblings
    inner = [v for v in diagram.nodes if siblings[v]]
    rest = [v for v in inner if len(siblings[v]) < len(inner) - 1]
    groups = sorted(linked(rest, lambda v: (frozenset((v, w)) for w in siblings[v] if w in rest)), key=bits)
    joined = all(all_siblings(diagram, group) for group in groups)
    return groups if joined and all(bits(leaf) <= math.log2(_TYPES) for leaf in groups[:-1]) else None


def with_hubs(diagram: Diagram) -> Iterator[Diagram]:
    """Wider ones: all arcs are added but those of one node, which has the fewest."""
    siblings = diagram.siblings
    inner = [v for v in diagram.nodes if siblings[v]]
    fewest = min(len(siblings[v]) for v in inner)
    for node in (v for v in inner if len(siblings[v]) == fewest):
        pairs = itertools.combinations(inner, 2)
        yield replace(diagram, arcs=tuple((a, b) for a, b in pairs if node not in (a, b) or b in siblings[a]))


class HubSearch:
    """Each law is positive, and has the nodes that its intervention leaves. Those without arcs are roots."""

    def __init__(
        self, diagram: Diagram, domains: Domains, cliques: Sequence[Sequence[str]], laws: Sequence[Law]
    ) -> None:
        self._diagram, self._domains = diagram, domains
        self._inner = [v for v in diagram.order if diagram.siblings[v]]
        self._hubs = [v for v in self._inner if not any(v in clique for clique in cliques)]
        self._leaves = [list(self._types(leaf)) for leaf in cliques[:-1]]
        self._cells: dict[tuple[str, tuple[Value, ...], int | None], int] = {}  # numbered from 1
        joint = [{c: x for own in each for c, x in own.items()} for each in itertools.product(*self._leaves)]
        self._rows = [
            (mass, {n: self._event(needs, own, n) for n, own in enumerate(joint) if _agree(needs, own)})
            for law in laws
            for mass, needs in self._entries(law, self._inner, self._inner)
        ]
        *pinned, largest = [list(self._identified(laws, clique)) for clique in cliques] or [[]]
        self._known = [(mass, self._event(needs, {}, None)) for mass, needs in largest]
        box: dict[tuple[int, tuple[int, ...]], _Side] = {}
        for leaf, (types, known) in enumerate(zip(self._leaves, pinned, strict=True)):
            # These margins are coordinates of the leaf's law.
            for other in types[1:]:
                margin = {cell: value for cell, value in other.items() if value != types[0][cell]}
                box[leaf, _indicator(margin, types)] = Fraction(0), Fraction(1)
            box.update(((leaf, _indicator(needs, types)), (mass, mass)) for mass, needs in known)
        self._open: deque[_Box] = deque([box])

    def run(self) -> bool:
        """If the steps run out, a later call goes on from there."""
        while self._open:
            if found := self._narrowed(self._open[0]):
                box, centre = found
                if not box or isinstance(self._mixtures([centre]).minimise({}), Optimum):
                    return True
                # The margin of one response matters more than how several are coupled.
                widest = max(box, key=lambda key: (box[key][1] - box[key][0]) * sum(key[1]) ** 2)
                low, high = box[widest]
                middle = (low + high) / 2
                self._open += {**box, widest: (low, middle)}, {**box, widest: (middle, high)}
            self._open.popleft()
        return False

    def _types(self, leaf: Sequence[str]) -> Iterator[_Responses]:
        domains, parents = self._domains, self._diagram.parents
        cells = [(v, at) for v in leaf for at in itertools.product(*(domains[p] for p in parents[v]))]
        for values in itertools.product(*(domains[v] for v, _ in cells)):
            yield dict(zip(cells, values, strict=True))

    def _entries(
        self, law: Law, nodes: Sequence[str], among: Sequence[str]
    ) -> Iterator[tuple[Fraction, _Responses]]:
        """Responses of these nodes, with their probability: the product of conditionals within `among`."""
        free = [v for v in nodes if v in law.names]
        names = [*(v for v in law.names if v not in self._inner), *(v for v in among if v in law.names)]
        margins = [(n, law.margin(names[: n + 1]), law.margin(names[:n])) for n in map(names.index, free)]
        for row in assignments(names, self._domains) if free else ():
            budget.tick(20)
            at, values = dict((*law.do, *row)), tuple(value for _, value in row)
            ratios = (Fraction(above[values[: n + 1]], below[values[:n]]) for n, above, below in margins)
            needs = {(v, tuple(at[p] for p in self._diagram.parents[v])): at[v] for v in free}
            yield math.prod(ratios, start=Fraction(1)), needs

    def _identified(
        self, laws: Sequence[Law], clique: Sequence[str]
    ) -> Iterator[tuple[Fraction, _Responses]]:
        """Above the hubs each clique is a component of its own, whose factor the law gives."""
        for law in laws:
            done = dict(law.do)
            below = self._diagram.mutilated(into=done).descendants(v for v in self._hubs if v not in done)
            above = [v for v in self._inner if v not in below]
            yield from self._entries(law, [v for v in above if v in clique], above)

    def _event(self, needs: _Responses, leaves: _Responses, type_: int | None) -> Event:
        """What is needed of the others. A hub responds to each joint type of the leaves in its own way."""
        pairs = []
        for (node, at), value in needs.items():
            if (node, at) not in leaves:
                cell = node, at, type_ if node in self._hubs else None
                pairs.append(
                    (self._cells.setdefault(cell, len(self._cells) + 1), self._domains[node].index(value))
                )
        return tuple(sorted(pairs))

    def _corners(self, box: _Box) -> list[tuple[_Masses, ...]]:
        cones = [Cone(len(types)) for types in self._leaves]
        for cone, types in zip(cones, self._leaves, strict=True):
            for own in types:
                cone.add(_indicator(own, types))
        for (leaf, indicator), (low, high) in box.items():
            cones[leaf].add(primitive(x - low for x in indicator))
            cones[leaf].add(primitive(high - x for x in indicator))
        each = [[tuple(Fraction(x, sum(ray)) for x in ray) for ray in cone.rays] for cone in cones]
        budget.fit(math.prod(map(len, each)), _CORNERS, "corners of a box")
        return list(itertools.product(*each))

    def _mixtures(self, corners: Sequence[Sequence[_Masses]]) -> Program:
        """Those that give the tables. Cell 0 picks a corner, and the first unknowns are their shares."""
        unknowns: dict[Event, int] = {((0, k),): k for k in range(len(corners))}

        def unknown(corner: int, event: Event) -> int:
            return unknowns.setdefault(((0, corner), *event), len(unknowns))

        laws = [list(map(math.prod, itertools.product(*corner))) for corner in corners]
        rows = []
        for mass, events in self._rows:
            form: dict[int, Rational] = {}
            for (k, law), (n, event) in itertools.product(enumerate(laws), events.items()):
                if law[n]:
                    x = unknown(k, event)
                    form[x] = form.get(x, 0) + law[n]
            rows.append(Row(form, -mass, equal=True))
        for k, (mass, event) in itertools.product(range(1, len(corners)), dict.fromkeys(self._known)):
            rows.append(Row({unknown(k, event): 1, k: -mass}, equal=True))
        sizes = [len(corners), *(len(self._domains[node]) for node, _, _ in self._cells)]
        return Program(sizes, {x: event for event, x in unknowns.items()}, rows)

    def _narrowed(self, box: _Box) -> tuple[_Box, Sequence[_Masses]] | None:
        """To the means of the mixtures, with a central one. None if there is no mixture."""
        if not (corners := self._corners(box)):
            return None
        program, narrower = self._mixtures(corners), dict(box)
        if not isinstance(first := program.minimise({}), Optimum):
            return None
        points = [first]
        for (leaf, indicator), (low, high) in box.items():
            heights = [_dot(indicator, corner[leaf]) for corner in corners]
            if min(heights) < max(heights):
                least, most = (program.minimise({k: s * h for k, h in enumerate(heights)}) for s in (1, -1))
                assert isinstance(least, Optimum) and isinstance(most, Optimum)
                points += least, most
                side = _rounded(least.value, -most.value)
                narrower[leaf, indicator] = max(low, side[0]), min(high, side[1])
            else:
                narrower[leaf, indicator] = heights[0], heights[0]
        shares = [Fraction(sum(each.values[k] for each in points), len(points)) for k in range(len(corners))]
        centre = [
            tuple(_dot(shares, masses) for masses in zip(*own, strict=True))
            for own in zip(*corners, strict=True)
        ]
        return narrower, centre


def _dot(first: Sequence[Rational], second: Sequence[Fraction]) -> Fraction:
    return sum((x * y for x, y in zip(first, second, strict=True)), Fraction(0))


def _agree(first: _Responses, second: _Responses) -> bool:
    budget.tick(len(first))
    return all(second.get(cell, value) == value for cell, value in first.items())


def _indicator(needs: _Responses, types: Sequence[_Responses]) -> tuple[int, ...]:
    return tuple(int(_agree(needs, each)) for each in types)


def _rounded(low: Fraction, high: Fraction) -> _Side:
    """Outwards, so that the numbers stay short."""
    if low == high:
        return low, high
    grid = 2 ** math.ceil(_GRID / (high - low)).bit_length()
    return Fraction(math.floor(low * grid), grid), Fraction(math.ceil(high * grid), grid)
