"""Distributions as they are written in `data`, `from`, `agrees` and `collapse ... to`."""

from collections.abc import Iterable, Sequence

from pchlogic.syntax import literals
from pchlogic.syntax.events import EventResolver
from pchlogic.syntax.ground import free_symbols
from pchlogic.syntax.interventions import is_regime
from pchlogic.syntax.names import Names
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.policies import covering, moved
from pchlogic.syntax.regimes import Regime, is_atomic
from pchlogic.syntax.surface import WORDS, Node
from pchlogic.syntax.text import name_text, text
from pchlogic.syntax.tree import Compare, Const, Expr, Joint, Outcome, Symbol


def joint_of(node: Node, parts: Iterable[Sequence[Node]], names: Names) -> Joint:
    """`parts` are what stands before the bar, the conditions and the settings."""
    subjects, conditions, settings = parts
    events = EventResolver(names)
    regime = _intervention(settings, events, node)
    items = [*subjects, *conditions]
    listed, do = covering(regime, [_column(item, events) for item in items], names)
    natural = (names.may_affect(v, o.variable) for v, to in regime.policies.items() for o in outcomes_in(to))
    if len(regime.policies) + len(regime.paths) > 1 and (regime.paths or any(natural)):
        # Written out in `do( )`, a right side would be read under the others once more.
        listed, do = [moved(column, do) for column in listed], ()
    columns = dict(zip(items, listed, strict=True))
    do = do or tuple(pair for pair in regime.settings.items() if is_atomic(pair[1]))  # they have columns
    seen = {
        Outcome(variable)
        for variable, to in do
        if isinstance(to, Const | Symbol) and not _has_regime(settings, names)
    }
    for item, column in columns.items():
        outcome = column.left if isinstance(column, Compare) else column
        assert isinstance(outcome, Outcome)
        if outcome in seen:
            raise item.error(f"{text(outcome)} stands twice in {node.quoted}")
        seen.add(outcome)
    joint = Joint(tuple(map(columns.__getitem__, subjects)), tuple(map(columns.__getitem__, conditions)), do)
    taken = free_symbols(joint.carrier)
    for item in columns:
        symbol = names.symbol(item.text) if item.kind in WORDS and item.text not in names.domains else None
        if symbol in taken:
            assert symbol is not None
            whole = name_text(symbol.variable)
            raise item.error(f"{item.quoted} is also set here; a distribution lists the variable, {whole}")
    return joint


def _has_regime(items: Sequence[Node], names: Names) -> bool:
    """A distribution under a regime may list the variables that it sets."""
    return any(is_regime(item, names.regimes) for item in items)


def _column(item: Node, events: EventResolver) -> Expr:
    """An outcome, or an outcome with its fixed value."""
    names = events.names
    match item:
        case Node("NAME" | "STRING") if symbol := names.symbol(item.text):
            return Outcome(symbol.variable)
        case Node("NAME" | "STRING") if "_" not in item.text and item.text not in names.quantities:
            return Outcome(names.variable(item))
        case Node("comparison", [subject, Node("="), fixed]):
            if isinstance(outcome := _column(subject, events), Outcome):
                value, domain = literals.value(fixed), names.domains[outcome.variable]
                if value not in domain:
                    raise literals.outside(fixed, value, outcome.variable, domain)
                return Compare("=", outcome, Const(value))
        case Node("NAME" | "subscript" | "call" | "power" | "product"):
            match found := events.expr(item):
                case Outcome():
                    return found
                case Compare("=", Outcome() as outcome, Symbol()):  # y_x
                    return outcome
    raise item.error(f"a distribution lists variables, as in P(X, Y | S=1, do(Z)); {item.quoted} is none")


def _intervention(items: Sequence[Node], events: EventResolver, node: Node) -> Regime:
    """Here a variable's bare name ranges over its values, even that of a proposition."""
    names, spelled = events.names, []
    for item in items:
        symbol = names.symbol(item.text) if item.kind in WORDS else None
        if (
            item.kind in WORDS
            and symbol is None
            and not item.text.islower()
            and item.text not in names.regimes
        ):
            names.variable(item)
        spelled.append(item.token("NAME", symbol.name) if symbol else item)
    regime = events.enter(spelled, spelled)
    if len(regime.settings) < len(items) and not _has_regime(items, names):
        raise node.error(f"a variable stands twice in the intervention of {node.quoted}")
    return regime
