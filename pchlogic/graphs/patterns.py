"""A class of diagrams as it is written and drawn: `like G`, a CPDAG or a PAG."""

from dataclasses import dataclass
from typing import Literal

from pchlogic.kernel.diagram import Diagram, Edge

LINKS = ("->", "<->", "--", "o->", "o-o")


@dataclass(frozen=True)
class Pattern(Diagram):
    """A `like` has no open edge, and a `pdag` has only arrows and `undirected` edges."""

    kind: Literal["like", "pdag", "pag"] = "like"
    undirected: tuple[Edge, ...] = ()  # A -- B
    partial: tuple[Edge, ...] = ()  # A o-> B
    nondirected: tuple[Edge, ...] = ()  # A o-o B

    @property
    def edges(self) -> list[tuple[str, str, str]]:
        """Each as it is written."""
        groups = self.arrows, self.arcs, self.undirected, self.partial, self.nondirected
        return [(a, link, b) for link, group in zip(LINKS, groups, strict=True) for a, b in group]

    @property
    def is_open(self) -> bool:
        return bool(self.undirected or self.partial or self.nondirected)
