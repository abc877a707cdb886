"""Several `graph` statements as one class of diagrams, if any of them is a `like`, a CPDAG or a PAG."""

import itertools
from collections.abc import Iterable, Sequence

from pchlogic import limits
from pchlogic.errors import InputError, Span
from pchlogic.graphs.patterns import Pattern
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram, Edge
from pchlogic.syntax.text import name_text


def joined(whole: Diagram, pieces: Sequence[tuple[Diagram, Span]]) -> Pattern:
    """`whole` has their nodes, arrows, arcs and latents. A class with no member is refused."""
    patterns = [piece for piece, _ in pieces if isinstance(piece, Pattern)]
    span = next(span for piece, span in reversed(pieces) if _has_edges(piece) or piece is patterns[0])
    like = [isinstance(piece, Pattern) and piece.kind == "like" for piece, _ in pieces if _has_edges(piece)]
    if all(like):
        return Pattern(whole.nodes, whole.arrows, whole.arcs, whole.latents)
    if any(each.kind == "like" for each in patterns):
        raise InputError(
            "the edges of a graph add up, so say `like` in each statement or in none; "
            "`order`, or the marks of a PAG, can say what is known of their directions",
            span,
        )
    pattern = Pattern(
        whole.nodes,
        whole.arrows,
        whole.arcs,
        whole.latents,
        "pag" if whole.arcs or any(each.kind == "pag" for each in patterns) else "pdag",
        _unordered(each.undirected for each in patterns),
        tuple(dict.fromkeys(edge for each in patterns for edge in each.partial)),
        _unordered(each.nondirected for each in patterns),
    )
    try:
        return _checked(pattern)
    except InputError as error:
        raise InputError(error.cause, span) from None


def _checked(pattern: Pattern) -> Pattern:
    from pchlogic.graphs.marks import separations_of

    if pattern.latents:
        raise InputError("the marks of a CPDAG or a PAG speak of observed variables, so it has no latent")
    if pattern.undirected and pattern.kind == "pag":
        raise InputError(
            "`--` belongs to a CPDAG, which has no `<->` and no circle. In a PAG it would mean selection, "
            "which is not supported; an edge that is open at both ends is `o-o` there"
        )
    seen: set[frozenset[str]] = set()
    for edge in (written[::2] for written in pattern.edges):
        if frozenset(edge) in seen:
            raise InputError(f"two edges join {' and '.join(map(name_text, edge))}; a CPDAG or a PAG has one")
        seen.add(frozenset(edge))
    try:
        with budget.within(steps=limits.PATTERN_STEPS):
            separations_of(pattern)
    except budget.OutOfSteps:
        raise InputError(
            f"no diagram with these marks was found within the limit of {limits.PATTERN_STEPS:,} steps"
        ) from None
    return pattern


def _has_edges(piece: Diagram) -> bool:
    return bool(piece.arrows or piece.arcs or piece.latents or (isinstance(piece, Pattern) and piece.is_open))


def _unordered(groups: Iterable[Iterable[Edge]]) -> tuple[Edge, ...]:
    return tuple({frozenset(edge): edge for edge in itertools.chain(*groups)}.values())
