"""The domain of `var X in any`."""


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
