"""The outcomes in a quantity: listing them, replacing them, and moving them to another world."""

from collections.abc import Callable

from pchlogic.syntax.tree import Connective, Const, Expr, Outcome, Settings, children, negation, rebuild


def conjuncts(event: Expr | None) -> list[Expr]:
    if isinstance(event, Connective) and event.connector == "and":
        return [part for operand in event.operands for part in conjuncts(operand)]
    return [] if event is None else [event]


def demanded(formula: Expr, truth: bool = True) -> list[Expr]:
    """Formulas that all hold just if it has this truth value."""
    match formula:
        case Connective("not", (inner,)):
            return demanded(inner, not truth)
        case Connective("and" | "or" as connector, parts) if (connector == "and") == truth:
            return [each for part in parts for each in demanded(part, truth)]
        case Connective("implies", (left, right)) if not truth:
            return [*demanded(left), *demanded(right, False)]
    return [formula if truth else negation(formula)]


def outcomes_in(*exprs: Expr | None) -> tuple[Outcome, ...]:
    """The distinct outcomes that are read, from left to right, and not those within subscripts."""
    found: dict[Outcome, None] = {}
    stack = [expr for expr in reversed(exprs) if expr is not None]
    while stack:
        node = stack.pop()
        if isinstance(node, Outcome):
            found[node] = None
        elif not isinstance(node, Const):
            stack.extend(reversed(children(node)))
    return tuple(found)


def map_outcomes(expr: Expr, change: Callable[[Outcome], Expr]) -> Expr:
    """With each outcome that is read changed; what stands in its subscripts is left to `change`."""
    if isinstance(expr, Outcome):
        return change(expr)
    return rebuild(expr, lambda child: map_outcomes(child, change))


def under(expr: Expr, world: Settings) -> Expr:
    """With the intervention written into every outcome. Settings come out sorted; an outcome's own win."""

    def moved(outcome: Outcome) -> Outcome:
        own = {variable: under(value, world) for variable, value in outcome.settings}
        return Outcome(outcome.variable, tuple(sorted((dict(world) | own).items())))

    return map_outcomes(expr, moved)
