"""The index of the theorem library agrees with the folder and with the papers, and every file loads.

`.ci/run` answers all the questions and verifies their certificates, which takes about a minute.
"""

import re

import pytest

from pchlogic.documents.loader import load_file
from pchlogic.views.library import examples, folder

INDEX = (folder() / "README.md").read_text(encoding="utf-8")
PAPERS = {
    "On Pearl's Hierarchy": {"Definition": 17, "Theorem": 5, "Corollary": 3, "Example": 14},
    "From inference to influence": {"Definition": 12, "Assumption": 19, "Example": 5},
}


def test_the_index_links_every_file_and_no_other():
    assert set(re.findall(r"\]\((\S+)\.pch\)", INDEX)) == {each.name for each in examples()}


@pytest.mark.parametrize("paper", PAPERS)
def test_each_numbered_item_has_one_row_with_a_file_or_a_reason(paper):
    section = INDEX.partition(f"## {paper}")[2].partition("\n## ")[0]
    numbers = {kind: [] for kind in PAPERS[paper]}
    for items, _, files, _ in [row.split("|")[1:-1] for row in re.findall(r"(?m)^\| .*", section)][1:]:
        assert ".pch)" in files or files.startswith(" None: ")
        for kind, listed in re.findall(r"([A-Z][a-z]+?)s? ([\d., ]+)", items):
            if kind in numbers:
                numbers[kind] += (int(each.rpartition(".")[2]) for each in listed.split(","))
    assert {kind: sorted(found) for kind, found in numbers.items()} == {
        kind: list(range(1, count + 1)) for kind, count in PAPERS[paper].items()
    }


def test_every_file_has_a_title_and_asks_something():
    for each in examples():
        assert each.text.startswith("# ") and load_file(each.path).questions, each.name
