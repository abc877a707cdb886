"""A question with less of `agrees`: only what it says of the probabilities or the variables that are named.

Every tuple that meets the question meets the weaker one, so a refutation carries over. The kernel does not
check this step, and `pch verify` repeats it.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pchlogic.kernel import budget, claims, core
from pchlogic.kernel.acceptance import Theorem, accept
from pchlogic.kernel.claims import Claim, Proof, Verdict
from pchlogic.kernel.diagram import reach
from pchlogic.kernel.layers import determined
from pchlogic.models.elaboration import core_sources
from pchlogic.models.question import Bound, Check, Collapse, Find, Question
from pchlogic.models.quotation import quoted
from pchlogic.models.scm import Model
from pchlogic.models.theory import Holds, Theory
from pchlogic.models.tuples import core_scope, elaborator
from pchlogic.questions.answers import Options
from pchlogic.questions.dispatch import handled
from pchlogic.questions.evidence.problems import problems
from pchlogic.syntax.ground import closure
from pchlogic.syntax.layers import layer
from pchlogic.syntax.outcomes import demanded
from pchlogic.syntax.tree import (
    Agreement,
    Bind,
    Compare,
    Connective,
    Const,
    Expr,
    Joint,
    Outcome,
    conjunction,
    in_model,
    rebuild,
    symbol_for,
    variables,
    walk,
)

CARRIED = (Verdict.VALID, Verdict.UNSAT, Verdict.SHARP)  # if their models meet the question's own assumptions
_MOST_VARIABLES = 4  # each set of them may be intervened on
_MOST_TERMS = 16  # that are each put to `collapse`
_COLLAPSE_STEPS = 1_000_000


def subject(question: Question) -> Expr:
    command: Any = question.command
    found: Expr = command.term if isinstance(command, Bound) else command.formula
    return found


def requirements(question: Question) -> list[Expr]:
    """The conjuncts of what a witness must meet."""
    command, said = question.command, [part for each in question.theory.formulas for part in demanded(each)]
    return (
        said if isinstance(command, Bound) else said + demanded(subject(question), isinstance(command, Find))
    )


def has_agreement(question: Question) -> bool:
    """Whether it is a `check`, `find` or `bound` over plain theories, in which `agrees` stands."""
    theory = question.theory
    if not (theory.declared and isinstance(question.command, Check | Find | Bound)):
        return False
    nodes = (node for expr in (subject(question), *theory.formulas) for node in walk(expr))
    return not (question.is_real or theory.is_union) and any(isinstance(n, Agreement) for n in nodes)


def with_layers(theory: Theory, expr: Expr, truth: Callable[[Agreement], bool]) -> core.Formula:
    """With a truth value for each agreement on a layer, whose equations may be too many to write."""

    def plain(node: Expr) -> Expr:
        if isinstance(node, Agreement) and isinstance(node.on, int):
            return Const(int(truth(node)))
        return rebuild(node, plain)

    return elaborator(theory).formula(closure(plain(expr), theory.domains))


class Weakenings:
    """The cheapest first; None for one that is nothing new. They have the question's own provisos."""

    def __init__(self, question: Question) -> None:
        self.pairs: list[Sequence[Model]] = []  # that `collapse` has found so far
        self._question, self._theory = question, question.theory
        self._granted = [each for each in requirements(question) if isinstance(each, Agreement)]
        self._collapses = functools.cache(self._collapse)

    def __iter__(self) -> Iterator[Question | None]:
        theory, command = self._theory, self._question.command
        seen = [(command, theory.formulas)]
        for less in (self._by_form, self._by_whole_terms, self._on_named_variables, self._by_collapse):
            said = tuple(
                replace(each, formula=_weaker(each.formula, less)) if isinstance(each, Holds) else each
                for each in theory.assumptions
            )
            asked = replace(self._question, theory=replace(theory, assumptions=said), expectation=None)
            if isinstance(command, Check | Find):
                formula = _weaker(command.formula, less, truth=isinstance(command, Find))
                asked = replace(asked, command=replace(command, formula=formula))
            yield None if (asked.command, asked.theory.formulas) in seen else asked
            seen.append((asked.command, asked.theory.formulas))

    def _by_form(self, agreement: Agreement, truth: bool) -> Expr:
        """Each probability that is named, and that belongs to what the models agree on, is equal."""
        if not truth:
            return Const(1) if _follows(self._theory, agreement, self._granted) else agreement
        return _equal(agreement, (m for m in self._means(agreement) if self._holds(agreement, m)))

    def _by_whole_terms(self, agreement: Agreement, truth: bool) -> Expr:
        """A term that is named in both models may collapse although its probabilities do not."""
        if not truth:
            return self._by_form(agreement, truth)
        first, second = ([*_terms_of(name, self._stated())] for name in self._places(agreement))
        both = [term for term in dict.fromkeys(first) if term in second and not isinstance(term, core.Mean)]
        proved = [term for term in both[:_MOST_TERMS] if self._collapses(agreement, quoted(term))]
        return (
            conjunction([_equal(agreement, proved), self._by_form(agreement, truth)]) if proved else agreement
        )

    def _on_named_variables(self, agreement: Agreement, truth: bool) -> Expr:
        """L1 or L2, on the variables that are named."""
        if not truth:
            return self._by_form(agreement, truth)
        domains = self._theory.domains
        named = {variable for mean in self._means(agreement) for variable in variables(quoted(mean))}
        kept = [variable for variable in domains if variable in named]
        most = min(len(_shared(self._theory, agreement)) - 1, _MOST_VARIABLES)
        if agreement.on not in (1, 2) or not 0 < len(kept) <= most:
            return agreement
        joints = (
            Joint(
                tuple(Outcome(v) for v in kept if v not in done),
                do=tuple((v, symbol_for(v, domains)) for v in done),
            )
            for count in range(len(kept) if agreement.on == 2 else 1)
            for done in itertools.combinations(kept, count)
        )
        return replace(agreement, on=tuple(joints))

    def _by_collapse(self, agreement: Agreement, truth: bool) -> Expr:
        """Two models of one theory also share all that collapses to what they agree on."""
        if truth:
            means = self._means(agreement)
            doubtful = [mean for mean in means if not self._holds(agreement, mean)][:_MOST_TERMS]
            proved = list(itertools.takewhile(lambda m: self._collapses(agreement, quoted(m)), doubtful))
            return _equal(agreement, (m for m in means if m in proved or self._holds(agreement, m)))
        higher, pair = agreement.on, {agreement.first, agreement.second}
        lower = (each for each in self._granted if {each.first, each.second} == pair)
        if isinstance(higher, int) and any(self._collapses(each, higher) for each in lower):
            return Const(1)
        return self._by_form(agreement, truth)

    def _collapse(self, agreement: Agreement, higher: int | Expr) -> bool:
        from pchlogic.questions.evidence.certification import certified
        from pchlogic.questions.evidence.finishing import finished

        own, other = (self._theory.members[name] for name in (agreement.first, agreement.second))
        if not isinstance(own, Theory) or own != other or agreement.on == 3:
            return False
        asked = Question(Collapse(higher, agreement.on), own)
        with budget.within(steps=_COLLAPSE_STEPS):
            found = certified(asked, handled(asked, Options()))
        budget.tick(0)
        if found.verdict == Verdict.SEPARATES and list(self._theory.members.values()) == [own, own]:
            plain = finished(asked, found, Options()).models
            self.pairs += [plain, plain[::-1], found.models, found.models[::-1]]
        return found.verdict == Verdict.COLLAPSES and found.evidence != "solver"

    def _holds(self, agreement: Agreement, mean: core.Mean) -> bool:
        on = agreement.on
        return determined(mean, on if isinstance(on, int) else core_sources(on, self._theory.domains))

    def _means(self, agreement: Agreement) -> list[core.Mean]:
        """The probabilities that are named in either of its models, and that both have."""
        shared, places = _shared(self._theory, agreement), self._places(agreement)
        nodes = core.walk(self._stated())
        means = (replace(n, model=0) for n in nodes if isinstance(n, core.Mean) and n.model in places)
        return [mean for mean in dict.fromkeys(means) if shared.issuperset(variables(quoted(mean)))]

    def _places(self, agreement: Agreement) -> list[int]:
        return [list(self._theory.members).index(name) for name in (agreement.first, agreement.second)]

    def _stated(self) -> core.Formula:
        """All that the question says beside the agreements that it grants."""
        asked = subject(self._question)
        stated: list[Expr] = [Compare("=", asked, asked)] if isinstance(self._question.command, Bound) else []
        stated += (each for each in requirements(self._question) if each not in self._granted)
        return core.Every(tuple(with_layers(self._theory, each, bool) for each in stated))


def _terms_of(place: int, node: core.Term | core.Formula) -> Iterator[core.Term]:
    """The largest terms that speak of that model alone, as terms about one model."""
    leaves = [leaf for leaf in core.walk(node) if isinstance(leaf, core.Mean | core.Parameter)]
    alone = leaves and all(isinstance(leaf, core.Mean) and leaf.model == place for leaf in leaves)
    if alone and isinstance(node, core.Mean | core.Sum | core.Product | core.Division):
        yield core.replaced(
            node, lambda leaf: replace(leaf, model=0) if isinstance(leaf, core.Mean) else None
        )
    elif leaves:
        yield from (term for child in core.children(node) for term in _terms_of(place, child))


def _equal(agreement: Agreement, terms: Iterable[core.Term]) -> Expr:
    pair = agreement.first, agreement.second
    return conjunction(Compare("=", *(in_model(name, quoted(term)) for name in pair)) for term in terms)


def follows_from_less(question: Question, proved: Sequence[Theorem]) -> bool:
    """Whether they are about a weakening, and carry over. Raises `Rejected` if a witness does not count."""
    if not has_agreement(question) or any(each.claim.verdict not in CARRIED for each in proved):
        return False
    stated = [each.claim.problem for each in proved]
    with suppress(budget.TooLarge):
        if stated == list(problems(question)):
            return False
    if not any(stated == list(problems(weaker)) for weaker in Weakenings(question) if weaker):
        return False
    some_tuple = Claim(claims.Find(core_scope(question.theory), core.TRUE), Verdict.SAT)
    for witness in (witness for each in proved for witness in each.proof.witnesses):
        accept(some_tuple, Proof((witness,)))
    return True


def _weaker(formula: Expr, less: Callable[[Agreement, bool], Expr], *, truth: bool = True) -> Expr:
    """It has this truth value wherever the formula has."""
    same, other = (partial(_weaker, less=less, truth=each) for each in (truth, not truth))
    match formula:
        case Agreement():
            return less(formula, truth)
        case Connective("and" | "or") | Bind("forall" | "exists"):
            return rebuild(formula, same)
        case Connective("not"):
            return rebuild(formula, other)
        case Connective("implies", (left, right)):
            return Connective("implies", (other(left), same(right)))
    return formula


def _shared(theory: Theory, agreement: Agreement) -> set[str]:
    return theory.members[agreement.first].domains.keys() & theory.members[agreement.second].domains.keys()


def _follows(theory: Theory, agreement: Agreement, granted: Sequence[Agreement]) -> bool:
    """Whether a chain of agreements, on its layer or above and on its variables, links its two models."""
    links = [
        (each.first, each.second)
        for each in granted
        if isinstance(each.on, int)
        and each.on >= layer(agreement)
        and _shared(theory, each) == _shared(theory, agreement)
    ]
    neighbours = {name: [b for link in links if name in link for b in link] for name in theory.members}
    return agreement.second in reach([agreement.first], neighbours.__getitem__)
