"""`python -m benchmarks [TOPIC...]` prints a Markdown table for each topic; a missed target exits 1."""

import argparse
import importlib
import pkgutil
import sys
from pathlib import Path

from benchmarks.harness import Row, Timing

HEADER = ("Problem", "pchlogic (s)", "Peak (MB)", "Peer", "Peer (s)", "Ratio", "Target", "Note")


def timing(value: Timing | float) -> Timing:
    return value if isinstance(value, Timing) else Timing(value)


def judge(row: Row) -> tuple[tuple[str, ...], bool]:
    """The cells of a row, and whether it misses a target. A capped peer gives only a floor for the ratio."""
    ours, theirs = timing(row.ours), None if row.theirs is None else timing(row.theirs)
    seconds = None if ours.capped else ours.seconds
    megabytes = ours.megabytes if row.megabytes is None else row.megabytes
    ratio = theirs.seconds / seconds if seconds and theirs and theirs.seconds else None
    floor = theirs is not None and theirs.capped

    targets: dict[str, bool | None] = {}  # None where this run cannot tell
    if row.within is not None:
        targets[f"{row.within:g} s"] = seconds is not None and seconds <= row.within
    if row.speedup is not None:
        reached = ratio is not None and ratio >= row.speedup
        targets[f"{row.speedup:g}×"] = None if seconds and not reached and (floor or not ratio) else reached
    if row.under is not None:
        targets[f"{row.under:g} MB"] = None if megabytes is None else megabytes <= row.under

    words = {True: "met", False: "**missed**", None: "not measured"}
    cells = (
        row.problem,
        str(ours),
        "" if megabytes is None else f"{megabytes:.0f}",
        row.peer,
        "" if theirs is None else str(theirs),
        "" if ratio is None else f"{'> ' if floor else ''}{ratio:,.{1 if ratio < 10 else 0}f}×",
        ", ".join(f"{target} {words[met]}" for target, met in targets.items()),
        row.note,
    )
    return cells, False in targets.values()


def print_line(cells: tuple[str, ...]) -> None:
    print("|", " | ".join(cell.replace("|", "\\|") for cell in cells), "|", flush=True)


def main() -> int:
    names = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help="all of them by default")
    parser.add_argument("--networks", type=Path, metavar="FOLDER", help="of .bif or .bif.gz files")
    parser.add_argument("--sharpness", type=int, default=0, metavar="SEED", help="of its random bounds")
    parser.add_argument("--classes", type=int, default=0, metavar="SEED", help="the first of its models")
    parser.add_argument("--collapse", type=int, default=0, metavar="SEED", help="of its random questions")
    parser.add_argument("--prsat", type=int, default=0, metavar="SEED", help="of its random sets")
    parser.add_argument(
        "--missingness", default="0", metavar="SEED|FOLDER", help="with dosearch's table as CSV"
    )
    arguments = vars(parser.parse_args())
    chosen = arguments.pop("topics")
    modules = {name: importlib.import_module(f"benchmarks.{name}") for name in names if name != "__main__"}
    topics = {name: module for name, module in modules.items() if hasattr(module, "run")}
    if unknown := [name for name in chosen if name not in topics]:
        parser.error(f"there is no topic {unknown[0]}; choose from {', '.join(topics)}")

    missed = False
    for name in chosen or topics:
        print(f"\n## {name}\n")
        print_line(HEADER)
        print_line(("---",) * len(HEADER))
        for row in topics[name].run(*([arguments[name]] if name in arguments else [])):
            cells, misses = judge(row)
            print_line(cells)
            missed |= misses
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
