"""The formulas and graphs in results. Each prints as `pch` would show it, and is typeset in a notebook."""

from __future__ import annotations

from dataclasses import dataclass

from pchlogic.questions import answers
from pchlogic.syntax.latex import latex
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Expr
from pchlogic.views import drawing, page
from pchlogic.views.terminal import Terminal


class Formula(str):
    """The text of a term or formula, which can go straight into another question."""

    tree: Expr

    @classmethod
    def of(cls, tree: Expr) -> Formula:
        formula = cls(text(tree))
        formula.tree = tree
        return formula

    def latex(self) -> str:
        return latex(self.tree)

    def _repr_html_(self) -> str:
        return page.fragment(page.line_html((self.tree,)))


@dataclass(frozen=True)
class Graph:
    picture: answers.Picture

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.picture.diagram.nodes

    @property
    def arrows(self) -> tuple[tuple[str, str], ...]:
        return self.picture.diagram.arrows

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        return self.picture.diagram.arcs

    def svg(self) -> str:
        return drawing.svg(self.picture)

    def dot(self) -> str:
        return drawing.dot(self.picture)

    def tikz(self) -> str:
        return drawing.tikz(self.picture)

    def __repr__(self) -> str:
        return Terminal().text([self.picture])

    def _repr_svg_(self) -> str:
        return self.svg()
