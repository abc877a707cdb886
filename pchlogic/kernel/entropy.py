"""Implications among independences, by Shannon's inequalities (Yeung 1997).

A _||_ B | C holds just if the information I(A; B | C) = H(AC) + H(BC) - H(ABC) - H(C) is 0, and no
information is negative. So it holds if that information and some others add up to ones that are 0. Nothing
in this depends on the domains.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from . import budget, core
from .rejection import require
from .schemas import Form, Triple, independence, require_closed, symbols
from .sums import Sums
from .theory import Theory

MOST_ROWS = 1 << 18  # of the outcomes in one independence that is written out


@dataclass(frozen=True)
class Shannon:
    """I(conclusion) + the weighted informations of `slack` = the weighted informations of `premises`."""

    conclusion: Triple
    premises: tuple[tuple[core.Rational, Triple], ...]
    slack: tuple[tuple[core.Rational, Triple], ...]

    def check(self, theory: Theory, stated: Callable[[Triple], bool]) -> None:
        """It adds up, and each premise is stated or is an identity under the diagram."""
        require(all(weight >= 0 for weight, _ in self.slack), "a weight is negative")
        entropies: Any = Counter()
        for weight, triple in ((1, self.conclusion), *self.slack, *((-w, t) for w, t in self.premises)):
            require(
                all(o.head == "outcome" for group in triple for o in group), "only outcomes have entropies"
            )
            require(isinstance(weight, core.Rational), "a weight is not exact")
            for group, sign in information(triple):
                entropies[group] += weight * sign
        require(not any(c for group, c in entropies.items() if group), "the informations do not add up")
        for triple in (self.conclusion, *(triple for _, triple in self.premises)):
            formula = independence(triple)
            require_closed(formula, [s for s in symbols(formula) if isinstance(s.name, int) and s.name >= 0])
        sums = Sums(theory, {})
        require(
            all(stated(t) or sums.identical(independence(t)) for _, t in self.premises),
            "a premise is not known",
        )


def information(triple: Triple) -> list[tuple[frozenset[Form], int]]:
    a, b, c = map(frozenset, triple)
    return [(a | c, 1), (b | c, 1), (a | b | c, -1), (c, -1)]


def written_out(triple: Triple, domains: core.Domains) -> core.Formula:
    """The independence at these domains. The equations for either side's first row are sums of the others."""

    def rows(group: Sequence[Any]) -> list[tuple[core.Quantity, ...]]:
        outcomes = [core.Outcome(o.parts[0], core.do(s.parts for s in o.parts[1:])) for o in group]
        return list(
            itertools.product(*([core.Operation("=", (o, x)) for x in domains[o.variable]] for o in outcomes))
        )

    def product(*events: tuple[core.Quantity, ...]) -> core.Term:
        means = tuple(core.Mean(e[0] if len(e) == 1 else core.Operation("and", e)) for e in events if e)
        return means[0] if len(means) == 1 else core.Product(means)

    size = math.prod(len(domains[str(o.parts[0])]) for group in triple for o in group)
    budget.fit(size, MOST_ROWS, "rows of one independence")
    budget.tick(size)
    left, right, given = map(rows, triple)
    cases = itertools.product(given, left[1:], right[1:])
    equations = tuple(core.Comparison("=", product(a + b + c, c), product(a + c, b + c)) for c, a, b in cases)
    return equations[0] if len(equations) == 1 else core.Every(equations)
