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
    Expr,
    Formula,
    If,
    Mean,
    Prob,
    Symbol,
    Term,
    children,
    conjunction,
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


def nonzero_divisors(term: Term) -> list[Formula]:
    """Those of its provisos that are not about the conditions of its probabilities."""
    return [
        each for each in dict.fromkeys(provisos(term)) if isinstance(each, Compare) and each.relation == "!="
    ]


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


def definedness(term: Term, estimand: Term, domains: Domains) -> list[Formula]:
    """What is left to prove for the estimand to be defined wherever the term is, given positive sources.

    `check term = estimand` presupposes that, and so says nothing of the models in which a divisor is 0.
    """
    granted = dict.fromkeys(provisos(term))
    needs = (p for p in dict.fromkeys(provisos(estimand)) if p not in granted and not _by_form(p, domains))
    return [Connective("implies", (conjunction(granted), need)) if granted else need for need in needs]


def _by_form(part: Expr, domains: Domains) -> bool:
    """Whether a proviso holds, or a term is positive, just because the entries of the sources are."""
    match part:
        case Bind(_, _, inner) | Connective("implies", (_, inner)) | Compare(_, inner, _):
            return _by_form(inner, domains)
        case Apply("+" | "*" | "/", operands):
            return all(_by_form(each, domains) for each in operands)
        case Prob(event, given, do):
            joint = Prob(conjunction([*conjuncts(event), *conjuncts(given)]), None, do)
            return plainly_possible(Compare(">", joint, Const(0)), domains)
    return part == Const(1)
