"""Trees as LaTeX for math mode, with amsmath and amssymb. Names and values stay text, whatever they hold."""

import re
from collections.abc import Iterable, Mapping
from typing import ClassVar

from pchlogic.syntax.notation import Level, Notation, Piece
from pchlogic.syntax.text import value_text
from pchlogic.syntax.tree import Expr, Mean, Prob, Value

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def latex(expr: Expr) -> str:
    return _Latex().whole(expr)


def name_latex(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        return _words(name)
    return name if len(name) == 1 else rf"\mathit{{{name.translate(_ESCAPES)}}}"


def escaped(words: str) -> str:
    """For text mode."""
    return words.translate(_ESCAPES)


def _words(words: str) -> str:
    return rf"\text{{{escaped(words)}}}"


class _Latex(Notation):
    signs: ClassVar[Mapping[str, str]] = {
        **{word: f"\\{word}" for word in ("sum", "prod", "forall", "exists", "implies", "iff", "min", "max")},
        **{
            word: rf"\operatorname{{{word}}}"
            for word in ("do", "abs", "root", "table", "collapses", "agrees", "Var", "Cov")
        },
        **{word: rf"\;\text{{{word}}}\;" for word in ("if", "then", "else")},
        "!=": r"\neq",
        "<=": r"\leq",
        ">=": r"\geq",
        "|": r"\mid",
        "_||_": r"\perp\!\!\!\perp",
        "->": r"\to",
        "<->": r"\leftrightarrow",
        "--": r"\mathrel{\text{--}}",
        "in": r"\in",
        "not": r"\neg",
        "and": r"\land",
        "or": r"\lor",
        "xor": r"\oplus",
        "{": r"\{",
        "}": r"\}",
        "E": r"\mathbb{E}",
    }

    def name(self, name: str) -> str:
        return name_latex(name)

    def value(self, value: Value) -> Piece:
        if isinstance(value, str):
            return Piece(_words(value))
        size = value_text(abs(value.numerator))
        if value.denominator != 1:
            size = rf"\frac{{{size}}}{{{value_text(value.denominator)}}}"
        if value < 0:
            return Piece(f"-{size}", Level.SIGNED)
        return Piece(size, Level.ATOM if value.denominator == 1 else Level.POWER)

    def enclose(self, text: str) -> str:
        tall = any(command in text for command in (r"\frac", r"\sum", r"\prod"))
        return rf"\left({text}\right)" if tall else f"({text})"

    def call(self, function: str, operands: Iterable[Expr]) -> str:
        if function == "sqrt":
            return rf"\sqrt{{{''.join(map(self.at, operands))}}}"
        return super().call(function, operands)

    def in_model(self, model: str, body: Expr) -> str:
        if not isinstance(body, Prob | Mean):
            return super().in_model(model, body)
        head = "P" if isinstance(body, Prob) else self.sign("E")
        return f"{head}^{{{model}}}{self.at(body).removeprefix(head)}"

    def layer(self, number: int) -> str:
        return rf"\mathrm{{L{number}}}"

    def product(self, factors: list[str]) -> str:
        adjacent = ("P(", "P^", r"\mathbb{E}", r"\sum", r"\prod", "(", r"\left(")
        joints = (r"\," if f.startswith(adjacent) and not self.in_event else r" \cdot " for f in factors[1:])
        return factors[0] + "".join(joint + factor for joint, factor in zip(joints, factors[1:], strict=True))

    def quotient(self, top: Expr, bottom: Expr) -> Piece:
        return Piece(rf"\frac{{{self.at(top)}}}{{{self.at(bottom)}}}", Level.POWER)

    def exponent(self, power: Expr) -> str:
        return f"{{{self.at(power)}}}"

    def index(self, symbols: list[str]) -> str:
        return f"_{{{', '.join(symbols)}}}"
