"""Certificates of format 1: witnesses and ends are translated, and refutations are found again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pchlogic.documents.decoding import NOWHERE
from pchlogic.documents.loader import load
from pchlogic.engines.solver.parameters import differing_point
from pchlogic.errors import InputError
from pchlogic.kernel.acceptance import Theorem
from pchlogic.kernel.certificate import overall
from pchlogic.kernel.claims import Verdict
from pchlogic.kernel.rejection import Rejected, require
from pchlogic.models.question import CompareModels, Question
from pchlogic.models.reals import is_zero, real_of
from pchlogic.models.scm import Model, Real
from pchlogic.models.valuation import evaluate
from pchlogic.questions.answers import Answer, Interval, Separation, Tabulation
from pchlogic.questions.evidence.certification import theorems
from pchlogic.syntax.ground import bindings, substitute
from pchlogic.syntax.parser import parse
from pchlogic.syntax.surface import Node
from pchlogic.syntax.terms import arguments
from pchlogic.syntax.text import text


def restore_meaning(problem: list[Node]) -> list[Node]:
    """In a problem of format 1, `do` reads right sides in the actual world, `Y^1` is a power, and 1 true."""
    for node in [node for statement in problem for node in statement.walk()]:
        if node.kind in ("prob", "mean"):  # a setting that also stands in a subscript is read as there
            node.children[1:1] = [item for item in arguments(node).settings if item.kind != "NAME"]
            node.children[-1].children = list(map(_bracketed, node.children[-1].children))
        elif node.kind == "power":
            node.children[0] = replace(node.children[0], kind="parens", children=node.children[:1])
        elif node.kind in ("conjunction", "disjunction", "implication"):
            node.children = list(map(_bracketed, node.children))
    return problem


def _bracketed(node: Node) -> Node:
    return replace(node, kind="parens", children=[node]) if node.kind == "NUMBER" else node


def reproved(question: Question, data: Mapping[str, Any]) -> list[Theorem]:
    try:
        proved = theorems(question, _answer(question, data))
        require(overall(t.claim.verdict for t in proved) == data["verdict"], "it shows another verdict")
    except (Rejected, InputError):
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Rejected("it is malformed") from error
    return proved


def _answer(question: Question, data: Mapping[str, Any]) -> Answer:
    verdict, command = Verdict(data["verdict"]), question.command
    if "rows" in data:
        return Tabulation(verdict=verdict, rows=tuple(({}, _answer(question, row)) for row in data["rows"]))
    named = [command.first, command.second] if isinstance(command, CompareModels) else [question.model]
    written = [model for model in named if model is not None]
    parameters = tuple(dict.fromkeys(each for model in written for each in model.parameters))
    names = [each.name for each in (*parameters, *question.theory.parameters)]

    def real(number: str) -> Real:
        return real_of(parse(number, {}, names))

    def model(entry: Mapping[str, Any]) -> Model:
        (found,) = load(entry["source"], "model", directory=NOWHERE).models.values()
        return replace(found, values={name: real(value) for name, value in entry["parameters"].items()})

    models = tuple(map(model, data["models"]))
    if "lower" in data:
        lower, upper = (None if data[end] is None else real(data[end]) for end in ("lower", "upper"))
        return Interval(verdict=verdict, models=models, lower=lower, upper=upper)
    if "term" not in data:
        return Answer(verdict=verdict, models=models)
    first, second = (*written, *models[len(written) :])
    asked = getattr(command, "term", getattr(command, "higher", 0))
    cases = [] if isinstance(asked, int) else [substitute(asked, at) for at in bindings(asked, first.domains)]
    term = next((case for case in cases if text(case) == data["term"]), None)
    term = term or parse(data["term"], first.domains, names)
    values = evaluate(first, term, strict=True), evaluate(second, term, strict=True)
    stated = map(real, data["values"])
    require(all(is_zero(a - b) for a, b in zip(values, stated, strict=True)), "the values are not as stated")
    point = differing_point(parameters, *values)
    require(point is not None, "the models agree on the term")
    return Separation(verdict=verdict, models=(first, second), term=term, values=values, at=point or {})
