"""The search for a refutation that holds at every domain size, in the rules of `kernel/sizes.py`.

Formulas are taken apart down to comparisons and independences. An identity ends a branch by the normal form,
and an independence by entropies. A comparison of sums is reduced to one of summands, for which the likely
choices are tried in turn. What is left goes to the prover for fixed domains.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pchlogic import budget
from pchlogic.engines.prover.entropies import implication
from pchlogic.engines.prover.search import Search
from pchlogic.engines.tasks import GROWTH, NotApplicable, Task, patiently
from pchlogic.kernel import core
from pchlogic.kernel.claims import Scope
from pchlogic.kernel.product import obligation
from pchlogic.kernel.rejection import Rejected
from pchlogic.kernel.rules import Fact, Fork, Refutation
from pchlogic.kernel.schemas import Form, Schema, Symbol, Triple, form, has, independence, put, symbols, walk
from pchlogic.kernel.sizes import Branch, Coarsening, End, Name, Signed, Split, Spread, Step

LEAF_STEPS = 150_000  # at first, for one goal about fixed domains
MOST_GUESSES = 2  # sums that one branch may bring in, though no formula calls for them
MOST_SPREADS = 6
MOST_CHOICES = 12  # of summands, for one comparison and one variable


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
    guesses: int = 0
    spreads: int = 0
    seen: int = 0  # so many formulas have been tried alone

    def after(self, step: Step) -> list[_State]:
        source = step.formula if isinstance(step, Split | Spread) else -1
        live, count = tuple(n for n in self.live if n != source), len(self.origins)
        return [
            replace(
                self,
                branch=branch,
                live=(*live, *range(count, len(branch.known))),
                origins=self.origins + (self.origins[source],) * (len(branch.known) - count),
            )
            for branch in self.branch.after(step)
        ]

    def formulas(self) -> list[tuple[int, Any, bool]]:
        return [(n, *self.branch.known[n]) for n in self.live]


def refuted(start: Branch, values: Mapping[str, Sequence[int]], background: int) -> Task[Tableau]:
    """`values` get names. The first `background` formulas are assumptions and provisos; the rest are goals."""
    search = _Search(background)
    opening, numbers = Tableau(), tuple(range(len(start.known)))
    state = _State(start, numbers, numbers)
    for step in (Name(variable, value) for variable in values for value in values[variable]):
        (state,), opening = state.after(step), opening + Tableau((step,))

    def attempt(effort: int) -> Tableau | None:
        search.steps, search.cut_short = LEAF_STEPS * GROWTH ** min(effort // 2, 10), False
        for guesses in range(min(effort + 1, MOST_GUESSES) + 1):
            if found := search.close(replace(state, guesses=guesses)):
                return opening + found
        if effort >= MOST_GUESSES and not search.cut_short:
            raise NotApplicable
        return None

    return patiently("tableau", attempt)


@dataclass
class _Search:
    background: int
    steps: int = LEAF_STEPS
    cut_short: bool = False  # whether more steps might have helped
    # For each goal its refutation, or the steps within which none was found; None if there is none.
    goals: dict[Any, Refutation | int | None] = field(default_factory=dict)

    def close(self, state: _State) -> Tableau | None:
        done = Tableau()
        while True:
            if found := self._at_once(state):
                return done + found
            state = replace(state, seen=len(state.origins))
            whole = next((n for n, f, truth in state.formulas() if _is_conjunction(f, truth)), None)
            if whole is None:
                break
            (state,), done = state.after(Split(whole)), done + Tableau((Split(whole),))
        found = self._by_entropies(state) or self._by_cases(state)
        return found and done + found

    def _each(self, state: _State, step: Step) -> Tableau | None:
        """The last branch is the least special, and so the likeliest to stay open."""
        found = Tableau()
        for case in reversed(state.after(step)):
            if (more := self.close(case)) is None:
                return None
            found = more + found
        return Tableau((step,)) + found

    def _at_once(self, state: _State) -> Tableau | None:
        """One formula is false by the normal form."""
        for n, formula, truth in state.formulas():
            if n >= state.seen and (
                formula.head in ("=", "<") or (formula.head, truth) == ("all", False) or not formula.parts
            ):
                step = End((n,), _variables(state.branch, [formula]))
                with suppress(Rejected):
                    if Coarsening(state.branch, step.keep).formula(formula, truth) == core.FALSE:
                        return Tableau((step,), used=frozenset([state.origins[n]]))
        return None

    def _by_entropies(self, state: _State) -> Tableau | None:
        denied = [triple for _, f, truth in state.formulas() if not truth and (triple := _triple(f))]
        if not denied:
            return None
        done = Tableau()
        while around := [n for n, f, truth in state.formulas() if _holds_independences(f, truth)]:
            (state,), done = state.after(Split(around[0])), done + Tableau((Split(around[0]),))
        holding = {triple: n for n, f, truth in state.formulas() if truth and (triple := _triple(f))}
        for triple in denied:
            if proof := implication(state.branch.theory, list(holding), triple):
                used = (state.origins[holding[t]] for _, t in proof.premises if t in holding)
                return done + Tableau((proof,), used=frozenset(used))
        return None

    def _by_cases(self, state: _State) -> Tableau | None:
        """Disjunctions before new names, so that each case needs few."""
        asked = [(n, f, truth) for n, f, truth in state.formulas() if state.origins[n] >= self.background]
        splitting = [
            (f.head == "all", n not in (m for m, _, _ in asked), n)
            for n, f, truth in state.formulas()
            if f.head in ("and", "or", "if") or (f.head, truth) == ("all", False)
        ]
        if splitting:
            return self._each(state, Split(min(splitting)[-1]))
        targets = [(n, f) for n, f, truth in asked if f.head == "<" or (f.head, truth) == ("=", False)]
        wanted = [(n, v) for n, f in targets for v in _called_for(f, state.branch.open)]
        if found := self._by_summands(state, wanted[:2]) or self._by_fixed_domains(state):
            return found
        if wanted or not state.guesses:
            return None
        named = _variables(state.branch, [f for _, f, _ in state.formulas()])
        guessed = [(n, v) for n, _ in targets for v in named if v in state.branch.open]
        return self._by_summands(replace(state, guesses=state.guesses - 1), guessed)

    def _by_summands(self, state: _State, wanted: Sequence[tuple[int, str]]) -> Tableau | None:
        if state.spreads >= MOST_SPREADS:
            return None
        deeper = replace(state, spreads=state.spreads + 1)
        steps = (
            step
            for n, variable in wanted
            for step in itertools.islice(_spreads(state, n, variable), MOST_CHOICES)
        )
        return next(filter(None, (self._each(deeper, step) for step in steps)), None)

    def _by_fixed_domains(self, state: _State) -> Tableau | None:
        done, branch = Tableau(), state.branch
        # A formula that says something of each value says nothing of a variable that has no names.
        for variable in _variables(branch, [f for _, f, _ in state.formulas()]):
            if not branch.named[variable]:
                (state,), done = state.after(Name(variable, 0)), done + Tableau((Name(variable, 0),))
        branch = state.branch
        asked = [n for n in state.live if state.origins[n] >= self.background]
        near = set(_variables(branch, [branch.known[n][0] for n in asked]))
        close = [n for n in state.live if near.issuperset(_variables(branch, [branch.known[n][0]]))]
        for numbers in dict.fromkeys([tuple(close), state.live]):
            named = _variables(branch, [branch.known[n][0] for n in numbers])
            for keep in [named, None] if branch.theory.diagram else [named]:
                step = End(tuple(n for n in numbers if _readable(branch, keep, branch.known[n])), keep)
                small = Coarsening(branch, keep)
                goal = small.goal([branch.known[n] for n in step.formulas])
                used = frozenset(state.origins[n] for n in step.formulas)
                if goal is None:
                    return done + Tableau((step,), used=used)
                if proof := self._refutation(Scope((small.theory,), tuple(small.constants.values())), goal):
                    return done + Tableau((step,), (proof,), used)
        return None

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


def _readable(branch: Branch, keep: Sequence[str] | None, said: Signed) -> bool:
    try:
        return Coarsening(branch, keep).formula(*said) != core.TRUE
    except Rejected:
        return False


def _is_conjunction(formula: Form, truth: bool) -> bool:
    return formula.head in ("not", "and" if truth else "or")


def _variables(branch: Branch, formulas: Sequence[Schema]) -> tuple[str, ...]:
    """Those that are read or set."""
    nodes = (node for formula in formulas for node in walk(formula) if isinstance(node, Form))
    found = {node.parts[0] for node in nodes if node.head in ("outcome", "set")}
    return tuple(variable for variable in branch.theory.domains if variable in found)


def _triple(formula: Any) -> Triple | None:
    """The independence that it is."""
    body = formula
    while body.head == "all":
        body = body.parts[1]
    with suppress(AttributeError, LookupError, ValueError, Rejected):
        means = (*body.parts[1].parts, body.parts[0].parts[1])
        ac, bc, c = (tuple(test.parts[0] for test in mean.parts[0].parts) for mean in means)
        triple = ac[: len(ac) - len(c)], bc[: len(bc) - len(c)], c
        if all(o.head == "outcome" for o in ac + bc) and independence(triple) == formula:
            return triple
    return None


def _holds_independences(formula: Form, truth: bool) -> bool:
    """Whether it has parts, some of which are independences."""
    if not (truth and formula.head in ("all", "and")) or _triple(formula):
        return False
    return any(isinstance(node, Symbol) and str(node.name).startswith("#") for node in walk(formula))


# Summands


def _called_for(comparison: Form, variables: Sequence[str]) -> list[str]:
    """The open variables that it sums over, and then those whose values it needs beyond a test."""
    nodes = [node for node in walk(comparison) if isinstance(node, Form)]
    summed = (s.variable for node in nodes if node.head == "sum" for s in node.bound)
    read = (str(o.parts[0]) for node in nodes if node.head == "E" for o in _loose(node))
    return [variable for variable in dict.fromkeys([*summed, *read]) if variable in variables]


def _loose(mean: Form) -> list[Form]:
    """The outcomes whose values the mean turns on, and which no test in it fixes."""
    fixed, stack = [], [mean.parts[0]]
    while stack:
        match stack.pop():
            case Form("and" | "*", parts):
                stack += parts
            case Form("=", (a, b)):
                fixed += [o for o, other in ((a, b), (b, a)) if not has(other, "outcome")]
    return [o for o in _outcomes(mean) if o not in fixed]


def _outcomes(schema: Schema, variable: str | None = None) -> list[Form]:
    """Inner ones first."""
    nodes = (node for node in walk(schema) if isinstance(node, Form) and node.head == "outcome")
    found = [o for o in dict.fromkeys(nodes) if variable in (None, o.parts[0])]
    return sorted(found, key=lambda o: len(list(filter(None, (has(part, "outcome") for part in o.parts)))))


def _spreads(state: _State, n: int, variable: str) -> Iterator[Spread]:
    """Ways to read both sides of a comparison as sums over the variable, the likeliest first."""
    comparison: Any = state.branch.known[n][0]
    symbol = Symbol(variable, f"#{state.spreads}")
    named = [value for values in state.branch.named.values() for value in values]
    pool = [o for o in _outcomes(comparison, variable) if symbols(o).issubset(named)]
    for _, formula, _ in state.formulas():  # those of the assumptions, at named values
        for o in _outcomes(formula, variable):
            bound = sorted((s for s in symbols(o) if s not in named), key=repr)
            rows = itertools.product(*(state.branch.named[s.variable] for s in bound))
            pool += [put(o, dict(zip(bound, row, strict=True))) for row in rows]  # type: ignore[misc]
    pool = list(dict.fromkeys([*pool, form("outcome", variable)]))
    ways = [
        itertools.product(*(_summands(side, symbol, choice) for side in comparison.parts))
        for choice in (None, *pool, pool)
    ]
    seen = set()
    for pair in filter(
        None, itertools.chain(*itertools.zip_longest(*(itertools.islice(w, MOST_CHOICES) for w in ways)))
    ):
        if pair not in seen:
            seen.add(pair)
            yield Spread(n, symbol, *pair)


def _summands(term: Schema, symbol: Symbol, choice: Form | list[Form] | None) -> list[Schema]:
    """Terms whose sum over the symbol it is.

    A mean is divided by the values of an outcome: the one chosen, the first of those listed that the mean
    does not fix, or with None the one that suits the mean.
    """

    def again(part: Schema) -> list[Schema]:
        return _summands(part, symbol, choice)

    match term:
        case 0:
            return [0]
        case Form("sum", (Symbol(symbol.variable) as own, body)):
            return [put(body, {own: symbol})]
        case Form("sum", (own, body)):
            return [form("sum", own, part) for part in again(body)]
        case Form("+", parts):
            choices = itertools.islice(itertools.product(*map(again, parts)), MOST_CHOICES)
            return [form("+", *each) for each in choices]
        case Form("*", parts) if has(term, "E"):
            places = [n for n, part in enumerate(parts) if isinstance(part, Form) and part.head != "inverse"]
            calling = [n for n in places if _called_for(parts[n], [symbol.variable])]  # type: ignore[arg-type]
            found = [
                form("*", *parts[:n], new, *parts[n + 1 :])
                for n in calling or places
                for new in again(parts[n])
            ]
            if found:
                return list(found)
        case Form("E", (quantity,)):
            return [
                form("E", form("*", form("=", _divisor(term, symbol.variable, choice), symbol), quantity))
            ]
    whole = form("E", form("*", form("=", _divisor(form("E", 1), symbol.variable, choice), symbol), 1))
    return [form("*", whole, term)]


def _divisor(mean: Form, variable: str, choice: Form | list[Form] | None) -> Form:
    if isinstance(choice, Form):
        return choice
    loose = [o for o in _loose(mean) if o.parts[0] == variable]
    if choice is not None:
        return next((o for o in choice if o in loose or o not in _outcomes(mean)), choice[0])
    worlds: list[Any] = [o.parts[1:] for o in _outcomes(mean)]
    world = next((w for w in worlds if all(setting.parts[0] != variable for setting in w)), ())
    return loose[0] if loose else form("outcome", variable, *world)
