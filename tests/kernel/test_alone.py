"""The kernel stands alone, and nothing outside it can say yes in its name."""

import ast
import copy
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pchlogic.kernel.acceptance import Theorem
from pchlogic.kernel.certificate import check
from pchlogic.kernel.rules import Fact
from tests.support.certificates import certified, restated
from tests.support.frames import prover_of

PACKAGE = Path(__file__).parents[2] / "pchlogic"
TREES = {path: ast.parse(path.read_bytes()) for path in sorted(PACKAGE.rglob("*.py"))}
INSIDE = {path: tree for path, tree in TREES.items() if path.parent == PACKAGE / "kernel"}
CONSISTENCY = "var X, Y; check P(X=1, Y=1) <= P(Y_{X=1}=1)"
BOUND = "graph X -> Y, X <-> Y; data P(X, Y) {(0,0): 1, (0,1): 2, (1,0): 3, (1,1): 4}; bound P(Y_{X=1}=1)"


@pytest.fixture
def alone(tmp_path):
    """Runs a copy of the kernel on some certificates, with no package in sight."""
    shutil.copytree(PACKAGE / "kernel", tmp_path / "kernel")

    def run(*certificates):
        names = [f"{n}.json" for n in range(len(certificates))]
        for name, data in zip(names, certificates, strict=True):
            (tmp_path / name).write_text(data if isinstance(data, str) else json.dumps(data))
        command = [sys.executable, "-E", "-S", "-m", "kernel", *names]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)

    return run


def test_a_copy_accepts_certificates_and_prints_their_claims(alone):
    done = alone(certified(CONSISTENCY), certified(BOUND))
    assert (done.returncode, done.stderr, done.stdout.count(": accepted")) == (0, "", 2)
    for said in ("var X, Y in {0, 1}", "Y_{X=1}", "<=", "verdict: valid", "X <-> Y", "sharp", "2/5", "7/10"):
        assert said in done.stdout


def test_a_copy_reads_long_numbers(alone):
    text = json.dumps(certified("var X; find P(X=1) < 123456789")).replace("123456789", "9" * 5000)
    assert alone(text).returncode == 0


def test_a_copy_fails_if_any_file_is_rejected(alone):
    good = certified(CONSISTENCY)
    old = (PACKAGE.parent / "tests" / "stored" / "consistency.json").read_text()
    done = alone(restated(good, CONSISTENCY.replace("<=", ">=")), "", "[" * 100_000, old, good)
    assert (done.returncode, done.stderr) == (1, "")
    assert (done.stdout.count(": rejected"), done.stdout.count("verdict:")) == (4, 1)
    assert alone().returncode == 1


def test_the_kernel_imports_only_itself_and_the_standard_library():
    named = set()
    for node in (node for tree in INSIDE.values() for node in ast.walk(tree)):
        if isinstance(node, ast.Import):
            named.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level < 2
            named.update([] if node.level else [node.module])
    tops = {name.partition(".")[0] for name in named}
    assert "fractions" in tops and tops <= sys.stdlib_module_names - {"importlib"}


def test_a_fact_or_a_theorem_cannot_be_made_copied_or_altered():
    fact, (theorem,) = prover_of("var X").square({}), check(certified(CONSISTENCY))
    for kind, made in ((Fact, fact), (Theorem, theorem)):
        for maker in (kind, type("Heir", (kind,), {}), lambda made=made: copy.copy(made)):
            with pytest.raises(TypeError, match="only the kernel"):
                maker()
        with pytest.raises(TypeError, match="altered"):
            made.given = frozenset()


def private(name):
    return name.startswith("_") and not name.startswith("__") and name != "_"


def trespasses(tree, secrets):
    """Private names of the kernel that the module uses, and Python's ways around a seal."""
    nodes = list(ast.walk(tree))
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {
        node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) == "self"
    }
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and "kernel" in (node.module or ""):
            yield from (alias.name for alias in node.names if private(alias.name))
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            if node.attr in secrets - own:
                yield node.attr
            if (owner, node.attr) == ("object", "__new__"):
                yield node.attr


def test_no_other_module_reaches_into_the_kernel():
    names = (
        getattr(node, field, None)
        for tree in INSIDE.values()
        for node in ast.walk(tree)
        for field in ("name", "attr", "id")
    )
    secrets = {name for name in names if name and private(name)}
    for code in ("from pchlogic.kernel.rules import _fact", "rejection._seal", "object.__new__(Fact)"):
        assert list(trespasses(ast.parse(code), secrets))
    found = {path.name: list(trespasses(TREES[path], secrets)) for path in TREES.keys() - INSIDE.keys()}
    assert {name: used for name, used in found.items() if used} == {}
