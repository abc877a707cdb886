"""The one way to a `Theorem`: every goal of the claim is refuted, and its witnesses show the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from . import claims, core
from .agreement import agree, agree_on
from .claims import LAYERS, Bound, Claim, Collapse, Premises, Proof, Scope, Verdict, Witness
from .core import Comparison, Every, Formula, Not, Parameter, Term, denominators, provisos, walk
from .density import require_dense, require_open, require_valued
from .layers import determined, equations
from .membership import require_member
from .obligations import goals
from .product import about, obligation
from .quantities import inputs
from .rejection import Rejected, Sealed, _seal, require
from .rules import refutes
from .scm import Scm, same_domains
from .sharpness import is_numeric, reaches, sides
from .theory import Distribution
from .universal import instance
from .valuation import Valuation


class Theorem(Sealed):
    """A claim that the kernel has accepted, with the evidence for it."""

    claim: Claim
    proof: Proof


def accept(claim: Claim, proof: Proof) -> Theorem:
    """Raises `Rejected` unless the proof shows the claim."""
    try:
        _require_declared(claim)
        _check_witnesses(claim, proof.witnesses, proof.premises)
        refutations = iter(proof.refutations)
        for scope, goal in goals(claim, proof.premises):
            if scope.settled:
                require(not _valuation(scope, Witness()).satisfies(goal), "it is false in the model")
            else:
                task, found = obligation(scope, goal), next(refutations, None)
                require(found and refutes(found, task.theory, task.goal), "a goal is not refuted")
        require(next(refutations, None) is None, "a refutation has no goal")
    except Rejected:
        raise
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise Rejected("it is malformed") from error
    return _seal(Theorem, claim=claim, proof=proof)


def _require_declared(claim: Claim) -> None:
    """A name that no check evaluates could pass for something else, such as a latent or a parameter."""
    scope = claim.problem.scope
    names = {each.name for each in scope.constants}
    for said in (*vars(claim.problem).values(), *filter(None, claim.results)):
        for node in (node for each in (said if isinstance(said, tuple) else [said]) for node in walk(each)):
            if isinstance(node, Parameter) and node.model is None:
                require(node.name in names, "no such constant")
            elif isinstance(node, core.Mean):
                _require_variables(node.quantity, scope.models[node.model].domains)


def _require_variables(quantity: core.Quantity, domains: core.Domains) -> None:
    for outcome in (leaf for leaf in inputs(quantity) if isinstance(leaf, core.Outcome)):
        require(outcome.variable in domains, "no such variable")
        for name, to in outcome.world.settings:
            require(name in domains, "no such variable")
            require(
                not isinstance(to, core.Value) or to in domains[name], f"{name} is set outside its domain"
            )
            _require_variables(to, domains)


def _valuation(scope: Scope, witness: Witness) -> Valuation:
    """The witness as a point of the scope, once it is seen to be one."""
    constants = Valuation((), witness.constants)
    for each in scope.constants:
        require(all(map(constants.truth, each.limits(None))), f"{each.name} is out of its range")
    require(witness.constants.keys() == {each.name for each in scope.constants}, "a constant has no value")
    require(len(witness.models) == len(scope.theories), "each theory needs a model")
    given = iter(witness.models)
    small = replace(constants, witnessing=True)
    models = [
        constants.concrete(m) if isinstance(m, Scm) else small.concrete(next(given)) for m in scope.models
    ]
    for n, theory in scope.theories.items():
        require_member(models[n], theory, constants)
    point = Valuation(models, witness.constants)
    require(all(map(point.satisfies, scope.assumptions)), "the models break an assumption about them")
    return point


def _check_witnesses(claim: Claim, witnesses: Sequence[Witness], premises: Premises) -> None:
    problem, scope = claim.problem, claim.problem.scope

    def only(within: Scope = scope) -> Valuation:
        require(len(witnesses) == 1, "this verdict needs one witness")
        return _valuation(within, witnesses[0])

    def shows(formula: Formula) -> None:
        require(only().satisfies(formula), "the witness does not show what it should")

    results = [result for result in claim.results if result is not None]
    has_ends = claim.verdict in (Verdict.SHARP, Verdict.OUTER)
    require(len(results) == len(claim.results) or has_ends, "only an end can be infinite")
    match problem, claim.verdict, results:
        case claims.Check() | Bound() | Collapse(model=None), Verdict.INCONSISTENT, [] if scope.theories:
            pass
        case claims.Generic() | claims.When() | claims.AnySize(), Verdict.INCONSISTENT, [] if scope.theories:
            pass
        case claims.Find() | claims.AnySize(), Verdict.UNSAT, []:
            pass
        case claims.AnySize() as schematic, Verdict.VALID | Verdict.COLLAPSES, []:
            sized, conditions = instance(schematic, witnesses[0].models[0].domains)
            require(conditions and only(sized).satisfies(conditions), "the witness is no model of the theory")
        case claims.Find(_, formula), Verdict.SAT, []:
            shows(formula)
        case claims.Check(_, formula), Verdict.VALID | Verdict.HOLDS, []:  # so that it is not vacuous
            shows(Every(provisos(formula)))
        case claims.Check(_, formula), Verdict.INVALID | Verdict.FAILS, []:
            shows(Not(formula))
        case claims.Check(_, formula), Verdict.UNDEFINED, [] if not scope.theories:
            require(not only().satisfies(Every(provisos(formula))), "no denominator is zero")
        case claims.Generic(_, formula), Verdict.VALID | Verdict.INVALID, []:
            region, points = premises.region, [_valuation(scope, witness) for witness in witnesses]
            inside = Every((*provisos(formula), region))
            require(points and all(p.satisfies(inside) for p in points), "a witness lies outside the region")
            require_open(scope, inside)
            if claim.verdict == Verdict.VALID:
                if region != core.TRUE:
                    require_valued(scope, formula)
                require_dense(scope, region, [m for each in witnesses for m in each.models], premises.barren)
        case claims.When(_, formula), Verdict.CONDITION, [term]:
            require({*denominators(term)} <= {*denominators(formula)}, "the condition may be undefined")
            shows(Every(provisos(formula)))
        case claims.Eval(_, term), Verdict.UNDEFINED, [] if scope.settled:
            point = replace(only(), lenient=True)
            require(not point.satisfies(Comparison("=", term, term)), "it has a value")
        case claims.Eval(_, term), Verdict.VALUE, [value] if not scope.theories:
            require(determined(value, ()), "the value is not a function of the constants")
            point = replace(only(), lenient=scope.settled)
            require(point.satisfies(Comparison("=", term, value)), "the term has another value")
        case Bound() as bound, Verdict.SHARP | Verdict.OUTER, _:
            _check_ends(bound, claim, results, [_valuation(scope, witness) for witness in witnesses])
        case Collapse(model=Scm() as model, terms=terms), Verdict.UNDEFINED, []:
            point = only(Scope((model,), scope.constants))
            require(not point.satisfies(Every(provisos(*terms))), "no denominator is zero")
        case Collapse(model=Scm() as model), Verdict.COLLAPSES, []:
            only(Scope((model,), scope.constants))
        case Collapse(model=None) as collapse, Verdict.COLLAPSES | Verdict.IDENTIFIABLE, _:
            point = only()
            _check_agreement(collapse, replace(point, models=[point.models[0]] * 2))
        case Collapse() as collapse, Verdict.SEPARATES | Verdict.UNIDENTIFIABLE, [term]:
            point = only(Scope((collapse.theory, collapse.model or collapse.theory), scope.constants))
            _check_agreement(collapse, point)
            _check_difference(point, term, collapse.higher)
        case claims.Compare(), verdict, _ if verdict in LAYERS and not scope.theories:
            _check_comparison(scope, only(), LAYERS.index(verdict), results)
        case _:
            raise Rejected("that is no verdict for this problem")


def _check_ends(bound: Bound, claim: Claim, finite: Sequence[Term], points: Sequence[Valuation]) -> None:
    """Witnesses reach sharp ends that are numbers, and show that ends which divide by data say something."""
    ends = sides(bound, claim.results)
    require(all(determined(end, bound.sources) for end in finite), "an end needs more than is given")
    conditions = Every((*bound.conditions, *provisos(bound.term, *finite)))
    require(all(point.satisfies(conditions) for point in points), "a witness breaks a condition")
    dividing = bound.sources and denominators(*finite)
    require(points or (claim.verdict == Verdict.OUTER and not dividing), "this verdict needs a witness")
    if claim.verdict == Verdict.SHARP and is_numeric(bound, claim.results):
        for term, end in ends:
            require(any(reaches(point, term, end) for point in points), "an end is not reached")


def _check_agreement(problem: Collapse, point: Valuation) -> None:
    """The two models count, and agree on the lower."""
    first, second = point.models
    require(same_domains(first.domains, second.domains), "the models have other variables or values")
    conditions = Every(provisos(*problem.terms))
    require(point.satisfies(Every((conditions, about(conditions, 1)))), "a term is undefined in a witness")
    if isinstance(problem.lower, int):
        require(agree(first, second, problem.lower), f"the models differ on L{problem.lower}")
    else:
        require(all(map(point.truth, equations(problem.lower, first.domains))), "a source differs")
        for source in (each for each in problem.lower if isinstance(each, Distribution)):
            require(agree_on(first, second, source), "a source differs, or is not positive")


def _check_difference(point: Valuation, term: Term, higher: int | tuple[Term, ...]) -> None:
    asked = determined(term, higher) if isinstance(higher, int) else term in higher
    require(asked, "the term is not one of those that were asked about")
    require(point.satisfies(Comparison("!=", term, about(term, 1))), "the models agree on the term")


def _check_comparison(scope: Scope, point: Valuation, layer: int, results: Sequence[Term]) -> None:
    """They agree on the layer for all values of the constants, and differ on the next at the witness's."""
    first, second = (model for model in scope.models if isinstance(model, Scm))
    require(same_domains(first.domains, second.domains), "the models have other variables or values")
    first, second = point.models if scope.settled else (first, second)
    require(layer == 0 or agree(first, second, layer), f"the models differ on L{layer}")
    require(len(results) == (layer < 3), "one term must tell the models apart")
    for term in results:
        _check_difference(point, term, layer + 1)
