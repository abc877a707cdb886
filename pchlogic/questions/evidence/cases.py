"""A refutation in words, with all its cases: those of the causal order, and those of the question's logic.

The splits that an engine makes on the signs of polynomials are a part of the algebra of one case. Where the
cases are too many, the last splits are left inside them in the same way, so the list is always complete.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pchlogic.documents.writer import statement_text
from pchlogic.engines.prover.search import Decision
from pchlogic.kernel import budget
from pchlogic.kernel.core import Every, Some, denominators
from pchlogic.kernel.encoding import FALSE
from pchlogic.kernel.frame import Frame, successors
from pchlogic.kernel.rules import Fact, Fork, Goal, Refutation
from pchlogic.kernel.shapes import Atom, shape
from pchlogic.models.quotation import quoted
from pchlogic.models.theory import Order
from pchlogic.questions.answers import Line
from pchlogic.questions.evidence.equations import by_null_events, sides_of
from pchlogic.questions.evidence.phrasing import RELATIONS
from pchlogic.questions.evidence.reasons import added_up, by_entropies
from pchlogic.questions.evidence.recording import steps
from pchlogic.syntax.text import text
from pchlogic.syntax.tree import Compare, Connective, Expr, conjunction, disjunction

_WORKED_OUT = 4  # cases that may take several lines
_MOST_CASES = 24  # that get a line each
_LABELS = "abcdefghijkl"  # of premises; more than that are not listed
_BRIEF = 400  # characters of a formula that is shown whole
_SAME = ("Written in the probabilities of responses, the two sides are the same polynomial.",)
_SAME_IN_EACH = (
    "In each causal order, the equation that is needed there has the same polynomial on both sides, "
    "written in the probabilities of responses.",
)
_STEPS = 300_000  # for working the cases out


def leaves(refutation: Refutation) -> Iterator[Fact]:
    if isinstance(refutation, Fork):
        yield from leaves(refutation.before)
        yield from leaves(refutation.after)
    else:
        yield refutation


def in_words(refutation: Decision, *, identities: bool = True) -> list[Line]:
    if not isinstance(refutation, Fork | Fact):
        return []
    proofs = [leaf for leaf in leaves(refutation) if leaf.rule != "cycle"]
    facts = [fact for proof in proofs for fact in steps(proof)]
    if not (ends := [fact for fact in facts if fact.rule == "absurd"]):
        return by_entropies([fact.arguments[0] for fact in facts if fact.rule == "entropy"])
    if all(map(_is_identity, ends)):
        return [_SAME if len(proofs) == 1 else _SAME_IN_EACH] * identities
    if len(proofs) > _MOST_CASES:
        return _Premises(proofs).at_once(f"In each of {len(proofs)} cases of the causal order, by")
    cases, worked = _cases(proofs), dict[Fact, tuple[Line, ...]]()
    with suppress(budget.GaveUp), budget.within(steps=_STEPS):
        direct = isinstance(refutation, Fact) and not _orders(refutation.frame) and by_null_events(refutation)
        if direct:
            return direct
        for case in (each for each in cases if each.rule == "absurd" and not _is_identity(each)):
            said = added_up(case, last=sum(fact.rule == "absurd" for fact in steps(case)) > 1)
            if len(said) < 2 or sum(len(each) > 1 for each in worked.values()) < _WORKED_OUT:
                worked[case] = said
    premises = _Premises([case for case in cases if not worked.get(case)])
    if len(cases) == 1:
        orders = _orders(cases[0].frame)
        lines = list(worked.get(cases[0]) or premises.at_once("By"))
        return [(f"With {orders}:",)] * bool(orders and lines) + lines
    told = dict.fromkeys((_orders(each.frame), worked.get(each) or (premises.of(each),)) for each in cases)
    lines = [*premises.lines(), *[(f"There are {len(told)} cases to rule out.",)] * (len(told) > 1)]
    for n, (orders, said) in enumerate(told, 1):
        heading = f"Case {n}{f', with {orders}' * bool(orders)}:"
        lines += [(f"{heading} ", *said[0])] if len(said) == 1 else [(heading,), *said]
    return lines


def _is_identity(end: Fact) -> bool:
    """Whether a denied equation, and no proviso, came to 0 != 0. A divisor of 0 gives FALSE itself."""
    if (sign := end.arguments[0]).rule != "part" or sign.sign.relation != "!=" or sign.says is FALSE:
        return False
    divisors = denominators(*(each.formula for each in end.given if isinstance(each, Goal)))
    return sign.arguments[0].arguments[0].says not in [Atom(term, "!=") for term in divisors]


def _cases(proofs: list[Fact]) -> list[Fact]:
    """Split level by level, for as long as they are few."""
    finer = [
        part
        for proof in proofs
        for part in (proof.arguments[1] if proof.rule == "cases" and proof.arguments[1] else [proof])
    ]
    return proofs if finer == proofs or len(finer) > _MOST_CASES else _cases(finer)


class _Premises:
    """What some refutations use of the question. Its provisos are listed with the answer, and not here."""

    def __init__(self, proofs: Sequence[Fact]) -> None:
        goals = {each.formula for proof in proofs for each in proof.given if isinstance(each, Goal)}
        provisos = {Atom(term, "!=") for term in denominators(*goals)}
        self._own: dict[Fact, list[Expr]] = {proof: [] for proof in proofs}  # what only its case supposes
        self._asked: dict[Fact, list[Expr]] = {proof: [] for proof in proofs}
        self._assuming: set[Fact] = set()
        for proof in proofs:
            facts = steps(proof)
            used = [fact for fact in facts if isinstance(fact.says, Atom)]
            used += (fact.arguments[0] for fact in facts if fact.rule == "cases")
            for fact in sorted((each for each in used if each.given <= proof.given), key=_rank):
                assert isinstance(fact.says, Atom | Some)
                if not fact.given:
                    self._assuming.add(proof)
                elif fact.says not in provisos:
                    asked = all(isinstance(each, Goal) for each in fact.given)
                    (self._asked if asked else self._own)[proof].append(_stated(fact.says))
        self._shared = list(dict.fromkeys(itertools.chain(*self._asked.values())))

    def lines(self) -> list[Line]:
        if len(self._shared) > len(_LABELS):
            count = f"The proof takes {len(self._shared)} statements from the question, such as "
            return [(count, *_brief(self._shared[0]))]
        labelled = zip(_LABELS, self._shared, strict=False)
        return [(f"({label}) the question supposes ", *_brief(said)) for label, said in labelled]

    def at_once(self, opening: str) -> list[Line]:
        """A lone premise is the denial of the claim, which would tell the reader nothing."""
        if len(self._shared) < 2 and len(self._own) < 2:
            return []
        parts = ["these"] * bool(self._shared) + ["the assumptions"] * bool(self._assuming)
        end = f"{opening} algebra on the probabilities of responses, {' and '.join(parts)} cannot all hold."
        return [*self.lines(), (end,)]

    def of(self, case: Fact) -> Line:
        asked, own = self._asked[case], dict.fromkeys(self._own[case])
        others = [f"({label})" for label, said in zip(_LABELS, self._shared, strict=False) if said in asked]
        if len(self._shared) > len(_LABELS):
            others = ["the question"] * bool(asked)
        others += ["the assumptions"] * (case in self._assuming)
        end = " leads to a contradiction" + f" with {', '.join(others)}" * bool(others)
        return (*_brief(conjunction(own)), end) if own else ("this" + end,)


def _rank(fact: Fact) -> int:
    """What is denied is most often an equation, and goes first."""
    return ("!=", ">", ">=", "=").index(fact.says.relation) if isinstance(fact.says, Atom) else 0


def _stated(said: Every | Some | Atom) -> Expr:
    if isinstance(said, Atom):
        return Compare(RELATIONS[said.relation], *map(quoted, sides_of(said.term)))
    join = conjunction if isinstance(said, Every) else disjunction
    return join(_stated(shape(part)) for part in said.parts)


def _brief(formula: Expr) -> Line:
    """Of many comparisons, the first."""

    def comparisons(part: Expr) -> list[Expr]:
        return (
            [c for each in part.operands for c in comparisons(each)]
            if isinstance(part, Connective)
            else [part]
        )

    if len(found := comparisons(formula)) < 2 or len(text(formula)) <= _BRIEF:
        return (formula,)
    return f"a formula of {len(found)} comparisons, beginning with ", found[0]


def _orders(frame: Frame) -> str:
    """What the case supposes of the causal order, beyond what the theory says."""
    later, stated = frame.later, successors(frame.theory, ())
    pairs = ((a, b) for a in later for b in later if b in later[a] - stated[a])
    links = (Order((a, b)) for a, b in pairs if not any(b in later[between] for between in later[a]))
    return " and ".join(f"`{statement_text(link)}`" for link in links)
