"""One call for each job: a question with its variables inferred, a file, a comparison, a certificate."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from pchlogic.api import statements
from pchlogic.api.objects import Effort, Model, Result, Results, Theory, answered
from pchlogic.documents.loader import load_file, load_question
from pchlogic.errors import InputError
from pchlogic.kernel.rejection import Rejected
from pchlogic.models import theory
from pchlogic.models.question import CompareModels, Question
from pchlogic.questions.evidence import certificates
from pchlogic.views import library


class Premises(Effort, total=False):
    """What the options of `pch check` say. `declare` takes whole statements, such as `semantics ffrcistg`."""

    variables: statements.Variables
    graph: statements.Edges
    assume: statements.Texts
    data: statements.Tables
    treatment: str | None
    declare: statements.Texts
    values: int | None


def check(formula: str, **premises: Unpack[Premises]) -> Result:
    """Prove a formula, or give a counterexample."""
    return _one("check", formula, **premises)


def find(formula: str, **premises: Unpack[Premises]) -> Result:
    """Find a model of a formula, or prove that there is none."""
    return _one("find", formula, **premises)


def when(formula: str, **premises: Unpack[Premises]) -> Result:
    """Give a short condition that is equivalent to a formula."""
    return _one("when", formula, **premises)


def bound(term: str, **premises: Unpack[Premises]) -> Result:
    """Bound a term, which may go on with `from ...`, `confidence ...` or `for ...`."""
    return _one("bound", term, **premises)


def identify(term: str, **premises: Unpack[Premises]) -> Result:
    """Give an estimand, or two models that show there is none."""
    return _one("identify", term, **premises)


def estimate(term: str, **premises: Unpack[Premises]) -> Result:
    """Estimate a term from a sample; it may go on with `confidence ...` and `by ...`."""
    return _one("estimate", term, **premises)


def fit(**premises: Unpack[Premises]) -> Result:
    """Test the constraints of a theory on a sample."""
    return _one("fit", "", **premises)


def ask(command: str, **premises: Unpack[Premises]) -> Result:
    """Any one command that needs no model, such as `backdoor X to Y`."""
    word, *rest = command.split(maxsplit=1) or [""]
    return _one(word, "".join(rest), **premises)


def compare(first: Model, second: Model, **effort: Unpack[Effort]) -> Result:
    """The highest layer on which two models agree."""
    return answered([Question(CompareModels(first.scm, second.scm), theory.Theory({}))], effort)[0]


def load(path: str | os.PathLike[str], *, values: int | None = None) -> Theory:
    """Read a .pch file, and answer nothing yet."""
    return Theory.of(load_file(Path(path), values=values))


def run(source: str | os.PathLike[str], *, values: int | None = None, **effort: Unpack[Effort]) -> Results:
    """Answer every command of a text, or of a file: a `Path`, or one line that ends in .pch."""
    if isinstance(source, str) and ("\n" in source or not source.endswith(".pch")):
        return Theory(source, values=values).run(**effort)
    return load(source, values=values).run(**effort)


def verify(
    certificate: Mapping[str, Any] | str | os.PathLike[str], *, timeout: float = 60
) -> certificates.Verified:
    """What a certificate, or a file of one, shows. If it is rejected, InputError says why."""
    try:
        return certificates.verify(
            Path(certificate) if isinstance(certificate, str | os.PathLike) else certificate, timeout
        )
    except Rejected as cause:
        raise InputError(f"the certificate is rejected: {cause}") from None


def examples() -> dict[str, Path]:
    """The files of the theorem library, by name."""
    return {example.name: example.path for example in library.examples()}


def _one(
    word: str,
    text: str,
    *,
    variables: statements.Variables = (),
    graph: statements.Edges = (),
    assume: statements.Texts = (),
    data: statements.Tables = (),
    treatment: str | None = None,
    declare: statements.Texts = (),
    values: int | None = None,
    **effort: Unpack[Effort],
) -> Result:
    tables, sheets = statements.data_texts(data)
    declared, columns = statements.var_statements(variables)
    question = load_question(
        word,
        text,
        graph=statements.graph_texts(graph),
        assume=statements.texts(assume),
        data=tables,
        sheets={**sheets, **columns},
        declare=[
            *declared,
            *statements.treatment_statements(treatment),
            *statements.texts(declare),
        ],
        values=values,
    )
    return answered([question], effort)[0]
