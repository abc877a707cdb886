"""`Cov[A, B]` is short for `E[A * B] - E[A] * E[B]` under the same conditions; `Var[A]` is `Cov[A, A]`."""

from pchlogic.syntax.tree import Apply, Expr, Mean, Quantity, Settings, Term, difference


def covariance(first: Quantity, second: Quantity, given: Expr | None = None, do: Settings = ()) -> Term:
    means = Mean(first, given, do), Mean(second, given, do)
    return difference(Mean(Apply("*", (first, second)), given, do), Apply("*", means))


def as_covariance(term: Expr) -> tuple[Mean, Mean] | None:
    """The means of the two quantities, if the term is their covariance."""
    match term:
        case Apply("+", (Mean(), Apply("neg", (Apply("*", (Mean() as first, Mean() as second)),)))):
            if term == covariance(first.quantity, second.quantity, first.given, first.do):
                return first, second
    return None
