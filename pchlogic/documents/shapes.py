"""Whether a column that is not read could hold a table's counts or weights, by its title or its shape.

Any column of amounts could, so the burden is on the column: its title or its numbers must clear it.
Also whether a column that is read holds the sums or means of groups. Either finding only ever leads to a
refusal, which `counts`, `weights` or `records` settles.
"""

import math
import operator
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from pathlib import Path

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
# Numbers under the next four are no weights. Whole ones may still be counts, as after `count()`.
_QUANTITIES = frozenset(Path(__file__).with_name("measures.txt").read_text(encoding="utf-8").split())
_PHRASES = re.compile(r".*\b((household|hh|family) ?size|follow up|re7\d|q\d+[a-z]?)\b.*")
_COVARIATES = re.compile(r"([acglmuxz]|item|pc|feature|cov) ?\d\d?")
_GROUPS = re.compile(
    r"(.* )?(sex|gender|race|ethnicity|religion|marital|status|stage|grade|type|category|class|level|group"
    r"|arm|cohort|wave|visit|season|trial|round|period|block|plot|batch|plate|cage|litter|dam|sire|herd|farm"
    r"|site|cent(er|re)|clinic|hospital|inst|ward|school|firm|store|branch|department|team|family|cluster"
    r"|strat(um|a)|psu|village|city|district|county|state|province|region|country|(zip|post)?code|zip|fips"
    r"|industry|occupation|diagnosis|drg|icd|teacher|doctor|provider|surgeon|judge|rater|item|stimulus) ?\d*"
)
# Beside these, no other word clears a title.
_DOUBTS = re.compile(
    r".*\b((fa[ck]t|[ck]oef|adj|inflat|calib|design|invers|sampl|expan|mult|popul|represent|prob|dupl)\w*|w"
    r"|fac|inv|dup|pop|times|(household|familie|respondent|individual|person|user|customer|patient)s)\b.*"
)
_MASSES = re.compile(r".*((birth|body|baby) ?(w|mass)\w*( \w+)?|\b(k?g|lbs?|bwt|bwght)|gain|loss)( \d+)?")
_PLAIN = re.compile(r"(weight|wt) ?(\d\d)?")
_BODY = re.compile(r"(.* )?(height|ht|bmi)( .*)?")  # beside which a plain `weight` is the body's
_NAMES = re.compile(
    r"(.* )?(id|no|nr|name|subject|patient|person|participant|respondent|case|unit|seqn|pair|subj)|[a-z]*id"
)
_ROW_NUMBERS = re.compile(r"|index|level 0|unnamed 0( \d)?|row ?(names?|number)?|obs|x? ?1")
_FIGURE = re.compile(r"[-~≈$€£]? ?\d[\d.,' ]*[^\W\d]{0,8}")  # meets cells: `41k`, `4,10,000`, `-0.89`

_GRID = 4  # a small frequency table lists at least one in so many of the combinations of its keys
_REPEATS = 5  # records that are expected to repeat so often are almost never all distinct
_FEW = 5  # rows for each combination of the variables, as when a few frequency tables are stacked
_CODES = 20  # more whole numbers than this are no codes of categories, nor in order by chance
_SCALE = 7  # the most points of a common rating scale
_HEAVIEST = 1_000  # in pounds, more than any body


def possible_weights(
    columns: Sequence[Sequence[str]], variables: Sequence[int], spare: Mapping[int, str], weighs: int | None
) -> list[int]:
    """The places of such `spare` columns, the likeliest first; or `weighs`, if that may be a measurement."""
    shape = _Shape(columns, variables, spare)
    suspects = [place for place in shape.numbers if shape.is_titled(place, weighs is not None)]
    suspects += [place for place in shape.others if shape.is_switch(place)]
    if not suspects and weighs is None:
        suspects = [place for place in shape.numbers if shape.may_count(place) or shape.may_weigh(place)]
        suspects = suspects or [place for place in shape.others if shape.may_be_entries(place)]
    if not suspects and weighs is not None and shape.size > _FEW * (cells := shape.distinct(*variables)):
        # The `count` of a named unit may be of its visits, and a record may bear that of its whole cell.
        of_cells = shape.distinct(*variables, weighs) == cells and shape.distinct(weighs) > 1
        return [weighs] if shape.has_units or of_cells else []
    return sorted(dict.fromkeys(suspects), key=lambda place: not shape.says(_AMOUNTS, place))


def possible_summary(
    columns: Sequence[Sequence[str]], variables: Sequence[int], spare: Mapping[int, str], weighs: int | None
) -> int | None:
    """The place of a variable that has one amount for each group, as their sums or means do."""
    shape = _Shape(columns, variables, spare)
    if shape.has_units or len(variables) < 2:
        return None
    repeating = [at for at in shape.others if 3 * shape.distinct(at) <= 2 * shape.size]
    strata = [at for at in repeating if not shape.says(_NAMES, at)]
    for place in variables:
        keys = [*(other for other in variables if other != place), *strata]
        grid = math.prod(map(shape.distinct, keys))
        if not 1 < shape.distinct(*keys) == shape.size or (grid > shape.size <= _CODES and weighs is None):
            continue
        numbers = [min(readings(cell), default=Fraction(0)) for cell in columns[place]]
        sizes = [] if weighs is None else [max(readings(cell), default=0) for cell in columns[weighs]]
        is_tally = min(numbers) == 0 and max(numbers) > 1  # of events, as no code from 1 is
        if sizes and is_tally and all(map(operator.le, numbers, sizes)):
            return place
        if 2 * grid < 3 * shape.size and shape.distinct(*keys[: len(variables) - 1]) <= _CODES:
            is_amount = any(abs(n) > min(_FEW, shape.size) or n.denominator > 1 for n in numbers)
            if (is_amount and shape.size < 2 * shape.distinct(place)) or (is_tally and shape.size > _CODES):
                return place
    return None


class _Shape:
    def __init__(
        self, columns: Sequence[Sequence[str]], variables: Sequence[int], spare: Mapping[int, str]
    ) -> None:
        self.columns, self.variables, self.size = columns, variables, len(columns[0]) if columns else 0
        self.titles = {place: _words(title) for place, title in spare.items()}
        self.spare, self.distinct = spare, cache(self._distinct)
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
        if self.says(_NAMES, place) and not self._has_fractions(place):
            return True
        if self.says(_DOUBTS, place):
            return False
        if self.says(_COVARIATES, place):
            return sum(self.says(_COVARIATES, at) for at in self.titles) > 1
        if self.says(_PHRASES, place) or self.says(_MASSES, place) or self.spare[place] in (*"ALUXYZ",):
            return True
        is_group = self.says(_GROUPS, place) and not self._has_fractions(place)
        return is_group or any(map(_is_quantity, re.findall(r"[^\d ]+", self.titles[place])))

    def _is_label(self, place: int) -> bool:
        """It has two of three marks: it comes first, it counts the rows off, it is titled as a name."""
        cells = self.columns[place]
        if not (self.says(_NAMES, place) or self.says(_ROW_NUMBERS, place)):
            counts = self.says(_COUNTS, place) or self.says(_AMOUNTS, place)
            return is_numbering(cells) and (self.size > _CODES or (place == 0 and not counts))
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
        # No age or income is often 1, as the counts of a sparse table are.
        measured &= self.says(_GROUPS, place) or _FEW * self.numbers[place][Fraction(1)] < self.size
        return self._is_tabulated(place, full=measured) or (not measured and self._is_mostly_once(place))

    def may_be_entries(self, place: int) -> bool:
        """The variables key the rows, and it holds figures, in whatever notation and of whatever sign."""
        if self.has_units or self.distinct(*self.variables) < self.size or self.distinct(place) == 1:
            return False
        return 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in self.columns[place]) > self.size

    def _is_tabulated(self, place: int, *, full: bool) -> bool:
        """The variables and some columns of few values key the rows, where records would repeat.

        `full` asks for a row for most combinations of the keys, or beside named units for all.
        """
        keys, grid, size = list[int](), self.distinct(*self.variables), self.size
        dense = size if self.has_units else size + size // 3
        widest = dense if full else max(_GRID * size, size**2 // (2 * _REPEATS))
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
        """Unless its title is known, or it is constant, or it holds small tallies from 0 or codes from 1."""
        found = self.numbers[place]
        if self._is_known(place) or len(found) == 1 or set(found) <= {0, 1}:
            return False
        if self._has_fractions(place) or self.says(_DOUBTS, place):
            return True
        if min(found) == 0:  # but a resample has as many records as rows
            return max(found) > len(found) + _CODES or sum(found.elements()) == self.size > _CODES
        most = min(_FEW if re.fullmatch("[a-z]", self.spare[place]) else _SCALE, len(found) * 5 // 4)
        if min(found) > 1 or max(found) > most or self.says(_AMOUNTS, place):
            return True
        once, twice, thrice = (found[Fraction(times)] for times in (1, 2, 3))
        return len(found) >= _GRID and 3 * once > self.size > _CODES and once > twice > thrice

    def _has_fractions(self, place: int) -> bool:
        return any(amount.denominator > 1 for amount in self.numbers[place])


@lru_cache(maxsize=2**14)  # each column of a wide table asks about all the others
def _matches(pattern: re.Pattern[str], title: str) -> bool:
    return bool(pattern.fullmatch(title))


def _is_quantity(word: str) -> bool:
    """Or a plural of one, or a word such as `hhincome` that begins or ends with one."""
    parts = (part for size in range(5, len(word)) for part in (word[:size], word[-size:]))
    return not _QUANTITIES.isdisjoint((word, word.removesuffix("s"), *parts))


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
