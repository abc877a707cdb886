"""What each verdict about every domain size requires."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from .claims import AnySize, Premises, Scope, Verdict
from .core import Domains, Formula, Parameter
from .rejection import Rejected, require
from .schemas import Form, Schema, form, has, is_test, provisos, require_closed, walk
from .sizes import Branch, Coarsening, End


def branches(problem: AnySize, verdict: Verdict, estimands: Sequence[Schema]) -> list[Branch]:
    """The verdict holds if none of these has a model. The first formulas of each are the assumptions."""
    (theory,) = problem.scope.theories.values()
    require(problem.scope == Scope((theory,)), "only one theory can have open variables")
    least = (theory.domains[variable] for variable in problem.open)
    require(all(values == tuple(range(len(values))) for values in least), "an open domain is not 0..k-1")
    denied: list[Schema]
    match problem.command, verdict:
        case "check" | "collapse", Verdict.INCONSISTENT:
            denied = [form("or")]
        case "check", Verdict.VALID:
            denied = [form("and", *problem.asked)]
        case "find", Verdict.UNSAT:
            denied = [form("not", form("and", *problem.asked))]
        case "collapse", Verdict.COLLAPSES:
            require(problem.layer in (1, 2), "there is no such layer")
            require(all(_within(e, problem.layer) for e in estimands), "this needs more than the layer")
            equations = [_equated(*pair) for pair in zip(problem.asked, estimands, strict=True)]
            denied = [each for equation in equations for each in (*provisos(equation), equation)]
        case _:
            raise Rejected("that is no verdict for this problem")
    for formula in (*problem.assumptions, *problem.asked, *denied):
        require_closed(formula)
        require(is_test(formula), "a term stands where a formula belongs")
    named = {v: () if v in problem.open else values for v, values in theory.domains.items()}
    known = _presupposed(problem)
    open_goals = (f for f in denied if (f, True) not in known[len(problem.assumptions) :])
    return [Branch(theory, problem.open, (*known, (f, False)), named) for f in open_goals]


def goals(problem: AnySize, verdict: Verdict, premises: Premises) -> Iterator[tuple[Scope, Formula]]:
    """What is left to refute once the steps have closed each branch in turn."""
    stack = branches(problem, verdict, premises.estimands)[::-1]
    for step in premises.steps:
        branch = stack.pop()
        stack += reversed(branch.after(step))
        if isinstance(step, End):
            small = Coarsening(branch, step.keep)
            if goal := small.goal([branch.known[n] for n in step.formulas]):
                yield Scope((small.theory,), tuple(small.constants.values())), goal
    require(not stack, "a branch is left open")


def instance(problem: AnySize, domains: Domains) -> tuple[Scope, Formula | None]:
    """At these sizes, the theory's structure, and what else a model must meet to count."""
    (theory,) = problem.scope.theories.values()
    sizes = {v: tuple(range(max(len(domains[v]), len(theory.domains[v])))) for v in problem.open}
    theory = replace(theory, domains={**theory.domains, **sizes})
    known = _presupposed(problem)
    return Scope((theory,)), Coarsening(Branch(theory, (), known, theory.domains), None).goal(known)


def _presupposed(problem: AnySize) -> tuple[tuple[Schema, bool], ...]:
    said = (*problem.assumptions, *provisos(form("and", *problem.assumptions, *problem.asked)))
    return tuple((formula, True) for formula in said)


def _equated(asked: Schema, estimand: Schema) -> Schema:
    """With the estimand as the right side of its equation. A guard may only choose among values."""
    match asked:
        case Form("all", (symbol, inner)):
            return form("all", symbol, _equated(inner, estimand))
        case Form("if", (guard, inner, Form("and", ()) as true)) if _within(guard, 1) and not has(guard, "E"):
            return form("if", guard, _equated(inner, estimand), true)
        case Form("=", (term, _)):
            return form("=", term, estimand)
    raise Rejected("this asks about no term")


def _within(estimand: Schema, layer: int) -> bool:
    """Whether it has no parameter, and each mean is in the natural world or, for L2, in one of values."""
    for node in walk(estimand):
        inside = walk(node) if isinstance(node, Form) and node.head == "E" else ()
        worlds = {o.parts[1:] for o in inside if isinstance(o, Form) and o.head == "outcome"}
        plain = all(not world or (layer == 2 and not has(form("and", *world), "outcome")) for world in worlds)
        if isinstance(node, Parameter) or len(worlds) > 1 or not plain:
            return False
    return True
