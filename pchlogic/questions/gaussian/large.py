"""Claims under a large graph, whose covariances have too many paths to write out.

A random model, which has numbers alone, refutes most false claims. Most true ones follow from the latent
projection on the variables that they name, which has every model's margin and few parameters.
"""

from __future__ import annotations

import random
from dataclasses import dataclass, replace

from pchlogic.errors import InputError
from pchlogic.models import question as q
from pchlogic.models.gaussian.estimands import random_system
from pchlogic.models.gaussian.families import with_arcs
from pchlogic.models.gaussian.membership import has_premises, value_in
from pchlogic.models.gaussian.moments import Moments
from pchlogic.models.gaussian.systems import model_of
from pchlogic.models.question import Question
from pchlogic.models.scm import Model
from pchlogic.models.theory import Order
from pchlogic.syntax.tree import OWN, Formula, variables

_LARGE = 14  # edges among the ancestors of what is named


@dataclass(frozen=True)
class Reduction:
    model: Model  # of the theory, in which the formula is defined
    is_witness: bool
    provisos: tuple[Formula, ...]
    projected: Question  # whose `valid` or `unsat` carries over


def reduction(question: Question, draw: int = 0) -> Reduction | None:
    """None unless it is a `check` or a `find` about one model of a large graph that says nothing more.

    The model of the first `draw` has no negative number.
    """
    theory, command = question.theory, question.command
    if not isinstance(command, q.Check | q.Find) or question.model or question.has_collapses:
        return None
    if theory.structure is None or theory.parameters or has_premises(theory) or theory.says(Order):
        return None
    graph, named = with_arcs(theory.structure), variables(command.formula)
    graph = graph.induced(graph.ancestors(named))
    if len(graph.arrows) + len(graph.arcs) <= _LARGE:
        return None
    system = random_system(graph, random.Random(draw), 5, intercepts=True, signed=draw > 0)
    model = model_of(system, "Witness", tuple(theory.domains), {})
    try:
        truth = value_in(model, command.formula)
    except InputError:  # an inequality for all values of a symbol
        return None
    if truth is None:
        return None
    moments = Moments(system.numbers, {OWN: system}, theory.domains)
    moments.closed(command.formula)
    if moments.dependent:  # the projection, or other numbers, may presuppose that it is not
        return None
    smaller = replace(theory, diagram=graph.projection(named), assumptions=())
    return Reduction(
        model,
        truth == isinstance(command, q.Find),
        tuple(moments.provisos),
        replace(question, theory=smaller),
    )
