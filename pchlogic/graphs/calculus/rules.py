"""The three rules of do-calculus (Pearl 1995a), on the shapes of probabilities.

A rule does not look at values, and one use of it costs one test of separation in a mutilated diagram.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from pchlogic.graphs.independences import district, family
from pchlogic.graphs.separation import Path, open_path
from pchlogic.kernel.diagram import Diagram, reach
from pchlogic.syntax.tree import Expr, Independent, Outcome


@dataclass(frozen=True)
class Shape:
    """P(outcomes | do(done), seen), for three disjoint sets of variables."""

    outcomes: frozenset[str]
    seen: frozenset[str] = frozenset()
    done: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Use:
    """One use of a rule: the separation that it needs in a mutilated diagram, and what spoils that."""

    rule: str
    separation: Independent
    into: tuple[str, ...] = ()
    out_of: tuple[str, ...] = ()
    obstacle: Path | str | None = None
    along: tuple[Expr, ...] = ()  # the nodes of that path, where they are potential outcomes


def within_kernel(diagram: Diagram, node: str, context: Collection[str]) -> Shape:
    """The node given the rest of its district in the context, with the parents of that district set."""
    members = frozenset(district(diagram, node, context))
    return Shape(frozenset([node]), members - {node}, frozenset(family(diagram, members)) - members)


def independence(left: Iterable[str], right: Iterable[str], given: Iterable[str] = ()) -> Independent:
    return Independent(*(tuple(map(Outcome, group)) for group in (left, right, given)))


def use(diagram: Diagram, before: Shape, after: Shape) -> Use:
    """The rule between two shapes that differ by one rewrite."""
    seen, done = before.seen & after.seen, before.done & after.done
    observed, forced = before.seen ^ after.seen, before.done ^ after.done
    into, out_of = done, frozenset[str]()
    if not forced:
        rule = "rule 1"
    elif observed:
        rule, out_of = "rule 2", forced
    else:
        ancestors = reach(seen, lambda node: () if node in done else diagram.parents[node])
        rule, into = "rule 3", done | forced.difference(ancestors)
    sets = [diagram.sort(group) for group in (before.outcomes, observed | forced, done | seen)]
    path = open_path(diagram.mutilated(into, out_of), *sets)
    return Use(rule, independence(*sets), diagram.sort(into), diagram.sort(out_of), path)


def rewrites(shape: Shape, goal: Shape) -> list[Shape]:
    """The shapes one rule nearer to `goal`: a rule takes all the variables that change their role alike."""
    seen, done = shape.seen, shape.done
    old, new = seen | done, goal.seen | goal.done
    to_see, to_do = done & goal.seen, seen & goal.done
    options = [
        (seen & new, done),
        (seen, done & new),
        (seen | to_see, done - to_see),
        (seen - to_do, done | to_do),
        (seen, done | (goal.done - old)),
        (seen | (goal.seen - old), done),
    ]
    return [Shape(shape.outcomes, *option) for option in options if option != (seen, done)]


def route(diagram: Diagram, start: Shape, goal: Shape) -> list[tuple[Shape, Use]] | None:
    """Licensed rewrites that lead from `start` to `goal`, each with the shape that it gives."""
    dead_ends: set[Shape] = set()

    def onward(shape: Shape) -> list[tuple[Shape, Use]] | None:
        if shape == goal:
            return []
        for following in rewrites(shape, goal):
            if following not in dead_ends:
                step = use(diagram, shape, following)
                if step.obstacle is None and (rest := onward(following)) is not None:
                    return [(following, step), *rest]
        dead_ends.add(shape)
        return None

    return onward(start)
