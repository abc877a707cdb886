"""The search for a refutation that holds at every domain size, in the rules of `kernel/sizes.py`.

Formulas are taken apart down to comparisons and independences. An identity ends a branch by the normal form,
and an independence by entropies. A comparison of sums is reduced to one of summands, for which the likely
choices are tried, ever more of them. What is left goes to the prover for fixed domains. The rules for
connectives and quantifiers are those of analytic tableaux (Smullyan 1968). The branches may be exponentially
many, and the search is not complete.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pchlogic.engines.prover.binomials import multiplying
from pchlogic.engines.prover.entropies import implication, worth_trying
from pchlogic.engines.prover.search import Search
from pchlogic.engines.prover.summands import (
    MOST_CHOICES,
    Guesser,
    averages,
    conditioned,
    mentioned,
    nodes,
    triple_of,
)
from pchlogic.engines.tasks import GROWTH, NotApplicable, Task, patiently
from pchlogic.kernel import budget, core
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.entropy import Shannon
from pchlogic.kernel.product import obligation
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import Fact, Fork, Refutation
from pchlogic.kernel.schemas import Form, Schema, Symbol, form, put
from pchlogic.kernel.sizes import Branch, Coarsening, Cut, End, Name, Signed, Split, Spread, Step

LEAF_STEPS = 150_000  # at first, for one goal about fixed domains
MANY_FORMULAS = 12  # on a branch, beyond which a few are picked for its end
MOST_SPREADS = 8  # on one branch
# In turn: how many choices of summands are tried, and how many sums a branch may bring in uncalled for.
BREADTHS = ((1, 0), (3, 0), (4, 1), (MOST_CHOICES, 1), (MOST_CHOICES, 2))


@dataclass(frozen=True)
class Tableau:
    steps: tuple[Step, ...] = ()
    refutations: tuple[Refutation, ...] = ()
    used: frozenset[int] = frozenset()  # the formulas of the start on which it rests

    def __add__(self, other: Tableau) -> Tableau:
        return Tableau(self.steps + other.steps, self.refutations + other.refutations, self.used | other.used)


@dataclass(frozen=True)
class _State:
    """A branch, and which of its formulas are still of use."""

    branch: Branch
    live: tuple[int, ...]
    origins: tuple[int, ...]  # for each formula, the one of the start from which it comes
    goals: frozenset[int]  # the formulas that come from what is to be refuted
    guesses: int = 0
    spreads: int = 0
    seen: int = 0  # so many formulas have been tried alone
    lemmas: bool = True  # whether they are yet to be drawn

    def after(self, step: Step, source: int = 0) -> list[_State]:
        """A split or a spread uses up its formula. A cut comes from the `source`."""
        live, count = self.live, len(self.origins)
        if isinstance(step, Split | Spread):
            source, live = step.formula, tuple(n for n in live if n != step.formula)
        return [
            replace(
                self,
                branch=branch,
                live=(*live, *(new := range(count, len(branch.known)))),
                origins=self.origins + (self.origins[source],) * len(new),
                goals=self.goals.union(new if source in self.goals else ()),
            )
            for branch in self.branch.after(step)
        ]

    def without(self, *numbers: int) -> _State:
        return replace(self, live=tuple(n for n in self.live if n not in numbers))

    def plain(self) -> _State:
        """For a side condition, which must follow with no further sum."""
        return replace(self, guesses=0, spreads=MOST_SPREADS)

    def formulas(self) -> list[tuple[int, Any, bool]]:
        return [(n, *self.branch.known[n]) for n in self.live]

    def variables(self, numbers: Sequence[int]) -> tuple[str, ...]:
        return mentioned(self.branch.theory, (self.branch.known[n][0] for n in numbers))


def refuted(start: Branch, values: Mapping[str, Sequence[int]]) -> Task[Tableau]:
    """The last formula of the start is what is denied, and the `values` get names."""
    search, numbers = _Search(Guesser(start.theory, start.open)), tuple(range(len(start.known)))
    two = {variable: sorted({0, 1, *values[variable]}) for variable in values}

    def closed(named: Mapping[str, Sequence[int]], choices: int, guesses: int) -> Tableau | None:
        state, opening = _State(start, numbers, numbers, frozenset(numbers[-1:]), guesses), Tableau()
        for step in (Name(variable, value) for variable in named for value in named[variable]):
            (state,), opening = state.after(step), opening + Tableau((step,))
        search.choices = choices
        found = search.close(state)
        return found and opening + found

    def attempt(effort: int) -> Tableau | None:
        search.steps, search.cut_short = LEAF_STEPS * GROWTH ** min(effort // 2, 10), False
        ways = [(values, *breadth) for breadth in BREADTHS]
        ways.insert(-1, (two, *BREADTHS[1]))  # which uses that each variable has two values
        found = next(filter(None, itertools.starmap(closed, ways)), None)
        if not (found or search.cut_short):
            raise NotApplicable
        return found

    return patiently("tableau", attempt)


@dataclass
class _Search:
    guesser: Guesser
    choices: int = 1
    steps: int = LEAF_STEPS
    cut_short: bool = False  # whether more steps might have helped
    # For each goal its refutation, or the steps within which none was found; None if there is none.
    goals: dict[Any, Refutation | int | None] = field(default_factory=dict)
    implied: dict[Any, Shannon | None] = field(default_factory=dict)  # by the conclusion and the premises

    def close(self, state: _State) -> Tableau | None:
        done = Tableau()
        while not (found := self._at_once(state)):
            state = replace(state, seen=len(state.origins))
            wholes = (n for n, f, truth in state.formulas() if f.head in ("not", "and" if truth else "or"))
            if (whole := next(wholes, None)) is None:
                found = self._by_entropies(state) or self._by_cases(state)
                break
            (state,), done = state.after(Split(whole)), done + Tableau((Split(whole),))
        return found and done + found

    def _each(
        self, state: _State, step: Step, close: Callable[[_State], Tableau | None] | None = None
    ) -> Tableau | None:
        """The last branch is the least special, and so the likeliest to stay open."""
        found = Tableau()
        for case in reversed(state.after(step)):
            if (more := (close or self.close)(case)) is None:
                return None
            found = more + found
        return Tableau((step,)) + found

    def _at_once(self, state: _State) -> Tableau | None:
        """One formula is false by the normal form."""
        for n, f, truth in state.formulas():
            if n >= state.seen and (f.head in ("=", "<") or (f.head, truth) == ("all", False) or not f.parts):
                step = End((n,), state.variables([n]))
                if f.head != "all" or not nodes(f, "if"):
                    with suppress(Rejected):
                        if Coarsening(state.branch, step.keep).formula(f, truth) == core.FALSE:
                            return Tableau((step,), used=frozenset([state.origins[n]]))
        return None

    def _by_entropies(self, state: _State) -> Tableau | None:
        denied = [triple for _, f, truth in state.formulas() if not truth and (triple := triple_of(f))]
        if not denied:
            return None
        done = Tableau()
        while around := [n for n, f, truth in state.formulas() if truth and _holds_independences(f)]:
            (state,), done = state.after(Split(around[0])), done + Tableau((Split(around[0]),))
        holding = {triple: n for n, f, truth in state.formulas() if truth and (triple := triple_of(f))}
        cases = (f.head == ("or" if truth else "and") for n, f, truth in state.formulas() if n in state.goals)
        for triple in worth_trying(denied, holding, splitting=any(cases)):
            if (name := (triple, *holding)) not in self.implied:
                self.implied[name] = implication(state.branch.theory, list(holding), triple)
            if proof := self.implied[name]:
                used = (state.origins[holding[t]] for _, t in proof.premises if t in holding)
                return done + Tableau((proof,), used=frozenset(used))
        return None

    def _by_cases(self, state: _State) -> Tableau | None:
        """Disjunctions before new names, so that each case needs few."""
        splitting = [
            (f.head == "all", n not in state.goals, n)
            for n, f, truth in state.formulas()
            if f.head in ("and", "or", "if") or (f.head, truth) == ("all", False)
        ]
        if splitting:
            return self._each(state, Split(min(splitting)[-1]))
        return self._with_lemmas(state) if state.lemmas else self._by_comparisons(state)

    def _with_lemmas(self, state: _State) -> Tableau | None:
        state, cuts, proofs = replace(state, lemmas=False), Tableau(), Tableau()
        for n, formula, truth in state.formulas():
            squares = [*self.guesser.variances(formula)] if formula.head == "<" and not state.spreads else []
            for step in map(Cut, [*(self.guesser.lemmas(formula) if truth else ()), *squares]):
                holds, fails = state.after(step, n)
                close = self._term_by_term if step.formula in squares else self.close
                if proof := close(replace(fails, live=(n, fails.live[-1]), goals=frozenset(fails.live[-1:]))):
                    state, cuts, proofs = (
                        holds,
                        cuts + Tableau((step,)),
                        replace(proof, used=frozenset()) + proofs,
                    )
        found = self._by_comparisons(replace(state, seen=len(state.origins)))
        return found and cuts + found + proofs

    def _term_by_term(self, state: _State) -> Tableau | None:
        """The last formula makes a sum negative, and none of its summands can be."""
        n, formula, _ = state.formulas()[-1]
        if formula.head == "not":
            return self._each(state, Split(n), self._term_by_term)
        if (total := formula.parts[0]).head == "sum":
            own, body = total.parts
            symbol = Symbol(own.variable, f"#{n}")
            return self._each(state, Spread(n, symbol, put(body, {own: symbol}), 0), self._term_by_term)
        return self._ended(state, (n,), state.variables([n]))

    def _by_comparisons(self, state: _State) -> Tableau | None:
        asked = [(n, f, truth) for n, f, truth in state.formulas() if n in state.goals]
        targets = [n for n, f, truth in asked if f.head == "<" or (f.head, truth) == ("=", False)]
        calls = ((n, v) for n in targets for v in self.guesser.called_for(state.branch.known[n][0]))
        if wanted := list(dict.fromkeys(calls)):
            loose = any(self.guesser.loose(m) for n in targets for m in nodes(state.branch.known[n][0], "E"))
            found = None if loose else self._by_conditioning(state, targets)
            squared = any(any(self.guesser.variances(state.branch.known[n][0])) for n in targets)
            found = found or (self._by_fixed_domains(state) if squared and not state.spreads else None)
            found = found or self._by_summands(state, wanted[: min(self.choices, 2)])
            return found or (self._by_fixed_domains(state) if state.guesses or not state.spreads else None)
        found = self._by_fixed_domains(state) or (None if targets else self._by_averages(state))
        if found or not state.guesses:
            return found
        guessed = [(n, v) for n in targets for v in state.variables(state.live) if v in state.branch.open]
        return self._by_summands(replace(state, guesses=state.guesses - 1), guessed)

    def _by_averages(self, state: _State) -> Tableau | None:
        """What holds at each value holds of a weighted sum over them, as in a pigeonhole argument."""
        said = (f for n, f, truth in state.formulas() if truth and n in state.goals and not state.spreads)
        deeper = replace(state, spreads=1)
        for symbol, part, truth in (each for formula in said for each in averages(formula)):
            cut = Cut(form("<", *(form("sum", symbol, side) for side in part.parts)))
            same, other = deeper.after(cut, max(state.goals))[:: 1 if truth else -1]
            own = Symbol(symbol.variable, "#0")
            spread = Spread(other.live[-1], own, *(put(side, {symbol: own}) for side in part.parts))
            if (whole := self.close(same)) and (each := self._each(other, spread, self._by_fixed_domains)):
                return Tableau((cut,)) + (whole + each if truth else each + whole)
        return None

    def _by_summands(self, state: _State, wanted: Sequence[tuple[int, str]]) -> Tableau | None:
        deeper = replace(state, spreads=state.spreads + 1)
        for n, variable in wanted if state.spreads < MOST_SPREADS else ():
            comparison: Any = state.branch.known[n][0]
            symbol = Symbol(variable, f"#{state.spreads}")
            parts = self.guesser.spreads(state.branch, state.live, comparison, symbol)
            for part in itertools.islice(parts, self.choices):
                if found := self._each(deeper, Spread(n, symbol, *part.parts)):
                    return found
        return None

    def _by_conditioning(self, state: _State, targets: Sequence[int]) -> Tableau | None:
        """Where a treatment is ignorable, a probability under it may be taken among those who have it."""
        if not any(_holds_independences(form("and", f)) for _, f, truth in state.formulas() if truth):
            return None
        for n in targets if state.spreads < MOST_SPREADS else ():
            comparison: Any = state.branch.known[n][0]
            truth = state.branch.known[n][1]
            for equations, changed in conditioned(comparison):
                first, second = Cut(equations), Cut(changed)
                equal, unequal = state.after(first, n)
                same, other = equal.after(second, n)[:: 1 if truth else -1]
                if not (lemma := self.close(unequal.without(n).plain())):
                    continue
                step = self._by_fixed_domains(other)
                rest = step and self.close(
                    replace(same.without(n, equal.live[-1]), spreads=state.spreads + 1)
                )
                if step and rest:
                    return Tableau((first, second)) + (rest + step if truth else step + rest) + lemma
        return None

    def _by_fixed_domains(self, state: _State) -> Tableau | None:
        done = Tableau()
        # A formula that says something of each value says nothing of a variable that has no names.
        for step in [Name(v, 0) for v in state.variables(state.live) if not state.branch.named[v]]:
            (state,), done = state.after(step), done + Tableau((step,))
        own = tuple(n for n in state.live if n in state.goals)
        near = set(state.variables(own))
        close = tuple(n for n in state.live if near.issuperset(state.variables([n])))
        # A goal that divides is seldom an identity, and a model for it alone takes long to find.
        alone = [] if any(nodes(state.branch.known[n][0], "inverse") for n in own) and len(own) < 2 else [own]
        for numbers in dict.fromkeys([*_by_products(state, own), *alone, close, state.live]):
            for keep in [state.variables(numbers), *([None] if state.branch.theory.diagram else [])]:
                if found := self._ended(state, numbers, keep):
                    return done + found
        return None

    def _ended(self, state: _State, numbers: Sequence[int], keep: tuple[str, ...] | None) -> Tableau | None:
        branch = state.branch
        small = Coarsening(branch, keep)
        step = End(tuple(n for n in numbers if _says_something(small, branch.known[n])), keep)
        small.constants.clear()  # so that they are numbered as the kernel will number them
        goal, used = (
            small.goal([branch.known[n] for n in step.formulas]),
            frozenset(state.origins[n] for n in step.formulas),
        )
        if goal is None:
            return Tableau((step,), used=used)
        proof = self._refutation(Scope((small.theory,), tuple(small.constants.values())), goal)
        return None if proof is None else Tableau((step,), (proof,), used)

    def _refutation(self, scope: Scope, goal: core.Formula) -> Refutation | None:
        task = obligation(scope, goal)
        name = tuple(task.theory.domains.items()), task.theory.diagram, task.theory.parameters, task.goal
        found = self.goals.get(name, 0)
        if isinstance(found, int) and found < self.steps:
            try:
                with budget.within(steps=self.steps):
                    decision = Search(task.theory).decide(task.goal)
                found = decision if isinstance(decision, Fork | Fact) else None
            except budget.OutOfSteps:
                found = self.steps
            except budget.GaveUp:
                found = None
            budget.tick(0)
            self.goals[name] = found
        self.cut_short |= isinstance(found, int)
        return None if isinstance(found, int) else found


def _by_products(state: _State, own: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """Of many equations, those whose product is the denied one; with all that is no such equation."""
    if len(state.live) > MANY_FORMULAS:
        small, said = Coarsening(state.branch, None), {}
        for n, formula, truth in state.formulas():
            with suppress(Rejected):
                said[n] = small.formula(formula, truth)
        if (chosen := multiplying(said, own)) is not None:
            yield chosen


def _says_something(small: Coarsening, said: Signed) -> bool:
    try:
        return small.formula(*said) != core.TRUE
    except Rejected:
        return False


def _holds_independences(formula: Schema) -> bool:
    """Whether it is a conjunction, some of whose parts are independences."""
    if not isinstance(formula, Form) or formula.head not in ("all", "and") or triple_of(formula):
        return False
    return any(triple_of(part) or _holds_independences(part) for part in formula.parts[len(formula.bound) :])
