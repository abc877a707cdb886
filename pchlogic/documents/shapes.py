"""Whether a column that is not read could hold a table's counts or weights, by its title or its shape.

Also whether a column that is read holds the sums or means of groups. Either finding only ever leads to a
refusal, which `counts`, `weights` or `records` settles.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import pairwise

from pchlogic.documents.numerals import readings
from pchlogic.documents.sheets import is_numbering

# These patterns meet titles in lower case, with one blank for whatever is no letter or digit.
_COUNTS = re.compile(
    r"(n|num|no|number)( of)? ?(obs\w*|rows?|records?|cases|break|people|persons|subjects|patients|units)"
    r"|n|nn|(cell |row )?(cnt|freq\w*|count( \d+| star)?)|(count|anzahl|nombre|sum) (of|von|de) .*"
    r"|anzahl|häufigkeit|effectifs?|fr[eé](quence|cuencia)|aantal|copies|dup(licate)?s?|multiplicity"
)
_WEIGHTS = re.compile(
    r".*(weight|wgt|wg?h?t\d*\b|\bwt|hochrechnung|expansi[oó]n fa[ck]tor|factor de expansi|\braking|grossing"
    r"|\b(s?ip[tc]?w|[fps]w|gewicht|poids|pond(er\w+)?|peso|fexp?|(hh)?mult(iplier)?|[hm]?v005)\d*\b"
    r"|\br\d+wt|\bebal\b|\w [xl]?w$|\bpost ?strat|权重|權重|重み|가중치).*"
)
_SWITCHES = re.compile(r"(\w+ )?(weights?|wts?)|filter")  # leave rows out, as after matching, by 0 or a gap
_AMOUNTS = re.compile(
    r".*\b([0npw]|v1|len|counts?|freq\w*|size|total|sum|num(ber)?|cases|value|pop\w*|prop\w*|share|percent\w*|pct)\b.*"
)
_MEASURES = re.compile(
    r".*\b(age|height|ht|bmi|sex|gender|stage|grade|dose|score|income|time|date|(year|month|week|day|visit)s?"
    r"|race|ethnicity|educ\w*|region|site|cent(re|er)|group|status|[sd]bp|[cm]m|mg)\b.*"
)
# Fractions under these titles are no weights. Whole numbers there may still be counts, as after `count()`.
_QUANTITIES = re.compile(
    r".*\b(price|costs?|charges?|amount|fare|revenue|sales|spend\w*|salary|earnings|wealth|balance|gdp"
    r"|gpa|rating|tenure|duration|follow ?up|los|rt|latency|surviv\w*|dist(ance)?|length|width|depth|area"
    r"|diameter|volume|rainfall|temp(erature)?|lat(itude)?|lon(g(itude)?)?|propensity|pscore|tumou?r size"
    r"|anxiety|alcohol|pressure|pulse|chol\w*|[hl]dl|triglycerides?|glucose|insulin|hba1c|creatinine|e?gfr"
    r"|crp|psa|albumin|bili(rubin)?|ha?emoglobin|lactate|troponin|ferritin|wbc|fev1?"
    r"|(l|ln|log)?wages?|bill|tip|re7\d|il ?\d+|cd4|viral load|platelets?|sodium|potassium"
    r"|pm ?(2 ?5|10)|ozone|ps|unemployment"
    r"|calories|cal|steps|iq|sat|rent|elevation|children|kids|parity|(household|hh|family) ?size"
    r"|credit|loan|debt|assets|mileage|sq ?ft|gre|enrol+ment|term|amt"
    r"|hospital|clinic|school|firm|county|state|country|city|district|batch|industry|occupation|diagnosis"
    r"|code|zip|fips|hours|minutes|sec(ond)?s|ms|km|[dm]l|mmol|usd|eur)\b.*"
)
_MASSES = re.compile(r".*((birth|body|baby) ?(w|mass)\w*( \w+)?|\b(k?g|lbs?|bwt)|gain|loss)( \d+)?")
_THINGS = re.compile(r"(?!househ|famil|respond|individ|observ|adults|times)[a-z ]{4,}s")  # that a record has
_PLAIN = re.compile(r"(weight|wt) ?(\d\d)?")
_BODY = re.compile(r"(.* )?(height|ht|bmi)( .*)?")  # beside which a plain `weight` is the body's
_SILENT = re.compile(r"([a-z]|var|col(umn)?|field|unnamed|fa[ck]tor)? ?\d*|w .*")
_NAMES = re.compile(
    r"(.* )?(id|no|nr|name|subject|patient|person|participant|respondent|case|unit|seqn)|[a-z]*id"
)
_ROW_NUMBERS = re.compile(r"|index|level 0|unnamed 0( \d)?|row ?(names?|number)?|obs|x? ?1")
_FIGURE = re.compile(r"[-~≈$€£]? ?\d[\d.,' ]*[^\W\d]{0,8}")  # meets cells: `41k`, `4,10,000`, `-0.89`

_GRID = 4  # a small frequency table lists at least one in so many of the combinations of its keys
_REPEATS = 5  # records that are expected to repeat so often are almost never all distinct
_FEW = 5  # rows for each combination of the variables, as when a few frequency tables are stacked
_CODES = 20  # more whole numbers than this are no codes of categories
_SCALE = 5  # nor need larger ones be
_LARGE = 500  # whole numbers that stay below this are more often measured than weights of expansion
_PRECISE = 5  # digits, which weights have since they are computed, and measurements seldom
_SPREAD = 3  # the largest of unequal sampling weights is over so many times the least
_HEAVIEST = 1_000  # in pounds, more than any body


def possible_weights(
    columns: Sequence[Sequence[str]], variables: Sequence[int], spare: Mapping[int, str], weighs: int | None
) -> int | None:
    """The place of such a column among the `spare` ones, or `weighs`, if it may as well be a measurement."""
    shape = _Shape(columns, variables, spare)
    suspects = [place for place in shape.numbers if shape.is_titled(place, weighs is not None)]
    suspects += [place for place in shape.others if shape.is_switch(place)]
    if not suspects and weighs is None:
        suspects = [place for place in shape.numbers if shape.may_count(place) or shape.may_weigh(place)]
        suspects = suspects or [place for place in shape.others if shape.may_be_entries(place)]
    if not suspects and weighs is not None and shape.size > _FEW * (cells := shape.distinct(*variables)):
        # The `count` of a named unit may be of its visits, and a record may bear that of its whole cell.
        of_cells = shape.distinct(*variables, weighs) == cells and shape.distinct(weighs) > 1
        return weighs if shape.has_units or of_cells else None
    return min(suspects, key=lambda place: not shape.says(_AMOUNTS, place), default=None)


def possible_summary(
    columns: Sequence[Sequence[str]], variables: Sequence[int], spare: Mapping[int, str]
) -> int | None:
    """The place of a variable that has one amount for each of a few groups, as their sums or means do."""
    shape = _Shape(columns, variables, spare)
    if shape.has_units or len(variables) < 2:
        return None
    repeating = [at for at in shape.others if 2 * shape.distinct(at) <= shape.size]
    strata = [at for at in repeating if not shape.says(_NAMES, at)]
    for place in variables:
        keys = [*(other for other in variables if other != place), *strata]
        grid = math.prod(map(shape.distinct, keys))
        if 1 < shape.distinct(*keys) == shape.size == grid and max(map(shape.distinct, keys)) <= _CODES:
            is_key = shape.size >= 2 * shape.distinct(place)
            numbers = (number for cell in columns[place] for number in readings(cell))
            if not is_key and any(abs(n) > min(_SCALE, shape.size) or n.denominator > 1 for n in numbers):
                return place
    return None


class _Shape:
    def __init__(
        self, columns: Sequence[Sequence[str]], variables: Sequence[int], spare: Mapping[int, str]
    ) -> None:
        self.columns, self.variables, self.size = columns, variables, len(columns[0]) if columns else 0
        self.titles = {place: _words(title) for place, title in spare.items()}
        self.letters = [place for place, title in spare.items() if re.fullmatch("[a-z]", title)]
        self.distinct, self.digits = cache(self._distinct), cache(self._digits)
        labels = set(filter(self._is_label, spare))
        self.has_units = any(self.says(_NAMES, at) and self.distinct(at) == self.size for at in labels)
        self.others = [place for place in spare if place not in labels]
        self.numbers = {place: found for place in self.others if (found := _amounts(columns[place]))}
        if any(map(_BODY.fullmatch, self.titles.values())):
            bodily = (at for at, found in self.numbers.items() if min(found) > 1 and max(found) < _HEAVIEST)
            self.titles |= {at: "body weight" for at in bodily if self.says(_PLAIN, at)}

    def _distinct(self, *places: int) -> int:
        return len(set(zip(*(self.columns[place] for place in places), strict=True))) if places else 1

    def says(self, pattern: re.Pattern[str], place: int) -> bool:
        return _matches(pattern, self.titles[place])

    def _is_measured(self, place: int) -> bool:
        return (self.says(_MEASURES, place) or self.says(_MASSES, place)) and not self.says(_AMOUNTS, place)

    def _is_known(self, place: int) -> bool:
        return self._is_measured(place) or self.says(_QUANTITIES, place)

    def _is_label(self, place: int) -> bool:
        """It has two of three marks: it comes first, it counts the rows off, it is titled as a name."""
        cells = self.columns[place]
        if not (self.says(_NAMES, place) or self.says(_ROW_NUMBERS, place)):
            counts = self.says(_COUNTS, place) or self.says(_AMOUNTS, place)
            return place == 0 and is_numbering(cells) and not counts
        # Where the variables key the rows, a first column of 40, 10, 20, 30 is no name, whatever its title.
        named = not _amounts(cells) or sorted(set(cells), key=lambda cell: (len(cell), cell)) == cells
        return is_numbering(cells) or (place == 0 and (named or self.distinct(*self.variables) < self.size))

    def is_titled(self, place: int, weighed: bool) -> bool:
        if set(self.numbers[place]) <= {0, 1}:  # `N` or `overweight` may be one more binary variable
            return False
        if self.says(_WEIGHTS, place) and not self.says(_MASSES, place):
            return True
        return not weighed and self.says(_COUNTS, place)

    def is_switch(self, place: int) -> bool:
        is_binary = place not in self.numbers or set(self.numbers[place]) <= {0, 1}
        return self.says(_SWITCHES, place) and is_binary and self.distinct(place) == 2

    def may_count(self, place: int) -> bool:
        cells, measured = self.distinct(*self.variables), self._is_measured(place)
        if cells == self.size:
            # pandas' `count()` leaves the counts under any title, but no column that names units. And named
            # units that all differ in many variables are still records.
            sparse = math.prod(map(self.distinct, self.variables)) > _GRID * self.size
            return not (self.has_units and (measured or sparse))
        if set(self.numbers[place]) <= {0, 1}:
            return False
        if self.has_units:  # the rows of a frequency table may be numbered too
            return not measured and self._is_tabulated(place, full=True)
        if self._is_known(place) and self._has_fractions(place):
            return False
        if self.says(_AMOUNTS, place) and self.size <= _FEW * cells:
            return True
        return self._is_tabulated(place, full=measured) or (not measured and self._is_mostly_once(place))

    def may_be_entries(self, place: int) -> bool:
        """The variables key the rows, and it holds figures, in whatever notation and of whatever sign."""
        if self.has_units or self.distinct(*self.variables) < self.size or self.distinct(place) == 1:
            return False
        return 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in self.columns[place]) > self.size

    def _is_tabulated(self, place: int, *, full: bool) -> bool:
        """The variables and some columns of few values key the rows, where records would repeat.

        `full` asks for a row for every combination of the keys.
        """
        keys, grid, size = list[int](), self.distinct(*self.variables), self.size
        widest = size if full else max(_GRID * size, size**2 // (2 * _REPEATS))
        for other in self.titles:
            if other == place or 2 * self.distinct(other) > size + 1 or grid * self.distinct(other) > widest:
                continue
            if self.distinct(*self.variables, *keys, other) > self.distinct(*self.variables, *keys):
                keys, grid = [*keys, other], grid * self.distinct(other)
        # What the other keys alone fix, such as the age of a subject who is seen twice, counts no cell.
        fixed = self.distinct(*keys, place) == self.distinct(*keys)
        return self.distinct(*self.variables, *keys) == size and not fixed

    def _is_mostly_once(self, place: int) -> bool:
        """As in a table that lists only the combinations that occur."""
        others, found = [other for other in self.others if other != place], self.numbers[place]
        once = found[Fraction(1)]
        if (
            min(found) != 1
            or once < max(found.values())
            or self.distinct(*self.variables, *others) < self.size
        ):
            return False
        mostly = once >= self.size * (1 / 2 if len(found) > 2 else 4 / 5)
        return self.says(_AMOUNTS, place) or (mostly and all(self.distinct(at) < self.size for at in others))

    def may_weigh(self, place: int) -> bool:
        found = self.numbers[place]
        if self.letters == [place] and len(found) > 1 and min(found) > 0 and max(found) > _SCALE:
            return True  # a lone `w` or `k`; a capital letter is rather a variable's name
        if self._is_known(place):
            return False
        if not self.says(_NAMES, place) and (self._is_by_stratum(place) or self._is_multiplicity(place)):
            return True
        if not self._is_graded(place):
            return False
        silent = [at for at in self.numbers if self.says(_SILENT, at) and self._is_graded(at)]
        if silent == [place] and min(found) > 0:  # and so not one of x1, x2, x3
            return True
        if not self._is_scale(place) and self._stands_out(place):
            return True
        if not self._has_fractions(place):
            return False
        total = sum(found.elements(), Fraction(0))
        normalised = any(abs(total - scale) * 1000 <= scale for scale in (1, 100))
        # Stabilised weights have a mean near 1, and inverse probabilities one near the number of arms.
        means = (1, *map(self.distinct, self.variables)) if min(found) >= 1 else (1,)
        balanced = any(abs(total - mean * self.size) * 20 <= mean * self.size for mean in means)
        by_cell = self.distinct(*self.variables, place) == self.distinct(*self.variables) < self.size
        return normalised or balanced or (by_cell and len(found) > 1) or self.titles[place] == "w"

    def _is_by_stratum(self, place: int) -> bool:
        """A few positive numbers, each of them often, that are too far apart or too odd to be codes."""
        found = self.numbers[place]
        if min(found) <= 0 or not 1 < len(found) <= self.size / _FEW or self._is_scale(place):
            return False
        span: Fraction = max(found) - min(found)
        if self._has_fractions(place):
            return math.lcm(*(amount.denominator for amount in found)) * span > _FEW * len(found)
        return len(found) <= _CODES and span > _SPREAD * len(found) and not any(map(_is_code, found))

    def _is_scale(self, place: int) -> bool:
        """A few values in even steps, such as 50, 60, 70 and 80, of which some may not occur."""
        if not _GRID <= len(self.numbers[place]) <= _CODES or self.says(_SILENT, place):
            return False
        steps = [high - low for low, high in pairwise(sorted(self.numbers[place]))]
        return {step / min(steps) for step in steps} <= {1, 2}

    def _is_multiplicity(self, place: int) -> bool:
        """Whole numbers that thin out from 1, or that sum to the number of rows, as in a resample."""
        found = self.numbers[place]
        if self._has_fractions(place) or len(found) < _GRID or self.says(_THINGS, place):
            return False
        once, twice, thrice = (found[Fraction(times)] for times in (1, 2, 3))
        thinning = min(found) == 1 and max(found) > _SCALE and once > twice > thrice and 3 * once > self.size
        return thinning or (self.size > _CODES and sum(found.elements()) == self.size)

    def _stands_out(self, place: int) -> bool:
        """It is the only one of its sort that no title explains, or the most precise."""
        found, fractional = self.numbers[place], self._has_fractions(place)
        zeros, ones = found[Fraction(0)], found[Fraction(1)]
        if (10 * zeros > self.size and 10 * ones < self.size) or self.says(_NAMES, place):
            return False  # matching leaves weights of 0, but beside weights of 1
        rivals = [at for at in self.numbers if at != place and not self._is_known(at) and self._is_graded(at)]
        if not fractional:
            is_wide = max(found) - min(found) > max(
                Fraction(_LARGE), max(found) / _FEW
            )  # as time stamps are not
            return is_wide and not rivals and not self.says(_THINGS, place)
        rivals = list(filter(self._has_fractions, rivals))
        is_spread = _SPREAD * min(filter(None, found)) < max(found)
        is_precise = self.digits(place) >= _PRECISE and all(self.digits(at) < _PRECISE for at in rivals)
        return is_precise or (is_spread and not rivals)

    def _digits(self, place: int) -> int:
        """The significant ones of a typical cell."""
        cells = self.columns[place][:100]
        lengths = sorted(len(re.sub(r"\D", "", cell).lstrip("0")) for cell in cells)
        return lengths[len(lengths) * 3 // 4]

    def _is_graded(self, place: int) -> bool:
        return len(self.numbers[place]) > _CODES or self._has_fractions(place)

    def _has_fractions(self, place: int) -> bool:
        return any(amount.denominator > 1 for amount in self.numbers[place])


@lru_cache(maxsize=2**14)  # each column of a wide table asks about all the others
def _matches(pattern: re.Pattern[str], title: str) -> bool:
    return bool(pattern.fullmatch(title))


def _is_code(amount: Fraction) -> bool:
    """For a missing value, or a year."""
    return amount in (9, 77, 88, 97, 98, 99, 999) or 1900 < amount < 2100


def _words(title: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", title).lower()))


def _amounts(cells: Sequence[str]) -> Counter[Fraction]:
    """The numbers of a column that is mostly numbers, unless some are negative or all are 1."""
    found = Counter[Fraction]()
    for cell, times in Counter(cells).items():
        # Papers print `40 (40%)`, `<5` and `n = 40`.
        if options := readings(re.sub("^([nN] ?= ?|[<≤])", "", cell.partition("(")[0])):
            found[min(options)] += times
    if len(negative := [amount for amount in found if amount < 0]) == 1 and negative[0].denominator == 1:
        del found[negative[0]]  # a code for what is missing, such as -9
    fitting = 2 * found.total() >= sum(map(bool, cells)) and min(found, default=-1) >= 0 and set(found) != {1}
    return found if fitting else Counter()
