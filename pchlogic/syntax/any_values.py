"""The domains of `var X in any` and `var X in real`."""

from collections.abc import Mapping
from fractions import Fraction


class AnyValues(tuple[int, ...]):
    """It lists the values that the variable has at every size, and admits each whole number from 0 up.

    No engine may see one: `models/sizes.py` gives a question its sizes first.
    """

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int) and value >= 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyValues) and len(self) == len(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return len(self)

    def __repr__(self) -> str:
        return "any"


ANY = AnyValues((0, 1))


class RealValues(tuple[Fraction, ...]):
    """It admits every number, and lists just one. No engine may see it: `questions/gaussian/` comes first."""

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int | Fraction)

    def __reduce__(self) -> str:
        return "REAL"

    def __repr__(self) -> str:
        return "real"


REAL = RealValues((Fraction(22, 7),))


def real_variables(domains: Mapping[str, object]) -> tuple[str, ...]:
    return tuple(variable for variable, values in domains.items() if values is REAL)
