"""What the marks `[selected]` and `[adjusted]` of a graph ask of the statements and commands beside it.

P( ) always speaks of the whole population. So whatever would take that for the data is refused.
"""

from collections.abc import Iterable
from dataclasses import replace

from pchlogic.documents.drawing import Drawn
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel.diagram import Diagram
from pchlogic.models import question as q
from pchlogic.models.theory import Data, Tally, Theory
from pchlogic.syntax.text import name_text
from pchlogic.syntax.tree import Collapses, variables, walk


def marked(theory: Theory, graphs: Iterable[Diagram]) -> Theory:
    drawn = [graph for graph in graphs if isinstance(graph, Drawn)]
    selected = tuple({name: None for graph in drawn for name in graph.selected})
    adjusted = tuple({name: None for graph in drawn for name in graph.adjusted if name not in selected})
    notes = [*theory.notes, *dict.fromkeys(note for graph in drawn for note in graph.notes)]
    for name in selected:
        shown = name_text(name)
        if 1 not in theory.domains[name] or len(selected) == len(theory.domains):
            raise InputError(f"{shown} is selected, so it needs the value 1, and other variables beside it")
        for data in theory.assumptions:
            if (isinstance(data, Data) and name not in data.distribution.variables) or (
                isinstance(data, Tally) and name not in variables(data.head.carrier)
            ):
                cause = f"{shown} is selected, so put {shown}=1 after the `|` of this table"
                raise InputError(f"{cause}; for data of the whole population, drop the mark", data.span)
        notes.append(f"The data are selected on {shown}=1; a P( ) without that is of the whole population.")
    return replace(theory, selected=selected, adjusted=adjusted, notes=tuple(notes))


def observed(theory: Theory) -> Distribution:
    """The source of a command that names none."""
    outcomes = tuple(name for name in theory.domains if name not in theory.selected)
    return Distribution(outcomes, given=tuple((name, 1) for name in theory.selected))


def conflict(command: q.Command, theory: Theory) -> str | None:
    """Why the command cannot honour the marks, if it cannot."""
    match command:
        case q.Collapse(_, 1) | q.Derive([_]) | q.Describe("independences") if theory.selected:
            instead = "constraints" if isinstance(command, q.Describe) else "identify"
            return f"this takes the whole population as observed; with a selected node, use `{instead}`"
        case q.Check(formula) | q.Find(formula) | q.Generic(formula) | q.When(formula) if theory.selected:
            if any(isinstance(node, Collapses) and node.lower == 1 for node in walk(formula)):
                return "L1 takes the whole population as observed; with a selected node, use `identify`"
        case q.Adjust(kind, treatments, outcomes, given):
            named = {*treatments, *outcomes, *(given or ())}
            if fixed := [name for name in theory.selected if name in named]:
                return f"{name_text(fixed[0])} is selected, so it is always 1 in the data; leave it out"
            if kind != "frontdoor" and given is not None and (lost := set(theory.adjusted) - named):
                return f"{name_text(min(lost))} is marked as adjusted; add it to the set, or drop the mark"
    return None
