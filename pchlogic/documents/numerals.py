"""Numbers as spreadsheets and other programs write them, read exactly."""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

from pchlogic.documents.sheets import tidy
from pchlogic.syntax.tree import Measurements, Value

# Lengths are bounded so that no cell can ask for a number of a million digits.
_LONGEST = 100
_RATIO = re.compile(r"[+-]?[0-9]+/0*[1-9][0-9]*")
# Most numbers; no style reads them in another way.
PLAIN = re.compile(r"-?(?![1-9][0-9]{0,2}\.[0-9]{3}$)[0-9]{1,40}(?:\.[0-9]{1,50})?")
# Programs that compute in floats print more digits than are right.
_FLOAT_ERROR = Fraction(1, 1000)
SURE_CODE = re.compile(r"-9|-?99+")  # for a missing value, where the domain lacks it
# Other such codes, as fractions: 98, 77, 999.9, and the limits of machine numbers.
_CODE = re.compile(r"-?(9+[0-9]|9|7+|8+|66+|9{3,}/100?|255|3276[78]|214748364[78]|[0-9]{19,})")
_SAS_ZERO = Fraction("5.397605346934028e-79")  # as pandas reads the 0 of a transport file
_ENDS = 20  # of the least and the greatest values, among which codes are sought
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
    """Those that the cells of a column mean beyond doubt, but for sure codes of missing values."""
    spelled = {cell: _plain(cell) for cell in filter(PLAIN.fullmatch, cells)}
    rest = {text: readings(text) for text in map(tidy, itertools.filterfalse(spelled.__contains__, cells))}
    marks = decimal_marks([*spelled, *rest]) if any(each[1:] for each in rest.values()) else set()
    sure = (each[0] for text in rest if len(each := settled(text, rest[text], marks)) == 1)
    values = [*spelled.values(), *(each.numerator if each.denominator == 1 else each for each in sure)]
    if missing := {code for code in possible_codes(values, far=4) if SURE_CODE.fullmatch(str(code))}:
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


def possible_codes(numbers: Collection[Any], far: int = 2) -> set[Any]:
    """Those that may stand for a missing value: 9, 98 and the like beyond the rest, and a few below zero."""
    ordered = numbers if isinstance(numbers, Measurements) else sorted(numbers, key=rank)
    ends = {*ordered[:_ENDS], *ordered[-_ENDS:]}
    odd = {each for each in ends if _CODE.fullmatch(str(each))}
    largest = max(map(abs, ends - odd)) if len(ends - odd) > 1 else math.inf
    codes = {each for each in odd if abs(each) > (4 if abs(each) < 10 else far) * largest} | ends & {
        _SAS_ZERO
    }
    negative, others = {each for each in ends if each < 0}, sorted(each for each in ends - codes if each >= 0)
    # Past a gap above a scale from 1. Tallies from 0 thin out, so their gap must be wider.
    run = next((at for at, each in enumerate(others) if each != others[0] + at), 0)
    if run > 1 and others[0] in (0, 1) and (others[0] or others[run] >= run + 3):
        codes.update(others[run:] if {7, 8, 9}.issuperset(others[run:]) else ())
    mirrored = {-each for each in negative - codes} == set(others) - {0} != set()
    if not others or (mirrored and (negative != {-1} if 0 in ends else len(negative) == 1)):
        return codes  # -2 to 2, or -1 and 1
    small = negative - odd <= set(range(-10, 0)) and len(negative - odd) <= 5
    is_lone = len(negative) == 1 and min(negative).denominator == 1 and len(ordered) <= _ENDS
    return codes | negative if is_lone or (small and len(others) > 1) else codes


def rank(number: int | Fraction) -> int:
    """Ints compare much faster than fractions."""
    return (number.numerator << 60) // number.denominator


def rounding_error(count: int, places: int) -> Fraction:
    """What a sum of so many decimals may miss by: half a unit each in the last place, the second at least."""
    return max(_FLOAT_ERROR, Fraction(count, 2 * 10 ** max(2, places)))
