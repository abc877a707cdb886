"""Short conditions for the collapse of a layer, which say that a few kinds of unit have mass.

Some of that mass can move to other kinds, unseen by the lower layer. docs/collapse.md gives each move. The
conditions grow with the responses of one unit, and list neither causal orders nor, in a clique, response
types.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

from pchlogic.kernel import budget, core
from pchlogic.kernel.core import FALSE, TRUE, Comparison, Formula, Operation, Outcome, Term
from pchlogic.kernel.density import STRICT, is_clique, made_of
from pchlogic.kernel.frame import successors
from pchlogic.kernel.layers import determined, response_groups, rows
from pchlogic.kernel.theory import Agrees, Data, Holds, Markovian, Positive, Theory
from pchlogic.models.logic import every, some

_SWAP_CASES = 500  # of a response and a pattern, in one order
_AGREEING: tuple[core.Relation, ...] = ("=", "!=")  # with the path, or not
_TYPES = 512  # of a component that is no clique


def by_units(theory: Theory, higher: int, lower: int) -> tuple[Formula, Formula]:
    """A sufficient and a necessary condition, where two variables have two values each."""
    everything = tuple(theory.domains)
    alone = Comparison("=", _constant(theory, everything), 1) if lower == 2 else FALSE
    if not yields(theory, lower):
        return alone, TRUE
    if theory.diagram is not None:
        return alone, next(_along_arrows(theory, higher, lower), TRUE)
    if lower == 1 and not theory.says(Markovian):
        return FALSE, FALSE
    pair = [variable for variable in everything if len(theory.domains[variable]) > 1][:2]
    if lower == 1 and all(isinstance(each, Markovian | Positive) for each in theory.assumptions):
        row = [(variable, theory.domains[variable][0]) for variable in pair]
        return alone, Comparison("=", core.chance(row), core.Product(tuple(core.chance([e]) for e in row)))
    return alone, _lacks(_constant(theory, everything, v) for v in (None, *pair)) if higher == 3 else TRUE


def yields(theory: Theory, lower: int) -> bool:
    """Whether the assumptions allow every small move that the lower layer does not see."""
    if theory.single_world and (theory.diagram or theory.says(Markovian)):
        return False
    for each in theory.assumptions:
        match each:
            case Holds(formula) if not (determined(formula, lower) or made_of(formula, STRICT)):
                return False
            case Agrees(_, layer) if layer > lower or theory.parameters:
                return False
            case Data(_, strata) if lower == 1 and any(stratum.do for stratum in strata):
                return False
    return True


def _along_arrows(theory: Theory, higher: int, lower: int) -> Iterator[Formula]:
    diagram, domains = theory.diagram, theory.domains
    assert diagram is not None
    if any(variable in later for variable, later in successors(theory, diagram.arrows).items()):
        return
    for group in sorted(diagram.districts(), key=lambda group: not is_clique(diagram, group)):
        arrows = [
            (a, b) for a, b in diagram.arrows if b in group and min(len(domains[a]), len(domains[b])) > 1
        ]
        confounded = lower == 1 and any(cause in group for cause, _ in arrows)
        if not (confounded or (higher == 3 and arrows)):
            continue
        if is_clique(diagram, group):
            yield _lacks(
                _constant(theory, group, v) for v in ([None] if confounded else [None, arrows[0][1]])
            )
        elif all(len(domains[v]) > 1 for v in group):
            responses = _responses(theory, group)
            names = [each.variable for each in responses]
            latent = any(set(group).intersection(children) for _, children in diagram.latents)
            if not latent and math.prod(len(domains[name]) for name in names) <= _TYPES:
                kinds = (zip(responses, (x for _, x in row), strict=True) for row in rows(theory, names))
                yield _lacks(map(core.probability, kinds))


def one_uncertain(theory: Theory) -> Formula:
    """That L2 fixes L3 where nothing is confounded: of any two responses of a variable, one is certain.

    L2 gives the law of each response, and nothing of their coupling.
    """
    clauses = []
    for responses in response_groups(theory):
        budget.fit(math.comb(len(responses), 2), _SWAP_CASES, "pairs of responses")
        for pair in itertools.combinations(responses, 2):
            chances = (core.probability([(each, x)]) for each in pair for x in theory.domains[each.variable])
            clauses.append(some(Comparison("=", chance, 1) for chance in chances))
    return every(clauses)


def without_swap(theory: Theory, order: Sequence[str]) -> Formula:
    """That L2 fixes L3 among the models of one causal order.

    A node of the tree is a row of values of the first variables, and holds the next one's response to it.
    Among the units with one pattern at a node, the responses below it or else all the others must be
    constant.
    """
    nodes = [row for depth in range(len(order)) for row in rows(theory, order[:depth])]
    budget.fit(len(nodes) * sum(2 ** len(node) for node in nodes), _SWAP_CASES, "cases of a swap")
    responses = {node: Outcome(order[len(node)], core.do(node)) for node in nodes}

    def test(relation: core.Relation, response: Outcome, value: core.Value) -> Operation:
        others = [x for x in theory.domains[response.variable] if x != value]
        if relation == "!=" and len(others) == 1:
            return Operation("=", (response, *others))
        return Operation(relation, (response, value))

    def constant(pattern: Sequence[Operation], response: Outcome) -> Formula:
        others = (test("!=", response, value) for value in theory.domains[response.variable])
        return _lacks(core.Mean(Operation("and", (*pattern, other))) for other in others)

    clauses = []
    for node in nodes[1:]:
        path = [(responses[node[:depth]], value) for depth, (_, value) in enumerate(node)]
        for relations in itertools.product(_AGREEING, repeat=len(node)):
            pattern = [test(relation, *step) for relation, step in zip(relations, path, strict=True)]
            fixed = [each.operands[0] for each in pattern if each.operator == "="]
            free = {at: response for at, response in responses.items() if response not in fixed}
            sides = (
                [r for at, r in free.items() if (at[: len(node)] == node) == below] for below in (True, False)
            )
            clauses.append(some(every(constant(pattern, response) for response in side) for side in sides))
    return every(clauses)


def _lacks(kinds: Iterable[Term]) -> Formula:
    return some(Comparison("=", kind, 0) for kind in kinds)


def _responses(theory: Theory, group: Sequence[str]) -> list[Outcome]:
    return [each for outcomes in response_groups(theory) for each in outcomes if each.variable in group]


def _constant(theory: Theory, group: Sequence[str], raised: str | None = None) -> Term:
    """The chance that each of the group always takes its first value, and `raised` its second."""
    values = {variable: theory.domains[variable][variable == raised] for variable in group}
    return core.probability((each, values[each.variable]) for each in _responses(theory, group))
