"""Imports point one way, and what must be trusted loads no solver."""

import ast
import graphlib
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tests.support.command import run

PACKAGE = Path(__file__).parent.parent / "pchlogic"
ROOMS = [
    "kernel",
    "errors",
    "limits",
    "memory",
    "syntax",
    "graphs",
    "models",
    "documents",
    "engines",
]
ROOMS += ["questions", "views", "api", "__init__", "__main__"]
SOLVERS = {"z3", "highspy", "flint", "numpy"}
CERTIFIED = """
graph X -> Z -> Y, X <-> Y
check P(y | do(x)) = sum_z P(z | x) sum_{x'} P(y | x', z) P(x')
check P(x, y) <= P(y_x)
check P(y | x) = P(y_x) expect invalid
collapse L3 to L2
assume P(Z=1, Y=1) = 1/3
bound P(Y=1)
"""
SOURCES = sorted(PACKAGE.rglob("*.py"))


def room(path: Path) -> str:
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def module(path: Path) -> str:
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")


def imports(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert (node.level > 0) <= (room(path) == "kernel"), f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def rooms_imported(path: Path) -> set[str]:
    return {name.split(".")[1] for name in imports(path) if name.startswith("pchlogic.")}


def loaded_by(code: str) -> set[str]:
    listing = "import atexit, json, sys; atexit.register(lambda: print(json.dumps(list(sys.modules))))\n"
    done = subprocess.run([sys.executable, "-c", listing + code], capture_output=True, text=True, check=True)
    return set(json.loads(done.stdout.splitlines()[-1]))


def test_imports_point_down():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {other}"
        for path in SOURCES
        for other in sorted(rooms_imported(path))
        if ROOMS.index(other) > ROOMS.index(room(path))
    ]
    assert upward == []


def test_no_module_imports_itself_through_others():
    """Imports inside functions count too."""
    paths = {module(path): path for path in SOURCES}
    needs = {
        name: {other if other in paths else other.rpartition(".")[0] for other in imports(path)}
        for name, path in paths.items()
    }
    assert "pchlogic.questions.pair_search" in needs["pchlogic.questions.identify"]
    graphlib.TopologicalSorter(needs).prepare()  # its CycleError lists the modules


def test_views_know_no_engine():
    assert [
        path for path in SOURCES if room(path) in ("views", "api") and "engines" in rooms_imported(path)
    ] == []


def test_every_module_opens_with_its_purpose():
    assert [path for path in SOURCES if not ast.get_docstring(ast.parse(path.read_text("utf-8")))] == []


def test_the_kernel_loads_no_solver():
    modules = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in SOURCES]
    kernel = [name.removesuffix(".__init__") for name in modules if name.startswith("pchlogic.kernel")]
    assert not loaded_by("import " + ", ".join(kernel)) & SOLVERS


def test_verify_loads_no_solver_and_no_engine(tmp_path):
    assert run(CERTIFIED, "--certificates", tmp_path).status == 0
    assert len(list(tmp_path.iterdir())) == 5
    loaded = loaded_by(
        f"from pchlogic.views.cli import main; sys.argv[1:] = 'verify', {str(tmp_path)!r}; main()"
    )
    assert not loaded & {*SOLVERS, "pchlogic.engines"}


def test_a_small_question_loads_no_solver(tmp_path):
    (file := tmp_path / "small.pch").write_text(
        "graph X -> Y, X <-> Y\ncheck P(x, y) <= P(y_x)\ncheck P(y | x) = P(y_x) expect invalid\n"
        "data P(X, Y) {(0,0): 4, (0,1): 1, (1,0): 2, (1,1): 3}\nbound P(Y_{X=1}=1) expect [3/10, 4/5]"
    )
    assert (
        not loaded_by(f"from pchlogic.views.cli import main; sys.argv[1:] = [{str(file)!r}]; main()")
        & SOLVERS
    )


def test_importing_the_package_loads_nothing_slow():
    assert not loaded_by("import pchlogic") & {*SOLVERS, "lark", "sympy", "click", "matplotlib"}
