"""The few linear forms in which the products of a system can be written (Carlini 2006).

A variance holds the products of many tables, but is linear apart from the square of one mean. The forms span
the last derivatives of each degree, so Gaussian elimination finds them.
"""

from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from pchlogic.engines.linear.duality import is_linear
from pchlogic.engines.system import ONE
from pchlogic.kernel.frame import Quotient
from pchlogic.kernel.polynomials import Monomial, Poly, lone, primitive, scale, subtract
from pchlogic.kernel.rules import Fact, Prover

MOST_FORMS = 6


def in_forms(prover: Prover, facts: Sequence[Fact]) -> list[Fact] | None:
    """The facts with an unknown for each form, and what those mean. None unless that leaves fewer factors."""
    derivatives: dict[tuple[Fact, Monomial], dict[Monomial, int | Fraction]] = {}
    for fact in facts:
        for monomial, c in fact.sign.poly.items():
            for x, power in Counter(monomial).items() if len(monomial) > 1 else ():
                at = monomial.index(x)
                derivatives.setdefault((fact, monomial[:at] + monomial[at + 1 :]), {})[x,] = c * power
    basis: dict[Monomial, Poly] = {}  # each holds its own lead once, and no other
    for each in derivatives.values():
        form: Poly = each
        for lead in [lead for lead in basis if lead in form]:
            form = subtract(form, scale(basis[lead], form[lead]))
        if form:
            if len(basis) == MOST_FORMS:
                return None
            form = scale(form, 1 / Fraction(form[lead := max(form)]))
            basis = {m: subtract(old, scale(form, old.get(lead, 0))) for m, old in basis.items()}
            basis[lead] = form
    one, meanings = prover.combine([(ONE, [])], None), []
    for lead, form in basis.items():
        if len(form) > 1:
            name = prover.frame.unknown(Quotient(frozenset([(primitive(form)[1], 1)])))
            meanings.append(({lead: 1}, prover.quotient(lone(name), one)))
    if not meanings:
        return None
    written = (fact if is_linear(fact) else prover.rewrite(fact, meanings) for fact in facts)
    return [*written, *(meaning for _, meaning in meanings)]
