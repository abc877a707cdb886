"""Two models for a recanting witness or district of any size (Avin, Shpitser and Pearl 2005; Shpitser 2013).

Two responses in one district read different values of a cause. Fair coins lie on a path of arcs between them,
and the second model adds the cause's bit to both. That only relabels the coins, so no one world shows it. But
the sum of the responses along the path, which the coins leave, changes across the two worlds, and arrows
carry it to the outcome. The cause's natural value may take the place of one of the responses. The models are
linear over GF(2), and take one pass over the parallel worlds.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from fractions import Fraction

from pchlogic.engines.identification.parity import BIASED, FAIR, Circuit, agree, tree_from
from pchlogic.engines.identification.problem import Problem, Witnesses
from pchlogic.graphs.identification.atoms import Obstacle
from pchlogic.graphs.parallel_worlds import ParallelWorlds
from pchlogic.kernel.diagram import Edge, reach
from pchlogic.syntax.outcomes import outcomes_in, under
from pchlogic.syntax.tree import children, fresh, variables

_PAIRS = 4  # of responses that are tried


def recanting_witnesses(problem: Problem, obstacle: Obstacle) -> Witnesses | None:
    diagram, atom, cause = problem.diagram, obstacle.atom, obstacle.clash[0]
    network = ParallelWorlds(diagram)
    sinks = [network.source(outcome) for outcome in outcomes_in(under(children(atom)[0], atom.do))]
    copies = network.copies
    inputs = {str(n): [str(s) for s in copy.inputs if isinstance(s, int)] for n, copy in enumerate(copies)}
    ends = [str(sink) for sink in sinks if isinstance(sink, int)]
    ahead = tree_from(ends, inputs, lambda _: True)
    inside = [n for n in (*ends, *ahead) if copies[int(n)].variable in obstacle.district]
    name = {n: copy.variable for n, copy in zip(inputs, copies, strict=True)}
    read = {
        n: copies[int(n)].inputs[diagram.parents[name[n]].index(cause)]
        for n in inside
        if cause in diagram.parents[name[n]]
    }
    pairs = ((one, other) for one, other in itertools.combinations(read, 2) if read[one] != read[other])
    natural = [n for n in inside if name[n] == cause][:1]
    confounded = ((own, n) for own in natural for n in read if not isinstance(read[n], int))
    for one, other in itertools.chain(itertools.islice(pairs, _PAIRS), itertools.islice(confounded, _PAIRS)):
        back = tree_from([name[one]], diagram.siblings, {name[n] for n in inside}.__contains__)
        path = _way(name[other], back)
        starts = [
            *([one] if name[one] != cause else []),
            other,
            *(next(n for n in inside if name[n] == node) for node in path[1:-1]),
        ]
        if path[-1] != name[one] or cause in path[:-1]:
            continue
        arrows = [(name[a], name[b]) for start in starts for a, b in itertools.pairwise(_way(start, ahead))]
        first, second = _circuits(problem, cause, path, list(dict.fromkeys(arrows)))
        alike = all(agree(first, second, given) for given in problem.givens)
        if alike and (found := problem.witnesses((first.model("First"), second.model("Second")))):
            return found
    return None


def _way(start: str, onward: Mapping[str, str]) -> list[str]:
    return reach([start], lambda node: [onward[node]] if node in onward else [])


def _circuits(
    problem: Problem, cause: str, path: Sequence[str], arrows: Sequence[Edge]
) -> tuple[Circuit, Circuit]:
    nodes = problem.diagram.sort({cause, *path, *itertools.chain(*arrows), *variables(problem.term)})
    noise, first = dict[str, Fraction](), {node: list[str]() for node in nodes}

    def draw(chance: Fraction, *readers: str) -> None:
        noise[name := fresh("_".join(("U", *readers)), problem.domains, noise)] = chance
        for reader in readers:
            first[reader].append(name)

    for arc in itertools.pairwise(path):
        draw(FAIR, *arc)
    for tail, head in arrows:
        first[head].append(tail)
    for node in (node for node in nodes if node not in path[1:]):
        draw(FAIR if not first[node] or [node] == path else BIASED, node)
    second = first | {node: [*first[node], cause] for node in (path[0], path[-1])}
    if path[-1] == cause:  # its bit is then the last coin, which its neighbour drops
        second[cause] = first[cause]
        second[path[-2]] = [source for source in second[path[-2]] if source != first[cause][0]]
    return Circuit(problem.domains, noise, first), Circuit(problem.domains, noise, second)
