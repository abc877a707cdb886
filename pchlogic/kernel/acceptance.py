"""The one way to a `Theorem`: every goal of the claim is refuted, and its witnesses show the rest."""

from __future__ import annotations

from collections.abc import Sequence

from .agreement import agree, agree_on
from .claims import (
    LAYERS,
    Bound,
    Check,
    Claim,
    Collapse,
    Compare,
    Eval,
    Find,
    Proof,
    Scope,
    Verdict,
    Witness,
)
from .core import Comparison, Every, Formula, Term, provisos
from .layers import determined
from .membership import require_member
from .obligations import goals
from .product import about, obligation
from .rejection import Rejected, Sealed, _seal, require
from .rules import refutes
from .scm import Scm
from .theory import Theory
from .valuation import Undefined, Valuation


class Theorem(Sealed):
    """A claim that the kernel has accepted, with the evidence for it."""

    claim: Claim
    evidence: Proof


def accept(claim: Claim, evidence: Proof) -> Theorem:
    """Raises `Rejected` unless the evidence shows the claim."""
    try:
        _check_witnesses(claim, evidence.witnesses)
        proofs = iter(evidence.refutations)
        for scope, goal in goals(claim, evidence.premises):
            if scope.settled:
                require(not _valuation(scope, Witness()).satisfies(goal), "it is false in the model")
            else:
                task, proof = obligation(scope, goal), next(proofs, None)
                require(proof and refutes(proof, task.theory, task.goal), "a goal is not refuted")
        require(next(proofs, None) is None, "a proof refutes no goal")
    except Rejected:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Rejected("it is malformed") from error
    return _seal(Theorem, claim=claim, evidence=evidence)


def _valuation(scope: Scope, witness: Witness) -> Valuation:
    """The witness as a point of the scope, once it is seen to be one."""
    constants = Valuation((), witness.constants)
    for each in scope.constants:
        require(all(map(constants.truth, each.limits(None))), f"{each.name} is out of its range")
    require(
        witness.constants.keys() == {each.name for each in scope.constants}, "each constant needs a value"
    )
    require(len(witness.models) == len(scope.theories), "each theory needs a model")
    given = dict(zip(scope.theories, witness.models, strict=True))
    models = [
        constants.concrete(each if isinstance(each, Scm) else given[n]) for n, each in enumerate(scope.models)
    ]
    for n, theory in scope.theories.items():
        require_member(models[n], theory, constants)
    return Valuation(models, witness.constants)


def _check_witnesses(claim: Claim, witnesses: Sequence[Witness]) -> None:
    problem, scope = claim.problem, claim.problem.scope

    def only(within: Scope = scope) -> Valuation:
        require(len(witnesses) == 1, "this verdict needs one witness")
        return _valuation(within, witnesses[0])

    def shows(formula: Formula) -> None:
        require(only().satisfies(formula), "the witness does not show what it should")

    match problem, claim.verdict, claim.results:
        case Check() | Bound() | Collapse(), Verdict.INCONSISTENT, () if len(scope.theories) == len(
            scope.models
        ):
            pass
        case Find(), Verdict.UNSAT, ():
            pass
        case Find(_, formula), Verdict.SAT, ():
            shows(formula)
        case Check(_, formula), Verdict.VALID | Verdict.HOLDS, ():  # so that it is not vacuous
            shows(Every(provisos(formula)))
        case Check(_, formula), Verdict.INVALID | Verdict.FAILS, ():
            require(not only().truth(formula), "the claim is true in the witness")
        case Check(_, formula), Verdict.UNDEFINED, () if not scope.theories:
            require(not only().satisfies(Every(provisos(formula))), "no denominator is zero")
        case Eval(_, term), Verdict.VALUE | Verdict.UNDEFINED, _ if scope.settled:
            _check_value(Valuation(only().models, lenient=True), term, claim)
        case Eval(_, term), Verdict.VALUE, (value,) if value is not None and not scope.theories:
            require(determined(value, ()), "the value is not a function of the constants")
            shows(Every(provisos(term, value)))
        case Bound() as bound, Verdict.SHARP | Verdict.OUTER, (lower, upper):
            points = [_valuation(scope, witness) for witness in witnesses]
            _check_ends(bound, (lower, upper), points, sharp=claim.verdict == Verdict.SHARP)
        case Collapse(model=Scm() as model) as collapse, Verdict.UNDEFINED, ():
            defined = only(Scope((model,), scope.constants)).satisfies(Every(provisos(*collapse.terms)))
            require(not defined, "no denominator is zero")
        case Collapse(model=Scm() as model), Verdict.COLLAPSES, ():
            only(Scope((model,), scope.constants))
        case Collapse(model=None) as collapse, Verdict.COLLAPSES | Verdict.IDENTIFIABLE, results if (
            None not in results
        ):
            point = only()
            _check_agreement(collapse, Valuation([point.models[0]] * 2, point.constants))
        case Collapse() as collapse, Verdict.SEPARATES | Verdict.UNIDENTIFIABLE, (term,) if term is not None:
            other: Theory | Scm = collapse.model or collapse.theory
            point = only(Scope((collapse.theory, other), scope.constants))
            _check_agreement(collapse, point)
            _check_difference(point, term, collapse.higher)
        case Compare(), verdict, results if verdict in LAYERS:
            _check_comparison(scope, only(), LAYERS.index(verdict), results)
        case _:
            raise Rejected("that is no verdict for this problem")


def _check_value(valuation: Valuation, term: Term, claim: Claim) -> None:
    try:
        valuation.value(term)
    except Undefined:
        require(claim.verdict == Verdict.UNDEFINED and not claim.results, "the term is undefined")
        return
    (value,) = claim.results
    require(
        claim.verdict == Verdict.VALUE and value is not None and determined(value, ()), "the term has a value"
    )
    require(value is not None and valuation.truth(Comparison("=", term, value)), "the term has another value")


def _check_ends(
    bound: Bound, ends: Sequence[Term | None], points: Sequence[Valuation], *, sharp: bool
) -> None:
    """Sharp ends are numbers that some witness attains, or else one and the same function of the sources."""
    finite = [end for end in ends if end is not None]
    require(all(determined(end, bound.sources) for end in finite), "an end needs more than is given")
    conditions = Every((*bound.conditions, *provisos(bound.term, *finite)))
    require(all(point.satisfies(conditions) for point in points), "a witness breaks a condition")
    for end in ends if sharp else ():
        require(
            end is not None and (determined(end, ()) or ends[0] == ends[1]), "this end cannot be shown sharp"
        )
        require(
            end is not None and any(p.truth(Comparison("=", bound.term, end)) for p in points),
            "an end is not attained",
        )


def _check_agreement(problem: Collapse, point: Valuation) -> None:
    """The two models count, and agree on the lower."""
    first, second = point.models
    conditions = Every(provisos(*problem.terms))
    require(point.satisfies(Every((conditions, about(conditions, 1)))), "a term is undefined in a witness")
    if isinstance(problem.lower, int):
        require(agree(first, second, problem.lower), f"the models differ on L{problem.lower}")
    else:
        require(
            all(agree_on(first, second, s) for s in problem.lower), "a source differs, or is not positive"
        )


def _check_difference(point: Valuation, term: Term, higher: int | tuple[Term, ...]) -> None:
    asked = determined(term, higher) if isinstance(higher, int) else term in higher
    require(asked, "the term is not one of those that were asked about")
    require(point.satisfies(Comparison("!=", term, about(term, 1))), "the models agree on the term")


def _check_comparison(scope: Scope, point: Valuation, layer: int, results: Sequence[Term | None]) -> None:
    """They agree on the layer for all values of the constants, and differ on the next at the witness's."""
    first, second = (model for model in scope.models if isinstance(model, Scm))
    same = {v: set(d) for v, d in first.domains.items()} == {v: set(d) for v, d in second.domains.items()}
    require(same and not scope.theories, "only written models over the same domains are compared")
    first, second = point.models if scope.settled else (first, second)
    require(layer == 0 or agree(first, second, layer), f"the models differ on L{layer}")
    require(len(results) == (layer < 3), "one term must tell the models apart")
    for term in results:
        require(term is not None, "one term must tell the models apart")
        _check_difference(point, 0 if term is None else term, layer + 1)
