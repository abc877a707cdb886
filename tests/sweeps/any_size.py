"""Hold proofs for every domain size against random models. Prints each claim whose proof is refuted.

python -m tests.sweeps.any_size FIRST_SEED COUNT
"""

import sys

from tests.support.any_size import audit


def main(first, count):
    proved = models = 0
    for seed in range(int(first), int(first) + int(count)):
        try:
            seen = audit(seed, steps=400_000, models=12)
        except AssertionError as failure:
            print(f"# seed {seed}\n{failure}\n")
        else:
            proved, models = proved + (seen is not None), models + (seen or 0)
    print(f"{proved} of {count} claims were proved, and held in {models} models")


if __name__ == "__main__":
    main(*sys.argv[1:])
