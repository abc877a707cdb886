"""Relevance first: a question is put to the part of its theory that can bear on it.

A variable is *barren* (Shachter 1986) if it is no ancestor of any that the question or an assumption
mentions, where a variable's one table P(V | do(parents)) does not count as a mention. Every model of the rest
extends by mechanisms with those tables, and every model of the whole restricts to one of the rest. So the
barren variables can neither make the theory inconsistent nor say anything about a term.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, assert_never

from pchlogic import limits
from pchlogic.engines.networks.tables import Tables, cells, is_positive, is_table
from pchlogic.engines.registry import LEDGER, Ledger
from pchlogic.graphs.distribution import Distribution, Source
from pchlogic.kernel import budget
from pchlogic.kernel import theory as core
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.frame import Frame
from pchlogic.kernel.rules import Fact, Fork, Goal, Prover, Refutation
from pchlogic.models import question as commands
from pchlogic.models import sizes
from pchlogic.models.elaboration import core_theory
from pchlogic.models.question import Command, Question
from pchlogic.models.scm import Model
from pchlogic.models.theory import Agrees, Assumption, Data, Holds, Markovian, Order, Positive, Theory
from pchlogic.questions.answers import Answer, Grounds, Options
from pchlogic.questions.evidence.certification import certified, unchecked
from pchlogic.questions.evidence.recording import steps
from pchlogic.syntax.layers import layer
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.tree import Bind, Expr, Symbol, variables, walk


def relevant(question: Question) -> Question:
    """The question without its barren variables, or the same object if none of them has a table."""
    theory, command, diagram = question.theory, question.command, question.theory.structure
    if diagram is None or question.model or theory.members or not theory.says(Data):
        return question
    if question.has_collapses or theory.is_union or sizes.open_variables(theory.domains):
        return question
    if (asked := _mentioned(command, theory)) is None:
        return question
    tables = [each for each in theory.assumptions if isinstance(each, Data) and is_table(each, diagram)]
    counts = Counter(data.distribution.outcomes for data in tables)
    # Where all the variables are to be positive together, a zero in any table is a conflict.
    positive = theory.says(Positive) or (
        isinstance(command, commands.Identify) and not _sure(command, diagram)
    )
    free = {
        data: data.distribution.outcomes[0]
        for data in tables
        if counts[data.distribution.outcomes] == 1 and (not positive or is_positive(data, theory.domains))
    }
    said = (name for each in theory.assumptions if each not in free for name in about(each))
    keep = set(diagram.ancestors([*asked, *said, *theory.selected, *theory.adjusted]))
    barren: set[Assumption] = {data for data, variable in free.items() if variable not in keep}
    if not barren:
        return question
    assert theory.diagram is not None
    smaller = replace(
        theory,
        domains={name: values for name, values in theory.domains.items() if name in keep},
        diagram=theory.diagram.induced(keep),
        assumptions=tuple(each for each in theory.assumptions if each not in barren),
    )
    if isinstance(command, commands.Identify):
        command = replace(command, sources=tuple(source.among(keep) for source in command.distributions))
    return replace(question, command=command, theory=smaller)


def _mentioned(command: Command, theory: Theory) -> list[str] | None:
    """None for a command that is about the whole theory."""
    match command:
        case commands.Check(expr) | commands.Find(expr) | commands.Bound(expr) | commands.Sensitivity(expr):
            return named(expr)
        case commands.Collapse(higher, int()) if not isinstance(higher, int):
            return named(higher)
        case commands.Identify() if not command.by_diagram(theory):
            return None
        case commands.Identify(term, (Distribution() as source,)) if set(source.outcomes) == set(
            theory.domains
        ):
            return named(term) or None
        case commands.Identify(term, sources) | commands.SymbolicBound(term, sources):
            return [*named(term), *(name for source in sources for name in _listed(source))]
        case commands.Constraints(sources):
            return [name for source in sources for name in _listed(source)]
    return None


def _sure(command: commands.Identify, diagram: Diagram) -> bool:
    """Whether it has an estimand for certain, so that no pair of positive models will be called for."""
    return layer(command.term) < 3 and not any(diagram.siblings.values())


def _listed(source: Source) -> Sequence[str]:
    return source.variables if isinstance(source, Distribution) else named(source.carrier)


def named(expr: Expr) -> list[str]:
    symbols = (each for node in walk(expr) for each in (node.symbols if isinstance(node, Bind) else [node]))
    return [*variables(expr), *(each.variable for each in symbols if isinstance(each, Symbol))]


def about(assumption: Assumption) -> Sequence[str]:
    match assumption:
        case Holds(formula):
            return named(formula)
        case Data(distribution):
            return distribution.variables
        case Agrees(model):
            return list(model.domains)
        case Order(listed):
            return listed
        case Positive() | Markovian():
            return ()
    assert_never(assumption)


def restored(question: Question, answer: Answer) -> Answer:
    """The answer to `relevant(question)` as one to the question itself, once the kernel has had its say."""
    asked = relevant(question)
    if asked is question:
        return certified(question, answer)
    if cells(question.theory) <= limits.NETWORK_CELLS:
        with suppress(budget.GaveUp):
            return certified(question, _Whole(question.theory, asked.theory).answer(answer))
    return unrestored(question, certified(asked, answer))


def unrestored(question: Question, answer: Answer) -> Answer:
    """The answer with evidence that the kernel has not seen for the whole theory."""
    left = len(question.theory.domains) - len(relevant(question).theory.domains)
    if left and any(row.models for row in _parts(answer)):
        line = f"Models leave out {counted(left, 'variable')} without bearing on the question."
        answer = replace(answer, explanation=(*answer.explanation, (line,)))
    return unchecked(answer)


def written_out(question: Question, answer: Answer) -> Answer:
    """With the models of the whole theory that a certificate needs, however large. May give up."""
    asked, models = relevant(question), [model for row in _parts(answer) for model in row.models]
    if isinstance(question.command, commands.Bound) and answer.verdict == "sharp" and not models:
        from pchlogic.questions.bound import answer_bound

        LEDGER.set(Ledger({"margins"}))
        if (answer := answer_bound(asked, Options())).verdict != "sharp":
            raise budget.GaveUp("the search did not reach the ends that the tables give")
    elif all(len(model.domains) == len(question.theory.domains) for model in models):
        return answer
    return answer if asked is question else _Whole(question.theory, asked.theory).answer(answer)


def _parts(answer: Answer) -> Iterator[Answer]:
    yield answer
    for _, row in getattr(answer, "rows", ()):
        yield from _parts(row)


class _Whole:
    """Takes models and proofs from a part of a theory to the whole."""

    def __init__(self, theory: Theory, part: Theory) -> None:
        assert theory.structure is not None
        self.theory, self.part, self.tables = (
            core_theory(theory),
            core_theory(part),
            Tables(theory, theory.structure),
        )
        self.places = [theory.assumptions.index(each) for each in part.assumptions]

    def answer(self, answer: Answer) -> Answer:
        rows: Any = getattr(answer, "rows", None)
        changes: dict[str, Any] = {"rows": tuple((at, self.answer(row)) for at, row in rows)} if rows else {}
        grounds = answer.grounds and self.grounds(answer.grounds)
        return replace(answer, models=tuple(map(self.model, answer.models)), grounds=grounds, **changes)

    def model(self, model: Model) -> Model:
        from pchlogic.engines.networks.witness import extended

        return extended(model, self.tables)

    def grounds(self, grounds: Grounds) -> Grounds:
        """What cannot be taken over is left for the kernel's caller to find again."""
        proofs = tuple(filter(None, map(self.refutation, grounds.refutations)))
        return replace(grounds, refutations=proofs, example=grounds.example and self.model(grounds.example))

    def refutation(self, proof: Refutation) -> Refutation | None:
        """The same steps: the kept variables have the same projection in both diagrams."""
        if isinstance(proof, Fork):
            before, after = self.refutation(proof.before), self.refutation(proof.after)
            return before and after and Fork(proof.pair, before, after)
        frame, theory = proof.frame, self.theory
        if frame.theory.domains != self.part.domains or len(frame.theory.assumptions) != len(self.places):
            return None  # it is about several models
        if frame.theory.diagram != self.part.diagram:
            theory = _with_arcs(theory, frame.theory)
        prover = Prover(Frame(theory, frame.precedences, frame.keep, frame.chains))
        for meaning in frame.meanings:
            prover.frame.unknown(meaning)
        facts: dict[Fact, Fact] = {}

        def moved(argument: Any) -> Any:
            if type(argument) in (list, tuple):
                return type(argument)(map(moved, argument))
            return facts[argument] if isinstance(argument, Fact) else argument

        for fact in steps(proof):
            arguments = list(moved(fact.arguments))
            if fact.rule in ("assumption", "row"):
                arguments[0] = self.places[arguments[0]]
            elif fact.rule == "goal":
                arguments = [each.formula for each in fact.given if isinstance(each, Goal)]
            facts[fact] = getattr(prover, fact.rule)(*arguments)
        return facts[proof]


def _with_arcs(theory: core.Theory, wider: core.Theory) -> core.Theory:
    """With arcs for its latents, and those of a wider diagram on some of its variables."""
    own, more = theory.diagram, wider.diagram
    assert own is not None and more is not None
    arcs = {(a, b): None for each in (own, more) for a in each.nodes for b in each.siblings[a] if a < b}
    return replace(theory, diagram=Diagram(own.nodes, own.arrows, tuple(arcs)))
