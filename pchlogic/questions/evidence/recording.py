"""Theorems as the JSON of a certificate (docs/certificates.md). Only its reader has to be trusted."""

from __future__ import annotations

import dataclasses
import enum
import types
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from pchlogic.kernel.acceptance import Theorem
from pchlogic.kernel.certificate import FORMAT, VERSION, overall
from pchlogic.kernel.core import denominators
from pchlogic.kernel.diagram import postorder
from pchlogic.kernel.encoding import Encoder
from pchlogic.kernel.polynomials import Ratio
from pchlogic.kernel.rules import Fact, Fork, Refutation
from pchlogic.kernel.shapes import Atom


def write(problem: str, theorems: Sequence[Theorem]) -> dict[str, Any]:
    """`problem` is the question in the user's language, which the kernel does not read."""
    claims = [
        {
            "claim": written(theorem.claim),
            "witnesses": written(theorem.proof.witnesses),
            "premises": written(theorem.proof.premises),
            "refutations": list(map(_refutation, theorem.proof.refutations)),
        }
        for theorem in theorems
    ]
    verdict = overall(theorem.claim.verdict for theorem in theorems)
    return {
        "format": FORMAT,
        "version": VERSION,
        "problem": problem,
        "verdict": verdict.value,
        "claims": claims,
    }


def written(value: Any, steps: Mapping[Fact, int] = types.MappingProxyType({})) -> Any:
    """A fact is written as the number of its step."""
    match value:
        case enum.Enum():
            return value.value
        case None | int() | str():
            return value
        case Fraction():
            return (
                int(value) if value.denominator == 1 else {"Fraction": [value.numerator, value.denominator]}
            )
        case tuple() | list():
            return [written(item, steps) for item in value]
        case Mapping():
            return [written(pair, steps) for pair in value.items()]
        case frozenset():
            return sorted(map(written, value))
        case Fact():
            return steps[value]
    return {type(value).__name__: [written(getattr(value, f.name), steps) for f in dataclasses.fields(value)]}


def steps(conclusion: Fact) -> list[Fact]:
    """The facts that it rests on, each after those that it cites."""
    return postorder([conclusion], lambda fact: fact.cited[::-1])


def _refutation(refutation: Refutation) -> dict[str, Any]:
    if isinstance(refutation, Fork):
        before, after = _refutation(refutation.before), _refutation(refutation.after)
        return {"order": list(refutation.pair), "before": before, "after": after}
    frame, numbers = refutation.frame, {fact: n for n, fact in enumerate(steps(refutation))}
    body = []
    for fact in numbers:
        arguments = fact.arguments
        if fact.rule == "encode" and arguments[2:] in ((), (None,)):
            atom, encoder = arguments[0].says, arguments[1].says
            assert isinstance(atom, Atom) and isinstance(encoder, Encoder)
            arguments = (*arguments[:2], _ratios(encoder, atom))
        body.append([fact.rule, *written(arguments, numbers)])
    graph = frame.theory.diagram
    arcs = None if graph is None or graph.latents else graph.arcs
    head = {"arcs": arcs, "keep": frame.keep, "chains": frame.chains, "unknowns": frame.meanings}
    return {**{key: written(value) for key, value in head.items()}, "steps": body}


def _ratios(encoder: Encoder, atom: Atom) -> list[Ratio]:
    """For each denominator and then for the whole term, or up to a denominator that is 0."""
    found = []
    for term in (*denominators(atom.term), atom.term):
        found.append(encoder.term(term))
        if not found[-1].scale:
            break
    return found
