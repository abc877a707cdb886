"""Numbers as spreadsheets and other programs write them, read exactly."""

import re
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache

# Lengths are bounded so that no cell can ask for a number of a million digits.
_LONGEST = 100
_RATIO = re.compile(r"[+-]?[0-9]+/0*[1-9][0-9]*")
# Most numbers; no style reads them in another way.
PLAIN = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]{1,40}(?:\.[0-9]{1,50})?")
# Programs that compute in floats print more digits than are right.
_FLOAT_ERROR = Fraction(1, 1000)


def _style(point: str, groups: str) -> re.Pattern[str]:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+"
    return re.compile(rf"([+-]?)(?=[{point}]?[0-9])({whole})(?:[{point}]([0-9]*))?([eE][+-]?[0-9]{{1,3}})?")


_STYLES = (_style(".", ", '’"), _style(",", ". '’"))


@lru_cache(maxsize=2**14)  # tables repeat a few numbers many times
def readings(text: str) -> tuple[Fraction, ...]:
    """Every number that the text may mean: none for `low`, one for `0,5` or `25%`, two for `1,234`."""
    if PLAIN.fullmatch(text):
        whole, _, decimals = text.partition(".")
        return (Fraction(int(whole + decimals), 10 ** len(decimals)),)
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


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """Those that numbers such as 0.87 or 1,25 use beyond doubt."""
    found = set[str]()
    for text in texts:
        mark = "," if text.rfind(",") > text.rfind(".") else "."
        if (
            mark in text
            and mark not in found
            and len(sure := readings(text)) == 1
            and sure[0].denominator > 1
        ):
            found.add(mark)
    return found


def settled(text: str, options: tuple[Fraction, ...], marks: set[str]) -> tuple[Fraction, ...]:
    """The readings of a number such as 1.234 that are left in a column with these decimal marks."""
    if len(options) < 2 or len(marks) != 1:
        return options
    return ((min if marks <= set(text) else max)(options, key=abs),)


def rounding_error(count: int, places: int) -> Fraction:
    """What a sum of so many decimals may miss by: half a unit each in the last place, the second at least."""
    return max(_FLOAT_ERROR, Fraction(count, 2 * 10 ** max(2, places)))
