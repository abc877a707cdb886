"""`explain`: the layer of a term or formula, and the polynomial form that it abbreviates."""

from pchlogic.kernel.budget import TooLarge
from pchlogic.kernel.claims import LAYERS
from pchlogic.models.question import Explain, Question
from pchlogic.questions.answers import Line, Listing, Options
from pchlogic.questions.regimes import layer_as_written
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.plain_form import plain_form
from pchlogic.syntax.text import text

LAYER_LINES = {
    1: "L1 (association): it holds no intervention",
    2: "L2 (intervention): it can be stated one world at a time",
    3: "L3 (counterfactual): it joins several worlds",
}


def answer_explain(question: Question, options: Options) -> Listing:
    assert isinstance(question.command, Explain)
    expr = question.command.expr
    level = layer_as_written(question)
    items: list[Line] = [(f"layer: {LAYER_LINES[level]}",)]
    try:
        plain, provisos = plain_form(expr, question.theory.domains)
        items.append(("polynomial form: ", plain))
    except TooLarge as reason:
        provisos = ()
        items.append((f"the polynomial form and its provisos are left out: {reason}",))
    if symbols := free_symbols(expr):
        distinct = len({symbol.variable for symbol in symbols}) < len(symbols)
        names = ", ".join(map(text, symbols))
        items.append((f"for all values of {names}{', those of one variable distinct' if distinct else ''}",))
    return Listing(verdict=LAYERS[level], evidence="algorithm", items=tuple(items), provisos=provisos)
