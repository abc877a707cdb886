"""`derive`: check the steps of a derivation by do-calculus, or print one."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pchlogic.graphs.calculus.derivations import Underivable, derivation
from pchlogic.graphs.calculus.rules import Use
from pchlogic.graphs.calculus.steps import Calculus, Ruling
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.separation import Path
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.question import Check, Question
from pchlogic.models.sizes import open_variables
from pchlogic.models.theory import Holds, Theory
from pchlogic.questions.answers import Answer, Evidence, Line, Listing, Options, Unknown, Verdict
from pchlogic.syntax.tree import Compare, Formula, Symbol, Term, variables, walk

# A step that the rules do not explain goes to the prover, but only briefly: it is a second opinion.
_PROVER_STEPS = 10_000_000


def answer_derive(theory: Theory, diagram: Diagram, terms: Sequence[Term], options: Options) -> Answer:
    calculus = Calculus(diagram, theory.domains, theory.single_world)
    if len(terms) > 1:
        return _checked(calculus, terms, options)
    return _derived(replace(calculus, diagram=diagram.induced(diagram.ancestors(_named(terms)))), terms[0])


def obstacle_text(obstacle: Path | str) -> str:
    if isinstance(obstacle, Path):
        return f"the path {obstacle} is open" if obstacle.links else f"{obstacle} stands on both sides"
    return (
        f"it spans worlds that differ at {obstacle}, and `semantics ffrcistg` constrains single worlds only"
    )


def _derived(calculus: Calculus, term: Term) -> Answer:
    try:
        terms = list(derivation(calculus.diagram, calculus.domains, term))
    except Underivable as hedge:
        inner, outer = (", ".join(nodes) for nodes in (hedge.inner, hedge.outer))
        reason = f"Do-calculus cannot remove the intervention: {{{inner}}} and {{{outer}}} form a hedge."
        return Answer(verdict=Verdict.FAILS, evidence="algorithm", explanation=((reason,),))
    items: list[Line] = [(term,)]
    for before, after in itertools.pairwise(terms):
        ruling = calculus.judge(before, after)
        if ruling.status != "licensed":
            return Unknown(reason="a step of the derivation that was found did not pass the checker")
        items.append(("= ", after, "  # ", *_grounds(ruling)))
    return Listing(
        verdict=Verdict.VALUE, evidence="algorithm", items=tuple(items), provisos=_positive(calculus, terms)
    )


def _checked(calculus: Calculus, terms: Sequence[Term], options: Options) -> Answer:
    lines: list[Line] = []
    evidence: Evidence = "algorithm"
    doubts = []
    for number, (before, after) in enumerate(itertools.pairwise(terms), 1):
        ruling = calculus.judge(before, after)
        if ruling.status == "licensed":
            lines.append((f"Step {number}: ", *_grounds(ruling)))
            continue
        objections = [(f"Step {number} is not licensed by ", *_use(step)) for step in ruling.uses]
        if ruling.status == "forbidden":
            return Answer(verdict=Verdict.FAILS, evidence="algorithm", explanation=(*lines, *objections))
        claim = Compare("=", before, after)
        opinion = _prove(calculus, claim, calculus.diagram, options)
        if opinion.verdict == Verdict.INVALID:
            lines += [*objections, (f"Step {number} is false in this model of the graph.",)]
            return Answer(
                verdict=Verdict.FAILS,
                evidence=opinion.evidence,
                models=opinion.models,
                explanation=tuple(lines),
            )
        true = opinion.verdict == Verdict.VALID
        if true and (plain := _prove(calculus, claim, None, options)).verdict == Verdict.VALID:
            lines.append((f"Step {number}: probability algebra at these domains; it needs no graph",))
            evidence = "solver" if plain.evidence == "solver" else evidence
        else:
            lines += objections
            doubts.append(f"step {number} {'is true, but is not' if true else 'could not be read as'}")
    if doubts:
        reason = f"{doubts[0]} a use of the rules or of plain algebra; try smaller steps"
        return Unknown(reason=reason, explanation=tuple(lines))
    return Answer(
        verdict=Verdict.HOLDS,
        evidence=evidence,
        explanation=tuple(lines),
        provisos=_positive(calculus, terms),
    )


def _prove(calculus: Calculus, claim: Formula, diagram: Diagram | None, options: Options) -> Answer:
    from pchlogic.questions.any_size import answer_any_size
    from pchlogic.questions.check import answer_check

    positive = tuple(map(Holds, _positive(calculus, [claim])))
    theory = Theory(calculus.domains, diagram, positive, calculus.single_world)
    try:
        with budget.within(steps=_PROVER_STEPS):
            handler = answer_any_size if open_variables(theory.domains) else answer_check
            return handler(Question(Check(claim), theory), options)
    except budget.GaveUp as doubt:
        return Unknown(reason=str(doubt))


def _named(terms: Sequence[Term]) -> set[str]:
    return {node.variable for term in terms for node in walk(term) if isinstance(node, Symbol)}.union(
        *map(variables, terms)
    )


def _positive(calculus: Calculus, terms: Sequence[Term]) -> tuple[Formula, ...]:
    named = calculus.diagram.sort(_named(terms))
    return (Distribution(named).positivity(calculus.domains),) if named else ()


def _grounds(ruling: Ruling) -> Line:
    reasons = [*map(tuple, map(_use, ruling.uses)), *([(ruling.law,)] if ruling.law else [])]
    return tuple(piece for reason in reasons for piece in ("; ", *reason))[1:]


def _use(step: Use) -> Iterator[str | Formula]:
    yield from (f"{step.rule}, ", step.separation)
    cuts = [
        f"{way} {', '.join(nodes)}" for way, nodes in [("into", step.into), ("out of", step.out_of)] if nodes
    ]
    if cuts:
        yield f" without the edges {' or '.join(cuts)}"
    if step.obstacle:
        yield f": {obstacle_text(step.obstacle)}"
