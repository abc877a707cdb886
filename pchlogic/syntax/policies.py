"""Settings whose right sides read variables, and settings of paths, written out as nested subscripts.

Each right side is read in the world of all the other settings, so do(A=1, B=L) is _{A=1, B=L_{A=1}}. The last
node of a path is set to its own response to what the paths and its other parents bring (Shpitser and Tchetgen
Tchetgen 2016), so under X -> M -> Y, X -> Y the setting X -> Y := 1 is _{Y=Y_{M=M, X=1}}.
"""

import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from pchlogic.errors import InputError
from pchlogic.kernel.diagram import reach
from pchlogic.syntax import sorts
from pchlogic.syntax.binders import apart
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.names import Names
from pchlogic.syntax.outcomes import map_outcomes, outcomes_in, under
from pchlogic.syntax.regimes import Path, Regime, Varied
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Const, Expr, Mean, Outcome, Prob, Settings, rebuild, walk


def moved(quantity: Expr, world: Settings) -> Expr:
    """Read in that world, whose symbols no binder captures. The variables' own subscripts win."""
    sorts.check_size(quantity)
    return under(apart(quantity, [symbol for _, value in world for symbol in free_symbols(value)]), world)


def entered(quantity: Expr, regime: Regime, names: Names, outer: Sequence[Regime] = ()) -> Expr:
    """Read under that regime."""
    (inside,), world = covering(regime, [quantity], names, outer)
    return moved(inside, world)


def covering(
    regime: Regime, parts: Sequence[Expr], names: Names, outer: Sequence[Regime] = ()
) -> tuple[list[Expr], Settings]:
    """The parts of a term under do(regime), and the settings that are still to cover them.

    A policy is a mechanism, so it follows an outcome's subscript: Y_{Z=1} under do(X := Z) has X=1.
    """
    world = nested(regime, names, outer)
    if not (regime.policies or regime.paths) or not any(o.settings for o in outcomes_in(*parts)):
        return list(parts), world

    def inside(outcome: Outcome) -> Outcome:
        if regime.paths and any(map(_is_response, outcome.settings)):
            raise InputError("edges and paths are set both in a subscript and in `do( )`; list them in one")
        own = {variable: map_outcomes(value, inside) for variable, value in outcome.settings}
        uncut = {path: value for path, value in regime.paths.items() if own.keys().isdisjoint(path[1:])}
        both = Regime(regime.settings | own, regime.covered - own.keys(), uncut)
        found = Outcome(outcome.variable, tuple(sorted(nested(both, names, outer))))
        sorts.check_size(found)
        return found

    symbols = [symbol for _, value in world for symbol in free_symbols(value)]
    for part in parts:
        sorts.check_size(part)
    return [map_outcomes(apart(part, symbols), inside) for part in parts], ()


def order_under(outer: Sequence[Regime], known: Names) -> Names:
    """What is known of the causal order once the inputs of these policies are parents too."""
    policies = (policy for regime in outer for policy in regime.policies.items())
    arrows = [(o.variable, v) for v, value in policies for o in outcomes_in(value) if o.variable != v]
    if not arrows:
        return known
    kept = (
        order for order in known.orders if all(b in order and a in order[: order.index(b)] for a, b in arrows)
    )
    found = replace(known, parents=known.parents and dict(known.parents), orders=tuple(kept))
    if found.parents is not None:
        found.add_arrows(arrows)
    return found


def nested(regime: Regime, names: Names, outer: Sequence[Regime] = ()) -> Settings:
    """Its settings, with every right side read in the enclosing world, which is that of the `outer` ones."""
    settings = regime.settings
    reads = {variable: [value] for variable, value in regime.policies.items()}
    fixed = [variable for variable in settings if variable not in reads]
    for path, value in regime.paths.items():
        reads.setdefault(path[-1], [Outcome(path[-1])]).append(value)
    known = order_under(outer, names.by_diagram() if regime.paths else names) if reads else names
    needs = _needs(reads, known)
    names.rests_on_graph |= bool(regime.paths) or (len(reads) > 1 and names.parents is not None)
    names.rests_on_order |= bool(regime.paths) or len(reads) > 1
    found = dict(settings)

    def among_others(value: Expr, variable: str, world: Settings) -> Expr:
        """Their policies follow the subscripts of a right side, as they do those of a term."""
        if not needs[variable] or not any(outcome.settings for outcome in outcomes_in(value)):
            return moved(value, world)
        others = {*fixed, *reach(needs[variable], needs.__getitem__)}
        paths = {path: to for path, to in regime.paths.items() if path[-1] in others}
        rest = Regime({v: to for v, to in settings.items() if v in others}, regime.covered, paths)
        return entered(value, rest, names, outer)

    for variable in needs:
        world = tuple((other, found[other]) for other in fixed + needs[variable])
        read = partial(among_others, variable=variable, world=world)
        if variable in settings:
            found[variable] = read(found[variable])
        else:
            found[variable] = _response(variable, {}, regime, world, known, read)
        sorts.check_size(found[variable])
    return tuple(found.items())


def _needs(reads: Mapping[str, Sequence[Expr]], names: Names) -> dict[str, list[str]]:
    """For each variable, the others whose settings may affect what it reads. Those come before it."""
    needs = {
        variable: [other for other in reads if other != variable and _reads(values, other, names)]
        for variable, values in reads.items()
    }
    try:
        return {variable: needs[variable] for variable in graphlib.TopologicalSorter(needs).static_order()}
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(name_text, error.args[1]))
        hint = "; a `graph` or an `order` can rule that out" if names.parents is None else ""
        raise InputError(
            f"these settings can form a cycle, since each may affect what the next reads: {cycle}{hint}"
        ) from None


def nested_size(regime: Regime, names: Names) -> int:
    """About how many outcomes its policies have, once they are nested. It refuses a cycle."""
    policies, sizes = regime.policies, dict[str, int]()
    for variable, earlier in _needs({v: [value] for v, value in policies.items()}, names).items():
        sizes[variable] = len(outcomes_in(policies[variable])) * (1 + sum(map(sizes.__getitem__, earlier)))
    return sum(sizes.values())


def _response(
    node: str,
    onward: Mapping[Path, Expr],
    regime: Regime,
    world: Settings,
    names: Names,
    read: Callable[[Expr], Expr],
) -> Expr:
    """What the node is for a reader that is on some paths. `onward` has their parts up to this node."""
    if (node,) in onward:
        return read(onward[node,])
    paths = {path: value for path, value in regime.paths.items() if path[-1] == node} | dict(onward)
    inputs: dict[str, Expr] = {
        name: to for name, to in world if isinstance(to, Varied) and node in to.variables
    }
    assert names.parents is not None
    for parent in names.parents[node] & names.domains.keys():
        parts = {path[:-1]: value for path, value in paths.items() if path[-2] == parent}
        inputs[parent] = (
            _response(parent, parts, regime, world, names, read) if parts else _read(parent, world, names)
        )
    return Outcome(node, tuple(sorted(inputs.items())))


def _read(variable: str, world: Settings, names: Names) -> Expr:
    """The variable in that world, without the settings that cannot reach it."""
    reaching = (
        (name, to)
        for name, to in world
        if any(names.may_affect(v, variable) for v in (to.variables if isinstance(to, Varied) else [name]))
    )
    return dict(world).get(variable) or moved(Outcome(variable), tuple(reaching))


def direct(expr: Expr) -> Expr:
    """With each variable that is set to a response of its own, as the end of a path is, as that response."""
    match expr:
        case Prob(body, given, do) | Mean(body, given, do) if any(map(_is_response, do)):
            return type(expr)(direct(moved(body, do)), given and direct(moved(given, do)))
        case Outcome(variable, world):
            own = (variable, dict(world).get(variable, Const(0)))
            if _is_response(own):
                return direct(own[1])
    return rebuild(expr, direct)


def _is_response(setting: tuple[str, Expr]) -> bool:
    variable, value = setting
    return isinstance(value, Outcome) and value.variable == variable


def _reads(values: Iterable[Expr], cause: str, names: Names) -> bool:
    """Whether setting the cause can change the values."""
    outcomes = (node for value in values for node in walk(value) if isinstance(node, Outcome))
    return any(cause not in dict(o.settings) and names.may_affect(cause, o.variable) for o in outcomes)
