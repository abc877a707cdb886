"""The commands that answer questions: `pch run`, and one question without a file."""

import functools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pchlogic import limits
from pchlogic.documents.decoding import read_stream
from pchlogic.documents.loader import load, load_file, load_question
from pchlogic.errors import InputError
from pchlogic.models.question import Question
from pchlogic.questions.dispatch import Status, admit_all
from pchlogic.views import files
from pchlogic.views.cli import flags
from pchlogic.views.cli.run import Run

# Each command of the language that needs no model: what follows its name, and what it does.
ONE_QUESTION = {
    "check": ("FORMULA", "Prove a formula, or give a counterexample."),
    "find": ("FORMULA", "Find a model of a formula, or prove that there is none."),
    "when": ("FORMULA", "Give a short condition that is equivalent to a formula."),
    "bound": ("TERM", "Bound a term, on data or as formulas (TERM from P(...))."),
    "identify": ("TERM", "Give an estimand, or two models that show there is none."),
    "estimate": ("TERM", "Estimate a term or its bounds from a sample, with an interval."),
    "fit": ("", "Test a theory's constraints on a sample."),
    "collapse": ("HIGHER to LOWER", "Decide whether a lower layer fixes a layer or a term."),
    "explain": ("FORMULA", "Show the layer, plain polynomial form and provisos."),
    "constraints": ("from P(...)", "List the testable inequalities of a theory."),
    "derive": ("TERM [= TERM ...]", "Print a do-calculus derivation, or check one."),
    "separated": ("'X _||_ Y | Z'", "Test a separation, giving an open path if it fails."),
    "independences": ("", "List the independences and Verma constraints of a graph."),
    "components": ("", "List the confounded components of a graph."),
    "factorization": ("", "Give the semi-Markov factorisation of a graph."),
    "equivalent": ("GRAPH", "Test Markov equivalence with another graph."),
    "backdoor": ("X to Y [given Z]", "Find or test back-door sets."),
    "frontdoor": ("X to Y [given Z]", "Find or test front-door sets."),
    "adjust": ("X to Y [given Z]", "Find or test general adjustment sets."),
    "diagram": ("[do(X)] [cut(Z)]", "Draw a graph, or a mutilated one."),
    "swig": ("do(X)", "Draw a single-world intervention graph."),
    "twin": ("do(X)", "Draw a twin network."),
    "cpdag": ("", "Draw the CPDAG of a graph."),
    "pag": ("", "Draw the PAG of a graph."),
    "discover": ("[by pc|fci|ges|lingam]", "List a theory's diagrams, or guess one from a sample."),
}


@click.command(params=[click.Argument(["paths"], nargs=-1, required=True), flags.VALUES, *flags.RUN])
def run(paths: Sequence[str], values: int | None, **settings: Any) -> Status:
    """Answer the questions in files.

    A folder stands for the .pch files below it, and - for standard input.
    """
    return Run(**settings).answer(
        functools.partial(_questions, path, values) for path in files.under(paths, "*.pch")
    )


def _questions(path: str, values: int | None) -> Sequence[Question]:
    if os.path.isdir(path):
        raise InputError(f"the folder {path} holds no .pch file")
    if path == "-":
        document = load(read_stream(sys.stdin.buffer, "stdin", limits.TEXT_LENGTH), "stdin", values=values)
    else:
        document = load_file(Path(path), values=values)
    admit_all(document.settings)
    return document.questions


def _one_question(name: str, usage: str, purpose: str) -> click.Command:
    def answer(words: Sequence[str], var: Sequence[str], declare: Sequence[str], **settings: Any) -> Status:
        theory = {key: settings.pop(key) for key in ("graph", "assume", "data", "values")}
        text, declared = (
            flags.question_text(words),
            flags.declarations(var, settings.pop("treatment"), declare),
        )
        return Run(**settings).answer([lambda: [load_question(name, text, declare=declared, **theory)]])

    words = click.Argument(["words"], nargs=-1, metavar=usage, required=bool(usage) and usage[0] != "[")
    return click.Command(
        name,
        callback=answer,
        params=[words, *flags.THEORY, flags.VALUES, *flags.RUN],
        help=purpose,
        short_help=purpose,
        context_settings=flags.TAKES_A_FORMULA,
    )


COMMANDS = [run, *(_one_question(name, *about) for name, about in ONE_QUESTION.items())]
