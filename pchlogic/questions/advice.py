"""What may help with a question that was left `unknown`."""

from pchlogic.kernel import budget
from pchlogic.kernel import theory as core
from pchlogic.models.theory import Theory

_LEAD = ". What may help: "


def advised(cause: budget.GaveUp, theory: Theory | core.Theory, own: dict[str, bool], tried: str = "") -> str:
    """The cause, with the advice for any command and then those of its `own` that fit.

    Advice that the cause already has was for another question, and is left out.
    """
    advice = {
        "a longer time-out": isinstance(cause, budget.OutOfTime),
        "smaller domains": any(type(each) is tuple and len(each) > 2 for each in theory.domains.values()),
        "`<->` in place of `latent`": bool(theory.diagram and theory.diagram.latents),
        **own,
    }
    fitting = "; ".join(words for words, fits in advice.items() if fits)
    return f"{str(cause).partition(_LEAD)[0]}{tried}{_LEAD}{fitting}"
