"""What `diagram`, `swig` and `twin` draw for a regime that does more than set variables to values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from pchlogic.errors import InputError
from pchlogic.graphs.parallel_worlds import ParallelWorlds, swig
from pchlogic.graphs.regimes import mechanism, regime_diagram, selection_nodes
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.question import Draw
from pchlogic.questions.answers import Line, Picture, Verdict
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.regimes import Drawn, Varied, draws
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Const, Domains, Outcome, Symbol, symbol_for


def regime_picture(
    diagram: Diagram, domains: Domains, command: Draw
) -> tuple[Picture, Mapping[str, Outcome]]:
    """Also the outcomes of the nodes whose independences the picture shows."""
    world, roots = command.world, selection_nodes(command.world)
    picture = Picture(verdict=Verdict.VALUE, evidence="algorithm", diagram=diagram, selection=roots)
    picture = replace(picture, explanation=tuple(_legend(command)))
    if command.kind == "diagram":
        if not (changed := regime_diagram(diagram, world)).acyclic:
            raise InputError("a setting reads one of its own effects, which only `twin` can draw")
        return replace(picture, diagram=changed.mutilated((), command.cut)), {}
    varying = tuple(pair for pair in world if pair[0] in roots)
    rooted = regime_diagram(diagram, varying)
    if command.kind == "twin":
        network = ParallelWorlds(rooted, (Outcome(v, w) for w in ((), world) for v in diagram.order))
        outcomes = {name: outcome for name, outcome in network.outcomes.items() if name not in roots}
        twin = replace(picture, diagram=network.diagram().induced(outcomes), selection=())
        return twin, {} if draws(*(value for _, value in world)) else outcomes
    # The graph of one world, with an arrow into each fixed half from what its policy reads.
    static = tuple((variable, symbol_for(variable, domains)) for variable in command.do)
    split, halves, _ = swig(rooted, static)
    names, half = dict(zip(rooted.nodes, split.nodes, strict=False)), dict(halves)
    reads = tuple(
        (
            half.get(names[o.variable], names[o.variable]) if o.variable != variable else names[variable],
            half[names[variable]],
        )
        for variable, value in world
        for o in outcomes_in(value)
    )
    joined = tuple(pair for pair in halves if pair[1] not in {head for _, head in reads})
    return replace(picture, diagram=replace(split, arrows=(*split.arrows, *reads)), fixed=joined), {}


def _legend(command: Draw) -> Iterator[Line]:
    for variable, value in command.world:
        name = name_text(variable)
        if isinstance(value, Varied):
            varied = ", ".join(map(name_text, value.variables))
            yield (f"{name} is a selection node: in that regime {varied} may have other mechanisms.",)
        elif isinstance(value, Outcome) and value.variable == variable:
            yield (f"{name} is ", value, ".")
        elif isinstance(value, Drawn) and value.name == variable:
            yield (f"{name} is drawn at random.",)
        elif not isinstance(value, Const | Symbol):
            natural = Outcome(variable) in outcomes_in(mechanism(value))
            yield (
                f"{name} is set to ",
                mechanism(value),
                f", which reads the natural {name}." if natural else ".",
            )
