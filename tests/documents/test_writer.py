"""What is written loads back to the same question."""

from dataclasses import fields, is_dataclass
from pathlib import Path

import pytest

from pchlogic.documents.loader import load, load_file
from pchlogic.documents.writer import model_text, question_text
from pchlogic.kernel.diagram import Diagram

EVERYTHING = """
model M { U ~ bernoulli(1/3); X := U }
theory Old { model M { U ~ uniform(0..1); X := U } }
theory Rich {
  var `my dose` in {low, "<5", "1", 1/2, -1}
  param d in [0, 1); param e
  graph X -> Y <- `my dose`, X <-> Y, W
  latent `to` -> X, W
  semantics ffrcistg
  order W, X
  assume agrees(M, L2); assume positive; assume markovian; assume P(y_x) >= d
  data P(Y | `my dose`, W=1, do(X)) {(0, "<5", 1): 3, (1, "<5", 1): 9, (1, -1, 0): 2}
  data P(W) {0: 0.25, 1: 0.75}
  bound P(Y=1) confidence 0.9 expect [0, sqrt(2)/2]
  bound P(Y=1) for d from 0 to 1/2 step 1/4 expect sharp
  bound P(y | do(x)) from P(X, Y), P(Y | do(X=1)) expect P(y)
  constraints; cpdag; twin do(X); diagram cut(X); independences
  frontdoor X to {Y, W}; backdoor X to Y given {}; separated X _||_ Y
  equivalent dag { H [latent]; H -> X; H -> "my dose"; Y -> X }
  derive P(y | do(x)) = P(y | x); explain E[Y | X=1]
}
theory Around {
  param d in [0, 1]
  model Odd {
    param a in (0, 1); let d = 1/2
    var Kind in {A, U}
    (U, V) ~ {(0, "A"): a * d, (1, other): 1 - a * d}
    A := V = "A"; Kind := if A then "A" else "U"
    markov A -> Kind expect holds
    compare M, Odd
  }
}
"""
CASES = sorted((Path(__file__).parents[1] / "cases").glob("*.pch"))


def content(thing):
    """Plain data to compare, without places, notes and the names of models."""
    if isinstance(thing, Diagram):
        return set(thing.nodes), set(thing.arrows), thing.arcs, [set(group) for _, group in thing.latents]
    if is_dataclass(thing):
        ignored = ("span", "diagram_spans", "notes", *(["name"] if hasattr(thing, "mechanisms") else []))
        return type(thing), [content(getattr(thing, f.name)) for f in fields(thing) if f.name not in ignored]
    if isinstance(thing, dict):
        return {key: content(value) for key, value in thing.items()}
    return [content(part) for part in thing] if isinstance(thing, tuple) else thing


@pytest.mark.parametrize("path", [None, *CASES], ids=lambda path: path.stem if path else "everything")
def test_questions_load_back(path):
    questions = (load_file(path) if path else load(EVERYTHING)).questions
    assert questions
    for question in questions:
        (again,) = load(question_text(question)).questions
        if question.written:  # it loads back as the plain question that stands for it
            assert question_text(again) == question_text(question)
        else:
            assert content(again) == content(question)


def test_a_model_reads_as_one_would_write_it():
    written = """model Coins {
  var X, Y in {0, 1}
  U ~ bernoulli(1/4)
  V ~ uniform(1..3)
  X := U
  Y := if V = 1 then X else 1 - X
}"""
    assert model_text(load(written).models["Coins"]) == written
