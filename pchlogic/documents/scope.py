"""What a theory has said so far: its variables, graph and assumptions. A block starts from a copy."""

from __future__ import annotations

import copy
import graphlib
import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from pchlogic import limits
from pchlogic.documents.noise import law_of
from pchlogic.documents.patterns import joined
from pchlogic.documents.selection import marked
from pchlogic.errors import InputError, Span
from pchlogic.graphs.patterns import Pattern
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.scm import Parameter
from pchlogic.models.theory import Assumption, Markovian, Order, Theory
from pchlogic.syntax.any_values import ANY
from pchlogic.syntax.names import Names
from pchlogic.syntax.surface import Node
from pchlogic.syntax.text import domain_text, name_text
from pchlogic.syntax.tree import TruthValues, Value

_HIDDEN_CAUSES = "The class includes diagrams with hidden causes; `assume markovian` keeps only its DAGs."


@dataclass
class Scope:
    default: tuple[Value, ...]  # the domain of a variable that is given none
    names: Names = field(default_factory=Names)
    places: dict[str, Node] = field(default_factory=dict)  # where each variable was declared
    # Declared by a graph alone, and not yet relied on: a `var` may still give these their domain.
    provisional: set[str] = field(default_factory=set)
    graphs: list[tuple[Diagram, Span]] = field(default_factory=list)  # one for each statement
    latents: frozenset[str] = frozenset()
    inherited: set[str] = field(default_factory=set)  # definitions from outside, which a `let` may replace
    said: Theory = field(default_factory=lambda: Theory({}))  # all but the domains and the graph
    # In a model: the scope without its values of the theory's parameters, and without its own arrows.
    among_rivals: Scope | None = None
    # After `models`: the scope as it was before, and the names in force for each of those models.
    base: Scope | None = None
    members: dict[str, Names] = field(default_factory=dict)
    _values: int = 0
    _theory: Theory | None = None

    def __post_init__(self) -> None:
        self.say(self.said)

    def copy(self) -> Scope:
        other = copy.copy(self)
        other.names, other.places = self.names.copy(), dict(self.places)
        other.provisional, other.graphs = set(self.provisional), list(self.graphs)
        other.members = dict(self.members)
        other.inherited = set(self.names.definitions)
        return other

    def theory(self) -> Theory:
        """One and the same object until something more is said."""
        if self._theory is None:
            domains, diagram = dict(self.names.domains), self.diagram()
            if diagram is not None:
                drawn = set(diagram.nodes)
                if missing := next((variable for variable in domains if variable not in drawn), None):
                    name = name_text(missing)
                    raise self.places[missing].error(
                        f"{name} is not in the graph; with a graph, every variable must appear in it "
                        f"(`graph {name}` adds an isolated node)"
                    )
                diagram = replace(diagram, nodes=tuple(domains))
            spans = tuple(span for _, span in self.graphs)
            theory = replace(self.said, domains=domains, diagram=diagram, diagram_spans=spans)
            if isinstance(diagram, Pattern):
                notes = [_HIDDEN_CAUSES] * (diagram.kind == "pdag" and not theory.says(Markovian))
                theory = replace(theory, diagram=None, like=diagram, notes=(*theory.notes, *notes))
            self._theory = marked(theory, (graph for graph, _ in self.graphs))
        return self._theory

    def diagram(self) -> Diagram | None:
        return acyclic_union(self.graphs) if self.graphs else None

    def claim(self, node: Node) -> str:
        if node.text in self.latents:
            raise node.error(
                f"`{node.text}` is already a latent, which cannot be a variable or a node as well"
            )
        return self.names.claim(node)

    def declare(self, node: Node, domain: tuple[Value, ...] | None = None) -> None:
        """Add a variable, or repeat one with the same values."""
        name = node.text
        known = self.names.domains.get(name)
        if known is None:
            self.places[self.claim(node)] = node
        elif domain is None:
            return
        elif name not in self.provisional and set(domain) == set(known) and (domain is ANY) == (known is ANY):
            domain = domain if isinstance(domain, TruthValues) else known
        elif name not in self.provisional:
            raise node.error(
                f"`{name}` already has the domain {domain_text(known)}; "
                "give a variable its values where it is first declared"
            )
        self.names.domains[name] = domain or self.default
        self.count_values(node, len(domain or self.default) - len(known or ()))
        self.provisional.discard(name)
        self._theory = None

    def count_values(self, place: Node, more: int) -> None:
        self._values += more
        if self._values > limits.ALL_VALUES:
            raise place.error(f"this passes the limit of {limits.ALL_VALUES:,} values in all domains")

    def draw(self, more: Diagram, place: Node, nodes: Iterable[Node] = ()) -> None:
        """Add to the graph. `nodes` are the places where its nodes are written."""
        if (more.arrows or isinstance(more, Pattern)) and self.names.rests_on_graph:
            raise place.error("these arrows must come before the `do` above, whose settings go by the graph")
        self.names.add_arrows(more.arrows)
        written = {node.text: node for node in reversed(list(nodes))}
        new = [name for name in more.nodes if name not in self.names.domains]
        for name in new:
            self.declare(written.get(name) or place.token("NAME", name))
        self.provisional |= set(new)
        for name, _ in more.latents:
            self.latents |= {self.claim(written.get(name) or place.token("NAME", name))}
        self.graphs.append((more, place.span))
        if any(isinstance(graph, Pattern) for graph, _ in self.graphs):
            self.names.parents = None
        self._theory = None

    def assume(self, *assumptions: Assumption) -> None:
        self.provisional.clear()
        self.names.orders += tuple(each.variables for each in assumptions if isinstance(each, Order))
        self.say(replace(self.said, assumptions=(*self.said.assumptions, *assumptions)))

    def add_parameter(self, node: Node, parameter: Parameter) -> None:
        self.names.parameters.add(self.claim(node))
        self.say(replace(self.said, parameters=(*self.said.parameters, parameter)))

    def say(self, said: Theory) -> None:
        self.said, self._theory = said, None
        self.names.laws, self.names.ranges = law_of, said.parameters


def union(diagrams: Sequence[Diagram]) -> Diagram:
    arcs: dict[frozenset[str], tuple[str, str]] = {}
    for arc in itertools.chain.from_iterable(diagram.arcs for diagram in diagrams):
        arcs.setdefault(frozenset(arc), arc)
    return Diagram(
        tuple({node: None for diagram in diagrams for node in diagram.nodes}),
        tuple({arrow: None for diagram in diagrams for arrow in diagram.arrows}),
        tuple(arcs.values()),
        tuple(latent for diagram in diagrams for latent in diagram.latents),
    )


def acyclic_union(pieces: Sequence[tuple[Diagram, Span]]) -> Diagram:
    """A cycle is blamed on the last piece that adds to it."""
    diagram = union([piece for piece, _ in pieces])
    try:
        graphlib.TopologicalSorter(diagram.parents).prepare()
    except graphlib.CycleError as error:
        cycle = set(itertools.pairwise(error.args[1]))
        span = next(span for piece, span in reversed(pieces) if cycle.intersection(piece.arrows))
        raise cycle_error("the graph has a cycle", error, span) from None
    return joined(diagram, pieces) if any(isinstance(piece, Pattern) for piece, _ in pieces) else diagram


def cycle_error(what: str, error: graphlib.CycleError, span: Span) -> InputError:
    return InputError(f"{what}: {' -> '.join(map(name_text, error.args[1]))}", span)
