"""Numbers as spreadsheets and other programs write them, read exactly."""

import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache

from pchlogic.documents.sheets import tidy
from pchlogic.syntax.tree import Measurements, Value

# Lengths are bounded so that no cell can ask for a number of a million digits.
_LONGEST = 100
_RATIO = re.compile(r"[+-]?[0-9]+/0*[1-9][0-9]*")
# Most numbers; no style reads them in another way.
PLAIN = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]{1,40}(?:\.[0-9]{1,50})?")
# Programs that compute in floats print more digits than are right.
_FLOAT_ERROR = Fraction(1, 1000)
_NINES = re.compile(r"-?(9+[6-9]|9|7+|8+)")
_MEASUREMENTS = 1_000  # values, from which on a column is kept as such


def _style(point: str, groups: str) -> re.Pattern[str]:
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:[{groups}][0-9]{{3}})+"
    return re.compile(rf"([+-]?)(?=[{point}]?[0-9])({whole})(?:[{point}]([0-9]*))?([eE][+-]?[0-9]{{1,3}})?")


_STYLES = (_style(".", ", '’"), _style(",", ". '’"))


@lru_cache(maxsize=2**14)  # tables repeat a few numbers many times
def readings(text: str) -> tuple[Fraction, ...]:
    """Every number that the text may mean: none for `low`, one for `0,5` or `25%`, two for `1,234`."""
    if PLAIN.fullmatch(text):
        return (Fraction(_plain(text)),)
    bare = " ".join(text.split()).replace("−", "-")
    unit = Fraction(1, 100) if bare.endswith("%") else Fraction(1)
    bare = bare.removesuffix("%").rstrip()
    if len(bare) > _LONGEST:
        return ()
    if _RATIO.fullmatch(bare):
        return (unit * Fraction(bare),)
    found = []
    for style in _STYLES:
        if match := style.fullmatch(bare):
            sign, whole, decimals, exponent = match.groups("")
            found.append(unit * Fraction(f"{sign}0{re.sub('[^0-9]', '', whole)}.{decimals}0{exponent}"))
    return tuple(dict.fromkeys(found))


def _plain(text: str) -> int | Fraction:
    whole, _, decimals = text.partition(".")
    return Fraction(int(whole + decimals), 10 ** len(decimals)) if decimals.strip("0") else int(whole)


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


def ambiguous(cells: Sequence[str], sure: Collection[Value]) -> str | None:
    """A cell such as 1,000 that its column does not settle. Beside zeros alone, it is 1."""
    doubtful = [
        text for text in map(tidy, itertools.filterfalse(PLAIN.fullmatch, cells)) if readings(text)[1:]
    ]
    if not doubtful or len(decimal_marks(map(tidy, cells))) == 1:
        return None
    is_binary = all(each in (0, 1) for each in sure)
    return next((text for text in doubtful if not (is_binary and 1 in readings(text))), None)


def numbers_in(cells: Sequence[str]) -> Collection[Value]:
    """Those that the cells of a column mean beyond doubt, but for codes of missing values."""
    spelled = {cell: _plain(cell) for cell in filter(PLAIN.fullmatch, cells)}
    rest = {text: readings(text) for text in map(tidy, itertools.filterfalse(spelled.__contains__, cells))}
    marks = decimal_marks([*spelled, *rest]) if any(each[1:] for each in rest.values()) else set()
    sure = (each[0] for text in rest if len(each := settled(text, rest[text], marks)) == 1)
    values = [*spelled.values(), *(each.numerator if each.denominator == 1 else each for each in sure)]
    if missing := _missing_codes(values):
        spelled = {
            cell: each for cell, each in spelled.items() if not (type(each) is int and each in missing)
        }
        values = [each for each in values if not (type(each) is int and each in missing)]
    with suppress(OverflowError):  # floats hash and compare much faster than fractions
        floats = [each.numerator / each.denominator for each in values]
        kept = dict(zip(floats, values, strict=True))
        if len(kept) < _MEASUREMENTS:
            return set(values)
        if len(kept) < len(values):
            same = list(map(kept.__getitem__, floats))
            if same != values:
                return set(values)
            spelled = dict(zip(spelled, same, strict=False))
        floats = sorted(kept)
        found = Measurements(map(kept.__getitem__, floats))
        found.floats, found.spelled = floats, spelled
        return found
    return set(values)


def _missing_codes(numbers: Sequence[int | Fraction]) -> set[int | Fraction]:
    """9, 99, -9 and the like, where they lie far beyond the other values, or alone below zero."""
    nines = {each for each in numbers if type(each) is int and _NINES.fullmatch(str(each))}
    ratios = {each.as_integer_ratio() for each in (numbers if nines else ())}
    if len(others := [a / b for a, b in ratios if b > 1 or a not in nines]) < 2:
        return {each for each in nines if each < -9}
    least, largest = min(others), max(map(abs, others))
    return {each for each in nines if abs(each) > 4 * largest or each < 0 <= least}


def rounding_error(count: int, places: int) -> Fraction:
    """What a sum of so many decimals may miss by: half a unit each in the last place, the second at least."""
    return max(_FLOAT_ERROR, Fraction(count, 2 * 10 ** max(2, places)))
