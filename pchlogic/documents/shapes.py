"""Whether a column that is not read could hold a table's counts or weights, by its title or its shape.

The finding only ever leads to a refusal, which `counts`, `weights` or `records` settles.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache

from pchlogic.documents.numerals import readings
from pchlogic.documents.sheets import is_numbering

# These patterns meet titles in lower case, with one blank for whatever is no letter or digit.
_COUNTS = re.compile(
    r"(n|num|no|number)( of)? ?(obs\w*|rows?|records?|cases|break|people|persons|subjects|patients|units)"
    r"|n|nn|(cell |row )?(cnt|freq\w*|count( \d+| star)?)|(count|anzahl|nombre|sum) (of|von|de) .*"
    r"|anzahl|häufigkeit|effectifs?|fr[eé](quence|cuencia)|aantal"
)
_WEIGHTS = re.compile(
    r"(?!.*(birth|body|baby|gain|loss|\b(kg|g|lbs?|bwt)\b))"
    r".*(weight|wgt|wg?h?t\d*\b|\bwt|\b(s?ip[tc]?w|[fps]w|gewicht|poids|pond|peso|fexp)\d*\b).*"
)
_AMOUNTS = re.compile(
    r".*\b([0npw]|v1|len|counts?|freq\w*|size|total|sum|num(ber)?|cases|value|pop\w*|prop\w*|share|percent\w*|pct)\b.*"
)
_NAMES = re.compile(r"(.* )?(id|no|nr|subject|patient|person|participant|respondent|case|unit|seqn)|[a-z]*id")
_ROW_NUMBERS = re.compile(r"|index|level 0|unnamed 0( \d)?|row ?(names?|number)?|obs|x? ?1")

_GRID = 4  # a frequency table lists at least one in so many of the combinations of its keys
_FEW = 5  # rows for each combination of the variables, as when a few frequency tables are stacked


def possible_weights(
    columns: Sequence[Sequence[str]], variables: Sequence[int], spare: Mapping[int, str], weighed: bool
) -> int | None:
    """The place of such a column among the `spare` ones. `weighed` says that another one is read as such."""
    size = len(columns[0]) if columns else 0
    titles = {place: " ".join(re.findall(r"[^\W_]+", title.lower())) for place, title in spare.items()}

    @cache
    def distinct(*places: int) -> int:
        return len(set(zip(*(columns[place] for place in places), strict=True))) if places else 1

    def is_label(place: int) -> bool:
        """It has two of three marks: it comes first, it counts the rows off, it is titled as a name."""
        title, numbering = titles[place], is_numbering(columns[place])
        if not (_NAMES.fullmatch(title) or _ROW_NUMBERS.fullmatch(title)):
            return place == 0 and numbering and not (_COUNTS.fullmatch(title) or _AMOUNTS.fullmatch(title))
        # Where the variables key the rows, a first column of 40, 10, 20, 30 is no name, whatever its title.
        rising = sorted(set(columns[place]), key=lambda cell: (len(cell), cell)) == columns[place]
        return numbering or (place == 0 and (rising or distinct(*variables) < size))

    def is_tabulated(place: int) -> bool:
        """The variables and some columns of few values key the rows, and their grid is mostly filled."""
        keys, grid = list[int](), distinct(*variables)
        for other in (other for other in spare if other != place and 2 * distinct(other) <= size + 1):
            wider = grid * distinct(other)
            if wider <= _GRID * size and distinct(*variables, *keys, other) > distinct(*variables, *keys):
                keys, grid = [*keys, other], wider
        # What the other keys alone fix, such as the age of a subject who is seen twice, counts no cell.
        return distinct(*variables, *keys) == size and distinct(*keys, place) > distinct(*keys)

    def is_sparsely_tabulated(place: int) -> bool:
        """As in a table that lists only the combinations that occur, most of them once."""
        others, found = [other for other in spare if other != place and other not in labels], numbers[place]
        if min(found) != 1 or found[Fraction(1)] < max(found.values()):
            return False
        outermost = not min(*variables, *others, place) < place < max(*variables, *others, place)
        mostly_once = found[Fraction(1)] >= size * (1 / 2 if len(found) > 2 else 4 / 5)
        plain = outermost and mostly_once and all(distinct(other) < size for other in others)
        return (plain or bool(_AMOUNTS.fullmatch(titles[place]))) and distinct(*variables, *others) == size

    labels = set(filter(is_label, spare))
    has_units = any(_NAMES.fullmatch(titles[place]) and distinct(place) == size for place in labels)
    numbers = {place: found for place in spare if place not in labels and (found := _amounts(columns[place]))}
    for place, found in numbers.items():
        titled = _WEIGHTS.fullmatch(titles[place]) or (not weighed and _COUNTS.fullmatch(titles[place]))
        if titled and not set(found) <= {0, 1}:  # `N` or `overweight` may be one more binary variable
            return place
    # Named units that all differ in many variables are still records.
    keyed = distinct(*variables) == size and not (
        has_units and math.prod(map(distinct, variables)) > _GRID * size
    )
    for place, found in sorted(numbers.items(), key=lambda item: not _AMOUNTS.fullmatch(titles[item[0]])):
        if weighed or (not keyed and set(found) <= {0, 1}):
            continue
        total = sum(amount * times for amount, times in found.items())
        fractional = any(amount.denominator > 1 for amount in found)
        if keyed or (fractional and _is_normalised(titles[place], total, size)):
            return place
        few = _AMOUNTS.fullmatch(titles[place]) and size <= _FEW * distinct(*variables)
        if not has_units and (few or is_tabulated(place) or is_sparsely_tabulated(place)):
            return place
    return None


def _amounts(cells: Sequence[str]) -> Counter[Fraction]:
    """The numbers of a column that is mostly numbers, unless one is negative or all are 1."""
    found = Counter[Fraction]()
    for cell, times in Counter(cells).items():
        if options := readings(cell.partition("(")[0]):  # papers print `40 (40%)`
            found[min(options)] += times
    fitting = 2 * found.total() >= sum(map(bool, cells)) and min(found, default=-1) >= 0 and set(found) != {1}
    return found if fitting else Counter()


def _is_normalised(title: str, total: Fraction | int, size: int) -> bool:
    """Weights are scaled to a sum of 1 or 100, or to a mean of 1; those called `w` may have any scale."""
    return title == "w" or any(abs(Fraction(total - scale)) * 1000 <= scale for scale in (1, 100, size))
