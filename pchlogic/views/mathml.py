"""Trees as MathML, which browsers and notebooks typeset without a script or a font of ours.

Names and values become escaped elements at once. Whatever else the notation writes between the elements
is our own punctuation, which is marked up last.
"""

import re
from collections.abc import Iterable, Mapping
from html import escape
from typing import ClassVar

from pchlogic.syntax.names import marked
from pchlogic.syntax.notation import Level, Notation, Piece
from pchlogic.syntax.text import value_text
from pchlogic.syntax.tree import Apply, Expr, Mean, Prob, Settings, Symbol, Value
from pchlogic.views.terminal import printable

_ELEMENT_OR_SIGN = re.compile(r"<(mi|mn|mo|mtext)\b[^>]*>[^<]*</\1>|<[^>]*>|(\S)")
_BREAKS = "+-=≠≤≥"  # after a bracket
_CONNECTIVES = "∧∨⊕⇒⇔"
_CLAUSES = tuple(f"<mtext>&#160;{word}&#160;</mtext>" for word in ("then", "else"))
_SIGNS = {"-": "−"}
_LOOSE_SUBSCRIPT = re.compile(r"(<(mi|mo)\b[^>]*>[^<]*</\2>)<msub>")


def mathml(expr: Expr) -> str:
    """Browsers never break a `math` element, so a new one starts between the terms of a formula."""
    pieces, depth, before = [], 0, ""
    for found in _ELEMENT_OR_SIGN.finditer(_MathML().whole(expr)):
        piece, leaf, sign = found[0], found[1], found[2]
        if sign and depth == 0 and (sign in _CONNECTIVES or (sign in _BREAKS and before in (")", "]"))):
            pieces.append(f"<mo form='infix'>{_SIGNS.get(sign, sign)}</mo></math><wbr><math>")
        elif sign:
            pieces.append(
                f"<mi>{sign}</mi>"
                if sign.isalpha()
                else f"<mo stretchy='false'>{_SIGNS.get(sign, sign)}</mo>"
            )
        else:
            pieces.append("</math><wbr><math>" * (depth == 0 and piece in _CLAUSES) + piece)
            depth += 0 if leaf else -1 if piece.startswith("</") else 1
        before = piece
    return "<math>" + _LOOSE_SUBSCRIPT.sub(r"<msub>\1", "".join(pieces)) + "</math>"


class _MathML(Notation):
    signs: ClassVar[Mapping[str, str]] = {
        **{
            word: f"<mtext>{word}</mtext>"
            for word in ("do", "min", "max", "abs", "root", "table", "collapses", "agrees", "Var", "Cov")
        },
        **{word: f"<mtext>&#160;{word}&#160;</mtext>" for word in ("if", "then", "else")},
        "<": "<mo>&lt;</mo>",
        ">": "<mo>&gt;</mo>",
        "!=": "≠",
        "<=": "≤",
        ">=": "≥",
        "|": "∣",
        "_||_": "<mo class='independent'>⊥⊥</mo>",
        "->": "→",
        "<->": "↔",
        "--": "—",
        "in": "∈",
        "not": "¬",
        "and": "∧",
        "or": "∨",
        "xor": "⊕",
        "implies": "⇒",
        "iff": "⇔",
        "sum": "<mo>∑</mo>",
        "prod": "<mo>∏</mo>",
        "forall": "∀",
        "exists": "∃",
    }

    def name(self, name: str) -> str:
        tag = "mn" if name.isdigit() else "mi"
        return f"<{tag}>{escape(printable(name))}</{tag}>"

    def symbol(self, symbol: Symbol) -> str:
        stem, marks = marked(symbol.name)
        return self.name(stem + marks.replace("'", "′").replace("^", ""))

    def value(self, value: Value) -> Piece:
        if isinstance(value, str):
            return Piece(f"<mtext>{escape(printable(value))}</mtext>")
        size = f"<mn>{value_text(abs(value.numerator))}</mn>"
        if value.denominator != 1:
            size = f"<mfrac>{size}<mn>{value_text(value.denominator)}</mn></mfrac>"
        if value < 0:
            return Piece(f"-{size}", Level.SIGNED)
        return Piece(size, Level.ATOM if value.denominator == 1 else Level.POWER)

    def piece(self, expr: Expr) -> Piece:
        match expr:
            case Apply("^", (base, power)):
                raised = f"<msup><mrow>{self.at(base, Level.ATOM)}</mrow>{self.exponent(power)}</msup>"
                return Piece(raised, Level.POWER)
        return super().piece(expr)

    def call(self, function: str, operands: Iterable[Expr]) -> str:
        if function == "sqrt":
            return f"<msqrt>{''.join(map(self.at, operands))}</msqrt>"
        return super().call(function, operands)

    def in_model(self, model: str, body: Expr) -> str:
        if not isinstance(body, Prob | Mean):
            return super().in_model(model, body)
        written = self.at(body)
        return f"<msup>{written[0]}{model}</msup>{written[1:]}"

    def product(self, factors: list[str]) -> str:
        adjacent = ("P(", "E[", "(", self.sign("sum"), self.sign("prod"))
        space = "<mspace width='.17em'></mspace>"
        joints = (space if f.startswith(adjacent) and not self.in_event else "⋅" for f in factors[1:])
        return factors[0] + "".join(joint + factor for joint, factor in zip(joints, factors[1:], strict=True))

    def quotient(self, top: Expr, bottom: Expr) -> Piece:
        return Piece(f"<mfrac><mrow>{self.at(top)}</mrow><mrow>{self.at(bottom)}</mrow></mfrac>", Level.POWER)

    def exponent(self, power: Expr) -> str:
        return f"<mrow>{self.at(power)}</mrow>"

    def subscript(self, world: Settings) -> str:
        return self.index([self.settings(world)]) if world else ""

    def index(self, symbols: list[str]) -> str:
        """Without its base, which `mathml` moves in."""
        return f"<msub><mrow>{', '.join(symbols)}</mrow></msub>"
