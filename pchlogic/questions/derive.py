"""`derive`: check the steps of a derivation, or print one.

A regime comes here written out: a policy as a subscript, and `vary` as a root that each term sets. Fresh
noise is summed out, but steps are first judged with it in place, as the σ-calculus speaks of whole policies.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from pchlogic.engines.identification.provisos import provisos
from pchlogic.graphs.calculus.derivations import derivation, is_positive
from pchlogic.graphs.calculus.effects import Underivable
from pchlogic.graphs.calculus.rules import Use
from pchlogic.graphs.calculus.steps import Calculus, Ruling
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.graphs.separation import Path
from pchlogic.kernel import budget
from pchlogic.kernel.diagram import Diagram
from pchlogic.models.populations import Populations
from pchlogic.models.question import Check, Derive, Identify, Question, Written
from pchlogic.models.sizes import open_variables
from pchlogic.models.theory import Holds, Theory
from pchlogic.questions.answers import (
    Answer,
    Evidence,
    Identification,
    Line,
    Listing,
    Options,
    Unknown,
    Verdict,
)
from pchlogic.questions.regimes import in_policies
from pchlogic.syntax.binders import apart
from pchlogic.syntax.mixtures import mixed
from pchlogic.syntax.regimes import Drawn, draws
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import (
    OWN,
    Bind,
    Compare,
    Const,
    Expr,
    Formula,
    If,
    Mean,
    Outcome,
    Param,
    Prob,
    Symbol,
    Term,
    children,
    rebuild,
    variables,
    walk,
)

# What the rules do not explain goes to the prover or to `identify`, but only briefly: it is a second opinion.
_PROVER_STEPS = 10_000_000
_NEVER_DEFINED = "no model of the graph defines all these terms: a condition or a divisor is zero"


def answer_derive(question: Question, theory: Theory, diagram: Diagram, options: Options) -> Answer:
    command, written = question.command, question.written
    assert isinstance(command, Derive)
    atoms = (node for step in command.steps for node in walk(step) if isinstance(node, Prob | Mean))
    if any(isinstance(node, Bind) for atom in atoms for node in walk(atom)):  # over `any` or `real`
        return Unknown(reason="the rules take no `sum`, `prod` or quantifier inside an event")
    populations = (written and written.populations.get(OWN)) or Populations({}, {})
    binary = {variable for variable, values in theory.domains.items() if len(values) == 2}
    binary.difference_update(open_variables(theory.domains))
    calculus = Calculus(diagram, theory.domains, theory.single_world, frozenset(binary))
    laws = [
        each for each in theory.formulas if written and not written.noise.keys().isdisjoint(variables(each))
    ]
    inquiry = _Inquiry(calculus, theory, populations, options, laws)
    whole = written.command.steps if written and isinstance(written.command, Derive) else ()
    with_noise = tuple(map(populations.term, whole)) if draws(*whole) else command.steps
    if len(command.steps) == 1:
        return inquiry.derived(command, with_noise[0], written)
    return inquiry.checked(command.steps, with_noise)


def obstacle_text(obstacle: Path | str) -> str:
    if isinstance(obstacle, Path):
        return f"the path {obstacle} is open" if obstacle.links else f"{obstacle} stands on both sides"
    return (
        f"it spans worlds that differ at {obstacle}, and `semantics ffrcistg` constrains single worlds only"
    )


@dataclass(frozen=True)
class _Inquiry:
    calculus: Calculus
    theory: Theory
    populations: Populations
    options: Options
    laws: Sequence[Formula]  # of the noise that a source reads

    def derived(self, command: Derive, with_noise: Term, written: Written | None) -> Answer:
        (term,), listed = command.steps, command.sources
        populations, whole = self.populations, self.calculus.diagram
        observed = Distribution(tuple(node for node in whole.nodes if node not in populations.roots))
        sources = tuple(listed) or (populations.source(observed),)
        tables = [source for source in sources if isinstance(source, Distribution)]
        set_aside = (name for table in tables for name, _ in table.do + table.given)
        diagram = whole.induced(whole.ancestors(_named([term]).union(set_aside)))
        calculus = replace(self.calculus, diagram=diagram)
        try:
            found = derivation(calculus, term, [table.among(diagram.rank) for table in tables])
        except Underivable as hedge:
            if len(tables) < len(sources):
                return self._not_found(Identify(term, sources), hint=False)
            # The part with the hedge may cancel, or be constant.
            if not isinstance(term, Prob) or any(len(values) < 2 for values in calculus.domains.values()):
                whole_term = self._not_found(Identify(term, sources), hint=False)
                if whole_term.verdict != Verdict.FAILS:
                    return whole_term
            inner, outer = (", ".join(nodes) for nodes in (hedge.inner, hedge.outer))
            reason = f"Do-calculus cannot remove the intervention: {{{inner}}} and {{{outer}}} form a hedge."
            return Answer(verdict=Verdict.FAILS, evidence="algorithm", explanation=((reason,),))
        except NoEstimand:
            return self._not_found(Identify(term, sources), hint=bool(populations.roots and not listed))
        # Each line as it will be read back, in which every term names its population.
        shown = [line for line, _ in itertools.groupby(map(populations.shown, found))]
        terms = list(map(populations.term, shown))
        items: list[Line] = [_closed(term)]
        if written and command.typed and command.typed.replace(" ", "") != text(shown[0]).replace(" ", ""):
            items = [(command.typed,), ("= ", *_closed(term), "  # the regime, written out")]
        for before, after in itertools.pairwise(terms):
            ruling = calculus.judge(before, after)
            if ruling.status != "licensed":
                return Unknown(reason="a step of the derivation that was found did not pass the checker")
            items.append(("= ", *_closed(after), "  # ", *self._grounds(ruling)))
        last = in_policies(terms[-1], written, sources, calculus.domains) if written else terms[-1]
        if apart(last) != apart(terms[-1]):
            items.append(("= ", *_closed(last), "  # the random policy gives each value a chance"))
        if self._never_defined(terms, self._doubtful(list(provisos(with_noise)), terms)):
            return Unknown(reason=_NEVER_DEFINED)
        # Each later divisor is equal to an earlier one, or to a condition.
        later = [each for line in terms[1:] for each in provisos(line) if _demand(each).relation == ">"]
        needed = (*self._positive([*terms, last]), *self._doubtful([*provisos(with_noise), *later], terms))
        return Listing(verdict=Verdict.VALUE, evidence="algorithm", items=tuple(items), provisos=needed)

    def _not_found(self, command: Identify, *, hint: bool) -> Answer:
        """Only a term that is not identifiable has no derivation at all."""
        opinion = self._ask(command, self.calculus.diagram, self.laws)
        if opinion.verdict == Verdict.UNIDENTIFIABLE:
            lines: list[Line] = [("The graph alone does not identify the term, as two models show.",)]
            lines += [("After `from`, list what is known of each population.",)] * hint
            return Answer(
                verdict=Verdict.FAILS, evidence="algorithm", explanation=(*lines, *opinion.explanation)
            )
        if isinstance(opinion, Identification):
            return Unknown(
                reason="the rules give no derivation, but `identify` finds a formula by other means"
            )
        return Unknown(reason="the rules give no derivation, and whether the term is identifiable is open")

    def checked(self, terms: Sequence[Term], with_noise: Sequence[Term]) -> Answer:
        lines: list[Line] = []
        evidence: Evidence = "algorithm"
        doubts = []
        for number, (before, after) in enumerate(itertools.pairwise(terms), 1):
            ruling = self.calculus.judge(*with_noise[number - 1 : number + 1])
            if ruling.status != "licensed" and with_noise is not terms:
                summed = self.calculus.judge(before, after)
                # The noise may have a law under which the step is true all the same.
                ruling = replace(ruling, status="unclear") if summed == Ruling("unclear") else summed
            if ruling.status == "licensed":
                lines.append((f"Step {number}: ", *self._grounds(ruling)))
                continue
            objections = [(f"Step {number} is not licensed by ", *self._use(step)) for step in ruling.uses]
            if ruling.status == "forbidden":
                return Answer(verdict=Verdict.FAILS, evidence="algorithm", explanation=(*lines, *objections))
            claim = Compare("=", before, after)
            positive = self._positive([claim])
            opinion = self._ask(Check(claim), self.calculus.diagram, positive)
            if opinion.verdict == Verdict.INVALID:
                lines += [*objections, (f"Step {number} is false in this model of the graph.",)]
                return Answer(
                    verdict=Verdict.FAILS,
                    evidence=opinion.evidence,
                    models=opinion.models,
                    explanation=tuple(lines),
                )
            true = opinion.verdict == Verdict.VALID
            if true and (found := self._by_algebra(claim, positive)):
                lines.append((f"Step {number}: {found[0]}",))
                evidence = "solver" if found[1].evidence == "solver" else evidence
            else:
                lines += objections
                doubts.append(f"step {number} {'is true, but is not' if true else 'could not be read as'}")
        defined = self._doubtful([each for term in with_noise for each in provisos(term)], terms)
        needed = (*self._positive(terms), *defined)
        if self._never_defined(terms, defined):
            return Unknown(reason=_NEVER_DEFINED, explanation=tuple(lines))
        if doubts:
            reason = f"{doubts[0]} a use of the rules or of plain algebra; try smaller steps"
            return Unknown(reason=reason, explanation=tuple(lines))
        return Answer(verdict=Verdict.HOLDS, evidence=evidence, explanation=tuple(lines), provisos=needed)

    def _never_defined(self, terms: Sequence[Term], doubtful: Sequence[Formula]) -> bool:
        """Through a term that is never defined, anything would follow."""
        if not doubtful:
            return False
        example = self._ask(Check(Const(0)), self.calculus.diagram, (*self._positive(terms), *doubtful))
        return example.verdict == Verdict.INCONSISTENT

    def _by_algebra(self, claim: Formula, positive: Sequence[Formula]) -> tuple[str, Answer] | None:
        """A proof with no graph, or with no more of it than which settings are irrelevant."""
        readings = {
            self.calculus.without_irrelevant(
                claim
            ): "causal irrelevance, and probability algebra at these domains",
            claim: "probability algebra at these domains; it needs no graph",
        }
        opinions = ((law, self._ask(Check(each), None, positive)) for each, law in reversed(readings.items()))
        return next((found for found in opinions if found[1].verdict == Verdict.VALID), None)

    def _ask(
        self, command: Check | Identify, diagram: Diagram | None, given: Sequence[Formula] = ()
    ) -> Answer:
        from pchlogic.questions.any_size import answer_any_size
        from pchlogic.questions.check import answer_check
        from pchlogic.questions.evidence.certification import certified
        from pchlogic.questions.identify import answer_identify

        theory = Theory(self.calculus.domains, diagram, tuple(map(Holds, given)), self.calculus.single_world)
        handler = answer_check if isinstance(command, Check) else answer_identify
        question = Question(command, replace(theory, parameters=self.theory.parameters))
        try:
            with budget.within(steps=_PROVER_STEPS):
                found = (answer_any_size if open_variables(theory.domains) else handler)(
                    question, self.options
                )
            return certified(question, found) if found.verdict == Verdict.INVALID else found
        except budget.GaveUp as doubt:
            return Unknown(reason=str(doubt))

    def _positive(self, terms: Sequence[Term]) -> tuple[Formula, ...]:
        """That the variables named have a positive distribution, in each population that is named."""
        roots = self.populations.roots
        if not (named := self.calculus.diagram.sort(_named(terms) - roots.keys())):
            return ()
        nodes = (node for term in terms for node in walk(term) if isinstance(node, Outcome | Prob | Mean))
        worlds = (dict(node.settings if isinstance(node, Outcome) else node.do) for node in nodes)
        found = {tuple((root, int(world.get(root) == Const(1))) for root in roots): None for world in worlds}
        return tuple(Distribution(named, do=do).positivity(self.calculus.domains) for do in found)

    def _doubtful(self, listed: Sequence[Formula], terms: Sequence[Term]) -> tuple[Formula, ...]:
        """The provisos that do not plainly follow from positivity."""
        plain = cache(partial(is_positive, self.calculus, named=_named(terms)))
        kept = (proviso for proviso in dict.fromkeys(listed) if not plain(_demand(proviso).left))
        return tuple(mixed(proviso, self.calculus.domains) for proviso in kept)

    def _grounds(self, ruling: Ruling) -> Line:
        reasons = [
            *dict.fromkeys(map(tuple, map(self._use, ruling.uses))),
            *[(ruling.law,)] * bool(ruling.law),
        ]
        return tuple(piece for reason in reasons for piece in ("; ", *reason) if piece)[1:]

    def _use(self, step: Use) -> Iterator[str | Formula]:
        """A selection node is named only where the step is about it."""
        roots = self.populations.roots
        given = tuple(outcome for outcome in step.separation.given if outcome.variable not in roots)
        yield from (f"{step.rule}, ", self._shown(replace(step.separation, given=given)))
        into = [node for node in step.into if node not in roots]
        cuts = [
            f"{way} {', '.join(nodes)}" for way, nodes in [("into", into), ("out of", step.out_of)] if nodes
        ]
        if cuts:
            yield f" without the edges {' or '.join(cuts)}"
        if obstacle := step.obstacle:
            if step.along and isinstance(obstacle, Path):
                obstacle = replace(obstacle, nodes=tuple(text(self._shown(node)) for node in step.along))
            yield f": {obstacle_text(obstacle)}"

    def _shown(self, expr: Expr) -> Expr:
        """The noise of `X ~ law` has no name of its own, and is shown as the policy σ."""

        def named(node: Expr) -> Expr:
            unnamed = isinstance(node, Drawn) and node.name in self.calculus.domains
            return Param("σ") if unnamed else rebuild(node, named)

        return self.populations.shown(named(expr))


def _closed(term: Term) -> Line:
    """An `if` would reach into the next line."""
    return ("(", term, ")") if isinstance(term, If) else (term,)


def _demand(proviso: Formula) -> Compare:
    """The comparison with zero, without the quantifiers and guards around it."""
    return proviso if isinstance(proviso, Compare) else _demand(children(proviso)[-1])


def _named(terms: Sequence[Term]) -> set[str]:
    return {node.variable for term in terms for node in walk(term) if isinstance(node, Symbol)}.union(
        *map(variables, terms)
    )
