"""Audits of `identify` answers, by listing every value of a model's noise; and seeded questions to audit."""

import itertools
import math
import random
from collections import Counter
from fractions import Fraction

import numpy as np

from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.question import Identify, Question
from pchlogic.models.theory import Theory
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import ask
from pchlogic.syntax import tree
from pchlogic.syntax.ground import substitute
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Const, Outcome
from tests.support import naive


class Census:
    """All the units of a model, as arrays. It gives what `naive.evaluate` gives, many times faster."""

    def __init__(self, model):
        self.model, self.laws, self.worlds = model, {}, {}
        self.ranges, self.noise = dict(model.domains), {}
        rows = np.indices([len(block.masses) for block in model.noise]).reshape(len(model.noise), -1)
        self.weights = np.ones(rows.shape[1], object)
        for block, row in zip(model.noise, rows, strict=True):
            (name,) = block.names
            scale = math.lcm(*(mass.denominator for mass in block.masses.values()))
            self.weights *= np.array([int(mass * scale) for mass in block.masses.values()], object)[row]
            self.ranges[name], self.noise[name] = [value for (value,) in block.masses], row
        if self.weights.sum() < 2**63:
            self.weights = self.weights.astype(np.int64)
        self.tables = {variable: self._table(variable) for variable in model.mechanisms}

    def _table(self, variable):
        mechanism = self.model.mechanisms[variable]
        inputs = tree.variables(mechanism)
        rows = (dict(zip(inputs, r, strict=True)) for r in itertools.product(*map(self.ranges.get, inputs)))
        values = (naive.read(mechanism, lambda o, row=row: row[o.variable]) for row in rows)
        positions = np.array([self.ranges[variable].index(value) for value in values])
        return inputs, positions.reshape([len(self.ranges[name]) for name in inputs])

    def column(self, outcome):
        if outcome.settings not in self.worlds:
            world, forced = dict(self.noise), dict(outcome.settings)
            for variable, (inputs, table) in self.tables.items():
                if isinstance(to := forced.get(variable), Outcome):
                    world[variable] = self.column(to)
                elif to is not None:
                    world[variable] = self.ranges[variable].index(to.value)
                else:
                    world[variable] = table[tuple(world[name] for name in inputs)]
            self.worlds[outcome.settings] = world
        return self.worlds[outcome.settings][outcome.variable]

    def law(self, outcomes):
        if outcomes not in self.laws:
            rows = list(itertools.product(*(self.ranges[o.variable] for o in outcomes)))
            codes = np.zeros(len(self.weights), int)
            for outcome in outcomes:
                codes = codes * len(self.ranges[outcome.variable]) + self.column(outcome)
            sums = np.zeros(len(rows), self.weights.dtype)
            np.add.at(sums, codes, self.weights)
            self.laws[outcomes] = dict(zip(rows, sums.tolist(), strict=True))
        return self.laws[outcomes]

    def value(self, term, binding):
        def placed(node, do):
            if isinstance(node, Outcome):
                own = {variable: placed(value, do) for variable, value in node.settings}
                return Outcome(node.variable, tuple(sorted((do | own).items())))
            return Const(binding[node]) if isinstance(node, tree.Symbol) else node

        def outcomes(node):
            return (
                [node] if isinstance(node, Outcome) else [o for c in tree.children(node) for o in outcomes(c)]
            )

        def leaf(node):
            if isinstance(node, tree.Symbol):
                return binding[node]
            if isinstance(node, tree.Bind):
                rows = itertools.product(*(self.ranges[symbol.variable] for symbol in node.symbols))
                scopes = (binding | dict(zip(node.symbols, row, strict=True)) for row in rows)
                return naive.BINDERS[node.binder](self.value(node.body, scope) for scope in scopes)
            do = {variable: placed(value, {}) for variable, value in node.do}
            body, given = tree.children(node)[0], node.given or Const(1)
            read = list(dict.fromkeys(outcomes(body) + outcomes(given)))
            above = below = 0
            for row, weight in self.law(tuple(placed(o, do) for o in read)).items():
                at = (binding | dict(zip(read, row, strict=True))).__getitem__
                if naive.read(given, at):
                    value = naive.read(body, at)
                    above += weight * (bool(value) if isinstance(node, tree.Prob) else value)
                    below += weight
            return Fraction(above) / below

        return naive.read(term, leaf)

    def source(self, source):
        """Every probability that the source lists."""

        def rows(entries):
            return itertools.product(*(self.ranges[name] if v is None else [v] for name, v in entries))

        found = {}
        for do in rows(source.do):
            world = tuple(sorted(tree.settings(zip(dict(source.do), do, strict=True))))
            law = self.law(tuple(Outcome(name, world) for name in (*dict(source.given), *source.outcomes)))
            for given in rows(source.given):
                stratum = {row: weight for row, weight in law.items() if row[: len(given)] == given}
                found |= {(do, row): Fraction(w, sum(stratum.values())) for row, w in stratum.items()}
        return found


def answer_to(theory, term, sources=(), timeout=30):
    command = Identify(parse(term, theory.domains), tuple(sources) or (Distribution(tuple(theory.domains)),))
    return command, ask(Question(command, theory), Options(timeout=timeout)).answer


def audit_estimand(command, estimand, censuses):
    """It uses only the sources, hides no symbol, and has the term's value in every one of the models."""
    domains = censuses[0].model.domains
    estimand = parse(text(estimand), domains)
    free = set(next(naive.bindings(command.term, domains)))
    assert set(next(naive.bindings(estimand, domains))) <= free
    _audit_shape(estimand, command.sources, free, domains)
    for census, binding in itertools.product(censuses, naive.bindings(command.term, domains)):
        try:
            wanted = census.value(command.term, binding)
        except ZeroDivisionError:
            continue
        assert census.value(estimand, binding) == wanted, text(estimand)


def _audit_shape(node, sources, scope, domains):
    if isinstance(node, tree.Bind):
        assert scope.isdisjoint(node.symbols)
        scope = scope | set(node.symbols)
    if not isinstance(node, tree.Prob | tree.Mean):
        for child in tree.children(node):
            _audit_shape(child, sources, scope, domains)
        return
    outcomes = [each for each in tree.walk(node) if isinstance(each, Outcome)]
    assert not any(outcome.settings for outcome in outcomes)
    tests = {t.left.variable: t.right for t in tree.walk(node.given or Const(1)) if _plain_test(t)}

    def fits(entries, values):
        live = [(name, value) for name, value in entries if len(domains[name]) > 1]
        return all(name in values and (v is None or values[name] == Const(v)) for name, v in live)

    assert not outcomes or any(
        fits(source.do, dict(node.do))
        and dict(node.do).keys() <= dict(source.do).keys()
        and fits(source.given, tests)
        and {outcome.variable for outcome in outcomes} <= {*source.outcomes, *dict(source.given)}
        for source in sources
    ), text(node)


def _plain_test(node):
    return isinstance(node, tree.Compare) and node.relation == "=" and isinstance(node.left, Outcome)


def audit_witnesses(theory, command, answer):
    """They fit the diagram, are positive and equal on the sources, and have the two values of the answer."""
    diagram, censuses = theory.structure, [Census(model) for model in answer.models]
    groups = [set(group) for group in (*diagram.arcs, *(children for _, children in diagram.latents))]
    for census in censuses:
        assert census.model.domains == theory.domains
        for variable, (inputs, _) in census.tables.items():
            assert set(inputs) - set(census.noise) <= set(diagram.parents[variable])
        for noise in census.noise:
            readers = {variable for variable, (inputs, _) in census.tables.items() if noise in inputs}
            assert len(readers) < 2 or any(readers <= group for group in groups) or theory.single_world
        if theory.single_world:
            _audit_single_worlds(census, diagram)
    for source in command.sources:
        first, second = (census.source(source) for census in censuses)
        assert first == second
        assert all(first.values())
    values = tuple(census.value(answer.term, {}) for census in censuses)
    assert values == answer.values
    assert values[0] != values[1]
    bindings = naive.bindings(command.term, theory.domains)
    assert any(answer.term == substitute(command.term, binding) for binding in bindings)


def _audit_single_worlds(census, diagram):
    """In each world, the responses of a set are independent of those of the nodes that it does not touch."""
    nodes = diagram.nodes
    for row in itertools.product(*map(census.ranges.get, nodes)):
        world = tree.settings(zip(nodes, row, strict=True))
        responses = {v: Outcome(v, tuple(pair for pair in world if pair[0] != v)) for v in nodes}
        for size in range(1, len(nodes) // 2 + 1):
            for left in itertools.combinations(nodes, size):
                right = [v for v in nodes if v not in left and not set(diagram.siblings[v]) & set(left)]
                law = census.law(tuple(responses[v] for v in (*left, *right)))
                assert naive.independent(Counter({(r[:size], r[size:], ()): w for r, w in law.items()}))


def censuses_of(rng, theory, count=1):
    models = (
        naive.random_model_of(rng, theory.structure, theory.domains, positive=True) for _ in range(count)
    )
    return [Census(model) for model in models]


def audited(theory, term, sources, censuses):
    """The verdict, once the answer has passed its audit."""
    command, answer = answer_to(theory, term, sources)
    if answer.verdict == "identifiable":
        audit_estimand(command, answer.estimand, censuses)
    elif answer.verdict == "unidentifiable":
        audit_witnesses(theory, command, answer)
    return answer.verdict


def all_diagrams(size):
    """One of each shape."""
    nodes = "ABCD"[:size]
    pairs = list(itertools.combinations(nodes, 2))
    subsets = [s for count in range(len(pairs) + 1) for s in itertools.combinations(pairs, count)]
    renamings = [dict(zip(nodes, names, strict=True)) for names in itertools.permutations(nodes)]
    seen = set()
    for arrows, arcs in itertools.product(subsets, repeat=2):
        if (frozenset(arrows), frozenset(map(frozenset, arcs))) not in seen:
            seen.update(
                (
                    frozenset((r[a], r[b]) for a, b in arrows),
                    frozenset(frozenset((r[a], r[b])) for a, b in arcs),
                )
                for r in renamings
            )
            yield Diagram(tuple(nodes), arrows, arcs)


def all_effects(nodes):
    """Every P(y | do(x), z) with some x and some y."""
    for roles in itertools.product("yxz-", repeat=len(nodes)):
        y, x, z = ([v.lower() for v, r in zip(nodes, roles, strict=True) if r == role] for role in "yxz")
        if x and y:
            yield f"P({', '.join(y)} | {', '.join([f'do({chr(44).join(x)})', *z])})"


def random_counterfactual(rng, diagram, domains):
    """Outcomes in up to three worlds: nested, compound, conditional, or inside a mean."""
    nodes = list(diagram.nodes)

    def value(variable):
        primes = "'" * (len(domains[variable]) > 1 and rng.random() < 0.3)
        return f"{variable.lower()}{primes}" if rng.random() < 0.2 else str(rng.choice(domains[variable]))

    def outcome(variable, depth=0):
        causes = [v for v in diagram.ancestors([variable]) if v != variable or rng.random() < 0.05]
        chosen = rng.sample(causes, min(len(causes), rng.choice((0, 1, 1, 1, 2))))
        world = [f"{v}={outcome(v, 1) if not depth and rng.random() < 0.2 else value(v)}" for v in chosen]
        return f"{variable}_{{{', '.join(world)}}}" if world else variable

    def tests(count):
        chosen = rng.sample(nodes, count) if rng.random() < 0.8 else rng.choices(nodes, k=count)
        return [f"{outcome(v)} {'=' if rng.random() < 0.9 else '!='} {value(v)}" for v in chosen]

    given = f" | {tests(1)[0]}" if rng.random() < 0.4 else ""
    if rng.random() < 0.15:
        last = diagram.order[-1]
        return f"E[{outcome(last)} {rng.choice('-*')} {outcome(last)}{given}]"
    return f"P({rng.choice((', ', ', ', ', ', ' or ')).join(tests(rng.choice((1, 1, 2))))}{given})"


def random_sources(rng, nodes, *, partial=False):
    """Observations and experiments; with `partial`, some are marginal, conditional or at one value."""
    sources = []
    for _ in range(rng.randint(1, 3)):
        order = rng.sample(nodes, len(nodes))
        do = [
            (order.pop(), 0 if partial and rng.random() < 0.1 else None)
            for _ in range(rng.choice((0, 1, 1, 2)))
        ]
        if partial and len(order) > 1 and rng.random() < 0.4:
            order.pop()
        given = (
            [(order.pop(), rng.choice((None, 0)))]
            if partial and len(order) > 1 and rng.random() < 0.3
            else []
        )
        sources.append(Distribution(tuple(sorted(order)), tuple(given), tuple(sorted(do))))
    return sources


def random_problem(seed, kind):
    """A theory, a term and sources, for the kinds `effect`, `sources`, `partial` and `counterfactual`."""
    rng = random.Random(f"{kind} {seed}")
    nodes = list("ABCDFGH"[: rng.randint(5, 7) if kind == "effect" else rng.randint(3, 5)])
    diagram = naive.random_diagram(rng, nodes, arrows=0.5, arcs=1.3 / len(nodes))
    if len(diagram.arcs) > 5 or rng.random() < 0.15:
        diagram = Diagram(
            diagram.nodes, diagram.arrows, diagram.arcs[:2], (("L", tuple(rng.sample(nodes, 3))),)
        )
    domains = naive.random_domains(rng, nodes, (2,) * 14 + (3, 3, 3, 1))
    theory = Theory(domains, diagram, single_world=kind == "counterfactual" and rng.random() < 0.3)
    if kind == "counterfactual":
        sources = [Distribution(tuple(nodes)), *random_sources(rng, nodes)] if rng.random() < 0.5 else []
        return theory, random_counterfactual(rng, diagram, domains), sources, rng
    y = rng.choice(diagram.order[-2:])
    x, *others = rng.sample([v for v in nodes if v != y], len(nodes) - 1)
    do = [x, others.pop()] if rng.random() < 0.3 else [x]
    given = [others.pop()] if others and rng.random() < 0.3 else []
    term = f"P({y} | do({', '.join(do)}){''.join(', ' + v for v in given)})".lower().replace("p(", "P(", 1)
    return (
        theory,
        term,
        [] if kind == "effect" else random_sources(rng, nodes, partial=kind == "partial"),
        rng,
    )
