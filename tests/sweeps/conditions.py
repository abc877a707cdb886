"""Hold `collapses( )` and `when` against the search for a rival, on generated theories.

python -m tests.sweeps.conditions FIRST_SEED END_SEED
"""

import sys
from collections import Counter

from tests.support.conditions import audit

if __name__ == "__main__":
    total = Counter()
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        total += audit(seed, 10, simplified=seed % 4 == 0)
    print(dict(total))
