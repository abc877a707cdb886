"""The deliberately naive encoding: one Z3 real for each response type, and one problem for each causal order.

It reads the syntax trees itself, and shares with the product only the data types.
A latent counts as arcs among its children, so `exact` says whether a solution is sure to be a model.
"""

import functools
import itertools
import math
from fractions import Fraction

import numpy as np
import z3

from pchlogic.kernel import budget
from pchlogic.models.theory import Agrees, Data, Holds, Markovian, Order, Positive
from pchlogic.syntax import tree
from pchlogic.syntax.tree import Outcome, settings
from tests.support import naive

MOST_UNITS = 1 << 22
EFFORT = 60_000  # in Z3's own units, which do not depend on the machine or its load

_ARRAYS = {
    "+": np.add,
    "*": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.logical_and,
    "or": np.logical_or,
    "xor": np.logical_xor,
    "iff": lambda a, b: (a != 0) == (b != 0),
    "implies": lambda a, b: (a == 0) | (b != 0),
    "neg": np.negative,
    "abs": np.abs,
    "not": np.logical_not,
}
_SMT = {"!=": "distinct", "implies": "=>", "iff": "=", "neg": "-"}
_BINDERS = {"sum": "+", "prod": "*", "forall": "and", "exists": "or"}
_NEUTRAL = {"+": "0.0", "*": "1.0", "and": "true", "or": "false"}


def briefly(script: str) -> bool:
    for solver in (z3.SimpleSolver(), z3.Then("simplify", "purify-arith", "elim-term-ite", "nlsat").solver()):
        solver.set(rlimit=EFFORT, timeout=2000)
        solver.from_string(script)
        if (verdict := solver.check()) != z3.unknown:
            return verdict == z3.sat
    raise budget.GaveUp("Z3 did not answer")


def satisfiable(theory, goal, solve=briefly) -> bool:
    """Whether some model meets `goal(types)`, a condition in SMT-LIB. Raises GaveUp if Z3 cannot tell."""
    for parents in structures(theory):
        types = Types(theory, parents)
        if solve(_script(goal(types), types)):
            return True
    return False


def separable(theory, higher, lower) -> bool:
    """Whether two models agree on the lower layer, and differ on the higher layer or on a term."""
    for mine, yours in itertools.combinations_with_replacement(structures(theory), 2):
        both = Types(theory, mine, "a"), Types(theory, yours, "b")
        if isinstance(higher, int):
            differ = f"(not {_same(*(types.layer(theory.domains, higher) for types in both))})"
        else:
            values = (
                [types.term(higher, b) for types in both] for b in naive.bindings(higher, theory.domains)
            )
            differ = applied("or", (f"(distinct {a} {b})" for a, b in values))
        agree = _same(*(types.layer(theory.domains, lower) for types in both))
        if briefly(_script(f"(and {agree} {differ})", *both)):
            return True
    return False


def structures(theory):
    """Each variable's parents, in causal order, for every order that the theory allows."""
    diagram, orders = theory.diagram, [a.variables for a in theory.assumptions if isinstance(a, Order)]
    if diagram is not None and not orders:
        return [{v: diagram.parents[v] for v in diagram.order}]
    budget.fit(math.factorial(len(theory.domains)), MOST_UNITS, "orders")
    found = {}
    for order in itertools.permutations(theory.domains):
        if all(tuple(v for v in order if v in listed) == listed for listed in orders):
            parents = {
                v: tuple(p for p in order[:n] if diagram is None or p in diagram.parents[v])
                for n, v in enumerate(order)
            }
            found.setdefault(frozenset((v, frozenset(ps)) for v, ps in parents.items()), parents)
    return list(found.values())


def size(theory, parents) -> int:
    """The number of units: one response type for each variable."""
    sizes = {v: len(domain) for v, domain in theory.domains.items()}
    return math.prod(sizes[v] ** min(math.prod(sizes[p] for p in parents[v]), 64) for v in parents)


def confounded(theory):
    """The pairs of variables that may share noise."""
    if theory.says(Markovian):
        return set()
    if theory.diagram is None:
        return set(itertools.permutations(theory.domains, 2))
    groups = [*theory.diagram.arcs, *(children for _, children in theory.diagram.latents)]
    return {pair for group in groups for pair in itertools.permutations(group, 2)}


def exact(theory) -> bool:
    """Whether the latents, if any, are as free as arcs: no two of them, and no arc, meet at a variable."""
    if theory.diagram is None or theory.says(Markovian):
        return True
    children = [child for _, group in theory.diagram.latents for child in group]
    return len(set(children)) == len(children) and not any(
        set(arc) & set(children) for arc in theory.diagram.arcs
    )


def apart(variables, links):
    """Each set of variables, with all the others that no link joins to it."""
    for size in range(1, len(variables)):
        for side in itertools.combinations(variables, size):
            far = tuple(v for v in variables if v not in side and not any((v, s) in links for s in side))
            if far:
                yield side, far


def rows(domains, variables):
    return list(itertools.product(*([(v, value) for value in domains[v]] for v in variables)))


def applied(operator, operands):
    parts = list(operands)
    return f"({operator} {' '.join(parts)})" if len(parts) > 1 else parts[0] if parts else _NEUTRAL[operator]


def numeral(value):
    size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size


class Types:
    """One model, whose mechanisms read `parents`. Arrays run over its units, one axis for each block."""

    def __init__(self, theory, parents, tag="a"):
        budget.fit(size(theory, parents), MOST_UNITS, "response types")
        self.theory, self.domains, self.parents, self.tag = theory, theory.domains, parents, tag
        self.cells = {v: rows(self.domains, parents[v]) for v in parents}
        self.links = confounded(theory)
        self.blocks = [list(parents)] if theory.single_world else _components(parents, self.links)
        counts = {v: len(self.domains[v]) ** len(self.cells[v]) for v in parents}
        self.shape = tuple(math.prod(counts[v] for v in block) for block in self.blocks)
        self.types = {}
        for block, index in zip(self.blocks, np.indices(self.shape, sparse=True), strict=True):
            for v in block:
                index, self.types[v] = np.divmod(index, counts[v])
        masses = [[f"{tag}{axis}_{n}" for n in range(count)] for axis, count in enumerate(self.shape)]
        self.unknowns = [*itertools.chain(*masses), *(f"{tag}_{p.name}" for p in theory.parameters)]
        self.conditions = [f"(>= {mass} 0.0)" for block in masses for mass in block]
        self.conditions += [f"(= {applied('+', block)} 1.0)" for block in masses]
        for p in theory.parameters:
            for end, closed, relation in zip((p.lower, p.upper), p.closed, "><", strict=True):
                if end is not None:
                    self.conditions.append(f"({relation}{'=' * closed} {tag}_{p.name} {numeral(end)})")
        self._independences()
        for assumption in theory.assumptions:
            self.conditions.extend(list(self._assumed(assumption)))

    def claim(self, formula):
        """That it holds for all values of its free symbols. Each denominator becomes a condition."""
        return applied("and", (self.formula(formula, b) for b in naive.bindings(formula, self.domains)))

    def formula(self, node, binding):
        match node:
            case tree.Compare(relation, left, right):
                return (
                    f"({_SMT.get(relation, relation)} {self.term(left, binding)} {self.term(right, binding)})"
                )
            case tree.Connective(name, operands):
                return f"({_SMT.get(name, name)} {' '.join(self.formula(o, binding) for o in operands)})"
            case tree.If():
                return f"(ite {' '.join(self.formula(part, binding) for part in tree.children(node))})"
            case tree.Bind("forall" | "exists"):
                return self._fold(node, binding, self.formula)
            case tree.Independent(left, right, given):
                return self._independent(*([self.at(o, binding) for o in g] for g in (left, right, given)))
        return f"(distinct {self.term(node, binding)} 0.0)"

    def term(self, node, binding):
        match node:
            case tree.Const() | tree.Symbol():
                return numeral(binding[node] if isinstance(node, tree.Symbol) else node.value)
            case tree.Param(name):
                return f"{self.tag}_{name}"
            case tree.Prob(body, given, do) | tree.Mean(body, given, do):
                world = {v: self.at(to, binding) for v, to in do}
                values = self.at(body, binding, world)
                values = values != 0 if isinstance(node, tree.Prob) else values
                if given is None:
                    return self.mean(values)
                met = self.at(given, binding, world) != 0
                return self._quotient(self.mean(values * met), self.mean(met))
            case tree.Apply("^", (base, tree.Const(power))):
                whole = applied("*", [self.term(base, binding)] * abs(power))
                return self._quotient("1.0", whole) if power < 0 else whole
            case tree.Apply(name, operands):
                parts = [self.term(operand, binding) for operand in operands]
                if name in ("min", "max", "abs"):
                    parts += [f"(- {parts[0]})"] * (name == "abs")
                    choice = f"(ite ({'<' if name == 'min' else '>'} ?a ?b) ?a ?b)"
                    return functools.reduce(lambda a, b: f"(let ((?a {a}) (?b {b})) {choice})", parts)
                return (
                    self._quotient(*parts) if name == "/" else f"({_SMT.get(name, name)} {' '.join(parts)})"
                )
            case tree.If(test, then, otherwise):
                branches = f"{self.term(then, binding)} {self.term(otherwise, binding)}"
                return f"(ite {self.formula(test, binding)} {branches})"
            case tree.Bind("sum" | "prod"):
                return self._fold(node, binding, self.term)
        return f"(ite {self.formula(node, binding)} 1.0 0.0)"

    def at(self, node, binding=None, world=None):
        """The value of a quantity at each unit."""
        inner = [self.at(child, binding, world) for child in tree.children(node)]
        match node:
            case tree.Const() | tree.Symbol():
                return np.array(_code(binding[node] if isinstance(node, tree.Symbol) else node.value))
            case Outcome(variable, own):
                values = {**(world or {}), **dict(zip(dict(own), inner, strict=True))}
                for v in self.parents:
                    if v not in values:
                        values[v] = self._response(v, values)
                    if v == variable:
                        return values[v]
            case tree.Compare(relation):
                return naive.RELATIONS[relation](*inner) * 1
            case tree.If():
                return np.where(*inner)
        function = _ARRAYS[node.operator if isinstance(node, tree.Apply) else node.connector]
        return (function(*inner) if len(inner) == 1 else functools.reduce(function, inner)) * 1

    def mean(self, values, axis=0):
        """Types of one block that leave the same polynomial in the other blocks share a bracket."""
        budget.tick()
        if axis == len(self.shape):
            return numeral(int(values))
        values, groups = np.broadcast_to(values, self.shape[axis:]), {}
        for n in np.flatnonzero(values.reshape(len(values), -1).any(axis=1)):
            groups.setdefault(values[n].tobytes(), []).append(n)
        terms = []
        for group in groups.values():
            masses = (
                [] if len(group) == len(values) else [applied("+", (f"{self.tag}{axis}_{n}" for n in group))]
            )
            terms.append(applied("*", [*masses, self.mean(values[group[0]], axis + 1)]))
        return applied("+", terms)

    def law(self, arrays):
        """The probability of each row of values that some unit has."""
        table = np.stack([np.broadcast_to(array, self.shape) for array in [0, *arrays]], axis=-1)
        found = np.unique(table.reshape(-1, len(arrays) + 1), axis=0)
        return {tuple(row[1:].tolist()): self.mean((table == row).all(axis=-1)) for row in found}

    def layer(self, domains, layer):
        """All that a layer says of these variables."""
        return {
            (n, row): mass
            for n, outcomes in enumerate(experiments(domains, layer))
            for row, mass in self.law(list(map(self.at, outcomes))).items()
        }

    def _response(self, variable, values):
        cell = 0
        for parent in self.parents[variable]:
            places = sum(n * (values[parent] == _code(x)) for n, x in enumerate(self.domains[parent]))
            cell = cell * len(self.domains[parent]) + places
        domain = np.array(list(map(_code, self.domains[variable])))
        return domain[self.types[variable] // len(domain) ** cell % len(domain)]

    def _quotient(self, above, below):
        self.conditions.append(f"(distinct {below} 0.0)")
        return f"(/ {above} {below})"

    def _fold(self, node, binding, read):
        values = itertools.product(*(self.domains[symbol.variable] for symbol in node.symbols))
        scopes = ({**binding, **dict(zip(node.symbols, row, strict=True))} for row in values)
        return applied(_BINDERS[node.binder], (read(node.body, scope) for scope in scopes))

    def _independent(self, left, right, given):
        whole, base = self.law(left + right + given), self.law(given)
        pairs = itertools.product(self.law(left + given).items(), self.law(right + given).items())
        return applied(
            "and",
            (
                f"(= (* {whole.get(a[: len(left)] + b, '0.0')} {base[a[len(left) :]]}) (* {p} {q}))"
                for (a, p), (b, q) in pairs
                if a[len(left) :] == b[len(right) :]
            ),
        )

    def _independences(self):
        """Those that the split into blocks does not give."""
        inputs = sorted({parent for parents in self.parents.values() for parent in parents})
        for block in self.blocks:
            for sides in apart(block, self.links):
                for world in rows(self.domains, inputs) if self.theory.single_world else [None]:
                    values = {v: _code(value) for v, value in world or ()}
                    left, right = (
                        [self.types[v] if world is None else self._response(v, values) for v in side]
                        for side in sides
                    )
                    self.conditions.append(self._independent(left, right, []))

    def _assumed(self, assumption):
        match assumption:
            case Holds(formula):
                yield self.claim(formula)
            case Positive():
                for row in rows(self.domains, self.domains):
                    yield f"(> {self.mean(self.at(tree.event(row)))} 0.0)"
            case Data(head, strata):
                for stratum, row in itertools.product(strata, rows(self.domains, head.outcomes)):
                    share = stratum.masses.get(tuple(value for _, value in row), Fraction(0))
                    events = (tree.event(stratum.given + part, stratum.do) for part in (row, ()))
                    above, below = (self.mean(self.at(event)) for event in events)
                    yield f"(and (> {below} 0.0) (= {above} (* {numeral(share)} {below})))"
            case Agrees(model, layer):
                masses = {
                    (n, tuple(map(_code, row))): numeral(mass)
                    for n, outcomes in enumerate(experiments(model.domains, layer))
                    for row, mass in law_in(model, outcomes).items()
                }
                yield _same(self.layer(model.domains, layer), masses)


def experiments(domains, layer):
    """Lists of outcomes, whose joint laws are all that a layer says."""
    worlds = naive.interventions(domains) if layer > 1 else [()]
    lists = [[Outcome(v, settings(do)) for v in domains if v not in dict(do)] for do in worlds]
    return [list(itertools.chain(*lists))] if layer == 3 else lists


def law_in(model, outcomes):
    law, worlds = {}, [tuple((v, to.value) for v, to in outcome.settings) for outcome in outcomes]
    for unit, mass in naive.units(model):
        solutions = {do: naive.solve(model, unit, do) for do in set(worlds)}
        row = tuple(solutions[do][outcome.variable] for do, outcome in zip(worlds, outcomes, strict=True))
        law[row] = law.get(row, 0) + mass
    return law


def _components(variables, links):
    blocks = []
    for v in variables:
        joined = [block for block in blocks if any((v, w) in links for w in block)]
        blocks = [*(block for block in blocks if block not in joined), [*itertools.chain(*joined), v]]
    return blocks


def _code(value):
    """A named value as a number that no domain holds."""
    return 1000 + int.from_bytes(value.encode()) % 1_000_003 if isinstance(value, str) else value


def _same(first, second):
    return applied("and", (f"(= {first.get(k, '0.0')} {second.get(k, '0.0')})" for k in {**first, **second}))


def _script(goal, *models):
    declarations = "".join(f"(declare-const {name} Real)" for types in models for name in types.unknowns)
    conditions = [condition for types in models for condition in types.conditions]
    return f"{declarations}(assert {applied('and', [*conditions, goal])})"
