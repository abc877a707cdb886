"""`U ~ normal(mean, variance)`, and the mechanisms of real variables."""

from collections.abc import Sequence
from dataclasses import replace

from pchlogic.documents.declarations import words_of
from pchlogic.documents.noise import check_mass, divisors_of
from pchlogic.documents.scope import Scope
from pchlogic.models import reals
from pchlogic.models.gaussian.functions import ONE, Field
from pchlogic.models.gaussian.membership import variances
from pchlogic.models.gaussian.systems import Form, affine
from pchlogic.models.scm import Noise, Normal, Real
from pchlogic.syntax import equations
from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.surface import GROUPS, Node, blaming
from pchlogic.syntax.terms import resolve
from pchlogic.syntax.text import domain_text, name_text
from pchlogic.syntax.tree import Outcome, Quantity


def normal_of(statement: Node, scope: Scope) -> Normal:
    names, law = tuple(word.text for word in words_of(statement.children[0])), statement.children[2]
    arguments, divisors = law.children[1].children, list[Real]()
    if len(arguments) != 2 or len(law.children) > 2:
        raise law.error("`normal` takes the mean and the variance, as in normal(0, 1)")

    def entries(node: Node) -> list[Node]:
        listed = node.children if names[1:] and node.kind in GROUPS else [node]
        if len(listed) != len(names):
            raise node.error(
                f"{len(names)} variables take {len(names)} means and {len(names)} rows of covariances, "
                "as in `(U, V) ~ normal((0, 0), ((1, 1/2), (1/2, 1)))`"
            )
        return listed

    def number(node: Node) -> Real:
        with blaming(node):
            term = resolve(node, scope.names, "term")
            value = reals.real_of(term)
            divisors.extend(map(reals.real_of, divisors_of(term)))
            Field().real(value)  # which refuses `min` and its kin
            return value

    means = tuple(map(number, entries(arguments[0])))
    rows = tuple(tuple(map(number, entries(row))) for row in entries(arguments[1]))
    if not all(
        reals.is_zero(entry - rows[j][i]) for i, row in enumerate(rows) for j, entry in enumerate(row[:i])
    ):
        raise arguments[1].error("these covariances are not symmetric")
    if not names[1:] and arguments[1].kind != "power" and rows[0][0] not in (0, 1):
        scope.names.remark(law, "has a variance for its second number, and no standard deviation")
    cause = "these covariances are not positive semidefinite" if names[1:] else "this variance is negative"
    pivots = tuple(variances(rows))
    for pivot in pivots:
        check_mass(pivot, scope.said.parameters, arguments[1], cause)
    return Normal(names, divisors=tuple(divisors), means=means, covariance=rows, pivots=pivots)


def real_mechanism(statement: Node, scope: Scope) -> Quantity | None:
    """None if its variable is discrete. That reads discrete causes alone, or is declared so."""
    target, _, body = statement.children
    names, declared = scope.names, scope.names.domains.get(target.text)

    def domain(name: str) -> object:
        return names.domains.get(name) or names.noise.get(name)

    read = [word for word in equations.mentions(body) if domain(word.text)]
    real = next((word for word in read if domain(word.text) is REAL), None)
    if real and declared not in (None, REAL):
        raise real.error(
            f"{name_text(target.text)} has the values {domain_text(declared or ())}, so it cannot read "
            f"the real {real.quoted}; declare it with `var {name_text(target.text)} in real`"
        )
    if not real and declared is not REAL and (declared or read):
        return None
    mechanism = equations.mechanism(body, names, REAL)

    def form(outcome: Outcome) -> Form | None:
        return {outcome.variable: ONE} if domain(outcome.variable) is REAL else None

    with blaming(body):
        try:
            affine(mechanism, Field(), form)
        except ZeroDivisionError:
            raise body.error("this divides by zero") from None
    scope.declare(target, REAL)
    return mechanism


def guarded(noise: Sequence[Noise], mechanisms: Sequence[Quantity]) -> tuple[Noise, ...]:
    """The noise, with what the real mechanisms divide by among its divisors, to be checked with them."""
    if not mechanisms:
        return tuple(block for block in noise if not isinstance(block, Normal))
    below = (d for mechanism in mechanisms for d in divisors_of(mechanism) if not outcomes_in(d))
    divisors = tuple(map(reals.real_of, dict.fromkeys(below)))
    return (*(replace(block, divisors=block.divisors + divisors) for block in noise[:1]), *noise[1:])
