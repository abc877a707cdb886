"""A deliberately naive evaluator, and seeded random models to hold the product against.

It sums over every value of all the noise and reads the syntax trees itself: it shares only the data types
with the product. Masses must be rational. A zero denominator raises ZeroDivisionError, unless a factor 0
rescues it.
"""

import functools
import itertools
import math
import operator
import random
from collections import Counter
from fractions import Fraction

from pchlogic.kernel.diagram import Diagram
from pchlogic.models.scm import Model, Noise
from pchlogic.syntax import tree
from pchlogic.syntax.tree import Outcome, Table

RELATIONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPERATORS = {
    "+": sum,
    "*": math.prod,
    "min": min,
    "max": max,
    "neg": lambda v: -v[0],
    "abs": lambda v: abs(v[0]),
    "/": lambda v: Fraction(v[0]) / v[1],
    "^": lambda v: Fraction(v[0]) ** int(v[1]),
    "and": all,
    "or": any,
    "not": lambda v: not v[0],
    "xor": lambda v: bool(v[0]) != bool(v[1]),
    "iff": lambda v: bool(v[0]) == bool(v[1]),
    "implies": lambda v: not v[0] or bool(v[1]),
}
BINDERS = {"sum": sum, "prod": math.prod, "forall": all, "exists": any}


class Unit(dict):
    """A value of all the noise, which remembers the worlds that were solved at it."""

    def __init__(self, pairs):
        super().__init__(pairs)
        self.solved = {}


@functools.lru_cache(maxsize=4)
def units(model):
    """Each joint value of the noise that has positive mass, with that mass."""
    found = []
    for rows in itertools.product(*(block.masses.items() for block in model.noise)):
        if mass := math.prod((mass for _, mass in rows), start=Fraction(1)):
            pairs = (zip(b.names, row, strict=True) for b, (row, _) in zip(model.noise, rows, strict=True))
            found.append((Unit(itertools.chain.from_iterable(pairs)), mass))
    return found


def solve(model, unit, do=()):
    """The value of every variable at one unit, under an intervention."""
    values, do = dict(unit), dict(do)
    for variable, mechanism in model.mechanisms.items():
        values[variable] = do[variable] if variable in do else read(mechanism, lambda o: values[o.variable])
    return values


def evaluate(model, expr, binding=None):
    """The value of a term, or the truth of a formula, whose free symbols have values in `binding`."""
    binding = binding or {}

    def scopes_of(symbols, outer):
        rows = itertools.product(*(model.domains[symbol.variable] for symbol in symbols))
        return [{**outer, **dict(zip(symbols, row, strict=True))} for row in rows]

    def at(unit, quantity, do, scope=binding):
        def leaf(node):
            if isinstance(node, tree.Symbol):
                return scope[node]
            if isinstance(node, tree.Bind):
                return BINDERS[node.binder](
                    [at(unit, node.body, do, s) for s in scopes_of(node.symbols, scope)]
                )
            own = {variable: at(unit, value, do, scope) for variable, value in node.settings}
            if (world := tuple({**do, **own}.items())) not in unit.solved:
                unit.solved[world] = solve(model, unit, world)
            return unit.solved[world][node.variable]

        return read(quantity, leaf)

    def leaf(node):
        match node:
            case tree.Symbol():
                return binding[node]
            case tree.Param(name):
                return model.values[name]
            case tree.Bind(binder, symbols, body):
                scopes = scopes_of(symbols, binding)
                if binder == "prod":
                    return _product([lambda scope=scope: evaluate(model, body, scope) for scope in scopes])
                return BINDERS[binder]([evaluate(model, body, scope) for scope in scopes])
            case tree.Independent(left, right, given):
                law = Counter()
                for unit, mass in units(model):
                    law[tuple(tuple(at(unit, o, {}) for o in group) for group in (left, right, given))] += (
                        mass
                    )
                return independent(law)
        body = node.event if isinstance(node, tree.Prob) else node.quantity
        above = below = Fraction(0)
        for unit, mass in units(model):
            do = {variable: at(unit, value, {}) for variable, value in node.do}
            if node.given is None or at(unit, node.given, do):
                value = at(unit, body, do)
                above += mass * (bool(value) if isinstance(node, tree.Prob) else value)
                below += mass
        return above / below

    return read(expr, leaf)


def bindings(expr, domains):
    """All values for the free symbols in which two symbols of one variable differ."""

    def free(node):
        if isinstance(node, tree.Symbol):
            return [node]
        bound = node.symbols if isinstance(node, tree.Bind) else ()
        return [symbol for child in tree.children(node) for symbol in free(child) if symbol not in bound]

    symbols = list(dict.fromkeys(free(expr)))
    for row in itertools.product(*(domains[symbol.variable] for symbol in symbols)):
        if len({(s.variable, value) for s, value in zip(symbols, row, strict=True)}) == len(symbols):
            yield dict(zip(symbols, row, strict=True))


def holds(model, formula):
    truths = [evaluate(model, formula, binding) for binding in bindings(formula, model.domains)]
    return all(truths)


def interventions(domains):
    """Every assignment to every subset of the variables, the empty one first."""
    for row in itertools.product(*((None, *values) for values in domains.values())):
        yield tuple(
            (variable, value) for variable, value in zip(domains, row, strict=True) if value is not None
        )


def layer_theory(model, layer):
    """All that a layer says of a model: two models over the same domains agree on it if this is equal."""
    domains = {
        variable: tuple(sorted(model.domains[variable], key=str)) for variable in sorted(model.domains)
    }
    worlds = list(interventions(domains)) if layer > 1 else [()]
    law = Counter()
    for unit, mass in units(model):
        solutions = [(do, tuple(map(solve(model, unit, do).get, domains))) for do in worlds]
        for key in [tuple(solutions)] if layer == 3 else solutions:
            law[key] += mass
    return dict(law)


def random_masses(rng: random.Random, count: int, *, zeros: bool = False) -> list[Fraction]:
    weights = [rng.randint(0 if zeros else 1, 6) for _ in range(count)]
    weights[rng.randrange(count)] += 1
    return [Fraction(weight, sum(weights)) for weight in weights]


def random_domains(rng: random.Random, variables, sizes=(2, 2, 3)):
    return {variable: tuple(range(rng.choice(sizes))) for variable in variables}


def random_model(rng: random.Random, domains, *, units: int = 4, order=None) -> Model:
    """Some random response types in a random causal order, with one noise behind all the variables."""
    order = list(order or rng.sample(list(domains), len(domains)))
    ranges = {**domains, "U": tuple(range(units))}
    mechanisms = {v: _random_table(rng, [*order[:k], "U"], ranges, domains[v]) for k, v in enumerate(order)}
    return Model("Random", domains, (_random_noise(rng, "U", units),), mechanisms)


def random_model_of(rng: random.Random, diagram: Diagram, domains, *, positive: bool = False) -> Model:
    """A model of a diagram: a noise for each variable, each arc and each latent.

    With `positive`, every assignment has positive probability, in every experiment too.
    """
    groups = [*diagram.arcs, *(children for _, children in diagram.latents)]
    shared = {f"C{number}": group for number, group in enumerate(groups)}
    sizes = {name: rng.randint(2, 3) for name in shared}
    sizes.update({f"U{variable}": len(domains[variable]) + rng.randint(0, 1) for variable in diagram.order})
    ranges = {**domains, **{name: tuple(range(size)) for name, size in sizes.items()}}
    mechanisms = {}
    for variable in diagram.order:
        inputs = [*diagram.parents[variable], *(name for name, group in shared.items() if variable in group)]
        own, domain = f"U{variable}", domains[variable]
        mechanisms[variable] = table = _random_table(rng, [*inputs, own], ranges, domain)
        for key in itertools.product(*(ranges[name] for name in inputs)) if positive else ():
            table.rows.update(
                zip(((*key, u) for u in rng.sample(ranges[own], len(domain))), domain, strict=True)
            )
    noise = tuple(_random_noise(rng, name, size) for name, size in sizes.items())
    return Model("Random", domains, noise, mechanisms)


def random_diagram(rng: random.Random, variables, *, arrows: float = 0.5, arcs: float = 0.3) -> Diagram:
    pairs = list(itertools.combinations(rng.sample(list(variables), len(variables)), 2))
    chosen = (tuple(pair for pair in pairs if rng.random() < chance) for chance in (arrows, arcs))
    return Diagram(tuple(variables), *chosen)


def _random_noise(rng, name, size):
    return Noise((name,), {(value,): mass for value, mass in enumerate(random_masses(rng, size))})


def _random_table(rng, inputs, ranges, domain):
    keys = itertools.product(*(ranges[name] for name in inputs))
    return Table(tuple(map(Outcome, inputs)), {key: rng.choice(domain) for key in keys})


def read(expr, leaf):
    match expr:
        case tree.Outcome():
            return leaf(expr)
        case tree.Table():
            return expr.rows[tuple([read(each, leaf) for each in expr.inputs])]
        case tree.Const(value):
            return value
        case tree.Compare(relation, left, right):
            return int(RELATIONS[relation](read(left, leaf), read(right, leaf)))
        case tree.If(condition, then, otherwise):
            return read(then if read(condition, leaf) else otherwise, leaf)
        case tree.Apply("*", operands):
            return _product([lambda operand=operand: read(operand, leaf) for operand in operands])
        case tree.Apply(name, operands) | tree.Connective(name, operands):
            result = OPERATORS[name]([read(operand, leaf) for operand in operands])
            return int(result) if isinstance(result, bool) else result
    return leaf(expr)


def _product(factors):
    values = []
    for factor in factors:
        try:
            values.append(factor())
        except ZeroDivisionError:
            values.append(None)
    if None in values and 0 not in values:
        raise ZeroDivisionError
    return 0 if 0 in values else math.prod(values)


def independent(law):
    """Whether the first two parts of each key are independent given the third."""
    left, right, given = Counter(), Counter(), Counter()
    for (a, b, c), mass in law.items():
        left[a, c] += mass
        right[b, c] += mass
        given[c] += mass
    return all(
        law[a, b, c] * given[c] == left[a, c] * right[b, c] for a, c in left for b, d in right if c == d
    )
