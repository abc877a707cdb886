"""What `_||_` says, also among more than two sides, in one context, or under an intervention."""

from collections.abc import Sequence

from pchlogic.syntax.any_values import REAL
from pchlogic.syntax.events import EventResolver
from pchlogic.syntax.ground import in_context
from pchlogic.syntax.outcomes import outcomes_in
from pchlogic.syntax.policies import entered
from pchlogic.syntax.surface import Node
from pchlogic.syntax.tree import (
    Compare,
    Expr,
    Formula,
    Independences,
    Independent,
    Outcome,
    conjunction,
    negation,
)


def independence(node: Node, events: EventResolver) -> Formula:
    """`A _||_ B _||_ C` says that each side is independent of all those before it together."""
    conditions = node.children[-1].children[1:] if node.children[-1].kind == "condition" else []
    members = [member for each in conditions for member in each.members()]
    for claim in (member for member in members if member.kind == "independence"):
        raise claim.error("a comma here joins conditions, and claims need `and`")
    done = [member for member in members if member.kind == "call" and member.children[0].text == "do"]
    regime = events.enter(done)
    sides = [tuple(_outcome(member, events) for member in side.members()) for side in node.children[::2]]
    if not all(sides):
        raise node.error("each side of `_||_` needs a variable")
    given, context = _conditions([member for member in members if member not in done], events)
    events.check_total(conjunction(context), node)
    if done:
        *sides, given = (
            tuple(o for each in group for o in outcomes_in(entered(each, regime, events.names)))
            for group in (*sides, given)
        )
        context = [entered(event, regime, events.names) for event in context]
    for word in (m for m in members if events.names.is_proposition(m.text)):
        events.names.remark(word, f"is given at both its values; for the event, write {word.text}=1")
    claims = [Independent(sum(sides[:n], ()), sides[n], given) for n in range(1, len(sides))]
    parts = tuple(in_context(claim, context, events.names.symbol) if context else claim for claim in claims)
    is_plain = len(claims) == 1 and not context
    found = claims[0] if is_plain else Independences("and", parts, tuple(sides), (*given, *context))
    denied = [sign for sign in node.children if (sign.kind, sign.text) == ("_||_", "not")]
    if denied and len(claims) > 1:
        raise denied[0].error("this sign takes two sides; write `not` before a mutual independence")
    return negation(found) if denied else found


def _read(node: Node, events: EventResolver) -> Expr:
    return events.expr(node.token("NAME", node.text) if node.kind == "STRING" else node)


def _outcome(node: Node, events: EventResolver) -> Outcome:
    if not isinstance(found := _read(node, events), Outcome):
        raise node.error(f"independence relates variables, such as Y or Y_x, and {node.quoted} is none")
    return found


def _conditions(nodes: Sequence[Node], events: EventResolver) -> tuple[tuple[Outcome, ...], list[Expr]]:
    """The variables that range over their values, and the events that hold."""
    given, context = list[Outcome](), list[Expr]()
    for node in nodes:
        if isinstance(found := _read(node, events), Outcome):
            given.append(found)
        elif not outcomes_in(event := events.truth(node)):
            raise node.error(f"a condition is a variable or an event such as A=0, and {node.quoted} is none")
        elif real := _real_condition(event, events):
            given.append(real)
        else:
            context.append(event)
    return tuple(given), context


def _real_condition(event: Expr, events: EventResolver) -> Outcome | None:
    """Among normal variables, what holds given one value of a condition holds given each."""
    match event:
        case Compare("=", Outcome(variable) as outcome, value) if not outcomes_in(value):
            return outcome if events.domains.get(variable) is REAL else None
    return None
