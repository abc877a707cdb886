"""What a mechanism reads, what it can give, and the diagram that a model's mechanisms draw."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from pchlogic import limits
from pchlogic.errors import InputError
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, linked
from pchlogic.models.inference.elimination import Weights, marginal
from pchlogic.models.inference.network import Fault, Function, Network
from pchlogic.models.inference.worlds import mass, worlds_of
from pchlogic.models.reals import is_zero
from pchlogic.models.scm import Model
from pchlogic.syntax.any_values import real_variables
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.tree import Assignment, Domains, Outcome, Quantity, Value, rebuild

_FEW_INPUTS = 1024  # up to this many joint values of the inputs are simply listed


def inputs(model: Model, variable: str) -> tuple[str, ...]:
    """The variables and the noise that its mechanism names, in order of appearance."""
    return worlds_of(model).inputs[variable]


def tabulate(model: Model, variable: str) -> dict[tuple[Value, ...], Value]:
    """The mechanism's value for all values of its `inputs`."""
    worlds = worlds_of(model)
    choices = [
        model.domains.get(name) or worlds.blocks[name].values(name) for name in worlds.inputs[variable]
    ]
    budget.fit(math.prod(map(len, choices)), limits.TABLE_ROWS, "rows in one table")
    function, first = worlds.functions[variable], model.domains[variable][0]
    # Dependent noise may never take some combination of its values, and there any value will do.
    values = ((row, function[row]) for row in itertools.product(*choices))
    return {row: first if isinstance(value, Fault) else value for row, value in values}


def infer_domain(mechanism: Quantity, domains_of_inputs: Domains) -> tuple[Value, ...]:
    """{0, 1} if no input gives another value, else every value that some input gives."""
    function = Function(mechanism)
    values = _image(function, [domains_of_inputs[leaf.variable] for leaf in function.leaves])
    if any(isinstance(value, Fault) for value in values):
        escape(mechanism, domains_of_inputs, [value for value in values if not isinstance(value, Fault)])
    if all(value in (0, 1) for value in values):
        return (0, 1)
    return (*sorted(v for v in values if not isinstance(v, str)), *(v for v in values if isinstance(v, str)))


def escape(mechanism: Quantity, domains_of_inputs: Domains, domain: Iterable[Value]) -> Assignment | None:
    """An input at which the value leaves the domain. An input without any value raises InputError."""
    function, allowed = Function(mechanism), set(domain)
    names = [leaf.variable for leaf in function.leaves]
    choices = [domains_of_inputs[name] for name in names]
    if allowed.issuperset(_image(function, choices)):
        return None
    for place in range(len(choices)):
        while (half := len(choices[place]) // 2) > 0:
            whole, choices[place] = choices[place], choices[place][:half]
            if allowed.issuperset(_image(function, choices)):
                choices[place] = whole[half:]
    found = tuple((name, choice[0]) for name, choice in zip(names, choices, strict=True))
    if isinstance(fault := function[tuple(value for _, value in found)], Fault):
        where = ", ".join(f"{name}={value}" for name, value in found)
        raise InputError(f"{fault.cause} (at {where})" if where else fault.cause)
    return found


def diagram_of(model: Model) -> Diagram:
    """An arrow for each argument of a mechanism, and an arc where two read shared or dependent noise."""
    if real_variables(model.domains):
        from pchlogic.models.gaussian import membership

        return membership.diagram_of(model)
    worlds = worlds_of(model)
    arcs: dict[tuple[str, str], None] = {}
    for block in model.noise:
        own = {
            v: [worlds.noise(n) for n in worlds.inputs[v] if n in block.names] for v in worlds.readers[block]
        }
        for a, b in itertools.combinations(own, 2):
            budget.tick()
            if set(own[a]) & set(own[b]) or not independent(*worlds.law(own[a] + own[b]), len(own[a])):
                arcs[a, b] = None
    arrows = tuple((parent, variable) for variable in model.domains for parent in worlds.parents[variable])
    return Diagram(tuple(model.domains), arrows, tuple(arcs))


def components(model: Model) -> list[tuple[str, ...]]:
    """The variables, in causal order, grouped so that no two groups read the same block of noise."""
    return list(map(tuple, linked(model.mechanisms, worlds_of(model).reads.__getitem__)))


def influences(model: Model, cause: str, variable: str) -> bool:
    """Whether some response of positive mass changes with the cause, all other variables held fixed."""
    worlds = worlds_of(model)
    if cause not in worlds.parents[variable]:
        return False
    network = worlds.network
    free = {parent: network.free(model.domains[parent]) for parent in worlds.parents[variable]}
    fixed = {**free, cause: network.constant(model.domains[cause][0])}
    weights, _ = network.law([worlds.response(variable, free), worlds.response(variable, fixed)])
    return any(a != b for a, b in weights)


def restriction(model: Model, variables: Collection[str]) -> Model:
    """The model of these variables alone: the mechanism of each other one is written where it is read."""
    if len(variables) == len(model.domains):
        return model
    kept: dict[str, Quantity] = {}
    hidden: dict[str, Quantity] = {}
    for variable, mechanism in model.mechanisms.items():
        (kept if variable in variables else hidden)[variable] = substituted(mechanism, hidden)
    return replace(
        model, domains={variable: model.domains[variable] for variable in variables}, mechanisms=kept
    )


def pruned(model: Model) -> Model:
    """Without the blocks of noise that nothing reads."""
    read = {leaf.variable for mechanism in model.mechanisms.values() for leaf in outcomes_in(mechanism)}
    return replace(model, noise=tuple(block for block in model.noise if read.intersection(block.names)))


def substituted(mechanism: Quantity, replacements: Mapping[str, Quantity]) -> Quantity:
    """The mechanism with these quantities in place of some of its inputs."""
    budget.tick()
    if isinstance(mechanism, Outcome):
        return replacements.get(mechanism.variable, mechanism)
    return rebuild(mechanism, lambda part: substituted(part, replacements))


def independent(weights: Weights, total: int, split: int) -> bool:
    """Whether the columns of a law before `split` are independent of the others."""
    left = marginal(weights, range(split))
    right = marginal(weights, range(split, len(next(iter(weights)))))
    if len(left) * len(right) != len(weights):
        return False
    gaps = (weight * total - left[row[:split]] * right[row[split:]] for row, weight in weights.items())
    return all(not gap or is_zero(mass(gap, 1)) for gap in gaps)


def _image(function: Function, choices: Sequence[Sequence[Value]]) -> list[Any]:
    if math.prod(map(len, choices)) <= _FEW_INPUTS:
        return list(dict.fromkeys(map(function.__getitem__, itertools.product(*choices))))
    network = Network()
    weights, _ = network.law([network.compute(function, [network.free(values) for values in choices])])
    return [value for (value,) in weights]
