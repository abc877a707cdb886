"""Frames from .pch text, and what their polynomials come to in a model, by the naive evaluator."""

import math
from fractions import Fraction

from pchlogic.documents.loader import load
from pchlogic.kernel.frame import Frame, Quotient
from pchlogic.kernel.rules import Prover
from pchlogic.models.elaboration import core_formula, core_theory
from pchlogic.models.quotation import quoted
from pchlogic.syntax import tree
from pchlogic.syntax.ground import closure
from pchlogic.syntax.parser import parse
from tests.support import naive


def prover_of(text, *, precedences=(), keep=None, chains=None):
    theory = core_theory(load(text).theory)
    return Prover(Frame(theory, precedences, keep or tuple(theory.domains), chains))


def grounded(prover, text):
    theory = prover.frame.theory
    return core_formula(
        closure(parse(text, theory.domains, [p.name for p in theory.parameters]), theory.domains)
    )


def table(prover, *entries):
    """The unknown of a table. An entry such as ("Y", 1, {"X": 0}) says that Y responds to X=0 with 1."""
    cells = (((variable, tuple(dict(*setting).items())), value) for variable, value, *setting in entries)
    return {(prover.frame.unknown(tuple(sorted(cells))),): 1}


class Reading:
    """The values of a frame's unknowns in one model."""

    def __init__(self, frame, model):
        self.frame, self.model, self.values = frame, model, {}

    def __call__(self, poly):
        return sum((c * math.prod(map(self.unknown, monomial)) for monomial, c in poly.items()), Fraction(0))

    def meets(self, sign):
        return naive.RELATIONS[sign.relation](self(sign.poly), 0)

    def unknown(self, x):
        if x not in self.values:
            self.values[x] = self._value(self.frame.meanings[x])
        return self.values[x]

    def _value(self, meaning):
        if isinstance(meaning, Quotient):
            return self(dict(meaning.numerator)) / self(dict(meaning.denominator))
        if isinstance(meaning, tuple):
            domains = self.model.domains
            events = (
                tree.event([(variable, domains[variable][n])], sorted((p, domains[p][k]) for p, k in setting))
                for (variable, setting), n in meaning
            )
            meaning = tree.Prob(tree.conjunction(events))
        else:
            meaning = quoted(meaning)
        return naive.evaluate(self.model, meaning)
