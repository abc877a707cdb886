"""What `identify` says beside its verdict: the hedge, a clash of worlds, a recanting witness, or advice."""

from collections.abc import Container, Iterator, Sequence

from pchlogic.engines.identification.problem import Problem
from pchlogic.graphs.identification.atoms import Obstacle
from pchlogic.kernel import budget
from pchlogic.models.theory import Holds, Theory
from pchlogic.questions.advice import advised
from pchlogic.questions.answers import Line, Unknown
from pchlogic.syntax.outcomes import under
from pchlogic.syntax.regimes import is_atomic
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Mean, Outcome, Prob, Term, children, walk


def obstacle_lines(obstacle: Obstacle, problem: Problem, roots: Container[str]) -> tuple[Line, ...]:
    """`roots` are the selection nodes."""
    district = _braces(obstacle.district)
    if obstacle.clash:
        places = _listed(obstacle.clash)
        joined = f"The term joins the responses of {district} in worlds whose values differ at {places}."
        return ((joined,), *_recanting(obstacle, problem))

    def intervention(names: Sequence[str]) -> str:
        """That of the sources with this hedge. A root that is 0 in one of them is no part of it."""
        sources = [dict(given.do) for given in problem.givens if dict(given.do).keys() == set(names)]
        shown = [name for name in names if name not in roots or all(do[name] for do in sources)]
        return f" under do({_listed(shown)})" if shown else ""

    lines = [
        f"{_braces(hedge.forest)} and {district} form a hedge{intervention(hedge.do)}: "
        "arcs connect each set, and every node of the first is an ancestor of the second inside it."
        for hedge in obstacle.hedges
    ]
    lines = lines or [f"No given distribution shows how {district} responds to its parents."]
    for root in dict.fromkeys(p for v in obstacle.district for p in problem.diagram.parents[v] if p in roots):
        lines.append(
            f"The selection node {name_text(root)} points into {district}, which may differ with it."
        )
    return tuple(zip(lines))


def _recanting(obstacle: Obstacle, problem: Problem) -> Iterator[Line]:
    """After Avin, Shpitser and Pearl (2005) for one node, and Shpitser (2013) for a district."""
    diagram, district, cause = problem.diagram, obstacle.district, obstacle.clash[0]
    worlds = [obstacle.atom.do, *(node.settings for node in walk(obstacle.atom) if isinstance(node, Outcome))]
    nested = any(isinstance(to, Outcome) and to.variable == v != cause for world in worlds for v, to in world)
    if nested and district in diagram.districts(district):
        witness = next((v for v in district if v in obstacle.clash and cause in diagram.parents[v]), None)
        who = f"{name_text(witness)} is a recanting witness" if witness else None
        yield (
            f"{who or _braces(district) + ' is a recanting district'}: it takes one value of "
            f"{name_text(cause)} for some paths to the outcome, and another for others.",
        )


def overlaps(term: Term) -> Iterator[Line]:
    """Such a term has a meaning, but seldom the one that was meant."""
    atoms = (atom for atom in walk(term) if isinstance(atom, Prob | Mean))
    parts = (under(part, atom.do) for atom in atoms for part in (children(atom)[0], atom.given) if part)
    outcomes = (node for part in parts for node in walk(part) if isinstance(node, Outcome))
    for name in dict.fromkeys(
        v for o in outcomes for v, to in o.settings if v == o.variable and is_atomic(to)
    ):
        yield (f"{name_text(name)} is both set and read, so it just has the value that it is set to.",)


def given_up(cause: budget.GaveUp, theory: Theory, lines: tuple[Line, ...]) -> Unknown:
    own = {
        "a `graph`": theory.diagram is None,
        "fewer assumptions, since what is identifiable without one is so with it": theory.says(Holds),
        "`check TERM = FORMULA`, for a formula that you have in mind": True,
    }
    return Unknown(reason=advised(cause, theory, own), explanation=lines)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(name_text, names))


def _braces(names: Sequence[str]) -> str:
    return f"{{{_listed(names)}}}"
