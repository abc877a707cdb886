"""What `check`, `find`, `bound` and `collapse` share: provisos, non-vacuity, evidence and conflicts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeGuard

from pchlogic.documents.writer import diagram_text, statement_text
from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.search import Decision, Search
from pchlogic.engines.registry import tried
from pchlogic.engines.system import Hearsay
from pchlogic.engines.tasks import Task, finish, race
from pchlogic.kernel import budget
from pchlogic.kernel import theory as core
from pchlogic.kernel.claims import Premises
from pchlogic.kernel.core import Every, Formula, Term, provisos
from pchlogic.kernel.rules import Fact, Fork
from pchlogic.models.assembly import assemble
from pchlogic.models.implied_diagram import named_graphs
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model
from pchlogic.models.theory import Assumption, Data, Holds, Markovian, Order, Positive, Tally, Theory
from pchlogic.models.tuples import attributed, core_scope, keeping, searched, statements
from pchlogic.questions.advice import advised
from pchlogic.questions.answers import Evidence, Grounds, Inconsistent, Line
from pchlogic.questions.evidence.cases import in_words, leaves
from pchlogic.questions.evidence.reasons import violation
from pchlogic.questions.evidence.recording import steps
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import Expr

# Steps that may go into making a set of assumptions minimal.
FOR_A_CLAIM = 400_000
FOR_A_CONFLICT = 4_000_000

_SAMPLING = (
    "Real counts seldom meet a theory's constraints exactly: "
    "`estimate TERM` and `bound TERM confidence 0.95` treat them as a sample, and `fit` tests the theory."
)


def search_of(theory: Theory, *asked: Expr) -> Search:
    """Over its models, or over the product of its members. What is asked may name graphs to try."""
    if not theory.members:
        return Search(searched(theory), graphs=named_graphs(theory, asked))
    from pchlogic.engines.prover.tuples import TupleSearch

    return TupleSearch(core_scope(theory), searched(theory))


def presupposed(theory: Theory, *claim: Term | Formula) -> tuple[Expr, ...]:
    """The provisos that an answer lists: those of a claim and those of the assumptions."""
    said = [each.formula for each in searched(theory).assumptions if isinstance(each, core.Holds)]
    return tuple(map(quoted, provisos(*claim, *said)))


def evidence(*refutations: Decision) -> Evidence:
    return "solver" if Hearsay.SOLVER in refutations else "certificate"


def grounds(*found: Decision, example: Model | None = None, premises: Premises | None = None) -> Grounds:
    """The solver's word is no refutation, and is left out."""
    return Grounds(
        tuple(each for each in found if isinstance(each, Fork | Fact)), premises or Premises(), example
    )


@contextmanager
def explaining(search: Search, simpler: str = "one claim at a time, over fewer variables") -> Iterator[None]:
    """Add to the reason for an `unknown` what was tried, and what would help."""
    try:
        yield
    except budget.GaveUp as cause:
        theory = search.theory
        own = {"a `graph` or an `order`": theory.diagram is None and len(theory.domains) > 2, simpler: True}
        engines = ", ".join(tried()) or "writing out the question"
        cause.args = (advised(cause, theory, own, f". Tried: {engines}"),)
        raise


def example(search: Search, conditions: Formula) -> Decision:
    return finish(first_model(search, conditions))


def first_model(search: Search, conditions: Formula, *shortcuts: Task[Decision]) -> Task[Decision]:
    """A model of the theory that meets the conditions, without which an answer might be vacuous."""
    theory = search.theory
    if not (theory.says(core.Data) or theory.says(core.Agrees) or theory.parameters):
        coins = assemble(theory.domains, {}, [], spread=True)
        if search.admits(coins, conditions):
            return Witness(coins)
    return (yield from race([*shortcuts, search.task(conditions)]))


def needed(theory: Theory, goal: Formula, refutation: Decision) -> tuple[Theory, Decision, bool]:
    """Only the assumptions that the refutation of the goal needs, and whether each was shown to be needed."""
    # Which equations `agrees` stands for turns on these, so a proof may rest on one without citing it.
    implicit = [a for a in statements(theory) if theory.members and isinstance(a, Positive | Markovian)]
    theory, minimal = keeping(theory, [*implicit, *_cited(theory, refutation)]), not implicit
    for assumption in dict.fromkeys(a for a in statements(theory) if a not in implicit):
        weaker = keeping(theory, [a for a in statements(theory) if a is not assumption])
        found = _briefly(weaker, goal)
        if found is None:
            minimal = False
        elif not isinstance(found, Witness):
            theory, refutation = weaker, found
    return theory, refutation, minimal


def needs(theory: Theory, goal: Formula, refutation: Decision) -> list[Line]:
    """Which assumptions a claim rests on, and how."""
    with budget.within(steps=FOR_A_CLAIM):
        core, reason, minimal = needed(theory, goal, refutation)
    verb = "It needs: " if minimal else "The proof uses: "
    lines: list[Line] = [(verb, said) for said in _listed(core)]
    if statements(theory) and not lines:
        lines.append(("It needs none of the assumptions.",))
    return [*lines, *in_words(reason)]


def inconsistency(theory: Theory, conditions: Sequence[Formula], refutation: Decision) -> Inconsistent:
    """A minimal set of statements that no model meets."""
    reason, diagram = refutation, theory.diagram
    with budget.within(steps=FOR_A_CONFLICT):
        for dropped in [conditions, *([condition] for condition in conditions[::-1])]:
            fewer = [condition for condition in conditions if condition not in dropped]
            if len(fewer) < len(conditions) and _refutes(found := _briefly(theory, _with_provisos(fewer))):
                conditions, reason = fewer, found
        goal = _with_provisos(conditions)
        core, reason, minimal = needed(theory, goal, reason)
        if diagram is not None and _refutes(_briefly(replace(core, diagram=None), goal)):
            diagram = None
    conflict = [
        *([] if diagram is None else diagram_text(diagram).splitlines()),
        *(line for part in dict.fromkeys(theory.declared.values()) for line in _graph_of(part, theory)),
        *_listed(core),
    ]
    conflict += (f"proviso {text(attributed(theory, quoted(condition)))}" for condition in conditions)
    explanation = violation(reason) or in_words(reason, identities=False)
    if not minimal:
        explanation.append(("It was not shown that no fewer statements conflict.",))
    if any(isinstance(a, Data) and any(s.size or a.weighted for s in a.strata) for a in statements(core)):
        explanation.append((_SAMPLING,))
    return Inconsistent(
        conflict=tuple(conflict),
        evidence=evidence(refutation),
        grounds=grounds(refutation),
        explanation=tuple(explanation),
    )


def _listed(theory: Theory) -> list[str]:
    """Its statements. One of a member's theory says which models it is about, unless that is all."""
    lines = []
    for assumption in dict.fromkeys(statements(theory)):
        names = [name for name, part in theory.declared.items() if assumption in part.assumptions]
        lines.append(brief(assumption) + _about(names, theory))
    return lines


def _graph_of(part: Theory, theory: Theory) -> list[str]:
    names = [name for name, each in theory.declared.items() if each is part]
    return [
        line + _about(names, theory)
        for line in (diagram_text(part.diagram).splitlines() if part.diagram else ())
    ]


def _about(names: Sequence[str], theory: Theory) -> str:
    return f"  # of {', '.join(map(name_text, names))}" if 0 < len(names) < len(theory.declared) else ""


def brief(assumption: Assumption) -> str:
    """As written, but without the rows of a table."""
    if isinstance(assumption, Holds) and assumption.span is None:  # a command's own, which nobody wrote
        return f"proviso {text(assumption.formula)}"
    said = statement_text(assumption)
    return said.partition(" {")[0] if isinstance(assumption, Data | Tally) else said


def _refutes(found: Decision | None) -> TypeGuard[Decision]:
    return found is not None and not isinstance(found, Witness)


def _with_provisos(conditions: Sequence[Formula]) -> Formula:
    return Every((*provisos(*conditions), *conditions))


def _briefly(theory: Theory, goal: Formula) -> Decision | None:
    """An explanation must not cost the answer, so running out of steps is no error here."""
    with suppress(budget.GaveUp), budget.within(steps=budget.steps_left() / 2):
        return Search(searched(theory)).decide(goal)
    return None


def _cited(theory: Theory, refutation: Decision) -> tuple[Assumption, ...]:
    if not isinstance(refutation, Fork | Fact):
        return statements(theory)
    used = [fact for leaf in leaves(refutation) for fact in steps(leaf)]
    indices = {fact.arguments[0] for fact in used if fact.rule in ("assumption", "row")}
    positive = any(fact.rule == "positive" for fact in used)
    return tuple(
        a
        for n, a in enumerate(statements(theory))
        if isinstance(a, Order | Markovian) or (positive and isinstance(a, Positive)) or n in indices
    )
