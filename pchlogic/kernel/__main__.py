"""`python -S -m kernel FILE...` prints each certificate's claims, and exits with 1 if any is rejected."""

import sys
from pathlib import Path

from . import budget
from .certificate import check
from .codec import parse
from .printing import describe


def main(paths: list[str]) -> int:
    if not paths:
        print("usage: python -S -m kernel FILE...", file=sys.stderr)
    failed = not paths
    for path in paths:
        try:
            theorems = check(parse(Path(path).read_bytes()))
            lines = [line for theorem in theorems for line in describe(theorem.claim)]
        except (OSError, ValueError, RecursionError, MemoryError, budget.GaveUp) as cause:
            failed = True
            print(f"{path}: rejected: {str(cause).encode('unicode_escape').decode()}")
        else:
            print(f"{path}: accepted", *(f"  {line}" for line in lines), sep="\n")
    return int(failed)


if __name__ == "__main__":
    sys.set_int_max_str_digits(100_000)  # the numbers in a certificate may be long
    sys.exit(main(sys.argv[1:]))
