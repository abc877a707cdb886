"""Questions about every domain size. A proof that looks at no size races the search for a witness at each."""

from __future__ import annotations

import itertools
import math
import pkgutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pchlogic.documents.writer import statement_text
from pchlogic.engines.identification.effects import by_effects
from pchlogic.engines.identification.problem import Problem
from pchlogic.engines.identification.provisos import provisos
from pchlogic.engines.prover.branching import Witness
from pchlogic.engines.prover.search import Search
from pchlogic.engines.prover.tableau import Tableau, refuted
from pchlogic.engines.tasks import (
    GROWTH,
    NotApplicable,
    Task,
    attempt,
    finish,
    once,
    patiently,
    race,
    seconded,
)
from pchlogic.errors import InputError
from pchlogic.graphs.cliques import complete_diagram
from pchlogic.graphs.distribution import Distribution
from pchlogic.graphs.identification.factorisation import NoEstimand
from pchlogic.kernel import budget, claims, core
from pchlogic.kernel.acceptance import Theorem
from pchlogic.kernel.diagram import Diagram
from pchlogic.kernel.entropy import Shannon
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.schemas import Schema
from pchlogic.kernel.sizes import Spread
from pchlogic.kernel.universal import branches
from pchlogic.models.elaboration import core_formula, core_theory
from pchlogic.models.question import Check, Collapse, Find, Identify, Question
from pchlogic.models.schematic import schema, unschematic
from pchlogic.models.scm import Model
from pchlogic.models.sizes import expressions, least_sizes, named_values, sized
from pchlogic.models.theory import Order
from pchlogic.questions.answers import (
    Answer,
    Grounds,
    Identification,
    Inconsistent,
    Line,
    Options,
    Unknown,
    Verdict,
)
from pchlogic.questions.dispatch import HANDLERS
from pchlogic.questions.evidence.certification import theorems
from pchlogic.questions.evidence.open_problems import (
    as_collapse,
    collapsing_terms,
    identified,
    in_symbols_of,
    open_problems,
)
from pchlogic.questions.evidence.proofs import first_model
from pchlogic.questions.evidence.reasons import by_entropies
from pchlogic.questions.evidence.reductions import proved_formula
from pchlogic.syntax.ground import bindings, free_symbols, ground
from pchlogic.syntax.layers import layer
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import (
    Bind,
    Compare,
    Connective,
    Const,
    Expr,
    If,
    Independent,
    Mean,
    Outcome,
    Prob,
    Symbol,
    Term,
    variables,
    walk,
)

SIZE_STEPS = 600_000  # at first, for the question at the least sizes that are open
LEAST_STEPS = 150_000  # with fewer, a size waits for the next round
MOST_SIZES = 40  # choices of sizes at which a witness is sought, before the few large ones
LARGE_SIZES = (8, 16, 32, 64, 128)
MOST_CELLS = 256  # rows of the joint distribution at one of those
_SHOWN = 300  # characters of two summands

Sizes = Mapping[str, int]
_UNIVERSAL = {
    Check: Verdict.VALID,
    Find: Verdict.UNSAT,
    Collapse: Verdict.COLLAPSES,
    Identify: Verdict.IDENTIFIABLE,
}


def answer_any_size(question: Question, options: Options) -> Answer:
    inquiry = _Inquiry(question, options)
    try:
        return finish(race([inquiry.witness(), inquiry.proof()]))
    except budget.GaveUp as cause:
        return inquiry.unknown(cause)


def proof_for_every_size(general: Question, options: Options) -> Task[Answer]:
    """Of a `check`. The caller has yet to show that its own sizes have a model."""
    inquiry, (problem,) = _Inquiry(general, options), open_problems(general)
    try:
        found = yield from inquiry.tableau(problem, Verdict.VALID)
    except Rejected:
        raise NotApplicable from None
    return Answer(
        verdict=Verdict.VALID, grounds=_grounds(found, (), None), explanation=inquiry.account(found)
    )


def identifying(question: Question) -> list[Theorem]:
    """The proof that the estimand which an `identify` expects serves all sizes."""
    inquiry = _by_formula(question, Options())
    identified(question, proved := theorems(inquiry.question, finish(inquiry.proof())))
    return proved


def _by_formula(question: Question, options: Options) -> _Inquiry:
    collapse, estimand = as_collapse(question)
    return _Inquiry(collapse, options, estimand)


class _Inquiry:
    def __init__(self, question: Question, options: Options, estimand: Term | None = None) -> None:
        """`estimand` is that of a `collapse`, if it need not be guessed."""
        self.estimand = estimand
        self.question, self.options, self.least = question, options, least_sizes(question)
        self.settled: dict[tuple[int, ...], Answer] = {}
        self.obstacle = "no proof for every size was found"

    def unknown(self, cause: budget.GaveUp) -> Unknown:
        ended = (
            str(cause)
            if isinstance(cause, budget.OutOfTime)
            else "the search for a witness tries no more sizes"
        )
        found: dict[str, list[str]] = {}
        for row in sorted(self.settled, key=lambda row: (sum(row), row)):
            found.setdefault(self.settled[row].verdict, []).append(f"({', '.join(map(str, row))})")
        names = ", ".join(map(name_text, self.least))
        lines = [
            (f"The answer is `{verdict}` where the sizes of ({names}) are {', '.join(rows)}.",)
            for verdict, rows in found.items()
        ]
        return Unknown(
            reason=f"{self.obstacle}, and {ended}", explanation=tuple(lines) or (("No sizes were settled.",),)
        )

    # Witnesses

    def witness(self) -> Task[Answer]:
        """The least sizes get a brief look of their own, before any proof is sought."""
        found = once("sizes", lambda: self._at(self.least))
        if not (found and found.models):
            yield
            found = yield from self._at_some_size()
        sizes = ", ".join(f"{name_text(v)} has {len(found.models[0].domains[v])}" for v in self.least)
        caveat = " At other sizes fewer units may do." * self.options.fewest_units
        line = (f"Numbers of values in the witness: {sizes}.{caveat}",)
        return replace(found, explanation=(*found.explanation, line))

    def _at_some_size(self) -> Task[Answer]:
        """Each round has more steps, of which the n-th size that is still open gets an n-th."""
        left = [at for at in self._sizes() if tuple(at.values()) not in self.settled]
        steps = SIZE_STEPS
        while left:
            still: list[Sizes] = []
            for at in left:
                share = steps // (len(still) + 1)
                try:
                    found = attempt("sizes", partial(self._at, at), share) if share >= LEAST_STEPS else None
                except (budget.GaveUp, OverflowError):
                    budget.tick(0)
                    continue
                if found and found.models:
                    return found
                still += [] if found else [at]
                yield
            left, steps = still, steps * GROWTH
        raise NotApplicable

    def _sizes(self) -> Sequence[Sizes]:
        """By their total. A variable on which the question cannot turn stays as small as it can."""
        question, least = self.question, self.least
        diagram, named = question.theory.diagram, {v for e in expressions(question) for v in _named(e)}
        if isinstance(question.command, Check | Find):
            varied = [v for v in least if v in (diagram.ancestors(named) if diagram else named)]
        else:
            varied = list(least)
        growths = (more for n in range(7) for more in itertools.combinations_with_replacement(varied, n))
        found = [
            {v: size + more.count(v) for v, size in least.items()}
            for more in itertools.islice(growths, MOST_SIZES)
        ]
        for size in (3, 4, *LARGE_SIZES):
            alike = {v: max(own, size * (v in varied)) for v, own in least.items()}
            if alike not in found and (size < 5 or math.prod(alike[v] for v in varied) <= MOST_CELLS):
                found.append(alike)
        return found

    def _at(self, sizes: Sizes, _effort: int = 0) -> Answer:
        answer = self._asked(sized(self.question, sizes))
        if not answer.models:
            self.settled[tuple(sizes.values())] = answer
        return answer

    def _asked(self, question: Question) -> Answer:
        handler = pkgutil.resolve_name(f"{__package__}.{HANDLERS[type(question.command)]}")
        try:
            answer: Answer = handler(question, self.options)
        except InputError as limit:  # of what can be written out, which the user did not ask for
            raise budget.TooLarge(limit.cause) from None
        if isinstance(answer, Unknown):
            budget.tick(0)
            raise NotApplicable
        return answer

    # Proofs

    def proof(self) -> Task[Answer]:
        try:
            if isinstance(self.question.command, Identify):
                return (yield from self._identified(self.question.command))
            (problem,) = open_problems(self.question)
            with suppress(NotApplicable):
                return (yield from self._proved(problem))
            if isinstance(self.question.command, Find):
                raise NotApplicable
            return (yield from self._inconsistent(problem))
        except Rejected:
            raise NotApplicable from None
        except budget.GaveUp as cause:
            if not isinstance(cause, NotApplicable | budget.OutOfTime):
                self.obstacle = str(cause)
            raise

    def _proved(self, problem: claims.AnySize) -> Task[Answer]:
        command, estimands = self.question.command, []
        if isinstance(command, Collapse):
            assert isinstance(command.lower, int)
            for term in collapsing_terms(self.question):
                estimands.append((term, self.estimand or (yield from self._estimand(term, command.lower))))
        verdict, domains = _UNIVERSAL[type(command)], self.question.theory.domains
        stated = tuple(schema(estimand, domains) for _, estimand in estimands)
        found = yield from self.tableau(problem, verdict, [estimand for _, estimand in estimands])
        example = None if verdict == Verdict.UNSAT else (yield from self._example())
        return Answer(
            verdict=verdict,
            evidence="certificate",
            grounds=_grounds(found, stated, example),
            provisos=self._provisos(),
            explanation=self.account(found),
            equations=tuple(Compare("=", *sides) for sides in estimands if sides[0] != sides[1]),
        )

    def _inconsistent(self, problem: claims.AnySize) -> Task[Answer]:
        found = yield from self.tableau(problem, Verdict.INCONSISTENT)
        conflict = [*self._statements(found), *(f"proviso {text(each)}" for each in self._provisos())]
        return Inconsistent(
            conflict=tuple(conflict), evidence="certificate", grounds=_grounds(found, (), None)
        )

    def tableau(
        self, problem: claims.AnySize, verdict: Verdict, estimands: Sequence[Term] = ()
    ) -> Task[Tableau]:
        found, values = Tableau(), named_values(self.question, *estimands)
        stated = tuple(schema(each, self.question.theory.domains) for each in estimands)
        for start in branches(problem, verdict, stated):
            found += yield from refuted(start, values)
        return found

    def _example(self) -> Task[Model]:
        """A model of some size in which the question is defined, lest the answer be vacuous."""

        def at(sizes: Sizes) -> Task[Model]:
            question = sized(self.question, sizes)
            terms = (
                expressions(question)[:1]
                if not isinstance(getattr(question.command, "higher", None), int)
                else []
            )
            try:
                domains, theory = question.theory.domains, core_theory(question.theory)
                said = (
                    ground(term, domains, binding) for term in terms for binding in bindings(term, domains)
                )
                conditions = core.provisos(*map(core_formula, said))
            except InputError as limit:
                raise budget.TooLarge(limit.cause) from None
            found = yield from first_model(Search(theory), core.Every(conditions))
            if not isinstance(found, Witness):
                raise NotApplicable
            return found.model

        least, *larger = map(at, self._sizes()[:MOST_SIZES])
        return seconded(least, race(larger), 5 * SIZE_STEPS, 1)

    def _estimand(self, term: Term, lower: int) -> Task[Term]:
        """A guess, from the layer at sizes that are too large for the accidents of two values."""
        if layer(term) <= lower:
            return term
        if lower == 2 and (effects := by_effects(term, sized(self.question, self.least).theory)):
            return effects
        names = tuple(self.question.theory.domains)
        settings = (
            s for n in range(len(names) if lower == 2 else 1) for s in itertools.combinations(names, n)
        )
        sources = (
            Distribution(tuple(v for v in names if v not in s), do=tuple((v, None) for v in s))
            for s in settings
        )
        try:
            found = yield from self._guess(Identify(term, tuple(sources)))
        except NotApplicable:  # `identify` takes its sources to be positive, which an assumption may deny
            least = sized(self.question, self.least).theory
            return (
                yield from patiently("identification", lambda _: proved_formula(least, term, lower, None)[0])
            )
        return in_symbols_of(term, found.estimand, self.question.theory.domains)

    def _guess(self, command: Identify) -> Task[Identification]:
        question = sized(replace(self.question, command=command), {v: n + 1 for v, n in self.least.items()})
        if question.theory.diagram is None:
            question = replace(question, theory=replace(question.theory, diagram=_complete(question)))
        found = yield from patiently("identification", lambda _: self._asked(question))
        if not isinstance(found, Identification):
            raise NotApplicable
        return found

    def _identified(self, command: Identify) -> Task[Answer]:
        """The diagram's own formulas hold at all sizes. Any other must be proved to."""
        found = replace((yield from self._guess(command)), evidence="algorithm", grounds=None)
        theory = self.question.theory
        larger = sized(self.question, {v: n + 1 for v, n in self.least.items()}).theory
        with suppress(NoEstimand):
            if (
                command.by_diagram(theory)
                and _pinned(command.term)
                and Problem.of(larger, command.term, command.distributions).estimand(command.term)
                == found.estimand
            ):
                return found
        inquiry = _by_formula(replace(self.question, expectation=found.estimand), self.options)
        if inquiry.least != self.least or (yield from inquiry.proof()).verdict != Verdict.COLLAPSES:
            raise NotApplicable
        return replace(found, explanation=(("The formula was proved for every size.",),))

    # In words

    def _provisos(self) -> tuple[Expr, ...]:
        return tuple(dict.fromkeys(each for expr in expressions(self.question) for each in provisos(expr)))

    def _statements(self, found: Tableau) -> list[str]:
        said = self.question.theory.assumptions
        return [statement_text(said[n]) for n in sorted(found.used) if n < len(said)]

    def account(self, found: Tableau) -> tuple[Line, ...]:
        entropies = [step for step in found.steps if isinstance(step, Shannon)]
        summed = dict.fromkeys(
            name_text(step.symbol.variable) for step in found.steps if isinstance(step, Spread)
        )
        ways = [
            *([f"it compares sums over {', '.join(summed)} term by term"] * bool(summed)),
            *(["it compares entropies"] * bool(entropies)),
            *(["it treats all values that are not named as one"] * bool(found.refutations)),
        ]
        how = "; ".join(ways) or "written in the probabilities of responses, the two sides are the same"
        return (
            *(("The proof uses: ", each) for each in self._statements(found)),
            (f"The proof looks at no size: {how}.",),
            *_summands(found),
            *by_entropies([] if found.refutations else entropies),  # else they may serve only a lemma
        )


def _summands(found: Tableau) -> tuple[Line, ...]:
    """Of the first two sums that are compared."""
    for step in (each for each in found.steps if isinstance(each, Spread)):
        *sides, symbol = unschematic(step.left, step.right, step.symbol)
        line = ("For each ", symbol, ", it compares ", sides[0], " with ", sides[1], ".")
        return (line,) * (sum(len(text(side)) for side in sides) <= _SHOWN)
    return ()


def _complete(question: Question) -> Diagram:
    """A diagram that says little, for a guess: what the term sets comes after what it does not name."""
    theory, (term, *_) = question.theory, expressions(question)
    read = {node.variable for node in walk(term) if isinstance(node, Outcome)}
    stated = max(
        (each.variables for each in theory.assumptions if isinstance(each, Order)), key=len, default=()
    )
    order = sorted(theory.domains, key=lambda v: (v in variables(term), v in read))
    return complete_diagram(stated if len(stated) == len(order) else order, nodes=theory.domains)


def _pinned(term: Term) -> bool:
    """Whether its events only give values to outcomes, and its means test nothing.

    For any other term the diagram's formula may list the values, and so serve one size alone.
    """
    if any(isinstance(node, Independent) for node in walk(term)):
        return False
    for node in (node for atom in walk(term) if isinstance(atom, Prob | Mean) for node in walk(atom)):
        match node:
            case Mean(quantity) if any(isinstance(part, Compare | Connective) for part in walk(quantity)):
                return False
            case Compare("=", Outcome(), Const() | Symbol()) | Connective("and"):
                pass
            case Compare() | Connective() | Bind() | If() | Prob(Outcome()) | Prob(_, Outcome()):
                return False
    return True


def _named(expr: Expr) -> set[str]:
    bound = (symbol for node in walk(expr) if isinstance(node, Bind) for symbol in node.symbols)
    return {*variables(expr), *(symbol.variable for symbol in (*free_symbols(expr), *bound))}


def _grounds(found: Tableau, estimands: tuple[Schema, ...], example: Model | None) -> Grounds:
    return Grounds(found.refutations, claims.Premises(steps=found.steps, estimands=estimands), example)
