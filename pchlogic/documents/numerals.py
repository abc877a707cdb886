"""Numbers as spreadsheets and other programs write them, read exactly."""

import re
from fractions import Fraction
from functools import lru_cache

# Lengths are bounded so that no cell can ask for a number of a million digits.
_LONGEST = 100
_RATIO = re.compile(r"[+-]?[0-9]+/0*[1-9][0-9]*")
_DECIMAL = re.compile(r"0\.([0-9]{1,50})")  # most probabilities; no style reads it in another way
# Programs that compute in floats print more digits than are right.
_FLOAT_ERROR = Fraction(1, 1000)


def _style(point: str, groups: str) -> re.Pattern[str]:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+"
    return re.compile(rf"([+-]?)(?=[{point}]?[0-9])({whole})(?:[{point}]([0-9]*))?([eE][+-]?[0-9]{{1,3}})?")


_STYLES = (_style(".", ", '’"), _style(",", ". '’"))


@lru_cache(maxsize=2**14)  # tables repeat a few numbers many times
def readings(text: str) -> tuple[Fraction, ...]:
    """Every number that the text may mean: none for `low`, one for `0,5` or `25%`, two for `1,234`."""
    if decimal := _DECIMAL.fullmatch(text):
        return (Fraction(int(decimal[1]), 10 ** len(decimal[1])),)
    plain = " ".join(text.split()).replace("−", "-")
    unit = Fraction(1, 100) if plain.endswith("%") else Fraction(1)
    plain = plain.removesuffix("%").rstrip()
    if len(plain) > _LONGEST:
        return ()
    if _RATIO.fullmatch(plain):
        return (unit * Fraction(plain),)
    found = []
    for style in _STYLES:
        if match := style.fullmatch(plain):
            sign, whole, decimals, exponent = match.groups("")
            found.append(unit * Fraction(f"{sign}0{re.sub('[^0-9]', '', whole)}.{decimals}0{exponent}"))
    return tuple(dict.fromkeys(found))


def rounding_error(count: int, places: int) -> Fraction:
    """What a sum of so many decimals may miss by: half a unit each in the last place, the second at least."""
    return max(_FLOAT_ERROR, Fraction(count, 2 * 10 ** max(2, places)))
