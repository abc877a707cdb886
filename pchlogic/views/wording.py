"""The words and numerals that all views share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction

from pchlogic.models.question import CompareModels, Question
from pchlogic.models.reals import real_term
from pchlogic.models.scm import Real
from pchlogic.models.sizes import stated_domains
from pchlogic.questions.answers import Evidence, Line
from pchlogic.questions.dispatch import Result, Status
from pchlogic.syntax.any_values import AnyValues
from pchlogic.syntax.phrases import counted
from pchlogic.syntax.text import domain_text, name_text
from pchlogic.syntax.tree import Const, Domains, Expr, Measurements, Value

EVIDENCE: dict[Evidence, str] = {
    "evaluation": "exact evaluation",
    "witness": "a witness, re-evaluated exactly",
    "certificate": "a certificate, checked by the kernel",
    "algorithm": "a complete decision procedure",
    "solver": "Z3's word alone",
    "statistical": "large-sample statistics",
}
_NAMED_IN_A_GROUP = 12
_VALUES_SHOWN = 24


def condition_line(condition: Expr) -> Line:
    return (str(bool(condition.value)).lower() if isinstance(condition, Const) else condition,)


def domains_of(question: Question) -> Domains:
    if isinstance(question.command, CompareModels):
        return question.command.first.domains
    domains = stated_domains(question) if question.model is None else question.model.domains
    roots = question.written.roots if question.written else ()
    return {name: values for name, values in domains.items() if name not in roots}


def domains_text(domains: Domains) -> str:
    """Such as `X, Y in {0, 1}; Z in 0..2`. Of many variables with one domain, the first few are named."""
    groups: dict[object, list[str]] = {}
    for variable, values in domains.items():
        groups.setdefault(variable if isinstance(values, Measurements) else values, []).append(variable)

    def names(group: list[str]) -> str:
        more = len(group) - _NAMED_IN_A_GROUP
        return ", ".join(map(name_text, group[:_NAMED_IN_A_GROUP])) + (
            f" and {more} more" if more > 0 else ""
        )

    def least(values: tuple[Value, ...]) -> str:
        return f" (at least {len(values)} values)" * (isinstance(values, AnyValues) and len(values) > 2)

    def shown(values: tuple[Value, ...]) -> str:
        is_whole = all(isinstance(value, int) for value in values)
        if len(values) <= _VALUES_SHOWN or (is_whole and not domain_text(values).startswith("{")):
            return f"in {domain_text(values)}{least(values)}"
        return f"with {len(values):,} values"

    return "; ".join(f"{names(group)} {shown(domains[group[0]])}" for group in groups.values())


def approximate(real: Real | None) -> Fraction | None:
    """A rational close to `real`, if that is one finite number."""
    if real is None or isinstance(real, Fraction | int):
        return None if real is None else Fraction(real)
    return None if real.free_symbols else Fraction(str(real.evalf(30)))


def numeral(value: Fraction) -> str:
    """To five significant digits, at any size."""
    return f"{Context(prec=5).divide(Decimal(value.numerator), Decimal(value.denominator)):g}"


def decimals(*reals: Real | None, brackets: str = "[]") -> Line:
    """What follows exact numbers to give their size: ` = 0.25`, or ` ~ [0.33333, 1]` where it is rounded."""
    near = [value for value in map(approximate, reals) if value is not None]
    if len(near) < len(reals) or all(isinstance(real, Fraction) and real.denominator == 1 for real in reals):
        return ()
    numerals = list(map(numeral, near))
    sign = "=" if tuple(map(Fraction, numerals)) == reals else "~"
    listed = ", ".join(numerals)
    return (f" {sign} {listed if len(reals) == 1 else listed.join(brackets)}",)


def value_line(real: Real | None) -> Line:
    return ("undefined",) if real is None else (real_term(real), *decimals(real))


def interval_line(lower: Real | None, upper: Real | None, attained: tuple[bool, bool] = (True, True)) -> Line:
    if lower is not None and lower == upper:
        return value_line(lower)
    opening = "[" if attained[0] and lower is not None else "("
    closing = "]" if attained[1] and upper is not None else ")"
    low, high = "-inf" if lower is None else real_term(lower), "inf" if upper is None else real_term(upper)
    return opening, low, ", ", high, closing, *decimals(lower, upper, brackets=opening + closing)


def rounded(*values: float) -> str:
    """A statistic, or an interval of them."""
    numerals = ", ".join(f"{value + 0:.{max(4, len(f'{abs(value):.0f}'))}g}" for value in values)
    return numerals if len(values) == 1 else f"[{numerals}]"


def joined(parts: Iterable[Expr], separator: str = ", ") -> Line:
    return tuple(piece for part in parts for piece in (separator, part))[1:]


def summary(results: Sequence[Result]) -> str:
    tally = Counter(result.status for result in results)
    words = {Status.OK: "as expected", Status.FAILED: "not as expected", Status.UNKNOWN: "unknown"}
    parts = [f"{tally[status]:,} {word}" for status, word in words.items() if tally[status]]
    return counted(len(results), "question") + (f": {', '.join(parts)}." if parts else ".")
