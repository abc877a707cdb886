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
from .codec import read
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
_TABLES = ((Verdict.OUTER, Verdict.SHARP, Verdict.INCONSISTENT), (Verdict.VALUE, Verdict.UNDEFINED))


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    rankings = [
        ranking for ranking in (*_TABLES, *([one] for one in found)) if found and found <= set(ranking)
    ]
    require(rankings, "the claims have no verdict in common")
    return next(verdict for verdict in rankings[0] if verdict in found)


def check(data: Any) -> list[Theorem]:
    """Raises `Rejected` unless the certificate shows each of its claims."""
    require(isinstance(data, dict) and data.get("format") == FORMAT, "this is not a pchlogic certificate")
    require(
        data.get("version") == VERSION, f"the kernel reads version {VERSION}; `pch verify` reads older ones"
    )
    try:
        _require_keys(data, "format", "version", "problem", "verdict", "claims")
        read([data["version"], data["problem"]], tuple[int, str])
        theorems = [_theorem(entry) for entry in data["claims"]]
        require(
            data["verdict"] == overall(t.claim.verdict for t in theorems), "the claims show another verdict"
        )
    except (RecursionError, MemoryError, budget.TooLarge) as error:
        raise Rejected(f"it is too large to check: {error}") from None
    except (Rejected, budget.GaveUp):
        raise
    except Exception as error:  # whatever else a file trips over
        raise Rejected("it is malformed") from error
    return theorems


def _theorem(entry: Any) -> Theorem:
    _require_keys(entry, "claim", "witnesses", "premises", "refutations")
    claim, premises = read(entry["claim"], Claim), read(entry["premises"], Premises)
    tasks = [obligation(scope, goal) for scope, goal in goals(claim, premises) if not scope.settled]
    given = entry["refutations"]
    require(type(given) is list and len(given) == len(tasks), f"this verdict needs {len(tasks)} refutations")
    proofs = tuple(map(_replayed, given, tasks))
    return accept(claim, Proof(read(entry["witnesses"], tuple[Witness, ...]), proofs, premises))


def _replayed(proof: Any, task: Obligation, precedences: tuple[Edge, ...] = ()) -> Refutation:
    if "order" in proof:
        _require_keys(proof, "order", "before", "after")
        first, second = read(proof["order"], Edge)
        before = _replayed(proof["before"], task, (*precedences, (first, second)))
        return Fork((first, second), before, _replayed(proof["after"], task, (*precedences, (second, first))))
    _require_keys(proof, "arcs", "keep", "chains", "unknowns", "steps")
    theory, arcs = task.theory, read(proof["arcs"], tuple[Edge, ...] | None)
    if arcs is not None and theory.diagram is not None:
        theory = replace(theory, diagram=Diagram(theory.diagram.nodes, theory.diagram.arrows, arcs))
    chains = read(proof["chains"], Mapping[str, tuple[str, ...]] | None)
    prover = Prover(Frame(theory, precedences, read(proof["keep"], tuple[str, ...]), chains))
    for n, meaning in enumerate(read(proof["unknowns"], tuple[Unknown, ...])):
        require(prover.frame.unknown(meaning) == n, "an unknown is listed twice")
    facts: list[Fact] = []
    for n, (rule, *arguments) in enumerate(proof["steps"]):
        try:
            require(rule in RULES or (rule == "goal" and not arguments), "there is no such rule")
            given = [task.goal] if rule == "goal" else read(arguments, _signature(rule), facts)
            require(rule != "encode" or given[2] is not None, "it states no ratios")
            facts.append(getattr(prover, rule)(*given))
            for monomial, c in said.poly.items() if isinstance(said := facts[-1].says, Sign) else ():
                require(
                    len(monomial) + (c.numerator * c.denominator).bit_length() < LONGEST, "a term is too long"
                )
        except Rejected as cause:
            raise Rejected(f"step {n} ({rule!r}): {cause}") from None
    return facts[-1]


@functools.cache
def _signature(rule: str) -> Any:
    *arguments, _ = typing.get_type_hints(getattr(Prover, rule)).values()
    return tuple[tuple(arguments)]  # type: ignore[misc]


def _require_keys(entry: Any, *keys: str) -> None:
    require(
        isinstance(entry, dict) and entry.keys() == set(keys),
        f"an object needs just the keys {', '.join(keys)}",
    )
