"""Hold `identify` and `collapse` on random linear diagrams against explicit matrices, and count the verdicts.

python -m tests.sweeps.real VARIABLES FIRST_SEED END_SEED
"""

import sys
from collections import Counter

from tests.questions.test_real import check_graph

if __name__ == "__main__":
    size, first, end = map(int, sys.argv[1:])
    print(Counter(check_graph(seed, size) for seed in range(first, end)))
