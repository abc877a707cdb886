"""Several models in one question: their scope in the core logic, and `agrees` on a layer as equations.

The search runs on the product of the scope (`kernel/product.py`), which is one theory. For a theory without
members, all that is here is the identity.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pchlogic.graphs.cliques import arcs_within
from pchlogic.kernel import budget, core
from pchlogic.kernel import theory as theories
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.layers import MOST_TERMS, agreement, interventional_terms, response_groups, rows
from pchlogic.kernel.product import about, obligation, qualified
from pchlogic.models.elaboration import (
    PLAIN,
    Elaborator,
    core_joints,
    core_model,
    core_range,
    core_theory,
    remembered,
)
from pchlogic.models.mechanisms import components, inputs
from pchlogic.models.scm import Model
from pchlogic.models.theory import Assumption, Holds, Positive, Theory
from pchlogic.syntax.ground import closure
from pchlogic.syntax.tree import (
    OWN,
    Agreement,
    Compare,
    Expr,
    InModel,
    Mean,
    Outcome,
    Param,
    Prob,
    conjunction,
    in_model,
    product,
    rebuild,
    variables,
    walk,
)


def core_scope(theory: Theory) -> Scope:
    """What a question ranges over, in the order of the members."""
    if not theory.members:
        return Scope((core_theory(theory),))

    def make() -> Scope:
        members, read = theory.members.values(), elaborator(theory)
        written = (each for member in members if isinstance(member, Model) for each in member.parameters)
        return Scope(
            tuple(core_model(each) if isinstance(each, Model) else core_theory(each) for each in members),
            tuple(dict.fromkeys(map(core_range, (*theory.parameters, *written)))),
            tuple(
                read.formula(closure(each.formula, theory.domains))
                for each in theory.assumptions
                if isinstance(each, Holds)
            ),
        )

    return remembered(make, theory, core_scope)


def elaborator(theory: Theory) -> Elaborator:
    if not theory.members:
        return PLAIN
    return _Several(constants=[each.name for each in theory.parameters], members=theory.members)


def searched(theory: Theory) -> theories.Theory:
    """The product. Its assumptions correspond one to one, and in order, to the `statements`."""
    return remembered(lambda: obligation(core_scope(theory), core.TRUE).theory, theory, searched)


def statements(theory: Theory) -> tuple[Assumption, ...]:
    """Those of each member's theory, and then those about the tuple."""
    return tuple(each for part in (*theory.declared.values(), theory) for each in part.assumptions)


def keeping(theory: Theory, kept: Collection[Assumption]) -> Theory:
    """With only these of its statements."""
    members = {**theory.members, **{name: keeping(each, kept) for name, each in theory.declared.items()}}
    return replace(theory, members=members, assumptions=tuple(a for a in theory.assumptions if a in kept))


def attributed(theory: Theory, expr: Expr) -> Expr:
    """A term or formula about the product, as one about the members."""
    if not theory.members:
        return expr
    scope = core_scope(theory)
    owners = {qualified(scope, None, each.name): (OWN, each.name) for each in scope.constants}
    for place, (name, member) in enumerate(theory.members.items()):
        for each in member.parameters:
            owners[qualified(scope, None if isinstance(member, Model) else place, each.name)] = (
                name,
                each.name,
            )
        if isinstance(member, Theory):
            owners |= {qualified(scope, place, variable): (name, variable) for variable in member.domains}

    def plain(node: Expr) -> Expr:
        node = rebuild(node, plain)
        if isinstance(node, Outcome):
            return Outcome(owners[node.variable][1], tuple((owners[v][1], to) for v, to in node.settings))
        if isinstance(node, Prob | Mean):
            return replace(node, do=tuple((owners[v][1], to) for v, to in node.do))
        return node

    def owned(node: Expr) -> Expr:
        if isinstance(node, Param):
            model, name = owners.get(node.name, (OWN, node.name))
            return in_model(model, Param(name))
        if not isinstance(node, Prob | Mean):
            return rebuild(node, owned)
        models = list(dict.fromkeys(owners[variable][0] for variable in variables(node)))
        if len(models) < 2:
            return in_model(models[0] if models else OWN, plain(node))
        # A proof may join the responses of several models, which are drawn independently.
        assert isinstance(node, Prob) and node.given is None
        tests = [test for test in walk(node.event) if isinstance(test, Compare)]
        factors = []
        for model in models:
            event = conjunction(test for test in tests if owners[variables(test)[0]][0] == model)
            factors.append(owned(Prob(event, None, tuple(s for s in node.do if owners[s[0]][0] == model))))
        return product(factors)

    return owned(expr)


@dataclass(frozen=True)
class _Several(Elaborator):
    members: Mapping[str, Theory | Model] = field(default_factory=dict)

    def term(self, expr: Expr) -> core.Term:
        if not isinstance(expr, InModel):
            return super().term(expr)
        if isinstance(expr.body, Param) and isinstance(model := self.members[expr.model], Model):
            name = expr.body.name
            return self.number(model.values[name]) if name in model.values else core.Parameter(name, None)
        return about(PLAIN.term(expr.body), list(self.members).index(expr.model))

    def formula(self, expr: Expr) -> core.Formula:
        if not isinstance(expr, Agreement):
            return super().formula(expr)
        first, second = map(list(self.members).index, (expr.first, expr.second))
        members = self.members[expr.first], self.members[expr.second]
        common = _common(*members)
        if expr.on not in (2, 3):
            positive = any(isinstance(each, Theory) and each.says(Positive) for each in members)
            joints = (
                _observed(common, positive=positive)
                if isinstance(expr.on, int)
                else (each for joint in expr.on for each in core_joints(joint, common.domains))
            )
            return core.Every(tuple(agreement(each, common.domains, first, second) for each in joints))
        if expr.on == 3:
            terms = _units(common)
        elif any(map(structure_of, members)):
            terms = interventional_terms(common, tuple(common.domains))
        else:
            terms = _experiments(common.domains)
        return core.Every(tuple(core.Comparison("=", about(t, first), about(t, second)) for t in terms))


def _observed(theory: theories.Theory, *, positive: bool) -> Iterator[theories.Joint]:
    """Tables that say just what P(v) does.

    If that is positive in one of two models, they agree on it exactly if they do on the law of each
    confounded component under each setting of its other parents (Tian and Pearl 2002a). Those equations are
    linear.
    """
    diagram = theory.diagram
    if diagram is None or not positive:
        yield theories.Joint(tuple(map(core.Outcome, theory.domains if diagram is None else diagram.order)))
        return
    for district in diagram.districts():
        outside = sorted(
            {parent for variable in district for parent in diagram.parents[variable]} - {*district}
        )
        for setting in rows(theory, outside):
            # Each margin apart, without first values: the graph may make it a product of smaller ones.
            for row in filter(None, _partial_rows({v: theory.domains[v] for v in district}, 1)):
                yield theories.Joint((), tuple((core.Outcome(v, core.do(setting)), x) for v, x in row))


def _experiments(domains: core.Domains) -> Iterator[core.Term]:
    """Each margin under each intervention, without first values. With no graph all of them are linear."""
    budget.fit(
        math.prod(2 * len(values) for values in domains.values()), MOST_TERMS, "probabilities to compare"
    )
    for setting in map(dict, _partial_rows(domains, 0)):
        free = {variable: values for variable, values in domains.items() if variable not in setting}
        yield from (core.chance(row, setting.items()) for row in _partial_rows(free, 1) if row)


def _partial_rows(domains: core.Domains, start: int) -> Iterator[core.Assignment]:
    """Each variable is left out, or has one of its values from this position on."""
    options = [[(), *(((variable, x),) for x in values[start:])] for variable, values in domains.items()]
    budget.fit(math.prod(map(len, options)), MOST_TERMS, "probabilities to compare")
    return (sum(choice, ()) for choice in itertools.product(*options))


def _units(theory: theories.Theory) -> Iterator[core.Term]:
    """The mass of each joint response of each independent group. They determine L3."""
    for group in response_groups(theory):
        if theory.diagram is None:
            kinds: Iterable[Iterable[core.Value]] = _recursive_units(theory, group)
        else:
            kinds = ((x for _, x in row) for row in rows(theory, [outcome.variable for outcome in group]))
        yield from (core.probability(zip(group, kind, strict=True)) for kind in kinds)


def _recursive_units(theory: theories.Theory, responses: Sequence[core.Outcome]) -> list[core.Row]:
    """The joint responses to all other variables that fit some causal order. No model has any other."""
    found: dict[core.Row, None] = {}
    count = itertools.count(1)
    for order in itertools.permutations(theory.domains):
        cells = [
            (o.variable, tuple(s for s in o.world.settings if order.index(s[0]) < order.index(o.variable)))
            for o in responses
        ]
        distinct = list(dict.fromkeys(cells))
        for row in rows(theory, [variable for variable, _ in distinct]):
            budget.fit(next(count), MOST_TERMS, "probabilities to compare")
            values = dict(zip(distinct, row, strict=True))
            found[tuple(values[cell][1] for cell in cells)] = None
    return list(found)


def _common(*members: Theory | Model) -> theories.Theory:
    """A theory of the variables that they share, to which the models of each belong."""
    domains = {v: d for v, d in members[0].domains.items() if all(v in each.domains for each in members)}
    single_world = any(isinstance(each, Theory) and each.single_world for each in members)
    graphs = [graph.projection(domains) for graph in map(structure_of, members) if graph is not None]
    return theories.Theory(
        domains, _union(tuple(domains), graphs) if len(graphs) == len(members) else None, (), single_world
    )


def _union(nodes: tuple[str, ...], graphs: Sequence[Diagram]) -> Diagram | None:
    """None if it has a cycle."""
    arrows = dict.fromkeys(arrow for graph in graphs for arrow in graph.arrows)
    arcs = dict.fromkeys((a, b) for graph in graphs for a in nodes for b in graph.siblings[a] if a < b)
    union = Diagram(nodes, tuple(arrows), tuple(arcs))
    return union if union.acyclic else None


def structure_of(member: Theory | Model) -> Diagram | None:
    if isinstance(member, Theory):
        return member.structure
    nodes = tuple(member.domains)
    arrows = ((p, v) for v in nodes for p in inputs(member, v) if p in member.domains)
    arcs = arcs_within(components(member))
    return Diagram(nodes, tuple(arrows), arcs)
