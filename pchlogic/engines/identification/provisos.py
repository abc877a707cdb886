"""What a term presupposes: conditions that can happen, and denominators that are not zero."""

from collections.abc import Iterator

from pchlogic.graphs.identification.atoms import pin
from pchlogic.syntax.outcomes import conjuncts, under
from pchlogic.syntax.tree import (
    Apply,
    Bind,
    Compare,
    Connective,
    Const,
    Domains,
    Formula,
    If,
    Mean,
    Prob,
    Symbol,
    Term,
    children,
    negation,
    walk,
)


def provisos(term: Term) -> Iterator[Formula]:
    """Inner ones first, in the term's own symbols."""
    if isinstance(term, Prob | Mean):
        if term.given is not None:
            yield Compare(">", Prob(term.given, None, term.do), Const(0))
        return
    if isinstance(term, If) and all(
        isinstance(n, Symbol | Const | Compare | Connective) for n in walk(term.condition)
    ):
        for guard, branch in ((term.condition, term.then), (negation(term.condition), term.otherwise)):
            yield from (Connective("implies", (guard, proviso)) for proviso in provisos(branch))
        return
    inner = [proviso for child in children(term) for proviso in provisos(child)]
    yield from (Bind("forall", term.symbols, p) for p in inner) if isinstance(term, Bind) else inner
    match term:
        case Apply("^", (_, Const(int(power)))) if power >= 0:
            pass
        case Apply("/", (_, divisor)) | Apply("^", (divisor, _)) if (
            not isinstance(divisor, Const) or not divisor.value
        ):
            yield Compare("!=", divisor, Const(0))


def plainly_possible(proviso: Formula, domains: Domains) -> bool:
    """Whether it only asks that different variables can take some values, as independent dice do."""
    match proviso:
        case Bind(_, _, body) | Connective("implies", (_, body)):
            return plainly_possible(body, domains)
        case Compare(">", Prob(condition, None, do), _):
            pins = [pin(under(test, do), domains) for test in conjuncts(condition)]
            free = {p[0].variable for p in pins if p and p[0].variable not in dict(p[0].settings)}
            return len(free) == len(pins)
    return False
