"""Regimes against models that are changed by hand: `python -m tests.sweeps.regimes FIRST LAST`."""

import sys
from collections import Counter

from tests.questions.test_regimes import hold_estimand, hold_transport, hold_value


def main(first: int, last: int) -> None:
    verdicts = Counter[tuple[str, str]]()
    for seed in range(first, last):
        for hold in (hold_value, hold_estimand, hold_transport):
            try:
                verdicts[hold.__name__, hold(seed, 4 + seed % 2)] += 1
            except AssertionError as fault:
                print(hold.__name__, seed, fault)
    print(verdicts)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
