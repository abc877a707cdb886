"""Linear combinations of means, taken apart and put together."""

from collections.abc import Iterator, Sequence

from pchlogic.syntax.outcomes import outcomes_in, under
from pchlogic.syntax.tree import Apply, Const, Expr, Mean, Prob, Quantity, Term, rebuild, variables


def as_mean(term: Term) -> Mean | None:
    """A linear combination of means with one condition, as one mean."""
    if isinstance(term, Prob | Mean):
        body = term.event if isinstance(term, Prob) else term.quantity
        return Mean(under(body, term.do), term.given and under(term.given, term.do))
    if not isinstance(term, Apply):
        return None
    varying = [each for each in term.operands if not isinstance(each, Const)]
    means = {each: mean for each in varying if (mean := as_mean(each))}
    conditions = {mean.given for mean in means.values()}
    if not _is_linear(term, varying) or len(means) < len(set(varying)) or len(conditions) != 1:
        return None
    parts = (means[each].quantity if each in means else each for each in term.operands)
    return Mean(Apply(term.operator, tuple(parts)), conditions.pop())


def by_worlds(term: Term) -> Term:
    """With each mean that spans several worlds taken apart, as far as it is linear."""
    if not isinstance(term, Prob | Mean):
        return rebuild(term, by_worlds)
    if isinstance(term, Mean) and isinstance(body := term.quantity, Apply):
        varying = [part for part in body.operands if outcomes_in(part)]
        if len({outcome.settings for outcome in outcomes_in(body)}) > 1 and _is_linear(body, varying):
            parts = (by_worlds(Mean(p, term.given, term.do)) if p in varying else p for p in body.operands)
            return Apply(body.operator, tuple(parts))
    return term


def parts_with(name: str, quantity: Quantity) -> Iterator[Quantity]:
    """The least parts that name the variable, among those in which the whole is linear."""
    operands = quantity.operands if isinstance(quantity, Apply) else ()
    reading = [part for part in operands if name in variables(part)]
    if isinstance(quantity, Apply) and _is_linear(quantity, reading):
        for part in reading:
            yield from parts_with(name, part)
    else:
        yield quantity


def _is_linear(whole: Apply, varying: Sequence[Expr]) -> bool:
    if whole.operator == "/":
        return list(varying) == [whole.operands[0]]
    return whole.operator in ("+", "neg") or (whole.operator == "*" and len(varying) == 1)
