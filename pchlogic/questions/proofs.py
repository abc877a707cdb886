"""What `check`, `find`, `bound` and `collapse` share: provisos, non-vacuity, evidence and conflicts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from pchlogic import budget
from pchlogic.documents.writer import diagram_text, statement_text
from pchlogic.engines.branching import Witness
from pchlogic.engines.search import Decision, Search
from pchlogic.engines.system import Hearsay
from pchlogic.engines.tasks import sliced
from pchlogic.graphs.diagram import Diagram
from pchlogic.kernel.certificate import Fork, Refutation, steps
from pchlogic.kernel.formulas import provisos
from pchlogic.kernel.rules import Fact
from pchlogic.models.assembly import assemble
from pchlogic.models.theory import Agrees, Assumption, Data, Holds, Markovian, Order, Positive, Theory
from pchlogic.questions.answers import Evidence, Inconsistent, Line
from pchlogic.questions.reasons import violation
from pchlogic.syntax.ground import closure
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Expr, Formula, conjunction

TRIAL = 0.25  # the least time, in seconds, for one attempt to do without an assumption


def presupposed(theory: Theory, expr: Expr) -> tuple[Formula, ...]:
    """The provisos that an answer lists: those of a ground claim and those of the assumptions."""
    said = [closure(a.formula, theory.domains) for a in theory.assumptions if isinstance(a, Holds)]
    return provisos(conjunction([expr, *said]))


def evidence(*refutations: Decision) -> Evidence:
    return "solver" if Hearsay.SOLVER in refutations else "certificate"


def checked(**refutations: Decision) -> dict[str, Refutation] | None:
    """The certificate of an answer that rests on all of these."""
    proofs = {name: proof for name, proof in refutations.items() if isinstance(proof, Fork | Fact)}
    return proofs if len(proofs) == len(refutations) else None


@contextmanager
def explaining(search: Search) -> Iterator[None]:
    """Add to the reason for an `unknown` what was tried, and what would help."""
    try:
        yield
    except budget.GaveUp as cause:
        theory = search.theory
        advice = [
            *(["a longer time-out"] if isinstance(cause, budget.OutOfTime) else []),
            *(["smaller domains"] if any(len(domain) > 2 for domain in theory.domains.values()) else []),
            *(["a `graph` or an `order`"] if theory.diagram is None and len(theory.domains) > 2 else []),
            *(["`<->` in place of `latent`"] if theory.diagram and theory.diagram.latents else []),
            "one claim at a time, over fewer variables",
        ]
        tried = ", ".join(search.tried) or "writing out the question"
        raise type(cause)(f"{cause}. Tried: {tried}. What may help: {'; '.join(advice)}") from None


def example(search: Search, conditions: Formula) -> Decision:
    """A model of the theory that meets the conditions, without which an answer might be vacuous."""
    theory = search.theory
    if not (theory.says(Data) or theory.says(Agrees) or theory.parameters):
        coins = assemble(theory.domains, {}, [], spread=True)
        if search.admits(coins, conditions):
            return Witness(coins)
    return search.decide(conditions)


def needed(theory: Theory, goal: Formula, refutation: Decision) -> tuple[Theory, Decision]:
    """The theory with only the assumptions that the refutation of the goal needs, as far as time allows."""
    theory = replace(theory, assumptions=_cited(theory, refutation))
    for assumption in theory.assumptions:
        weaker = replace(theory, assumptions=tuple(a for a in theory.assumptions if a is not assumption))
        if (found := _briefly(lambda: Search(weaker).decide(goal))) is not None and not isinstance(
            found, Witness
        ):
            theory, refutation = weaker, found
    return theory, refutation


def inconsistency(theory: Theory, conditions: Sequence[Formula], refutation: Decision) -> Inconsistent:
    """A minimal set of statements that no model meets."""
    conditions = list(conditions)
    core, reason = theory, refutation
    for condition in conditions[::-1] if len(conditions) < 20 else ():
        fewer = [other for other in conditions if other is not condition]
        found = _briefly(lambda: Search(theory).decide(_with_provisos(fewer)))  # noqa: B023
        if found is not None and not isinstance(found, Witness):
            conditions, reason = fewer, found
    goal = _with_provisos(conditions)
    core, reason = needed(theory, goal, reason)
    diagram = theory.diagram
    if diagram is not None:
        found = _briefly(lambda: Search(replace(core, diagram=None)).decide(goal))
        diagram = diagram if found is None or isinstance(found, Witness) else None
    conflict = [*_structure(diagram), *map(statement_text, core.assumptions)]
    conflict += (f"proviso {text(condition)}" for condition in conditions)
    explanation: list[Line] = list(violation(core, reason))
    if any(isinstance(a, Data) and a.strata and a.strata[0].size for a in core.assumptions):
        explanation.append(
            (
                "Counts seldom meet a graph's constraints exactly: `bound TERM confidence 0.95` treats them as a sample.",
            )
        )
    return Inconsistent(
        conflict=tuple(conflict),
        evidence=evidence(refutation),
        certificate=checked(empty=refutation),
        explanation=tuple(explanation),
    )


def _with_provisos(conditions: Sequence[Formula]) -> Formula:
    return conjunction([*provisos(conjunction(conditions)), *conditions])


def _structure(diagram: Diagram | None) -> list[str]:
    return [] if diagram is None else diagram_text(diagram).splitlines()


def _briefly(work: Callable[[], Decision]) -> Decision | None:
    """An explanation must not cost the answer, so it never uses up the time that is left."""
    try:
        return sliced(work, min(TRIAL, budget.remaining() / 4))
    except budget.GaveUp:
        return None


def _cited(theory: Theory, refutation: Decision) -> tuple[Assumption, ...]:
    if not isinstance(refutation, Fork | Fact):
        return theory.assumptions
    used = [fact for leaf in leaves(refutation) for fact in steps(leaf)]
    indices = {fact.arguments[0] for fact in used if fact.rule in ("assumption", "row")}
    positive = any(fact.rule == "positive" for fact in used)
    own = next(leaves(refutation)).frame.theory.assumptions
    return tuple(
        a
        for a in theory.assumptions
        if isinstance(a, Order | Markovian)
        or (positive if isinstance(a, Positive) else a in own and own.index(a) in indices)
    )


def leaves(refutation: Refutation) -> Iterator[Fact]:
    if isinstance(refutation, Fork):
        yield from leaves(refutation.before)
        yield from leaves(refutation.after)
    else:
        yield refutation
