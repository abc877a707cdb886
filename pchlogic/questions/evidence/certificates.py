"""Certificate files: writing them, and checking them with only the parser, the evaluator and the kernel."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pchlogic import budget
from pchlogic.documents.decoding import NOWHERE
from pchlogic.documents.loader import load
from pchlogic.documents.writer import model_text, question_text
from pchlogic.errors import InputError
from pchlogic.graphs.distribution import Distribution
from pchlogic.kernel import certificate as proofs
from pchlogic.kernel.formulas import provisos
from pchlogic.kernel.frame import Rejected, require
from pchlogic.kernel.rules import Fact
from pchlogic.models.hierarchy.comparison import disagreement
from pchlogic.models.membership import breach
from pchlogic.models.question import Bound, Check, Collapse, CompareModels, Find, Identify, Question
from pchlogic.models.reals import is_zero, real_of, real_term
from pchlogic.models.scm import Model, Real
from pchlogic.models.theory import Positive, Theory
from pchlogic.models.valuation import Undefined, evaluate, holds
from pchlogic.questions.answers import Answer, Interval, Separation, Tabulation
from pchlogic.questions.evidence import obligations
from pchlogic.syntax.ground import bindings, closure, free_symbols, substitute
from pchlogic.syntax.layers import layer
from pchlogic.syntax.parser import parse
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Const, Formula, Term, conjunction

FORMAT = "pchlogic certificate"
VERSION = 1
_LAYERS = ("none", "L1", "L2", "L3")


def certificate_of(question: Question, answer: Answer) -> dict[str, Any] | None:
    """None for an answer that rests on an algorithm or on the solver's word."""
    kinds = (Check, Find, Bound, Collapse, Identify, CompareModels)
    if not isinstance(question.command, kinds) or (body := _body(answer)) is None:
        return None
    if isinstance(question.command, Identify):
        listed = (s for s in question.command.sources if not _is_everything(question.theory, s))
        names = ((*s.outcomes, *dict(s.given), *dict(s.do)) for s in listed)
        sizes = (math.prod(len(question.theory.domains[v]) for v in group) for group in names)
        if not isinstance(answer, Separation) or max(sizes, default=0) > obligations.MOST_TERMS:
            return None
    problem = question_text(replace(question, expectation=None))
    return {"format": FORMAT, "version": VERSION, "problem": problem, **body}


def _body(answer: Answer) -> dict[str, Any] | None:
    if isinstance(answer, Tabulation):
        rows = [_body(row) for _, row in answer.rows]
        sharp = all(row and row["verdict"] == "sharp" for row in rows)
        return None if None in rows else {"verdict": "sharp" if sharp else "outer", "rows": rows}
    if answer.certificate is None and not (answer.evidence == "witness" and answer.models):
        return None
    parts = answer.certificate or {}
    models = [*answer.models, *([parts["example"]] if "example" in parts else [])]
    body: dict[str, Any] = {
        "verdict": answer.verdict,
        "models": [
            {
                "source": model_text(replace(m, values={})),
                "parameters": {p: _text(v) for p, v in m.values.items()},
            }
            for m in models
        ],
        "proofs": {
            name: proofs.write(p)
            for name, p in parts.items()
            if isinstance(p, proofs.Fork | Fact) and not name.endswith("_open")
        },
    }
    if "seen" in parts:
        body["seen"] = list(parts["seen"])
    if isinstance(answer, Separation):
        body |= {"term": text(answer.term), "values": list(map(_text, answer.values))}
    if isinstance(answer, Interval):
        body |= {
            "lower": _text(answer.lower),
            "upper": _text(answer.upper),
            "attained": list(answer.attained),
        }
        # That an end is approached rests on convexity, which the file cannot show.
        body["verdict"] = answer.verdict if all(answer.attained) else "outer"
    return body


def _is_everything(theory: Theory, source: Distribution) -> bool:
    return len(source.outcomes) == len(theory.domains)


def _text(real: Real | None) -> str | None:
    return None if real is None else text(real_term(real))


def verify(data: Any) -> None:
    """Raises `Rejected`, or `InputError` for its text, unless the certificate shows its verdict."""
    require(isinstance(data, dict) and data.get("format") == FORMAT, "this is not a pchlogic certificate")
    require(data.get("version") == VERSION, f"this release reads version {VERSION} of the format")
    try:
        questions = load(data["problem"], "problem", directory=NOWHERE).questions
        require(len(questions) == 1, "the problem must hold exactly one command")
        _Audit(questions[0], data).run()
    except Undefined as undefined:
        raise Rejected(f"{text(undefined.denominator)} is 0 in one of its models") from None
    except budget.GaveUp as cause:
        raise Rejected(f"it could not be checked: {cause}") from None
    except (Rejected, InputError):
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise Rejected("it is malformed") from error


@dataclass(frozen=True)
class _Audit:
    question: Question
    data: Mapping[str, Any]

    @property
    def theory(self) -> Theory:
        return self.question.theory

    def run(self) -> None:
        theory, in_theory = self.theory, self.question.model is None
        match self.question.command, self.data["verdict"]:
            case (Check(formula), "invalid") | (Find(formula), "sat") if in_theory:
                truth = self.data["verdict"] == "sat"
                self.members(1, obligations.claim_is(closure(formula, theory.domains), truth))
            case Find(formula), "unsat":
                self.refuted("none", obligations.claim_is(closure(formula, theory.domains), True))
            case Check(formula), "valid" if in_theory:
                claim = closure(formula, theory.domains)
                self.refuted("none", obligations.claim_is(claim, False))
                self.members(1, conjunction(provisos(claim)))
            case Check(formula), "inconsistent" if in_theory:
                self.refuted("empty", conjunction(provisos(closure(formula, theory.domains))))
            case Bound(higher) | Collapse(higher), "inconsistent":
                self.refuted("empty", conjunction(obligations.conditions_of(theory, higher)))
            case Bound(term), "sharp" | "outer":
                rows = self.data["rows"] if free_symbols(term) else [self.data]
                terms = obligations.instances(term, theory)
                require(len(rows) == len(terms), "a row is missing")
                require(
                    self.data["verdict"] == "outer" or all(r["verdict"] == "sharp" for r in rows),
                    "a row is not sharp",
                )
                for row, instance in zip(rows, terms, strict=True):
                    _Audit(self.question, row).interval(instance, obligations.conditions_of(theory, term))
            case Collapse(higher, lower), "collapses":
                self.collapse(higher, lower)
            case Collapse(higher, lower), "separates":
                first, second = self.members(2, conjunction(obligations.conditions_of(theory, higher)))
                own = self.question.model
                require(
                    own is None or disagreement(own, first, 3) is None, "the first model is not the user's"
                )
                require(disagreement(first, second, lower) is None, f"the models differ on L{lower}")
                self.separated(first, second, higher)
            case Identify(term, sources), "unidentifiable":
                first, second = self.members(2, Const(1))
                for source in sources:
                    self.same_positive_law(first, second, source)
                self.separated(first, second, term)
            case CompareModels(first, second), "none" | "L1" | "L2" as verdict:
                level = _LAYERS.index(verdict)
                require(
                    level == 0 or disagreement(first, second, level) is None,
                    f"the models differ on {verdict}",
                )
                self.separated(first, second, level + 1)
            case _:
                raise Rejected("that verdict is not one that this command can certify")

    def refuted(self, name: str, goal: Formula, theory: Theory | None = None) -> None:
        require(name in self.data["proofs"], f"the proof `{name}` is missing")
        proofs.replay(self.data["proofs"][name], theory or self.theory, goal)

    def members(self, count: int, formula: Formula) -> list[Model]:
        """Its models, each shown to belong to the theory and to satisfy the ground formula."""
        require(len(self.data["models"]) == count, f"it must hold {count} of the theory's models")
        models = []
        for entry in self.data["models"]:
            (model,) = load(entry["source"], "model", directory=NOWHERE).models.values()
            model = replace(model, values={p: self.real(value) for p, value in entry["parameters"].items()})
            own = self.question.model
            require(
                not model.parameters or (own and model.parameters == own.parameters), "a model has parameters"
            )
            named = {p.name for p in model.parameters} | set(model.values)
            require(all(p.name in named for p in self.theory.parameters), "a parameter has no value")
            if (broken := breach(model, self.theory)) is not None:
                raise Rejected(f"a model is not one of the theory: {broken.cause}")
            require(holds(model, formula, strict=True), "a model does not show what it should")
            models.append(model)
        return models

    def real(self, written: str) -> Real:
        own = self.question.model
        return real_of(parse(written, {}, (p.name for p in own.parameters) if own else ()))

    def interval(self, term: Term, conditions: Sequence[Formula]) -> None:
        require(self.data["verdict"] in ("sharp", "outer"), "a bound is sharp or outer")
        models = self.members(2, conjunction(conditions))
        for side, name in enumerate(("lower", "upper")):
            attained = self.data["attained"][side]
            require(
                attained or self.data["verdict"] == "outer",
                "an end that no model attains cannot be certified sharp",
            )
            if self.data[name] is None:
                require(not attained, "no model attains an infinite end")
                continue
            value = self.real(self.data[name])
            require(
                not attained or is_zero(evaluate(models[side], term) - value),
                f"no model attains the {name} end",
            )
            end = real_term(-value if side else value)
            self.refuted(name, obligations.beyond(conditions, end, ">", obligations.facing(term, side)))

    def collapse(self, higher: int | Term, lower: int) -> None:
        seen, model = self.data["seen"], self.question.model
        require(len(set(seen)) == len(seen) and set(seen) <= set(self.theory.domains), "unknown variables")
        if model is None:
            self.members(1, conjunction(obligations.conditions_of(self.theory, higher)))
            task = obligations.pair(self.theory, higher, lower, seen)
        else:
            task = obligations.rival(self.theory, model, higher, lower, seen)
        self.refuted("none", task.goal, task.theory)

    def same_positive_law(self, first: Model, second: Model, source: Distribution) -> None:
        theory = self.theory
        if _is_everything(theory, source):
            positive = breach(first, Theory(theory.domains, assumptions=(Positive(),))) is None
            require(positive and disagreement(first, second, 1) is None, "P(V) differs, or is not positive")
            return
        require(
            holds(first, conjunction(obligations.positive_on(theory, [source]))), "a source is not positive"
        )
        for term in obligations.conditionals(theory, source):
            require(
                is_zero(evaluate(first, term) - evaluate(second, term)), f"the models differ on {text(term)}"
            )

    def separated(self, first: Model, second: Model, higher: int | Term) -> None:
        # Two models may differ in a parameter and in no probability, so a layer's term can hold none.
        parameters = () if isinstance(higher, int) else (*self.theory.parameters, *first.parameters)
        term = parse(self.data["term"], first.domains, [p.name for p in parameters])
        if isinstance(higher, int):
            require(layer(term) <= higher, f"the term is not in L{higher}")
        else:
            cases = {text(substitute(higher, binding)) for binding in bindings(higher, first.domains)}
            require(self.data["term"] in cases, "the term is not the one that was asked about")
        values = [evaluate(model, term, strict=True) for model in (first, second)]
        stated = map(self.real, self.data["values"])
        require(
            all(is_zero(a - b) for a, b in zip(values, stated, strict=True)), "the values are not as stated"
        )
        require(not is_zero(values[0] - values[1]), "the models agree on the term")
