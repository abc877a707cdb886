"""The theorem library that ships with the package."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from pchlogic.errors import InputError


@dataclass(frozen=True)
class Example:
    name: str  # such as hierarchy/example_07
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0].removeprefix("# ")


def folder() -> Path:
    package = Path(__file__).parent.parent
    return (package if (package / "theorems").is_dir() else package.parent) / "theorems"  # or a checkout


def examples() -> tuple[Example, ...]:
    root = folder()
    paths = sorted(root.rglob("*.pch"))
    return tuple(Example(path.relative_to(root).with_suffix("").as_posix(), path) for path in paths)


def example(name: str) -> Example:
    """By its name, with or without the folder."""
    wanted, library = name.removesuffix(".pch").removeprefix("theorems/"), examples()
    found = [each for each in library if wanted in (each.name, each.path.stem)]
    if len(found) == 1:
        return found[0]
    names = [each.name for each in library]
    near = [each.name for each in found] or [each for each in names if wanted in each]
    near = near or difflib.get_close_matches(wanted, names, cutoff=0.5)
    hint = f"did you mean {' or '.join(near[:3])}?" if near else "`pch examples` lists them"
    raise InputError(f"{'more than one' if found else 'no'} example is called {name}: {hint}")
