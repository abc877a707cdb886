"""Certificates, format 2: their replay through the rules, from JSON to theorems."""

from __future__ import annotations

import functools
import typing
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from . import budget
from .acceptance import Theorem, accept
from .claims import Claim, Premises, Proof, Verdict, Witness
from .codec import read, record
from .diagram import Diagram, Edge
from .encoding import Sign
from .frame import Frame, Unknown
from .obligations import goals
from .product import Obligation, obligation
from .rejection import Rejected, require
from .rules import RULES, Fact, Fork, Prover, Refutation

FORMAT = "pchlogic certificate"
VERSION = 2
LONGEST = 100_000  # factors and bits in one term; a few dozen squarings would otherwise fill the memory

# The rows of one answer may differ in their verdicts only within one of these. The first that occurs counts.
_TABLES = (
    (Verdict.OUTER, Verdict.SHARP, Verdict.INCONSISTENT),
    (Verdict.VALUE, Verdict.UNDEFINED),
    (Verdict.VALID, Verdict.INCONSISTENT),
    (Verdict.IDENTIFIABLE, Verdict.INCONSISTENT),
    (Verdict.COLLAPSES, Verdict.INCONSISTENT),
)
_LEAF = {
    "arcs": tuple[Edge, ...] | None,
    "keep": tuple[str, ...],
    "chains": Mapping[str, tuple[str, ...]] | None,
    "unknowns": tuple[Unknown, ...],
    "steps": list,
}


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    ranking = next((table for table in _TABLES if found <= set(table)), list(found)[:1])
    require(found and found <= set(ranking), "the claims have no verdict in common")
    return next(verdict for verdict in ranking if verdict in found)


def check(data: Any) -> list[Theorem]:
    """Raises `Rejected` unless the certificate shows each of its claims."""
    require(isinstance(data, dict) and data.get("format") == FORMAT, "this is not a pchlogic certificate")
    older = f"the kernel reads version {VERSION}; `pch verify` reads older ones"
    require(data.get("version") == VERSION, older)
    try:
        *_, verdict, entries = record(data, format=str, version=int, problem=str, verdict=str, claims=list)
        theorems = list(map(_theorem, entries))
        require(verdict == overall(t.claim.verdict for t in theorems), "the claims show another verdict")
    except (RecursionError, MemoryError, budget.TooLarge) as error:
        raise Rejected(f"it is too large to check: {error}") from None
    except (Rejected, budget.GaveUp):
        raise
    except Exception as error:  # whatever else a file trips over
        raise Rejected("it is malformed") from error
    return theorems


def _theorem(entry: Any) -> Theorem:
    kinds = {"claim": Claim, "witnesses": tuple[Witness, ...], "premises": Premises, "refutations": list}
    claim, witnesses, premises, given = record(entry, **kinds)
    tasks = [obligation(scope, goal) for scope, goal in goals(claim, premises) if not scope.settled]
    require(len(given) == len(tasks), f"this verdict needs {len(tasks)} refutations")
    return accept(claim, Proof(witnesses, tuple(map(_replayed, given, tasks)), premises))


def _replayed(proof: Any, task: Obligation, precedences: tuple[Edge, ...] = ()) -> Refutation:
    if "order" in proof:
        pair, before, after = record(proof, order=Edge, before=dict, after=dict)
        cases = (before, pair), (after, pair[::-1])
        return Fork(pair, *(_replayed(case, task, (*precedences, order)) for case, order in cases))
    theory, (arcs, keep, chains, unknowns, steps) = task.theory, record(proof, **_LEAF)
    if arcs is not None and theory.diagram is not None:
        theory = replace(theory, diagram=Diagram(theory.diagram.nodes, theory.diagram.arrows, arcs))
    prover = Prover(Frame(theory, precedences, keep, chains))
    for n, meaning in enumerate(unknowns):
        require(prover.frame.unknown(meaning) == n, "an unknown is listed twice")
    facts: list[Fact] = []
    for n, (rule, *arguments) in enumerate(steps):
        try:
            require(rule in RULES or (rule == "goal" and not arguments), "there is no such rule")
            given = [task.goal] if rule == "goal" else read(arguments, _signature(rule), facts)
            require(rule != "encode" or given[2] is not None, "it states no ratios")
            facts.append(getattr(prover, rule)(*given))
            terms = said.poly.items() if isinstance(said := facts[-1].says, Sign) else ()
            lengths = (len(monomial) + (c.numerator * c.denominator).bit_length() for monomial, c in terms)
            require(max(lengths, default=0) < LONGEST, "a term is too long")
        except Rejected as cause:
            raise Rejected(f"step {n} ({rule!r}): {cause}") from None
    return facts[-1]


@functools.cache
def _signature(rule: str) -> Any:
    *arguments, _ = typing.get_type_hints(getattr(Prover, rule)).values()
    return tuple[tuple(arguments)]  # type: ignore[misc]
