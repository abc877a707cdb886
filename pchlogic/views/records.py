"""Results as plain data, for `--json`. Every number is a string that the language reads back exactly."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeAlias

from pchlogic import limits
from pchlogic.documents.writer import asked_text, diagram_text, model_text
from pchlogic.errors import InputError
from pchlogic.graphs.patterns import Pattern
from pchlogic.models.mechanisms import inputs, tabulate
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Model, Noise, Normal, Real
from pchlogic.questions.answers import (
    Answer,
    Envelope,
    Estimation,
    Evaluation,
    Identification,
    Inconsistent,
    Interval,
    Line,
    Listing,
    Picture,
    Separation,
    Significance,
    Sweep,
    Tabulation,
    Unknown,
)
from pchlogic.questions.dispatch import Result
from pchlogic.syntax.any_values import REAL, AnyValues
from pchlogic.syntax.ground import Binding
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Domains, Quantity, Value, variables
from pchlogic.views.pair_tables import pair_tables
from pchlogic.views.wording import condition_line, domains_of

Record: TypeAlias = dict[str, Any]


def result_record(result: Result, *, stats: bool = False) -> Record:
    question = result.question
    statement = asked_text(question)
    return {
        **({} if question.span is None else {"file": question.span.file, "line": question.span.line}),
        "command": statement.partition(" ")[0],
        "question": statement,
        "verdict": str(result.answer.verdict),
        "ok": result.ok,
        **({} if result.doubt is None else {"doubt": result.doubt}),
        "seconds": round(result.seconds, 6),
        **_answer(result.answer),
        **_tables(result),
        "domains": domains_record(domains_of(question)),
        "notes": list(question.theory.notes),
        **({"work": [vars(work) for work in result.work]} if stats else {}),
    }


def error_record(error: InputError) -> Record:
    span = error.span
    place = {} if span is None else {"file": span.file, "line": span.line, "column": span.column}
    return {**place, "cause": error.cause}


def model_record(model: Model) -> Record:
    sizes = {variable: len(values) for variable, values in model.domains.items()}
    for block in model.noise:
        sizes |= {name: len(block.values(name)) for name in block.names}

    def mechanism(model: Model, variable: str) -> Record:
        if model.domains[variable] is REAL:
            expression = model.mechanisms[variable]
            return {"inputs": list(variables(expression)), "expression": text(expression)}
        names = list(inputs(model, variable))
        if math.prod(sizes[name] for name in names) > limits.JSON_TABLE_ROWS:
            note = f"the table would pass {limits.JSON_TABLE_ROWS:,} rows"
            return {"inputs": names, "expression": text(model.mechanisms[variable]), "note": note}
        rows = tabulate(model, variable).items()
        return {"inputs": names, "table": [[list(map(_value, key)), _value(value)] for key, value in rows]}

    def regime(given: Mapping[str, Quantity]) -> Record:
        changed = replace(model, mechanisms={**model.mechanisms, **given})
        return {variable: mechanism(changed, variable) for variable in given}

    regimes = {name: regime(given) for name, given in model.regimes.items()}
    return {
        "variables": domains_record(model.domains),
        "noise": [{"names": list(block.names), **_law(block)} for block in model.noise],
        "mechanisms": {variable: mechanism(model, variable) for variable in model.mechanisms},
        **({"parameters": {name: _real(v) for name, v in model.values.items()}} if model.values else {}),
        **({"regimes": regimes} if regimes else {}),
        "source": model_text(model),
    }


def _law(block: Noise) -> Record:
    if isinstance(block, Normal):
        means, *rows = (list(map(_real, row)) for row in (block.means, *block.covariance))
        return {"mean": means, "covariance": rows}
    return {"table": [[list(map(_value, row)), _real(mass)] for row, mass in block.masses.items()]}


def _answer(answer: Answer) -> Record:
    return {
        "verdict": str(answer.verdict),
        **_particulars(answer),
        **({} if answer.condition is None else {"condition": _line(condition_line(answer.condition))}),
        **({"equations": list(map(text, answer.equations))} if answer.equations else {}),
        "models": [model_record(model) for model in answer.models],
        "evidence": answer.evidence,
        "provisos": [text(proviso) for proviso in answer.provisos],
        "explanation": [_line(line) for line in answer.explanation],
    }


def _tables(result: Result) -> Record:
    shared, types = pair_tables(result.question, result.answer)
    record: Record = {}
    if shared is not None:
        record["shared"] = {
            "terms": list(map(text, shared.terms)),
            "table": [
                {
                    "symbols": _symbols(dict(zip(shared.symbols, key, strict=True))),
                    "values": list(map(_real, row)),
                }
                for key, row in shared.rows
            ],
        }
    if types:
        record["response_types"] = [
            {
                "outcomes": list(map(text, each.outcomes)),
                "table": [
                    {
                        "type": list(map(_value, kind)),
                        "masses": list(map(_real, row)),
                        "differs": n in each.differing,
                    }
                    for n, (kind, row) in enumerate(each.rows)
                ],
            }
            for each in types
        ]
    return record


def _particulars(answer: Answer) -> Mapping[str, Any]:
    match answer:
        case Unknown(reason=reason):
            return {"reason": reason}
        case Inconsistent(conflict=conflict):
            return {"conflict": list(conflict)}
        case Evaluation(value=value):
            return {"value": _real(value)}
        case Tabulation(rows=rows):
            return {"table": [{"symbols": _symbols(at), **_answer(row)} for at, row in rows]}
        case Separation(term=term, values=values, at=at):
            point = {"at": {name: _real(value) for name, value in at.items()}} if at else {}
            return {"term": text(term), "values": [_real(value) for value in values], **point}
        case Interval(inner=inner, confidence=level):
            return {
                "lower": _real(answer.lower) or "-inf",
                "upper": _real(answer.upper) or "inf",
                "attained": list(answer.attained),
                **({} if inner is None else {"inner": [_real(end) for end in inner]}),
                **({} if level is None else {"confidence": str(level)}),
            }
        case Estimation(value=point, estimand=formula):
            ends = {"lower": answer.lower, "upper": answer.upper}
            found = ends if point is None else {"value": point, "standard_error": answer.standard_error or 0}
            return {
                **{key: _decimal(number) for key, number in found.items()},
                "interval": list(map(_decimal, answer.interval)),
                "confidence": str(answer.confidence),
                **({} if formula is None else {"estimand": text(formula)}),
            }
        case Significance(p_value=p_value, constraint=worst):
            return {"p_value": _decimal(p_value), "constraint": worst and _line(worst)}
        case Envelope(lower=lower, upper=upper):
            return {"lower": list(map(text, lower)), "upper": list(map(text, upper))}
        case Sweep(parameter=name, rows=points):
            return {"parameter": name, "table": [{"at": str(at), **_answer(row)} for at, row in points]}
        case Identification(estimand=estimand, values=values):
            table = [{"symbols": _symbols(at), "value": _real(value)} for at, value in values]
            if len(table) == 1 and not table[0]["symbols"]:
                return {"estimand": text(estimand), "value": table[0]["value"]}
            return {"estimand": text(estimand), **({"table": table} if table else {})}
        case Listing(items=items):
            picture = _picture(answer) if isinstance(answer, Picture) else {}
            return {"items": [_line(item) for item in items], **picture}
        case Picture():
            return _picture(answer)
    return {}


def _picture(picture: Picture) -> Record:
    diagram = picture.diagram
    circles = (
        {"partial": diagram.partial, "nondirected": diagram.nondirected}
        if isinstance(diagram, Pattern)
        else {}
    )
    return {
        "graph": {
            "nodes": list(diagram.nodes),
            "arrows": list(map(list, diagram.arrows)),
            "arcs": list(map(list, diagram.arcs)),
            "latents": {name: list(group) for name, group in diagram.latents},
            "undirected": list(map(list, picture.undirected)),
            **{key: list(map(list, edges)) for key, edges in circles.items()},
            "fixed": list(map(list, picture.fixed)),
            **({"selection": list(picture.selection)} if picture.selection else {}),
            "source": diagram_text(diagram),
        }
    }


def _real(real: Real | None) -> str | None:
    return None if real is None else text(real_term(real))


def _decimal(statistic: float) -> str:
    return f"{statistic + 0:.12g}"


def _value(value: Value) -> int | str:
    return str(value) if isinstance(value, Fraction) else value


def domains_record(domains: Domains) -> Record:
    return {
        variable: {"any": True, "least_size": len(values)}
        if isinstance(values, AnyValues)
        else {"real": True}
        if values is REAL
        else list(map(_value, values))
        for variable, values in domains.items()
    }


def _symbols(binding: Binding) -> Record:
    return {symbol.name: _value(value) for symbol, value in binding.items()}


def _line(line: Line) -> str:
    return "".join(part if isinstance(part, str) else text(part) for part in line)
