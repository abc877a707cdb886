"""What a cell of a table means: a value of its variable, a mark for a missing one, or a probability."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import TypeAlias

from pchlogic.documents.numerals import SURE_CODE, possible_codes, readings
from pchlogic.documents.sheets import tidy
from pchlogic.errors import InputError
from pchlogic.syntax.text import value_text
from pchlogic.syntax.tree import Measurements, Value

Weight: TypeAlias = int | Fraction

TRUTH = {"false": 0, "no": 0, "true": 1, "yes": 1}
# What programs write for a missing value, and in the margins of a table.
_MISSING = re.compile(
    r"(?i)|[-.?*]+|-99+(\.0*)?|\.[a-z]|<?n[./]?a[.>]?|na[nt]|\\n|#(\D.*)?"
    r"|[(<\[]?((system|user)[ -]?)?(missing( value| data)?|sysmis|blank|null|undefined)[)>\]]?"
    r"|[(<](empty|none)[)>]"
)
# These are missing values to some, and answers to others.
NO_ANSWER = re.compile(
    r"(?i)unk(nown|n?\.?)|refus(ed|al)|declined|skipped|inapplicable|none|niu|[dn][./]?[dkr]\.?|dk/.*"
    r"|k\. ?a\.?|(don.?t|do not) know|no (answer|data|response)|prefer not .*|lost to .*|(-\d+\.|\.[a-z]:) .*"
    r"|not (known|stated|reported|recorded|answered|asked|available|applicable|in universe)"
)
MARGIN = re.compile(r"(?i:(.* )?(sub)?total|overall|gesamt(ergebnis)?)|All|\(all\)|Sum")
# What is printed around a table: Markdown's rule, a tibble's types, a database's count, and Qualtrics' keys.
_LAYOUT = re.compile(r':-+:?|-+:|<(chr|fct|ord|lgl|int|dbl)>|\(\d+ rows?\b.*\)|\{"ImportId".*')
_INCOMPLETE = "; to leave out such rows, add `complete` after the file's name or a Python table's head"


def is_value(text: str) -> bool:
    garbled = re.search("[\0-\x1f\ufffd]", text)
    return not (garbled or _MISSING.fullmatch(text) or MARGIN.fullmatch(text) or _LAYOUT.fullmatch(text))


def _may_be_missing(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_MISSING, SURE_CODE, NO_ANSWER))


class Values:
    """What the cells in the column of a variable mean."""

    def __init__(self, name: str, domain: Sequence[Value]) -> None:
        self.name, self.domain, self._words = name, domain, defaultdict[str, list[Value]](list)
        self._spelled = domain.spelled if isinstance(domain, Measurements) else {}
        for word in (value for value in domain if isinstance(value, str)):
            self._words[tidy(word).casefold()].append(word)

    def _numbers(self, text: str) -> list[Value]:
        """Those of the domain that it may mean."""
        if isinstance(self.domain, Measurements):
            return [value for reading in readings(text) for value in self.domain.equal_to(reading)]
        ratios = (reading.as_integer_ratio() for reading in readings(text))
        return [self._by_ratio[ratio] for ratio in ratios if ratio in self._by_ratio]

    @cached_property
    def _by_ratio(self) -> dict[tuple[int, int], Value]:
        """Pairs hash much faster than fractions."""
        return {value.as_integer_ratio(): value for value in self.domain if not isinstance(value, str)}

    def missing(self, cells: Sequence[str]) -> set[str]:
        """Those of a column that mark a missing value. What looks like one is none if the domain has it."""
        texts = {cell: tidy(cell) for cell in cells if cell not in self._spelled}
        numbers = {number for text in texts.values() for number in readings(text)[:1]}
        codes = found if len(numbers - (found := possible_codes(numbers))) > 1 else set()  # -1 may be `true`
        return {
            cell
            for cell, text in texts.items()
            if _may_be_missing(text) or codes.intersection(readings(text))
            if not (text and (self._numbers(text) or text.casefold() in self._words))
        }

    def read(self, cell: str) -> Value:
        if (known := self._spelled.get(cell)) is not None:
            return known
        name, domain, text = self.name, self.domain, tidy(cell)
        matches, words = self._numbers(text), self._words.get(text.casefold(), ())
        if text and text in words and not matches:
            return text
        if text.casefold() in TRUTH and len(domain) == 2 and set(domain) == {0, 1}:
            matches.append(TRUTH[text.casefold()])
        matches += words
        if not text:
            raise InputError(f"the cell for {name} is empty or NaN{_INCOMPLETE}")
        if not matches:
            shown = ", ".join(map(str, domain[:12])) + ", ..." * (len(domain) > 12)
            hint = _INCOMPLETE * _may_be_missing(text)
            raise InputError(f"`{text[:40]}` is not a value of {name}, whose domain is {{{shown}}}{hint}")
        if len(matches) > 1:
            options = " or ".join(map(value_text, sorted(matches, key=domain.index)[:2]))
            raise InputError(f"`{text}` is ambiguous as a value of {name}: it may be {options}")
        return matches[0]


def probability(cell: str) -> Weight:
    text = tidy(cell)
    for probability in readings(text):
        if 0 <= probability <= 1:
            return probability
    raise InputError(f"`{text[:40]}` is not a probability" if text else "the probability is missing")
