"""Long random walks through the kernel's rules and its tableau. Prints each seed that derives a falsehood.

python -m tests.sweeps.walks FIRST_SEED COUNT
"""

import sys
from collections import Counter

from tests.support import tableaux, walks


def main(first, count):
    tested, faults = Counter(), 0
    for seed in range(int(first), int(first) + int(count)):
        try:
            tested += walks.walked(seed, 400) + tableaux.walked(seed, 60)
        except AssertionError as fault:
            faults += 1
            print(f"seed {seed}: {fault}", flush=True)
    print(f"{tested.total():,} steps tested: {dict(tested.most_common())}")
    return faults


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
